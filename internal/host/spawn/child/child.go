// Package child is the process that stands between trvs and a command: the
// trusted-local runner's supervisor, and the sandbox's init.
//
// It is this same binary, started again, and it takes over in init. Go runs
// inits in dependency order and then by import path, so a package that imports
// only syscall runs before os and time, and so before every library that needs
// them. Keep it so: one more import can put all their start-up in each launch.
//
// The child decides nothing. It follows a [Spec] and sends back [Report]s.
package child

import "syscall"

// RoleVariable, set to one of the roles, turns the binary into a child.
// ProgramVariable tells a keeper where the binary is.
const (
	RoleVariable    = "TRVS_CHILD_ROLE"
	ProgramVariable = "TRVS_CHILD_PROGRAM"
)

// The roles.
const (
	// Keeper starts a Supervisor, and ends the command's tree if that dies. It
	// exists because a command can always kill its parent.
	Keeper = "keeper"
	// Supervisor is the command's parent on the bare machine.
	Supervisor = "supervisor"
	// Init is the command's parent, and process 1, in a sandbox.
	Init = "init"
)

// The descriptors that a child starts with.
const (
	controlFD  = 3 + iota // a socket: the spec comes in, reports go out
	lifelineFD            // a pipe that closes when the command must end, or trvs has died
	stdinFD
	stdoutFD
	stderrFD
	// FirstExtraFD is the first of the descriptors that steps name.
	FirstExtraFD
)

func init() {
	role, _ := syscall.Getenv(RoleVariable)
	switch role {
	case Keeper:
		keep()
	case Supervisor, Init:
		supervise(role)
	}
}

// keep never returns.
func keep() {
	harden()
	adoptOrphans()
	program, _ := syscall.Getenv(ProgramVariable)
	files := make([]uintptr, FirstExtraFD)
	for fd := range files {
		files[fd] = uintptr(fd)
	}
	// Of two equal names in an environment, Go takes the first.
	env := append([]string{RoleVariable + "=" + Supervisor}, syscall.Environ()...)
	pid, err := syscall.ForkExec(program, []string{"trvs-supervisor"},
		&syscall.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		fail(Failed, NoStep, err)
	}
	closeStreams()
	_ = syscall.Close(controlFD)
	go func() {
		awaitLifeline()
		endTree(pid)
	}()
	// A supervisor that its command has stopped would never report.
	for await(pid, syscall.WUNTRACED).Stopped() {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	endTree(pid)
}

// supervise never returns.
func supervise(role string) {
	end := func() { syscall.Exit(0) } // the kernel ends a PID namespace with its init
	if role == Supervisor {
		adoptOrphans()
		end = func() { endTree(syscall.Getpid()) }
	}
	go func() {
		awaitLifeline()
		end()
	}()
	spec, err := readSpec(controlFD)
	if err != nil {
		fail(Failed, NoStep, err)
	}
	harden() // no sooner, since trvs writes our id maps through /proc before it sends the spec
	syscall.Umask(0o022)
	pid, refusal := spec.run()
	if pid == 0 {
		send(refusal, -1)
		syscall.Exit(1)
	}
	closeStreams()
	send(ended(awaitCommand(pid)), -1)
	select {} // trvs takes a last look at what is still running, then cuts the lifeline
}

func ended(status syscall.WaitStatus) Report {
	if status.Signaled() {
		return Report{Kind: Ended, Value: -int(status.Signal())}
	}
	return Report{Kind: Ended, Value: status.ExitStatus()}
}

// await reaps children until it has news of pid.
func await(pid, options int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, options, nil)
		if got == pid {
			return status
		}
		if err != nil && err != syscall.EINTR {
			select {} // endTree has reaped it, and is about to exit
		}
	}
}

func awaitLifeline() {
	var b [1]byte
	for {
		if n, err := syscall.Read(lifelineFD, b[:]); n <= 0 && err != syscall.EINTR {
			return
		}
	}
}

func closeStreams() {
	for fd := stdinFD; fd <= stderrFD; fd++ {
		_ = syscall.Close(fd)
	}
}

// closeOnExec keeps from the command our descriptors, and those that trvs was started with.
func closeOnExec() {
	for fd := controlFD; fd < 1024; fd++ {
		syscall.CloseOnExec(fd)
	}
}

func fail(kind Kind, step int, err error) {
	send(failure(kind, step, err), -1)
	syscall.Exit(1)
}

func failure(kind Kind, step int, err error) Report {
	errno, ok := err.(syscall.Errno) //nolint:errorlint // package syscall wraps nothing
	if !ok {
		errno = syscall.EIO
	}
	return Report{Kind: kind, Step: step, Value: int(errno)}
}

func pause(microseconds int64) {
	timeout := syscall.NsecToTimeval(microseconds * 1000)
	sleep(&timeout)
}
