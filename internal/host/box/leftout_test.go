package box

import (
	"slices"
	"strconv"
	"testing"

	"github.com/trvs/trvs/internal/host/stack"
)

func TestAnInstalledPackageDoesNotCrowdOutASourceFile(t *testing.T) {
	const installed = 2*MaxNewFiles + 5
	n := newFiles{byFolder: map[string][]stack.Difference{}, left: new(LeftOut)}
	n.add(stack.Difference{Path: "a.py"})
	for i := range installed {
		n.add(stack.Difference{Path: "env/" + strconv.Itoa(i), NewFolder: "env"})
	}
	n.add(stack.Difference{Path: "src/b.py", NewFolder: "src"})
	kept := n.kept()
	if len(kept) != MaxNewFiles || n.left.Count != installed+2-MaxNewFiles {
		t.Errorf("%d files were kept and %d left out", len(kept), n.left.Count)
	}
	for _, path := range []string{"a.py", "src/b.py"} {
		if !slices.ContainsFunc(kept, func(d stack.Difference) bool { return d.Path == path }) {
			t.Errorf("%s was left out", path)
		}
	}
}

func TestAnArtifactIsKeptFirst(t *testing.T) {
	b := &Box{spec: Spec{System: &System{Wanted: []string{"app/out"}}}}
	got := b.byPriority([]stack.Difference{{Path: "app/output"}, {Path: "app/out/model"}, {Path: "usr/lib"}})
	if len(got) != 3 || got[0].Path != "app/out/model" || got[1].Path != "app/output" {
		t.Errorf("got the order %v", got)
	}
}
