package cache

import (
	"os"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
)

func TestLeases(t *testing.T) {
	for keepFree, want := range map[string]string{"1EB": "pulled base running new", "0": "pulled base old running new"} {
		t.Setenv(KeepFreeVariable, keepFree)
		c, err := Open(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		// use enters a lease, takes some layers, and reports whether any had been lost.
		use := func(l *Lease, names ...string) (lost bool) {
			if err := l.Enter(t.Context(), func() { lost = true }); err != nil {
				t.Fatal(err)
			}
			for _, name := range names {
				if _, err := c.Layer(l.In(t.Context()), digest.OfParts(name), Label{}, func(dir string) error { return os.Mkdir(dir, 0o700) }); err != nil {
					t.Fatal(err)
				}
			}
			return lost
		}
		left := func() string {
			var names []string
			for name := range strings.FieldsSeq("pulled base old running new") {
				if c.HasLayer(digest.OfParts(name)) {
					names = append(names, name)
				}
			}
			return strings.Join(names, " ")
		}
		earlier, old, running, next := c.NewLease(), c.NewLease(), c.NewLease(), c.NewLease()
		use(earlier, "pulled")
		earlier.Leave()
		c.idle = nil // as if another process had made it
		use(old, "base", "old")
		use(running, "running")
		use(running)
		running.Leave()
		old.Leave()
		use(next, "base", "new")
		if got := left(); got != want {
			t.Errorf("keeping %s free left %q, want %q", keepFree, got, want)
		}
		if lost := use(old); lost != (keepFree != "0") {
			t.Errorf("keeping %s free, the loss of a layer was reported as %v", keepFree, lost)
		}
		old.Leave()
		next.Leave()
		if _, err := Prune(c.Dir, Policy{}); err != nil || left() != "running" {
			t.Errorf("a prune left %q, %v; want only what a trial is using", left(), err)
		}
		running.Leave()
	}
}

func TestKeepFreeMustBeASize(t *testing.T) {
	t.Setenv(KeepFreeVariable, "plenty")
	if _, err := Open(t.Context(), t.TempDir()); fault.CodeOf(err) != Unusable {
		t.Errorf("got %v, want %s", err, Unusable)
	}
}
