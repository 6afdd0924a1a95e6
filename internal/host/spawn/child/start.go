package child

import "syscall"

// run does the spec's steps and starts its command. If it cannot, it returns no process id, and why.
func (spec Spec) run() (int, Report) {
	for i, step := range spec.Steps {
		if err := step.do(); err != nil && (!step.Optional || err != syscall.ENOENT) { //nolint:errorlint // package syscall wraps nothing
			return 0, failure(Failed, i, err)
		}
	}
	defer stopTracing()()
	return start(spec)
}

// start starts the command in a process group of its own.
func start(spec Spec) (int, Report) {
	attr := &syscall.ProcAttr{
		Env:   spec.Env,
		Files: []uintptr{stdinFD, stdoutFD, stderrFD},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Credential: user},
	}
	shareStreams(attr.Files)
	if spec.Terminal {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, stdinFD, syscall.TIOCSCTTY, 0); errno != 0 {
			return 0, failure(Failed, NoStep, errno)
		}
		attr.Sys.Foreground, attr.Sys.Ctty = true, stdinFD
	}
	if err := syscall.Chdir(spec.Dir); err != nil {
		return 0, failure(NoFolder, NoStep, err)
	}
	program, err := lookUp(spec.Argv[0], spec.Env)
	if err != nil {
		return 0, failure(NoProgram, NoStep, err)
	}
	// This goes first, since the command may kill us before we can say more.
	send(Report{Kind: Starting}, -1)
	for try := 0; ; try++ {
		pid, err := syscall.ForkExec(program, spec.Argv, attr)
		switch {
		case err == nil:
			return pid, Report{}
		case err == syscall.ETXTBSY && try < 100:
			// A program just written stays open in any fork of its writer, until that execs.
			pause(2000)
		case err == syscall.EAGAIN, err == syscall.ENOMEM, err == syscall.EMFILE, err == syscall.ENFILE:
			return 0, failure(Failed, NoStep, err)
		default:
			return 0, failure(NoProgram, NoStep, err)
		}
	}
}

// lookUp finds a program as execvp does, in the PATH of env.
func lookUp(name string, env []string) (string, error) {
	if name == "" {
		return "", syscall.ENOENT
	}
	if len(split(name, '/')) > 1 {
		return name, nil
	}
	path := "/bin:/usr/bin"
	for _, pair := range env {
		if len(pair) >= 5 && pair[:5] == "PATH=" {
			path = pair[5:]
		}
	}
	why := syscall.ENOENT
	for _, dir := range split(path, ':') {
		if dir == "" {
			dir = "."
		}
		file := dir + "/" + name
		var st syscall.Stat_t
		if syscall.Stat(file, &st) != nil || st.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			continue
		}
		const executable = 1
		if syscall.Access(file, executable) == nil {
			return file, nil
		}
		why = syscall.EACCES
	}
	return "", why
}

func split(s string, separator byte) []string {
	var parts []string
	from := 0
	for i := range len(s) {
		if s[i] == separator {
			parts = append(parts, s[from:i])
			from = i + 1
		}
	}
	return append(parts, s[from:])
}
