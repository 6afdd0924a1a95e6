package internet

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/trvs/trvs/internal/host/egress"
)

// lookupTimeout is short, since the machine behind a proxy often has no DNS for outside names.
const lookupTimeout = 2 * time.Second

// front stands before the user's proxy, which would otherwise connect to this machine for whoever asks.
type front struct {
	proxies []*url.URL
	conns   chan net.Conn
	done    <-chan struct{}
	names   sync.Map // the addresses that each name had when it was first looked up
}

// newFront serves until ctx ends.
func newFront(ctx context.Context, user *httpproxy.Config) *front {
	f, choose := &front{conns: make(chan net.Conn), done: ctx.Done()}, user.ProxyFunc()
	for _, setting := range []string{user.HTTPProxy, user.HTTPSProxy} {
		// The library alone knows the spellings of a proxy.
		if via, _ := (&httpproxy.Config{HTTPProxy: setting}).ProxyFunc()(&url.URL{Scheme: "http", Host: "example.com"}); via != nil {
			f.proxies = append(f.proxies, via)
		}
	}
	server := &http.Server{
		Handler: egress.Filter(choose, f.allows, dialer().DialContext), ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.Serve(f) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return f
}

func (f *front) lookup(ctx context.Context, name string) []netip.Addr {
	if known, ok := f.names.Load(name); ok {
		return known.([]netip.Addr)
	}
	// A client that hangs up must not leave the name remembered as having no address.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	f.names.Store(name, found)
	return found
}

func (f *front) allows(ctx context.Context, name string) bool {
	if a, err := netip.ParseAddr(name); err == nil {
		return !Refused(a, isOwn)
	}
	hostname, _ := os.Hostname()
	return !localName(name, hostname) && !slices.ContainsFunc(f.lookup(ctx, name), func(a netip.Addr) bool { return Refused(a, isOwn) })
}

// standsAt reports whether an address is the front's, or that of the proxy itself, which a settings file may name.
func (f *front) standsAt(ctx context.Context, to netip.AddrPort) bool {
	return f != nil && (to == proxyAddress || slices.ContainsFunc(f.proxies, func(via *url.URL) bool {
		_, port, _ := net.SplitHostPort(egress.Address(via))
		return port == strconv.Itoa(int(to.Port())) && slices.ContainsFunc(f.lookup(ctx, via.Hostname()), func(a netip.Addr) bool { return a.Unmap() == to.Addr() })
	}))
}

// serve returns when the server has done with conn.
func (f *front) serve(ctx context.Context, conn net.Conn) {
	ctx, closed := context.WithCancel(ctx)
	defer closed()
	select {
	case f.conns <- watchedConn{conn, closed}:
		<-ctx.Done()
	case <-ctx.Done():
	}
	_ = conn.Close()
}

type watchedConn struct {
	net.Conn
	closed func()
}

func (c watchedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// Accept, Close and Addr make the front its server's listener.
func (f *front) Accept() (net.Conn, error) {
	select {
	case conn := <-f.conns:
		return conn, nil
	case <-f.done:
		return nil, net.ErrClosed
	}
}

func (*front) Close() error   { return nil }
func (*front) Addr() net.Addr { return net.TCPAddrFromAddrPort(proxyAddress) }
