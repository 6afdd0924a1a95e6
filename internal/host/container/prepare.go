package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// prepare makes the container look as the spec says, and returns the command's user, or nil for root.
// It changes no shared folder but to remove the markers. undo takes the user's settings out again.
func (in *inside) prepare() (user *syscall.Credential, undo func(), err error) {
	var undos []func()
	undo = func() {
		for _, step := range slices.Backward(undos) {
			step()
		}
	}
	for _, l := range in.Links {
		if at := follow(l.Path); at != l.Real && !in.isShared(at) {
			_ = os.Remove(at) // the image's own /tmp is empty
			if os.MkdirAll(filepath.Dir(at), 0o755) == nil && os.Symlink(l.Real, at) == nil {
				undos = append(undos, func() { _ = os.Remove(at) })
			}
		}
	}
	if user, err = in.findUser(); err != nil {
		return nil, undo, err
	}
	err = errors.Join(os.MkdirAll(tempDir, 0o755), os.Chmod(tempDir, 0o777|os.ModeSticky), os.MkdirAll(in.Dir, 0o755))
	if home := follow(in.Home); in.Home != "" && !in.isShared(home) {
		err = errors.Join(err, os.MkdirAll(home, 0o755), give(user, home))
	}
	if in.Cache != "" {
		err = errors.Join(err, os.Chmod(in.Cache, 0o700), give(user, in.Cache))
	}
	for _, f := range in.Files {
		path := f.Path
		if name, rest, _ := strings.Cut(path, "/"); strings.HasPrefix(name, "$") {
			if path = os.Getenv(name[1:]) + "/" + rest; os.Getenv(name[1:]) == "" {
				continue
			}
		}
		if path = follow(path); in.isShared(path) {
			continue
		}
		if was, missing := os.ReadFile(path); missing != nil {
			undos = append(undos, func() { _ = os.Remove(path) })
		} else {
			undos = append(undos, func() { _ = os.WriteFile(path, was, 0o644) })
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.Data, 0o644))
	}
	addLines("/etc/hosts", string(in.Hosts))
	return user, undo, err
}

// give makes a file the user's.
func give(user *syscall.Credential, path string) error {
	if user == nil {
		return nil
	}
	return os.Lchown(path, int(user.Uid), int(user.Gid))
}

func (in *inside) isShared(path string) bool { return toolchain.Within(path, in.Shared...) }

// findUser checks the markers, and returns their owner: root under a rootless engine or Docker Desktop, and else the user's own id.
func (in *inside) findUser() (user *syscall.Credential, _ error) {
	for _, marker := range in.Markers {
		info, err := os.Stat(marker)
		if err != nil {
			return nil, fmt.Errorf("the container does not see this machine's %s, so results would be lost there", filepath.Dir(marker))
		}
		if err := os.Remove(marker); err != nil {
			return nil, fmt.Errorf("the container cannot write in %s: %w", filepath.Dir(marker), errors.Unwrap(err))
		}
		// The last is in the cache, where no folder lends its group.
		owner := info.Sys().(*syscall.Stat_t)
		user = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
	}
	if user == nil || user.Uid == 0 {
		return nil, nil
	}
	if int(user.Uid) == in.UID {
		for _, group := range in.Groups {
			user.Groups = append(user.Groups, uint32(group))
		}
	}
	// Postgres wants its user to have a name.
	id := strconv.Itoa(int(user.Uid))
	passwd, _ := os.ReadFile("/etc/passwd")
	if !slices.ContainsFunc(strings.Split(string(passwd), "\n"), func(line string) bool {
		fields := strings.Split(line, ":")
		return len(fields) > 2 && fields[2] == id
	}) {
		addLines("/etc/passwd", fmt.Sprintf("trvs:x:%d:%d::%s:/bin/sh\n", user.Uid, user.Gid, in.Home))
	}
	return user, nil
}

// addLines does what it can: an engine may keep such a file read-only.
func addLines(file, lines string) {
	if f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		_, _ = f.WriteString(lines)
		_ = f.Close()
	}
}

// follow is [disk.Real] that also follows links to what does not exist.
func follow(path string) string {
	const mostLinks = 40
	for range mostLinks {
		path = disk.Real(path)
		link, rest := path, ""
		target, err := os.Readlink(link)
		for ; err != nil && link != "/"; target, err = os.Readlink(link) {
			link, rest = filepath.Dir(link), filepath.Join(filepath.Base(link), rest)
		}
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		path = filepath.Join(target, rest)
	}
	return path
}
