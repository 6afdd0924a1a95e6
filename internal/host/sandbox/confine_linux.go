package sandbox

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// confine plans the last steps, after which init can do no more than the command.
func (l *launch) confine() error {
	program := seccompProgram
	if l.hasUsers() || l.watchesUsers() {
		program = programWithChroot
	}
	filter, err := program()
	if err != nil {
		return (&lack{what: "there is no seccomp filter for this processor: " + err.Error(), fix: "use an x86-64 or arm64 machine"}).fault()
	}
	// A limit of 1 is the kernel's sign not to pipe a core dump to the machine's handler either.
	l.add(child.Step{Op: child.Limit, N: unix.RLIMIT_CORE, M: 1})
	if l.hasUsers() {
		defer l.disarm() // filters take privilege where set-uid programs are to work
	} else {
		l.disarm()
	}
	if err := l.pretend(); err != nil {
		return err
	}
	l.landlock(landlockVersion())
	l.add(child.Step{Op: child.Filter, Data: filter})
	l.guards.Seccomp = true
	return l.holdRenames()
}

// The Landlock versions that brought what we use.
const (
	landlockRename   = 2 // before it, no file could move between folders
	landlockTruncate = 3
	landlockScopes   = 6
	landlockSockets  = 9
)

var landlockVersion = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

// landlock stands behind the read-only mounts, and closes what they leave open:
// the FIFOs and sockets in them, and, online, the machine's abstract sockets.
func (l *launch) landlock(version int) {
	if version < landlockRename || l.visiting != nil {
		return
	}
	var scopes uint64
	rights := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO)
	if version >= landlockTruncate {
		rights |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= landlockScopes {
		scopes = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	handled := rights | unix.LANDLOCK_ACCESS_FS_EXECUTE
	if version >= landlockSockets {
		handled |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX // granted nowhere: the command's own sockets need no grant
	}
	l.add(child.Step{Op: child.Ruleset, N: handled, M: scopes})
	// A command that is a link to /proc/self/exe would be our own file, on the machine's writable mount.
	l.add(child.Step{Op: child.Allow, Path: "/", N: unix.LANDLOCK_ACCESS_FS_EXECUTE})
	for _, folder := range l.writable(Root, "/tmp", "/dev", "/proc") { // /var/tmp is the same folder as /tmp
		l.add(child.Step{Op: child.Allow, Path: folder, N: rights})
	}
	l.add(child.Step{Op: child.Enforce})
	l.guards.Landlock = true
}

// lastKnownCall is the newest system call that these rules were written with
// in mind. Later ones, such as setxattrat, are absent, as on an older kernel.
const lastKnownCall = unix.SYS_MSEAL

// seccompRules refuse what no build or test needs and what would widen the
// kernel's surface, undo the mounts, or let the scratch folder lie.
func seccompRules(chroot bool) []seccomp.SyscallGroup {
	const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	rules := []seccomp.SyscallGroup{
		refuse(unix.EPERM, "setns", "mount", "umount2", "pivot_root", "open_tree", "move_mount", "mount_setattr",
			"fsopen", "fsconfig", "fsmount", "fspick", "open_by_handle_at", "quotactl", "quotactl_fd", "fanotify_init",
			"bpf", "perf_event_open", "userfaultfd", "syslog", "acct", "swapon", "swapoff", "reboot", "vhangup",
			"kexec_load", "kexec_file_load", "init_module", "finit_module", "delete_module", "iopl", "ioperm", "modify_ldt"),
		// Programs fall back from these when they are absent. A filter cannot see
		// the flags of clone3, nor what io_uring is asked to do.
		refuse(unix.ENOSYS, "clone3", "io_uring_setup", "io_uring_enter", "io_uring_register", "add_key", "request_key", "keyctl"),
		// Attributes and whiteouts are how a layer says that files below it are gone.
		refuse(unix.ENOTSUP, "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
		refuseIf(unix.EPERM, "mknod", anyBit(1, unix.S_IFCHR)),
		refuseIf(unix.EPERM, "mknodat", anyBit(2, unix.S_IFCHR)),
		refuseIf(unix.EPERM, "renameat2", anyBit(4, unix.RENAME_WHITEOUT)),
		refuseIf(unix.EPERM, "clone", anyBit(0, newNamespaces)),
		refuseIf(unix.EPERM, "unshare", anyBit(0, newNamespaces|unix.CLONE_NEWTIME)),
		// Init is of the command's user, who could otherwise give it a limit that kills it.
		refuseIf(unix.EPERM, "prlimit64", differs(0, 0), differs(2, 0)),
		// Some other families, such as vsock, pass through a network namespace.
		refuseIf(unix.EAFNOSUPPORT, "socket", differs(0, unix.AF_UNIX), differs(0, unix.AF_INET), differs(0, unix.AF_INET6), differs(0, unix.AF_NETLINK)),
		refuseIf(unix.EAFNOSUPPORT, "socketpair", differs(0, unix.AF_UNIX)),
	}
	if !chroot { // sshd needs it, and there is nothing above the sandbox's root to climb to
		rules = append(rules, refuse(unix.EPERM, "chroot"))
	}
	return rules
}

func refuse(errno unix.Errno, names ...string) seccomp.SyscallGroup {
	group := seccomp.SyscallGroup{Action: seccomp.ActionErrno | seccomp.Action(errno)}
	for _, name := range names {
		if hasCall(name) {
			group.Names = append(group.Names, name)
		}
	}
	return group
}

func refuseIf(errno unix.Errno, name string, all ...seccomp.Condition) seccomp.SyscallGroup {
	group := refuse(errno)
	if hasCall(name) {
		group.NamesWithCondtions = []seccomp.NameWithConditions{{Name: name, Conditions: all}}
	}
	return group
}

// hasCall is false only for the old calls that newer processors never had, so a misspelt name still fails.
func hasCall(name string) bool {
	info, err := arch.GetInfo("")
	if err != nil {
		return true
	}
	_, known := info.SyscallNames[name]
	return known || name != "mknod" && name != "iopl" && name != "ioperm" && name != "modify_ldt"
}

func anyBit(argument uint32, bits uint64) seccomp.Condition {
	return seccomp.Condition{Argument: argument, Operation: seccomp.BitsSet, Value: bits}
}

func differs(argument uint32, value uint64) seccomp.Condition {
	return seccomp.Condition{Argument: argument, Operation: seccomp.NotEqual, Value: value}
}

// refuseIoctls compares only the lower half of the request, as the kernel does.
// The library compares all 64 bits, and would pass a request with anything above.
func refuseIoctls(requests ...uint32) []bpf.Instruction {
	const secondArgument = 24 // its lower half, on the little-endian processors that the library knows
	n := uint8(len(requests))
	program := []bpf.Instruction{
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_IOCTL, SkipFalse: n + 3},
		bpf.LoadAbsolute{Off: secondArgument, Size: 4},
	}
	for i, request := range requests {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: request, SkipTrue: n - uint8(i)})
	}
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
}

