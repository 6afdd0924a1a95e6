// Package running tests services, entrypoints, and what an agent leaves running for the tests.
package running

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
	"github.com/trvs/trvs/internal/testenv/story"
)

// hub stands in for Docker Hub.
var hub string

func TestMain(m *testing.M) { imagetest.Main(m, &hub) }

var (
	layerOnce sync.Once
	layer     v1.Layer
)

// push makes an image with a shell, nginx and Redis, under a name.
func push(t *testing.T, name string, config v1.Config, files ...imagetest.Entry) {
	t.Helper()
	layerOnce.Do(func() {
		layer = imagetest.Tools(t, strings.Fields("sh bash cat head tail wc ls mkdir rm rmdir mv ln grep sleep true pgrep readlink redis-server redis-cli /usr/sbin/nginx")...)
	})
	if layer == nil {
		testenv.Skip(t, "the programs of the test image")
	}
	config.Env = []string{"PATH=/bin"}
	files = append(files, imagetest.File("etc/group", "root:x:0:\ndev:x:99:\n"), imagetest.Dir("app", 0o755))
	imagetest.Push(t, hub+"/library/"+name+":latest", imagetest.Image(t, config, layer, imagetest.Layer(t, files...)))
}

// folder is where a test runs trvs.
type folder struct {
	*testing.T
	dir string
}

func start(t *testing.T, files map[string]string) folder {
	t.Helper()
	story.Sandbox(t)
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, files)
	return folder{t, dir}
}

func eachUser(t *testing.T, test func(*testing.T)) {
	t.Helper()
	t.Parallel()
	testenv.Binary(t)
	testenv.EachUser(t, test)
}

const header = "version = 'trvs.task.v1'\ninstructions = 'Do it.'\n"

// kept is a task in an image whose tests run beside what was left running.
func kept(image, more string) string {
	return header + "subject.folder = '/'\nagent.keep_running = true\nenvironment.image = '" + image + "'\nenvironment.workdir = '/app'\n" +
		"tests.files = 'tests'\ntests.format = 'reward'\ntests.run = ['bash', '/tests/test.sh']\n" + more
}

// graded is a test script whose reward is 1 if all its lines succeed.
func graded(lines string) string {
	return "(\nset -ex\n" + lines + "\n)\nif [ $? = 0 ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n"
}

func (f folder) trvs(want int, command string, args ...string) string {
	f.Helper()
	r := testenv.Trvs(f.T, f.dir, want, append(strings.Fields(command), args...)...)
	return r.Stdout + r.Stderr
}

// scores runs a preset, or else a shell script, as the agent of the task in the folder "task", and returns the episode's folder.
func (f folder) scores(want float64, agent string) string {
	f.Helper()
	args := []string{"eval-one", "task", "-o", "out", "--json", "--", "bash", "-c", agent}
	if agent == "noop" || agent == "solution" {
		args = append(args[:5], "--preset", agent)
	}
	r := testenv.Trvs(f.T, f.dir, 0, args...)
	receipt, err := canon.Parse([]byte(r.Stdout))
	if err != nil {
		f.Fatalf("%s: %v", r, err)
	}
	episode := filepath.Join("out", receipt.Field("episode_id").Str())
	if got, ok := receipt.Field("reward").Number(); !ok || got != want {
		f.Errorf("%s earns %s, want %v\n%s%s", agent, receipt.Field("reward"), want, f.read(episode, "stderr.log"), f.read(episode, "tests.log"))
	}
	return episode
}

func (f folder) read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(f.dir, filepath.Join(path...)))
	return string(data)
}

func (f folder) contains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// replays checks that an episode is closed, or else that it is unavailable for want of its processes.
func (f folder) replays(episode string, closed bool) {
	f.Helper()
	if closed {
		f.trvs(0, "verify-episode", episode)
	} else {
		f.contains(f.trvs(2, "verify-episode", episode), "unavailable", "left running")
	}
}

// rewards returns what a run's journal says of each trial, as "task=reward " or "task=CODE " words.
func rewards(f folder, run string) (words string) {
	for line := range strings.Lines(f.read(run, "journal.jsonl")) {
		entry, _ := canon.Parse([]byte(line))
		said := entry.Field("reward").String()
		if fault, ok := entry.Get("fault"); ok && !fault.IsNull() {
			said = fault.Field("cause").Str()
		}
		words += entry.Field("task").Str() + "=" + said + " "
	}
	return words
}
