package child

import (
	"syscall"
	"unsafe"
)

// guest is a command that a staying init has started.
type guest struct {
	pid, pidfd int
	// control takes its reports. When trvs closes its side, the command is to be killed.
	control int
	killed  bool
	input   syscall.Stat_t
}

// kill ends the command, and those of its process group that share its input, as what a wrapper
// started does. A shell gives another to a job that it puts in the background, and that goes on.
func (g *guest) kill() {
	g.killed = true
	_ = syscall.Kill(g.pid, syscall.SIGKILL)
	for found, pass := true, 0; found && pass < 8; pass++ { // one may have forked meanwhile
		found = false
		for _, p := range processes() {
			var input syscall.Stat_t
			group, _ := syscall.Getpgid(p.pid)
			if group == g.pid && syscall.Stat(string(appendNumber([]byte("/proc/"), uint32(p.pid)))+"/fd/0", &input) == nil &&
				input.Dev == g.input.Dev && input.Ino == g.input.Ino {
				found = syscall.Kill(p.pid, syscall.SIGKILL) == nil || found
			}
		}
	}
}

type pollFD struct {
	fd           int32
	events, seen int16
}

// stay is all that init does after [Stay]: it starts a command for each request on the socket fd,
// which is 0 if none will come, and reaps what they leave. It serves renames for all of them.
//
// A request's descriptors are a socket like init's own, for the spec and the reports, and the three streams.
func stay(fd int) {
	const readable = 1
	parkStreams()
	send(Report{Kind: Starting}, -1)
	if fd == 0 {
		fd = -1
	}
	var guests []guest
	fds := make([]pollFD, 0, 16)
	for {
		guests = reapGuests(guests)
		fds = append(fds[:0], pollFD{fd: int32(listener), events: readable}, pollFD{fd: int32(fd), events: readable})
		for _, g := range guests {
			if g.killed {
				g.control = -1
			}
			fds = append(fds, pollFD{fd: int32(g.control), events: readable}, pollFD{fd: int32(g.pidfd), events: readable})
		}
		// An orphan's end interrupts the wait. The timeout is for one that ends just before it.
		timeout := syscall.Timespec{Nsec: 200e6}
		_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		if fds[0].seen&readable != 0 {
			serveRename()
		}
		for i := range guests {
			if fds[2+2*i].seen != 0 {
				guests[i].kill()
			}
		}
		if fds[1].seen == 0 {
			continue
		}
		var body [1]byte
		if _, got, err := takeRequest(fd, body[:]); err != nil {
			fd = -1
		} else if g, ok := admit(got); ok {
			guests = append(guests, g)
		}
	}
}

// admit starts the command of one request, or reports why it cannot.
func admit(fds []int) (g guest, ok bool) {
	if len(fds) != 4 {
		closeEach(fds)
		return g, false
	}
	g.control, reportFD = fds[0], fds[0]
	for i, fd := range fds[1:] {
		_ = syscall.Dup3(fd, stdinFD+i, syscall.O_CLOEXEC)
	}
	closeEach(fds[1:])
	defer parkStreams()
	spec, err := readSpec(g.control)
	refusal := failure(Failed, NoStep, err)
	if err == nil {
		g.pid, refusal = spec.run()
	}
	if reportFD = controlFD; g.pid == 0 {
		sendTo(g.control, refusal, -1)
		return g, syscall.Close(g.control) != nil
	}
	pidfd, _, _ := syscall.RawSyscall(sysPidfdOpen, uintptr(g.pid), 0, 0)
	g.pidfd, _ = int(pidfd), syscall.Fstat(stdinFD, &g.input)
	return g, true
}

// parkStreams lets go of the streams, but not of their numbers, which the next command's are moved to.
func parkStreams() {
	for fd := stdinFD; fd <= stderrFD; fd++ {
		_ = syscall.Dup3(lifelineFD, fd, syscall.O_CLOEXEC)
	}
}

// reapGuests collects the children that have ended, reports those that were asked for, and returns the others.
func reapGuests(guests []guest) []guest {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return guests
		}
		for i, g := range guests {
			if g.pid == pid {
				sendTo(g.control, ended(status), -1)
				_, _ = syscall.Close(g.control), syscall.Close(g.pidfd)
				guests = append(guests[:i], guests[i+1:]...)
				break
			}
		}
	}
}
