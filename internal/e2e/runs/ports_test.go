package runs_test

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestTestsWithTheNetworkAreReplayedInTurn(t *testing.T) {
	port := testenv.NewSharedPort(t)
	dir := newSuite(t, "")
	for _, name := range []string{"a", "b"} {
		testenv.WriteFiles(t, dir, map[string]string{
			"suite/tasks/" + name + "/repo/" + name: "",
			"suite/tasks/" + name + "/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Answer.'\nsubject.path = 'repo'\n" +
				"tests = {network = 'unrestricted', run = '''test -e answer && " + port.Visit + "'''}\n",
		})
	}
	for _, step := range []struct {
		command string
		want    int
	}{
		{"eval suite -o run -- touch answer", 1},
		{"verify-run run", 1},
		{"verify-run run -j 2", 2},
	} {
		testenv.Trvs(t, dir, 0, strings.Fields(step.command)...)
		if got := port.MostAtOnce(); got != step.want {
			t.Errorf("%s: %d test commands were at the port at once, want %d", step.command, got, step.want)
		}
	}
}
