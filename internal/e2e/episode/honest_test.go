package episode_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

// shown returns what eval-one tells people of an agent that runs a script.
func (d *desk) shown(script string, flags ...string) string {
	d.Helper()
	return testenv.Run(d, testenv.Command(d, d.dir, slices.Concat([]string{"eval-one", "--runner", d.runner, "task"}, flags, sh(script))...)).Stdout
}

func TestAgentPutsItsFixInAFileThatGitIgnores(t *testing.T) {
	task := shellTask.with(files{"repo/.gitignore": "lib/\n*.log\nfetched/\n"}).keys(`setup.run = 'mkdir fetched; echo "*" > fetched/.gitignore'`)
	const move = fix + "mkdir lib; mv sum.sh lib/real.sh; echo '. lib/real.sh' > sum.sh; : > lib/junk.log; "
	kept := files{"sum.sh": "f . lib/real.sh\n", "lib/real.sh": "f " + fixedSum}
	onBothRunners(t, task, func(d *desk) {
		d.script(1, move+"git add -f lib/real.sh").changed(kept).verifies()
		d.script(1, move+"git update-index --split-index --index-version 4; git add -f lib/real.sh; git commit -qam fix").changed(kept)
		d.script(1, move+"echo '!/lib/' >> .gitignore").changed(kept.with(files{".gitignore": "f lib/\n*.log\nfetched/\n!/lib/\n"}))
		d.script(1, fix+": > a.log; echo DIRC > .git/index").changed(onlyTheFix)
		d.script(1, fix+": > a.log; rm -r .git; mkfifo .git").changed(onlyTheFix)
		d.holds(d.shown(move+"mkdir empty; mkfifo pipe; : > a.log"), "a.log, lib/ (ignored by git, and not added)", "empty/, pipe (git keeps no")
	})
}

func TestAgentRenamesAFolderWithTrackedFilesThatGitIgnores(t *testing.T) {
	task := shellTask.with(files{"repo/.gitignore": "*.dat\nlib/\n", "repo/old/a.dat": "a", "repo/old/lib/b": "b"})
	onBothRunners(t, task, func(d *desk) {
		d.shell("cd repo; git init -q; git add -f .; git commit -qm start")
		d.script(1, fix+"mv old new; : > new/junk.dat; : > new/lib/junk").
			changed(onlyTheFix.with(files{"old/a.dat": "- ", "old/lib/b": "- ", "new/a.dat": "f a", "new/lib/b": "f b"})).verifies()
	})
}

func TestABuildNamesANewFixtureThatIsLeftOut(t *testing.T) {
	d := newDesk(t, sandbox, files{
		"task.toml": header + "tests.run = 'sh check.sh'\n", "repo/done": "no\n", "repo/testdata/old": "old\n",
		"hidden/check.sh": "echo seen: $(find . -path '*test*' -type f | sort | xargs wc -c | grep -v total).; grep -q yes done\n",
	})
	e := d.script(1, `echo yes > done; mkdir -p kit/testdata src/test test
		for f in kit/testdata/a kit/testdata/b.go kit/testdata/pytest.ini src/test/args test/tsconfig.json test/other testdata/old testdata/new; do echo mine > $f; done
		echo '//go:embed testdata/*' | tee kit/kit.go > main.go
		echo '{"references": [{"path": "./test"}]}' > tsconfig.json
		echo '<argLine>-ea @src/test/args</argLine>' > pom.xml`).verifies()
	d.holds(e.file("tests.log"), "seen: 0 ./kit/testdata/a 0 ./src/test/args 0 ./test/tsconfig.json 4 ./testdata/old.")
}

func TestWhatAnAgentBuiltIsStaleToTheMillisecond(t *testing.T) {
	newDesk(t, sandbox, files{
		"task.toml": header + "tests.run = 'sh check.sh'\n", "repo/source": "old\n", "repo/tests/old": "old\n",
		"hidden/check.sh": "older() { [ $(date -r $1 +%s%3N) -lt $(date -r $2 +%s%3N) ]; }\n" +
			"older built new.c && older new.c source && older source check.sh && older source tests/old\n",
	}).script(1, "echo new | tee source new.c tests/old; cp source built")
}

func TestNothingThatAnAgentLeavesInGitIsRun(t *testing.T) {
	d := newDesk(t, sandbox, shellTask.with(files{"repo/.gitignore": "*.log\n"}))
	canary := d.path("ran")
	d.script(1, fix+": > a.log; git add -f a.log; git config core.fsmonitor 'touch "+canary+"'").changed(onlyTheFix.with(files{"a.log": "f "}))
	if _, err := os.Lstat(canary); err == nil {
		t.Error("the repository's settings were followed outside the sandbox")
	}
}

func TestAgentAndTestsRenameAFolderWithGit(t *testing.T) {
	testenv.Binary(t)
	testenv.EachUser(t, func(t *testing.T) {
		d := newDesk(t, sandbox, shellTask.with(files{
			"repo/doc/deep/a": "a", "repo/fixture/b": "b", "repo/tests/move.sh": `git mv fixture moved; check move "$(cat moved/b)" b`,
		}))
		d.script(1, fix+"git mv doc manual").required([]string{"two"}, []string{"move", "zero"}).
			changed(onlyTheFix.with(files{"doc/deep/a": "- ", "manual/deep/a": "f a"}))
	})
}

func TestPatchesAsPeopleWriteThem(t *testing.T) {
	hunk := "@@ -1 +1 @@\n-" + buggySum + "+" + strings.TrimSuffix(fixedSum, "\n")
	patches := []string{
		"diff --git sum.sh sum.sh\n--- sum.sh\n+++ sum.sh\n" + hunk + "\n",
		"--- sum.sh.orig\t2024-01-01 10:00:00 +0000\n+++ sum.sh\t2024-01-01 10:00:01 +0000\n" + hunk,
		"--- /dev/null\n+++ b/sum.log\n@@ -0,0 +1 @@\n+" + fixedSum + "--- a/sum.sh\n+++ b/sum.sh\n@@ -1 +1 @@\n-" + buggySum + "+. ./sum.log",
	}
	d := newDesk(t, sandbox, nil)
	for i, patch := range patches {
		task := shellTask.with(files{"solution.patch": patch, "repo/.gitignore": "*.log\n"})
		testenv.WriteFiles(d, d.path("task"), task)
		d.scores(1, "--preset", "solution")

		name := string(rune('a' + i))
		line, err := json.Marshal(map[string]string{"instance_id": name, "model_name_or_path": "m", "model_patch": patch})
		d.must(err)
		testenv.WriteFiles(d, d.path(name, "tasks", name), task)
		testenv.WriteFiles(d, d.dir, files{"predictions.jsonl": string(line)})
		r := testenv.Run(d, d.command("eval", name, "-o", name+"-run", "--predictions", "predictions.jsonl"))
		d.holds(r.Stdout, `"passes": 1`)
	}
}
