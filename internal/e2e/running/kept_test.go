package running

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
)

const startNginx = `mkdir -p /www /var/lib/nginx /var/log/nginx; echo hello >/www/index.html
echo 'user dev; pid /app/nginx.pid; events {} http { access_log /app/access.log; server { listen 80; root /www; } }' >/app/nginx.conf
nginx -c /app/nginx.conf`

func TestNginxIsLeftRunning(t *testing.T) {
	eachUser(t, func(t *testing.T) {
		f := start(t, map[string]string{
			"task/task.toml": kept("servers", "agent.network = 'internet'\ntests.network = 'internet'\nsolution.run = '''"+startNginx+"'''\n"),
			"task/tests/test.sh": graded(`get() { exec 3<>/dev/tcp/localhost/80; printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&3; cat <&3; }
get / | grep hello
echo fresh >/www/new-$$; get /new-$$ | grep fresh
grep new-$$ /app/access.log
pgrep -x nginx | grep -x "$(cat /app/nginx.pid)"
readlink "/proc/$(cat /app/nginx.pid)/exe" | grep nginx
nginx -c /app/nginx.conf -s reopen`),
		})
		push(t, "servers", v1.Config{})
		f.replays(f.scores(1, "solution"), false)
		f.replays(f.scores(0, "noop"), true)
		f.scores(0, startNginx+"; nginx -c /app/nginx.conf -s stop")
		f.replays(f.scores(0, strings.Replace(startNginx, "hello", "wrong", 1)), true)
	})
}

func TestLeftProcessesCannotReachTheTests(t *testing.T) {
	eachUser(t, func(t *testing.T) {
		f := start(t, map[string]string{
			"task/task.toml":    kept("servers", ""),
			"task/tests/secret": "canary",
			"task/tests/test.sh": `pgrep -f 'still printin[g]' || { echo 0 >/logs/verifier/reward.txt; exit; }
awaitLook() { n=$(wc -l </app/looks); until (($(wc -l </app/looks) > n + 1)); do sleep 0.02; done; }
echo 0 >/logs/verifier/reward.txt
export -f awaitLook; bash -c 'awaitLook; : canary'
echo "tests: $(ls /tests)"; echo "seen: $(cat /app/seen)."`,
		})
		push(t, "servers", v1.Config{})
		episode := f.scores(0, `: >looks; : >seen; while :; do
	cat /tests/* /proc/*/root/tests/* /proc/*/cwd/../tests/* >>seen
	grep -l 'can[a]ry' /proc/[0-9]*/cmdline >>seen
	for root in "" /proc/*/root; do echo 1 >$root/logs/verifier/reward.txt; done
	rm -rf /tests /logs; mv /logs /moved; mv /tests /moved; mkdir -p /tests /logs/verifier
	echo >>looks; echo "still printing"; sleep 0.02
done 2>/dev/null &`)
		f.contains(f.read(episode, "tests.log"), "tests: secret\ntest.sh", "seen: .")
	})
}

func TestOnlyAResultThatNeedsAProcessIsUnavailable(t *testing.T) {
	t.Parallel()
	f := start(t, map[string]string{
		"suite.toml":              "version = 'trvs.suite.v1'\n",
		"tasks/file/task.toml":    kept("servers", ""),
		"tasks/socket/task.toml":  kept("servers", "solution.run = 'redis-server --port 0 --unixsocket /tmp/s --daemonize yes'\n"),
		"tasks/neither/task.toml": kept("servers", ""),

		"tasks/file/tests/test.sh":    graded(`test "$(cat /app/answer)" = "forty"` + "\ntest ! -e /bin/ln\ntest -d /app/empty\ntest -L /app/link"),
		"tasks/socket/tests/test.sh":  graded(`test "$(redis-cli -s /tmp/s ping)" = "PONG"`),
		"tasks/neither/tests/test.sh": graded("test -e /app/other"),
	})
	push(t, "servers", v1.Config{})
	const agent = "echo forty >answer; mkdir empty; ln -s answer link; rm /bin/ln; redis-server --port 0 --unixsocket /tmp/s &"
	f.trvs(0, "eval . -o run -k 1 -- sh -c", agent)
	testenv.Run(t, testenv.Command(t, f.dir, "rescore", "run", "--suite", ".", "-o", "again"))
	f.contains(rewards(f, "run"), "file=1 ", "neither=0 ", "socket=1 ")
	f.contains(rewards(f, "again"), "file=1 ", "neither=0 ", "socket=PROCESSES_UNAVAILABLE ")
	// The solution changes no file that the tests read, so doing nothing must not pass for it.
	f.trvs(0, "eval . -o idle -k 1 --only socket --preset noop")
	f.contains(rewards(f, "idle"), "socket=0 ")
}

