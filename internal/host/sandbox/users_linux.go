package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// What root keeps in an image. It reaches only the files and processes of the ids that are mapped.
const (
	// soleRootPowers leave CAP_CHOWN out, so that init still holds more than the command.
	soleRootPowers = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_NET_BIND_SERVICE
	// rootPowers are Docker's, less those for raw sockets, devices, file capabilities and auditing.
	rootPowers = soleRootPowers | 1<<unix.CAP_CHOWN | 1<<unix.CAP_KILL | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID |
		1<<unix.CAP_SETPCAP | 1<<unix.CAP_SYS_CHROOT
)

func (l *launch) hasUsers() bool { return l.image != nil && l.image.Users }

// becomeImageUser maps the caller to the image's root and the range to its other users, or else the caller to its one user.
func (l *launch) becomeImageUser() {
	switch {
	case l.hasUsers():
		ids, _ := owner.Range() // the image's layers were made for it
		ids.Apply(&l.attr)
		l.attr.AmbientCaps = append(l.attr.AmbientCaps, unix.CAP_KILL, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE)
	case l.image != nil:
		l.attr.UidMappings[0].ContainerID, l.attr.GidMappings[0].ContainerID = l.image.UID, l.image.GID
		if c := l.attr.Credential; c != nil {
			c.Uid, c.Gid = uint32(l.image.UID), uint32(l.image.GID)
		}
	}
}

func (l *launch) isSoleRoot() bool { return l.image != nil && !l.image.Users && l.image.UID == 0 }

// become plans who the command is, in an image with users.
func (l *launch) become() {
	if as := cmp.Or(l.cmd.As, l.image); l.hasUsers() {
		groups := strings.Trim(fmt.Sprint(append([]int{as.GID}, as.Groups...)), "[]")
		l.add(child.Step{Op: child.Become, N: uint64(as.UID), M: uint64(as.GID), Data: groups})
	}
}

// watchesUsers reports whether the command is stopped at a change of user.
func (l *launch) watchesUsers() bool { return l.isSoleRoot() && l.image.NoPretence }

// disarm plans that init gives up its privilege, and who the command then is.
func (l *launch) disarm() {
	switch {
	case l.hasUsers():
		l.become()
		l.add(child.Step{Op: child.Disarm, N: rootPowers})
	case l.isSoleRoot():
		l.add(child.Step{Op: child.Disarm, N: soleRootPowers})
	default:
		l.add(child.Step{Op: child.Disarm})
	}
}

// The calls that change a user, and how many ids each takes.
var userCalls = []struct {
	name string
	ids  int
}{{"setuid", 1}, {"setfsuid", 1}, {"setreuid", 2}, {"setresuid", 3}}

// pretend plans a filter under which root's changes to ids that do not exist succeed and
// do nothing. They would fail otherwise, and with them every package manager and tar.
func (l *launch) pretend() error {
	var program func() (string, error)
	switch {
	case l.hasUsers():
		program = pretendPastRange
	case l.watchesUsers():
		program = pretendOwners
	case l.isSoleRoot():
		program = pretendUsers
	default:
		return nil
	}
	filter, err := program()
	l.add(child.Step{Op: child.Filter, Data: filter})
	return err
}

const (
	ownerCalls = "chown fchown lchown fchownat capset setgid setregid setresgid setgroups"
	unchanged  = 1<<32 - 1 // as an id
)

var (
	allow   = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	succeed = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO}

	pretendOwners = sync.OnceValues(func() (string, error) { return assemble(always(ownerCalls, succeed)) })
	pretendUsers  = sync.OnceValues(func() (string, error) { return assemble(always(ownerCalls+" setuid setreuid setresuid", succeed)) })
	// An archive may name any owner.
	pretendPastRange = sync.OnceValues(func() (string, error) {
		var program []bpf.Instruction
		for _, name := range []string{"chown", "fchown", "lchown"} {
			program = append(program, onIDs(name, 1, 2, owner.Last, succeed)...)
		}
		return assemble(append(append(program, onIDs("fchownat", 2, 2, owner.Last, succeed)...), allow))
	})
)

// These filters need not test the ABI: where the main filter refuses a call, its refusal wins.

// always returns a whole program that gives some calls a verdict.
func always(names string, verdict bpf.RetConstant) []bpf.Instruction {
	program := []bpf.Instruction{bpf.LoadAbsolute{Off: 0, Size: 4}}
	for name := range strings.FieldsSeq(names) {
		if number, ok := callNumber(name); ok {
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipFalse: 1}, verdict)
		}
	}
	return append(program, allow)
}

// onIDs returns a part of a program that gives a call a verdict if one of count arguments, from first on, is an id above highest.
func onIDs(name string, first, count int, highest uint32, verdict bpf.RetConstant) []bpf.Instruction {
	number, ok := callNumber(name)
	if !ok {
		return nil
	}
	const firstArgument, each = 16, 4 // the lower half of that; the instructions for an id
	part := []bpf.Instruction{bpf.LoadAbsolute{Off: 0, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: number, SkipFalse: uint8(each * count)}}
	for i := first; i < first+count; i++ {
		part = append(part, bpf.LoadAbsolute{Off: uint32(firstArgument + 8*i), Size: 4},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: unchanged, SkipTrue: 2}, bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: highest, SkipFalse: 1}, verdict)
	}
	return part
}

// callNumber gives false on a processor that the main filter refuses too.
func callNumber(name string) (uint32, bool) {
	info, err := arch.GetInfo("")
	if err != nil {
		return 0, false
	}
	number, ok := info.SyscallNames[name]
	return uint32(number), ok
}

// holdUserChanges returns the start of a program that holds each attempt of the sole root to become
// another user, and plans that init then raises the watcher's alarm. It is empty unless there is to be no pretence.
func (l *launch) holdUserChanges() (program []bpf.Instruction, err error) {
	if !l.watchesUsers() {
		return nil, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	l.later(func() { _ = ours.Close() })
	l.watcher.alarm = ours
	l.add(child.Step{Op: child.Alarm, N: l.pass(theirs)})
	for _, call := range userCalls {
		program = append(program, onIDs(call.name, 0, call.ids, 0, hold)...)
	}
	chroot := always("chroot", hold) // with which sshd and its like begin to drop privilege
	return append(program, chroot[:len(chroot)-1]...), nil
}

// rang reports whether an alarm, which may be nil, has been raised.
func rang(alarm *os.File) bool {
	if alarm == nil {
		return false
	}
	n, _ := unix.IoctlGetInt(int(alarm.Fd()), unix.TIOCINQ)
	return n > 0
}

// usersFinding says whether images get real users.
func usersFinding() Finding {
	ids, lack := owner.Range()
	if ids == nil {
		return Finding{Name: "users", Fix: lack.Fix,
			Detail: "an image has only one user, so tests that change their user there cannot be scored: " + lack.What}
	}
	return Finding{Name: "users", OK: true, Detail: fmt.Sprintf("an image has real users, on this machine's ids from %d", ids.UIDs[1].HostID)}
}
