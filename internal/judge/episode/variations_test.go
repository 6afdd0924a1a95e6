package episode_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/testenv"
)

func TestVariationsThatWouldMislead(t *testing.T) {
	testenv.Program(t, "git")
	const fix = "echo $(($1 + $2))\n"
	h, dir := newHost(t), t.TempDir()
	preset := func(reads string) string {
		return "version = 'trvs.preset.v1'\nargv = ['true']\nreads = [[" + reads + "]]\n"
	}
	testenv.WriteFiles(t, dir, map[string]string{
		"task/task.toml":   "version = 'trvs.task.v1'\ninstructions = 'Add.'\nsubject.path = 'repo'\ntests.run = 'true'\nsolution.patch = 'fix.patch'\n",
		"task/fix.patch":   "--- a/add.sh\n+++ b/add.sh\n@@ -1 +1 @@\n-true\n+" + fix,
		"task/repo/add.sh": "true\n", "task/repo/AGENTS.md": "# AGENTS.md\n", "task/repo/docs/a.md": "A.\n",
		"either.toml": preset("'CLAUDE.md', 'AGENTS.md'"), "linked.toml": preset("'CLAUDE.md'"), "other.toml": preset("'GEMINI.md'"),
		"notes.md": "Notes.\n", "see.md": "@AGENTS.md\n",
		"long.log": strings.Repeat("a line\n", tree.MaxText/6) + fix,
		"wide.txt": "\xff\xfe" + strings.Join(strings.Split(fix, ""), "\x00") + "\x00",
	})
	if err := os.Symlink("AGENTS.md", dir+"/task/repo/CLAUDE.md"); err != nil {
		t.Fatal(err)
	}
	loader := task.Loader{Sealer: seal.New(h.Cache.Store, h.Cache), Store: h.Cache.Store}
	for _, tt := range []struct {
		task, preset, files, without string
		want                         fault.Code
	}{
		{"task", "either", "", "CLAUDE.md", agent.NoEffect},
		{"task", "either", "", "AGENTS.md", ""},
		{"task", "either", "", "AGENTS.md CLAUDE.md", ""},
		{"task", "linked", "", "CLAUDE.md", ""},
		{"task", "linked", "AGENTS.md=notes.md", "", ""},
		{"task", "other", "", "AGENTS.md", agent.NoEffect},
		{"task", "other", "AGENTS.md=notes.md CLAUDE.md=see.md", "", agent.NoEffect},
		{"task", "other", "AGENTS.md=notes.md GEMINI.md=see.md", "", ""},
		{"task", "either", "AGENTS.md=notes.md", "AGENTS.md", agent.NoEffect},
		{"task", "either", "docs=notes.md", "docs", ""},
		{"task", "either", "long.log", "", episode.HoldsFix},
		{"task", "either", "wide.txt", "", episode.HoldsFix},
	} {
		v := agent.Variations{Files: strings.Fields(tt.files), Without: strings.Fields(tt.without)}
		a := must(agent.Resolve(agent.Options{Preset: tt.preset + ".toml", Dir: dir, Variations: v}, h.Machine))
		tasks := []*task.Task{must(loader.Load(t.Context(), dir+"/"+tt.task))}
		err := cmp.Or(episode.AdmitVariations(t.Context(), a, tasks), episode.CheckEffect(t.Context(), h, a, tasks))
		if fault.CodeOf(err) != tt.want || (err == nil) != (tt.want == "") {
			t.Errorf("%+v: got %v", tt, err)
		}
	}
}

func TestLaidProseThatIsMovedIsNoWork(t *testing.T) {
	h, dir := newHost(t), t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"kit/NOTES.md": "Notes.\n", "kit/helper.sh": "true\n", "GONE.md": "Gone.\n"})
	p := must(episode.Prepare(t.Context(), h, must(load(t, h, "reward.weights.style = 1")), supply(map[string]*fixed{"style": {}})))
	a := must(agent.Resolve(agent.Options{
		Argv: []string{"sh", "-c", "git mv kit lib && rm GONE.md && git commit -qam moved && echo 2 >answer"},
		Dir:  dir, Variations: agent.Variations{Files: []string{"kit", "GONE.md"}},
	}, h.Machine))
	if got, want := must(p.Attempt(t.Context(), a, 1)).Changes.Paths(), []string{"answer", "lib/helper.sh"}; !slices.Equal(got, want) {
		t.Errorf("the changes are %q, want %q", got, want)
	}
}
