package runs_test

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestTestsWithTheNetworkAreReplayedInTurn(t *testing.T) {
	for runner, network := range map[string]string{"sandbox": "tests.network = 'unrestricted'\n", "trusted-local": ""} {
		t.Run(runner, func(t *testing.T) {
			port := testenv.NewSharedPort(t)
			dir := newSuite(t, "")
			for _, name := range []string{"a", "b"} {
				testenv.WriteFiles(t, dir, map[string]string{
					"suite/tasks/" + name + "/repo/" + name: "",
					"suite/tasks/" + name + "/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Answer.'\nsubject.path = 'repo'\n" +
						network + "tests.run = '''test -e answer && " + port.Visit + "'''\n",
				})
			}
			for _, step := range []struct {
				command string
				want    int
			}{
				{"eval suite -o run --runner " + runner + " -- touch answer", 1},
				{"verify-run run --runner " + runner, 1},
				{"verify-run run -j 2 --runner " + runner, 2},
			} {
				testenv.Trvs(t, dir, 0, strings.Fields(step.command)...)
				if got := port.MostAtOnce(); got != step.want {
					t.Errorf("%s: %d test commands were at the port at once, want %d", step.command, got, step.want)
				}
			}
		})
	}
}
