package agent

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/egress/provider"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
)

//go:embed presets/*.toml
var builtIn embed.FS

const presetVersion = "trvs.preset.v1"

// preset is a preset file. Its JSON form is what the agent's id covers; the
// description has the argv, without the machine's paths.
type preset struct {
	// Version is "trvs.preset.v1". It is required unless it is inherited.
	Version string `toml:"version" json:"version"`
	// Argv is the command, resolved as if typed in the preset file's folder. It is required unless it is inherited.
	Argv []string `toml:"argv" json:"argv,omitempty"`
	// Args are added to argv.
	Args []string `toml:"args" json:"args,omitempty"`
	// ModelArgs are added to argv when --model is given.
	ModelArgs []string `toml:"model_args" json:"model_args,omitempty"`
	// Env holds variables, which --env overrides.
	Env map[string]string `toml:"env" json:"env,omitempty"`
	// Files holds files to write under the agent's home. A name that starts with {work}/ is laid in the workspace, and may use only {model}.
	Files map[string]string `toml:"files" json:"files,omitempty"`
	// Tools is added for a task that serves tools, whose MCP server is {tools_url}. Without it, mcp serves.
	Tools wiring `toml:"tools" json:"tools,omitzero"`
	// Provider is the protocol of its model: "openai", "anthropic" or "gemini". It opens the gateway.
	Provider provider.Wire `toml:"provider" json:"provider,omitzero"`
	// KeyVariable names the variable with the API key, in place of the provider's usual one.
	KeyVariable string `toml:"key_variable" json:"key_variable,omitzero"`
	// BaseURL is the service's address, in place of the provider's usual one.
	BaseURL string `toml:"base_url" json:"base_url,omitzero"`
	// Transcript is the format of stdout: "codex", "claude", "gemini", "opencode", "pi" or "atif". It is detected by default.
	Transcript atif.Format `toml:"transcript" json:"-"`
	// Install is the command to suggest when the program is missing.
	Install string `toml:"install" json:"-"`
	// Placeholder is text that marks the program as a stub left by an unfinished install.
	Placeholder string `toml:"placeholder" json:"-"`
	// ACP says that the command speaks the Agent Client Protocol.
	ACP bool `toml:"acp" json:"acp,omitzero"`
	// Reads holds lists of files of instructions. Of each list, the program reads the first that is there.
	Reads [][]string `toml:"reads" json:"-"`
	// Programs are other programs that it needs on PATH, each with the command that installs it. They are carried into images too.
	Programs map[string]string `toml:"programs" json:"-"`
	// Effort says how to pass --effort on, as {effort}. Like mcp and skills, it is in the agent's id only where it is used.
	Effort *effortWiring `toml:"effort" json:"-"`
	// MCP says how to pass on the servers of --mcp-config.
	MCP *mcpWiring `toml:"mcp" json:"-"`
	// Skills says how to pass on each --skill.
	Skills *skillWiring `toml:"skills" json:"-"`

	origins   []origin          // this preset, and then each that it extends
	argvFrom  string            // the file that gives Argv, or "" for a built-in one
	workFiles map[string]string // those of [files] that go in the workspace
}

