package child

import "syscall"

// ownMounts is a thread's copy of the mounts that init had before its pivot, which are the machine's.
//
// A thread's root and folder are links in /proc. A command may not follow them, but it can leave a link to one where
// init or a supervisor will look, as for a folder to start in. So the thread is among its own mounts only while it forks.
// One that no command's /proc shows stays among them, and has no descriptors here.
type ownMounts struct {
	own, inits int // descriptors of the two namespaces
	dir        string
}

// copyMounts gives this thread its copy, in which it is in dir. If it is to wait among init's mounts, dir must hold a /proc.
func copyMounts(dir string, wait bool) (m ownMounts, err error) {
	namespace := func(fd *int) {
		if err == nil && wait {
			*fd, err = syscall.Open(dir+"/proc/thread-self/ns/mnt", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		}
	}
	if namespace(&m.inits); err == nil {
		err = syscall.Unshare(syscall.CLONE_FS | syscall.CLONE_NEWNS)
	}
	if namespace(&m.own); err != nil {
		return m, err
	} else if m.dir = dir; wait {
		return m, enterMounts(m.inits)
	}
	return m, syscall.Chdir(dir)
}

// forkExec starts a program among the thread's own mounts.
func (m ownMounts) forkExec(program string, argv []string, attr *syscall.ProcAttr) error {
	if m.own != 0 {
		if err := enterMounts(m.own); err != nil {
			return err
		}
		defer func() {
			if enterMounts(m.inits) != nil {
				syscall.Exit(1)
			}
		}()
		attr.Dir = m.dir
	}
	_, err := syscall.ForkExec(program, argv, attr)
	return err
}

// enterMounts also moves this thread's root and folder to the top of the namespace.
func enterMounts(namespace int) error {
	_, _, errno := syscall.RawSyscall(sysSetns, uintptr(namespace), syscall.CLONE_NEWNS, 0)
	return asError(errno)
}
