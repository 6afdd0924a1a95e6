package lang

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestGoReach(t *testing.T) {
	tree := files{
		"go.mod": "module m", "a/a.go": "package a", "a/a_test.go": "package a", "far/far_test.go": "package far",
		"b/b.go": "package b\nimport \"m/a\"", "c/c_test.go": "package c\nimport (\n\tx \"m/b\"\n)", "far/far.go": "package far // \"m/a\"",
		"built/go.mod": "module built\nreplace (\n\tm v1.0.0 => ../\n)", "built/x_test.go": "package x\nimport \"m/a\"",
		"released/go.mod": "module released\nrequire m v1.0.0", "released/x_test.go": "package x\nimport \"m/a\"",
	}
	for _, tt := range []struct {
		name   string
		change Change
		want   string
	}{
		{"whole modules", Change{}, "go ./...; (cd built && go ./...)"},
		{"by imports, however indirect", Change{Narrow: true}, "go ./a ./c; (cd built && go .)"},
		{"everything", Change{Everything: true}, "go ./...; (cd built && go ./...); (cd released && go ./...)"},
	} {
		c := tt.change
		c.Before, c.After, c.Source, c.Tests = tree, tree, []string{"a/a.go"}, []string{"a/a_test.go"}
		plan, _ := planGo(c)
		got := strings.NewReplacer(" test -json -vet=off", "", "failed=0; ", "", " || failed=$?; (exit $failed)", "", " || failed=$?", "").Replace(plan.Run)
		if got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestSetupNeverFetchesTheProjectItself(t *testing.T) {
	before := files{
		"go.mod": "module x.y/m", "a_test.go": "", "sub/go.mod": "module x.y/sub", "sub/a.go": "",
		"Cargo.toml": "[package]\nname = 'm'", "sub/Cargo.toml": "[package]\nname = 'sub'",
	}
	after := maps.Clone(before)
	after["go.mod"] += "\nrequire (\n\tx.y/sub v1.1.0\n\tx.y/new v1.0.0\n\tx.y/deep v1.0.0 // indirect\n)"
	after["Cargo.toml"] += "\n[dependencies]\nsub = '2'\nother = { package = 'new', version = '1', features = ['f'] }"
	for want, l := range map[string]*Language{"x.y/new@v1.0.0": golang(), "new@1": rust()} {
		plan, _ := l.Plan(Change{Before: before, After: after, Source: []string{"go.mod"}})
		if strings.Join(plan.Setup.Added, " ") != want || strings.Contains(plan.Setup.Run, "sub") || !strings.Contains(plan.Setup.Run, "new") {
			t.Errorf("%s: got %+v, want it to add only %s", l.Name, plan.Setup, want)
		}
	}
}

func TestSetupAsksNoIndexForWhatComesFromElsewhere(t *testing.T) {
	for _, tt := range []struct {
		language                  *Language
		file, before, after, want string
	}{
		{golang(), "go.mod", "module m", "module m\nrequire x.y/own v0.0.0\nreplace x.y/own => x.y/fork v1.0.0", "-replace=x.y/own=x.y/fork@v1.0.0"},
		{golang(), "go.mod", "module m", "module m\nrequire x.y/own v0.0.0\nreplace x.y/own => /srv/own", ""},
		{rust(), "Cargo.toml", "[package]", "[package]\n[dependencies]\nown = { git = 'https://x.y/z', version = '1' }", ""},
		{rust(), "Cargo.toml", "[package]", "[package]\n[dependencies]\nown = '1'\n[patch.crates-io]\nown = { git = 'https://x.y/z' }", ""},
		{php(), "composer.json", "{}", `{"require": {"x/own": "^1"}, "repositories": [{"type": "composer", "url": "https://x.y"}]}`, ""},
	} {
		run := planOf(t, tt.language, files{tt.file: tt.before, "a_test.go": "", "phpunit.xml": ""}, files{tt.file: tt.after}).Setup.Run
		if !strings.Contains(run, tt.want) || tt.want == "" && strings.Contains(run, "own@") || tt.want == "" && strings.Contains(run, "added") {
			t.Errorf("for %q setup is %s", tt.after, run)
		}
	}
}

func TestAnUnreleasedMemberOfAGoWorkspaceIsNotFetched(t *testing.T) {
	project, dir := files{
		"go.work": "go 1.21\nuse ./lib\nuse ./app\n", "lib/go.mod": "module x.y/lib\ngo 1.21\n", "lib/a.go": "package lib",
		"app/go.mod": "module x.y/app\ngo 1.21\nrequire x.y/lib v0.0.0\n", "app/a_test.go": "package app",
	}, t.TempDir()
	testenv.WriteFiles(t, dir, project)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", planOf(t, golang(), project, files{"lib/a.go": ""}).Setup.Run+" && cat go.work")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOFLAGS=", "GOWORK=", "TMPDIR="+dir)
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != project["go.work"] {
		t.Errorf("got %v and %q, want go.work as it was", err, out)
	}
}

func TestRustReach(t *testing.T) {
	const user = "[package]\n[dependencies]\na = { path = '../../a' }"
	run := planOf(t, rust(), files{
		"Cargo.toml":   "[workspace]\nmembers = ['a', 'patched', 'tests/whole*']\n[patch.crates-io]\na = { path = 'a' }",
		"a/Cargo.toml": "[package]", "patched/Cargo.toml": "[package]\n[dependencies]\na = '1'", "tests/whole/Cargo.toml": user, "tests/sample/Cargo.toml": user,
	}, files{"a/src/lib.rs": ""}).Run
	if !strings.Contains(run, "cd tests/whole ") || !strings.Contains(run, "cd patched ") || strings.Contains(run, "sample") {
		t.Errorf("got %s, want every member that uses a, and no fixture", run)
	}
}

func TestRustTestsBehindAFeatureRun(t *testing.T) {
	before := files{"Cargo.toml": "[package]\n[features]\ndefault = ['on']\non = []\noff = []\nold = []\nnever = []", "tests/a.rs": `#[cfg(feature = "old")]`}
	after := maps.Clone(before)
	after["tests/a.rs"] += `#[cfg(all(feature = "on", feature = "off", feature = "new", not(feature = "never")))]`
	plan, _ := planRust(Change{Before: before, After: after, Tests: []string{"tests/a.rs"}})
	if !strings.Contains(plan.Run, "--tests || ") || !strings.Contains(plan.Run, "--tests --features off || ") {
		t.Errorf("got %q, want a run with the default features and one with off", plan.Run)
	}
}

func FuzzManifests(f *testing.F) {
	f.Add("module m\nrequire (\n\ta v1 // indirect\n)\nreplace a => ./a")
	f.Add("[package]\n[workspace.dependencies]\na = '1'\n[target.x.dependencies]\na.workspace = true")
	f.Fuzz(func(_ *testing.T, source string) {
		after := files{"go.mod": source, "Cargo.toml": source, "Cargo.lock": source, "a_test.go": source}
		c := Change{Before: files{"go.mod": ""}, After: after, Source: after.Paths(), Narrow: true}
		planGo(c)
		planRust(c)
		goDependencies(after)
	})
}
