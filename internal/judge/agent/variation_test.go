package agent_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/testenv"
)

type vary = agent.Variations

const (
	skill   = "---\nname: tidy\ndescription: Tidies.\n---\n"
	servers = `{"mcpServers": {"a": {"command": "sh", "args": ["s.sh", "say \"{home}\""], "env": {"TOKEN": "${T:-none}"}}, "b": {"url": "https://b.test/mcp"}, "c": {"disabled": true}}}`
)

// varied returns options for a stand-in of a built-in preset's program, in a folder with things to vary it by.
func varied(t *testing.T, preset string, v vary) agent.Options {
	t.Helper()
	dir := desk(t)
	testenv.WriteFiles(t, dir, map[string]string{
		"bin/codex": "#!/bin/sh\n", "bin/claude": "#!/bin/sh\n", "bin/gemini": "#!/bin/sh\n", "bin/pi": "#!/bin/sh\n", "notes.md": "Notes.\n",
		"skills/t/SKILL.md": skill, "skills/t/run": "#!/bin/sh\n", "mcp/s.json": servers, "mcp/s.sh": "true\n",
	})
	return agent.Options{Preset: preset, Model: "m", BaseURL: "http://127.0.0.1:1", Dir: dir, Variations: v}
}

func TestAPresetThatLearnsVariationsKeepsItsID(t *testing.T) {
	for preset, want := range map[string]string{
		"codex":  "agent-2be08d94e2925e0d03aa29222d9fb689728a4ef1cefc6a62c1b90f12c404fe12",
		"claude": "agent-2f008df39a3fd98c0d1e5802fdff65122940e20158251921e507f5878266b812",
		"gemini": "agent-faa0e688cba1379ab17cc206e33a8cb95d0aeba29eea93dcdb9308de462560a8",
	} {
		if got := resolve(t, varied(t, preset, vary{})).ID; got != want {
			t.Errorf("%s has the id %s, but its stored runs have %s", preset, got, want)
		}
	}
}

func TestEachVariationIsInTheIDAndInWords(t *testing.T) {
	plain := resolve(t, varied(t, "codex", vary{}))
	for want, v := range map[string]vary{
		"only the right has AGENTS.md laid in the workspace":             {Files: []string{"./AGENTS.md=notes.md"}},
		"only the right has docs taken out of the workspace":             {Without: []string{"docs/"}},
		"only the right has the skill tidy":                              {Skills: []string{"skills"}},
		"only the right has the MCP server a":                            {MCPConfig: "mcp/s.json"},
		`--effort is not given on the left and "high" on the right`:      {Effort: "high"},
		`--arg is not given on the left and "--x=notes.md" on the right`: {Args: []string{"--x=notes.md"}},
		`--agent-timeout is not given on the left and "1m0s"`:            {Timeout: time.Minute},
	} {
		o := varied(t, "codex", v)
		a, elsewhere := resolve(t, o), resolve(t, varied(t, "codex", v))
		saved, _ := json.Marshal(a.Description)
		if got := strings.Join(plain.Description.Against(a.Description), "; "); a.ID == plain.ID || !strings.Contains(got, want) || strings.Contains(got, "preset") {
			t.Errorf("%+v: the differences are %q, want %q", v, got, want)
		}
		if a.ID != elsewhere.ID || strings.Contains(string(saved), o.Dir) {
			t.Errorf("%+v: the id depends on the folder: %s", v, saved)
		}
	}
}

