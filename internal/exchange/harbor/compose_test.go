package harbor

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/task"
)

const composeName = "environment/docker-compose.yaml"

func TestCompose(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PASSWORD", "of the machine")
	result := importOne(t, dir, files{
		"environment/init.sql": "select 1", "environment/api/Other": "FROM b\nCOPY app /", "environment/api/app": "",
		composeName: "\uFEFF" + strings.ReplaceAll(`version: "3"
x-common: &common { restart: always, networks: [back] }
networks: { back: { driver: bridge } }
volumes: { data: }
services:
  main:
    <<: *common
    build: { context: "${CONTEXT_DIR}" }
    image: ${MAIN_IMAGE_NAME}
    command: ["sh", "-c", "sleep infinity"]
    environment: [DB=db:5432, HOME]
    volumes: ["${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}"]
    deploy: { resources: { limits: { cpus: "${CPUS}" } } }
  db:
    image: postgres:16
    hostname: database
    networks: { back: { aliases: [pg] } }
    environment: { PASSWORD: "${PASSWORD:-none}", N: 010, YES: yes }
    volumes: [data:/var/lib/postgresql/data, ./init.sql:/init.d/a.sql:ro]
    healthcheck: { test: pg_isready -U $$USER, interval: 1m, retries: "${TRIES:-4}" }
  cache:
    <<: *common
    image: redis:7
    command: redis-server --save ""
    ports: ["127.0.0.1:16379:6379/tcp"]
  api:
    <<: *common
    build: { context: ./api, dockerfile: Other }
    entrypoint: []
    volumes: [./api:/docker-entrypoint-initdb.d]
    depends_on: { db: { condition: service_healthy } }
`, "\n", "\r\n"),
	})
	k, err := task.ReadKeys(dir + "/tasks/t")
	if err != nil {
		t.Fatal(err, result)
	}
	read := func(name string) string { data, _ := os.ReadFile(dir + "/tasks/t/" + name); return string(data) }
	db, cache, api := k.Needs["db"], k.Needs["cache"], k.Needs["api"]
	for want, got := range map[string][]any{
		"environment/Dockerfile map[DB:db:5432] 3":                                            {k.Environment.Dockerfile, k.Environment.Env, len(k.Needs)},
		"[database pg] map[N:010 PASSWORD:none YES:yes] [sh -c pg_isready -U $USER] 360s":     {db.Aliases, db.RunEnv, db.Ready, db.Timeout},
		"FROM postgres:16\nCOPY [\"mounted-2\",\"/init.d/a.sql\"]\n select 1":                 {read(db.Dockerfile), read("services/db/mounted-2")},
		"redis:7 [redis-server --save ] 6379":                                                 {cache.Image, cache.Run, cache.Port},
		"FROM b\nCOPY app /\nCOPY [\"mounted-1\",\"/docker-entrypoint-initdb.d\"]\n [db] &[]": {read(api.Dockerfile), api.After, api.Entrypoint},
	} {
		if got := strings.TrimSuffix(fmt.Sprintln(got...), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestComposeRefusals(t *testing.T) {
	for want, written := range map[string]string{
		"a.cap_add, and a.privileged": "services.a: { image: a, privileged: true, cap_add: [X] }",
		"a.network_mode":              "services.a: { image: a, network_mode: host }",
		"a.env_file":                  "services.a: { image: a, env_file: /etc/passwd }",
		"a.build.args":                "services.a: { build: { context: ., args: [A=1] } }",
		"a.deploy.replicas":           "services.a: { image: a, deploy: { replicas: 2 } }",
		"more than one network":       "services.a: { image: a, networks: [back] }",
		"both a and b on port 80":     "services: { a: { image: a, expose: [80] }, b: { image: b, ports: ['81:80'] } }",
		"which a and b share":         "services: { a: { image: a, volumes: ['v:/v'] }, b: { image: b, volumes: ['v:/w'] } }",
		"a mount of /etc/passwd":      "services.a: { image: a, volumes: ['/etc/passwd:/p'] }",
		"a mount of ../../x":          "services.a: { image: a, volumes: [{ type: bind, source: ../../x, target: /p }] }",
		"no folder of the task":       "services.a: { build: ../.. }",
		"is a path":                   "services.a: { image: /etc }",
		"service_completed":           "services.main: { depends_on: { a: { condition: service_completed_successfully } } }",
		"depends on main":             "services.a: { image: a, depends_on: [main] }",
		"main.volumes":                "services.main: { volumes: ['v:/v'] }",
		"main.command":                "services.main: { command: serve }",
		"networks.default.internal":   "networks: { default: { internal: true } }",
		"include":                     "include: [/etc/x.yaml]",
		"variable KEY":                "services.a: { image: a, environment: [K=$KEY] }",
		"named \"../a\"":              "services: { ../a: { image: a } }",
		"round in a circle":           "services.a: { image: a, depends_on: [a] }",
		"line 1":                      "services: [",
		"has no keys":                 "services: { a: }",
		"excessive aliasing":          "x-0: &0 [a, a, a, a, a, a, a, a, a]\n" + aliases(9),
	} {
		if name, rest, _ := strings.Cut(written, ": "); strings.HasPrefix(name, "services.") {
			written = strings.Replace(name, ".", ":\n  ", 1) + ": " + rest
		}
		if result := importOne(t, t.TempDir(), files{composeName: written}); len(result.Refused) != 1 || !strings.Contains(result.Refused[0].Reason, want) {
			t.Errorf("want a refusal with %q, got %+v", want, result)
		}
	}
}

func aliases(levels int) (text string) {
	for i := range levels {
		text += fmt.Sprintf("x-%d: &%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*%d, ", i), 9))
	}
	return text
}

func FuzzCompose(f *testing.F) {
	f.Add("services:\n  main: { depends_on: [a] }\n  a: { image: '${A:-a}', command: 'a \"b\"', ports: ['1:2'], volumes: [v:/v], healthcheck: { test: [CMD, a] }, networks: { default: } }\n")
	f.Fuzz(func(t *testing.T, written string) {
		from, to, file := stack.Stack{t.TempDir()}, stack.Stack{t.TempDir()}, new(config).taskFile(new(values), Options{})
		if err := convert.WriteFiles(from, files{composeName: written}); err != nil {
			t.Fatal(err)
		}
		if err := addCompose(t.Context(), from, to, composeName, file); err == nil && file.Needs[mainService].Kind != "" {
			t.Errorf("%q made a service of the agent's container", written)
		}
	})
}