// Presets returns the names that --preset takes, sorted.
func Presets() []string {
	names := []string{string(Noop), string(Solution)}
	entries, _ := builtIn.ReadDir("presets")
	own, _ := os.ReadDir(presetFolder()) // most users have none
	for _, e := range append(entries, own...) {
		if name, ok := strings.CutSuffix(e.Name(), ".toml"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// presetFolder holds the user's presets. It is "" for a user with no home.
func presetFolder() string {
	config, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(config, "trvs", "presets")
}

// findPreset returns a preset's text, and its path unless it is built in. The user's own comes first.
func findPreset(name, dir string) (data []byte, path string, err error) {
	isPath := strings.HasSuffix(name, ".toml") || strings.Contains(name, "/")
	err = fs.ErrNotExist
	if folder := presetFolder(); isPath || folder != "" {
		if path = filepath.Join(folder, name+".toml"); isPath {
			path = absolute(dir, name)
		}
		data, err = readSmall(path, tomlfile.MaxBytes)
	}
	switch {
	case err == nil:
		return data, path, nil
	case isPath || isFile(path):
		return nil, "", fault.New(Invalid, "cannot read the preset %s: %w", path, err).Then("give the path of a preset file")
	}
	data, err = builtInPreset(name)
	return data, "", err
}

func builtInPreset(name string) ([]byte, error) {
	if data, err := builtIn.ReadFile("presets/" + name + ".toml"); err == nil {
		return data, nil
	}
	unknown := fault.New(Invalid, "there is no preset %q", name)
	if near, ok := text.Nearest(name, Presets()); ok {
		return nil, unknown.Then("did you mean %s?", near)
	}
	if strings.Contains(name, " ") {
		return nil, unknown.Then("give a command as argv in a preset's .toml file, or in a file for --candidates")
	}
	return nil, unknown.Then("choose one of %s, or give the path of a .toml file", strings.Join(Presets(), ", "))
}

func (a *Agent) readPreset(o Options, m *toolchain.Machine) error {
	p, err := loadPreset(o, o.Preset, o.Dir, nil)
	if err != nil {
		return err
	}
	if err := cmp.Or(p.takeWorkFiles(), p.check(o.Model), p.Effort.check()); err != nil {
		return fault.New(Invalid, "preset %s: %w", p.origins[0], err).Then("see the keys of a preset in docs/generated/keys.md#a-preset")
	}
	path, covered := p.argvFrom, *p
	program, err := p.findProgram(path, m)
	switch {
	case path == "" && o.elsewhere:
	case err != nil:
		return err
	case path == "":
		a.run = append([]string{a.show(program, o, m)}, p.Argv[1:]...)
	default:
		// A preset file is a command typed in the file's own folder.
		if err := a.readArgv(Options{Argv: p.Argv, Dir: filepath.Dir(path)}, m); err != nil {
			return err
		}
		covered.Argv = nil
	}
	if err := a.readHelpers(p, o, m); err != nil {
		return err
	}
	covered.Args = nil
	for _, from := range slices.Backward(p.origins) {
		run, described := from.args, from.args
		if from.path != "" {
			if run, described, err = a.readArguments(Options{Dir: filepath.Dir(from.path)}, m, from.args, -1); err != nil {
				return err
			}
		}
		a.run, covered.Args = append(a.run, run...), append(covered.Args, described...)
	}
	a.Argv = slices.Concat(p.Argv, p.Args)
	if o.Model != "" {
		a.run, a.Argv = append(a.run, p.ModelArgs...), append(a.Argv, p.ModelArgs...)
	}
	a.Argv = fill(strings.NewReplacer("{model}", o.Model), a.Argv)
	a.Command, a.Name = shorten(a.Argv), p.origins[0].name
	a.preset, a.program = p, atif.Agent{Name: a.Name, Version: npmVersion(program)}
	encoded, err := json.Marshal(covered, json.Deterministic(true))
	a.Description.Preset = File{a.Name, digest.Of(encoded)}
	return err
}

// takeWorkFiles moves the files that go in the workspace out of those for the home.
func (p *preset) takeWorkFiles() error {
	p.workFiles = map[string]string{}
	for typed, content := range p.Files {
		name, found := strings.CutPrefix(typed, "{work}/")
		if !found {
			continue
		}
		name, err := workspacePath(name)
		if err != nil {
			return fmt.Errorf("[files] %s: %w", typed, err)
		}
		if i := slices.IndexFunc(ofLaunch, func(word string) bool { return strings.Contains(content, word) }); i >= 0 {
			return fmt.Errorf("[files] %s is the same in every trial, so it cannot use %s", typed, ofLaunch[i])
		}
		p.workFiles[name] = content
		delete(p.Files, typed)
	}
	return nil
}

// ofLaunch are the placeholders whose values are known only when an agent starts.
var ofLaunch = []string{"{home}", "{work}", "{base_url}", "{key}"}

func (p *preset) check(model string) error {
	known := slices.ContainsFunc(provider.Clients(), func(c provider.Client) bool { return c.Wire == p.Provider })
	wirings, paths := p.wirings()
	everywhere := strings.Join(xslices.Map(wirings, wiring.text), "\n")
	switch {
	case len(p.Argv) == 0 || p.Argv[0] == "":
		return errors.New("argv must name a program")
	case p.Provider != "" && !known:
		return fmt.Errorf("provider is %q, not openai, anthropic or gemini", p.Provider)
	case p.Provider == "" && (p.KeyVariable != "" || p.BaseURL != "" || strings.Contains(everywhere, "{base_url}") || strings.Contains(everywhere, "{key}")):
		return errors.New("key_variable, base_url, {base_url} and {key} need a provider")
	case p.KeyVariable != "" && !isName(p.KeyVariable):
		return errors.New("key_variable must be the name of a variable, not a key")
	case p.Transcript != "" && !slices.Contains(atif.Formats(), p.Transcript):
		return fmt.Errorf("transcript is %q, not one of %v", p.Transcript, atif.Formats())
	case model == "" && strings.Contains(wirings[0].text()+wirings[1].text()+wirings[2].text(), "{model}"):
		return errors.New("it uses {model}, so it needs --model")
	}
	for _, w := range wirings {
		for name := range w.Env {
			if !isName(name) {
				return fmt.Errorf("[env] has %q, which is not the name of a variable", name)
			}
		}
	}
	for _, name := range paths {
		if !fs.ValidPath(name) || name == "." || strings.HasPrefix(name, "~") || strings.HasPrefix(name, "{") {
			return fmt.Errorf("[files] has %q, which is not a path inside the agent's home, such as .config/tool.json", name)
		}
	}
	return nil
}

const maxPlaceholder = 64 << 10

// findProgram finds the program of the preset at path, or says how to install it.
func (p *preset) findProgram(path string, m *toolchain.Machine) (string, error) {
	program, err := findProgram(p.Argv[0], filepath.Dir(path), m)
	if err == nil && p.Placeholder != "" {
		if data, _ := readSmall(program, maxPlaceholder); bytes.Contains(data, []byte(p.Placeholder)) {
			err = fault.New(runner.CannotStart, "cannot start the agent: %s is a placeholder that its installer did not replace", program)
		}
	}
	if e, ok := errors.AsType[*fault.Error](err); ok && p.Install != "" {
		return "", e.Then("install it: %s", p.Install)
	}
	return program, err
}

// npmVersion returns the version of the npm package that a program belongs to, or "".
func npmVersion(program string) string {
	for dir := filepath.Dir(disk.Real(program)); strings.Contains(dir, "/node_modules/"); dir = filepath.Dir(dir) {
		var manifest struct {
			Version string `json:"version"`
		}
		if data, err := readSmall(filepath.Join(dir, "package.json"), 1<<20); err == nil && json.Unmarshal(data, &manifest) == nil && manifest.Version != "" {
			return manifest.Version
		}
	}
	return ""
}

func fill(r *strings.Replacer, list []string) []string {
	out := make([]string, len(list))
	for i, s := range list {
		out[i] = r.Replace(s)
	}
	return out
}

// MayReport reports whether the agent could have tools of its own, and hand over a transcript of their use.
func (a *Agent) MayReport() bool {
	return !a.SpeaksACP() && (a.preset == nil || a.preset.Transcript == "" || a.preset.Transcript == atif.Native)
}
