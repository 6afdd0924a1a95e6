package sandbox

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// The mechanisms that [runner.Guards] names.
const (
	byCgroup  = "cgroup"
	byRlimit  = "rlimit"
	byWatcher = "watcher"
)

// initThreads is the allowance for init, which the kernel counts with the command.
const initThreads = 8

// limit plans the best guard that this machine has for each limit.
func (l *launch) limit(cgroups func() hierarchies, site runner.Site) {
	limits, w := l.cmd.Limits, &l.watcher
	w.cgroup = &cgroup{}
	if limits.Memory > 0 || limits.Processes > 0 {
		w.cgroup = newCgroup(cgroups(), limits)
		l.enterCgroup(w.cgroup)
	}
	l.add(child.Step{Op: child.Unshare, N: unix.CLONE_NEWCGROUP})
	switch {
	case w.cgroup.memory != "":
		l.guards.Memory = byCgroup
	case limits.Memory > 0:
		// No resource limit will do: Go, Node and the JVM reserve far more than they use.
		l.guards.Memory, w.memory = byWatcher, limits.Memory
	}
	switch {
	case w.cgroup.pids != "":
		l.guards.Processes = byCgroup
	case limits.Processes > 0:
		l.guards.Processes, w.processes = byWatcher, limits.Processes
		// It never binds root, and before 5.14 it counted all of the user's processes.
		if os.Geteuid() != 0 && kernelAtLeast(kernelRelease(), 5, 14) {
			if !l.hasUsers() { // it binds each user alone
				l.guards.Processes = byRlimit
			}
			l.add(child.Step{Op: child.Limit, N: unix.RLIMIT_NPROC, M: uint64(limits.Processes) + 2*initThreads})
		}
	}
	if limits.Disk > 0 {
		l.guards.Disk, w.disk = byWatcher, newDiskWatch(site.Scratch, limits.Disk)
		// One call can allocate a whole disk between two looks. There is room to be seen past the limit.
		l.add(child.Step{Op: child.Limit, N: unix.RLIMIT_FSIZE, M: uint64(limits.Disk) + 1<<20})
	}
	if w.memory > 0 || w.processes > 0 || w.disk != nil {
		l.add(child.Step{Op: child.Share, Path: "/proc"}, child.Step{Op: child.Share, Path: "/dev/shm"})
	}
}

func (l *launch) enterCgroup(c *cgroup) {
	for _, door := range c.doors {
		if c.unified { // being born in a cgroup costs nothing, while moving there takes a global lock
			l.attr.UseCgroupFD, l.attr.CgroupFD = true, int(door.Fd())
			l.later(func() { _ = door.Close() })
		} else {
			l.add(child.Step{Op: child.Join, N: l.pass(door)})
		}
	}
	l.later(c.remove)
}

// watcher looks at a running command from outside, where it cannot be reached.
type watcher struct {
	cgroup            *cgroup
	memory, processes int64 // the limits that no cgroup holds
	disk              *diskWatch
	shared            []*os.File // the sandbox's /proc and /dev/shm
	alarm             *os.File   // a pipe that init writes to when the command needs users
	pace              pace
}

func (w *watcher) look(last bool) runner.Ending {
	if rang(w.alarm) {
		return runner.NeedsUsers
	}
	if limit := w.cgroup.exceeded(); limit != "" || len(w.shared) < 2 {
		return limit
	}
	proc := procFolder(w.shared[0].Fd())
	if (w.memory > 0 || w.processes > 0) && (last || w.pace.due()) {
		started := time.Now()
		limit := w.lookAtProcesses(proc)
		w.pace.rest(started, 10)
		if limit != "" {
			return limit
		}
	}
	if w.disk != nil && w.disk.exceeded(proc, last) {
		return runner.DiskLimit
	}
	return ""
}

func (w *watcher) lookAtProcesses(proc procFolder) runner.Ending {
	pids := proc.commands()
	var threads, resident int64
	for _, pid := range pids {
		// After the name in brackets come the fields from the third on; see proc_pid_stat(5).
		stat := proc.read(pid + "/stat")
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 21 {
			n, _ := strconv.ParseInt(fields[17], 10, 64)
			pages, _ := strconv.ParseInt(fields[21], 10, 64)
			threads, resident = threads+n, resident+pages*int64(os.Getpagesize())
		}
	}
	if w.processes > 0 && threads > w.processes {
		return runner.ProcessLimit
	}
	var shm unix.Statfs_t
	_ = unix.Fstatfs(int(w.shared[1].Fd()), &shm)
	inFiles := int64(shm.Blocks-shm.Bfree) * shm.Bsize
	if w.memory > 0 && resident+inFiles > w.memory && proc.ownMemory(pids, inFiles) > w.memory {
		return runner.MemoryLimit
	}
	return ""
}

// pace keeps a costly look to a fraction of the time.
type pace struct{ next time.Time }

func (p *pace) due() bool { return !time.Now().Before(p.next) }

func (p *pace) rest(started time.Time, times time.Duration) {
	p.next = time.Now().Add(times * time.Since(started))
}

// procFolder is an open /proc.
type procFolder int

// commands returns the ids of all processes but init.
func (p procFolder) commands() (pids []string) {
	for _, name := range p.list(".") {
		if isNumber(name) && name != "1" {
			pids = append(pids, name)
		}
	}
	return pids
}

// ownMemory counts each page once, however many forks share it, and leaves out
// the pages of files, which the kernel can drop.
func (p procFolder) ownMemory(pids []string, inFiles int64) int64 {
	var private, shared int64
	for _, pid := range pids {
		rollup := p.read(pid + "/smaps_rollup")
		private += (field(rollup, "Pss_Anon:") + field(rollup, "SwapPss:")) << 10
		shared += field(rollup, "Pss_Shmem:") << 10
	}
	return private + max(shared, inFiles)
}

func (p procFolder) list(name string) []string {
	fd, err := unix.Openat(int(p), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	dir := os.NewFile(uintptr(fd), name)
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	return names
}

func (p procFolder) read(name string) string {
	fd, err := unix.Openat(int(p), name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	var buf [2048]byte
	n, _ := unix.Read(fd, buf[:])
	_ = unix.Close(fd)
	return string(buf[:max(n, 0)])
}
