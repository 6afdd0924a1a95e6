package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// network is a network namespace that several sandboxes share.
//
// Without privilege a namespace can be entered only from the user namespace that owns it, and a Go program, having
// threads, cannot enter a user namespace. So an init with no command holds both, and forks the inits of the members.
// Each of those has a user namespace of its own inside that one, and so no more power over the network than any sandbox.
type network struct {
	sandbox    *sandbox
	hosts      []string
	uids, gids []syscall.SysProcIDMap // the holder's
	holder     *spawn.Process
	forks      *spawn.Server
	tables     *os.File // its /proc/net

	mu     sync.Mutex
	relays map[int]*sharedRelay
	// wayOut is nil until the way out is opened, and packets is its socket.
	wayOut  *launch
	packets *os.File
}

type sharedRelay struct {
	users int
	owner *launch
}

func (s *sandbox) OpenNetwork(ctx context.Context, hosts []string) (runner.Network, error) {
	n := &network{sandbox: s, hosts: hosts, relays: map[int]*sharedRelay{}}
	attr := holderAttr()
	n.uids, n.gids = attr.UidMappings, attr.GidMappings
	forks, theirs, err := spawn.NewServer()
	if err != nil {
		return nil, err
	}
	l := new(launch)
	defer l.close()
	l.add(child.Step{Op: child.Loopback}, openLowPorts(), child.Step{Op: child.Share, Path: "/proc/self/net"},
		child.Step{Op: child.Serve, N: l.pass(theirs), Source: "/proc/self/exe", Path: "/"})
	n.forks = forks
	n.holder, err = spawn.Stay(ctx, spawn.Job{Role: child.Init, Steps: l.steps, Attr: attr, Extra: l.files, Receive: func(_ child.Op, f *os.File) error {
		n.tables = f
		return nil
	}}, 0)
	if err != nil {
		n.Close()
		return nil, explained(err, runner.Site{})
	}
	return n, nil
}

// holderAttr maps every id that a member may want. The holder is root there, so that it can write their maps.
func holderAttr() syscall.SysProcAttr {
	attr := syscall.SysProcAttr{
		AmbientCaps:                []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETFCAP, unix.CAP_DAC_OVERRIDE},
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings:                []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:                []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		GidMappingsEnableSetgroups: mayDropGroups(),
	}
	if owner.InUse() {
		ids, _ := owner.Range()
		ids.Apply(&attr)
	}
	return attr
}

func explained(err error, site runner.Site) error {
	if setup, ok := errors.AsType[*spawn.SetupError](err); ok {
		return explain(setup, site, readSettings())
	}
	return err
}

// start starts a member's init, whose id maps are written as if trvs were its parent.
func (n *network) start(role string, attr syscall.SysProcAttr, stdio [3]*os.File, extra []*os.File) (*spawn.Process, error) {
	attr.Cloneflags &^= unix.CLONE_NEWNET
	attr.UidMappings, attr.GidMappings = nested(attr.UidMappings, n.uids), nested(attr.GidMappings, n.gids)
	return n.forks.Fork(role, attr, stdio, extra)
}

// nested returns a map of the machine's ids as one of those of a namespace that has the map outer.
func nested(inner, outer []syscall.SysProcIDMap) (lines []syscall.SysProcIDMap) {
	for _, in := range inner {
		for _, out := range outer {
			if from, to := max(in.HostID, out.HostID), min(in.HostID+in.Size, out.HostID+out.Size); from < to {
				lines = append(lines, syscall.SysProcIDMap{ContainerID: in.ContainerID + from - in.HostID, HostID: out.ContainerID + from - out.HostID, Size: to - from})
			}
		}
	}
	return lines
}

// do has a child of the holder carry out l's steps, with all its rights. What they hand over lasts until l is closed.
func (n *network) do(ctx context.Context, l *launch, receive func(child.Op, *os.File) error) error {
	p, err := spawn.Stay(ctx, spawn.Job{Role: child.Init, Steps: l.steps, Extra: l.files, Receive: receive, Start: n.start}, 0)
	if err != nil {
		l.close()
		return err
	}
	p.End()
	return nil
}

// relay relays ports until release is called. Commands that run at once may name the same.
func (n *network) relay(ctx context.Context, ports []int) (release func(), err error) {
	var held []int
	release = func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, port := range held {
			r := n.relays[port]
			if r.users--; r.users == 0 {
				delete(n.relays, port)
				r.owner.close()
			}
		}
	}
	n.mu.Lock()
	for _, port := range ports {
		if n.relays[port] == nil {
			l := new(launch)
			if err = l.listen([]int{port}); err == nil {
				err = n.do(ctx, l, l.receive)
			}
			if err != nil {
				break
			}
			n.relays[port] = &sharedRelay{owner: l}
		}
		n.relays[port].users++
		held = append(held, port)
	}
	n.mu.Unlock()
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (n *network) Connect(ctx context.Context, internet bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case internet && n.wayOut == nil:
		l := &launch{cmd: runner.Command{Offline: true, Internet: true}}
		l.wayOut()
		if err := n.do(ctx, l, func(op child.Op, f *os.File) error {
			n.packets = f
			return l.receive(op, f)
		}); err != nil {
			return explained(err, runner.Site{})
		}
		n.wayOut = l
	case !internet && n.wayOut != nil:
		_ = n.packets.Close() // to close the launch would not wait for this
	}
	return nil
}

func (n *network) Listens(port int) bool {
	for _, table := range []string{"tcp", "tcp6"} {
		fd, err := unix.Openat(int(n.tables.Fd()), table, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		f := os.NewFile(uintptr(fd), table)
		sockets, _ := io.ReadAll(f)
		_ = f.Close()
		if listensIn(string(sockets), port) {
			return true
		}
	}
	return false
}

// listensIn reads a table such as /proc/net/tcp, whose rows begin with a number, both addresses and the state.
func listensIn(table string, port int) bool {
	return slices.ContainsFunc(strings.Split(table, "\n"), func(row string) bool {
		const listening = "0A"
		fields := strings.Fields(row)
		return len(fields) > 3 && fields[3] == listening && strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port))
	})
}

func (n *network) Close() {
	if n.wayOut != nil {
		n.wayOut.close()
	}
	if n.holder != nil {
		n.holder.End()
	}
	n.forks.Close()
	_ = n.tables.Close()
}

// hostLines returns what /etc/hosts says of the network's names. n may be nil.
func (n *network) hostLines() (lines string) {
	if n == nil {
		return ""
	}
	for _, name := range n.hosts {
		lines += "127.0.0.1 " + name + "\n"
	}
	return lines
}
