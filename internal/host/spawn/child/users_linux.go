package child

import (
	"syscall"
	"unsafe"
)

// powers are the capabilities that init holds once it is disarmed.
var powers uint32

const capChown, capSetgid, capSetuid, capTrace = 1 << 0, 1 << 6, 1 << 7, 1 << 19

func become(uid, gid uint64, groups string) error {
	user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, group := range split(groups, ' ') {
		if group != "" {
			user.Groups = append(user.Groups, uint32(number(group)))
		}
	}
	return nil
}

// disarm leaves init only keep to use, and the command only keep to have. Init holds one more:
// the kernel lets no process renice or trace one that holds more than it does.
func disarm(keep uint64) error {
	for capability := uintptr(0); ; capability++ {
		if keep>>capability&1 != 0 {
			continue
		}
		if err := prctl(syscall.PR_CAPBSET_DROP, capability, 0); err == syscall.EINVAL { //nolint:errorlint // package syscall wraps nothing
			break
		} else if err != nil {
			return err
		}
	}
	if user != nil { // init needs that one to read other users' renames
		powers = uint32(keep) | capTrace
		return setPowers(powers, powers)
	}
	if err := setPowers(uint32(keep), uint32(keep)|capChown); err != nil {
		return err
	}
	const setNoNewPrivs = 38
	return prctl(setNoNewPrivs, 1, 0)
}

// stopTracing is for while a command is started. Its folder and its program may be links
// that an agent made, and must not lead through /proc to what another init holds.
func stopTracing() (resume func()) {
	if powers == 0 {
		return func() {}
	}
	_ = setPowers(powers&^capTrace, powers)
	return func() { _ = setPowers(powers, powers) }
}

// setPowers sets this thread's capabilities. Emptying the inheritable set empties the ambient one.
func setPowers(effective, permitted uint32) error {
	const version3 = 0x20080522
	header := [2]uint32{version3}
	sets := [2]struct{ effective, permitted, inheritable uint32 }{{effective, permitted, 0}}
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	return asError(errno)
}

// status holds the /proc/PID/status of the process whose rename is being served, and groups its groups.
var (
	status [16 << 10]byte
	groups [len(status) / 2]uint32
)

// actAs gives this thread the rights to files that a process has, until [actAsRoot].
// It refuses for one that has another root, and so means other files by its paths. It does not allocate.
func actAs(pid uint32) bool {
	var buf [32]byte
	var ours, theirs syscall.Stat_t
	root := openAt(procFolder, &append(appendNumber(buf[:0], pid), "/root\x00"...)[0], oPath, 0)
	ownRoot := openAt(procFolder, &append(buf[:0], "/\x00"...)[0], oPath, 0)
	same := syscall.Fstat(root, &theirs) == nil && syscall.Fstat(ownRoot, &ours) == nil && ours.Dev == theirs.Dev && ours.Ino == theirs.Ino
	_, _ = syscall.Close(root), syscall.Close(ownRoot)
	name := append(appendNumber(buf[:0], pid), "/status\x00"...)
	fd, _, _ := syscall.Syscall(syscall.SYS_OPENAT, uintptr(procFolder), uintptr(unsafe.Pointer(&name[0])), syscall.O_RDONLY|syscall.O_CLOEXEC)
	n, _ := syscall.Read(int(fd), status[:])
	_ = syscall.Close(int(fd))
	text := status[:max(n, 0)]
	var uids, gids [4]uint32 // the last is the one for files
	var capabilities [1]uint32
	if !same || numbers(text, "\nUid:", 10, uids[:]) < 4 || numbers(text, "\nGid:", 10, gids[:]) < 4 || numbers(text, "\nCapEff:", 16, capabilities[:]) < 1 {
		return false
	}
	count := numbers(text, "\nGroups:", 10, groups[:])
	_, _, errno := syscall.RawSyscall(syscall.SYS_SETGROUPS, uintptr(count), uintptr(unsafe.Pointer(&groups)), 0)
	setFileIDs(uids[3], gids[3])
	return setPowers(capabilities[0]&powers|capSetgid|capSetuid|capTrace, powers) == nil && errno == 0
}

func actAsRoot() {
	setFileIDs(0, 0)
	_ = setPowers(powers, powers)
}

func setFileIDs(uid, gid uint32) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSGID, uintptr(gid), 0, 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, uintptr(uid), 0, 0)
}

// numbers reads the lower 32 bits of each number on the line after label, and returns how many it read.
func numbers(text []byte, label string, base uint32, into []uint32) (count int) {
	for len(text) >= len(label) && string(text[:len(label)]) != label {
		text = text[1:]
	}
	var value uint32
	inNumber := false
	for _, c := range text[min(len(label), len(text)):] {
		switch {
		case c >= '0' && c <= '9':
			value, inNumber = value*base+uint32(c-'0'), true
		case c >= 'a' && c <= 'f':
			value, inNumber = value*base+uint32(c-'a'+10), true
		case inNumber && count < len(into):
			into[count], count, value, inNumber = value, count+1, 0, false
		}
		if c == '\n' {
			break
		}
	}
	return count
}

// alarm is the pipe that is written when a process tries to change its user, or is negative.
var alarm = -1

var alarmByte [1]byte
