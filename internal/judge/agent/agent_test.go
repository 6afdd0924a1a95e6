package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
)

const header = "version = \"trvs.preset.v1\"\n"

// desk returns a folder of an agent's files, on a machine with no keys or presets.
func desk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"my-agent", "agent.py", "agent.sh", "sum.go", "pkg/util.go", "bin/python3", "bin/sh", "bin/sed", "bin/perl", "bin/env"} {
		write(t, filepath.Join(dir, name), "#!/bin/sh\n")
	}
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CONFIG_HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"} {
		t.Setenv(name, "")
	}
	return dir
}

func resolve(t *testing.T, o agent.Options) *agent.Agent {
	t.Helper()
	a, err := agent.Resolve(o, toolchain.Discover())
	if err != nil {
		t.Fatalf("Resolve(%+v): %v", o, err)
	}
	return a
}

func start(t *testing.T, a *agent.Agent, n agent.Network) *agent.Launch {
	t.Helper()
	l, err := a.Start(agent.Place{Home: "/h", Work: "/w", Network: n})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func TestACommandWorksFromTheWorkspace(t *testing.T) {
	dir := desk(t)
	for _, tt := range []struct{ from, subject, typed, want string }{
		{"", "", "./my-agent --fast . pkg", "@/my-agent --fast . pkg"},
		{"", "", "python3 agent.py --config=sum.go", "@/bin/python3 @/agent.py --config=@/sum.go"},
		{"", "", "sed -i x /dev/stdout", "@/bin/sed -i x /dev/stdout"},
		{"", "@", "sed -i s/a/b/ sum.go", "@/bin/sed -i s/a/b/ sum.go"},
		{"", "@", "sed @/agent.sh sum.go", "@/bin/sed @/agent.sh sum.go"},
		{"", "@", "./my-agent sum.go", "@/my-agent sum.go"},
		{"", "@", "sh -e agent.sh sum.go", "@/bin/sh -e @/agent.sh sum.go"},
		{"", "@", "env A=1 python3 -W ignore agent.py sum.go", "@/bin/env A=1 python3 -W ignore @/agent.py sum.go"},
		{"", "@", "python3 -m fixer sum.go", "@/bin/python3 -m fixer sum.go"},
		{"", "@", "perl -pi -e s/a/b/ sum.go", "@/bin/perl -pi -e s/a/b/ sum.go"},
		{"pkg", "@", "sed -i x util.go", "@/bin/sed -i x pkg/util.go"},
		{"", "@/pkg", "sed sum.go pkg/util.go", "@/bin/sed @/sum.go util.go"},
	} {
		at := strings.NewReplacer("@", dir).Replace
		l := start(t, resolve(t, agent.Options{Argv: strings.Fields(at(tt.typed)), Dir: filepath.Join(dir, tt.from), Subjects: strings.Fields(at(tt.subject))}), agent.Model)
		if got := strings.Join(l.Argv, " "); got != at(tt.want) {
			t.Errorf("%s: runs %s, want %s", tt.typed, got, at(tt.want))
		}
		if slices.Contains(l.Mounts, dir) || slices.Contains(l.Mounts, dir+"/pkg") || len(l.Ports) > 0 {
			t.Errorf("%s: mounts %v, ports %v", tt.typed, l.Mounts, l.Ports)
		}
	}
	l := start(t, resolve(t, agent.Options{Argv: []string{"./my-agent", "pkg"}, Mounts: []string{"pkg"}, Dir: dir}), agent.Model)
	if l.Argv[1] != dir+"/pkg" || !slices.Contains(l.Mounts, dir+"/pkg") {
		t.Errorf("a mounted folder: argv %v, mounts %v", l.Argv, l.Mounts)
	}
}

func TestASubjectIsNeverTakenForAnInstallation(t *testing.T) {
	dir := desk(t)
	write(t, dir+"/repo/lib/x", "")
	program := write(t, dir+"/repo/bin/fix", "")
	l := start(t, resolve(t, agent.Options{Argv: []string{program}, Subjects: []string{dir + "/repo"}}), agent.Model)
	if !slices.Equal(l.Mounts, []string{program}) {
		t.Errorf("mounts = %v", l.Mounts)
	}
}

func TestIdentity(t *testing.T) {
	options := func() agent.Options {
		dir := desk(t)
		write(t, dir+"/prompt.md", "Be brief.\n")
		return agent.Options{Dir: dir, Argv: []string{"python3", dir + "/agent.py", dir + "/pkg"}, PromptFile: "prompt.md",
			Env: []string{"A=1", "B=2"}, Secrets: []string{"TOKEN=first-value"}}
	}
	first := options()
	base := resolve(t, first)
	saved, _ := json.Marshal(base.Description)
	if strings.Contains(string(saved), first.Dir) || strings.Contains(string(saved), "first-value") || base.Name != "python3 agent.py pkg" {
		t.Errorf("name %q, description %s", base.Name, saved)
	}
	var loaded agent.Description
	if err := json.Unmarshal(saved, &loaded); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		name, want string // want is in the one difference, or is "" for the same agent
		change     func(*agent.Options)
	}{
		{"another folder", "", func(o *agent.Options) { o.Argv[1] = "./agent.py" }},
		{"another secret value", "", func(o *agent.Options) { o.Secrets = []string{"TOKEN=second-value"} }},
		{"another order", "", func(o *agent.Options) { slices.Reverse(o.Env) }},
		{"a prompt saved on Windows", "", func(o *agent.Options) { write(t, o.Dir+"/prompt.md", "\uFEFFBe brief.\r\n") }},
		{"an edited script", "agent.py has changed", func(o *agent.Options) { write(t, o.Dir+"/agent.py", "pass") }},
		{"another prompt", "--prompt", func(o *agent.Options) { write(t, o.Dir+"/prompt.md", "Be slow.") }},
		{"a flag", "--fast", func(o *agent.Options) { o.Argv = append(o.Argv, "--fast") }},
		{"a variable", `"B=2" and is now "B=3"`, func(o *agent.Options) { o.Env[1] = "B=3" }},
		{"a model", "--model", func(o *agent.Options) { o.Model = "m" }},
		{"a service", "--base-url", func(o *agent.Options) { o.BaseURL = "http://model.test/v1" }},
		{"a host", "--allow-host", func(o *agent.Options) { o.AllowHosts = []string{"a.test"} }},
		{"no secret", "--secret", func(o *agent.Options) { o.Secrets = nil }},
	} {
		o := options()
		tt.change(&o)
		a := resolve(t, o)
		diffs := loaded.Differences(a.Description)
		if same := tt.want == ""; same != (a.ID == base.ID) || same != (len(diffs) == 0) || !same && (len(diffs) != 1 || !strings.Contains(diffs[0], tt.want)) {
			t.Errorf("%s: same id %v, differences %q; want %q", tt.name, a.ID == base.ID, diffs, tt.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	dir := desk(t)
	write(t, dir+"/bin/codex", "")
	write(t, dir+"/bin/claude", "echo native binary not installed")
	write(t, dir+"/crlf", "#!/bin/sh\r\n")
	write(t, dir+"/orphan", "#!/usr/bin/env no-such-language\n")
	write(t, dir+"/typo.toml", header+"argv = ['sh']\nprovidr = 'openai'\n")
	write(t, dir+"/newer.toml", "version = 'trvs.preset.v2'\n")
	write(t, dir+"/escape.toml", header+"argv = ['sh']\n[files]\n'../x' = ''\n")
	write(t, dir+"/model.toml", header+"argv = ['sh', '{model}']\n")
	if err := os.Chmod(dir+"/sum.go", 0o644); err != nil {
		t.Fatal(err)
	}
	type o = agent.Options
	list, sh := strings.Fields, []string{"sh"}
	for _, tt := range []struct {
		options o
		code    fault.Code
		want    string
	}{
		{o{}, agent.Invalid, "no agent"},
		{o{Argv: sh, Preset: "noop"}, agent.Invalid, "both"},
		{o{Argv: list("nothing")}, runner.CannotStart, `"nothing"`},
		{o{Argv: list("my-agent")}, runner.CannotStart, "./my-agent"},
		{o{Argv: list("./sum.go")}, runner.CannotStart, "chmod"},
		{o{Argv: list("./pkg")}, runner.CannotStart, "not a file"},
		{o{Argv: list("./crlf")}, runner.CannotStart, "LF"},
		{o{Argv: list("./orphan")}, runner.CannotStart, "no-such-language"},
		{o{Argv: list("sh \xff")}, agent.Invalid, "UTF-8"},
		{o{Preset: "gemini"}, runner.CannotStart, "npm install -g @google/gemini-cli"},
		{o{Preset: "claude"}, runner.CannotStart, "placeholder"},
		{o{Preset: "codex"}, agent.KeyMissing, "OPENAI_API_KEY"},
		{o{Preset: "python3 agent.py"}, agent.Invalid, "as argv"},
		{o{Preset: "codx"}, agent.Invalid, "did you mean codex"},
		{o{Preset: "codex", Env: list("OPENAI_API_KEY=hidden-value")}, agent.Invalid, "--secret"},
		{o{Preset: "typo.toml"}, tomlfile.UnknownKey, "provider"},
		{o{Preset: "newer.toml"}, tomlfile.UnknownVersion, "v2"},
		{o{Preset: "escape.toml"}, agent.Invalid, "../x"},
		{o{Preset: "model.toml"}, agent.Invalid, "--model"},
		{o{Argv: sh, Secrets: list("TRVS_UNSET")}, agent.KeyMissing, "TRVS_UNSET"},
		{o{Argv: sh, Secrets: list("hidden-value")}, agent.Invalid, "NAME"},
		{o{Argv: sh, Secrets: list("PIN=1")}, agent.Invalid, "--env PIN"},
		{o{Argv: sh, Mounts: list("absent")}, agent.Invalid, "absent"},
		{o{Argv: sh, PromptFile: "pkg"}, agent.Invalid, "--prompt"},
		{o{Argv: sh, AllowHosts: list("https://a.test")}, agent.Invalid, "not a URL"},
		{o{Argv: sh, BaseURL: "model.test:8080"}, agent.Invalid, "http"},
		{o{Argv: sh, BaseURL: "https://me:hidden-value@model.test"}, agent.Invalid, "credential"},
	} {
		tt.options.Dir = dir
		_, err := agent.Resolve(tt.options, toolchain.Discover())
		e, ok := errors.AsType[*fault.Error](err)
		if !ok || e.Code != tt.code || e.Next == "" || !strings.Contains(e.Msg+e.Next, tt.want) || strings.Contains(e.Msg+e.Next, "hidden-value") {
			t.Errorf("%+v: %#v, want %s with %q", tt.options, err, tt.code, tt.want)
		}
	}
}

func TestAUsersPreset(t *testing.T) {
	desk(t)
	config, _ := os.UserConfigDir()
	script := write(t, config+"/trvs/presets/run.sh", "")
	text := header + `argv = ["sh", "run.sh", "{work}"]
model_args = ["-m", "{model}"]
provider = "openai"
key_variable = "ROUTER_KEY"
base_url = "https://router.test/v1"
[env]
LEVEL = "preset"
[files]
"a/b.conf" = "{base_url} {key} {home}"
`
	write(t, config+"/trvs/presets/mine.toml", text)
	t.Setenv("ROUTER_KEY", realKey)
	o := agent.Options{Preset: "mine", Model: "big", Env: []string{"LEVEL=flag"}}
	a := resolve(t, o)
	l := start(t, a, agent.Model)
	conf := strings.Fields(string(l.Files["a/b.conf"].Data))
	if !slices.Equal(l.Argv[1:], []string{script, "/w", "-m", "big"}) || len(conf) != 3 || conf[2] != "/h" || a.Name != "mine (big)" {
		t.Fatalf("name %q, argv %q, file %q", a.Name, l.Argv, conf)
	}
	for _, want := range []string{"LEVEL=flag", "OPENAI_BASE_URL=" + conf[0], "ROUTER_KEY=" + conf[1], "TRVS_MODEL=big"} {
		if !slices.Contains(l.Env, want) || conf[1] == realKey || !slices.Contains(l.Secrets, realKey) {
			t.Errorf("the environment %q lacks %s, or the key is not kept secret", l.Env, want)
		}
	}
	if _, err := l.Finish(t.Context(), runner.Exit{}, "", strings.NewReader("unknown flag -m")); fault.CodeOf(err) != agent.ModelService {
		t.Errorf("a preset that never called its model: %v", err)
	}
	if fault.CodeOf(a.Admit(agent.Disabled)) != agent.NeedsNetwork || !slices.Contains(agent.Presets(), "mine") {
		t.Errorf("Admit = %v, Presets = %v", a.Admit(agent.Disabled), agent.Presets())
	}
	write(t, config+"/trvs/presets/mine.toml", "\uFEFF# A comment.\r\n"+strings.ReplaceAll(text, "\n", "\r\n"))
	if resolve(t, o).ID != a.ID {
		t.Error("a comment and CRLF changed the id")
	}
	write(t, config+"/trvs/presets/mine.toml", strings.Replace(text, `"preset"`, `"other"`, 1))
	if resolve(t, o).ID == a.ID {
		t.Error("another setting left the id as it was")
	}
}

func TestNoGatewayWithoutWork(t *testing.T) {
	desk(t)
	a := resolve(t, agent.Options{Argv: []string{"sh"}, AllowHosts: []string{"a.test"}})
	for n, want := range map[agent.Network]int{agent.Disabled: 0, agent.Model: 1, agent.Unrestricted: 0} {
		if l := start(t, a, n); len(l.Ports) != want {
			t.Errorf("%s: ports %v", n, l.Ports)
		}
	}
	noop, solution := resolve(t, agent.Options{Preset: "noop"}), resolve(t, agent.Options{Preset: "solution"})
	if noop.Control != agent.Noop || solution.Control != agent.Solution || noop.ID == solution.ID {
		t.Errorf("controls: %+v, %+v", noop, solution)
	}
	if l := start(t, agent.Verbatim([]string{"./absent", "x"}), agent.Model); !slices.Equal(l.Argv, []string{"./absent", "x"}) {
		t.Errorf("verbatim argv = %q", l.Argv)
	}
}
