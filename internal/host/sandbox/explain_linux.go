package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// settings are the facts of a machine that explain why it has no sandbox.
type settings struct {
	release       string
	hasNamespaces bool
	maxNamespaces string // user.max_user_namespaces
	unprivileged  string // kernel.unprivileged_userns_clone
	appArmor      string // kernel.apparmor_restrict_unprivileged_userns
	root          bool
	container     bool
}

func readSettings() settings {
	return settings{
		release:       kernelRelease(),
		hasNamespaces: exists("/proc/self/ns/user"),
		maxNamespaces: readText("/proc/sys/user/max_user_namespaces"),
		unprivileged:  readText("/proc/sys/kernel/unprivileged_userns_clone"),
		appArmor:      readText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"),
		root:          os.Geteuid() == 0,
		container:     exists("/.dockerenv") || exists("/run/.containerenv") || os.Getenv("KUBERNETES_SERVICE_HOST") != "",
	}
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return unix.ByteSliceToString(name.Release[:])
}

func kernelAtLeast(release string, major, minor int) bool {
	var have [2]int
	_, _ = fmt.Sscanf(release, "%d.%d", &have[0], &have[1])
	return slices.Compare(have[:], []int{major, minor}) >= 0
}

// forbidden returns the setting that rules a sandbox out, if one does.
func forbidden(s settings) *lack {
	switch {
	case !kernelAtLeast(s.release, 5, 12):
		return &lack{what: "it needs Linux 5.12 or later, and this is " + s.release, fix: "install a newer kernel"}
	case !s.hasNamespaces:
		return &lack{what: "this kernel has no user namespaces, or /proc is not mounted", fix: "use a kernel built with CONFIG_USER_NS, and mount /proc"}
	case s.maxNamespaces == "0":
		return &lack{what: "user namespaces are turned off: user.max_user_namespaces is 0", fix: sysctl("user.max_user_namespaces=15000")}
	case s.unprivileged == "0" && !s.root:
		return &lack{what: "only root may make user namespaces: kernel.unprivileged_userns_clone is 0", fix: sysctl("kernel.unprivileged_userns_clone=1")}
	}
	return nil
}

func sysctl(setting string) string {
	return "run `sudo sysctl -w " + setting + "`, and add that setting to a file in /etc/sysctl.d to keep it"
}

// explain turns a failure to build a sandbox into the fault that names its cure.
func explain(failure *spawn.SetupError, site runner.Site, s settings) error {
	if l := diagnose(failure, site, s); l != nil {
		l.err = failure
		return l.fault()
	}
	return fmt.Errorf("building a sandbox: %s: %w", describe(failure.Step), failure.Err)
}

func diagnose(failure *spawn.SetupError, site runner.Site, s settings) *lack {
	is := func(errnos ...error) bool {
		return slices.ContainsFunc(errnos, func(errno error) bool { return errors.Is(failure.Err, errno) })
	}
	var op child.Op
	if failure.Step != nil {
		op = failure.Step.Op
	}
	what := fmt.Sprintf("%s failed: %v", describe(failure.Step), failure.Err)
	if l := cmp.Or(forbidden(s), noWayOut(op, failure.Err)); l != nil {
		return l
	}
	switch {
	case op == child.Overlay && is(unix.ENODEV):
		return &lack{what: "this kernel has no overlay file system", fix: "run `sudo modprobe overlay`"}
	case op == child.Overlay && is(unix.EINVAL, unix.EROFS, unix.EXDEV, unix.EPERM, unix.EACCES):
		return unfitFolder(site.Scratch, failure.Err)
	case op == child.Filter:
		return &lack{what: what, fix: "use a kernel built with CONFIG_SECCOMP_FILTER"}
	case op == 0 && is(unix.ENOSPC, unix.EUSERS):
		return &lack{what: "this user may make no more namespaces", fix: "raise the limits in /proc/sys/user: " + sysctl("user.max_user_namespaces=15000")}
	case !is(unix.EPERM, unix.EACCES, unix.ENOSYS, unix.EINVAL):
		return nil
	case s.appArmor == "1" && !s.root && !s.container:
		return &lack{what: "AppArmor restricts user namespaces (" + what + ")", fix: appArmorFix()}
	case s.appArmor == "1" && s.container:
		return &lack{what: "AppArmor restricts user namespaces, in this container too (" + what + ")",
			fix: "start it with `--privileged`; or, on the machine that runs it, which may be a virtual one, " + sysctl("kernel.apparmor_restrict_unprivileged_userns=0")}
	case s.container:
		return &lack{what: "this container may not make namespaces and mounts (" + what + ")",
			fix: "start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`" +
				" (or `--privileged`), and keep TRVS_HOME on a volume"}
	}
	return &lack{what: what, fix: "allow user namespaces in whatever confines trvs, such as SELinux, a chroot, or a systemd unit's RestrictNamespaces"}
}

func appArmorFix() string {
	program, _ := os.Executable()
	return fmt.Sprintf("put `abi <abi/4.0>, profile trvs %q flags=(unconfined) { userns, }` in /etc/apparmor.d/trvs and run "+
		"`sudo apparmor_parser -r /etc/apparmor.d/trvs`; or, for every program, %s", program, sysctl("kernel.apparmor_restrict_unprivileged_userns=0"))
}

// unfitFolder explains why an overlay cannot keep its upper layer in folder.
func unfitFolder(folder string, err error) *lack {
	var fs unix.Statfs_t
	_ = unix.Statfs(folder, &fs)
	why := err.Error()
	switch kind := fileSystemName(uint32(fs.Type)); {
	case kind != "":
		why = "it is on " + kind
	case fs.Blocks > 0 && fs.Bavail == 0:
		why = "its disk is full"
	case errors.Is(err, unix.ENOTSUP):
		why = "its file system has no user attributes"
	}
	return &lack{err: err, what: fmt.Sprintf("%s cannot hold an overlay: %s", folder, why),
		fix: "set TRVS_HOME to a folder on a local ext4, XFS or Btrfs disk with free space (in a container, a volume)"}
}

// fileSystemName names the file systems that cannot be an upper layer.
func fileSystemName(magic uint32) string {
	return map[uint32]string{
		unix.NFS_SUPER_MAGIC: "NFS", unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.FUSE_SUPER_MAGIC: "FUSE",
		unix.V9FS_MAGIC: "a 9p share", unix.SMB2_SUPER_MAGIC: "an SMB share", unix.CIFS_SUPER_MAGIC: "an SMB share",
		unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs", unix.MSDOS_SUPER_MAGIC: "FAT", unix.EXFAT_SUPER_MAGIC: "exFAT",
	}[magic]
}

func describe(step *child.Step) string {
	if step == nil {
		return "starting a process in new namespaces"
	}
	name := strings.TrimPrefix(step.Path, newRoot)
	switch step.Op { //nolint:exhaustive // the rest are alike to a reader
	case child.Folder, child.File, child.Link:
		return "making " + name
	case child.Mount, child.Overlay, child.Bind, child.Attach, child.Restrict, child.Attributes:
		return "mounting " + name
	case child.Pivot:
		return "changing the root"
	case child.Loopback, child.Listen:
		return "setting up the loopback"
	case child.Setting, child.Netlink, child.Packets:
		return "setting up the network's way out"
	case child.Terminal:
		return "opening a terminal"
	case child.Join, child.Limit, child.Share:
		return "setting limits"
	case child.Ruleset, child.Allow, child.Enforce:
		return "applying Landlock"
	case child.Filter:
		return "installing the seccomp filter"
	}
	return "using the new namespaces"
}