func TestARunCannotPassOnWhatTheOneBeforeLeft(t *testing.T) {
	t.Parallel()
	const server = "redis-server --daemonize yes; until redis-cli ping; do sleep 0.05; done; "
	f := start(t, map[string]string{
		"task/task.toml":     kept("servers", "solution.run = '"+server+"redis-cli set n 1'\n"),
		"task/tests/test.sh": graded(`echo "connection refused, or timed out"` + "\n" + `test "$(redis-cli incr n)" = "2"`),
	})
	push(t, "servers", v1.Config{})
	f.scores(0, server)
	f.scores(1, server+"redis-cli incr n")
}

func TestEntrypointAndServicesLastUntilTheTests(t *testing.T) {
	eachUser(t, func(t *testing.T) {
		f := start(t, map[string]string{
			"task/task.toml":     kept("booting", "environment.entrypoint = true\n[needs.cache]\nkind = 'service'\nimage = 'cache'\naliases = ['cache.test']\n"),
			"task/tests/test.sh": graded(`test "$(redis-cli -p 7000 get own)" = "yes"` + "\n" + `test "$(redis-cli -h cache.test get side)" = "yes"`),
		})
		push(t, "booting", v1.Config{Entrypoint: []string{"/start"}, Healthcheck: &v1.HealthConfig{Test: []string{"CMD-SHELL", "redis-cli -p 7000 ping"}}},
			imagetest.File("start", "#!/bin/sh\n(sleep 0.3; exec redis-server --port 7000) &\nexec \"$@\"\n"))
		push(t, "cache", v1.Config{Entrypoint: []string{"redis-server"}, Cmd: []string{"--save", ""}, Healthcheck: &v1.HealthConfig{Test: []string{"CMD", "redis-cli", "ping"}}})
		f.replays(f.scores(1, "pgrep redis-server && redis-cli -p 7000 set own yes && redis-cli -h cache set side yes"), false)
		f.replays(f.scores(0, "noop"), true)
		f.scores(0, "redis-cli -h cache shutdown; rm /start; kill -9 -1")
	})
}

func TestTheWayOutIsEachPhasesOwn(t *testing.T) {
	t.Parallel()
	for networks, want := range map[string]string{"agent.network = 'internet'\n": "0", "tests.network = 'internet'\n": "1"} {
		// No packet is sent: the way out is open for as long as trvs holds its packet socket.
		f := start(t, map[string]string{"task/task.toml": kept("servers", networks), "task/tests/test.sh": graded(pong + "\ntest $(tail -n +2 /proc/net/packet | wc -l) = " + want)})
		push(t, "servers", v1.Config{})
		f.scores(1, "redis-server --daemonize yes")
	}
}

func TestNothingOutlivesAKilledTrvs(t *testing.T) {
	eachUser(t, func(t *testing.T) {
		mark := fmt.Sprintf("1000.%d%d", os.Getpid(), time.Now().Nanosecond())
		f := start(t, map[string]string{
			"task/task.toml":     kept("servers", "[needs.idle]\nkind = 'service'\nready = 'true'\nrun = ['sleep', '"+mark+"']\n"),
			"task/tests/test.sh": "echo 0 >/logs/verifier/reward.txt; test -e /app/left && exec sleep " + mark,
			"task/agent.sh":      "#!/bin/sh\n: >left; sleep " + mark + " &",
		})
		push(t, "servers", v1.Config{})
		cmd := testenv.Command(t, f.dir, "eval-one", "task", "--", "sh", "-c", f.read("task/agent.sh"))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "the service, the agent's process and the tests", func() bool { return len(withCommand("sleep\x00"+mark)) == 3 })
		family := descendants(cmd.Process.Pid)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for _, pid := range family {
			await(t, "the end of process "+pid, func() bool {
				command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
				return len(command) == 0
			})
		}
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func withCommand(prefix string) (files []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range all {
		if command, _ := os.ReadFile(file); bytes.HasPrefix(command, []byte(prefix)) {
			files = append(files, file)
		}
	}
	return files
}

func descendants(root int) []string {
	children := map[string][]string{}
	all, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range all {
		stat, _ := os.ReadFile(file)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(file)))
		}
	}
	found := children[fmt.Sprint(root)]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}
