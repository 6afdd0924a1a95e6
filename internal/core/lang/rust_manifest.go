package lang

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// restoreSettings returns commands that replace a manifest's test settings by the commit's, and add the crates that only its tests need.
func restoreSettings(c Change, crate string, files map[string]string) []string {
	manifest := path.Join(crate, "Cargo.toml")
	saved, copying := path.Join(own, manifest+".tests"), false
	files[saved] = "\n"
	keys := []string{"autotests", "test", "harness"}
	// A profile can switch off checks, such as that for overflow. It may also be given by a key above all tables.
	topKey := `!table && /^[ \t"\047]*profile[ "\047]*[.=]/ { next } `
	table := ""
	for line := range strings.Lines(c.After.Read(manifest)) {
		if strings.HasPrefix(line, "[") {
			copying, table = testTable().MatchString(line), strings.TrimSpace(line)
		}
		if key, _, _ := strings.Cut(line, "="); copying {
			files[saved] += line
		} else if table == "" && strings.HasPrefix(key, "profile") {
			topKey = ""
		} else if table == "[package]" || table == "[lib]" || table == "[[bin]]" {
			keys = filter(keys, func(k string) bool { return k != strings.TrimSpace(key) })
		}
	}
	program := topKey + `/^[ \t]*\[/ { table = 1; drop = /^[ \t]*\[(\[ *test *\]|[ "\047]*profile)/; target = /^ *\[+(package|lib|bin)\]/; dev = /dev-dependencies\]/ } ` +
		// A crate of helpers that the agent made among the tests is gone.
		`dev && match($0, /path *= *"[.A-Za-z]/) { split(substr($0, RSTART), word, "\""); if ((getline line <(crate "/" word[2] "/Cargo.toml")) < 0) next } ` +
		`!drop && !(target && /^ *(` + cmp.Or(strings.Join(keys, "|"), "-") + `) *=/)`
	steps := []string{rewrite(text.Shell("awk", "-v", "crate="+crate, program), manifest, saved)}
	for _, d := range addedNeeds(c, crate) {
		if table, _ := toml.Marshal(d); d.dev {
			declared := text.Shell(`^ *(\[(dev-)?dependencies\.)?` + d.name + ` *[].=]`)
			lines := append([]string{"[dev-dependencies." + d.name + "]"}, strings.Split(string(table), "\n")...)
			steps = append(steps, fmt.Sprintf("grep -Eq %s %s || %s >>%[2]s", declared, text.Shell(operand(manifest)), printLines(lines)))
		}
	}
	return []string{"if [ -f " + text.Shell(manifest) + " ]; then " + strings.Join(steps, "; ") + "; fi"}
}

// rewrite returns a command that passes a file through a filter and adds another file to its end.
func rewrite(filter, file, addition string) string {
	return fmt.Sprintf(`%s <%[2]s >"$new"; cat "$new" %[3]s >%[2]s`, filter, text.Shell(operand(file)), text.Shell(addition))
}

// cargoStubs lists the targets of all manifests, or nothing if none has a dependency.
func cargoStubs(files Files) (stubs []string) {
	needs := false
	for _, file := range filter(files.Paths(), func(f string) bool { return path.Base(f) == "Cargo.toml" }) {
		type target struct{ Name, Path string }
		var m struct {
			Lib                       target
			Bin, Test, Bench, Example []target
		}
		_ = toml.Unmarshal([]byte(files.Read(file)), &m) // cargo will say what is wrong
		needs = needs || !emptyDependencies(files.Read(file))
		stubs = append(stubs, path.Join(path.Dir(file), cmp.Or(m.Lib.Path, "src/lib.rs")))
		for dir, targets := range map[string][]target{"src/bin": m.Bin, "tests": m.Test, "benches": m.Bench, "examples": m.Example} {
			for _, t := range targets {
				stubs = append(stubs, path.Join(path.Dir(file), cmp.Or(t.Path, dir+"/"+t.Name+".rs")))
			}
		}
	}
	if !needs {
		return nil
	}
	return xslices.Distinct(stubs)
}

