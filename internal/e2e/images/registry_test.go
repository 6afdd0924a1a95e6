package images

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestASuiteUnderAPullLimit(t *testing.T) {
	dir := start(t, nil)
	var requests, limit atomic.Int32
	registry := imagetest.Handler()
	host := imagetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") && requests.Add(1) > limit.Load() {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	push := func(name, content string) string {
		return imagetest.Push(t, host+"/task-"+name+":1", imagetest.Image(t, v1.Config{}, tools(t), imagetest.Layer(t, imagetest.File("app/name", content))))
	}
	for _, name := range []string{"a", "b", "c"} {
		testenv.WriteFiles(t, dir, map[string]string{"suite/tasks/" + name + "/task.toml": header +
			"subject.folder = '/app'\nenvironment.image = '" + push(name, name) + "'\ntests.run = 'grep -x " + name + " done'\n"})
	}
	eval := func(home string, want int, flags string, wantRequests int32) (canon.Value, string) {
		t.Helper()
		r := inHome(t, dir, home, want, "eval suite -o run -j 1 --json "+flags+" -- cp name done", "TRVS_KEEP_FREE=1EB")
		if got := requests.Swap(0); got != wantRequests {
			t.Errorf("with %q there were %d requests for manifests, want %d", flags, got, wantRequests)
		}
		doc, _ := canon.Parse([]byte(r.Stdout))
		return doc, r.Stderr
	}
	limit.Store(2)
	eval("home", 0, "--dry-run", 0)
	partial, said := eval("home", 1, "", 3)
	contains(t, passes(partial)+said, "a=1 b=1 c=0", "IMAGE_UNAVAILABLE", "limits pulls")

	// The disk is always short, so each task's layer makes way for the next, and is pulled again in the second round.
	whole, _ := eval("home", 0, "-k 2", 1)
	contains(t, passes(whole), "a=2 b=2 c=2")
	if left, _ := filepath.Glob(filepath.Join(dir, "home/layers/*/files/*/app/name")); len(left) != 1 {
		t.Errorf("the cache has the layers %v, want only the last task's", left)
	}
	inHome(t, dir, "home", 0, "verify-run run")

	// A machine that does not know the images finds, in its turn, that a tag has moved.
	requests.Store(0)
	limit.Store(3)
	push("a", "another")
	if err := os.RemoveAll(filepath.Join(dir, "home", "memo")); err != nil {
		t.Fatal(err)
	}
	moved, said := eval("home", 1, "-k 3", 3)
	contains(t, passes(moved)+said, "a=2 b=3 c=3", "the task a has changed")
}
