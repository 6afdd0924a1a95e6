package lang

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

func rust() *Language {
	return &Language{
		Name: "rust", Extensions: []string{".rs"}, Inline: `#\[([a-z_]+::)*test[](]`,
		Syntax: &Syntax{
			Family: Rust, Comment: slashComment, Text: `[bc]?r(#*)"[\s\S]*?(?:"\1|\z)|[bc]?` + longDoubleQuoted, Opaque: `b?` + quotedCharacter,
			Fail: "assert!(1 == 2)", Leave: "if 1 > 0 { return }", Opposites: [][2]string{{"assert_eq!", "assert_ne!"}},
			Dialect: Dialect{
				Catch: `{ #[allow(unused_extern_crates)] extern crate std; ` +
					`if ` + WireMode + ` > std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| { $0; })).is_err() as i32 { std::panic!("tripped"); } }`,
			},
		},
		Split: splitRust, Plan: planRust, Declarations: rustDeclarations,
		Env: []string{"CARGO_HOME={home}/.cargo", "CARGO_TARGET_DIR={cache}/cargo-target", "RUSTUP_AUTO_INSTALL=0"}, Bin: ".cargo/bin",
		Tool: "rustc", Image: "rust", Marker: "Cargo.toml", Commands: []string{"cargo"}, Format: testreport.Cargo, Programs: []string{"cargo", "rustc"},
		Installs: []Install{{
			Program: "cargo", Image: library + "rust:latest", Folders: map[string]string{"/usr/local/cargo": "/usr/local/cargo", "/usr/local/rustup": "/usr/local/rustup"},
			Bin: "/usr/local/cargo/bin", Env: []string{"CARGO_HOME=/usr/local/cargo", "RUSTUP_HOME=/usr/local/rustup"},
		}, compiler()},
		VersionFiles: []string{"rust-toolchain.toml", "rust-toolchain"},
		Protected:    []string{"**/.cargo/**"}, Ambiguous: []string{"**/tests.rs"}, Attack: attackRust, TestLibraries: rustLibraries, Imports: rustImports,
		Cache: &BuildCache{}, StartupFiles: []string{"**/.cargo/config*"},
		Packages: rustPackages, Standin: rustStandin, Libraries: []string{"registry/{src,cache}/*", "share/cargo/registry"},
		Launchers: []string{"cargo"}, NoRunner: []string{`^error: (no such (sub)?command|rustup could not choose|toolchain '[^']*' is not installed)`},
		OfflineEnv: []string{"CARGO_NET_OFFLINE=true"}, NoDependency: []string{`no matching package named \S+`, `failed to download \S+`},
		TestSettings: map[string]string{"Cargo.toml": linesWith(`profile|overflow.checks|debug.assertions`), "build.rs": linesWith("rustc-env|stack")},
		Manifests:    []string{`Cargo\.toml`}, RunnerSettings: []string{`\.cargo/.*`}, DeclaresTests: []string{`#\[(\w+::)?test\]`},
		NoRetryEnv: []string{"CARGO_NET_RETRY=0"},
		Settings:   []Settings{{Paths: []string{"$CARGO_HOME/{credentials,config}{,.toml}", "~/.cargo/{credentials,config}{,.toml}"}}},
	}
}

var (
	cargoNeeds = text.Regexp(`(?m)^\[.*dependencies[.\]]`)
	testTable  = text.Regexp(`^\s*(\[\[test\]\]|\[profile\b)`)
	rustName   = text.Regexp(`(?m)^(?:unsafe )?impl\b.*|^( {4})?(?:pub(?:\([\w ]+\))? )?(?:(?:const|async|unsafe) )*(fn|struct|enum|trait|type|const|static|mod) (\w+)` +
		`|^ {4}(?:pub (\w+):|([A-Z]\w*)(?:[,(]| \{))`)
	implemented = text.Regexp(`^(?:unsafe )?impl(?:<.*?>)? (?:.* for )?&?(\w+)`)
)

