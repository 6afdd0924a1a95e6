// Package users tests images with real users, and machines that have no ids to give them.
package users

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

var withRange = []testenv.IDs{testenv.Root, testenv.UserWithRange}

// place is a folder with an image, image.tar, and a cache of its own.
type place struct {
	*testing.T
	dir   string
	env   []string
	image v1.Image
}

// each runs test in some ways, in a place whose image has the layers that it is given.
func each(t *testing.T, ways []testenv.IDs, layers func(*testing.T) []v1.Layer, test func(place)) {
	testenv.Binary(t)
	testenv.WithIDs(t, func(t *testing.T) {
		p := place{T: t, dir: t.TempDir(), image: it.Image(t, v1.Config{}, layers(t)...)}
		t.Cleanup(func() { _ = disk.RemoveAll(p.path("home")) })
		if err := tarball.WriteToFile(p.path("image.tar"), name.MustParseReference("x:1"), p.image); err != nil {
			t.Fatal(err)
		}
		test(p)
	}, ways...)
}

func owned(uid, gid int, mode int64, e it.Entry) it.Entry {
	e.Uid, e.Gid, e.Mode = uid, gid, mode
	return e
}

// small has a shell, some programs, and files of several users, some of them closed to all others.
func small(t *testing.T) []v1.Layer {
	id, err := os.ReadFile(testenv.Program(t, "/usr/bin/id"))
	if err != nil {
		t.Fatal(err)
	}
	return []v1.Layer{
		it.Tools(t, strings.Fields("sh cat id ls ln mv rm mkdir mkfifo chmod chown stat grep setpriv sleep git")...),
		it.Layer(t,
			it.File("etc/group", "root:x:0:\nstaff:x:50:dev\ndev:x:99:\n"),
			owned(1234, 99, 0o700, it.Dir("home/dev", 0)), owned(1234, 99, 0o600, it.File("home/dev/note", "mine")),
			it.HardLink("home/dev/twin", "home/dev/note"), owned(1234, 99, 0o777, it.Symlink("home/dev/link", "note")),
			owned(7, 8, 0o2750, it.Dir("srv/db", 0)), owned(7, 8, 0o500, it.Dir("srv/db/old", 0)), owned(7, 8, 0, it.File("srv/db/old/rows", "rows")),
			owned(0, 0, 0o600, it.File("srv/secret", "41279")), owned(7, 8, 0o6755, it.File("srv/id", string(id))), owned(1<<20, 1<<20, 0o644, it.File("srv/far", "")),
			it.File("app/answer.sh", "echo 0\n"), it.File("app/lib/a", "a")),
		it.Layer(t, it.HardLink("srv/late", "srv/id")),
	}
}

func debian(t *testing.T) []v1.Layer { return []v1.Layer{it.Debian(t)} }

func (p place) path(name string) string { return filepath.Join(p.dir, name) }

// task writes the task "task", with files in its folder. Its image is the place's, unless it has a Dockerfile.
func (p place) task(keys string, files map[string]string) {
	image := "environment.image = '../image.tar'\n"
	all := map[string]string{}
	for name, text := range files {
		if all["task/"+name] = text; name == "Dockerfile" {
			image = "environment.dockerfile = 'Dockerfile'\n"
		}
	}
	all["task/task.toml"] = "version = 'trvs.task.v1'\ninstructions = 'Do it.'\n" + image + keys
	testenv.WriteFiles(p, p.dir, all)
}

// trvs runs a command, and returns all that it printed.
func (p place) trvs(want int, command string, more ...string) string {
	p.Helper()
	r := p.run(append(strings.Fields(command), more...))
	if r.Code != want {
		p.Fatalf("trvs %s: want exit %d, got %s", command, want, r)
	}
	return r.Stdout + r.Stderr
}

func (p place) run(args []string) testenv.Result {
	cmd := testenv.Command(p, p.dir, args...)
	cmd.Env = append(append(cmd.Env, "TRVS_HOME="+p.path("home")), p.env...)
	return testenv.Run(p, cmd)
}

// scores checks the reward of an agent, which must not fail itself, and returns its episode's folder.
func (p place) scores(want float64, agent ...string) (episode string) {
	p.Helper()
	r := p.run(append(strings.Fields("eval-one task --json -o out"), agent...))
	receipt, err := canon.Parse([]byte(r.Stdout))
	id, _ := receipt.Field("episode_id").Text()
	episode = filepath.Join("out", id)
	code, _ := receipt.Field("execution_facts").Field("agent_process").Field("exit_code").Number()
	if got, ok := receipt.Field("reward").Number(); err != nil || !ok || got != want || code != 0 {
		p.Fatalf("want the reward %v, got %s, and the agent's status %v\n%s%s%s", want, receipt.Field("reward"), code,
			r.Stderr, p.read(episode+"/stderr.log"), p.read(episode+"/tests.log"))
	}
	return episode
}

func script(text string) []string { return []string{"--", "sh", "-exc", text} }

func (p place) read(name string) string {
	data, _ := os.ReadFile(p.path(name))
	return string(data)
}

func (p place) contains(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("want %q in:\n%s", part, text)
		}
	}
}
