package sandbox

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/internet"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// wayOut plans the way out of a network namespace that this launch makes. It must come while the machine's /proc is still there.
func (l *launch) wayOut() {
	if !l.cmd.Offline || !l.cmd.Internet {
		return
	}
	l.attr.AmbientCaps = append(l.attr.AmbientCaps, unix.CAP_NET_RAW)
	l.add(openLowPorts())
	for _, r := range internet.Setup() {
		l.add(child.Step{Op: child.Netlink, Data: string(r.Data), Optional: r.IPv6})
	}
	l.add(child.Step{Op: child.Packets, N: internet.OutsideIndex})
}

// openLowPorts lets any user listen on a low port, as Docker does.
func openLowPorts() child.Step {
	return child.Step{Op: child.Setting, Path: "/proc/sys/net/ipv4/ip_unprivileged_port_start", Data: "0"}
}

// serveWayOut takes the packet socket that wayOut planned, and serves it until the launch is closed.
func (l *launch) serveWayOut(socket *os.File) error {
	resolvers, _ := internet.Resolvers(readText("/etc/resolv.conf"))
	stop, err := internet.Serve(socket, resolvers)
	switch {
	case err != nil:
		return err
	case l.cmd.Argv == nil: // a shared network, whose next command may be promised no way out
		l.later(stop)
	default: // what the command sent just before it ended may still be on its way
		l.later(func() { time.AfterFunc(time.Second, stop) })
	}
	return nil
}

// resolvConf returns the resolvers of a command that is online. They are read for each command, since a laptop changes networks.
func (l *launch) resolvConf() string {
	conf := readText("/etc/resolv.conf") + "\n"
	if l.cmd.Offline {
		_, conf = internet.Resolvers(conf)
	}
	return conf
}

// noWayOut explains the failure of a step of wayOut. It returns nil for any other.
func noWayOut(op child.Op, err error) *lack {
	const cannot, otherwise = `network = "internet" cannot be had, since `, `, or give the task network = "unrestricted", which reaches this machine's own services`
	switch {
	case op == child.Netlink && errors.Is(err, unix.EOPNOTSUPP):
		return &lack{what: cannot + "this kernel has no veth driver", fix: "run `sudo modprobe veth`" + otherwise}
	case op == child.Packets && errors.Is(err, unix.EAFNOSUPPORT):
		return &lack{what: cannot + "there are no packet sockets", fix: "run `sudo modprobe af_packet`, allow AF_PACKET in whatever confines trvs" + otherwise}
	case op == child.Setting && errors.Is(err, unix.EROFS):
		return &lack{what: cannot + "/proc/sys is read-only", fix: "start the container with `--security-opt systempaths=unconfined`" + otherwise}
	}
	return nil
}

// internetFinding makes a private network, and sends nothing through it.
func (p probe) internetFinding(ctx context.Context) Finding {
	r, err := New()
	if err == nil {
		_, err = r.Run(ctx, runner.Site{Scratch: p.dir + "/plain"}, runner.Command{
			Argv: []string{"/bin/sh", "-c", ":"}, Dir: runner.Work, Offline: true, Internet: true,
		})
	}
	f := finding("internet", "a task can have a network of its own, with a way out", err)
	f.Needed = false
	return f
}
