package child

import "syscall"

// user is who the command runs as, where the sandbox has a range of ids. Init is then root.
var user *syscall.Credential

// shareStreams lets a process of any user open its own streams again, as through /dev/stdout.
func shareStreams(fds []uintptr) {
	for _, fd := range fds {
		var st syscall.Stat_t
		switch {
		case user == nil || syscall.Fstat(int(fd), &st) != nil:
		case st.Mode&syscall.S_IFMT == syscall.S_IFIFO:
			_ = syscall.Fchmod(int(fd), 0o666)
		case st.Mode&syscall.S_IFMT == syscall.S_IFCHR: // a terminal of its own
			_ = syscall.Fchown(int(fd), int(user.Uid), -1)
		}
	}
}
