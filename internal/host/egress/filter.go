package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// Filter returns an HTTP proxy to the hosts that allows accepts. It goes on through the proxy that
// choose gives, with that proxy's password, and where choose gives none it connects with dial.
func Filter(choose func(*url.URL) (*url.URL, error), allows func(ctx context.Context, name string) bool, dial dialFunc) http.Handler {
	direct := &http.Transport{DialContext: dial, DisableCompression: true, IdleConnTimeout: idleTimeout}
	onward := &http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return choose(r.URL) },
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableCompression: true, IdleConnTimeout: idleTimeout,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dest := wanted(r)
		host, err := ParseHost(Address(dest))
		if err != nil || strings.Contains(host.Name, "*") || !allows(r.Context(), host.Name) {
			refuse(w, http.StatusForbidden, fmt.Sprintf("%.260s is this machine or link-local, and a private network does not reach it", url.PathEscape(dest.Host)))
			return
		}
		switch via, err := choose(dest); {
		case err != nil:
			refuse(w, http.StatusBadGateway, "the user's proxy setting is malformed")
		case r.Method == http.MethodConnect:
			tunnel(w, r, host.String(), via, dial)
		case via != nil:
			pass(w, r, onward)
		default:
			pass(w, r, direct)
		}
	})
}

// Join passes what each connection sends to the other, until both have finished or ctx ends. It closes them.
func Join(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
		} else {
			hangUp()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pour(a, b) })
	pour(b, a)
	both.Wait()
}
