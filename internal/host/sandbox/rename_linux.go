package sandbox

import (
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// holdRenames plans the filter through which init lets an overlay's folders be renamed.
func (l *launch) holdRenames() error {
	if !slices.ContainsFunc(l.steps, func(s child.Step) bool { return s.Op == child.Overlay }) {
		return nil
	}
	program, err := l.holdUserChanges()
	if err != nil {
		return err
	}
	filter, err := assemble(append(program, renameProgram()...))
	l.add(child.Step{Op: child.Renames, Data: filter})
	return err
}

var hold = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}

// renameProgram need not test the flags: where the main filter refuses a call, its refusal wins.
func renameProgram() []bpf.Instruction {
	const sixthArgument = 56 // its lower half
	program := always("rename renameat", hold)
	return append(program[:len(program)-1],
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_RENAMEAT2, SkipFalse: 3},
		bpf.LoadAbsolute{Off: sixthArgument, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: child.OwnRename, SkipTrue: 1}, hold, allow)
}
