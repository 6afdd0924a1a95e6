// Package container_test runs trvs in Podman, on images that are made here under the official ones' names.
// Its containers have no network, so all that they reach is reached through the link.
package container_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
)

const (
	apiKey   = "dummy-key-that-no-argv-may-hold"
	npmToken = "dummy-token-that-no-image-may-hold"
)

// rig is a Podman with storage of its own, and a user whose npm mirror is on the loopback.
type rig struct {
	top       string
	env       []string
	downloads atomic.Int32
}

func newRig(t *testing.T) *rig {
	t.Helper()
	testenv.Binary(t)
	podman, root := testenv.Program(t, "podman"), os.Getenv("TRVS_TEST_DEBIAN")
	testenv.Program(t, "runc")
	if root == "" {
		testenv.Skip(t, "a Debian root in TRVS_TEST_DEBIAN, which .ci/install/debian-root makes")
	}
	path := filepath.SplitList(testenv.AgentPath(t, "codex"))
	goRoot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	// Not t.TempDir: Podman takes only a short name for its runroot.
	top, tempErr := os.MkdirTemp("", "trvs-podman-") //nolint:usetesting // see above
	if err != nil || tempErr != nil || os.Chmod(top, 0o755) != nil {
		t.Fatal(err, tempErr)
	}
	r := &rig{top: top}
	// This machine's programs are lent to every container, which spares copying them into images.
	lent := fmt.Sprintf("%q, %q, %q, %q, %q", "/usr/bin/git:/usr/bin/git:ro", "/usr/lib/git-core:/usr/lib/git-core:ro",
		strings.TrimSpace(string(goRoot))+":/usr/local/go:ro", filepath.Dir(path[1])+":/usr/lib/lent/node:ro",
		filepath.Join(path[0], "../lib/node_modules/@openai/codex")+":/usr/lib/lent/codex:ro")
	testenv.WriteFiles(t, top, map[string]string{
		// Without CAP_SYS_RESOURCE, as in some virtual machines, Podman's usual limits cannot be set.
		"containers.conf": fmt.Sprintf("[containers]\ndefault_ulimits = ['nofile=4096:4096', 'nproc=4096:4096']\nnetns = 'none'\nvolumes = [%s]\n"+
			"[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\ntmp_dir = '%s/tmp'\n", lent, top),
		"storage.conf":    fmt.Sprintf("[storage]\ndriver = 'overlay'\ngraphroot = '%[1]s/graph'\nrunroot = '%[1]s/run'\n", top),
		"registries.conf": "[[registry]]\nlocation = 'docker.io'\nblocked = true\n",
		"bin/podman":      fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s/argv\nexec %s \"$@\"\n", top, podman),
		"user/.npmrc":     r.serveNPM(t),
	})
	r.env = []string{
		"PATH=" + top + "/bin:/usr/sbin:/usr/bin:/bin", "HOME=" + top + "/user", "TRVS_HOME=" + top + "/cache", "TRVS_CONTAINER_ENGINE=podman", "TERM=xterm",
		"CONTAINERS_CONF=" + top + "/containers.conf", "CONTAINERS_STORAGE_CONF=" + top + "/storage.conf", "CONTAINERS_REGISTRIES_CONF=" + top + "/registries.conf",
		"OPENAI_API_KEY=" + apiKey, "UNNAMED_SECRET=unnamed",
	}
	t.Cleanup(func() {
		for _, args := range [][]string{{"rm", "--all", "--force", "--time=0"}, {"unshare", "rm", "-rf", top + "/graph"}} {
			cmd := exec.Command(podman, args...)
			cmd.Env = r.env
			_ = cmd.Run() // the second is only for an ordinary user
		}
		_ = exec.Command("umount", top+"/graph/overlay").Run()
		_ = os.RemoveAll(top)
	})
	r.podman(t, "import", "--quiet", "--change=ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin", root, "docker.io/library/golang:latest")
	r.podman(t, "tag", "docker.io/library/golang:latest", "docker.io/library/debian:stable-slim")
	node := imagetest.Archive(t, imagetest.Symlink("usr/local/bin/node", "/usr/lib/lent/node/bin/node"),
		imagetest.File("usr/local/bin/npm", "#!/bin/sh\nexec /usr/lib/lent/node/bin/npm --prefix \"${0%/*}/..\" \"$@\"\n"))
	testenv.WriteFiles(t, top, map[string]string{"node.tar": string(node)})
	r.podman(t, "import", "--quiet", top+"/node.tar", "docker.io/library/node:lts-slim")
	return r
}

