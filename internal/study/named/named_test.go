package named

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/testenv"
)

func begin(t *testing.T, files map[string]string, script string) (*Things, string) {
	dir := disk.Real(t.TempDir())
	testenv.WriteFiles(t, dir, files)
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	if out, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return New(t.Context(), toolchain.Discover()), dir
}

func check(t *testing.T, things *Things, dir, shares, image, programs string) {
	t.Helper()
	if got := strings.NewReplacer(dir+"/", "", " (read-only)", ":ro").Replace(strings.Join(things.List(), " ")); got != shares {
		t.Errorf("shared:\n got %s\nwant %s", got, shares)
	}
	base, installs, err := things.Image("", container.Base{})
	if got := strings.Join(xslices.Map(installs, func(i lang.Install) string { return i.Program }), " "); err != nil || !strings.HasSuffix(base.Image, "/"+image) || got != programs {
		t.Errorf("got %s with %s, %v; want %s with %s", base.Image, got, err, image, programs)
	}
}

func TestATaskNamesItsSuiteItsFilesAndItsRepositories(t *testing.T) {
	t.Setenv("WANTED", "1")
	t.Setenv("UNWANTED", "1")
	things, dir := begin(t, map[string]string{
		".gitconfig": "[user]\nname = a\nemail = a@example.com\n[core]\nexcludesFile = ~/ignored\n[http]\nextraHeader = a-secret\n", "ignored": ".DS_Store\n",
		"origin/lib/a.py": "", "origin/.python-version": "3.11\n", "origin/.gitignore": "", "origin/other/a.go": "",
		"suite/suite.toml":        "[defaults]\nsubject.path = '../../../tree/lib'\nneeds.key = {kind = 'variable', name = 'WANTED'}\n",
		"suite/tasks/a/task.toml": "\ufeffinstructions = 'See http://localhost:1'\r\ntests.hidden = 'hidden'\r\nneeds.docs = {kind = 'corpus', path = '../../../corpus'}\r\nenvironment.env.path = '../../../private'\r\n",
		"suite/tasks/b/task.toml": "solution.patch = '../../../private'\n",
		"kept/a":                  "", "corpus/a": "", "private/a": "",
	}, `git -C origin init -q; git -C origin add .; git -C origin commit -qm a; git clone -q --shared origin clone
		git -C clone worktree add -q ../tree; ln -s ../../../kept suite/tasks/a/hidden`)
	things.Source(t.Context(), "suite/tasks/a")
	check(t, things, dir, "clone/.git:ro corpus:ro kept:ro origin/.git:ro suite tree/.git:ro tree/.gitignore:ro tree/lib:ro", "python:3.11", "python3 cc git")
	if !slices.Contains(things.Env, "WANTED=1") || slices.Contains(things.Env, "UNWANTED=1") || strings.Contains(strings.Join(things.Addresses, " "), "localhost:1") {
		t.Errorf("the variables are %q, and the addresses %q", things.Env, things.Addresses)
	}
	all := strings.Join(xslices.Map(things.Files, func(f container.File) string { return string(f.Data) }), "")
	if !strings.Contains(all, ".DS_Store") || strings.Contains(all, "a-secret") {
		t.Errorf("git's settings are %q", all)
	}
}

func TestAFileOfServicesNamesTheirImages(t *testing.T) {
	things, dir := begin(t, map[string]string{"ci/services.toml": "needs.db = {kind = 'service', image = '../db.tar'}\n", "db.tar": "", "other.tar": ""}, "")
	things.Services("ci/services.toml")
	check(t, things, dir, "ci/services.toml:ro db.tar:ro", "debian:stable-slim", "git")
}

func TestCandidatesNameTheirFilesKeysAndPrograms(t *testing.T) {
	for _, name := range []string{"OWN_KEY", "TOKEN", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} {
		t.Setenv(name, "1")
	}
	things, dir := begin(t, map[string]string{
		"set/agents.toml": `version = "trvs.candidates.v1"
			candidates.a = {preset = "claude", mcp_config = "../mcp/servers.json", files = ["AGENTS.md=../notes.md"]}
			candidates.b = {preset = "../presets/own.toml", skills = ["../skill"]}
			candidates.c = {argv = ["../agent.py", "--config=../config.json", "/bin/sh"], secrets = ["TOKEN"]}`,
		"presets/own.toml": "version = 'trvs.preset.v1'\nextends = 'opencode'\nkey_variable = 'OWN_KEY'\nbase_url = 'http://localhost:7/v1'\n",
		"mcp/servers.json": `{"mcpServers": {"a": {"command": "sh", "args": ["a.sh"]}, "b": {"url": "http://localhost:8/mcp"}}}`,
		"agent.py":         "#!/usr/bin/env python3\n", "mcp/a.sh": "", "mcp/private": "", "notes.md": "", "skill/SKILL.md": "", "config.json": "", "lib/a": "",
	}, "")
	things.Candidates("set/agents.toml", agent.Options{Mounts: []string{"lib"}})
	check(t, things, dir, "agent.py:ro config.json:ro lib:ro mcp/a.sh:ro mcp/servers.json:ro notes.md:ro presets/own.toml:ro set/agents.toml:ro skill:ro",
		"debian:stable-slim", "git npm claude opencode rg python3")
	got := " " + strings.Join(slices.Concat(things.Env, things.Addresses), " ")
	for text, want := range map[string]bool{" OWN_KEY=": true, " TOKEN=": true, " ANTHROPIC_API_KEY=": true, " GEMINI_API_KEY=": false, "localhost:7": true, "localhost:8": true} {
		if strings.Contains(got, text) != want {
			t.Errorf("that %q is passed should be %v", text, want)
		}
	}
}
