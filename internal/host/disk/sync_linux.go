package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// mostInTurn covers an episode's evidence.
const mostInTurn = 16

// beginWriting does not wait. What it cannot begin, the flush writes, or reports.
func beginWriting(f *os.File) error {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	return nil
}

func syncFileSystem(f *os.File) error { return unix.Syncfs(int(f.Fd())) }
