//go:build !amd64

package child

import "syscall"

const sysSeccomp, sysRenameat2, sysProcessVMReadv, sysSetns = syscall.SYS_SECCOMP, syscall.SYS_RENAMEAT2, syscall.SYS_PROCESS_VM_READV, syscall.SYS_SETNS

// Fstatat is the system call.
func Fstatat(dir int, path string, st *syscall.Stat_t, flags int) error {
	return syscall.Fstatat(dir, path, st, flags)
}