// serveNPM serves a package @openai/codex that starts the real program, and returns the settings that lead there.
func (r *rig) serveNPM(t *testing.T) string {
	const manifest = `"name": "@openai/codex", "version": "1.2.3", "bin": {"codex": "codex.sh"}`
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, _ = zipped.Write(imagetest.Archive(t, imagetest.File("package/package.json", "{"+manifest+"}"),
		imagetest.File("package/codex.sh", "#!/bin/sh\nexec node /usr/lib/lent/codex/bin/codex.js \"$@\"\n")))
	_ = zipped.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Header.Get("Authorization") != "Bearer "+npmToken:
			w.WriteHeader(http.StatusUnauthorized)
		case req.URL.Path == "/codex.tgz":
			r.downloads.Add(1)
			_, _ = w.Write(packed.Bytes())
		case req.URL.Path == "/@openai/codex":
			fmt.Fprintf(w, `{"name": "@openai/codex", "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": {%s, "dist": {"tarball": "http://%s/codex.tgz"}}}}`, manifest, req.Host)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("registry=%s/\n//%s/:_authToken=%s\naudit=false\nupdate-notifier=false\n", server.URL, server.Listener.Addr(), npmToken)
}

func (r *rig) podman(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/usr/bin/env", append([]string{"podman"}, args...)...)
	cmd.Env = append(r.env, "PATH=/usr/sbin:/usr/bin:/bin")
	result := testenv.Run(t, cmd)
	if result.Code != 0 {
		t.Fatalf("podman %q: %s", args, result)
	}
	return result.Stdout
}

// calls returns the engine's command lines so far.
func (r *rig) calls() string {
	data, _ := os.ReadFile(r.top + "/argv")
	return string(data)
}

func (r *rig) command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := testenv.Command(t, dir, args...)
	cmd.Env = append(r.env[:len(r.env):len(r.env)], "PWD="+dir)
	return cmd
}

func (r *rig) trvs(t *testing.T, dir string, want int, args ...string) testenv.Result {
	t.Helper()
	result := testenv.Run(t, r.command(t, dir, args...))
	if result.Code != want {
		t.Fatalf("trvs %q: want exit %d, got %s", args, want, result)
	}
	return result
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com"}
	if result := testenv.Run(t, cmd); result.Code != 0 {
		t.Fatal(result)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// taskDir returns a folder with a small task, and a file that no command names.
func taskDir(t *testing.T) string {
	dir := t.TempDir()
	writeTask(t, dir)
	return dir
}

func writeTask(t *testing.T, dir string) {
	testenv.WriteFiles(t, dir, map[string]string{
		"task/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Write done.'\nsubject.path = '../repo'\ntests.run = 'test -f done'\n",
		"repo/README":    "Nothing yet.\n",
		"canary":         "unnamed\n",
	})
}

// writeImageTask writes a task whose image lies beside it. Its tests become another user, and ask the
// user's proxy for a page. It returns the variable that names that proxy, which is on the loopback.
func writeImageTask(t *testing.T, dir string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { fmt.Fprintln(w, "proxied", req.Host) }))
	t.Cleanup(proxy.Close)
	writeTask(t, dir)
	testenv.WriteFiles(t, dir, map[string]string{
		"task/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Write done.'\nsubject.path = '../repo'\nenvironment.image = '../image'\n" +
			"tests.run = 'bash -ex check.sh'\ntests.network = 'internet'\n",
		"repo/check.sh": `test -f done
test "$(setpriv --reuid=1234 id -u)" = 1234
proxy=${HTTP_PROXY#http://}
exec 3<>/dev/tcp/${proxy/:/\/}
printf 'GET http://example.test/ HTTP/1.0\r\nHost: example.test\r\n\r\n' >&3
grep 'proxied example.test' <&3
`})
	images, err := layout.Write(dir+"/image", empty.Index)
	if err == nil {
		err = images.AppendImage(imagetest.Image(t, v1.Config{}, imagetest.Tools(t, "sh", "bash", "grep", "id", "setpriv", "touch")))
	}
	if err != nil {
		t.Fatal(err)
	}
	return "HTTP_PROXY=" + proxy.URL
}
