package task

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/testenv"
)

const smallest = "version = 'trvs.task.v1'\ninstructions = 'Fix it.'\nsubject.path = 'repo'\ntests.run = 'false'\n"

func loadFiles(t *testing.T, toml string, more map[string]string) (*Task, error) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{FileName: toml, "repo/a": "1\n", "hidden/t": "", "p": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"})
	testenv.WriteFiles(t, dir, more)
	c, err := cache.Open(t.Context(), filepath.Join(dir, "cache"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	return Loader{Sealer: seal.New(c.Store, c), Store: c.Store}.Load(t.Context(), dir)
}

func idOf(t *testing.T, toml string, more map[string]string) string {
	t.Helper()
	task, err := loadFiles(t, toml, more)
	if err != nil {
		t.Fatal(err)
	}
	return task.ID
}

func TestAnIDNeverMoves(t *testing.T) {
	if got, want := idOf(t, smallest, nil), "task-01f95327b5831a781a2d6ae520f00acd38d5e2e0f64278ec404a98f4ee0b578f"; got != want {
		t.Errorf("got %s, want %s: a default or the form of a task has changed, which needs a new version", got, want)
	}
}

func TestAnIDCoversContentsAndNoNames(t *testing.T) {
	const full = smallest + "tests.hidden = 'hidden'\nsolution.patch = 'p'\n"
	base := idOf(t, full, nil)
	for _, tt := range []struct {
		toml string
		more map[string]string
		same bool
	}{
		{full + "family = 'maths'\norigin.commit = 'abc'", nil, true},
		{full + "agent.timeout = '900s'\ntests.format = 'exit-code'\nreward.weights.tests = 1", nil, true},
		{strings.Replace(full, "'false'", "['sh', '-c', 'false']", 1), nil, true},
		{strings.Replace(full, "instructions = 'Fix it.'", "instructions_file = 'i'", 1), map[string]string{"i": "\ufeffFix it."}, true},
		{strings.Replace(full, "'repo'", "'other'", 1), map[string]string{"other/a": "1\n"}, true},
		{full, map[string]string{"p": "A message.\r\n--- a/a\r\n+++ b/a\r\n@@ -1 +1 @@\r\n-1\r\n+2\r\n"}, true},
		{full, map[string]string{"repo/b": ""}, false},
		{full, map[string]string{"hidden/t": "x"}, false},
		{full, map[string]string{"p": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+3\n"}, false},
		{full + "agent.timeout = '1m'", nil, false},
		{full + "agent.network = 'disabled'", nil, false},
		{full + "tests.protected = []", nil, false},
		{full + "setup.run = 'true'", nil, false},
		{full + "limits.disk = '1GiB'", nil, false},
	} {
		if got := idOf(t, tt.toml, tt.more); (got == base) != tt.same {
			t.Errorf("%q with %q: the same id is %v, want %v", tt.toml, tt.more, !tt.same, tt.same)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	without := func(line string) string { return strings.Replace(smallest, line, "#", 1) }
	for toml, want := range map[string]string{
		without("version"):                            "has no version",
		without("instructions"):                       "no instructions",
		without("subject"):                            "either path, or both git and revision",
		without("tests"):                              "no way to judge",
		without("tests") + "tests.run = []":           "no command",
		without("tests") + "tests.run = ['a', 1]":     "a word of tests.run",
		smallest + "instructions_file = 'p'":          "both instructions and instructions_file",
		smallest + "subject.revision = 'HEAD'":        "either path",
		smallest + "agent.timeout = 60":               "agent.timeout cannot be 60",
		smallest + "tests.timeout = '-1s'":            "tests.timeout cannot be",
		smallest + "agent.network = 'off'":            "disabled, model, internet, unrestricted",
		smallest + "tests.network = 'model'":          "disabled, internet, unrestricted",
		smallest + "tests.format = 'pytest'":          "must be one of",
		smallest + "tests.fail_to_pass = ['a']":       "the format is exit-code",
		smallest + "tests.remove = ['/etc']":          "not a path inside",
		smallest + "tests.protected = ['[a']":         "malformed glob",
		smallest + "tests.hidden = '.'":               "holds the subject itself",
		smallest + "solution.patch = 'gone'":          "there is no file",
		smallest + "setup.inputs = ['a']":             "[setup] has no command",
		smallest + "limits.memory = '1,5GiB'":         "limits.memory cannot be",
		smallest + "limits.processes = 0":             "limits.processes cannot be",
		smallest + "reward.weights = { test = 1 }":    `"test"`,
		smallest + "reward.weights = { tests = nan }": "NaN",
		smallest + "reward.weights = { tests = 0 }":   "no way to judge",
	} {
		if _, err := loadFiles(t, toml, nil); fault.CodeOf(err) == "" || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), FileName) {
			t.Errorf("%s\ngot %v, want a fault with %q", toml, err, want)
		}
	}
}

func TestASavedTaskWithAnUnknownKeyOrVersionIsRefused(t *testing.T) {
	task, err := loadFiles(t, smallest, nil)
	if err != nil {
		t.Fatal(err)
	}
	blobs, saved := store.NewDir(t.TempDir()), string(task.Document().Bytes())
	for doc, want := range map[string]fault.Code{
		saved: "",
		strings.Replace(saved, "task.v1", "task.v2", 1): tomlfile.UnknownVersion,
		strings.Replace(saved, "{", `{"a":1,`, 1):       tomlfile.UnknownVersion,
	} {
		d, _ := store.PutBytes(t.Context(), blobs, []byte(doc))
		if got, err := Read(t.Context(), blobs, d); fault.CodeOf(err) != want || want == "" && got.ID != task.ID {
			t.Errorf("%.60s: got %v, want %q", doc, err, want)
		}
	}
}

func TestProtectedPathsArePutBack(t *testing.T) {
	changes := tree.Changeset{
		{Path: "a.go"}, {Path: "a_test.go"}, {Path: "conftest.py"}, {Path: "latest/a.py"}, {Path: "lib/test/a.py"}, {Path: "lib/tests", Kind: tree.Link},
		{Path: "pkg", Kind: tree.File}, {Path: "pkg/b.go", Kind: tree.Gone}, {Path: "pkg/b_test.go", Kind: tree.Gone}, {Path: "src/a.spec.ts"}, {Path: "x_test.go/in"},
	}
	counted, putBack := (&Tests{Protected: DefaultProtected()}).Counted(changes)
	want := []string{"a_test.go", "conftest.py", "lib/tests", "pkg", "pkg/b_test.go", "src/a.spec.ts", "x_test.go/in"}
	if !slices.Equal(putBack, want) || len(counted)+len(want) != len(changes) {
		t.Errorf("put back %q, want %q", putBack, want)
	}
}

func TestTheScriptThatDrivesTheTestsIsProtected(t *testing.T) {
	task, err := loadFiles(t, strings.Replace(smallest, "false", "./check.sh && (python3 tools/run_checks.py checksum.py; sh sum.sh /ci.sh)", 1), nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{"check.sh": true, "tools/run_checks.py": true, "checksum.py": false, "sum.sh": false, "ci.sh": false} {
		if Matches(task.Tests.Protected, path) != want {
			t.Errorf("%s is protected: %v, want %v", path, !want, want)
		}
	}
}

func FuzzTaskFile(f *testing.F) {
	f.Add(smallest + "tests.format = 'go'\ntests.report = 'a/*.x'\nsetup = {run = ['a'], timeout = '1h'}\nlimits.memory = '1GB'\nreward.caps.tests = 0.5\norigin.date = 2020-01-01T00:00:00Z")
	blobs := store.NewDir(f.TempDir())
	f.Fuzz(func(t *testing.T, toml string) {
		var file struct {
			Version string `toml:"version"`
			Keys
		}
		if tomlfile.DecodeVersion(FileName, []byte(toml), Version, &file) != nil {
			return
		}
		spec, err := file.over(Keys{}).spec()
		if err != nil {
			return
		}
		task, err := New(spec, blobs)
		if err != nil {
			return
		}
		d, _ := store.PutBytes(t.Context(), blobs, task.Document().Bytes())
		if again, err := Read(t.Context(), blobs, d); err != nil || again.ID != task.ID {
			t.Errorf("an admitted task does not read back: %v", err)
		}
	})
}
