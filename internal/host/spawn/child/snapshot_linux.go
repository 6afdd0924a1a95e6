package child

import (
	"syscall"
	"unsafe"
)

// snapshot copies the upper folder of an overlay in which processes may still be writing. Each name is opened
// once, relative to its open folder and never through a link, so whatever they swap meanwhile, nothing from
// outside is copied. Of a file that is larger than largest only the size is kept. One with
// several names is copied once, as it counts once against the limit on disk.
func snapshot(from, to string, largest int64) error {
	if err := syscall.Mkdir(to, 0o755); err != nil {
		return err
	}
	var ends [2]int
	for i, path := range []string{from, to} {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		ends[i] = fd
	}
	c := copier{largest: largest, buf: make([]byte, 8<<10), top: ends[1], copies: map[uint64][]byte{}}
	return c.folder(ends[0], ends[1], 0)
}

type copier struct {
	largest int64
	buf     []byte
	top     int
	path    []byte            // of the entry being copied, from top
	copies  map[uint64][]byte // by inode, the paths of files with several names
}

func (c *copier) folder(from, to, depth int) error {
	const mostNames = 1 << 22 // a folder may grow as fast as it is read
	var names []string
	for len(names) < mostNames {
		n, _ := syscall.ReadDirent(from, c.buf)
		if n <= 0 {
			break
		}
		_, _, names = syscall.ParseDirent(c.buf[:n], -1, names)
	}
	for _, name := range names {
		// Any other failure is that of a name that has just changed.
		switch err := c.entry(from, to, name, depth); err {
		case syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EROFS, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE: //nolint:errorlint // package syscall wraps nothing
			return err
		}
	}
	return nil
}

func (c *copier) entry(from, to int, name string, depth int) error {
	const maxDepth, noFollow = 2048, 0x100 // no path reaches further
	above := len(c.path)
	c.path = append(append(c.path, '/'), name...)
	defer func() { c.path = c.path[:above] }()
	var st syscall.Stat_t
	err := Fstatat(from, name, &st, noFollow)
	switch kind := st.Mode & syscall.S_IFMT; {
	case err != nil || kind == syscall.S_IFDIR && depth >= maxDepth:
		return err
	case kind == syscall.S_IFREG || kind == syscall.S_IFDIR:
		return c.opened(from, to, name, depth)
	case kind == syscall.S_IFLNK:
		err = c.link(from, to, name)
	default: // a FIFO, a socket, or the device that marks a deletion
		if err = syscall.Mknodat(to, name, st.Mode, 0); err == nil {
			err = syscall.Fchmodat(to, name, st.Mode&0o7777, 0)
		}
	}
	if err != nil {
		return err
	}
	return syscall.Fchownat(to, name, int(st.Uid), int(st.Gid), noFollow)
}

func (c *copier) link(from, to int, name string) error {
	path, err := syscall.BytePtrFromString(name)
	if err != nil {
		return err
	}
	target := unsafe.Pointer(&c.buf[0])
	n, _, errno := syscall.Syscall6(syscall.SYS_READLINKAT, uintptr(from), uintptr(unsafe.Pointer(path)), uintptr(target), uintptr(len(c.buf)-1), 0, 0)
	if errno == 0 {
		c.buf[n] = 0
		_, _, errno = syscall.Syscall(syscall.SYS_SYMLINKAT, uintptr(target), uintptr(to), uintptr(unsafe.Pointer(path)))
	}
	return asError(errno)
}

// opened copies a file or a folder.
func (c *copier) opened(from, to int, name string, depth int) error {
	const flags = syscall.O_NOFOLLOW | syscall.O_NONBLOCK | syscall.O_CLOEXEC
	source, err := syscall.Openat(from, name, syscall.O_RDONLY|flags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(source) }()
	var st syscall.Stat_t
	if err := syscall.Fstat(source, &st); err != nil {
		return err
	}
	if first := c.copies[st.Ino]; first != nil && st.Nlink > 1 {
		return c.nameAgain(first, to, name)
	}
	isFolder, how := st.Mode&syscall.S_IFMT == syscall.S_IFDIR, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL
	if isFolder {
		how, err = syscall.O_RDONLY, syscall.Mkdirat(to, name, 0o700)
	}
	if err != nil {
		return err
	}
	made, err := syscall.Openat(to, name, how|flags, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(made) }()
	if isFolder {
		if err = c.opacity(source, made); err == nil {
			err = c.folder(source, made, depth+1)
		}
	} else {
		if st.Nlink > 1 && len(c.path) < pathMax {
			c.copies[st.Ino] = []byte(string(c.path[1:]) + "\x00")
		}
		err = c.contents(source, made, st.Size)
	}
	if err == nil {
		err = syscall.Fchown(made, int(st.Uid), int(st.Gid))
	}
	if err != nil {
		return err
	}
	return syscall.Fchmod(made, st.Mode&0o7777)
}

// nameAgain gives another name to the copy at the path first.
func (c *copier) nameAgain(first []byte, to int, name string) error {
	second, err := syscall.BytePtrFromString(name)
	if err != nil {
		return err
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_LINKAT, uintptr(c.top), uintptr(unsafe.Pointer(&first[0])), uintptr(to), uintptr(unsafe.Pointer(second)), 0, 0)
	return asError(errno)
}

// opacity copies the mark of a folder that hides those below it.
func (c *copier) opacity(from, to int) error {
	name, value := unsafe.Pointer(unsafe.StringData("user.overlay.opaque\x00")), unsafe.Pointer(&c.buf[0])
	n, _, errno := syscall.Syscall6(syscall.SYS_FGETXATTR, uintptr(from), uintptr(name), uintptr(value), uintptr(len(c.buf)), 0, 0)
	if errno != 0 {
		return nil
	}
	_, _, errno = syscall.Syscall6(syscall.SYS_FSETXATTR, uintptr(to), uintptr(name), uintptr(value), n, 0, 0)
	return asError(errno)
}

// contents leaves holes as they are, since a sparse file costs its maker nothing. What no path can name is never read.
func (c *copier) contents(from, to int, size int64) error {
	const seekData, seekHole = 3, 4
	for at := int64(0); at < size && size <= c.largest && len(c.path) < pathMax; {
		start, err := syscall.Seek(from, at, seekData)
		if err != nil || start >= size {
			break
		}
		end, _ := syscall.Seek(from, start, seekHole)
		if _, err := syscall.Seek(to, start, 0); err != nil {
			return err
		}
		n, err := syscall.Sendfile(to, from, &start, int(max(0, min(end, size)-start)))
		if err != nil && err != syscall.EINTR {
			return err
		} else if n == 0 {
			break
		}
		at = start
	}
	return syscall.Ftruncate(to, size)
}
