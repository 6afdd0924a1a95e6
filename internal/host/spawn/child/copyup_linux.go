package child

import (
	"syscall"
	"unsafe"
)

// entry is a name, ended by a NUL, in an open folder.
type entry struct {
	parent int
	name   [256]byte
}

// openAt opens a folder, or returns a negative number.
func openAt(base int, path *byte, flags, resolve uint64) int {
	how := [3]uint64{flags | syscall.O_DIRECTORY | syscall.O_CLOEXEC, 0, resolve}
	fd, _, _ := syscall.Syscall6(sysOpenat2, uintptr(base), uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how), 0, 0)
	return int(fd)
}

func (e entry) open(flags uint64) int {
	return openAt(e.parent, &e.name[0], flags|syscall.O_NOFOLLOW, 0)
}

func (e entry) isFolder() bool { return syscall.Close(e.open(oPath)) == nil }

func (e entry) call(number, argument uintptr) syscall.Errno {
	_, _, errno := syscall.Syscall(number, uintptr(e.parent), uintptr(unsafe.Pointer(&e.name)), argument)
	return errno
}

func rename(from, to entry, flags uintptr) syscall.Errno {
	_, _, errno := syscall.Syscall6(sysRenameat2, uintptr(from.parent), uintptr(unsafe.Pointer(&from.name)),
		uintptr(to.parent), uintptr(unsafe.Pointer(&to.name)), flags, OwnRename)
	return errno
}

// sameMount uses that the kernel compares the mounts before it refuses to rename ".".
func sameMount(a, b entry) bool {
	return rename(entry{a.parent, [256]byte{'.'}}, entry{b.parent, [256]byte{'.'}}, 0) != syscall.EXDEV
}

// copyUp replaces a folder with one that only the top layer has, by moving its
// contents into a new one. If it cannot, it moves them back.
func copyUp(e entry, depth int) (done bool) {
	const maxDepth, removeFolder = 256, 0x200
	old := e.open(syscall.O_RDONLY)
	defer func() { _ = syscall.Close(old) }()
	var st syscall.Stat_t
	if depth > maxDepth || syscall.Fstat(old, &st) != nil {
		return false
	}
	spare := entry{parent: e.parent}
	for try := uint32(0); ; try++ {
		appendNumber(append(spare.name[:0], ".trvs-rename-"...), try)
		if errno := spare.call(syscall.SYS_MKDIRAT, 0o700); errno == 0 {
			break
		} else if errno != syscall.EEXIST {
			return false
		}
	}
	made := spare.open(syscall.O_RDONLY)
	defer func() { _ = syscall.Close(made) }()
	// Another user, who may not open the old folder, could have put one of their own in the spare's place.
	var fresh syscall.Stat_t
	if user != nil && (syscall.Fstat(made, &fresh) != nil || fresh.Uid != 0 || fresh.Mode&0o077 != 0) {
		return false
	}
	_ = syscall.Fchmod(old, st.Mode|0o700)
	kept := made
	if done = moveAll(old, made, depth) && rename(spare, e, 0) == 0; !done {
		moveAll(made, old, depth)
		_ = spare.call(syscall.SYS_UNLINKAT, removeFolder)
		kept = old
	}
	times := [2]syscall.Timespec{st.Atim, st.Mtim}
	_, _, _ = syscall.Syscall6(syscall.SYS_UTIMENSAT, uintptr(kept), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0)
	if user != nil {
		_ = syscall.Fchown(kept, int(st.Uid), int(st.Gid))
	}
	_ = syscall.Fchmod(kept, st.Mode)
	return done
}

func moveAll(from, to, depth int) bool {
	return eachEntry(from, func(e entry) bool { return move(e, entry{to, e.name}, depth) })
}

// eachEntry visits what an open folder holds, and reports whether it read all and each visit succeeded.
func eachEntry(folder int, visit func(entry) bool) bool {
	const lengthAt, nameAt = 16, 19 // in struct linux_dirent64
	var buf [4096]byte
	for {
		n, _, errno := syscall.Syscall(syscall.SYS_GETDENTS64, uintptr(folder), uintptr(unsafe.Pointer(&buf)), uintptr(len(buf)))
		if errno != 0 || n == 0 {
			return errno == 0
		}
		for rest := buf[:n]; len(rest) > 0; {
			length := int(rest[lengthAt]) | int(rest[lengthAt+1])<<8
			e := entry{parent: folder}
			copy(e.name[:], rest[nameAt:length])
			rest = rest[length:]
			if string(e.name[:2]) != ".\x00" && string(e.name[:3]) != "..\x00" && !visit(e) {
				return false
			}
		}
	}
}

func move(from, to entry, depth int) bool {
	errno := rename(from, to, renameNoReplace)
	var closed uint32
	if errno == syscall.EACCES { // a folder must be writable to get another parent
		closed = from.changeMode(syscall.S_IWUSR, 0)
		errno = rename(from, to, renameNoReplace)
	}
	if errno == syscall.EXDEV && copyUp(from, depth+1) {
		errno = rename(from, to, renameNoReplace)
	}
	if errno != 0 {
		to = from
	}
	if closed != 0 {
		to.changeMode(0, closed)
	}
	return errno == 0
}

// changeMode sets and clears bits of a folder's mode, and returns those that it changed.
func (e entry) changeMode(set, unset uint32) uint32 {
	fd := e.open(syscall.O_RDONLY)
	defer func() { _ = syscall.Close(fd) }()
	var st syscall.Stat_t
	if syscall.Fstat(fd, &st) != nil || syscall.Fchmod(fd, st.Mode&^unset|set) != nil {
		return 0
	}
	return st.Mode ^ (st.Mode&^unset | set)
}
