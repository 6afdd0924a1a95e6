package images

import (
	"os"
	"path/filepath"
	"testing"
)

// sameAfterExport checks that the imported task keeps its id through Harbor's form.
func sameAfterExport(t *testing.T, dir string) {
	t.Helper()
	trvs(t, dir, 0, "export harbor suite -o again")
	trvs(t, dir, 0, "import harbor again -o second")
	first, second := trvs(t, dir, 0, "eval-one "+imported+" --preset solution"), trvs(t, dir, 0, "eval-one second/tasks/t --preset solution")
	if rewarded(t, dir, second, 1); !first.Field("task_id").Equal(second.Field("task_id")) {
		before, _ := os.ReadFile(filepath.Join(dir, imported, "task.toml"))
		after, _ := os.ReadFile(filepath.Join(dir, "second/tasks/t/task.toml"))
		t.Errorf("the task has another id once it is exported and imported:\n%s\n%s", before, after)
	}
}

func TestSeparateVerifier(t *testing.T) {
	asEachUser(t, func(t *testing.T) {
		const work = `echo 'six() { echo 6; }' >lib.sh; mkdir -p out/sub out/cache; : >out/sub/a; : >out/cache/b; ln -s sub/a out/near
			ln -s /tests/check.sh out/far; : >/logs/artifacts/note; : >/elsewhere; rm /bin/cat`
		dir := harborTask(t, map[string]string{
			"task.toml": `artifacts = ["/app/lib.sh", { source = "/app/out/", destination = "x", exclude = ["cache"] }, "/app/key", "/app/absent"]
				[verifier]
				environment_mode = "separate"
				[verifier.environment]
				network_mode = "no-network"
				env = { SIDE = "tests" }`,
			"solution/solve.sh": work,
			"tests/Dockerfile":  "FROM tools\nCOPY . /tests/\nRUN mkdir -p /app/out && : >/app/out/stale && chmod 600 /tests/check.sh\nWORKDIR /judge",
			"tests/answer":      "six() { echo 6; }",
			"tests/check.sh":    ". /app/lib.sh\n[ \"$(six)\" = 6 ] || exit 1\n",
			"tests/test.sh": `set -x
[[ $PWD$SIDE = /judgetests && $(echo /app/out/* /app/out/*/*) = '/app/out/near /app/out/sub /app/out/sub/a' && $(stat -c %a /tests/check.sh) = 600 ]] &&
	[[ -e /app/key && -e /logs/artifacts/note && -e /bin/cat && ! -e /elsewhere && ! -e /old ]] && bash /tests/check.sh
echo $((! $?)) >/logs/verifier/reward.txt`,
		})
		receipt := scores(t, dir, imported, 1, `test ! -e /tests; test -z "$SIDE"; `+work)
		contains(t, receipt.Field("control").String(), "held")
		contains(t, receipt.Field("execution_facts").Field("sandbox").Field("tests_network").String(), "disabled")
		inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))
		rewarded(t, dir, trvs(t, dir, 0, "eval-one "+imported+" --preset noop"), 0)
		scores(t, dir, imported, 0, work+"; ln -sf /tests/answer lib.sh")
		contains(t, scores(t, dir, imported, 0, work+"; echo 'exit 0' >lib.sh").Field("cause").String(), "tampered")
		sameAfterExport(t, dir)
	})
}

func TestSeparateVerifierInTheAgentsImage(t *testing.T) {
	dir := harborTask(t, map[string]string{
		"task.toml":         "artifacts = ['/app/earned']\nverifier.environment_mode = 'separate'",
		"solution/solve.sh": "echo 1 >earned; rm -r /old",
		"tests/test.sh":     "{ [ -e /old ] && cat earned || echo 0; } >/logs/verifier/reward.txt",
	})
	scores(t, dir, imported, 0.5, "mkdir /real; echo 0.5 >/real/earned; cd /; rm -r /app; ln -s /real /app")
	sameAfterExport(t, dir)
}

func TestABundleKeepsTheVerifier(t *testing.T) {
	dir := harborTask(t, map[string]string{
		"task.toml":         "artifacts = ['/app/earned']\nverifier.environment_mode = 'separate'",
		"solution/solve.sh": "echo 1 >earned",
		"tests/Dockerfile":  "FROM judge\nCOPY test.sh /tests/\nRUN : the secret",
		"tests/test.sh":     "{ cat /app/earned || echo 0; } >/logs/verifier/reward.txt",
	})
	pushTools(t, "judge", "JUDGE=1")
	receipt := scores(t, dir, imported, 1, "echo 1 >earned")
	trvs(t, dir, 0, "pack suite whole")
	trvs(t, dir, 0, "pack suite public --public")
	shell(t, dir, "grep -rq 'the secret' whole; if grep -rq 'the secret\\|library/judge' public; then exit 1; fi")

	pushTools(t, "judge", "JUDGE=2") // the tag moves on
	inHome(t, dir, "first", 0, "verify-episode "+episodeDir(receipt))
	contains(t, inHome(t, dir, "second", 0, "eval whole -o run --json --preset solution").Stdout, `"mean_reward": 1`)
}
