package agent

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/egress/provider"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Named is what of this machine an agent's options name, and so what another machine needs to run the agent.
type Named struct {
	// Paths are absolute, and need not exist. Programs are those of them that are started.
	Paths, Programs []string
	// Variables are names. Addresses are texts that may hold a service's.
	Variables, Addresses []string
	Installs             []lang.Install
	// OwnPreset says that one of the Paths is in the user's folder of presets.
	OwnPreset bool
}

// Name works out what the options name. It passes over what is wrong with them, which [Resolve] reports.
func Name(o Options) (n Named) {
	dir, _ := filepath.Abs(o.Dir)
	n.command(dir, o.Argv)
	n.words(dir, o.Args)
	paths := slices.Concat(o.Mounts, o.Skills, []string{o.PromptFile, o.MCPConfig})
	for _, file := range o.Files {
		_, source := SplitFile(file)
		paths = append(paths, source)
	}
	for _, path := range paths {
		if path != "" {
			n.Paths = append(n.Paths, absolute(dir, path))
		}
	}
	for _, variable := range slices.Concat(o.Env, o.Secrets) {
		if name, value, given := strings.Cut(variable, "="); given {
			n.Addresses = append(n.Addresses, value)
		} else {
			n.Variables = append(n.Variables, name)
		}
	}
	n.Addresses = slices.Concat(n.Addresses, o.AllowHosts, []string{o.BaseURL})
	for _, client := range provider.Clients() {
		n.Variables = append(n.Variables, client.URLVariables...)
	}
	if file := absolute(dir, o.MCPConfig); isFile(file) {
		data, _ := readSmall(file, 1<<20)
		servers, _ := parseServers(data)
		for _, s := range servers {
			n.command(filepath.Dir(file), s.Argv)
			n.Addresses = append(slices.AppendSeq(n.Addresses, maps.Values(s.Env)), s.URL)
		}
	}
	if o.Preset != "" && !o.IsControl() {
		n.preset(o, dir)
	}
	return n
}

func (n *Named) preset(o Options, dir string) {
	p, err := loadPreset(o, o.Preset, dir, nil)
	if err != nil {
		_, path, _ := findPreset(o.Preset, dir)
		p = &preset{origins: []origin{{path: path}}}
	}
	for _, from := range p.origins {
		if from.path == "" {
			continue
		}
		n.Paths = append(n.Paths, from.path)
		n.words(filepath.Dir(from.path), from.args)
		n.OwnPreset = n.OwnPreset || filepath.Dir(from.path) == presetFolder()
	}
	if p.argvFrom != "" {
		n.command(filepath.Dir(p.argvFrom), p.Argv)
	}
	if len(p.Argv) > 0 && p.Install != "" && !strings.Contains(p.Argv[0], "/") {
		n.Installs = append(n.Installs, lang.ByCommand(p.Argv[0], p.Install)...)
	}
	for _, program := range slices.Sorted(maps.Keys(p.Programs)) {
		n.Installs = append(n.Installs, lang.ByCommand(program, p.Programs[program])...)
	}
	for _, client := range provider.Clients() {
		if client.Wire == p.Provider && p.KeyVariable == "" {
			n.Variables = append(n.Variables, client.KeyVariables...)
		}
	}
	n.Variables = append(n.Variables, p.KeyVariable)
	n.Addresses = append(slices.AppendSeq(n.Addresses, maps.Values(p.Env)), p.BaseURL)
}

// command notes a program, its interpreter and its arguments.
func (n *Named) command(dir string, argv []string) {
	if len(argv) == 0 {
		return
	}
	program := argv[0]
	if path := absolute(dir, program); strings.Contains(program, "/") && isFile(path) {
		n.Programs, program = append(n.Programs, path), cmp.Or(scriptInterpreter(path), program)
	}
	if l := lang.OfProgram(program); l != nil {
		n.Installs = append(n.Installs, l.Installs[0])
	}
	n.words(dir, argv[1:])
}

// words notes the files among arguments. As in the sandbox, a folder takes a --mount.
func (n *Named) words(dir string, args []string) {
	for _, arg := range args {
		if _, value := SplitFlag(arg); isFile(absolute(dir, value)) {
			n.Paths = append(n.Paths, absolute(dir, value))
		} else if strings.Contains(value, "://") && !strings.Contains(value, " ") {
			n.Addresses = append(n.Addresses, value)
		}
	}
}

func scriptInterpreter(path string) string {
	name, _ := new(toolchain.Machine).Interpreter(path)
	return name
}

// WithKeys returns the presets that could work with one of these variables as their key.
func WithKeys(variables []string) (presets []Options) {
	for _, name := range Presets() {
		o := Options{Preset: name}
		if slices.ContainsFunc(Name(o).Variables, func(v string) bool { return slices.Contains(variables, v) }) {
			presets = append(presets, o)
		}
	}
	return presets
}
