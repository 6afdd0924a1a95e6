package verify

import (
	"context"
	"time"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// date orders the modification times of what was laid over the workspace: new
// files, then edits of the subject's own, then hidden files. A new file may be
// something that the agent built before its last edit, and a tool such as make
// must find that stale on every run, whatever the order and speed of writing.
// Maven tells times apart only to the millisecond.
func (t *Tests) date(ctx context.Context, work stack.Stack, changes, hidden tree.Changeset) error {
	now := time.Now()
	for _, e := range changes {
		before, err := t.stage.Subject.Lookup(ctx, e.Path)
		if err != nil {
			return err
		}
		at := now.Add(-2 * time.Millisecond)
		if before.Kind != tree.Gone {
			at = now.Add(-time.Millisecond)
		}
		if err := touch(work, e, at); err != nil {
			return err
		}
	}
	for _, e := range hidden {
		if err := touch(work, e, now); err != nil {
			return err
		}
	}
	return nil
}

func touch(work stack.Stack, e tree.Entry, at time.Time) error {
	// Only the top layer is this box's own.
	n, err := work[:1].Lookup(e.Path)
	if err != nil || !n.Regular() {
		return err
	}
	return owner.Chtimes(n.Path, at)
}
