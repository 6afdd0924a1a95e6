package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// commandID is the command's user and group, which are the caller's outside.
const commandID = 1000

// New returns the sandbox runner, or a [runner.Unavailable] fault. It only
// reads settings, so the first Run may still give that fault.
func New() (runner.Runner, error) {
	if l := forbidden(readSettings()); l != nil {
		return nil, l.fault()
	}
	go machineSystem() // while the caller prepares its first command
	return newSandbox(), nil
}

type sandbox struct {
	system  func() *system
	cgroups func() hierarchies
}

func newSandbox() *sandbox {
	return &sandbox{system: machineSystem, cgroups: ownCgroups}
}

var machineSystem = sync.OnceValue(func() *system { return surveySystem(systemFolders()) })

func (*sandbox) Name() string            { return Name }
func (*sandbox) Root(runner.Site) string { return Root }

func (*sandbox) Can() runner.Capabilities {
	return runner.Capabilities{StackLayers: true, RunImages: true, HideMachine: true, CutNetwork: true, Limit: true}
}

func (s *sandbox) Run(ctx context.Context, site runner.Site, cmd runner.Command) (runner.Exit, error) {
	return newLaunch(cmd, site).run(ctx, s, site)
}

func newLaunch(cmd runner.Command, site runner.Site) *launch {
	l := &launch{cmd: cmd, image: site.Image, made: map[string]bool{"/": true}}
	l.network, _ = cmd.Network.(*network)
	return l
}

func (l *launch) run(ctx context.Context, s *sandbox, site runner.Site) (runner.Exit, error) {
	defer l.close()
	if l.network != nil {
		release, err := l.network.relay(ctx, l.cmd.Ports)
		if err != nil {
			return runner.Exit{}, explained(err, site)
		}
		l.later(release)
	}
	if err := l.prepare(s, site); err != nil {
		return runner.Exit{}, err
	}
	exit, err := spawn.Run(ctx, l.job())
	if err == nil {
		exit.Guards = l.guards
	}
	return exit, l.explain(err, site)
}

func (l *launch) job() spawn.Job {
	job := spawn.Job{
		Command: l.cmd, Role: child.Init, Dir: l.dir(),
		Steps: l.steps, Attr: l.attr, Extra: l.files, Receive: l.receive,
		Watch: l.watcher.look,
	}
	if l.visiting != nil {
		l.asVisitor(&job)
	} else if l.network != nil {
		job.Start = l.network.start
	}
	return job
}

func (l *launch) explain(err error, site runner.Site) error {
	if _, ok := errors.AsType[*spawn.SetupError](err); ok && l.watcher.cgroup.exceeded() == runner.MemoryLimit {
		return fmt.Errorf("a memory limit of %d bytes is too small to start a sandbox", l.cmd.Limits.Memory)
	}
	return explained(err, site)
}

// launch is the plan for one command, and what must be released after it.
type launch struct {
	cmd      runner.Command
	image    *runner.Image
	attr     syscall.SysProcAttr
	steps    []child.Step
	files    []*os.File
	guards   runner.Guards
	watcher  watcher
	made     map[string]bool // folders of the new root that steps have made
	sealed   []string        // mounts that become read-only once they are filled
	cleanups []func()

	network  *network // that it joins, if any
	hosting  *hosting // nil unless it is a session's that takes visitors
	visiting *session
}

func (l *launch) prepare(s *sandbox, site runner.Site) error {
	system := s.system()
	view, err := system.view(l.cmd)
	if err == nil {
		view, err = l.openMounts(view, site.Private)
	}
	if err != nil {
		return err
	}
	l.enterNamespaces()
	l.becomeImageUser()
	if l.network == nil {
		l.wayOut()
	}
	l.openStage()
	if err := l.mountSite(site); err != nil {
		return err
	}
	l.mountProc(system)
	l.makeDev()
	l.makeEtc(system)
	l.makeSys(system)
	if err := l.mountView(view); err != nil {
		return err
	}
	l.enterRoot()
	if err := l.connect(); err != nil {
		return err
	}
	if l.visiting != nil {
		site = l.visiting.site // where it writes
	}
	l.limit(s.cgroups, site)
	return l.confine()
}

func (l *launch) add(steps ...child.Step) { l.steps = append(l.steps, steps...) }

// pass gives init a file, and returns the descriptor at which it has it.
func (l *launch) pass(f *os.File) uint64 {
	l.files = append(l.files, f)
	l.later(func() { _ = f.Close() })
	return uint64(child.FirstExtraFD + len(l.files) - 1)
}

func (l *launch) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

func (l *launch) close() {
	for _, cleanup := range l.cleanups {
		cleanup()
	}
}

