package spawn

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// forkExec is [syscall.ForkExec], without the copy of our address space that Go
// makes for a new user namespace. That copy grows with our memory, stalls every
// other episode while it is made, and leaves each of our pages to fault again.
//
// Go copies so that it can write the id maps while the child waits. Ours waits
// after its exec too, for its spec, so the maps can be written then.
func forkExec(program string, argv []string, attr *syscall.ProcAttr) (int, error) {
	sys := attr.Sys
	if len(sys.UidMappings) > 1 && os.Geteuid() != 0 {
		return forkThenMap(program, argv, attr, requestMaps)
	} else if len(sys.UidMappings) > 1 {
		return forkThenMap(program, argv, attr, writeMaps)
	}
	// Changing ids, and gaining root's capabilities at the exec, need the maps beforehand.
	if len(sys.UidMappings) != 1 || len(sys.GidMappings) != 1 || sys.Credential != nil || sys.UidMappings[0].ContainerID == 0 {
		return syscall.ForkExec(program, argv, attr)
	}
	if pid, err := forkThenMap(program, argv, attr, writeMaps); err == nil {
		return pid, nil
	}
	// A program that cannot be read hides its maps once it runs. Other failures repeat here, as Go reports them.
	return syscall.ForkExec(program, argv, attr)
}

func forkThenMap(program string, argv []string, attr *syscall.ProcAttr, mapIDs func(pid int, sys *syscall.SysProcAttr) error) (int, error) {
	shared, sys := *attr, *attr.Sys
	shared.Sys = &sys
	sys.Cloneflags |= syscall.CLONE_VM | syscall.CLONE_VFORK
	sys.UidMappings, sys.GidMappings = nil, nil
	pid, err := syscall.ForkExec(program, argv, &shared)
	if err != nil {
		return 0, err
	}
	if err = mapIDs(pid, attr.Sys); err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		reap(pid)
	}
	return pid, err
}

func mapText(extents []syscall.SysProcIDMap) (text string) {
	for _, e := range extents {
		text += fmt.Sprintln(e.ContainerID, e.HostID, e.Size)
	}
	return text
}

func writeMaps(pid int, sys *syscall.SysProcAttr) error {
	groups := "deny"
	if sys.GidMappingsEnableSetgroups {
		groups = "allow"
	}
	for _, file := range [][2]string{{"uid_map", mapText(sys.UidMappings)}, {"setgroups", groups}, {"gid_map", mapText(sys.GidMappings)}} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

// requestMaps has the set-uid programs write the maps, which an ordinary user may do only for their own ids.
func requestMaps(pid int, sys *syscall.SysProcAttr) error {
	var both errgroup.Group
	for program, extents := range map[string][]syscall.SysProcIDMap{"newuidmap": sys.UidMappings, "newgidmap": sys.GidMappings} {
		both.Go(func() error {
			cmd := exec.CommandContext(context.Background(), program, strings.Fields(strconv.Itoa(pid)+" "+mapText(extents))...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the user's Ctrl-C
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %s", program, cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(out)), program+": "), err.Error()))
			}
			return nil
		})
	}
	return both.Wait()
}
