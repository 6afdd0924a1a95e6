package box

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/tree"
)

// Resident says how a box's commands share one [runner.Session], in which what they leave goes on running.
type Resident struct {
	Network runner.Network
	// Reserved are the folders of the image that visitors have their own of.
	Reserved []string
	// Boot, if set, is called when the first session has opened.
	Boot func(context.Context, runner.Session) error

	session runner.Session
	scratch string // the session's, while the box shows a copy
}

// Reside has the box's commands run in one session, which takes its mounts and limits from the first.
// From then until [Box.Stop] or [Box.Snapshot], the box's files must be neither read nor edited.
func (b *Box) Reside(r Resident) { b.resident = &r }

// Running returns the box's session, or nil if it has none just now.
func (b *Box) Running() runner.Session {
	if b.resident == nil {
		return nil
	}
	return b.resident.session
}

// Session returns the session of a box that resides, and first opens it under the policy of cmd if need be.
func (b *Box) Session(ctx context.Context, cmd runner.Command) (_ runner.Session, err error) {
	r := b.resident
	if err := b.dropSnapshot(); err != nil || r.session != nil {
		return r.session, err
	}
	if err := b.fit(); err != nil {
		return nil, err
	}
	if r.session, err = r.Network.Open(ctx, b.site, cmd, r.Reserved); err != nil || r.Boot == nil {
		return r.session, err
	}
	if err := r.Boot(ctx, r.session); err != nil {
		b.Stop()
		return nil, err
	}
	r.Boot = nil
	return r.session, nil
}

// Stop ends all that the box's commands left running.
func (b *Box) Stop() {
	if session := b.Running(); session != nil {
		session.Close()
		b.resident.session = nil
	}
}

// Snapshot makes the box show its files as they are now, until the next command. Its processes go on, and do not see the copy.
func (b *Box) Snapshot(ctx context.Context) error {
	r, copied := b.resident, filepath.Join(b.slot.Dir, "snapshot")
	if err := r.session.Snapshot(ctx, copied, tree.MaxChangedFile); err != nil {
		b.Stop()
		return errors.Join(err, disk.RemoveAll(copied))
	}
	r.scratch, b.site.Scratch = b.site.Scratch, copied
	return nil
}

// Copied reports whether the box shows a snapshot.
func (b *Box) Copied() bool { return b.resident != nil && b.resident.scratch != "" }

func (b *Box) dropSnapshot() error {
	r, copied := b.resident, b.site.Scratch
	if r.scratch == "" {
		return nil
	}
	b.site.Scratch, r.scratch = r.scratch, ""
	return disk.RemoveAll(copied)
}

// Visit has the box's commands run among the processes and files of a session, with only the reserved folders from this box.
func (b *Box) Visit(host runner.Session) { b.host = host }

// launch runs a command alone, in the box's session, or as a visitor.
func (b *Box) launch(ctx context.Context, cmd runner.Command) (exit runner.Exit, err error) {
	if b.resident == nil {
		if err := b.fit(); err != nil {
			return exit, err
		} else if b.host != nil {
			return b.host.Visit(ctx, b.site, cmd)
		}
		return b.runner.Run(ctx, b.site, cmd)
	}
	for range 2 { // earlier commands may have brought the session down
		var session runner.Session
		if session, err = b.Session(ctx, cmd); err != nil {
			return exit, err
		}
		if exit, err = session.Run(ctx, cmd); !errors.Is(err, runner.ErrEnded) {
			break
		}
		b.Stop()
	}
	if b.NeedRoom(1<<20) != nil { // files may have to be removed
		b.Stop()
	}
	return exit, err
}
