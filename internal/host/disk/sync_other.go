//go:build !linux

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Only Linux can begin a file's writes without waiting for them.
const mostInTurn = 0

func beginWriting(*os.File) error { return nil }

func syncFileSystem(f *os.File) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return f.Sync()
}
