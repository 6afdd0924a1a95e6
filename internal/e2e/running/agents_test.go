package running

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/mockmodel"
)

const pong = `test "$(redis-cli ping)" = "PONG"`

func TestARealAgentLeavesAServer(t *testing.T) {
	t.Parallel()
	path := testenv.AgentPath(t, "claude")
	mock := mockmodel.Start(t, mockmodel.Script{Commands: []string{"redis-server --daemonize yes"}})
	f := start(t, map[string]string{"task/task.toml": kept("servers", ""), "task/tests/test.sh": graded(pong)})
	push(t, "servers", v1.Config{})
	cmd := testenv.Command(t, f.dir, "eval-one", "task", "--json", "--preset", "claude", "--model", "claude-opus-5-6", "--base-url", mock.URL)
	cmd.Env = append(cmd.Env, "PATH="+path, "XDG_CONFIG_HOME="+f.dir, "ANTHROPIC_API_KEY=dummy-key")
	f.contains(testenv.Run(t, cmd).String(), `"reward": 1`)
}

func TestAShellOnATerminalLeavesAServer(t *testing.T) {
	t.Parallel()
	f := start(t, map[string]string{"task/task.toml": kept("servers", ""), "task/tests/test.sh": graded(pong)})
	push(t, "servers", v1.Config{})
	cmd := testenv.Command(t, f.dir, "shell", "task", "-o", "out")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_, _ = terminal.WriteString("test -t 0 && redis-server --daemonize yes; exit\n")
	shown, _ := io.ReadAll(terminal) // it ends with an error, when trvs does
	_ = cmd.Wait()
	receipts, _ := filepath.Glob(f.dir + "/out/*/receipt.json")
	if len(receipts) != 1 {
		t.Fatalf("no episode was saved:\n%s", shown)
	}
	f.contains(f.read(strings.TrimPrefix(receipts[0], f.dir)), `"reward": 1`)
}

func TestATimeoutEndsTheAgentAndSparesItsBackgroundJobs(t *testing.T) {
	t.Parallel()
	f := start(t, map[string]string{
		"task/task.toml":     kept("servers", "agent.timeout = '3s'\n"),
		"task/tests/test.sh": graded(`test "$(pgrep -a sleep | grep -o '10..$')" = "1001"`),
	})
	push(t, "servers", v1.Config{})
	f.scores(1, "sleep 1001 & sh -c 'sleep 1002; :'; :")
}

func TestAResumedRunDoesNotScoreLostProcesses(t *testing.T) {
	t.Parallel()
	mark := fmt.Sprintf("2000.%d%d", os.Getpid(), time.Now().Nanosecond())
	f := start(t, map[string]string{
		"suite.toml":             "version = 'trvs.suite.v1'\n",
		"tasks/up/task.toml":     kept("servers", ""),
		"tasks/up/tests/test.sh": graded(pong + "\nsleep " + mark),
	})
	push(t, "servers", v1.Config{})
	args := strings.Fields("eval . -o run -k 1 -- redis-server --daemonize yes")
	killInTests := func() {
		cmd := testenv.Command(t, f.dir, args...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "tests that find the server", func() bool { return len(withCommand("sleep\x00"+mark)) > 0 })
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	killInTests()
	testenv.Run(t, testenv.Command(t, f.dir, args...))
	f.contains(rewards(f, "run"), "up=PROCESSES_UNAVAILABLE ")
	killInTests() // so the agent has run again
}
