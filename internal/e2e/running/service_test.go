package running

import (
	"os"
	"os/exec"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

const redis = `[needs.redis]
kind = "service"
run = "redis-server --port 6379 --save ''"
ready = "redis-cli ping"
variables = { REDIS_URL = "redis://redis:6379" }
`

func counter(needs string) map[string]string {
	return map[string]string{
		"task/task.toml":     header + "subject.path = 'repo'\ntests.run = 'sh test.sh'\nsolution.run = '''redis-cli ping && echo 'redis-cli -u $REDIS_URL incr visits' >visit.sh'''\n" + needs,
		"task/repo/visit.sh": "",
		"task/repo/test.sh":  "sh visit.sh; sh visit.sh\ntest \"$(redis-cli get visits)\" = \"2\"\n",
	}
}

func TestEachPhaseHasAFreshRedis(t *testing.T) {
	eachUser(t, func(t *testing.T) {
		testenv.Program(t, "redis-server")
		f := start(t, counter(redis))
		f.replays(f.scores(1, "solution"), true)
		f.replays(f.scores(0, "noop"), true)
		f.scores(0, "redis-cli set visits 2")
		f.scores(1, "redis-cli incr visits && redis-cli shutdown && echo 'redis-cli incr visits' >visit.sh")
		f.scores(0, "echo 'redis-cli shutdown' >visit.sh")
	})
}

func TestToolsAndDatabasesAreReachedBesideAService(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	testenv.Program(t, "psql")
	testenv.Program(t, "curl")
	f := start(t, counter(redis+"[needs.db]\nkind = 'postgres'\n[tools.look]\ndescription = 'Looks.'\nrun = 'redis-cli get note; psql \"$DATABASE_URL\" -Atc \"select n from t\"'\n"))
	episode := f.scores(0, `redis-cli set note shared; psql "$DATABASE_URL" -c 'create table t as select 77 as n'
curl -s "$TRVS_MCP_URL" -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' \
  -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"look","arguments":{}}}'`)
	f.contains(f.read(episode, "stdout.log"), `shared\n77`)
}

func TestAServiceThatDoesNotStartIsNoZero(t *testing.T) {
	t.Parallel()
	for service, says := range map[string][]string{
		"run = 'echo no licence; exit 3'\nport = 7000":                    {"exited with 3", "no licence"},
		"run = ['no-such-server']\nport = 7000":                           {"no-such-server"},
		"run = 'echo bye'\nport = 7000":                                   {"ended before it was ready", "port 7000", "bye"},
		"run = 'sleep 99'\nready = 'echo not yet; false'\ntimeout = '1s'": {"was not ready after 1"},
	} {
		f := start(t, counter("[needs.it]\nkind = 'service'\n"+service))
		f.contains(f.trvs(2, "eval-one task --preset noop"), append(says, "TASK_BLOCKED", "the service it")...)
		f.contains(f.trvs(1, "needs task"), append(says[len(says)-1:], "blocked", "the service it")...)
	}
	f := start(t, counter(redis))
	f.contains(f.trvs(2, "eval-one task --preset noop --runner trusted-local"), "POLICY_UNENFORCEABLE", "service")
}

func TestMiningPassesAServiceOn(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	f := start(t, map[string]string{"needs.toml": "\ufeff" + redis})
	history := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q repo; cd repo; git config user.name a; git config user.email a@example.com
mkdir tests; echo 'true' >visit.sh; echo 'true' >tests/run.sh; git add .; git commit -qm 'Start'
echo 'redis-cli incr visits' >visit.sh; echo 'sh visit.sh; test "$(redis-cli get visits)" = 1' >tests/run.sh
git commit -qam 'Count each visit in Redis

Running visit.sh does nothing, and should add one to the key visits with redis-cli.'`)
	history.Dir, history.Env = f.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if r := testenv.Run(t, history); r.Code != 0 {
		t.Fatal(r)
	}
	mine := func(want int, suite, service string) string {
		return f.trvs(want, "mine repo --repeat 2 --keep-flagged -o "+suite, "--test", "sh tests/run.sh", "--service", service)
	}
	f.contains(mine(2, "broken", "redis:6379=echo no licence; false"), "the service redis", "no licence")
	f.contains(mine(2, "wrong", "redis-server"), "NAME:PORT=COMMAND")
	mine(0, "short", "redis:6379=redis-server")
	mine(0, "suite", "needs.toml")
	f.trvs(0, "eval suite -o run -k 1 --preset solution")
	f.contains(rewards(f, "run"), "=1 ")
}
