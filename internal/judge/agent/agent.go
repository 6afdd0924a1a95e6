package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Refusals and failures of this package, besides runner.CannotStart.
const (
	// Invalid means that the flags do not describe an agent.
	Invalid fault.Code = "AGENT_INVALID"
	// KeyMissing means that a variable that the agent needs is not set.
	KeyMissing fault.Code = "AGENT_KEY_MISSING"
	// ModelService means that the model's service failed, so the trial stays unscored.
	ModelService fault.Code = "MODEL_SERVICE_FAILED"
)

// NeedsNetwork means that the agent calls a model and the task allows no network.
var NeedsNetwork = fault.OfTask("AGENT_NEEDS_NETWORK").Blaming(fault.SurelyTask)

// Options are the command line's flags that describe an agent.
type Options struct {
	Argv                               []string
	Preset, Model, BaseURL, PromptFile string
	// Env and Secrets are NAME=VALUE, or NAME to take this process's value.
	Env, Secrets       []string
	Mounts, AllowHosts []string
	// ACP says that the command speaks the Agent Client Protocol.
	ACP bool
	Variations
	// Dir is where relative paths start. The default is the working directory.
	Dir string
	// Subjects are the folders that the tasks' subjects come from. A relative
	// argument that names a file in one means the workspace's copy, unless it
	// is the program or an interpreter's script.
	Subjects []string

	// getenv, if set, stands in for this process's providers' variables.
	getenv func(name string) string
	// elsewhere says that the agent is only described here, so it needs no key and no built-in preset's program.
	elsewhere bool
	// servers and parents are, for an agent that was sent here, its MCP servers and the paths of the presets that its own extends.
	servers []Server
	parents []string
}

// Control is an agent that the kernel carries out itself, with no process.
type Control string

// The controls.
const (
	None     Control = ""
	Noop     Control = "noop"     // changes nothing
	Solution Control = "solution" // applies the task's solution
)

// Agent is a checked agent. It is safe for concurrent use.
type Agent struct {
	ID          string
	Description Description
	Name        string // a short label
	Prompt      string // goes before a task's instructions
	Control     Control
	Record      *Record  // set for the control [Recorded]
	Command     []string // as typed, with absolute paths reduced to base names
	Argv        []string // as typed
	// Budget, if set before the first launch, bounds what all launches spend. Agents may share one.
	Budget *price.Budget
	// Installation is what the agent is made of besides what its id covers.
	Installation Installation
	Brought      Brought

	run       []string // the argv that works from a workspace
	args      []string // and what --arg adds to it
	env       []string // with the values of secrets, less the providers' keys
	secrets   []string
	mounts    []string
	covered   []coveredFile
	installed installed

	preset   *preset
	program  atif.Agent // for transcripts
	services []service
	servers  []Server
	helpers  []*Agent
	hosts    []egress.Host
}

// Resolve checks the options and reads the files that they name.
func Resolve(o Options, m *toolchain.Machine) (*Agent, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, fault.New(Invalid, "cannot find the working directory: %w", err).Then("change to a folder that exists")
	}
	o.Dir = dir
	a := &Agent{Argv: slices.Clone(o.Argv), Description: Description{Version: descriptionVersion, Model: o.Model}}
	a.Brought.Blobs = new(store.Memory)
	for _, step := range []func(Options, *toolchain.Machine) error{
		a.readMounts, a.readProgram, a.readVariables, a.readServices, a.readSecrets, a.readHosts, a.readPrompt, a.readVariations, a.readInstallation,
	} {
		if err := step(o, m); err != nil {
			return nil, err
		}
	}
	if words := a.Description.qualities(); len(words) > 0 && a.Control == None {
		a.Name += " (" + strings.Join(words, ", ") + ")"
	}
	slices.Sort(a.mounts)
	a.mounts = slices.Compact(a.mounts)
	a.ID, err = a.Description.id()
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Verbatim returns the agent that runs argv as it is, with no check and no rewriting.
func Verbatim(argv []string) *Agent {
	a := &Agent{Argv: slices.Clone(argv), run: slices.Clone(argv), Command: shorten(argv)}
	a.Name = label(a.Command)
	a.Description = Description{Version: descriptionVersion}
	for _, arg := range a.Command {
		a.Description.Argv = append(a.Description.Argv, strings.ToValidUTF8(arg, "\uFFFD"))
	}
	a.ID, _ = a.Description.id() // fails only for text that is not UTF-8
	return a
}

