package child

// Package syscall lacks these on this architecture.
const sysSchedSetattr, sysSchedGetattr = 314, 315
