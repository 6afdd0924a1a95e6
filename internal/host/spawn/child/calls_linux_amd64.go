package child

import (
	"syscall"
	"unsafe"
)

// Package syscall lacks these on this architecture.
const sysSeccomp, sysRenameat2, sysProcessVMReadv, sysSetns = 317, 316, 310, 308

// Fstatat is the system call.
func Fstatat(dir int, path string, st *syscall.Stat_t, flags int) error {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	if _, _, errno := syscall.Syscall6(syscall.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(st)), uintptr(flags), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
