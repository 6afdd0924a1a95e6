package sandbox

import (
	"context"
	"encoding/binary"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// diskWatch measures what a command has added to its scratch folder: the blocks
// of each file changed since it started, so that no walk is needed beforehand.
//
// Free space, which is cheap to read but moved by everyone, only says when to walk.
type diskWatch struct {
	scratch    string
	limit      int64
	since      int64 // in nanoseconds
	freeAtWalk int64
	used       int64
	pace       pace
}

func newDiskWatch(scratch string, limit int64) *diskWatch {
	d := &diskWatch{scratch: scratch, limit: limit, since: time.Now().UnixNano()}
	d.freeAtWalk = d.free()
	return d
}

func (d *diskWatch) free() int64 {
	var fs unix.Statfs_t
	_ = unix.Statfs(d.scratch, &fs)
	return int64(fs.Bfree) * fs.Bsize
}

func (d *diskWatch) exceeded(proc procFolder, last bool) bool {
	started, free := time.Now(), d.free()
	suspect := d.used+d.freeAtWalk-free > d.limit/2+d.used/2
	t := child.NewTally(d.since)
	switch {
	case suspect:
	case last:
		t.Budget = 256 // so that ending a command does not cost what its folder holds
	case !d.pace.due():
		return false
	}
	t.Walk(d.scratch)
	if t.Blind && (suspect || !last) {
		t.Bytes = max(t.Bytes, d.measureLocked())
	}
	addDeleted(t, proc)
	d.used, d.freeAtWalk = t.Bytes, free
	d.pace.rest(started, 100)
	return t.Bytes > d.limit
}

// measureLocked walks again when the command has closed a folder to its owner,
// from a user namespace in which we may read all that we own. It returns 0 if it cannot.
func (d *diskWatch) measureLocked() int64 {
	if owner.InUse() {
		return owner.Measure(d.scratch, d.since)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Env = []string{child.RoleVariable + "=" + child.Measure, child.SinceVariable + "=" + strconv.FormatInt(d.since, 10), child.FolderVariable + "=" + d.scratch}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true, Cloneflags: unix.CLONE_NEWUSER, AmbientCaps: []uintptr{unix.CAP_DAC_READ_SEARCH},
		UidMappings: mapToCommand(os.Geteuid()), GidMappings: mapToCommand(os.Getegid()),
	}
	var bytes int64
	out, _ := cmd.Output()
	_, _ = binary.Decode(out, binary.NativeEndian, &bytes)
	return bytes
}

// addDeleted counts files that have no name but are still held open.
func addDeleted(t *child.Tally, proc procFolder) {
	buf := make([]byte, unix.PathMax)
	for _, pid := range proc.commands() {
		for _, fd := range proc.list(pid + "/fd") {
			name := pid + "/fd/" + fd
			n, _ := unix.Readlinkat(int(proc), name, buf)
			target := string(buf[:max(n, 0)])
			inMemory := strings.HasPrefix(target, "/memfd:") || strings.HasPrefix(target, "/dev/")
			var st syscall.Stat_t
			if strings.HasSuffix(target, " (deleted)") && !inMemory && child.Fstatat(int(proc), name, &st, 0) == nil && st.Nlink == 0 {
				t.Add(&st)
			}
		}
	}
}
