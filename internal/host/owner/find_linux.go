package owner

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Extent is a run of ids.
type Extent = syscall.SysProcIDMap

// Apply makes a new user namespace have the range.
func (m *Map) Apply(attr *syscall.SysProcAttr) {
	attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups, attr.Credential = m.UIDs, m.GIDs, true, nil
}

func find() (*Map, *Lack) {
	if n, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); n == 1 {
		return nil, &Lack{"trvs runs with no_new_privs, under which set-uid programs do not work",
			"start it without that: no `--security-opt no-new-privileges` for a container, no NoNewPrivileges for a systemd unit"}
	}
	choose := asUser
	if self == 0 {
		choose = asRoot
	}
	m, fix, lack := choose()
	if lack != nil {
		return nil, lack
	}
	if err := server.start(m); err != nil {
		return nil, &Lack{"mapping a range of ids failed: " + err.Error(), fix}
	}
	return m, nil
}

// asRoot also returns what to do if the map is refused.
func asRoot() (m *Map, fix string, lack *Lack) {
	fix = "give the container 65,536 ids and the capabilities SETUID and SETGID; rootless Podman does so " +
		"once its user has a range in /etc/subuid and /etc/subgid, and has run `podman system migrate`"
	m = &Map{allot(self, spare(read("/proc/self/uid_map"))), allot(os.Getegid(), spare(read("/proc/self/gid_map")))}
	switch {
	case m.UIDs == nil || m.GIDs == nil:
		lack = &Lack{fmt.Sprintf("trvs runs in a user namespace with fewer than %d ids to spare", Last), fix}
	case read("/proc/self/setgroups") == "deny\n":
		lack = &Lack{"trvs runs in a user namespace that may not change groups", fix}
	}
	return m, fix, lack
}

func asUser() (m *Map, fix string, lack *Lack) {
	const install = "install newuidmap and newgidmap (the package uidmap on Debian and Ubuntu, shadow-utils on Fedora)"
	number := strconv.Itoa(self)
	name := number
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	uids, gids := read("/etc/subuid"), read("/etc/subgid")
	m = &Map{allot(self, delegated(uids, name, number)), allot(os.Getegid(), delegated(gids, name, number))}
	_, noUID := exec.LookPath("newuidmap")
	_, noGID := exec.LookPath("newgidmap")
	installed := noUID == nil && noGID == nil
	switch {
	case m.UIDs == nil || m.GIDs == nil:
		lack = &Lack{fmt.Sprintf("/etc/subuid and /etc/subgid give %s no range of %d ids", name, Last),
			fmt.Sprintf("run `sudo usermod --add-subuids %[1]s --add-subgids %[1]s %s`", unclaimed(uids+"\n"+gids), name)}
		if !installed {
			lack.Fix += ", and " + install
		}
	case !installed:
		lack = &Lack{"newuidmap and newgidmap are not on PATH", install}
	}
	return m, "see that newuidmap and newgidmap are set-uid, and that /etc/subuid and /etc/subgid name ids that exist here; in a container, run trvs as root", lack
}

func read(file string) string {
	data, _ := os.ReadFile(file) // one that is missing gives no ids
	return string(data)
}
