package batch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
)

// settings are the keys of a candidate in the TOML form.
type settings struct {
	// Argv is the agent's command, in place of preset.
	Argv []string `toml:"argv"`
	// Preset is the name or the file of a preset.
	Preset string `toml:"preset"`
	// ACP is the same as --acp.
	ACP bool `toml:"acp"`
	// Model is the same as --model.
	Model string `toml:"model"`
	// BaseURL is the same as --base-url.
	BaseURL string `toml:"base_url"`
	// Prompt is the same as --prompt.
	Prompt string `toml:"prompt"`
	// Env lists values of --env.
	Env []string `toml:"env"`
	// Secrets lists values of --secret.
	Secrets []string `toml:"secrets"`
	// Mounts lists values of --mount.
	Mounts []string `toml:"mounts"`
	// AllowHosts lists values of --allow-host.
	AllowHosts []string `toml:"allow_hosts"`
	// Files lists values of --file.
	Files []string `toml:"files"`
	// Without lists values of --without.
	Without []string `toml:"without"`
	// MCPConfig is the same as --mcp-config.
	MCPConfig string `toml:"mcp_config"`
	// Skills lists values of --skill.
	Skills []string `toml:"skills"`
	// Effort is the same as --effort.
	Effort string `toml:"effort"`
	// Args lists values of --arg.
	Args []string `toml:"args"`
	// AgentTimeout is the same as --agent-timeout.
	AgentTimeout string `toml:"agent_timeout"`
}

// listKeys are those of [settings] that hold lists.
var listKeys = []string{"argv", "env", "secrets", "mounts", "allow_hosts", "files", "without", "skills", "args"}

// over returns base with what s states. Lists add up, but for argv.
func (s settings) over(base settings) settings {
	if len(s.Argv) == 0 && s.Preset == "" {
		s.Argv, s.Preset = base.Argv, base.Preset
	}
	s.ACP, s.Model, s.BaseURL, s.Prompt = s.ACP || base.ACP, cmp.Or(s.Model, base.Model), cmp.Or(s.BaseURL, base.BaseURL), cmp.Or(s.Prompt, base.Prompt)
	s.MCPConfig, s.Effort, s.AgentTimeout = cmp.Or(s.MCPConfig, base.MCPConfig), cmp.Or(s.Effort, base.Effort), cmp.Or(s.AgentTimeout, base.AgentTimeout)
	name := func(variable string) string { return strings.SplitN(variable, "=", 2)[0] }
	own := xslices.Set(xslices.Map(slices.Concat(s.Env, s.Secrets), name))
	unset := func(variables []string) []string {
		return slices.DeleteFunc(slices.Clone(variables), func(v string) bool { return own[name(v)] })
	}
	s.Env, s.Secrets = slices.Concat(unset(base.Env), s.Env), slices.Concat(unset(base.Secrets), s.Secrets)
	s.Mounts, s.AllowHosts = slices.Concat(s.Mounts, base.Mounts), slices.Concat(base.AllowHosts, s.AllowHosts)
	s.Files, s.Without = slices.Concat(base.Files, s.Files), slices.Concat(base.Without, s.Without)
	s.Skills, s.Args = slices.Concat(base.Skills, s.Skills), slices.Concat(base.Args, s.Args)
	return s
}

func (s settings) timeout() (time.Duration, error) {
	return time.ParseDuration(cmp.Or(strings.ReplaceAll(s.AgentTimeout, " ", ""), "0"))
}

func (s settings) options() agent.Options {
	timeout, _ := s.timeout() // parseTOML refuses a malformed one
	return agent.Options{
		Argv: s.Argv, Preset: s.Preset, ACP: s.ACP, Model: s.Model, BaseURL: s.BaseURL, PromptFile: s.Prompt,
		Env: s.Env, Secrets: s.Secrets, Mounts: s.Mounts, AllowHosts: s.AllowHosts,
		Variations: agent.Variations{
			Files: s.Files, Without: s.Without, MCPConfig: s.MCPConfig, Skills: s.Skills, Effort: s.Effort, Args: s.Args, Timeout: timeout,
		},
	}
}

// settingsOf undoes [settings.options].
func settingsOf(o agent.Options) settings {
	s := settings{o.Argv, o.Preset, o.ACP, o.Model, o.BaseURL, o.PromptFile, o.Env, o.Secrets, o.Mounts, o.AllowHosts, o.Files, o.Without, o.MCPConfig, o.Skills, o.Effort, o.Args, ""}
	if o.Timeout != 0 {
		s.AgentTimeout = o.Timeout.String()
	}
	return s
}

// candidatesFile is a file of candidates in the TOML form.
type candidatesFile struct {
	// Version is "trvs.candidates.v1".
	Version    string                   `toml:"version"`
	Candidates map[string]candidateKeys `toml:"candidates"`
	// Matrix multiplies every candidate but the controls. An axis is a key of a candidate with a list of values, or a name of your own with a
	// table of choices.
	Matrix matrix `toml:"matrix"`
}

type candidateKeys struct {
	settings
	// Matrix multiplies this candidate.
	Matrix matrix `toml:"matrix"`
}

func parseTOML(file string, data []byte) (set []Candidate, err error) {
	var doc candidatesFile
	if err := tomlfile.DecodeVersion(file, data, TOMLVersion, &doc); err != nil {
		return nil, err
	}
	if len(doc.Candidates) == 0 && len(doc.Matrix) > 0 {
		doc.Candidates = map[string]candidateKeys{"": {}}
	}
	for _, key := range slices.Sorted(maps.Keys(doc.Candidates)) {
		c, axes := doc.Candidates[key], matrix{}
		maps.Copy(axes, doc.Matrix)
		maps.Copy(axes, c.Matrix)
		variants, err := axes.expand(file, variant{key, c.settings})
		if err != nil {
			return nil, err
		}
		for _, v := range variants {
			if (len(v.Argv) == 0) == (v.Preset == "") {
				return nil, fault.New(BadArgv, "%s: the candidate %q needs either argv or preset", file, v.key).Then(`write preset = "codex", or argv = ["./agent", "--fast"]`)
			}
			if d, err := v.timeout(); err != nil || d <= 0 && v.AgentTimeout != "" {
				return nil, fault.New(Malformed, "%s: the agent_timeout of %q is %q", file, v.key, v.AgentTimeout).Then(`write a time above zero with its unit, such as "30m"`)
			}
			set = append(set, Candidate{v.key, v.options()})
		}
	}
	return set, nil
}

// With returns the candidate's options, filled in from the flags, whose paths start at the working folder and not at the candidate's.
// A control takes no variation from them.
func (c Candidate) With(flags agent.Options) agent.Options {
	absolute := func(path string) string {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			return abs
		}
		return path
	}
	if c.IsControl() {
		flags.Variations = agent.Variations{}
	}
	f := settingsOf(flags)
	f.Prompt, f.MCPConfig, f.Mounts, f.Skills = absolute(f.Prompt), absolute(f.MCPConfig), xslices.Map(f.Mounts, absolute), xslices.Map(f.Skills, absolute)
	f.Files = xslices.Map(f.Files, func(typed string) string {
		path, source := agent.SplitFile(typed)
		return path + "=" + absolute(source)
	})
	f.Args = xslices.Map(f.Args, func(arg string) string {
		flag, value := agent.SplitFlag(arg)
		if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() && disk.Real(".") != c.Dir {
			return flag + absolute(value)
		}
		return arg
	})
	o := settingsOf(c.Options).over(f).options()
	o.Dir, o.Subjects = c.Dir, c.Subjects
	return o
}
