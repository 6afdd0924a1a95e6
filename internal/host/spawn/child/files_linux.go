package child

import (
	"runtime"
	"syscall"
)

func init() {
	if role, _ := syscall.Getenv(RoleVariable); role == Files {
		serveFiles()
	}
}

// serveFiles exits when trvs closes the socket, or dies.
func serveFiles() {
	const collectEvery = 10_000 // a child collects no garbage by itself
	message := make([]byte, 4*pathMax)
	for served := 1; ; served++ {
		n, err := syscall.Read(FirstExtraFD, message)
		if err == syscall.EINTR { //nolint:errorlint // package syscall wraps nothing
			continue
		} else if n <= 0 {
			syscall.Exit(0)
		}
		d := decoder{rest: message[:n]}
		call := FileCall{Op: FileOp(d.word()), N: int(d.word()), M: int(d.word()), Path: d.text(), Other: d.text()}
		value, err := 0, error(syscall.ENAMETOOLONG)
		if !d.short {
			value, err = call.do()
		}
		answer(call.Op, value, err)
		if served%collectEvery == 0 || call.Op == MeasureTree {
			runtime.GC()
		}
	}
}

func answer(op FileOp, value int, err error) {
	kind, rights := Ended, []byte(nil)
	if errno, failed := err.(syscall.Errno); failed { //nolint:errorlint // package syscall wraps nothing
		kind, value = Failed, int(errno)
	} else if op == OpenFile {
		rights = syscall.UnixRights(value)
		defer func() { _ = syscall.Close(value) }()
	}
	var e encoder
	e.word(uint64(kind), 0, uint64(value))
	for syscall.Sendmsg(FirstExtraFD, e, rights, nil, 0) == syscall.EINTR {
		continue
	}
}

func (c FileCall) do() (int, error) {
	switch c.Op {
	case OpenFile:
		return syscall.Open(c.Path, c.N|syscall.O_CLOEXEC, uint32(c.M))
	case MakeFolder:
		return 0, syscall.Mkdir(c.Path, uint32(c.N))
	case MakeLink:
		return 0, syscall.Symlink(c.Other, c.Path)
	case MakeHardLink:
		return 0, syscall.Link(c.Other, c.Path)
	case MakeNode:
		return 0, syscall.Mknod(c.Path, uint32(c.N), 0)
	case Move:
		return 0, syscall.Rename(c.Path, c.Other)
	case SetTime:
		at := syscall.NsecToTimespec(int64(c.N))
		return 0, syscall.UtimesNano(c.Path, []syscall.Timespec{at, at})
	case SetMode:
		return 0, syscall.Chmod(c.Path, uint32(c.N))
	case SetOwner:
		return 0, syscall.Lchown(c.Path, c.N, c.M)
	case SetMark:
		return 0, syscall.Setxattr(c.Path, c.Other, []byte("y"), 0)
	case GetMark:
		var value [1]byte
		n, err := syscall.Getxattr(c.Path, c.Other, value[:])
		return int(bit(n == 1 && value[0] == 'y')), err
	case RemoveTree:
		return 0, removePath(c.Path)
	case MeasureTree:
		t := NewTally(int64(c.N))
		t.Walk(c.Path)
		return int(t.Bytes), nil
	}
	return 0, syscall.ENOSYS
}

func removePath(path string) error {
	names := split(path, '/')
	name := names[len(names)-1]
	parent, err := syscall.Open(path[:len(path)-len(name)], oPath|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err == syscall.ENOENT {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(parent) }()
	e := entry{parent: parent}
	if copy(e.name[:], name) == len(e.name) {
		return syscall.ENAMETOOLONG
	}
	return asError(remove(e))
}

// remove descends by descriptor, and follows no link.
func remove(e entry) syscall.Errno {
	const removeFolder = 0x200
	errno := e.call(syscall.SYS_UNLINKAT, 0)
	if errno == syscall.EISDIR {
		dir := e.open(syscall.O_RDONLY)
		var inside syscall.Errno
		eachEntry(dir, func(e entry) bool { inside = remove(e); return inside == 0 })
		_ = syscall.Close(dir)
		if errno = inside; errno == 0 {
			errno = e.call(syscall.SYS_UNLINKAT, removeFolder)
		}
	}
	if errno == syscall.ENOENT {
		return 0
	}
	return errno
}