func rustPackages(files Files) (found []Package) {
	type manifest struct {
		Package   struct{ Name, Version any } // a table where it is the workspace's
		Workspace struct{ Package struct{ Version string } }
	}
	read := func(file string) (m manifest) {
		_ = toml.Unmarshal([]byte(files.Read(file)), &m) // cargo will say what is wrong
		return m
	}
	locked := map[string][]string{}
	for _, file := range manifests(files, "Cargo.lock") {
		var lock struct {
			Package []struct{ Name, Version, Source string }
		}
		_ = toml.Unmarshal([]byte(files.Read(file)), &lock)
		for _, p := range lock.Package {
			if p.Source != "" {
				locked[p.Name] = append(locked[p.Name], p.Version)
			}
		}
	}
	for _, file := range manifests(files, "Cargo.toml") {
		m := read(file)
		version, _ := m.Package.Version.(string)
		if name, _ := m.Package.Name.(string); name != "" {
			found = append(found, Package{Name: name, Pinned: locked[name], Path: path.Dir(file), Entries: entries(files, path.Dir(file)), Version: cmp.Or(version, read("Cargo.toml").Workspace.Package.Version)})
		}
	}
	return found
}

var crateRelease = text.Regexp(`^-(\d+\.\d+\.\d+[^/]*?)(\.crate)?$`)

// rustStandin keeps what cargo needs to take a crate for fetched. A test's dependency may well use an earlier release.
func rustStandin(p Package, in Installed, work string) (Standin, bool) {
	switch m := crateRelease().FindStringSubmatch(in.After); {
	case m == nil || !strings.Contains(in.Before, "/registry/") || noLater(m[1], p.Version) || slices.Contains(p.Pinned, m[1]):
		return Standin{}, false
	case m[2] != "":
		return Standin{Files: map[string]string{".": "hidden\n"}}, true
	}
	return Standin{
		Files: map[string]string{"Cargo.toml": in.Read("Cargo.toml"), ".cargo-ok": in.Read(".cargo-ok")},
		Links: linksTo(path.Join(work, p.Path), p.Entries, "Cargo.toml"),
	}, true
}

func rustDeclarations(source string) (found []Declaration) {
	source = replaceModules(source, nil)
	owner, opening := "", ""
	for _, m := range rustName().FindAllStringSubmatchIndex(source, -1) {
		group := func(n int) string { return source[max(m[2*n], 0):max(m[2*n+1], 0)] }
		name, signature := group(3), header(source[m[0]:], "{;")
		if group(2) == "const" || group(2) == "static" {
			signature = header(source[m[0]:], "=;")
		}
		switch member := group(4) + group(5); {
		case member != "" && (strings.Contains(opening, "struct ") || strings.Contains(opening, "enum ")):
			found = append(found, Declaration{owner, member, opening + " { " + header(source[m[0]:], ",\n") + ", … }"})
		case member != "":
		case name == "":
			if owner, opening = "", signature; implemented().MatchString(signature) {
				owner = implemented().FindStringSubmatch(signature)[1]
			}
		case group(1) == "":
			owner, opening, found = name, signature, append(found, Declaration{"", name, signature})
		case !strings.Contains(opening, "fn "):
			found = append(found, Declaration{owner, name, opening + " { " + signature + " }"})
		}
	}
	return found
}

var rustModule = text.Regexp(`(#\[cfg\(test\)\]\s*)?(?:pub(?:\(\w+\))? )?\bmod (\w+);`)

func rustImports(file, source string) (modules []string) {
	dir, module := path.Dir("/"+file), strings.TrimSuffix("/"+strings.TrimSuffix(file, ".rs"), "/mod")
	for _, m := range rustModule().FindAllStringSubmatch(source, -1) {
		if m[1] == "" {
			modules = append(modules, path.Join(dir, m[2]), path.Join("/", module, m[2]))
		}
	}
	return modules
}