func TestContrastLeavesOutWhatAllShare(t *testing.T) {
	of := func(v vary, notes string) agent.Description {
		o := varied(t, "codex", v)
		write(t, o.Dir+"/notes.md", notes)
		return resolve(t, o).Description
	}
	files := []string{"A.md=notes.md"}
	got := agent.Contrast([]agent.Description{
		of(vary{}, ""), of(vary{Effort: "low", Files: files}, "one"), of(vary{Files: files}, "two"), resolve(t, agent.Options{Preset: "noop"}).Description,
	})
	want := []string{"", "--effort low, A.md laid in the workspace (version 1)", "A.md laid in the workspace (version 2)", "changes nothing"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	recorded := func(model string) agent.Description {
		return agent.Description{Version: "v", Control: agent.Recorded, Model: model}
	}
	got, want = agent.Contrast([]agent.Description{recorded("a"), recorded("b")}), []string{"--model a", "--model b"}
	if !slices.Equal(got, want) {
		t.Errorf("with no program among them: got %q, want %q", got, want)
	}
}

func TestAVariationThatCannotWorkIsRefused(t *testing.T) {
	server := func(entry string) string { return `{"mcpServers": {"a": ` + entry + `}}` }
	config, folder := vary{MCPConfig: "x/SKILL.md"}, vary{Skills: []string{"x"}}
	for _, tt := range []struct {
		preset string
		v      vary
		file   string // the text of x/SKILL.md
		code   fault.Code
		want   string
	}{
		{"noop", vary{Effort: "low"}, "", agent.NoEffect, "runs no program"},
		{"codex", vary{Effort: "huge"}, "", agent.NoEffect, "no effort"},
		{"gemini", vary{Effort: "low"}, "", agent.NoEffect, "cannot set an effort for m"},
		{"", vary{Effort: "low"}, "", agent.NoEffect, "cannot know how"},
		{"", vary{Skills: []string{"skills"}}, "", agent.NoEffect, "--skill"},
		{"", vary{MCPConfig: "mcp/s.json"}, "", agent.NoEffect, "--mcp-config"},
		{"codex", vary{Files: []string{"../x=notes.md"}}, "", agent.Invalid, "inside the workspace"},
		{"codex", vary{Files: []string{"/x=notes.md"}}, "", agent.Invalid, "inside the workspace"},
		{"codex", vary{Files: []string{".git/config=notes.md"}}, "", agent.Invalid, ".git"},
		{"codex", vary{Files: []string{"x=absent"}}, "", agent.Invalid, "cannot read"},
		{"codex", vary{Files: []string{"x="}}, "", agent.Invalid, "no source"},
		{"codex", vary{Files: []string{"x=loop"}}, "", agent.Invalid, "--file x=loop"},
		{"codex", vary{Files: []string{"x=skills", "x/t=notes.md"}}, "", agent.Invalid, "inside another"},
		{"codex", vary{Without: []string{"."}}, "", agent.Invalid, "inside the workspace"},
		{"codex", vary{Timeout: -time.Second}, "", agent.Invalid, "--agent-timeout"},
		{"codex", vary{Skills: []string{"mcp"}}, "", agent.Invalid, "there is no"},
		{"codex", folder, "# Tidy\n", agent.Invalid, "front matter"},
		{"codex", folder, "---\nname: a\ndescription:\n---\n", agent.Invalid, "no description"},
		{"codex", folder, "---\nname: ../a\ndescription: b\n---\n", agent.Invalid, "no name"},
		{"codex", vary{Skills: []string{"skills", "x"}}, skill, agent.Invalid, "another skill"},
		{"codex", config, `{"servers": {}}`, agent.Invalid, "no enabled server"},
		{"codex", config, server(`{}`), agent.Invalid, "either command or url"},
		{"codex", config, server(`{"command": "sh", "args": "-c"}`), agent.Invalid, "args has the wrong type"},
		{"codex", config, server(`{"command": "sh", "cwd": "."}`), agent.Invalid, `cannot pass "cwd"`},
		{"codex", config, server(`{"command": "absent"}`), runner.CannotStart, "MCP server a"},
		{"codex", config, server(`{"command": "sh", "env": {"API_KEY": "canary-value"}}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "args": ["--api-key", "canary-value"]}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "args": ["--token=canary-value"]}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "args": ["--header", "Authorization: Bearer canary-0123456789abcdef"]}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "env": {"GITHUB_PAT": "canary-value"}}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "env": {"TOKEN": "${T:-canary-value}"}}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "env": {"DATABASE_URL": "postgres://me:canary-value@a.test/db"}}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"url": "https://me:canary-value@a.test"}`), agent.Invalid, "credential"},
		{"codex", config, server(`{"command": "sh", "env": {"A": "${HOME}"}}`), agent.KeyMissing, "${HOME}"},
		{"codex", config, server(`{"url": "a.test"}`), agent.Invalid, "not an http"},
		{"codex", config, server(`{"type": "sse", "url": "https://a.test"}`), agent.NoEffect, "of that type"},
	} {
		o := varied(t, tt.preset, tt.v)
		if write(t, o.Dir+"/x/SKILL.md", tt.file); tt.preset == "" {
			o.Argv = []string{"./my-agent"}
		}
		if os.Mkdir(o.Dir+"/loop", 0o755) != nil || os.Symlink(".", o.Dir+"/loop/again") != nil {
			t.Fatal("cannot make a loop")
		}
		_, err := agent.Resolve(o, toolchain.Discover())
		if fault.CodeOf(err) != tt.code || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "canary") || fault.Of(err).Next == "" {
			t.Errorf("%s %+v %s: got %v, want %s with %q", tt.preset, tt.v, tt.file, err, tt.code, tt.want)
		}
	}
}

func TestServersAreWrittenInTheProgramsOwnForm(t *testing.T) {
	o := varied(t, "codex", vary{MCPConfig: "mcp/s.json", Skills: []string{"skills/t"}})
	o.Secrets = []string{`T=a "secret" \ value`}
	a := resolve(t, o)
	l, err := a.Start(agent.Place{Home: "/h", Work: "/w", Servers: a.Servers()})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	var config struct {
		Provider string                  `toml:"model_provider"`
		Servers  map[string]agent.Server `toml:"mcp_servers"`
	}
	text := l.Files[".codex/config.toml"].Data
	if err := toml.Unmarshal(text, &config); err != nil || config.Provider != "gateway" || len(config.Servers) != 2 ||
		config.Servers["a"].Env["TOKEN"] != `a "secret" \ value` || !strings.Contains(string(text), o.Dir+`/mcp/s.sh","say \"{home}\""`) {
		t.Errorf("%v in:\n%s", err, text)
	}
	if !l.Files[".agents/skills/tidy/run"].Executable || !slices.Equal(a.Description.AllowHosts, []string{"b.test:443"}) {
		t.Errorf("the skill's script is not executable, or the hosts are %q", a.Description.AllowHosts)
	}
}

