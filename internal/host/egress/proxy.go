package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/proxy"
)

// proxy serves CONNECT and absolute-URI requests to allowed hosts.
func (g *Gateway) proxy(w http.ResponseWriter, r *http.Request) {
	credentials := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	if _, password, _ := credentials.BasicAuth(); !g.isKey(password) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="trvs"`)
		refuse(w, http.StatusProxyAuthRequired, "the request lacks this episode's proxy password")
		return
	}
	dest := wanted(r)
	host, err := ParseHost(Address(dest))
	self := host.String() == g.addr.String() // some clients use their proxy even for the gateway
	if err != nil || !self && !slices.ContainsFunc(g.config.Allow, func(h Host) bool { return h.allows(host) }) {
		refuse(w, http.StatusForbidden, fmt.Sprintf("%.260s is not allowed; the user can add it with --allow-host", url.PathEscape(dest.Host)))
		return
	}
	via, err := g.config.Proxy(&http.Request{URL: dest})
	switch {
	case err != nil:
		refuse(w, http.StatusBadGateway, "the user's proxy setting is malformed")
	case r.Method == http.MethodConnect:
		tunnel(w, r, host.String(), via, dialGuarded)
	case via != nil:
		pass(w, r, g.outer)
	default:
		pass(w, r, g.guarded)
	}
}

// wanted returns where a request to a proxy is going.
func wanted(r *http.Request) *url.URL {
	dest := *r.URL
	if r.Method == http.MethodConnect {
		dest.Scheme = "https"
	}
	return &dest
}

// Address returns a URL's host and port.
func Address(u *url.URL) string {
	usual := map[string]string{"https": "443", "socks5": "1080", "socks5h": "1080"}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual[u.Scheme], "80"))
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// pass sends one request on as it is.
func pass(w http.ResponseWriter, r *http.Request, transport *http.Transport) {
	out := r.Clone(r.Context())
	out.RequestURI, out.Header = "", http.Header{}
	copyHeader(out.Header, r.Header)
	resp, err := transport.RoundTrip(out)
	if err != nil {
		refuse(w, http.StatusBadGateway, "the host could not be reached")
		return
	}
	defer func() { _ = resp.Body.Close() }()
	copyHeader(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(flusher{w}, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // net/http's way to break a reply off
	}
}

// tunnel joins the agent's connection to addr until the far end or the gateway closes.
func tunnel(w http.ResponseWriter, r *http.Request, addr string, via *url.URL, direct dialFunc) {
	far, fromFar, err := connect(r.Context(), addr, via, direct)
	if err != nil {
		refuse(w, http.StatusBadGateway, "the host could not be reached")
		return
	}
	defer func() { _ = far.Close() }()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()
	defer context.AfterFunc(r.Context(), func() { _, _ = near.Close(), far.Close() })()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	// Reading on through net/http's buffer would end the request at a half-close.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	go func() {
		_, _ = far.Write(early)
		_, _ = io.Copy(far, near)
		if half, ok := far.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(near, fromFar) // either side sees a failure as a closed connection
}

// connect opens a connection to addr, through the user's proxy if there is one.
func connect(ctx context.Context, addr string, via *url.URL, direct dialFunc) (net.Conn, io.Reader, error) {
	if via == nil {
		conn, err := direct(ctx, "tcp", addr)
		return conn, conn, err
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if socks, err := proxy.FromURL(via, dialer); err == nil {
		conn, err := socks.(proxy.ContextDialer).DialContext(ctx, "tcp", addr)
		return conn, conn, err
	}
	dial := dialer.DialContext
	if via.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	} else if via.Scheme != "http" {
		return nil, nil, fmt.Errorf("cannot tunnel through a %s proxy", via.Scheme)
	}
	conn, err := dial(ctx, "tcp", Address(via))
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addr}, Host: addr, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	if err = req.Write(conn); err == nil {
		var resp *http.Response
		if resp, err = http.ReadResponse(reader, req); err == nil && resp.StatusCode != http.StatusOK { //nolint:bodyclose // the body is the tunnel
			err = errors.New("the proxy answered " + resp.Status)
		}
	}
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, reader, nil
}

// dialGuarded dials an allowed host. Whoever controls a name chooses its
// address, so only a rule that spells it out leads to the machine itself.
func dialGuarded(ctx context.Context, network, addr string) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(addr)
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		return guard(name, resolved)
	}}
	return dialer.DialContext(ctx, network, addr)
}

func guard(name, resolved string) error {
	if _, err := netip.ParseAddr(name); err == nil || normal(name) == "localhost" {
		return nil
	}
	to, err := netip.ParseAddrPort(resolved)
	if ip := to.Addr().Unmap(); err == nil && (ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsUnspecified()) {
		return fmt.Errorf("%s leads to the local address %s", name, ip)
	}
	return err
}
