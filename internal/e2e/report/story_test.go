package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/story"
)

// TestStories gives each story $SUITE: eight tasks, each with its number in the file n, and solved by making the file done.
func TestStories(t *testing.T) {
	files := map[string]string{"suite.toml": `version = "trvs.suite.v1"
splits = { five = ["t1", "t2", "t3", "t4", "t5"], two = ["t1", "t2"] }
gate = { floor = 0.6, min_trials = 1, advisory = ["t8"] }
`}
	for n := 1; n <= 8; n++ {
		files[fmt.Sprintf("tasks/t%d/repo/n", n)] = fmt.Sprintln(n)
		files[fmt.Sprintf("tasks/t%d/task.toml", n)] = fmt.Sprintf(
			"version = 'trvs.task.v1'\ninstructions = 'Make done.'\nfamily = %q\nsubject.path = 'repo'\ntests.run = 'test -e done'\n", []string{"even", "odd"}[n%2])
	}
	dir := filepath.Join(t.TempDir(), "suite")
	testenv.WriteFiles(t, dir, files)
	story.Run(t, "SUITE="+dir)
}

func TestTheDocumentedWorkflowIsValid(t *testing.T) {
	actionlint := testenv.Program(t, "actionlint")
	page, err := os.ReadFile(filepath.Join(testenv.Checkout(), "docs", "howto", "gate-in-ci.md"))
	workflow := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)
	if workflow == nil {
		t.Fatalf("the page has no workflow: %v", err)
	}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"agent.yml": string(workflow[1])})
	if out, err := exec.CommandContext(t.Context(), actionlint, filepath.Join(dir, "agent.yml")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