func (l *launch) enterNamespaces() {
	l.attr = syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: mapToCommand(os.Geteuid()),
		GidMappings: mapToCommand(os.Getegid()),
		// Init is not root either, so it keeps only these across its exec. The
		// overlay goes on using the file capabilities, to copy up.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
			unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_MKNOD,
		},
	}
	if l.cmd.Offline {
		l.attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if mayDropGroups() {
		l.attr.GidMappingsEnableSetgroups = true
		l.attr.Credential = &syscall.Credential{Uid: commandID, Gid: commandID}
	}
	l.add(child.Step{Op: child.Hostname, Data: hostname})
}

func mapToCommand(id int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: commandID, HostID: id, Size: 1}}
}

// mountSite shows the site at [Root]. The overlay is given its layers as short
// links, so that no path needs escaping and a hundred fit in its options.
func (l *launch) mountSite(site runner.Site) error {
	layers := append([]string{site.Scratch}, site.Below...)
	for i, layer := range layers {
		abs, err := filepath.Abs(layer)
		if err == nil {
			_, err = os.Stat(abs)
		}
		if err != nil {
			return fmt.Errorf("finding a site's layer: %w", err)
		}
		layers[i] = abs
	}
	l.folder(Root)
	if len(site.Below) == 0 {
		l.add(child.Step{Op: child.Bind, Source: layers[0], Path: newRoot + Root, N: noPrivilege})
	} else {
		work, err := l.newWorkFolder(site)
		if err != nil {
			return err
		}
		var links []string
		for i, target := range append([]string{work}, layers...) {
			links = append(links, stage+"/"+strconv.Itoa(i))
			l.add(child.Step{Op: child.Link, Source: target, Path: links[i]})
		}
		l.add(child.Step{Op: child.Overlay, Path: newRoot + Root, N: unix.MS_NOSUID | unix.MS_NODEV,
			Data: "userxattr,index=off,metacopy=off,xino=off,workdir=" + links[0] + ",upperdir=" + links[1] + ",lowerdir=" + strings.Join(links[2:], ":")})
	}
	l.add(child.Step{Op: child.Folder, Path: newRoot + Root}) // an earlier command may have locked it
	for _, name := range runner.Folders() {
		l.folder(Root + "/" + name)
	}
	return nil
}

// newWorkFolder makes the overlay's work folder, which a volatile mount leaves unfit for another.
func (l *launch) newWorkFolder(site runner.Site) (string, error) {
	private, err := filepath.Abs(site.Private)
	if err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(private, "overlay-")
	if err != nil {
		return "", fmt.Errorf("making the overlay's work folder: %w", err)
	}
	l.later(func() { removeWorkFolder(work) })
	// Without attributes the overlay would mount, and then fail the command's rmdir.
	if _, err := unix.Getxattr(work, "user.overlay.opaque", nil); errors.Is(err, unix.ENOTSUP) {
		return "", unfitFolder(site.Scratch, err).fault()
	}
	return work, nil
}

// removeWorkFolder tries the names that the kernel leaves before it searches.
func removeWorkFolder(work string) {
	const marks = "/work/incompat/volatile"
	for _, name := range []string{"/work", "/work/incompat", marks} {
		_ = unix.Chmod(work+name, 0o700) // they are made with no permissions
	}
	_ = unix.Unlink(work + marks + "/dirty")
	for _, name := range []string{marks, "/work/incompat", "/work"} {
		_ = unix.Rmdir(work + name)
	}
	if unix.Rmdir(work) != nil {
		_ = os.RemoveAll(work)
	}
}

// connect plans the command's loopback and terminal.
func (l *launch) connect() error {
	l.openTerminal()
	if !l.cmd.Offline || l.network != nil {
		return nil
	}
	l.add(child.Step{Op: child.Loopback})
	return l.listen(l.cmd.Ports)
}

func (l *launch) openTerminal() {
	if spawn.Interactive(l.cmd) {
		rows, columns := spawn.WindowSize()
		l.add(child.Step{Op: child.Terminal, N: uint64(rows), M: uint64(columns)})
	}
}

func (l *launch) listen(ports []int) error {
	seen := map[int]bool{}
	for _, port := range ports {
		if port < 1 || port > 65535 {
			return fmt.Errorf("cannot relay port %d: ports run from 1 to 65535", port)
		}
		if !seen[port] {
			l.add(child.Step{Op: child.Listen, N: uint64(port)})
		}
		seen[port] = true
	}
	return nil
}

func (l *launch) receive(op child.Op, f *os.File) error {
	if op == child.Share {
		l.later(func() { _ = f.Close() })
		l.watcher.shared = append(l.watcher.shared, f)
		return nil
	}
	if op == child.Packets {
		return l.serveWayOut(f)
	}
	stop, err := relay(f)
	if err == nil {
		l.later(stop)
	}
	return err
}
