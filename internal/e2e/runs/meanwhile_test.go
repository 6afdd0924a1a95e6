package runs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/testenv"
)

// during runs trvs, and acts once, while the command that first reports the word waits.
func (w *witness) during(t *testing.T, dir string, args []string, word string, act func(*os.Process)) testenv.Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd, started := testenv.Command(t, dir, args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	once := sync.OnceFunc(func() { <-started; act(cmd.Process) })
	w.holdWhen(func(said string) bool {
		if said == word {
			once()
		}
		return false
	})
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	_ = cmd.Wait()
	return testenv.Result{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func TestSuspendingTrvsCostsNoScore(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, timeouts, when string
		pause                time.Duration
		unscored             int
		commands             string
	}{
		{"briefly", "", "agent", time.Second, 0, "agent tests"},
		{"through the agent's time", "agent.timeout = '5s'", "agent", 6 * time.Second, 1, "agent agent tests"},
		{"for a part of it", "agent.timeout = '10s'", "agent", 2 * time.Second, 1, "agent agent tests"},
		{"briefly, in the tests", "", "tests", time.Second, 0, "agent tests tests"},
		{"through the tests' time", "tests.timeout = '5s'", "tests", 6 * time.Second, 0, "agent tests tests"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir, w := newSuite(t, "", "a"), newWitness(t)
			const fillThePipe = "; seq 100000"
			testenv.WriteFiles(t, dir, map[string]string{"suite/tasks/a/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Answer.'\nsubject.path = 'repo'\n" +
				online + c.timeouts + "\ntests.network = 'unrestricted'\ntests.run = ['bash', '-c', 'grep -qx 42 answer || exit; " + w.report("tests") + fillThePipe + "']\n"})
			args := []string{"eval", "suite", "--json", "-o", "run", "--", "bash", "-c", w.report("agent") + fillThePipe + "; echo 42 >answer"}
			r := w.during(t, dir, args, c.when, func(p *os.Process) {
				_ = p.Signal(syscall.SIGSTOP)
				time.AfterFunc(c.pause, func() { _ = p.Signal(syscall.SIGCONT) })
			})
			if e := evaluation(t, r); e.Unscored[runner.Suspended] != c.unscored || e.Passes != 1-c.unscored || r.Code != c.unscored {
				t.Fatalf("want %d unscored, and no failure: %s", c.unscored, r)
			}
			if e := evaluation(t, testenv.Trvs(t, dir, 0, args...)); e.Passes != 1 || strings.Join(w.seen(), " ") != c.commands {
				t.Errorf("after resuming, %d passed and these had run: %q; want %s", e.Passes, w.seen(), c.commands)
			}
		})
	}
}

func TestAHangUpLetsFinishedWorkBeJudged(t *testing.T) {
	t.Parallel()
	dir, w := newSuite(t, "", "a"), newWitness(t)
	testenv.WriteFiles(t, dir, map[string]string{"suite/tasks/a/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Answer.'\nsubject.path = 'repo'\n" +
		"tests.network = 'unrestricted'\ntests.run = ['bash', '-c', 'grep -qx 42 answer || exit; " + w.report("tests") + "; true']\n"})
	r := w.during(t, dir, []string{"eval", "suite", "--json", "-o", "run", "--", "sh", "-c", "echo 42 >answer"}, "tests", func(p *os.Process) {
		for range 2 {
			_ = p.Signal(syscall.SIGHUP)
			time.Sleep(100 * time.Millisecond)
		}
	})
	if e := evaluation(t, r); e.Passes != 1 {
		t.Errorf("want the trial scored: %s", r)
	}
}

func TestAnAgentThatIsEditedIsNotScoredAsItself(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		change func(path string, script []byte) error
		passes int
	}{
		{"edited", func(path string, _ []byte) error { return os.WriteFile(path, []byte("true\n"), 0o644) }, 1},
		{"removed", func(path string, _ []byte) error { return os.Remove(path) }, 1},
		{"saved as it was", func(path string, script []byte) error { return os.WriteFile(path, script, 0o644) }, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir, w := newSuite(t, online, "a", "b", "c"), newWitness(t)
			script := w.report("$(<name)") + "; echo 42 >answer\n"
			testenv.WriteFiles(t, dir, map[string]string{"agent.sh": script})
			args := []string{"eval", "suite", "--json", "-o", "run", "-j", "1", "--", "bash", "agent.sh"}
			r := w.during(t, dir, args, "b", func(*os.Process) {
				if err := c.change(filepath.Join(dir, "agent.sh"), []byte(script)); err != nil {
					t.Error(err)
				}
			})
			if e := evaluation(t, r); e.Passes != c.passes || e.Trials != c.passes || e.Unscored[agent.Changed] != 3-c.passes {
				t.Fatalf("want %d passes and the rest unscored: %s", c.passes, r)
			}
			if c.passes == 1 && slices.Contains(w.seen(), "c") {
				t.Error("an agent was started after the change")
			}
			testenv.WriteFiles(t, dir, map[string]string{"agent.sh": script})
			if e := evaluation(t, testenv.Trvs(t, dir, 0, args...)); e.Passes != 3 {
				t.Errorf("with the file put back: %+v", e.Figures)
			}
		})
	}
}

func TestAnEditThatIsUndoneWithinATrialLeavesItUnscored(t *testing.T) {
	t.Parallel()
	dir, w := newSuite(t, online, "a"), newWitness(t)
	script := w.report("agent") + "; echo 42 >answer\n"
	testenv.WriteFiles(t, dir, map[string]string{"agent.sh": script})
	r := w.during(t, dir, []string{"eval", "suite", "--json", "-o", "run", "--", "bash", "agent.sh"}, "agent", func(*os.Process) {
		testenv.WriteFiles(t, dir, map[string]string{"agent.sh": "true\n"})
		time.Sleep(2 * time.Second)
		testenv.WriteFiles(t, dir, map[string]string{"agent.sh": script})
	})
	if e := evaluation(t, r); e.Trials != 0 || e.Unscored[agent.Changed] != 1 {
		t.Errorf("want the trial unscored: %s", r)
	}
}

func TestAPackagesTestsRunAgainAfterASuspension(t *testing.T) {
	t.Parallel()
	dir, w := t.TempDir(), newWitness(t)
	testenv.RepairPackage(t, dir, w.report("tests"))
	agent := `echo '{"finding": {"summary": "Two.", "citations": []}}' >result.json; printf %s "$0" >candidate.patch`
	r := w.during(t, dir, []string{"eval", "package", "--split", "all", "--", "/bin/sh", "-c", agent, testenv.RepairPatch}, "tests", func(p *os.Process) {
		_ = p.Signal(syscall.SIGSTOP)
		time.AfterFunc(time.Second, func() { _ = p.Signal(syscall.SIGCONT) })
	})
	if len(w.seen()) != 2 || r.Code != 0 {
		t.Errorf("the tests ran %d times, want 2 and a score: %s", len(w.seen()), r)
	}
}
