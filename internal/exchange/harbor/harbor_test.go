package harbor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/testenv"
)

type files = map[string]string

func importOne(t *testing.T, dir string, changed files) *convert.Result {
	t.Helper()
	all := files{instructionFile: "Do it.", configFile: "version = '1.0'", dockerfile: "FROM a", testScript: "true"}
	maps.Copy(all, changed)
	testenv.WriteFiles(t, dir+"/in/deep/t", all)
	result, err := Import(t.Context(), dir+"/in", dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSettings(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TOKEN", "of the machine")
	config := files{configFile: "\uFEFF[metadata]\r\nany = 1\r\n[agent]\ntimeout_sec = 90\nnetwork_mode = 'public'\n[verifier]\ntimeout_sec = 1.5\nenv = { T = '${TOKEN:-none}' }\n" +
		"[environment]\ndocker_image = 'org/x:1'\nallow_internet = false\nmemory = '2G'\nstorage_mb = 100\ncpus = 0.5\ngpus = 0\nmcp_servers = []"}
	importOne(t, dir, config)
	k, err := task.ReadKeys(dir + "/tasks/t")
	got := []any{k.Agent.Timeout, k.Agent.Network, k.Tests.Timeout, k.Tests.Network, k.Environment.Image, k.Environment.Dockerfile, k.Limits.Memory, k.Limits.Disk}
	if want := []any{"90s", "internet", "1.5s", "disabled", "org/x:1", "", "2GiB", "100MiB"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
	if run, _ := k.Tests.Run.([]any); !slices.Equal(run, []any{"env", "T=none", "bash", "/tests/test.sh"}) {
		t.Errorf("the tests run %q", run)
	}
	if again := importOne(t, dir, config); len(again.Written) != 1 {
		t.Errorf("the same import again: %+v", again)
	}
	testenv.WriteFiles(t, dir, files{"tasks/t/tests/test.sh": "edited"})
	again := importOne(t, dir, config)
	if data, _ := os.ReadFile(dir + "/tasks/t/tests/test.sh"); string(data) != "edited" || len(again.Refused) != 1 || again.Refused[0].Code != convert.Exists {
		t.Errorf("over an edited task: %+v, and the file holds %q", again, data)
	}
}

func TestEmptySettings(t *testing.T) {
	if result := importOne(t, t.TempDir(), files{configFile: ""}); len(result.Written) != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestCanaryIsNotShown(t *testing.T) {
	for written, want := range map[string]string{
		"<!-- harbor-canary GUID 1 -->\r\n# CANARY 2\n\nDo it.\n# canary\n": "Do it.\n# canary\n",
		"Feed the canary.\n": "Feed the canary.\n",
	} {
		dir := t.TempDir()
		importOne(t, dir, files{instructionFile: written})
		if got, _ := os.ReadFile(dir + "/tasks/t/" + convert.InstructionsFile); string(got) != want {
			t.Errorf("%q became %q, want %q", written, got, want)
		}
	}
}

func TestTheVerifiersImage(t *testing.T) {
	const prebuilt, copied = "environment.docker_image = 'agent'\nenvironment.workdir = '/w'\n", "verifier.environment_mode = 'separate'\n"
	for want, changed := range map[string]files{
		"judge   ":              {configFile: prebuilt + "verifier.environment.docker_image = 'judge'", testsDockerfile: "FROM b"},
		" tests/Dockerfile /w ": {configFile: prebuilt + copied, testsDockerfile: "FROM b"},
		"agent  /w tests":       {configFile: prebuilt + copied},
	} {
		dir := t.TempDir()
		result := importOne(t, dir, changed)
		k, err := task.ReadKeys(dir + "/tasks/t")
		e, laid := k.Tests.Environment, cmp.Or(k.Tests.Files, new(""))
		if got := strings.Join([]string{e.Image, e.Dockerfile, e.Workdir, *laid}, " "); got != want || k.Agent.KeepRunning != nil {
			t.Errorf("got %q (%v, %v), want %q, and nothing kept running", got, result, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const separately = "verifier.environment.cpus = 1\n"
	for want, changed := range map[string]files{
		"verifier.collect": {configFile: "[[verifier.collect]]\ncommand = 'x'"}, "GPUs": {configFile: "environment.gpus = 1"}, "steps": {configFile: "[[steps]]\nname = 'a'"},
		"allowlist": {configFile: "verifier.network_mode = 'allowlist'"}, "environment_mode shared": {configFile: separately + "verifier.environment_mode = 'shared'"},
		"a TPU": {configFile: "verifier.environment.tpu.type = 'v4'"}, "windows": {configFile: "environment.os = 'windows'"}, "healthcheck": {configFile: "environment.healthcheck = { command = 'x', timeout_sec = 'long' }"},
		"of the service db": {configFile: separately + "artifacts = [{ source = '/a', service = 'db' }]"}, `hold "out"`: {configFile: separately + "artifacts = ['out']"},
		"trajectory.json": {configFile: separately + "artifacts = ['/logs/agent/trajectory.json']"}, testsDockerfile: {configFile: separately, testsDockerfile: "FROM a\nONBUILD RUN x"},
		"Compose for its verifier": {configFile: separately, "tests/docker-compose.yaml": ""}, "setup_files": {"setup_files/a": ""},
		"variable KEY": {configFile: "environment.env.A = '${KEY}'"}, "quantum": {configFile: "environment.quantum = true"}, "timeout_sec": {configFile: "agent.timeout_sec = 'soon'"},
		"ADD of a URL": {dockerfile: "FROM a\nADD https://example.com/a /"}, "CR LF": {testScript: "#!/bin/sh\r\n"}, instructionFile: {instructionFile: " \n"},
		"workdir": {configFile: "environment.workdir = 'app'"},
	} {
		dir := t.TempDir()
		result := importOne(t, dir, changed)
		if left, _ := os.ReadDir(dir + "/tasks"); len(left) > 0 || len(result.Refused) != 1 || !strings.Contains(result.Refused[0].Reason, want) {
			t.Errorf("want a refusal with %q and no folder, got %+v and %v", want, result, left)
		}
	}
}

func TestStoredPlan(t *testing.T) {
	dir := t.TempDir()
	stored := `{"version": "trvs.grade.v1", "workdir": "` + dir + `/app",
		"tests": {"run": ["sh", "-c", "test ! -e new.t && test ! -e gone && cat a.t b.t"], "format": "tap", "remove": ["gone"], "protected": ["*.t"], "timeout_seconds": 60, "network": "disabled"},
		"requirement": {"version": "trvs.requirement.v1", "basis": "solution", "fail_to_pass": ["b"], "pass_to_pass": ["a"], "validated": true}}`
	testenv.WriteFiles(t, dir, files{
		"tests/grade.json": stored, "tests/kept/a.t": "1..2\nok 1 - a\n", "tests/hidden/b.t": "ok 2 - b\n", "app/a.t": "", "app/new.t": "", "app/gone": "",
		"later/grade.json": strings.Replace(stored, "grade.v1", "grade.v2", 1),
	})
	err := Grade(t.Context(), dir+"/tests", dir+"/logs/reward.txt", os.Stderr)
	if reward, _ := os.ReadFile(dir + "/logs/reward.txt"); string(reward) != "1\n" {
		t.Errorf("reward %q, %v", reward, err)
	}
	if err := Grade(t.Context(), dir+"/later", dir+"/none", os.Stderr); fault.CodeOf(err) != tomlfile.UnknownVersion {
		t.Errorf("a later version: %v", err)
	}
}