func (a *Agent) readProgram(o Options, m *toolchain.Machine) error {
	switch {
	case o.Preset != "" && len(o.Argv) > 0:
		return fault.New(Invalid, "both --preset %s and a command were given", o.Preset).
			Then("give one of them; --arg adds a word to a preset's command")
	case o.Preset != "" && o.ACP:
		return fault.New(Invalid, "--acp is for a command, and --preset %s says itself how its program is driven", o.Preset).
			Then("write --acp -- and the agent's command, or set acp = true in a preset file")
	case o.IsControl():
		a.Control, a.Name, a.Command = Control(o.Preset), o.Preset, []string{o.Preset}
		a.Description.Control = a.Control
		return nil
	case o.Preset != "":
		return a.readPreset(o, m)
	case len(o.Argv) == 0:
		return fault.New(Invalid, "no agent was given").
			Then("add --preset NAME (%s), or -- and a command", strings.Join(Presets(), ", "))
	}
	a.Description.ACP = o.ACP
	return a.readArgv(o, m)
}

// SpeaksACP reports whether the agent is driven through the Agent Client Protocol.
func (a *Agent) SpeaksACP() bool { return a.Description.ACP || a.preset != nil && a.preset.ACP }

func (a *Agent) readMounts(o Options, _ *toolchain.Machine) error {
	for _, typed := range o.Mounts {
		path := absolute(o.Dir, typed)
		real, err := filepath.EvalSymlinks(path)
		if err != nil || typed == "" {
			return fault.New(Invalid, "--mount %q: there is no such file or folder", typed).
				Then("give one path of this machine; the agent reads it at the same path")
		}
		if real == "/" {
			return fault.New(Invalid, "--mount %s would show the whole machine", typed).Then("mount only the folders that the agent needs")
		}
		a.mounts = append(a.mounts, path, real)
	}
	return nil
}

// maxPrompt limits the size of a --prompt file.
const maxPrompt = 4 << 20

func (a *Agent) readPrompt(o Options, _ *toolchain.Machine) error {
	if o.PromptFile == "" {
		return nil
	}
	data, err := readSmall(absolute(o.Dir, o.PromptFile), maxPrompt)
	if err == nil {
		a.Prompt, err = text.Decode(data)
	}
	if err != nil {
		return fault.New(Invalid, "--prompt %s: %w", o.PromptFile, err).Then("give the path of a text file in UTF-8")
	}
	a.Description.Prompt = digest.Of([]byte(a.Prompt))
	return nil
}

// minSecret is the length below which hiding a value would garble ordinary output.
const minSecret = 4

func (a *Agent) readVariables(o Options, _ *toolchain.Machine) error {
	env, err := variables("--env", o.Env)
	if err != nil {
		return err
	}
	secrets, err := variables("--secret", o.Secrets)
	if err != nil {
		return err
	}
	a.env, a.Description.Env = slices.Clone(env), env
	for _, entry := range secrets {
		name, _, _ := strings.Cut(entry, "=")
		if _, both := lookup(env, name); both {
			return fault.New(Invalid, "%s is given by both --env and --secret", name).Then("keep --secret %s only", name)
		}
		a.Description.Secrets = append(a.Description.Secrets, name)
		a.env = append(a.env, entry)
	}
	return nil
}

// variables returns NAME=VALUE for each entry, sorted. No error repeats a value.
func variables(flag string, entries []string) ([]string, error) {
	var env []string
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		if !isName(name) || strings.Contains(value, "\x00") {
			return nil, fault.New(Invalid, "%s takes NAME or NAME=VALUE, with a name of letters, digits and _", flag).
				Then("write the variable's name without $")
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, fault.New(KeyMissing, "%s %s: the variable is not set", flag, name).
					Then("export it, or write %s %s=VALUE", flag, name)
			}
		}
		env = append(env, name+"="+value)
	}
	return toolchain.Merge(env), nil
}

func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}

func lookup(env []string, name string) (string, bool) {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
