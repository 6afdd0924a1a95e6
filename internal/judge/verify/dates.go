package verify

import (
	"context"
	"time"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// date orders the modification times in the workspace: new files that are no code, then new code, then edits
// of the subject's own, then what is hidden or put back. A new file may be something that the agent built before
// its last edit, or from an edit that is undone. A tool such as make must find that stale on every run, whatever
// the order and speed of writing. Maven tells times apart only to the millisecond.
func (t *Tests) date(ctx context.Context, work stack.Stack, changes, hidden tree.Changeset, putBack []string) error {
	now, anyNew := time.Now(), false
	for _, e := range changes {
		before, err := t.stage.Subject.Lookup(ctx, e.Path)
		if err != nil {
			return err
		}
		age := time.Millisecond
		if before.Kind == tree.Gone {
			if anyNew, age = true, 3*time.Millisecond; lang.IsCode(e.Path) {
				age = 2 * time.Millisecond
			}
		}
		if err := touch(work, e.Path, now.Add(-age)); err != nil {
			return err
		}
	}
	for i := 0; anyNew && i < len(putBack); i++ {
		if n, err := work.Lookup(putBack[i]); err != nil {
			return err
		} else if n.Regular() {
			if _, err := work.Raise(putBack[i]); err != nil {
				return err
			}
			hidden = append(hidden, tree.Entry{Path: putBack[i]})
		}
	}
	for _, e := range hidden {
		if err := touch(work, e.Path, now); err != nil {
			return err
		}
	}
	return nil
}

func touch(work stack.Stack, file string, at time.Time) error {
	// Only the top layer is this box's own.
	n, err := work[:1].Lookup(file)
	if err != nil || !n.Regular() {
		return err
	}
	return owner.Chtimes(n.Path, at)
}
