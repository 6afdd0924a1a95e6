package images

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

const (
	proRunner = `import check
for name in [n for n in dir(check) if n.startswith("test_")]:
    try:
        getattr(check, name)()
        print("PASSED", name)
    except AssertionError:
        print("FAILED", name)
`
	proParser = `import json, sys
results = [line.split() for line in open(sys.argv[1])]
json.dump({"tests": [{"name": name, "status": status} for status, name in results]}, open(sys.argv[3], "w"))
`
	// The patch of tests changes only their data, so a decoy must be made of the whole file.
	proOldTest = "from lib import add\nPAIR = 3, 0\n\ndef test_old():\n    assert add(0, 0) == 0\n\ndef test_new():\n    assert add(*PAIR) == 3\n"
	proTests   = "--- a/check.py\n+++ b/check.py\n@@ -1,3 +1,3 @@\n from lib import add\n-PAIR = 3, 0\n+PAIR = 1, 2\n \n"
	proGold    = "--- a/lib.py\n+++ b/lib.py\n@@ -1 +1 @@\n-add = lambda a, b: a - b\n+add = lambda a, b: a + b\n"
)

// As in the real images, the new tests are in a later commit, and the build has changed a tracked file.
func TestARowOfSWEBenchPro(t *testing.T) {
	dir := start(t, map[string]string{
		"app/lib.py": "add = lambda a, b: a - b\n", "app/check.py": proOldTest, "app/run.py": proRunner, "tests.patch": proTests,
		"pro/run_scripts/p-1/run_script.sh":                  "#!/bin/bash\r\n[ \"$1 $NEEDED\" = 'check.py,other.py yes' ] && python run.py\r\n",
		"pro/run_scripts/p-1/parser.py":                      proParser,
		"pro/dockerfiles/instance_dockerfile/p-1/Dockerfile": "FROM base\nENV NEEDED=yes\n",
	})
	shell(t, dir, "cd app; git init -q; save() { git add .; git -c user.name=x -c user.email=x@example.com commit -qm $1; git tag $1; }; "+
		"save base; git apply ../tests.patch; save fix; git checkout -q base; echo 'raise SystemExit' >>run.py")
	stdlib := []string{"usr/lib/python3.*/*.py", "usr/lib/python3.*/encodings", "usr/lib/python3.*/json", "usr/lib/python3.*/re", "usr/lib/python3.*/collections"}
	it.Push(t, hub+"/jefzda/sweap-images:p", it.Image(t, v1.Config{Env: []string{"PATH=/usr/bin", "PYTHONDONTWRITEBYTECODE=1"}, Entrypoint: []string{"/bin/bash"}},
		toolsLayer, it.Tools(t, "python3"), it.Layer(t, it.Symlink("bin/python", "python3")), layerOf(t, "/", stdlib...), layerOf(t, dir, "app")))
	testenv.WriteFiles(t, dir, map[string]string{
		"rows.jsonl": jsonLines(t, map[string]any{
			"instance_id": "p-1", "base_commit": "base", "dockerhub_tag": "p", "problem_statement": "add subtracts.", "requirements": "It must add.",
			"patch": proGold, "test_patch": proTests, "fail_to_pass": "['test_new']", "pass_to_pass": `["test_old"]`,
			"before_repo_set_cmd": "git reset --hard base\ngit checkout fix -- check.py", "selected_test_files_to_run": "['check.py', 'other.py']",
		}),
		"predictions.json": jsonLines(t, map[string]any{"instance_id": "p-1", "prefix": "model", "patch": proGold}),
	})
	trvs(t, dir, 0, "import swebench rows.jsonl -o suite --scripts pro")
	if got := passes(trvs(t, dir, 0, "eval suite -o run --predictions predictions.json")); got != "p-1=1" {
		t.Errorf("the gold patch gives %s", got)
	}
	refuses(t, dir, "eval suite -o slip --predictions rows.jsonl", "IMPORT_UNREADABLE", "model_patch")
	scores(t, dir, "suite/tasks/p-1", 0, `test -z "$(git tag)"; grep -q 'It must add' -; echo 'def test_new(): pass' >>check.py`)
	forged := scores(t, dir, "suite/tasks/p-1", 0, `echo 'print("PASSED test_new")' >>lib.py`)
	if !strings.Contains(forged.String(), "tampered") {
		t.Errorf("a printed pass is not called tampered: %s", forged)
	}
}
