// Package images tests tasks that run in images, and the formats that are made of such tasks.
package images

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
	"github.com/trvs/trvs/internal/testenv/story"
)

// hub stands in for Docker Hub.
var hub string

func TestMain(m *testing.M) { imagetest.Main(m, &hub) }

var (
	toolsOnce  sync.Once
	toolsLayer v1.Layer
)

// tools returns a layer with a shell and a few programs, which the image "tools" is made of.
func tools(t testing.TB) v1.Layer {
	t.Helper()
	story.Sandbox(t)
	toolsOnce.Do(func() {
		toolsLayer = imagetest.Tools(t, strings.Fields("sh bash env cat ls id mkdir mkfifo mktemp rm cp ln chmod chown stat grep sed sleep git patch")...)
		imagetest.Push(t, hub+"/library/tools:latest", imagetest.Image(t, v1.Config{Env: []string{"PATH=/bin", "FROM_IMAGE=yes"}}, toolsLayer))
	})
	if toolsLayer == nil {
		testenv.Skip(t, "the programs of the test image")
	}
	return toolsLayer
}

// start gives a parallel test the image "tools" and a folder with some files.
func start(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Parallel()
	tools(t)
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, files)
	return dir
}

// shell runs a script on this machine.
func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

const header = "version = 'trvs.task.v1'\ninstructions = 'Do it.'\n"

// trvs runs the command with --json, and returns what it printed.
func trvs(t testing.TB, dir string, want int, command string, args ...string) canon.Value {
	t.Helper()
	r := testenv.Trvs(t, dir, want, append(append(strings.Fields(command), "--json"), args...)...)
	doc, err := canon.Parse([]byte(r.Stdout))
	if err != nil {
		t.Fatalf("%s: %v", r, err)
	}
	return doc
}

// scores runs a shell command as the agent on a task, saving into out, and checks its reward.
func scores(t *testing.T, dir, task string, want float64, script string) canon.Value {
	t.Helper()
	receipt := trvs(t, dir, 0, "eval-one "+task+" -o out", "--", "sh", "-ec", script)
	rewarded(t, dir, receipt, want)
	return receipt
}

func rewarded(t *testing.T, dir string, receipt canon.Value, want float64) {
	t.Helper()
	if got, ok := receipt.Field("reward").Number(); !ok || got != want {
		t.Errorf("reward %s, want %v\n%s%s%s", receipt.Field("reward"), want, saved(dir, receipt, "trace.json"), saved(dir, receipt, "stderr.log"), saved(dir, receipt, "tests.log"))
	}
}

func episodeDir(receipt canon.Value) string {
	id, _ := receipt.Field("episode_id").Text()
	return filepath.Join("out", id)
}

func saved(dir string, receipt canon.Value, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, episodeDir(receipt), name))
	return string(data)
}

// refuses checks that a command exits with 2 and says all these things.
func refuses(t *testing.T, dir, command string, says ...string) {
	t.Helper()
	contains(t, testenv.Trvs(t, dir, 2, strings.Fields(command)...).Stderr, says...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// inHome runs trvs with a cache of its own.
func inHome(t *testing.T, dir, home string, want int, command string, env ...string) testenv.Result {
	t.Helper()
	t.Cleanup(func() { _ = disk.RemoveAll(filepath.Join(dir, home)) }) // it may hold files of an image's users
	cmd := testenv.Command(t, dir, strings.Fields(command)...)
	cmd.Env = append(append(cmd.Env, "TRVS_HOME="+filepath.Join(dir, home)), env...)
	r := testenv.Run(t, cmd)
	if r.Code != want {
		t.Fatalf("trvs %s: want exit %d, got %s", command, want, r)
	}
	return r
}

// passes returns each task's passes in an evaluation, as "name=n" words.
func passes(evaluation canon.Value) string {
	var words []string
	for _, task := range evaluation.Field("tasks").Items() {
		name, _ := task.Field("name").Text()
		words = append(words, name+"="+task.Field("passes").String())
	}
	return strings.Join(words, " ")
}
