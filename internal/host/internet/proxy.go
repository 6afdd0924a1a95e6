package internet

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// userProxy returns the user's proxy settings, or nil if there is no proxy.
func userProxy() *httpproxy.Config {
	c, all := httpproxy.FromEnvironment(), cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	if c.HTTPProxy, c.HTTPSProxy = cmp.Or(c.HTTPProxy, all), cmp.Or(c.HTTPSProxy, all); c.HTTPProxy+c.HTTPSProxy == "" {
		return nil
	}
	return c
}

// Proxy returns the URL at which a private network finds the user's proxy, and the hosts that the user reaches
// without it. The URL is "" if the user has no proxy. It holds no password, since that is added on the way out.
func Proxy() (address, direct string) {
	c := userProxy()
	if c == nil {
		return "", ""
	}
	return (&url.URL{Scheme: "http", Host: proxyAddress.String()}).String(), c.NoProxy
}

// localName reports whether a proxy could take a name, in lower case, for this machine without asking DNS.
func localName(name, hostname string) bool {
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	short, _, _ := strings.Cut(strings.ToLower(hostname), ".")
	// To inet_aton, 127.1, 0x7f000001 and 2130706433 are all addresses. No real name ends in a number.
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return true
	}
	return last == "localhost" || last == "localdomain" ||
		slices.Contains([]string{"ip6-localhost", "ip6-loopback", "_outbound", "_localdnsstub", "_localdnsproxy", strings.ToLower(hostname), short, short + ".local"}, name)
}
