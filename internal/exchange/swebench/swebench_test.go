package swebench

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/swelog"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/testenv"
)

const (
	newRow     = `{"instance_id": "A__b-1", "problem_statement": "Fix.", "eval_script": "true", "log_parser": "parse_log_django", "FAIL_TO_PASS": ["a b", "c"], "PASS_TO_PASS": []}`
	proRow     = `{"instance_id": "p-1", "problem_statement": "Fix.", "base_commit": "abc", "dockerhub_tag": "p", "before_repo_set_cmd": "true", "fail_to_pass": "['a']"}`
	classicRow = `{"instance_id": "d-1", "repo": "django/django", "version": 3.0, "base_commit": "abc", "problem_statement": "Fix.", "created_at": "2020-01-02T03:04:05Z",
		"test_patch": "--- a/tests/x/tests.py\r\n+++ b/tests/x/tests.py\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n--- /dev/null\n+++ b/tests/x/d $1.json\t\n@@ -0,0 +1 @@\n+c\n", "FAIL_TO_PASS": "[\"t\"]"}`
)

func importText(t *testing.T, rows string, o Options) (*convert.Result, string, error) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"rows": rows})
	result, err := Import(t.Context(), dir+"/rows", dir, o)
	return result, dir + "/tasks/", err
}

func TestEverySpellingGivesTheSameTask(t *testing.T) {
	type fields struct {
		ID      string `parquet:"instance_id,optional"`
		Problem string `parquet:"problem_statement,snappy"`
		Script  string `parquet:"eval_script,dict"`
		Parser  string `parquet:"log_parser,zstd"`
	}
	type withList struct {
		fields
		FailToPass []string `parquet:"FAIL_TO_PASS,list"`
		PassToPass []string `parquet:"PASS_TO_PASS,list"`
	}
	type withString struct {
		fields
		FailToPass string `parquet:"FAIL_TO_PASS"`
	}
	var lists, held bytes.Buffer
	same := fields{"A__b-1", "Fix.", "true", "parse_log_django"}
	if parquet.Write(&lists, []withList{{same, []string{"a b", "c"}, nil}}) != nil || parquet.Write(&held, []withString{{same, `["a b", "c"]`}}) != nil {
		t.Fatal("cannot write Parquet")
	}
	for name, rows := range map[string]string{
		"lines": newRow + "\n\n", "array": "[" + newRow + "]", "object": `{"key": ` + newRow + "}", "BOM and CRLF": "\uFEFF" + newRow + "\r\n",
		"list in a string": strings.Replace(newRow, `["a b", "c"]`, `"[\"a b\", \"c\"]"`, 1), "lower case": strings.Replace(newRow, "FAIL_TO_PASS", "fail_to_pass", 1),
		"Parquet lists": lists.String(), "Parquet strings": held.String(),
	} {
		result, tasks, err := importText(t, rows, Options{})
		if err != nil || len(result.Written) != 1 {
			t.Fatalf("%s: %+v, %v", name, result, err)
		}
		keys, err := task.ReadKeys(tasks + "A__b-1")
		if err != nil || !slices.Equal(*keys.Tests.FailToPass, []string{"a b", "c"}) || !strings.HasSuffix(keys.Environment.Image, ".a_1776_b-1:latest") || keys.Tests.Protected == nil {
			t.Errorf("%s: %+v, %v", name, keys, err)
		}
	}
	for _, rows := range []string{"", "[]", "{", `{"id": 1}`, "[1]", newRow + "\nnot json", lists.String()[:lists.Len()/2]} {
		if _, _, err := importText(t, rows, Options{}); fault.CodeOf(err) != convert.Unreadable {
			t.Errorf("%.40q: got %v", rows, err)
		}
	}
}

func TestClassicRows(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table.toml")
	testenv.WriteFiles(t, filepath.Dir(table), map[string]string{"table.toml": `version = "trvs.swebench-commands.v1"
commands = [{ repo = "django/django", versions = ["2.2"], test = "old" }, { repo = "django/django", versions = ["3.0"], install = "make", test = "runtests" }]`})
	_, tasks, err := importText(t, classicRow, Options{CommandsFile: table, Command: Command{Test: "fallback"}})
	script, _ := os.ReadFile(tasks + "d-1/tests/eval.sh")
	for _, want := range []string{"\nmake\n", "git checkout abc -- 'tests/x/d $1.json' || rm", "\nruntests x.tests\ntests_status=$?\n"} {
		if !bytes.Contains(script, []byte(want)) {
			t.Errorf("want %q in %s (%v)", want, script, err)
		}
	}
	if patch, _ := os.ReadFile(tasks + "d-1/tests/test.patch"); !bytes.Contains(patch, []byte("+b\r\n")) {
		t.Errorf("the test patch lost its line ends: %q", patch)
	}
}

func TestPytestCannotServeDjango(t *testing.T) {
	result, _, err := importText(t, classicRow, Options{Command: Command{Test: "pytest -rA"}})
	if err != nil || len(result.Refused) != 1 || !strings.Contains(result.Refused[0].Next, "--commands") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestInstructionsAskForAChange(t *testing.T) {
	_, tasks, err := importText(t, newRow, Options{})
	got, _ := os.ReadFile(tasks + "A__b-1/instructions.md")
	if !bytes.HasPrefix(got, []byte("Change the code of the repository in /testbed ")) || !bytes.HasSuffix(got, []byte("<issue>\nFix.\n</issue>\n")) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParsersThatDependOnTheRunner(t *testing.T) {
	const start = "+ cucumber --json in a patch\n: '" + swelog.StartMark + "'\n"
	for _, tt := range []struct{ name, command, want string }{
		{"jekyll", "bundle exec cucumber a.feature", swelog.Cucumber}, {"jekyll", "bundle exec ruby a.rb", swelog.Minitest},
		{"immutable_js", "npx jest a --json | jq", swelog.JestJSON}, {"immutable_js", "npx jest a --verbose", swelog.Jest},
	} {
		if got := parserFor("parse_log_"+tt.name, start+tt.command); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.command, got, tt.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	with := func(field string) string { return strings.TrimSuffix(newRow, "}") + ", " + field + "}" }
	for rows, want := range map[string]string{
		classicRow: "no test command", newRow + newRow: "same id", with(`"instance_id": "../x"`): "name", with(`"FAIL_TO_PASS": "[]"`): "no FAIL_TO_PASS",
		with(`"log_parser": "parse_log_p5js"`): "parse_log_p5js", with(`"eval_type": "new"`): "eval_type", with(`"PASS_TO_PASS": "['a', 1]"`): "JSON array",
		with(`"image_assets": "{\"test_patch\": [{}]}"`): "image_assets", with(`"eval_script": "", "image_name": "x"`): "SWE-smith",
		with(`"problem_statement": "a\u0000b"`): "NUL", with(`"created_at": "last week"`): "created_at", proRow: "lack their test scripts",
	} {
		if result, _, err := importText(t, rows, Options{}); err != nil || len(result.Refused) != 1 || !strings.Contains(result.Refused[0].Reason, want) {
			t.Errorf("want a refusal with %q, got %+v, %v", want, result, err)
		}
	}
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte("[" + classicRow + "]" + newRow))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, _ := parseRecords(data)
		for _, record := range records {
			if idOf(record) == "" {
				t.Errorf("%s has no id", record)
			}
			touched(string(record))
			_ = json.Unmarshal(record, new(row), lenient())
		}
	})
}
