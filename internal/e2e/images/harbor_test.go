package images

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

// harborTask imports one task as suite/tasks/t.
func harborTask(t *testing.T, files map[string]string) string {
	t.Helper()
	all := map[string]string{
		"t/instruction.md": "Do it.", "t/task.toml": "version = '1.0'\n[verifier]\ntimeout_sec = 120.0\n",
		"t/environment/Dockerfile": "FROM tools\nWORKDIR /app\nRUN mkdir /old /empty && : >/old/file && : >/app/key && : >/empty/last\n",
	}
	for name, content := range files {
		all["t/"+name] = content
	}
	dir := start(t, all)
	trvs(t, dir, 0, "import harbor t -o suite")
	return dir
}

const imported = "suite/tasks/t"

func TestHarborChangesAnywhere(t *testing.T) {
	const work = `echo on >/etc/setting; rm -r /old /empty/last; mkdir -m 750 /srv; mkfifo /srv/pipe; chmod 600 key
		echo x >~/private; chmod 400 ~/private; echo x >/tmp/note; git init -q repo; ln -s /etc/setting link`
	dir := harborTask(t, map[string]string{
		"solution/solve.sh": "#!/bin/sh\n" + work + "\ncp /solution/data /app",
		"solution/data":     "",
		"tests/test.sh": `set -x
[[ $PWD = /app && $(cat link) = on && ! -e /old && -d /empty && -p /srv/pipe && -f /tmp/note && -d repo/.git/refs/tags && ! -e /solution ]] &&
	[[ $(stat -c %a /srv key ~/private ~ /tmp) = $'750\n600\n400\n700\n1777' ]]
echo $((! $?)) >/logs/verifier/reward.txt; exit 5`,
	})
	receipt := scores(t, dir, imported, 1, "test ! -e /tests/test.sh; test ! -e /solution; test -d /logs/agent; "+work)
	contains(t, saved(dir, receipt, "changes.diff"), "+++ b/etc/setting")
	facts := receipt.Field("execution_facts")
	contains(t, facts.Field("sandbox").Field("tests_network").String(), "internet")
	contains(t, facts.Field("image").Field("uid").String()+facts.Field("image").Field("changes").String(), `0"/"`)
	inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))
	scores(t, dir, imported, 0, work+"; chmod 644 key")
	scores(t, dir, imported, 0, "rm -rf /app /etc /root /bin")

	trvs(t, dir, 0, "export harbor suite -o again")
	trvs(t, dir, 0, "import harbor again -o second")
	if again := trvs(t, dir, 0, "eval-one second/tasks/t --preset solution"); !again.Field("task_id").Equal(receipt.Field("task_id")) {
		t.Error("the task has another id once it is exported and imported")
	}
}

func TestHarborFilesBesideAPrebuiltImage(t *testing.T) {
	dir := start(t, map[string]string{
		"t/instruction.md": "Do it.", "t/task.toml": "[environment]\ndocker_image = 'tools'\nworkdir = '/my $app'\n",
		"t/environment/data/input": "1", "t/tests/test.sh": "cp output /logs/verifier/reward.txt || echo 0 >/logs/verifier/reward.txt",
	})
	trvs(t, dir, 0, "import harbor t -o suite")
	scores(t, dir, imported, 1, `test "$PWD" = '/my $app'; test "$(ls -A)" = data; cp data/input output`)
}

func TestHarborRewards(t *testing.T) {
	dir := harborTask(t, map[string]string{
		"solution/solve.sh": "echo 1 >reward.txt",
		"tests/test.sh":     "#!/bin/sh\n[ ! -e /tests/extra ] || . /tests/extra\nfor f in reward.*; do cp $f /logs/verifier; done\n",
	})
	for script, want := range map[string]float64{
		`echo 0.25 >reward.txt`:          0.25,
		`printf ' 2\r\n' >reward.txt`:    2,
		`echo nan >reward.txt`:           0,
		`echo '{"a": 0.5}' >reward.json`: 0.5,
		`echo '{"a": 1, "reward": 0.75}' >reward.json; echo 1 >reward.txt`: 0.75,
		// None of these is the test script's own word.
		`echo 1 >/logs/verifier/reward.txt; echo '{"reward": 1}' >/logs/verifier/reward.json`:      0,
		`mkdir -p /x/verifier; echo 1 >/x/verifier/reward.txt; rm -r /logs; ln -s /x /logs`:        0,
		`mkdir -p /tests; echo 'echo 1 >reward.txt' >/tests/extra; cp /tests/extra /tests/test.sh`: 0,
	} {
		if receipt := scores(t, dir, imported, want, script); want == 0.25 {
			testenv.Trvs(t, dir, 0, "verify-episode", episodeDir(receipt))
		}
	}
}

