//go:build !amd64

package child

import "syscall"

const sysSchedSetattr, sysSchedGetattr = syscall.SYS_SCHED_SETATTR, syscall.SYS_SCHED_GETATTR
