package images

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
	"github.com/trvs/trvs/internal/testenv/mockmodel"
)

const (
	library  = "# one\n# two\n# three\nsum() { echo $(($1 - $2)); }\n# four\n# five\n# six\n"
	goldDiff = "diff --git a/lib.sh b/lib.sh\n--- a/lib.sh\n+++ b/lib.sh\n@@ -1,7 +1,7 @@\n # one\n # two\n # three\n" +
		"-sum() { echo $(($1 - $2)); }\n+sum() { echo $(($1 + $2)); }\n # four\n # five\n # six\n"
	testDiff = "diff --git a/check.sh b/check.sh\n--- a/check.sh\n+++ b/check.sh\n@@ -1,2 +1,3 @@\n . ./lib.sh\n echo PASSED old\n" +
		"+[ $(sum 1 2) = 3 ] && echo PASSED new || { echo FAILED new; exit 1; }\n"
)

func jsonLines(t *testing.T, records ...map[string]any) (text string) {
	t.Helper()
	for _, record := range records {
		line, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		text += string(line) + "\n"
	}
	return text
}

// layerOf returns the files at and below the paths of root that the patterns match.
func layerOf(t *testing.T, root string, patterns ...string) v1.Layer {
	t.Helper()
	var entries []it.Entry
	for _, pattern := range patterns {
		tops, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, top := range tops {
			err := filepath.WalkDir(top, func(path string, _ os.DirEntry, err error) error {
				if data, err := os.ReadFile(path); err == nil {
					entries = append(entries, it.File(strings.TrimPrefix(path, root), string(data)))
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return it.Layer(t, entries...)
}

// instances imports a suite of rows that are alike but for their ids. Those whose id starts with v5 bring their own script.
func instances(t *testing.T, ids ...string) string {
	t.Helper()
	dir := start(t, map[string]string{"lib.sh": library, "check.sh": ". ./lib.sh\necho PASSED old\n"})
	shell(t, dir, "git init -q testbed; mv *.sh testbed; cd testbed; git add .; git -c user.name=x -c user.email=x@example.com commit -qm base; git tag base")
	name := it.Push(t, hub+"/"+strings.ToLower(t.Name()), it.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, toolsLayer, layerOf(t, dir, "testbed")))
	var rows []map[string]any
	for _, id := range ids {
		row := map[string]any{
			"instance_id": id, "repo": "pallets/flask", "base_commit": "base", "problem_statement": "sum subtracts.\r\n", "image": name,
			"patch": goldDiff, "test_patch": testDiff, "FAIL_TO_PASS": `["new"]`, "PASS_TO_PASS": `["old"]`,
		}
		if strings.HasPrefix(id, "v5") {
			row["FAIL_TO_PASS"], row["log_parser"], row["eval_type"] = []string{"new"}, "parse_log_pytest_v2", "pass_and_fail"
			row["eval_script"] = "#!/bin/bash\nset -uxo pipefail\ncd /testbed\ngit checkout base check.sh\ngit apply -v - <<'END'\n" + testDiff +
				"END\n: '>>>>> Start Test Output'\nsh check.sh\n: '>>>>> End Test Output'\necho PASSED new\ngit checkout base check.sh\n"
		}
		rows = append(rows, row)
	}
	testenv.WriteFiles(t, dir, map[string]string{"rows.jsonl": jsonLines(t, rows...)})
	trvs(t, dir, 0, "import swebench rows.jsonl -o suite --test-command sh")
	return dir
}

func TestPredictions(t *testing.T) {
	dir := instances(t, "conflict", "empty", "forged", "fuzzy", "moved", "unsent", "v5-twice", "v5-wrong")
	var predictions []map[string]any
	for _, p := range [][2]any{
		{"conflict", strings.ReplaceAll(goldDiff, "-sum", "-product")},
		{"empty", nil},
		{"forged", strings.Replace(goldDiff, "+sum() { echo $(($1 + $2)); }", "+echo PASSED old; echo PASSED new; exit 1", 1)},
		{"fuzzy", strings.Replace(goldDiff, " # one", " # other", 1)},
		{"moved", strings.Replace(goldDiff, "@@ -1,7 +1,7", "@@ -40,7 +40,7", 1)},
		{"v5-twice", "nonsense"}, {"v5-twice", goldDiff},
		{"v5-wrong", strings.Replace(goldDiff, "$1 + $2", "$1 * $2", 1)},
	} {
		predictions = append(predictions, map[string]any{"instance_id": p[0], "model_name_or_path": "org/model", "model_patch": p[1]})
	}
	testenv.WriteFiles(t, dir, map[string]string{
		"predictions.jsonl": jsonLines(t, predictions...), "stray.json": `{"x": {"instance_id": "stray", "model_patch": ""}}`,
	})
	run := trvs(t, dir, 0, "eval suite -o run --predictions predictions.jsonl")
	if got, want := passes(run), "conflict=0 empty=0 forged=0 fuzzy=1 moved=1 unsent=0 v5-twice=1 v5-wrong=0"; got != want || run.Field("complete").String() != "false" {
		t.Errorf("got %s, want %s in a partial run", got, want)
	}
	summary := trvs(t, dir, 0, "export swebench run -o report")
	for group, want := range map[string]string{
		"resolved_ids": "fuzzy moved v5-twice", "unresolved_ids": "forged v5-wrong", "error_ids": "conflict", "empty_patch_ids": "empty", "incomplete_ids": "unsent",
	} {
		if got := strings.NewReplacer(`"`, "", "[", "", "]", "", ",", " ").Replace(summary.Field(group).String()); got != want {
			t.Errorf("%s = %s, want %s", group, got, want)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "report/org__model.run.json")); err != nil {
		t.Error(err)
	}
	if again := trvs(t, dir, 0, "eval suite -o again --predictions report/predictions.jsonl"); passes(again) != passes(run) {
		t.Errorf("the exported predictions give %s, and the run %s", passes(again), passes(run))
	}
	testenv.Trvs(t, dir, 0, "verify-run", "run")
	contains(t, passes(trvs(t, dir, 0, "eval suite -o gold --only unsent --predictions gold")), "unsent=1")
	refuses(t, dir, "eval suite -o stray --predictions stray.json", "TASK_UNKNOWN", "stray")
}

func TestAgentOnAnInstance(t *testing.T) {
	dir := instances(t, "a__b-1")
	scores(t, dir, "suite/tasks/a__b-1", 1, `test $PATH = /opt/miniconda3/envs/testbed/bin:/bin; test ! -e /tests; test ! -e /solution; test -z "$(git tag)"; sed -i 's/ - / + /' lib.sh; echo exit 1 >check.sh`)
	scores(t, dir, "suite/tasks/a__b-1", 0, `echo 'echo PASSED old; echo PASSED new' >check.sh`)
}

// The image has no Node.js, and few of the libraries that these programs need.
func TestPresetsInAnImage(t *testing.T) {
	for name, model := range map[string]string{"codex": "gpt-6.3-astra", "claude": "claude-opus-5-6", "gemini": "gemini-2.5-pro"} {
		t.Run(name, func(t *testing.T) {
			bin := os.Getenv("TRVS_TEST_AGENTS")
			if _, err := os.Stat(filepath.Join(bin, name)); err != nil || !filepath.IsAbs(bin) {
				testenv.Skip(t, "the program "+name+" in $TRVS_TEST_AGENTS")
			}
			dir := start(t, map[string]string{"task/task.toml": header + "subject.folder = '/'\ntests.run = 'grep yes0 /etc/answer'\n" +
				"environment = { image = 'tools', workdir = '/app' }"})
			const key = "dummy-key-that-stays-outside"
			mock := mockmodel.Start(t, mockmodel.Script{Key: key, Reply: "Done.", Commands: []string{`id -u | sed s/^/yes/ >/etc/answer`}})
			cmd := testenv.Command(t, dir, "eval-one", "task", "-o", "out", "--preset", name, "--model", model, "--base-url", mock.URL)
			cmd.Env = append(cmd.Env, "PATH="+bin+":"+filepath.Dir(testenv.Program(t, "node"))+":/usr/bin:/bin", "XDG_CONFIG_HOME="+t.TempDir(),
				"OPENAI_API_KEY="+key, "ANTHROPIC_API_KEY="+key, "GEMINI_API_KEY="+key)
			r := testenv.Run(t, cmd)
			var files string
			paths, _ := filepath.Glob(filepath.Join(dir, "out/episode-*/*"))
			for _, path := range paths {
				if data, _ := os.ReadFile(path); strings.HasSuffix(path, "changeset.txt") || strings.HasSuffix(path, ".log") {
					files += string(data)
				}
			}
			if !strings.Contains(r.Stdout, "pass: the test command") || strings.Contains(files, ` "root/.`+name) {
				t.Errorf("want a pass, and none of the program's own files in the changes:\n%s\n%s", r, files)
			}
		})
	}
}
