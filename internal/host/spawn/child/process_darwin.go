package child

import "syscall"

// adopts is false because macOS gives every orphan to launchd.
const adopts = false

func adoptOrphans() {}

func harden() { closeOnExec() }

func awaitCommand(pid int) syscall.WaitStatus { return await(pid, 0) }

func sleep(timeout *syscall.Timeval) { _ = syscall.Select(0, nil, nil, nil, timeout) }

func stopTracing() (resume func()) { return func() {} }

func (Step) do() error { return syscall.ENOSYS }

// The layout of struct kinfo_proc. A test holds these to x/sys/unix when it compiles.
const (
	kinfoSize   = 648
	kinfoState  = 36
	kinfoPID    = 40
	kinfoParent = 560
)

func processes() []process {
	var rows string
	for range 10 { // the table may grow between asking its size and reading it
		var err error
		if rows, err = syscall.Sysctl("kern.proc.all"); err == nil {
			break
		}
	}
	rows += "\x00" // Sysctl drops a final zero
	var table []process
	for ; len(rows) >= kinfoSize; rows = rows[kinfoSize:] {
		const zombie = 5
		pid := int32At(rows, kinfoPID)
		if pid == 0 || rows[kinfoState] == zombie {
			continue
		}
		session, _ := syscall.Getsid(pid)
		table = append(table, process{pid: pid, parent: int32At(rows, kinfoParent), session: session})
	}
	return table
}

func int32At(s string, i int) int {
	return int(s[i]) | int(s[i+1])<<8 | int(s[i+2])<<16 | int(s[i+3])<<24
}
