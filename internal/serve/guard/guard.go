// Package guard keeps web pages from reaching a server on this machine.
//
// A browser lets any page send requests to a loopback port, and read the
// answers too if the page's own name is made to resolve there. Such a request
// gives itself away: its Origin is the page's, or its Host is the page's name.
// The guard stops neither another program on the machine nor, on a listener
// that is open to the network, anyone else: that takes a token.
package guard

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
)

// The codes of refused requests.
const (
	// HostRefused means that a request's Host is not a loopback name.
	HostRefused fault.Code = "HOST_REFUSED"
	// OriginRefused means that a request comes from a web page.
	OriginRefused fault.Code = "ORIGIN_REFUSED"
)

// Loopback reports whether a host, with or without a port, can only mean this machine.
// No name is looked up: the answer of a name server is what cannot be trusted.
func Loopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Check refuses a request to a loopback listener that names another host or comes from another site's page.
// Any port will do in Host, so that a forwarded port works.
func Check(r *http.Request) error {
	if !Loopback(r.Host) {
		return fault.New(HostRefused, "this server answers only to a loopback address, not to the host %q", r.Host).
			Then("use 127.0.0.1 or localhost in the address")
	}
	return CheckOrigin(r)
}

// CheckOrigin refuses a request that a browser sends for a page which the server did not serve.
// Programs send no Origin, and pass.
func CheckOrigin(r *http.Request) error {
	for _, origin := range r.Header.Values("Origin") {
		if page, err := url.Parse(origin); err != nil || page.Host == "" || !strings.EqualFold(page.Host, r.Host) {
			return fault.New(OriginRefused, "this server takes no requests from pages of %q", origin).
				Then("send the request from a program, with no Origin header")
		}
	}
	return nil
}

// Handler answers 403, in plain text, to what [Check] refuses, and passes the rest on.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := Check(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
