package internet

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/trvs/trvs/internal/host/egress"
)

// What one private network can cost this process. Past maxFlows, a connection waits, and a UDP flow ends the oldest.
const (
	maxFlows    = 512
	tcpBuffer   = 256 << 10
	dialTimeout = 30 * time.Second
	udpIdle     = time.Minute
)

type edge struct {
	resolvers []netip.Addr
	ctx       context.Context
	stack     *stack.Stack
	front     *front // nil if the user has no proxy
	conns     *semaphore.Weighted
	// flows end the latest UDP flows, oldest first. Only the goroutine that reads the link uses it.
	flows []context.CancelFunc
}

// Serve takes a packet socket, which must not block, on the interface [OutsideIndex], and is the way out until it is stopped.
// The resolvers are the machine's, from [Resolvers].
func Serve(socket *os.File, resolvers []netip.Addr) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol, ipv6.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	stop = func() {
		cancel()
		go func() { // the kernel takes tens of milliseconds to close a packet socket
			_ = socket.Close()
			s.Destroy()
		}()
	}
	const nic = 1
	l, sack := newLink(socket), tcpip.TCPSACKEnabled(true)
	if err := cmp.Or(
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &sack),
		// With no listener to hand it to, a connection in TIME-WAIT would drop a new one from the same port for a minute.
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(0))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcpBuffer, Max: tcpBuffer}),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: tcpBuffer, Max: tcpBuffer}),
		s.CreateNIC(nic, l), s.SetPromiscuousMode(nic, true), s.SetSpoofing(nic, true), // it answers for every address
	); err != nil {
		stop()
		return nil, fmt.Errorf("starting a network stack: %s", err)
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nic}, {Destination: header.IPv6EmptySubnet, NIC: nic}})
	e := &edge{resolvers: resolvers, ctx: ctx, stack: s, conns: semaphore.NewWeighted(maxFlows)}
	if user := userProxy(); user != nil {
		e.front = newFront(ctx, user)
	}
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s, tcpBuffer, maxFlows, e.connect).HandlePacket)
	s.SetTransportProtocolHandler(udp.ProtocolNumber, e.startFlow)
	go l.read()
	return stop, nil
}

func destination(id stack.TransportEndpointID) netip.AddrPort {
	a, _ := netip.AddrFromSlice(id.LocalAddress.AsSlice())
	return netip.AddrPortFrom(a, id.LocalPort)
}

// dialer connects only to addresses that are not refused. It is asked after any name has been looked up.
func dialer() *net.Dialer {
	return &net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || Refused(to.Addr(), isOwn) {
			return syscall.ECONNREFUSED
		}
		return nil
	}}
}

// dial opens what an address means inside the network.
func (e *edge) dial(network string, to netip.AddrPort) (net.Conn, error) {
	d := dialer()
	if i := slices.Index(resolverAddresses, to.Addr()); i >= 0 && i < len(e.resolvers) && to.Port() == dnsPort {
		to, d.Control = netip.AddrPortFrom(e.resolvers[i], dnsPort), nil
	}
	return d.DialContext(e.ctx, network, to.String())
}

// connect accepts a connection only once the other side has, so that a client can go on to its next address.
func (e *edge) connect(r *tcp.ForwarderRequest) {
	if !e.conns.TryAcquire(1) {
		r.Complete(false) // the client will ask again
		return
	}
	defer e.conns.Release(1)
	serve := func(inside net.Conn) { e.front.serve(e.ctx, inside) }
	if to := destination(r.ID()); !e.front.standsAt(e.ctx, to) {
		outside, err := e.dial("tcp", to)
		if err != nil {
			r.Complete(true)
			return
		}
		defer func() { _ = outside.Close() }()
		serve = func(inside net.Conn) { egress.Join(e.ctx, inside, outside) }
	}
	var queue waiter.Queue
	endpoint, err := r.CreateEndpoint(&queue)
	if r.Complete(err != nil); err == nil {
		serve(gonet.NewTCPConn(&queue, endpoint))
	}
}

// startFlow takes the first datagram of a flow. If it returns false, the sender is told that the port is closed.
func (e *edge) startFlow(id stack.TransportEndpointID, packet *stack.PacketBuffer) (started bool) {
	outside, err := e.dial("udp", destination(id))
	if err != nil {
		return false
	}
	udp.NewForwarder(e.stack, func(r *udp.ForwarderRequest) {
		var queue waiter.Queue
		endpoint, err := r.CreateEndpoint(&queue)
		if started = err == nil; !started {
			_ = outside.Close()
			return
		}
		ctx, end := context.WithCancel(e.ctx)
		if e.flows = append(e.flows, end); len(e.flows) > maxFlows {
			e.flows[0]()
			e.flows = e.flows[1:]
		}
		go joinDatagrams(ctx, gonet.NewUDPConn(&queue, endpoint), outside)
	}).HandlePacket(id, packet)
	return started
}

// joinDatagrams passes datagrams each way, until ctx ends, either side fails, or none has come for [udpIdle].
func joinDatagrams(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	idle := time.AfterFunc(udpIdle, hangUp)
	defer idle.Stop()
	pour := func(to, from net.Conn) {
		defer hangUp()
		datagram := make([]byte, header.UDPMaximumPacketSize)
		for {
			n, err := from.Read(datagram)
			if err != nil {
				return
			}
			idle.Reset(udpIdle)
			_, _ = to.Write(datagram[:n])
		}
	}
	go pour(a, b)
	pour(b, a)
}