// seccompInstructions assembles each rule alone, since the library does not
// load the call's number again after it has tested an argument. It also allows
// whatever comes through another ABI, so that is refused first.
func seccompInstructions(chroot bool) ([]bpf.Instruction, error) {
	info, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	loadNumber := bpf.LoadAbsolute{Off: 0, Size: 4}
	absent := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: 4, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(info.ID), SkipTrue: 1}, absent,
		loadNumber, bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: lastKnownCall, SkipFalse: 1}, absent,
	}
	// These type into a terminal, load its drivers, or lock a folder against its reader.
	program = append(program, refuseIoctls(unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD, unix.FS_IOC_SET_ENCRYPTION_POLICY)...)
	for _, rule := range seccompRules(chroot) {
		policy := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{rule}}
		part, err := policy.Assemble()
		if err != nil {
			return nil, err
		}
		// Drop its test of the ABI, and in place of allowing go on to the next rule.
		program = append(program, part[slices.Index(part, bpf.Instruction(loadNumber)):len(part)-1]...)
	}
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}), nil
}

var seccompProgram, programWithChroot = mainFilter(false), mainFilter(true)

func mainFilter(chroot bool) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		instructions, err := seccompInstructions(chroot)
		if err != nil {
			return "", err
		}
		return assemble(instructions)
	})
}

// assemble returns a filter as the kernel takes it.
func assemble(instructions []bpf.Instruction) (string, error) {
	raw, err := bpf.Assemble(instructions)
	if err != nil {
		return "", fmt.Errorf("assembling the filter: %w", err)
	}
	program, err := binary.Append(nil, binary.NativeEndian, raw)
	return string(program), err
}
