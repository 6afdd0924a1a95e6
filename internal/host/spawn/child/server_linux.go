package child

import (
	"runtime"
	"syscall"
)

// serve starts a thread that forks new children for trvs, on requests from the socket fd. The thread keeps the rights that
// init has now, and a copy of its mounts, whatever init goes on to give up. Its children start in the folder dir.
//
// It is a thread, and no process, so that no command can end it. seen says that commands will find it in /proc.
func serve(fd int, program, dir string, seen bool) error {
	ready := make(chan error)
	go func() {
		runtime.LockOSThread()
		mounts, err := copyMounts(dir, seen)
		ready <- err
		for body := make([]byte, MaxRequest); err == nil; {
			var n int
			var fds []int
			if n, fds, err = takeRequest(fd, body); err == nil {
				fork(fd, mounts, program, decodeFork(body[:n]), fds)
			}
		}
		select {} // the lifeline ends init
	}()
	return <-ready
}

// fork answers with a descriptor of the new process, since its id means nothing outside this namespace.
func fork(answerFD int, mounts ownMounts, program string, f Fork, fds []int) {
	defer closeEach(fds)
	pidfd := -1
	sys := &syscall.SysProcAttr{
		Setsid: true, PidFD: &pidfd, Cloneflags: uintptr(f.Namespaces), AmbientCaps: f.Capabilities,
		UidMappings: idMaps(f.UIDs), GidMappings: idMaps(f.GIDs), GidMappingsEnableSetgroups: f.Groups,
	}
	if f.Become {
		sys.Credential = &syscall.Credential{Uid: f.UID, Gid: f.GID}
	}
	attr := &syscall.ProcAttr{Env: f.Env, Sys: sys}
	for i, fd := range fds {
		if f.Cgroup && i == len(fds)-1 {
			sys.UseCgroupFD, sys.CgroupFD = true, fd
		} else {
			attr.Files = append(attr.Files, uintptr(fd))
		}
	}
	if err := mounts.forkExec(program, f.Argv, attr); err != nil {
		sendTo(answerFD, failure(Failed, NoStep, err), -1)
		return
	}
	sendTo(answerFD, Report{Kind: Handed}, pidfd)
	_ = syscall.Close(pidfd)
}

func idMaps(lines []IDMap) (maps []syscall.SysProcIDMap) {
	for _, m := range lines {
		maps = append(maps, syscall.SysProcIDMap{ContainerID: m.Inside, HostID: m.Outside, Size: m.Size})
	}
	return maps
}

// takeRequest reads one message, and the descriptors that came with it.
func takeRequest(socket int, body []byte) (n int, fds []int, err error) {
	const mostDescriptors = 253 // the kernel's limit
	var oob [64 + 4*mostDescriptors]byte
	var oobn int
	for err = syscall.EINTR; err == syscall.EINTR; {
		n, oobn, _, _, err = syscall.Recvmsg(socket, body, oob[:], syscall.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return 0, nil, err
	} else if n == 0 {
		return 0, nil, syscall.EPIPE
	}
	if messages, _ := syscall.ParseSocketControlMessage(oob[:oobn]); len(messages) > 0 {
		fds, _ = syscall.ParseUnixRights(&messages[0])
	}
	return n, fds, nil
}

func closeEach(fds []int) {
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
}
