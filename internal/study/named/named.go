// Package named works out what of this machine a command names, directly or through a suite, a task, a
// candidates file, a preset or a git worktree: its files, variables and services, and the programs that
// it needs. A container is given that and no more.
//
// It reads no file that the command would not. What is missing or malformed is passed over, for the command to report.
package named

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/study/batch"
)

// Things are what has been named so far.
type Things struct {
	container.Access
	machine *toolchain.Machine
	// programs are needed in any image, and languages in one that trvs chooses.
	programs  []lang.Install
	languages []*lang.Language
	// projects are the folders whose languages were counted, the first being the main one.
	projects []string
	// versions has, by tool, what a saved run recorded.
	versions map[string]string
	seen     map[string]bool
}

// New returns what every command has: git, its rules, and trvs's own variables.
func New(ctx context.Context, m *toolchain.Machine) *Things {
	t := &Things{machine: m, versions: map[string]string{}, seen: map[string]bool{}}
	t.Program(lang.FromDebian("git", "git", "ca-certificates"))
	t.gitSettings(ctx)
	t.Variables("TERM", "COLORTERM", "NO_COLOR", "TZ")
	t.Settings("TRVS_", "TRVM_")
	return t
}

func (t *Things) isNew(kind, name string) bool {
	was := t.seen[kind+" "+name]
	t.seen[kind+" "+name] = true
	return !was
}

// Program notes programs that the image must have.
func (t *Things) Program(installs ...lang.Install) { t.programs = append(t.programs, installs...) }

// Language notes languages that tasks are in.
func (t *Things) Language(languages ...*lang.Language) {
	for _, l := range languages {
		if l != nil && !slices.Contains(t.languages, l) {
			t.languages = append(t.languages, l)
		}
	}
}

// Variables passes on those that are set.
func (t *Things) Variables(names ...string) {
	for _, name := range names {
		// These say where things are on this machine.
		if value, set := os.LookupEnv(name); set && !slices.Contains([]string{"PATH", "HOME", "PWD", "TMPDIR"}, name) && t.isNew("variable", name) {
			t.Env, t.Addresses = append(t.Env, name+"="+value), append(t.Addresses, value)
		}
	}
}

// Settings passes on the variables whose names start so, and shares the paths that they hold.
func (t *Things) Settings(prefixes ...string) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		has := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if slices.ContainsFunc(prefixes, has) && !slices.ContainsFunc([]string{"TRVS_HOME", container.Variable, "TRVS_TEST_", "TRVS_CHILD_"}, has) {
			t.Variables(name)
			carry(&t.Access, value)
		}
	}
}

// carry copies a file of settings, and shares a folder.
func carry(to *container.Access, path string) {
	if !filepath.IsAbs(path) {
		return
	}
	if data, err := disk.ReadFile(disk.Real(path), 4<<20); err != nil {
		to.Read(path)
	} else if to.Files = append(to.Files, container.File{Path: path, Data: data}); !strings.Contains(string(data), "-----BEGIN ") {
		to.Addresses = append(to.Addresses, string(data))
	}
}

// Cluster notes the settings of Temporal and of a store.
func (t *Things) Cluster(addresses ...string) {
	t.Settings("AWS_", "TEMPORAL_")
	if home, err := os.UserHomeDir(); err == nil {
		carry(&t.Access, filepath.Join(home, ".aws", "credentials"))
	}
	t.Addresses = append(t.Addresses, addresses...)
}

// Agent notes what an agent's options name.
func (t *Things) Agent(o agent.Options) {
	n := agent.Name(o)
	for _, path := range n.Paths {
		t.Read(path)
	}
	for _, program := range n.Programs {
		t.Read(program)
		for _, path := range t.machine.Program(program) {
			// Its interpreter is the image's, and not one from this machine's PATH.
			if !toolchain.Within(path, t.machine.Mounts...) || toolchain.Within(disk.Real(program), path) {
				t.Read(path)
			}
		}
	}
	// The folder of presets is another on macOS.
	if config, err := os.UserConfigDir(); err == nil && n.OwnPreset {
		t.Env = append(t.Env, "XDG_CONFIG_HOME="+config)
	}
	t.Variables(n.Variables...)
	t.Addresses = append(t.Addresses, n.Addresses...)
	t.Program(n.Installs...)
}

// Candidates notes a candidates file and its agents. base has the flags that apply to them all.
func (t *Things) Candidates(file string, base agent.Options) {
	t.Read(file)
	set, _ := batch.Read(file)
	for _, c := range set {
		t.Agent(c.With(base))
	}
}

// Fetching returns the user's proxies, certificates and package registries.
func (t *Things) Fetching() (a container.Access) {
	f := t.machine.Fetching(true)
	env, files := t.machine.Elsewhere()
	a.Env, a.Addresses = slices.Concat(f.Env, env), slices.Concat(f.Addresses, f.Env)
	for _, path := range f.Mounts {
		carry(&a, path)
	}
	for path, data := range files {
		a.Files = append(a.Files, container.File{Path: path, Data: data})
	}
	return a
}

// Image returns the base that the projects or the languages ask for, and the programs that it must have.
// With no dev container, recalled is taken if it is not zero. chosen is the user's own image, or "".
func (t *Things) Image(chosen string, recalled container.Base) (base container.Base, programs []lang.Install, err error) {
	if chosen != "" {
		return container.Base{Image: chosen}, distinct(t.programs), nil
	}
	for _, project := range t.projects {
		if base, err = container.DevContainer(project); err != nil || !base.IsZero() {
			break
		}
	}
	switch {
	case !base.IsZero():
	case !recalled.IsZero():
		base = recalled
	case len(t.languages) == 0:
		base.Image = lang.PlainImage
	default:
		main := t.languages[0]
		version := t.versions[main.Tool]
		if file := t.projectFile(main.VersionFiles); file != "" {
			version, _ = disk.ReadText(file, 1<<16)
		}
		base.Image = main.BaseImage(version)
	}
	for _, l := range t.languages {
		for _, install := range l.Installs {
			if len(install.If) == 0 || t.projectFile(install.If) != "" {
				programs = append(programs, install)
			}
		}
	}
	return base, distinct(append(programs, t.programs...)), err
}

// HasProject reports whether the files of a repository or a subject were named.
func (t *Things) HasProject() bool { return len(t.projects) > 0 }

// projectFile returns the first of the named files that a project has, or "".
func (t *Things) projectFile(names []string) string {
	for _, project := range t.projects {
		for _, name := range names {
			if disk.Has(project, name) {
				return filepath.Join(project, name)
			}
		}
	}
	return ""
}

func distinct(programs []lang.Install) (once []lang.Install) {
	for _, p := range programs {
		if !slices.ContainsFunc(once, func(q lang.Install) bool { return q.Program == p.Program }) {
			once = append(once, p)
		}
	}
	return once
}
