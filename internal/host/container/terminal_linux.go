package container

import (
	"os"

	"golang.org/x/sys/unix"
)

// passThrough turns off what the terminal outside has done already: echo, signals and line ends.
func passThrough(terminal *os.File) error {
	modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Lflag &^= unix.ECHO | unix.ISIG
	modes.Oflag &^= unix.OPOST
	return unix.IoctlSetTermios(int(terminal.Fd()), unix.TCSETS, modes)
}
