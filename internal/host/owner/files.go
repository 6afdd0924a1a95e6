package owner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// barred reports whether err is a refusal, and a user of the range owns what stands in the way to one of the paths.
func barred(err error, paths ...string) bool {
	return errors.Is(err, fs.ErrPermission) && slices.ContainsFunc(paths, func(path string) bool {
		for seen := 0; seen < 2 && path != filepath.Dir(path); path = filepath.Dir(path) {
			var st unix.Stat_t
			if unix.Lstat(path, &st) != nil {
				continue
			}
			if seen++; int(st.Uid) != self && st.Uid != 0 {
				m, _ := Range()
				return m != nil && inside(m.UIDs, int(st.Uid)) != 0
			}
		}
		return false
	})
}

// serve is [ask] with the errors of package os.
func serve(op string, call child.FileCall) (int, *os.File, error) {
	if abs, err := filepath.Abs(call.Path); err == nil {
		call.Path = abs
	}
	n, f, err := ask(call)
	if err != nil {
		err = &fs.PathError{Op: op, Path: call.Path, Err: err}
	}
	return n, f, err
}

// again returns err, the result of a direct call, unless the server may do better.
func again(err error, op string, call child.FileCall, others ...string) error {
	if barred(err, append(others, call.Path)...) {
		_, _, err = serve(op, call)
	}
	return err
}

// OpenFile is [os.OpenFile].
func OpenFile(path string, flags int, perm fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, flags, perm)
	if barred(err, path) {
		_, f, err = serve("open", child.FileCall{Op: child.OpenFile, Path: path, N: flags, M: int(perm.Perm())})
	}
	return f, err
}

// Lstat is [os.Lstat].
func Lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if !barred(err, path) {
		return info, err
	}
	_, f, err := serve("lstat", child.FileCall{Op: child.OpenFile, Path: path, N: pathOnly})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// Readlink is [os.Readlink].
func Readlink(path string) (string, error) {
	target, err := os.Readlink(path)
	if !barred(err, path) {
		return target, err
	}
	_, f, err := serve("readlink", child.FileCall{Op: child.OpenFile, Path: path, N: pathOnly})
	if err != nil {
		return "", err
	}
	defer f.Close()
	return readlink(f)
}

// Mkdir is [os.Mkdir].
func Mkdir(path string, perm fs.FileMode) error {
	return again(os.Mkdir(path, perm), "mkdir", child.FileCall{Op: child.MakeFolder, Path: path, N: int(perm.Perm())})
}

// Symlink is [os.Symlink].
func Symlink(target, path string) error {
	return again(os.Symlink(target, path), "symlink", child.FileCall{Op: child.MakeLink, Path: path, Other: target})
}

// Link makes path another name of the file or link at the absolute path target.
func Link(target, path string) error {
	err := os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, target, unix.AT_FDCWD, path, 0))
	return again(err, "link", child.FileCall{Op: child.MakeHardLink, Path: path, Other: target}, target)
}

// Mknod makes a FIFO, or the device 0/0.
func Mknod(path string, mode uint32) error {
	err := os.NewSyscallError("mknod "+path, unix.Mknod(path, mode, 0))
	return again(err, "mknod", child.FileCall{Op: child.MakeNode, Path: path, N: int(mode)})
}

// Rename is [os.Rename], for absolute paths.
func Rename(from, to string) error {
	return again(os.Rename(from, to), "rename", child.FileCall{Op: child.Move, Path: from, Other: to}, to)
}

// Chtimes gives a file one time of access and change.
func Chtimes(path string, at time.Time) error {
	return again(os.Chtimes(path, at, at), "chtimes", child.FileCall{Op: child.SetTime, Path: path, N: int(at.UnixNano())})
}

// Chmod is [os.Chmod].
func Chmod(path string, mode fs.FileMode) error {
	call := child.FileCall{Op: child.SetMode, Path: path, N: int(Bits(mode))}
	if mode&fs.ModeSetgid != 0 && InUse() { // the kernel drops that bit, with no error, for one who is not of the file's group
		if info, _ := Lstat(path); Of(info).GID != 0 {
			_, _, err := serve("chmod", call)
			return err
		}
	}
	return again(os.Chmod(path, mode), "chmod", call)
}

// Bits returns the permissions of a mode as chmod takes them.
func Bits(mode fs.FileMode) (bits uint32) {
	for bit, flag := range specialBits {
		if mode&flag != 0 {
			bits |= 0o1000 << bit
		}
	}
	return bits | uint32(mode.Perm())
}

// Mode is the reverse of [Bits].
func Mode(bits uint32) (mode fs.FileMode) {
	for bit, flag := range specialBits {
		if bits&(0o1000<<bit) != 0 {
			mode |= flag
		}
	}
	return mode | fs.FileMode(bits).Perm()
}

var specialBits = []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

// Lchown gives a file or a link to a user of an image, which clears a file's set-id bits.
// An id past [Last] is nobody's. Before [Range] has given a map, it does nothing.
func Lchown(path string, id ID) error {
	m := found.Load()
	if m == nil {
		return nil
	}
	uid, gid := outside(m.UIDs, id.UID), outside(m.GIDs, id.GID)
	err := os.Lchown(path, uid, gid)
	if errors.Is(err, fs.ErrPermission) {
		_, _, err = serve("lchown", child.FileCall{Op: child.SetOwner, Path: path, N: inside(m.UIDs, uid), M: inside(m.GIDs, gid)})
	}
	return err
}

// Mark gives a folder an attribute with the value "y".
func Mark(dir, attribute string) error {
	err := os.NewSyscallError("setxattr "+dir, unix.Lsetxattr(dir, attribute, []byte("y"), 0))
	return again(err, "setxattr", child.FileCall{Op: child.SetMark, Path: dir, Other: attribute})
}

// Marked reports whether a folder has an attribute with the value "y".
func Marked(dir, attribute string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(dir, attribute, value[:])
	if barred(err, dir) {
		marked, _, _ := serve("getxattr", child.FileCall{Op: child.GetMark, Path: dir, Other: attribute})
		return marked == 1
	}
	return err == nil && n == 1 && value[0] == 'y'
}

// RemoveAll is [os.RemoveAll].
func RemoveAll(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) { // what stands in the way may lie deeper than a path can name
		if m, _ := Range(); m != nil {
			_, _, err = serve("remove", child.FileCall{Op: child.RemoveTree, Path: path})
		}
	}
	return err
}

// Measure returns the bytes below a folder that have changed since that many nanoseconds after 1970, whoever owns them.
func Measure(folder string, since int64) int64 {
	bytes, _, _ := serve("measure", child.FileCall{Op: child.MeasureTree, Path: folder, N: int(since)})
	return int64(bytes)
}

// WalkDir is [filepath.WalkDir]. The Info of an entry may still be refused, so use [Lstat].
func WalkDir(root string, visit fs.WalkDirFunc) error {
	if info, err := Lstat(root); err != nil || !info.IsDir() {
		return filepath.WalkDir(root, visit)
	}
	return fs.WalkDir(folder(root), ".", func(name string, d fs.DirEntry, err error) error {
		return visit(filepath.Join(root, name), d, err)
	})
}

// folder is the file system below a path. Unlike [os.DirFS], it takes names that are not UTF-8.
type folder string

func (f folder) Open(name string) (fs.File, error) {
	return OpenFile(filepath.Join(string(f), name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func (f folder) Stat(name string) (fs.FileInfo, error) { return Lstat(filepath.Join(string(f), name)) }
