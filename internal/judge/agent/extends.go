package agent

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
)

// presetFile is a preset as it is written.
type presetFile struct {
	preset
	// Extends names a preset to start from, by name or path. The keys args, env, files and programs add to its own, and other keys replace
	// them.
	Extends string `toml:"extends"`
	// ByModel holds more keys of a preset. The first entry that matches --model applies, as if it extended this preset.
	ByModel []struct {
		preset
		// Match is a regular expression for the model's name.
		Match string `toml:"match"`
	} `toml:"by_model"`
}

// origin is one file of a preset and of those that it extends.
type origin struct {
	name, path string // path is "" if it is built in
	args       []string
}

func (o origin) String() string { return cmp.Or(o.path, o.name) }

// loadPreset reads a preset, and those that it extends. after are the ones that extend it.
func loadPreset(o Options, name, dir string, after []origin) (*preset, error) {
	find := findPreset
	if len(after) > 0 {
		find = func(name, dir string) ([]byte, string, error) { return findParent(o, name, dir, after) }
	}
	data, path, err := find(name, dir)
	if err != nil {
		return nil, err
	}
	this := origin{name: strings.TrimSuffix(filepath.Base(name), ".toml"), path: path}
	var f presetFile
	if err := tomlfile.DecodeVersion(this.String(), data, presetVersion, &f); err != nil {
		return nil, err
	}
	p := &f.preset
	for _, change := range slices.Backward(f.ByModel) {
		pattern, err := regexp.Compile(change.Match)
		if err != nil {
			return nil, fault.New(Invalid, "preset %s: [[by_model]] match: %w", this, err).Then("write a regular expression, such as '^claude-'")
		}
		if pattern.MatchString(o.Model) {
			p = change.over(f.preset)
		}
	}
	this.args = p.Args
	if p.origins, p.argvFrom = []origin{this}, path; f.Extends == "" {
		return p, nil
	}
	const deepest = 10
	if len(after) >= deepest {
		return nil, fault.New(Invalid, "preset %s: extends goes round in a circle, or over %d deep", after[0], deepest).Then("extend a built-in preset")
	}
	base, err := loadPreset(o, f.Extends, filepath.Dir(path), append(after, this))
	if err != nil {
		return nil, err
	}
	return p.over(*base), nil
}

// findParent is findPreset for extends. A user's own codex.toml may extend the built-in codex.
func findParent(o Options, name, dir string, after []origin) (data []byte, path string, err error) {
	child := after[len(after)-1]
	wantsBuiltIn := child.path == "" || disk.Real(child.path) == disk.Real(filepath.Join(presetFolder(), name+".toml"))
	if i := len(after) - 1; i < len(o.parents) {
		name, wantsBuiltIn = cmp.Or(o.parents[i], name), o.parents[i] == ""
	}
	if wantsBuiltIn {
		data, err = builtInPreset(name)
	} else {
		data, path, err = findPreset(name, dir)
	}
	return data, path, fault.At("preset "+child.String()+", extends", err)
}

// over returns base with what p states. Variables, files and args add up, and any other key takes its place whole.
func (p *preset) over(base preset) *preset {
	if len(p.Argv) > 0 {
		if len(base.Argv) > 0 && p.Argv[0] != base.Argv[0] {
			base.Install, base.Placeholder = "", ""
		}
		base.Argv, base.argvFrom = p.Argv, p.argvFrom
	}
	if p.ModelArgs != nil {
		base.ModelArgs = p.ModelArgs
	}
	if p.Reads != nil {
		base.Reads = p.Reads
	}
	if !p.Tools.isZero() {
		base.Tools = p.Tools
	}
	base.Args, base.origins = slices.Concat(base.Args, p.Args), slices.Concat(p.origins, base.origins)
	base.Env, base.Files = overlaid(base.Env, p.Env), overlaid(base.Files, p.Files)
	base.Programs = overlaid(base.Programs, p.Programs)
	base.Effort, base.MCP, base.Skills = cmp.Or(p.Effort, base.Effort), cmp.Or(p.MCP, base.MCP), cmp.Or(p.Skills, base.Skills)
	base.Provider, base.KeyVariable, base.BaseURL = cmp.Or(p.Provider, base.Provider), cmp.Or(p.KeyVariable, base.KeyVariable), cmp.Or(p.BaseURL, base.BaseURL)
	base.Transcript, base.ACP = cmp.Or(p.Transcript, base.Transcript), p.ACP || base.ACP
	base.Install, base.Placeholder = cmp.Or(p.Install, base.Install), cmp.Or(p.Placeholder, base.Placeholder)
	return &base
}