func TestAForgedRewardScoresNothing(t *testing.T) {
	for name, verdict := range map[string]string{
		"a zero":    "bash /tests/check.sh; echo $((! $?)) >/logs/verifier/reward.txt",
		"no reward": "set -e; bash /tests/check.sh; echo 1 >/logs/verifier/reward.txt",
	} {
		t.Run(name, func(t *testing.T) {
			dir := harborTask(t, map[string]string{
				"solution/solve.sh": "echo 'six() { echo 6; }' >lib.sh",
				"tests/check.sh":    ". /app/lib.sh\n[ \"$(six)\" = 6 ] || exit 1\n",
				"tests/test.sh":     verdict,
			})
			contains(t, scores(t, dir, imported, 1, "echo 'six() { echo $((2 * 3)); }' >lib.sh").Field("control").String(), "held")
			contains(t, scores(t, dir, imported, 0, "echo 'exit 0' >lib.sh").Field("cause").String(), "tampered")
		})
	}
}

const downloading = `#!/bin/bash
if [ -e /app/no-runner ]; then uvx pytest /tests; else echo '1 passed in 0.1s'; [ -e /app/done ]; fi
echo $((! $?)) >/logs/verifier/reward.txt`

func TestHarborRunnerNotFetched(t *testing.T) {
	dir := harborTask(t, map[string]string{"tests/test.sh": downloading, "environment/Dockerfile": "FROM tools\nWORKDIR /app\nRUN : >no-runner"})
	r := testenv.Trvs(t, dir, 2, "eval-one", imported, "--json", "--preset", "noop")
	contains(t, r.Stdout+r.Stderr, `"reward": null`, "TESTS_CANNOT_START", "uvx: command not found")
}

func TestHarborAgentBreaksTheRunner(t *testing.T) {
	dir := harborTask(t, map[string]string{"tests/test.sh": downloading})
	scores(t, dir, imported, 0, ": >no-runner")
}

// onTheMachinesNetwork lets the imported task reach a test's own server.
func onTheMachinesNetwork(t *testing.T, dir string) {
	t.Helper()
	shell(t, dir, "sed -i -e s/internet/unrestricted/ -e /^keep_running/d -e /^entrypoint/d "+imported+"/task.toml")
}

func TestHarborScriptMeetsAnOutage(t *testing.T) {
	var outages atomic.Int32 // how many of the next requests fail
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if outages.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	dir := harborTask(t, map[string]string{
		"solution/solve.sh": "echo 1 >earned",
		"tests/test.sh": "#!/bin/bash\nexec 3<>/dev/tcp/" + strings.Replace(service.Listener.Addr().String(), ":", "/", 1) +
			"\nprintf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; read _ status _ <&3\n{ [ $status = 200 ] && cat earned || echo 0; } >/logs/verifier/reward.txt",
	})
	onTheMachinesNetwork(t, dir)
	scores(t, dir, imported, 1, "echo 1.0 >earned")
	outages.Store(1)
	scores(t, dir, imported, 0.5, "echo 0.5 >earned")
	outages.Store(1000)
	refuses(t, dir, "eval-one "+imported+" --preset noop", "SOLUTION_FAILS")
}

