package sandbox

import (
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// tie keeps a launch, which is our thread and the init that it starts, on a core
// that no other launch of ours has. The two take turns and wake each other often,
// and a kernel may queue each one behind another trial while this core idles.
//
// The command itself is never tied. A nil tie is a launch that runs anywhere.
type tie struct {
	core   int
	before unix.CPUSet
	undone bool
}

// tiedCores holds the number of each core that a launch has.
var tiedCores sync.Map

// tieToCore ties the calling goroutine until it calls undo. It returns nil if no core is free.
func tieToCore() *tie {
	runtime.LockOSThread()
	t := &tie{}
	var allowed, one unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || !t.claim(&allowed) {
		runtime.UnlockOSThread()
		return nil
	}
	t.before = askedFor(allowed)
	one.Set(t.core)
	if unix.SchedSetaffinity(0, &one) != nil {
		t.undo()
		return nil
	}
	return t
}

// claim takes the core that the kernel chose for this thread, or else the next free one.
func (t *tie) claim(allowed *unix.CPUSet) bool {
	const mostCores = int(unsafe.Sizeof(*allowed)) * 8
	var current uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&current)), 0, 0)
	for i := range mostCores {
		if t.core = (int(current) + i) % mostCores; allowed.IsSet(t.core) {
			if _, taken := tiedCores.LoadOrStore(t.core, nil); !taken {
				return true
			}
		}
	}
	return false
}

// askedFor returns all cores, unless the user has narrowed this thread to the allowed ones.
// The kernel remembers what a thread asks for, and would keep from it the cores that its container gains later.
func askedFor(allowed unix.CPUSet) unix.CPUSet {
	var all, granted unix.CPUSet
	all.Fill()
	if unix.SchedSetaffinity(0, &all) == nil && unix.SchedGetaffinity(0, &granted) == nil && granted == allowed {
		return all
	}
	return allowed
}

// untieCommand plans the step that gives the command all of its caller's cores. If that fails, it does not start.
func (l *launch) untieCommand(t *tie) {
	if t != nil {
		l.add(child.Step{Op: child.Cores, Data: string(unsafe.Slice((*byte)(unsafe.Pointer(&t.before)), unsafe.Sizeof(t.before)))})
	}
}

// undo may be called again.
func (t *tie) undo() {
	if t == nil || t.undone {
		return
	}
	t.undone = true
	_ = unix.SchedSetaffinity(0, &t.before) // it fails only if all those cores are gone, and then the kernel has chosen others
	tiedCores.Delete(t.core)
	runtime.UnlockOSThread()
}
