package box

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
)

// fairRoom is what a command may expect to write, or a quarter of a smaller disk. With less, a full disk is the machine's fault.
const fairRoom = 1 << 30

// fairFiles is the same for the number of files, of which a disk may run out first.
const fairFiles = 200_000

// RunUntrusted is [Box.Run] for a command that an agent controls. If that command itself
// fills the disk, it has met its disk limit, whatever the task allows. Its
// largest files are then removed, so that there is room to judge the rest.
func (b *Box) RunUntrusted(ctx context.Context, cmd runner.Command) (runner.Exit, error) {
	const tick = 20 * time.Millisecond // of the clock that stamps files
	var before unix.Statfs_t
	_ = unix.Statfs(b.slot.Dir, &before) // Run reports a failure
	started := time.Now().Add(-tick)
	exit, err := b.Run(ctx, cmd)
	if fault.CodeOf(err) != DiskFull && (err != nil || exit.Ending != runner.DiskLimit || b.NeedRoom(1<<20) == nil) {
		return exit, err
	}
	block := int64(before.Bsize) //nolint:unconvert // its type differs between systems
	files, written := b.writtenSince(started)
	made := uint64(len(files))
	byBytes := written >= min(fairRoom, int64(before.Blocks)*block/4) && written >= int64(before.Bavail)*block/2
	byCount := before.Files > 0 && made >= min(fairFiles, before.Files/4) && made >= before.Ffree/2
	if !byBytes && !byCount {
		return exit, err
	}
	b.sortForRemoval(files, !byBytes)
	bytesLeft, filesLeft := written, made
	for _, f := range files {
		if (byBytes && bytesLeft > written/4 || byCount && filesLeft > made/4) && f.remove() == nil {
			bytesLeft, filesLeft = bytesLeft-f.bytes, filesLeft-1
		}
	}
	exit.Ending = runner.DiskLimit
	return exit, b.NeedRoom(1 << 20)
}

type writtenFile struct {
	path   string
	bytes  int64
	folder bool
}

// remove leaves a folder that is not empty.
func (f writtenFile) remove() error {
	err := os.Remove(f.path)
	if errors.Is(err, fs.ErrPermission) && !f.folder {
		return owner.RemoveAll(f.path)
	}
	return err
}

// writtenSince lists the files and folders that commands changed.
func (b *Box) writtenSince(since time.Time) (files []writtenFile, total int64) {
	linked := map[uint64]bool{}
	_ = owner.WalkDir(b.site.Scratch, func(path string, d fs.DirEntry, err error) error {
		info, missing := owner.Lstat(path)
		if err != nil || missing != nil {
			return nil //nolint:nilerr // what cannot be read is not held against the command
		}
		if d.IsDir() && info.Mode()&0o700 != 0o700 && owner.Of(info).UID == 0 {
			_ = owner.Chmod(path, info.Mode().Perm()|0o700)
		}
		st := info.Sys().(*syscall.Stat_t)
		// A device marks a deletion in a layer, and the folders at the top are the box's own.
		own := d.Type()&fs.ModeDevice != 0 || d.IsDir() && (path == b.site.Scratch || filepath.Dir(path) == b.site.Scratch)
		if !own && changedAt(st) >= since.UnixNano() && !linked[st.Ino] {
			linked[st.Ino] = true
			files, total = append(files, writtenFile{path, st.Blocks * 512, d.IsDir()}), total+st.Blocks*512
		}
		return nil
	})
	return files, total
}

// sortForRemoval puts the files outside the workspace first, and then the largest, or else the smallest and deepest.
func (b *Box) sortForRemoval(files []writtenFile, emptyFirst bool) {
	work := filepath.Join(b.site.Scratch, b.Folder(runner.Work)) + "/"
	inWork := func(f writtenFile) int {
		if strings.HasPrefix(f.path, work) {
			return 1
		}
		return 0
	}
	size := func(f writtenFile) int64 {
		if f.folder {
			return -1 // after what is in it
		}
		return f.bytes
	}
	slices.SortFunc(files, func(x, y writtenFile) int {
		if emptyFirst {
			return cmp.Or(inWork(x)-inWork(y), cmp.Compare(max(0, size(x)), max(0, size(y))), len(y.path)-len(x.path))
		}
		return cmp.Or(inWork(x)-inWork(y), cmp.Compare(size(y), size(x)))
	})
}