func TestAServerMayNameItsCredentials(t *testing.T) {
	o := varied(t, "codex", vary{MCPConfig: "x.json"})
	o.Secrets = []string{"T=canary-0123456789abcdef"}
	write(t, o.Dir+"/x.json", `{"mcpServers": {"a": {"command": "sh", "env": {"DB": "postgres://me:${T}@a.test/db", "SEARCH": "https://a.test/?q=x"},
		"args": ["--token", "${T}", "--header", "Authorization: Bearer ${T}", "--key", "/etc/server.pem", "--no-token", "--read-only"]}}}`)
	if got := resolve(t, o).Servers()[0].Env["DB"]; got != "postgres://me:canary-0123456789abcdef@a.test/db" {
		t.Errorf("DB = %q", got)
	}
}

func TestExtends(t *testing.T) {
	o := varied(t, "codex", vary{Effort: "low", Args: []string{"--last"}})
	t.Setenv("XDG_CONFIG_HOME", o.Dir)
	testenv.WriteFiles(t, o.Dir, map[string]string{
		"trvs/presets/codex.toml": header + "extends = 'codex'\nargs = ['--own']\nenv = {A = 'own', B = 'own'}\n",
		"up/more.toml":            header + "extends = 'codex'\nargs = ['../notes.md']\nenv.B = 'more'\nfiles.'{work}/N.md' = 'for {model}'\n",
		"up/loop.toml":            header + "extends = './loop.toml'\n",
		"up/typo.toml":            header + "extends = 'codx'\n",
		"up/home.toml":            header + "extends = 'pi'\nfiles.'{home}/x' = ''\n",
		"up/key.toml":             header + "extends = 'pi'\nfiles.'{work}/x' = '{key}'\n",
	})
	o.Preset = "up/more.toml"
	a := resolve(t, o)
	l := start(t, a, agent.Model)
	want := `--own ` + o.Dir + `/notes.md --model m -c model_reasoning_effort="low" --last`
	if got := strings.Join(l.Argv, " "); !strings.HasPrefix(got, o.Dir+"/bin/codex exec") || !strings.HasSuffix(got, want) ||
		!slices.Contains(l.Env, "A=own") || !slices.Contains(l.Env, "B=more") || len(l.Files) != 1 {
		t.Errorf("the command is %s, with %q and %d files", got, l.Env, len(l.Files))
	}
	if data, _ := a.Brought.Blobs.Get(a.Brought.Workspace[0].Digest); string(data) != "for m" {
		t.Errorf("the workspace gets %q", data)
	}
	for name, want := range map[string]string{"loop": "circle", "typo": `extends: there is no preset "codx"`, "home": "inside the agent's home", "key": "cannot use {key}"} {
		o.Preset = "up/" + name + ".toml"
		if _, err := agent.Resolve(o, toolchain.Discover()); fault.CodeOf(err) != agent.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestVariationsTravelToAWorker(t *testing.T) {
	o := varied(t, "more.toml", vary{
		Files: []string{"AGENTS.md=notes.md", "tools=skills"}, Without: []string{"docs"}, MCPConfig: "mcp/s.json", Skills: []string{"skills"},
		Effort: "low", Args: []string{"--x=agent.py"}, Timeout: 1500 * time.Millisecond,
	})
	t.Setenv("XDG_CONFIG_HOME", o.Dir)
	testenv.WriteFiles(t, o.Dir, map[string]string{
		"more.toml": header + "extends = 'mine'\nfiles.'{work}/N.md' = 'x'\n", "trvs/presets/mine.toml": header + "extends = 'codex'\nargs = ['../../sum.go']\n",
	})
	here, blobs, needed := resolve(t, o), new(store.Memory), new(store.Memory)
	_, packed, err := agent.Pack(t.Context(), o, toolchain.Discover(), blobs)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range packed.Blobs() {
		if err := store.Send(t.Context(), needed, blobs, d); err != nil {
			t.Fatal(err)
		}
	}
	var arrived agent.Packed
	if data, err := json.Marshal(packed); err != nil || json.Unmarshal(data, &arrived) != nil || os.RemoveAll(o.Dir) != nil {
		t.Fatal(err)
	}
	varied(t, "", vary{}) // another machine, with the programs
	there, err := arrived.Unpack(t.Context(), needed, t.TempDir(), toolchain.Discover(), agent.Offer{})
	if err != nil || there.ID != here.ID {
		t.Fatalf("Unpack = %v, want the id %s", err, here.ID)
	}
}
