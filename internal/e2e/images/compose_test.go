package images

import (
	"os"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

// rememberer answers each line with the one before it, and the first with its argument.
const rememberer = `socket(S, 2, 1, 0); bind(S, pack("Snx12", 2, $ENV{PORT})) or die; listen(S, 5); $last = "@ARGV\n";
while (accept(C, S)) { $line = <C> or next; syswrite(C, $last); $last = $line; close(C) }`

const ask = `ask() { bash -c 'exec 3<>/dev/tcp/$0; echo $1 >&3; cat <&3' "$@"; }` + "\n"

func pushServer(t *testing.T) {
	t.Helper()
	config := v1.Config{Env: []string{"PATH=/bin", "PORT=7000"}, Entrypoint: []string{"perl", "/serve"}, Cmd: []string{"default"}}
	it.Push(t, hub+"/library/server", it.Image(t, config, tools(t), it.Tools(t, "perl"), it.Layer(t, it.File("serve", rememberer))))
}

func TestHarborCompose(t *testing.T) {
	asEachUser(t, func(t *testing.T) {
		const work = ask + `[ "$(ask $DB row) $(ask api/7001 x)" = "given built" ] && : >done`
		dir := harborTask(t, map[string]string{
			"environment/api/Dockerfile": "FROM server\nCOPY word /\nENTRYPOINT []\nCMD perl /serve $(cat /word)", "environment/api/word": "built",
			"environment/docker-compose.yaml": `services:
  main: { environment: [DB=store/7000], depends_on: [api] }
  db: { image: server, command: given, hostname: store, expose: [7000] }
  api:
    build: ./api
    environment: { PORT: 7001 }
    depends_on: [db]
    healthcheck: { test: [CMD, bash, -c, ": </dev/tcp/localhost/$$PORT"] }`,
			"solution/solve.sh": work,
			"tests/test.sh":     ask + `[[ -e done && $(ask db/7000 row) = row ]]; echo $((! $?)) >/logs/verifier/reward.txt`,
		})
		pushServer(t)
		scores(t, dir, imported, 1, work)
		receipt := scores(t, dir, imported, 0, ": >done")
		inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))
	})
}

func TestHarborEntrypoint(t *testing.T) {
	asEachUser(t, func(t *testing.T) {
		users, agent := "agent.user = 'dev'\n", "1234"
		if os.Geteuid() != 0 { // who may have no range of ids
			users, agent = "", "0"
		}
		work := ask + `[ "$(id -u)" = ` + agent + ` ] && [ -e /started ] && ask localhost/7000 x >answer`
		dir := harborTask(t, map[string]string{
			"task.toml": users + "environment.healthcheck = { command = ': </dev/tcp/localhost/7000', retries = 9 }",
			"environment/Dockerfile": "FROM server\nUSER dev\nWORKDIR /app\nUSER root\nCOPY start /\n" +
				"ENTRYPOINT [\"sh\", \"/start\"]\nHEALTHCHECK --interval=1s CMD test -e /started",
			"environment/start": `(sleep 0.2; : >/started; sleep 0.2; exec perl /serve late) & exec "$@"`,
			"solution/solve.sh": work,
			"tests/test.sh":     `[[ $(id -u) = 0 && $(cat answer) = late ]]; echo $((! $?)) >/logs/verifier/reward.txt`,
		})
		pushServer(t)
		scores(t, dir, imported, 1, work)
		rewarded(t, dir, trvs(t, dir, 0, "eval-one "+imported+" --preset noop"), 0)
		sameAfterExport(t, dir)
	})
}
