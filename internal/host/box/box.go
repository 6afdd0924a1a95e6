// Package box makes the folders that commands run in: a subject, layers made
// by earlier commands, and a scratch layer on top that only this box sees.
//
// Under a runner that isolates, the layers are stacked, so a box costs the same
// whatever they hold. Under one that does not, they are copied.
package box

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// DiskFull means that a command ran while the machine had no room to write.
const DiskFull fault.Code = "DISK_FULL"

// Spec says what a box starts with.
type Spec struct {
	Name    string     // for people who list the cache
	Subject *tree.Tree // nil leaves the workspace empty
	Git     bool       // make the workspace a repository with one commit
	Tag     string     // the name of a tag on that commit, if any
	Copy    bool       // copy the workspace even where it could be stacked
	Layers  []*Layer   // lowest first
	System  *System    // nil leaves commands the machine's

	asLaid bool // leave the subject's owners as they are
}

// Box is one set of folders. Its methods must be called one at a time.
type Box struct {
	runner runner.Runner
	cache  *cache.Cache
	slot   *cache.Slot
	spec   Spec
	site   runner.Site
	// start is what the box held when it was opened, whether stacked or copied.
	start                stack.Stack
	disregarded, tracked []string
	resident             *Resident
	host                 runner.Session // that its commands visit
}

// Open makes a box, and first any of its layers that the cache lacks.
func Open(ctx context.Context, r runner.Runner, c *cache.Cache, spec Spec) (*Box, error) {
	slot, err := c.Slot()
	if err != nil {
		return nil, err
	}
	b := &Box{runner: r, cache: c, slot: slot, site: runner.Site{
		Scratch: filepath.Join(slot.Dir, "root"), Private: slot.Dir,
	}}
	if err := b.fill(ctx, spec); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close removes the box.
func (b *Box) Close() { b.slot.Release() }

// fill empties the box and sets it up by a spec.
func (b *Box) fill(ctx context.Context, spec Spec) error {
	start, err := b.layers(ctx, spec)
	if err != nil {
		return err
	}
	b.spec, b.start, b.site.Below, b.site.Image = spec, start, nil, spec.System.image()
	if err := disk.RemoveAll(b.site.Scratch); err != nil {
		return err
	}
	if err := tree.Mkdir(b.site.Scratch); err != nil {
		return err
	}
	if !b.runner.Can().StackLayers {
		return start.CopyTo(ctx, b.site.Scratch)
	}
	b.site.Below = start
	if err := b.giveFolders(); err != nil || !spec.Copy {
		return err
	}
	from, err := start.Child(runner.Work)
	if err != nil {
		return err
	}
	to, err := b.Files().Fresh(runner.Work)
	if err != nil {
		return err
	}
	return cmp.Or(from.Dir.CopyTo(ctx, to[0]), b.giveFolders())
}

// Path returns the path at which commands find something under the box's root.
func (b *Box) Path(elem ...string) string {
	if path, ok := b.imagePath(elem); ok {
		return path
	}
	return filepath.Join(append([]string{b.runner.Root(b.site)}, elem...)...)
}

// Files is all that commands see under the box's root.
func (b *Box) Files() stack.Stack { return append(stack.Stack{b.site.Scratch}, b.site.Below...) }

// Work is the workspace.
func (b *Box) Work() (stack.Stack, error) { return b.Files().Mkdirs(b.Folder(runner.Work)) }

// Run runs a command in the box. If the machine let the command down, that is
// an error, so that the command's failure is not taken for its own.
func (b *Box) Run(ctx context.Context, cmd runner.Command) (runner.Exit, error) {
	exit, err := b.launch(ctx, cmd)
	if lost := b.cache.Intact(b.start...); lost != nil {
		return exit, lost
	}
	if err != nil {
		return exit, err
	}
	if exit.Ending == runner.NeedsUsers {
		return exit, owner.Refusal("the tests change their user, as to drop privilege")
	}
	// A command may have removed the root itself, or closed it to its owner.
	if info, err := os.Lstat(b.site.Scratch); err == nil && info.IsDir() {
		_ = os.Chmod(b.site.Scratch, 0o755)
	} else if _, err := (stack.Stack{b.slot.Dir}).Fresh(filepath.Base(b.site.Scratch)); err != nil {
		return exit, err
	}
	if exit.Ending == runner.DiskLimit {
		return exit, nil
	}
	const nearlyNothing = 256 << 10
	return exit, b.NeedRoom(nearlyNothing)
}

// fit makes what a command must find, if an earlier one removed it.
func (b *Box) fit() error {
	for _, dir := range []string{runner.Work, runner.Home, runner.Cache, runner.Temp, runner.IO} {
		// One that only a layer below has is copied up if the command writes there.
		if n, err := b.Files().Child(dir); err == nil && n.Kind == tree.Dir && n.Info.Mode()&0o700 == 0o700 {
			continue
		}
		if _, err := b.Files().Mkdirs(dir); err != nil {
			return err
		}
	}
	return b.fitImage()
}

// NeedRoom returns a [DiskFull] fault if the box's disk has less than that many bytes free.
func (b *Box) NeedRoom(bytes uint64) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(b.slot.Dir, &fs); err != nil {
		return os.NewSyscallError("statfs "+b.slot.Dir, err)
	}
	if fs.Blocks > 0 && fs.Bavail*uint64(fs.Bsize) < bytes || fs.Files > 0 && fs.Ffree < 16 { //nolint:gosec // a block size is positive
		return fault.New(DiskFull, "the disk that holds %s is full: %w", b.cache.Dir, unix.ENOSPC).
			Then("free some space (trvs cache prune can help) or set TRVS_HOME to another disk, then give the command again")
	}
	return nil
}
