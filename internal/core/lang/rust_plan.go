package lang

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

func planRust(c Change) (TestPlan, bool) {
	plan := TestPlan{Format: testreport.Cargo, Files: map[string]string{}}
	steps := []string{"# Puts the task's own tests and test settings into files that the agent may have edited.", "set -e", "new=$(mktemp)", findModule}
	var runs, fetches []string
	crates := reachedCrates(c)
	roots := xslices.Map(crates, func(crate string) string { root, _ := cargoRoot(c.After, crate); return root })
	for _, dir := range xslices.Distinct(append(roots, crates...)) {
		steps = append(steps, restoreSettings(c, dir, plan.Files)...)
	}
	for _, crate := range crates {
		steps = append(steps, splice(c, crate, plan.Files)...)
		// Each crate has a command of its own, so that one which does not compile stops no other's tests.
		// Examples in comments are left out: they lie in the agent's hands.
		const run = "cargo test --offline --no-fail-fast --tests"
		runs = append(runs, in(crate, run))
		if features := gatingFeatures(c, crate); features != nil {
			runs = append(runs, in(crate, run+" --features "+text.Shell(strings.Join(features, ","))))
		}
		if c.Before.Has(path.Join(crate, "Cargo.toml")) {
			fetches = append(fetches, in(crate, "cargo fetch"))
		}
	}
	plan.Files[own+"/splice.sh"] = strings.Join(append(steps, xslices.Map(crates, switchOffItems)...), "\n") + "\n"
	// The script is absent only where the agent's build cache is warmed.
	plan.Prepare, plan.Run = "test ! -f "+own+"/splice.sh || sh "+own+"/splice.sh", each(runs...)
	stubs := cargoStubs(c.Before)
	if stubs == nil {
		fetches = nil
	} else if fetches != nil {
		// Cargo reads no manifest whose targets are missing, so it gets empty ones.
		fetches = slices.Insert(fetches, 0, "for f in "+text.Shell(stubs...)+`; do mkdir -p "$(dirname "$f")" && : >"$f"; done`)
	}
	if fetch, added := fetchAddedCrates(c, crates); fetch != "" {
		fetches, plan.Setup.Added = append(fetches, fetch), added
	}
	if fetches != nil {
		plan.Setup.Run = `d=$(mktemp -d) && cp -R . "$d" && cd "$d" && ` + strings.Join(fetches, " && ")
		plan.Setup.Inputs = []string{"**/Cargo.{toml,lock}", "**/.cargo/config*", "**/rust-toolchain*"}
	}
	return plan, len(runs) > 0
}

// reachedCrates returns the folders of the changed crates, and of those that depend on them, however indirectly.
func reachedCrates(c Change) []string {
	touched := c.touched("Cargo.toml")
	crates := filter(xslices.Map(filter(c.After.Paths(), func(file string) bool { return path.Base(file) == "Cargo.toml" }), path.Dir), func(dir string) bool {
		fixture := slices.ContainsFunc(strings.Split(path.Dir(dir), "/"), func(name string) bool { return name == "tests" || name == "testdata" || name == "vendor" })
		return readCargo(c.After, dir).Package != nil && (!fixture || listedMember(c.After, dir))
	})
	if c.Everything {
		return crates
	}
	// A crate that is a fixture belongs to the one around it.
	touched = xslices.Map(touched, func(dir string) string {
		for !slices.Contains(crates, dir) && dir != "." {
			dir = path.Dir(dir)
		}
		return dir
	})
	// A crate with a workspace of its own, such as a fuzzer, is no part of the project's tests unless it changed.
	members := filter(crates, func(dir string) bool { return dir == "." || readCargo(c.After, dir).Workspace == nil })
	return filter(reached(members, touched, func(dir string) (needed []string) {
		for _, d := range crateNeeds(c.After, dir) {
			needed = append(needed, d.Path)
		}
		return needed
	}), func(dir string) bool { return slices.Contains(crates, dir) })
}

var featureGate = text.Regexp(`(not\()?feature *= *"([\w+.-]+)"`)

