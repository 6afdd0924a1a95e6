package sandbox

import (
	"os"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// The new root is built on one tmpfs. It is mounted over /proc, the one folder
// that is sure to exist and from which nothing is ever shown.
const (
	stage     = "/proc"
	newRoot   = stage + "/root"
	emptyFile = stage + "/empty"
)

const (
	noPrivilege = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly    = unix.MOUNT_ATTR_RDONLY | noPrivilege

	hostname = "trvs"
)

func (l *launch) openStage() {
	l.add(
		child.Step{Op: child.Mount, Path: "/", N: unix.MS_REC | unix.MS_PRIVATE},
		child.Step{Op: child.Mount, Source: "tmpfs", Path: stage, N: unix.MS_NOSUID | unix.MS_NODEV},
		child.Step{Op: child.File, Path: emptyFile, N: 0o444},
		child.Step{Op: child.Folder, Path: newRoot},
		child.Step{Op: child.Bind, Source: newRoot, Path: newRoot},
	)
	l.sealed = append(l.sealed, "")
}

func (l *launch) enterRoot() {
	for _, mount := range l.sealed {
		l.add(child.Step{Op: child.Attributes, Path: newRoot + mount, N: readOnly, Optional: true})
	}
	if l.image != nil {
		l.enterImage()
		return
	}
	l.add(child.Step{Op: child.Pivot, Path: newRoot})
}

// folder makes a folder of the new root, and those above it.
func (l *launch) folder(name string) {
	if !l.made[name] {
		l.folder(path.Dir(name))
		l.made[name] = true
		l.add(child.Step{Op: child.Folder, Path: newRoot + name})
	}
}

func (l *launch) file(name, content string) {
	l.folder(path.Dir(name))
	l.add(child.Step{Op: child.File, Path: newRoot + name, Data: content, N: 0o644})
}

func (l *launch) link(name, target string) {
	l.folder(path.Dir(name))
	l.add(child.Step{Op: child.Link, Path: newRoot + name, Source: target})
}

// cover lays an empty file or folder over one that is shown.
func (l *launch) cover(name string, isDir bool) {
	if !isDir {
		l.add(child.Step{Op: child.Bind, Source: emptyFile, Path: newRoot + name, N: readOnly, Optional: true})
		return
	}
	empty := stage + "/cover" + strconv.Itoa(len(l.steps))
	l.add(child.Step{Op: child.Folder, Path: empty}, child.Step{Op: child.Bind, Source: empty, Path: newRoot + name, Optional: true})
	l.made[name] = true
	l.sealed = append(l.sealed, name)
}

// standIn lays a made-up file over the machine's, or puts a link in a folder that is covered.
func (l *launch) standIn(n node, shown bool) {
	if n.target != "" {
		if slices.Contains(l.sealed, path.Dir(n.path)) {
			l.link(n.path, n.target)
		}
		return
	}
	if !shown {
		l.file(n.path, "")
	}
	made := stage + "/standin" + strconv.Itoa(len(l.steps))
	l.add(child.Step{Op: child.File, Path: made, Data: n.text, N: 0o444}, child.Step{Op: child.Bind, Source: made, Path: newRoot + n.path, N: readOnly, Optional: true})
}

func (l *launch) mountProc(s *system) {
	l.folder("/proc")
	const proc = newRoot + "/proc"
	// The command may not trace init, so hidepid takes init out of its /proc altogether.
	options := "hidepid=ptraceable"
	if l.hasUsers() { // it would hide them from each other too
		options = ""
	}
	l.add(child.Step{Op: child.Mount, Source: "proc", Path: proc, N: unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC, Data: options})
	// Root owns the kernel's files, and could write or chmod them with no
	// capability. Online, those of the machine's network lie under each
	// process's folder, so nothing in /proc stays writable.
	if s.asRoot && l.cmd.Offline {
		for _, name := range s.procShared {
			l.add(child.Step{Op: child.Bind, Source: newRoot + name, Path: newRoot + name, Optional: true})
		}
	}
	for _, secret := range s.procSecrets {
		if !l.cmd.Offline || !within(secret.path, "/proc/sys/net") {
			l.cover(secret.path, secret.isDir)
		}
	}
	if s.asRoot {
		l.add(child.Step{Op: child.Restrict, Path: proc, N: readOnly})
	}
	if s.asRoot && l.cmd.Offline {
		l.add(child.Step{Op: child.Attributes, Path: proc, M: unix.MOUNT_ATTR_RDONLY})
	}
}

func (l *launch) makeDev() {
	for _, name := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		l.file(name, "")
		// A read-only mount lets a device be written, but not its mode or owner.
		l.add(child.Step{Op: child.Bind, Source: name, Path: newRoot + name, N: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID, Optional: true})
	}
	l.link("/dev/fd", "/proc/self/fd")
	for fd, name := range []string{"/dev/stdin", "/dev/stdout", "/dev/stderr"} {
		l.link(name, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	l.link("/dev/ptmx", "pts/ptmx")
	l.folder("/dev/pts")
	l.folder("/dev/shm")
	shm := "mode=1777"
	if l.cmd.Limits.Memory > 0 { // with room to go past the limit, so that it is seen to
		shm += ",size=" + strconv.FormatInt(l.cmd.Limits.Memory+1<<20, 10)
	}
	l.add(
		child.Step{Op: child.Mount, Source: "devpts", Path: newRoot + "/dev/pts", N: unix.MS_NOSUID | unix.MS_NOEXEC, Data: "newinstance,ptmxmode=0666,mode=0620,max=256"},
		child.Step{Op: child.Mount, Source: "tmpfs", Path: newRoot + "/dev/shm", N: unix.MS_NOSUID | unix.MS_NODEV, Data: shm},
	)
}

func (l *launch) makeEtc(s *system) {
	id := strconv.Itoa(commandID)
	l.file("/etc/passwd", "root:x:0:0:root:/root:/bin/sh\n"+
		"agent:x:"+id+":"+id+":agent:"+Root+"/"+runner.Home+":"+s.shell+"\n"+
		"nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n")
	l.file("/etc/group", "root:x:0:\nagent:x:"+id+":\nnogroup:x:65534:\n")
	l.file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	l.file("/etc/hostname", hostname+"\n")
	l.link("/etc/mtab", "/proc/self/mounts")
	hosts := "127.0.0.1 localhost\n127.0.1.1 " + hostname + "\n::1 localhost ip6-localhost\n" + l.network.hostLines()
	if !l.cmd.Offline || l.cmd.Internet {
		hosts += readText("/etc/hosts") + "\n"
		l.file("/etc/resolv.conf", l.resolvConf())
	}
	l.file("/etc/hosts", hosts)
}

// makeSys copies what runtimes count processors by. The real /sys stays out.
func (l *launch) makeSys(s *system) {
	for _, name := range s.sysFolders {
		l.folder(name)
	}
	for _, f := range s.sysFiles {
		l.file(f.path, f.content)
	}
}

// exists reports whether the machine has a file.
func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
