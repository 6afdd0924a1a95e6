package network

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/story"
)

func TestWhoGetsAPrivateNetwork(t *testing.T) {
	story.Sandbox(t)
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"suite/tasks/t/subject/file": "", "suite/tasks/t/task.toml": `version = "trvs.task.v1"
instructions = "Do it."
subject.path = "subject"
agent.network = "internet"
tests = { run = "test -e done && grep -q eth0 /proc/net/dev", network = "internet" }
`})
	says := func(home, command, want string) string {
		t.Helper()
		cmd := testenv.Command(t, dir, strings.Fields(command)...)
		cmd.Env = append(cmd.Env, "TRVS_HOME="+filepath.Join(dir, home))
		r := testenv.Run(t, cmd)
		if !strings.Contains(r.Stdout+r.Stderr, want) {
			t.Errorf("trvs %s: want %q in %s", command, want, r)
		}
		return r.Stderr
	}
	if said := says("own", "eval suite -o run -- touch done", "1 of 1 trial"); strings.Contains(said, "one trial at a time") {
		t.Errorf("private ports were taken in turn:\n%s", said)
	}
	says("own", "eval suite -o local --runner trusted-local -- touch done", "POLICY_UNENFORCEABLE")
	says("own", "pack suite bundle", "")
	says("other", "eval bundle -o strange -- touch done", "TASK_NEEDS_TRUST")
	says("other", "eval bundle -o trusted --trust -- touch done", "pass, reward 1")
}