// gatingFeatures returns the features, off by default, behind which a change puts tests. One that the change adds is
// left out, since an agent could not know its name.
func gatingFeatures(c Change, crate string) (features []string) {
	known := readCargo(c.Before, crate).Features
	for _, file := range c.Tests {
		if dir, _ := above(c.After, file, "Cargo.toml"); dir != crate {
			continue
		}
		before, after := c.Before.Read(file), c.After.Read(file)
		for _, m := range featureGate().FindAllStringSubmatch(after, -1) {
			_, exists := known[m[2]]
			gates := strings.Count(after, m[0]) > strings.Count(before, m[0]) || strings.Contains(after, "#![cfg("+m[0])
			if exists && gates && m[1] == "" && !slices.Contains(known["default"], m[2]) {
				features = append(features, m[2])
			}
		}
	}
	return xslices.Distinct(features)
}

// addedNeeds returns what a change adds to a crate's dependencies on registries, or alters in them.
func addedNeeds(c Change, crate string) []crateNeed {
	before := crateNeeds(c.Before, crate)
	return slices.DeleteFunc(crateNeeds(c.After, crate), func(d crateNeed) bool {
		return d.Path != "" || slices.ContainsFunc(before, func(old crateNeed) bool { return fmt.Sprint(old) == fmt.Sprint(d) })
	})
}

type lockedCrate struct {
	Name     string `toml:"name"`
	Version  string `toml:"version"`
	Source   string `toml:"source"`
	Checksum string `toml:"checksum,omitempty"`
}

type cargoLock struct {
	Package []lockedCrate `toml:"package"`
}

// newlyLocked returns the releases that a change adds to a crate's lock file.
func newlyLocked(c Change, crate string) []lockedCrate {
	dir, _ := above(c.After, crate+"/x", "Cargo.lock")
	var before, after cargoLock
	_ = toml.Unmarshal([]byte(c.Before.Read(path.Join(dir, "Cargo.lock"))), &before)
	_ = toml.Unmarshal([]byte(c.After.Read(path.Join(dir, "Cargo.lock"))), &after)
	return slices.DeleteFunc(after.Package, func(p lockedCrate) bool {
		return p.Source != "registry+https://github.com/rust-lang/crates.io-index" || slices.Contains(before.Package, p)
	})
}

// fetchAddedCrates returns a command that fetches what a change adds, through a crate that is made for that, and their names.
func fetchAddedCrates(c Change, crates []string) (command string, added []string) {
	// A release of one of the project's own crates may hold the commit's code.
	ours := xslices.Map(rustPackages(c.After), func(p Package) string { return p.Name })
	needs, lock := map[string]crateNeed{}, cargoLock{}
	add := func(d crateNeed) { needs[fmt.Sprint("added", len(needs))] = d }
	for _, crate := range crates {
		for _, p := range newlyLocked(c, crate) {
			if !slices.Contains(ours, p.Name) && !slices.Contains(lock.Package, p) {
				lock.Package = append(lock.Package, p)
				add(crateNeed{Package: p.Name, Version: "=" + p.Version})
			}
		}
		for _, d := range addedNeeds(c, crate) {
			if !slices.Contains(ours, d.Package) {
				added = append(added, d.Package+"@"+d.Version)
				add(d)
			}
		}
	}
	if len(needs) == 0 {
		return "", nil
	}
	lines := func(v any) []string {
		data, _ := toml.Marshal(v) // it holds only strings
		return strings.Split(string(data), "\n")
	}
	manifest := append([]string{"[workspace]", "[package]", `name = "trvs-added"`, `version = "0.0.0"`}, lines(map[string]any{"dependencies": needs})...)
	command = "mkdir -p " + own + "/src && cd " + own + " && : >src/lib.rs && " + printLines(manifest) + " >Cargo.toml && "
	if lock.Package != nil {
		command += printLines(append([]string{"version = 3"}, lines(lock)...)) + " >Cargo.lock && "
	}
	return command + "cargo fetch", xslices.Distinct(added)
}