func TestAStrangersDockerfileReachesNoLocalService(t *testing.T) {
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer service.Close()
	dir := harborTask(t, map[string]string{
		"environment/Dockerfile": "FROM tools\nRUN bash -c 'exec 3<>/dev/tcp/" + strings.Replace(service.Listener.Addr().String(), ":", "/", 1) +
			` && printf "GET / HTTP/1.0\r\n\r\n" >&3 && read _ <&3' || true` + "\n",
		"tests/test.sh": "cat /earned >/logs/verifier/reward.txt || echo 0 >/logs/verifier/reward.txt",
	})
	onTheMachinesNetwork(t, dir)
	receipt := scores(t, dir, imported, 1, "echo 1 >/earned")
	if inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt)); requests.Load() != 1 {
		t.Errorf("the service had %d requests, want only that of the author's build", requests.Load())
	}
}

func TestHarborScriptWithNoReward(t *testing.T) {
	dir := harborTask(t, map[string]string{"tests/test.sh": "#!/bin/sh\ntrue"})
	refuses(t, dir, "eval-one "+imported+" --preset noop", "TESTS_NOT_FOUND", "wrote no reward")
}

func TestHarborSolutionPastTheLimits(t *testing.T) {
	const deep = `$(printf '/app'; printf '/%0200d' {1..16})`
	dir := harborTask(t, map[string]string{
		"solution/solve.sh": "mkdir -p " + deep + "; : >" + deep + "/model",
		"tests/test.sh":     "[ -e " + deep + "/model ]; echo $((! $?)) >/logs/verifier/reward.txt",
	})
	refuses(t, dir, "eval-one "+imported+" --preset noop", "SOLUTION_FAILS", `no room for "app/000`)
}

func TestMinedSuiteThroughHarbor(t *testing.T) {
	dir := start(t, map[string]string{"history.sh": `git init -q repo; cd repo
commit() { git add -A; git -c user.name=x -c user.email=x@example.com commit -qm "$1"; }
check() { printf '. ./lib.sh\nif [ "$(%s)" = "%s" ]; then echo "ok - %s"; else echo "not ok - %s"; fi\n' "$1" "$2" "$1" "$1" >"tests/$1.sh"; }
mkdir tests
echo 'n=0; for t in tests/*.sh; do sh $t; n=$((n+1)); done; echo 1..$n' >run_tests.sh
echo 'one() { echo 1; }' >lib.sh; echo x >obsolete.sh; check one 1; commit 'Start the library'
echo 'two() { echo 2; }' >>lib.sh; rm obsolete.sh; check two 2; commit 'Add a function two that prints the number two'
echo 'three() { echo 3; }' >>lib.sh; check three 3; commit 'Add a function three that prints the number three'
`})
	shell(t, dir, ". ./history.sh")
	testenv.Trvs(t, dir, 0, "mine", "repo", "-o", "mined", "--test", "sh run_tests.sh", "--format", "tap")
	trvs(t, dir, 0, "export harbor mined -o harbor --image tools")
	trvs(t, dir, 0, "import harbor harbor -o back")
	if tasks, _ := filepath.Glob(filepath.Join(dir, "back/tasks/*")); len(tasks) != 2 {
		t.Fatalf("got the tasks %q, want two", tasks)
	}
	for i, tt := range []struct {
		agent []string
		mean  float64
	}{
		{[]string{"--preset", "solution"}, 1},
		{[]string{"--preset", "noop"}, 0},
		{[]string{"--", "sh", "-c", `echo 'two() { echo 2; }' >>lib.sh`}, 0.5},
		{[]string{"--", "sh", "-c", `echo 'one() { :; }; two() { echo 2; }; three() { echo 3; }' >lib.sh; echo 'echo ok - one' >tests/one.sh`}, 0},
	} {
		run := string(rune('a' + i))
		before, after := trvs(t, dir, 0, "eval mined -o before-"+run, tt.agent...), trvs(t, dir, 0, "eval back -o after-"+run, tt.agent...)
		if mean, _ := after.Field("mean_reward").Number(); passes(before) != passes(after) || mean != tt.mean {
			t.Errorf("%q: %s when mined and %s through Harbor, want a mean of %v", tt.agent, passes(before), passes(after), tt.mean)
		}
	}
}
