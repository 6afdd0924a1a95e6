package network

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/testenv"
)

// trvs runs a command with a cache in dir, and returns the JSON that it printed.
func trvs(t *testing.T, dir string, want int, env []string, command string, args ...string) canon.Value {
	t.Helper()
	cmd := testenv.Command(t, dir, append(strings.Fields(command+" --json"), args...)...)
	cmd.Env = append(append(cmd.Env, "TRVS_HOME="+filepath.Join(dir, "home"), "DOCKER_CONFIG="+dir), env...)
	r := testenv.Run(t, cmd)
	doc, err := canon.Parse([]byte(r.Stdout))
	if r.Code != want || err != nil {
		t.Fatalf("trvs %s: want exit %d and JSON, got %s", command, want, r)
	}
	return doc
}

func logs(t *testing.T, dir string) []byte {
	out, _ := exec.CommandContext(t.Context(), "sh", "-c", `cat "$0"/out/*/*.log`, dir).CombinedOutput()
	return out
}

// probes is the start of a script, which fails at the first expectation that is not met.
const probes = `set -e
says() { want=$1; shift; got=$(curl -gsf -m 60 "$@" || echo nothing); [ "$got" = "$want" ] || { echo "curl $*: $got, want $want" >&2; exit 1; }; }
echoes() { perl -e 'socket S, 2, 2, 0; connect S, pack "S n C4 x8", 2, 7, split /\./, shift; $d = "x" x shift; alarm 60; send S, $d, 0; recv S, $r, 65536, 0; exit($r ne $d)' "$@"; }
`

// everywhere runs a script as a task's setup, corpus build, agent and tests, each with the network "internet".
func everywhere(t *testing.T, env []string, script string) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"task/subject/probe": probes + script, "task/task.toml": `version = "trvs.task.v1"
instructions = "Do it."
subject.path = "subject"
setup = { run = "sh probe", network = "internet" }
needs.corpus = { kind = "corpus", build = "sh probe && echo '{\"id\": \"a\", \"text\": \"b\"}'", network = "internet" }
agent.network = "internet"
tests = { run = "sh probe && test -e done", network = "internet" }
`})
	receipt := trvs(t, dir, 0, env, "eval-one task -o out", "--", "sh", "-c", "sh probe && : >done")
	sandbox := receipt.Field("execution_facts").Field("sandbox")
	if got := fmt.Sprint(receipt.Field("reward"), sandbox.Field("network"), sandbox.Field("tests_network")); got != `1.0 "internet" "internet"` {
		t.Errorf("the reward and the networks are %s\n%s", got, logs(t, dir))
	}
}

func TestTheWayOut(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		testenv.EachUser(t, func(t *testing.T) {
			everywhere(t, nil, `
for host in `+far+` [`+far6+`] far.test far; do says far http://$host/; done
echoes `+far+` 40000
for again in 1 2; do says far -m 30 --local-port 40000 --ignore-content-length -H 'Connection: close' http://far/; done
head -c 3000000 /dev/urandom >/tmp/sent; curl -sf --data-binary @/tmp/sent http://far/echo | cmp - /tmp/sent
for host in localhost 0.0.0.0 `+machine+` [`+machine6+`] [::ffff:`+machine+`] 203.0.113.7 machine.test loop.test 192.0.0.1 192.0.0.3; do
	says nothing http://$host:`+localPort+`/
done
if echoes `+machine+` 1; then exit 1; fi
perl -e 'socket S, 2, 1, 0; bind S, pack "S n x12", 2, $_ or die $! for shift' 80
`)
		})
	})
}

func TestTheUsersProxy(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		// The control: asked directly, the proxy does lead to the user's service.
		if out, err := exec.CommandContext(t.Context(), "curl", "-sf", "-x", userProxy, "http://loop.test:"+localPort).Output(); string(out) != "local" {
			t.Fatalf("the proxy gave %q, %v", out, err)
		}
		everywhere(t, []string{"http_proxy=" + userProxy, "https_proxy=" + userProxy, "npm_config_proxy=" + userProxy}, `
if env | grep sesame; then exit 1; fi
for how in --no-proxytunnel --proxytunnel; do
	says far $how http://proxied.test/
	for host in localhost 127.0.0.1 [::1] 0.0.0.0 `+machine+` machine.test loop.test; do says nothing $how --noproxy '' http://$host:`+localPort+`/; done
done
says nothing -x `+userProxy+` --noproxy '' http://localhost:`+localPort+`/
`)
	})
}

func TestAServiceBesideTheWayOut(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{
			"task/subject/serve": `socket S, 2, 1, 0; bind S, pack "S n x12", 2, 80 or die $!; listen S, 9; $SIG{PIPE} = "IGNORE";
while (accept C, S) { sysread C, $_, 9999; print C "HTTP/1.0 200 OK\r\n\r\nservice"; close C }`,
			"task/subject/probe": probes + "says service http://web/; says $1 http://proxied.test/; says nothing http://machine.test:" + localPort,
			"task/task.toml": `version = "trvs.task.v1"
instructions = "Do it."
subject.path = "subject"
needs.web = { kind = "service", run = "perl serve", port = 80 }
agent.network = "internet"
tests.run = "sh probe nothing && test -e done"
`,
		})
		receipt := trvs(t, dir, 0, []string{"http_proxy=" + userProxy}, "eval-one task -o out", "--", "sh", "-c", "sh probe far && : >done")
		if got := receipt.Field("reward").String(); got != "1.0" {
			t.Errorf("the reward is %s\n%s", got, logs(t, dir))
		}
	})
}

func TestMiningTellsANeedForTheNetwork(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		history, err := filepath.Abs("../mine/testdata/history.sh")
		must(t, err)
		dir := t.TempDir()
		build := exec.CommandContext(t.Context(), "sh", "-c", `. "$0"; project; commit Start
echo 'curl -sf -o /dev/null http://far.test/' >src/fetch; echo 'sh src/fetch' >tests/fetch.sh; commit 'Fetch the list from the server'`, history)
		build.Dir, build.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null",
			"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
		must(t, build.Run())
		mine := func(want int, flag, path string) canon.Value {
			return trvs(t, dir, want, nil, "mine repo -o suite --format tap "+flag, "--test", "sh run.sh").Field(path)
		}
		for flag, want := range map[string]string{"": `"network"`, "--test-network=false": `"fails-after"`} {
			if got := mine(1, flag, "skipped").Items()[0].Field("code").String(); got != want {
				t.Errorf("with %q the commit is skipped as %s, want %s", flag, got, want)
			}
		}
		mine(0, "--test-network", "kept")
		files, _ := filepath.Glob(filepath.Join(dir, "suite/tasks/*/task.toml"))
		if data, err := os.ReadFile(files[0]); !strings.Contains(string(data), `network = "internet"`) {
			t.Errorf("the task does not ask for a network of its own: %v\n%s", err, data)
		}
	})
}
