package child

import (
	"syscall"
	"unsafe"
)

// What package syscall lacks. Calls this new have one number on every architecture that we support.
const (
	sysMoveMount        = 429
	sysMountSetattr     = 442
	sysLandlockCreate   = 444
	sysLandlockAddRule  = 445
	sysLandlockRestrict = 446

	atCWD       = ^uintptr(99) // -100
	atRecursive = 0x8000
	oPath       = 0x200000
)

// ruleset is the Landlock ruleset being built.
var ruleset uintptr

// do runs on the main thread, which also forks the command: credentials,
// filters and version 1 cgroups belong to a thread.
func (s Step) do() error {
	switch s.Op {
	case Folder:
		return makeFolder(s.Path)
	case File:
		return replacing(s.Path, func() error { return makeFile(s.Path, s.Data, uint32(s.N)) })
	case Link:
		return replacing(s.Path, func() error { return syscall.Symlink(s.Source, s.Path) })
	case Mount:
		return syscall.Mount(s.Source, s.Path, s.Source, uintptr(s.N), s.Data)
	case Overlay:
		return mountOverlay(s.Path, uintptr(s.N), s.Data)
	case Bind:
		if err := syscall.Mount(s.Source, s.Path, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil || s.N == 0 {
			return err
		}
		return setAttributes(s.Path, atRecursive, s.N, 0)
	case Attach:
		return attach(uintptr(s.N), s.Path)
	case Restrict:
		return setAttributes(s.Path, atRecursive, s.N, 0)
	case Attributes:
		return setAttributes(s.Path, 0, s.N, s.M)
	case Pivot:
		return pivot(s.Path)
	case Hostname:
		return syscall.Sethostname([]byte(s.Data))
	case Loopback:
		return raiseLoopback()
	case Setting:
		return writeSetting(s.Path, s.Data)
	case Netlink:
		if err := askNetlink(s.Data); !s.Optional {
			return err
		}
		return nil
	case Packets:
		return openPackets(int(s.N))
	case Listen:
		return listen(int(s.N))
	case Terminal:
		return openTerminal(uint16(s.N), uint16(s.M))
	case Share:
		fd, err := syscall.Open(s.Path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		return hand(Share, fd, err)
	case Serve:
		return serve(int(s.N), s.Source, s.Path, s.M != 0)
	case Stay:
		stay(int(s.N))
	case Snapshot:
		return snapshot(s.Source, s.Path, int64(s.N))
	case Join:
		// A thread that moves only itself skips a lock that waits out an RCU grace period.
		_, err := syscall.Write(int(s.N), []byte("0"))
		return err
	case Unshare:
		return syscall.Unshare(int(s.N))
	case Limit:
		return lowerLimit(int(s.N), s.M)
	case Become:
		return become(s.N, s.M, s.Data)
	case Alarm:
		alarm = int(s.N)
		return nil
	case Disarm:
		return disarm(s.N)
	case Ruleset:
		return createRuleset(s.N, s.M)
	case Allow:
		return allow(s.Path, s.N)
	case Enforce:
		_, _, errno := syscall.RawSyscall(sysLandlockRestrict, ruleset, 0, 0)
		return asError(errno)
	case Filter:
		return installFilter([]byte(s.Data))
	case Renames:
		return holdRenames([]byte(s.Data))
	}
	return syscall.ENOSYS
}

func mountOverlay(path string, flags uintptr, options string) error {
	// Unless it is volatile, unmounting an overlay syncs the whole file system under it.
	err := syscall.Mount("overlay", path, "overlay", flags, options+",volatile")
	if err == syscall.EINVAL {
		err = syscall.Mount("overlay", path, "overlay", flags, options)
	}
	if err != nil {
		return err
	}
	// An overlay that cannot use its work folder, as on a full disk, is mounted read-only with no error.
	var fs syscall.Statfs_t
	if err := syscall.Statfs(path, &fs); err != nil || fs.Flags&syscall.MS_RDONLY == 0 {
		return err
	}
	return syscall.EROFS
}

func makeFolder(path string) error {
	err := syscall.Mkdir(path, 0o755)
	var st syscall.Stat_t
	if err != syscall.EEXIST || syscall.Lstat(path, &st) != nil {
		return err
	}
	if st.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		return replacing(path, func() error { return syscall.Mkdir(path, 0o755) })
	}
	if st.Mode&0o700 != 0o700 {
		return syscall.Chmod(path, 0o755)
	}
	return nil
}

// replacing calls create, clearing away what an earlier command left in its way.
func replacing(path string, create func() error) error {
	if err := create(); err != syscall.EEXIST { //nolint:errorlint // package syscall wraps nothing
		return err
	}
	if err := syscall.Unlink(path); err != nil {
		// It is a folder, and may not be empty.
		for aside := path + "~"; syscall.Rename(path, aside) != nil; aside += "~" {
			if len(aside) > len(path)+100 {
				return err
			}
		}
	}
	return create()
}

func makeFile(path, data string, mode uint32) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	if data != "" {
		_, err = syscall.Write(fd, []byte(data))
	}
	_ = syscall.Close(fd)
	return err
}

func setAttributes(path string, flags uintptr, set, unset uint64) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	attr := [4]uint64{set, unset}
	_, _, errno := syscall.RawSyscall6(sysMountSetattr, atCWD, uintptr(unsafe.Pointer(name)), flags,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return asError(errno)
}

func attach(fd uintptr, path string) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	const fromEmptyPath = 4
	var empty byte
	_, _, errno := syscall.RawSyscall6(sysMoveMount, fd, uintptr(unsafe.Pointer(&empty)),
		atCWD, uintptr(unsafe.Pointer(name)), fromEmptyPath, 0)
	_ = syscall.Close(int(fd)) // or /proc/self/fd would lead to it after a pivot that leaves it behind
	return asError(errno)
}

// pivot stacks the old root on the new and detaches it, as pivot_root(2) describes.
func pivot(root string) error {
	if err := syscall.Chdir(root); err != nil {
		return err
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := syscall.Unmount(".", syscall.MNT_DETACH); err != nil {
		return err
	}
	return syscall.Chdir("/")
}

func lowerLimit(resource int, to uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	to = min(to, limit.Max)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: to, Max: to})
}

func createRuleset(rights, scopes uint64) error {
	attr := [3]uint64{rights, 0, scopes}
	fd, _, errno := syscall.RawSyscall(sysLandlockCreate, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	ruleset = fd
	return asError(errno)
}

func allow(path string, rights uint64) error {
	fd, err := syscall.Open(path, oPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	const pathBeneath = 1
	rule := struct {
		rights uint64
		fd     int32
	}{rights, int32(fd)}
	_, _, errno := syscall.RawSyscall6(sysLandlockAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	_ = syscall.Close(fd)
	return asError(errno)
}

func filterOf(program []byte) syscall.SockFprog {
	return syscall.SockFprog{
		Len:    uint16(len(program) / syscall.SizeofSockFilter),
		Filter: (*syscall.SockFilter)(unsafe.Pointer(&program[0])),
	}
}

func installFilter(program []byte) error {
	const modeFilter = 2
	prog := filterOf(program)
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, uintptr(unsafe.Pointer(&prog)))
	return asError(errno)
}
