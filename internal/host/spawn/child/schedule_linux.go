package child

import (
	"syscall"
	"unsafe"
)

// scheduleAsUsual undoes, for the command to inherit, what trvs tunes for itself and an init.
func scheduleAsUsual() {
	const usualTimerSlack = 50_000 // ns
	_ = prctl(syscall.PR_SET_TIMERSLACK, usualTimerSlack, 0)
	SetTimeSlice(0)
}

// SetTimeSlice gives this thread a time slice, or with 0 the usual one, and leaves its
// policy and niceness. Linux ignores it before 6.12, and a failure costs only speed.
func SetTimeSlice(nanoseconds uint64) {
	var attr struct { // sched_attr, of sched_setattr(2)
		size, policy            uint32
		flags                   uint64
		nice, priority          int32
		slice, deadline, period uint64
	}
	const normal, batch = 0, 3
	_, _, errno := syscall.RawSyscall6(sysSchedGetattr, 0, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0, 0, 0)
	if errno == 0 && (attr.policy == normal || attr.policy == batch) {
		attr.slice = nanoseconds
		_, _, _ = syscall.RawSyscall(sysSchedSetattr, 0, uintptr(unsafe.Pointer(&attr)), 0)
	}
}

func runOn(cores []byte) error {
	_, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, uintptr(len(cores)), uintptr(unsafe.Pointer(&cores[0])))
	return asError(errno)
}
