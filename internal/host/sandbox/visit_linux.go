package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// A visitor is a command among a session's processes. It has their users, process ids and network, and the very
// mounts of their image and their /dev, so that a pid file, a log, a socket and a lock mean the same to both.
// It has a mount namespace of its own, in which the reserved folders are another site's.
//
// Three things keep the session's processes from those folders:
//   - Landlock lets them trace and signal only each other, so a visitor is not in their /proc, nor is its root.
//   - The reserved folders and those above are mount points for them too. Otherwise they could remove one, which
//     would take the visitor's mount away, and put their own files there.
//   - A visitor's supervisor is forked by a thread of their init, which they cannot reach, nor lead a link through.
//
// A visitor is under no Landlock rules itself, since it could then not see what the processes have open, as ss and lsof
// do. In an image the rules add one thing that matters, that trvs cannot be started through /proc/self/exe and then be
// changed. So the supervisor runs from a read-only mount.

const ownProgram = stage + "/trvs"

// hosting is what a session's launch needs to take visitors.
type hosting struct {
	reserved []string
	requests uint64 // a descriptor
	program  string
}

func (l *launch) expectVisitors(site runner.Site, reserved []string) (*spawn.Server, error) {
	ours, requests, err := l.newServer()
	if err != nil {
		return nil, err
	}
	program, err := programPath(site.Private)
	l.hosting = &hosting{reserved, requests, program}
	return ours, err
}

// programPath returns a path of the running program. If its file was replaced, that is a copy in the folder spare.
func programPath(spare string) (string, error) {
	running, err := os.Open("/proc/self/exe")
	if err != nil {
		return "", err
	}
	defer running.Close()
	name, _ := os.Executable()
	was, _ := running.Stat()
	if is, err := os.Stat(name); err == nil && os.SameFile(was, is) {
		return name, nil
	}
	copied, err := os.CreateTemp(spare, "trvs-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(copied, running)
	if err := errors.Join(err, copied.Chmod(0o555), copied.Close()); err != nil {
		return "", err
	}
	return filepath.Abs(copied.Name())
}

// sharedWithHost returns where a visitor finds a folder of the session's new root, and for any other command its own.
func (l *launch) sharedWithHost(folder string) string {
	if l.visiting == nil {
		return newRoot + folder
	}
	return "." + folder // its supervisor starts there
}

// reserveFolders plans the reserved folders of a session or of a visitor, once the image is mounted.
func (l *launch) reserveFolders() {
	if h := l.hosting; h != nil {
		l.add(child.Step{Op: child.File, Path: ownProgram, N: 0o555}, child.Step{Op: child.Bind, Source: h.program, Path: ownProgram, N: readOnly},
			child.Step{Op: child.Serve, N: h.requests, M: 1, Source: ownProgram, Path: newRoot})
		l.attr.AmbientCaps = append(l.attr.AmbientCaps, unix.CAP_SYS_CHROOT) // to move between mount namespaces
		for _, folder := range h.reserved {
			at := imageRoot
			for name := range strings.SplitSeq(folder, "/") {
				at = path.Join(at, name)
				l.add(child.Step{Op: child.Folder, Path: at}, child.Step{Op: child.Bind, Source: at, Path: at})
			}
		}
	}
	if l.visiting == nil {
		return
	}
	// From here on the session's /proc shows no visitor, nor its command line. This is the same file system.
	l.add(child.Step{Op: child.Mount, Path: l.sharedWithHost("/proc"), N: unix.MS_REMOUNT | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC, Data: "hidepid=ptraceable"})
	// The visitor's own shows all of the session's processes, but for init.
	l.add(child.Step{Op: child.Mount, Path: newRoot + "/proc", N: unix.MS_REMOUNT | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC, Data: "hidepid=off"})
	l.cover("/proc/1", true)
	for _, folder := range l.visiting.launch.hosting.reserved {
		l.add(child.Step{Op: child.Bind, Source: path.Join(newRoot, Root, runner.System, folder), Path: path.Join(imageRoot, folder)})
	}
}

func (s *session) Visit(ctx context.Context, own runner.Site, cmd runner.Command) (runner.Exit, error) {
	if landlockVersion() < landlockRename {
		return runner.Exit{}, fault.New(runner.Unavailable, "this kernel cannot keep the tests' files from processes that were left running: it lacks Landlock 2").
			Then("use Linux 5.19 or later, with landlock in its lsm= setting")
	}
	if s.over() || s.visitors == nil {
		return runner.Exit{}, runner.ErrEnded
	}
	cmd.Network, cmd.Offline = s.network, true
	l := newLaunch(cmd, own)
	l.visiting = s
	return l.run(ctx, s.network.sandbox, own)
}

// asVisitor changes a planned job into one that the session's init forks.
func (l *launch) asVisitor(job *spawn.Job) {
	job.Role, job.Start = child.Supervisor, l.visiting.visitors.Fork
	job.Attr.Cloneflags, job.Attr.UidMappings, job.Attr.GidMappings, job.Attr.Credential = unix.CLONE_NEWNS, nil, nil, nil
}

// networkFiles plans /etc in an image, and returns the files to be written there. A visitor
// leaves them as the session's processes have them, unless it has a way out that those lacked.
func (l *launch) networkFiles() []string {
	switch {
	case l.visiting == nil:
		l.add(child.Step{Op: child.Folder, Path: "/etc"})
		return []string{runner.HostsFile, runner.HostnameFile, runner.ResolvFile}
	case l.cmd.Internet && !l.visiting.launch.cmd.Internet:
		return []string{runner.ResolvFile}
	}
	return nil
}