func emptyDependencies(manifest string) bool {
	inside := false
	for line := range strings.Lines(manifest) {
		if strings.HasPrefix(line, "[") {
			inside = cargoNeeds().MatchString(line)
		} else if inside && strings.Contains(line, "=") && !strings.HasPrefix(line, "#") {
			return false
		}
	}
	return true
}

// cargoTables are the tables of dependencies. Each entry is a version or a table.
type cargoTables struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
}

type cargoWorkspace struct {
	Members      []string
	Dependencies map[string]any
}

type cargoManifest struct {
	cargoTables
	Package   *struct{}
	Workspace *cargoWorkspace
	Patch     map[string]map[string]any
	Features  map[string][]string
	Target    map[string]cargoTables
}

func readCargo(files Reader, dir string) (m cargoManifest) {
	_ = toml.Unmarshal([]byte(files.Read(path.Join(dir, "Cargo.toml"))), &m) // cargo will say what is wrong
	return m
}

// cargoRoot returns the nearest workspace at or above a crate. With none, the crate stands for itself.
func cargoRoot(files Reader, crate string) (string, cargoManifest) {
	for dir := crate; ; dir = path.Dir(dir) {
		if m := readCargo(files, dir); m.Workspace != nil {
			return dir, m
		} else if dir == "." {
			return crate, readCargo(files, crate)
		}
	}
}

// listedMember reports whether a workspace lists a crate.
func listedMember(files Files, crate string) bool {
	root, top := cargoRoot(files, crate)
	return top.Workspace != nil && root != crate && slices.ContainsFunc(top.Workspace.Members, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Clean(glob), relative(root, crate))
	})
}

// crateNeed is a dependency. Its Path is from the top of the tree.
type crateNeed struct {
	Package  string   `toml:"package"`
	Version  string   `toml:"version"`
	Features []string `toml:"features,omitempty"`
	Registry string   `toml:"registry,omitempty"`
	Path     string   `toml:"-"`
	// name is what the crate's code calls it.
	name string
	// git says that it comes from a repository, whatever version it names.
	dev, git bool
}

// crateNeeds returns a crate's dependencies on folders and registries.
func crateNeeds(files Reader, dir string) (needs []crateNeed) {
	m := readCargo(files, dir)
	root, top := cargoRoot(files, dir)
	shared := cmp.Or(top.Workspace, new(cargoWorkspace)).Dependencies
	all := []cargoTables{m.cargoTables}
	for _, target := range slices.Sorted(maps.Keys(m.Target)) {
		all = append(all, m.Target[target])
	}
	for i, tables := range all {
		for kind, table := range []map[string]any{tables.Dev, tables.Dependencies, tables.Build} {
			for _, name := range slices.Sorted(maps.Keys(table)) {
				d := crateNeed{Package: name, name: name, dev: i == 0 && kind == 0}
				if entry, _ := table[name].(map[string]any); entry["workspace"] == true {
					d.read(shared[name], root)
				}
				d.read(table[name], dir)
				if d.read(top.Patch["crates-io"][d.Package], root); d.Path != "" || d.Version != "" && !d.git {
					needs = append(needs, d)
				}
			}
		}
	}
	return needs
}

func (d *crateNeed) read(entry any, dir string) {
	table, _ := entry.(map[string]any)
	word := func(v any) string { s, _ := v.(string); return s }
	d.Version, d.Package = cmp.Or(word(entry), word(table["version"]), d.Version), cmp.Or(word(table["package"]), d.Package)
	if d.Registry = cmp.Or(word(table["registry"]), d.Registry); table["path"] != nil {
		d.Path = path.Join(dir, word(table["path"]))
	}
	d.git = d.git || table["git"] != nil
	features, _ := table["features"].([]any)
	d.Features = append(d.Features, xslices.Map(features, word)...)
}
