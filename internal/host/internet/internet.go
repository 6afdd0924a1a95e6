// Package internet is the way out of a private network.
//
// The network's one interface leads to a TCP/IP stack in this process, which is
// gVisor's. Each TCP connection or UDP flow ends there, and is made again with
// an ordinary socket, unless it is meant for this machine or for an address
// that [Refused] names. No packet is passed on as it is, so ping does not work.
//
// The machine's resolvers and the user's proxy are reached at addresses of their
// own, wherever they really listen. The proxy is given only requests that the same
// rule allows. It looks names up again itself, so a name whose owner changes its
// address between the two look-ups is stopped only by the proxy's own rules.
//
// The interface is one end of a veth pair, and the other is read through a packet
// socket. Unlike /dev/net/tun, those need no device that a machine or a container may withhold.
package internet

import (
	"net/netip"
	"strings"
)

// A private network has addresses of 192.0.0.0/29, which RFC 7335 keeps for use inside one host, so it hides no real machine.
var (
	gateway4, inside4 = netip.MustParseAddr("192.0.0.1"), netip.MustParsePrefix("192.0.0.2/29")
	gateway6, inside6 = netip.MustParseAddr("fd74:7276:7300::1"), netip.MustParsePrefix("fd74:7276:7300::2/64")
	// resolverAddresses stand for the machine's resolvers, of which the C library uses three.
	resolverAddresses = []netip.Addr{netip.MustParseAddr("192.0.0.3"), netip.MustParseAddr("192.0.0.4"), netip.MustParseAddr("192.0.0.5")}
	proxyAddress      = netip.AddrPortFrom(gateway4, 3128)
)

const dnsPort = 53

var (
	refusedRanges = append(prefixes(
		"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "255.255.255.255/32",
		"::/96", "fe80::/10", "ff00::/8",
		// The metadata services of Alibaba, Azure, AWS and Google that are not link-local.
		"100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128",
	), inside4, inside6)
	// translated are the IPv6 ranges whose last four bytes a router takes as an IPv4 address.
	translated = prefixes("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0:0/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

func prefixes(list ...string) (all []netip.Prefix) {
	for _, s := range list {
		all = append(all, netip.MustParsePrefix(s))
	}
	return all
}

func within(a netip.Addr, ranges []netip.Prefix) bool {
	for _, r := range ranges {
		if r.Contains(a) {
			return true
		}
	}
	return false
}

// Refused reports whether a private network is kept from an address: one that is loopback, unspecified,
// link-local, multicast or a cloud's metadata service, or that own says is this machine's, in any spelling.
func Refused(a netip.Addr, own func(netip.Addr) bool) bool {
	a = a.WithZone("").Unmap()
	switch b := a.As16(); {
	case !a.IsValid() || within(a, refusedRanges) || own(a):
		return true
	case within(a, translated):
		return Refused(netip.AddrFrom4([4]byte(b[12:])), own)
	case sixToFour.Contains(a):
		return Refused(netip.AddrFrom4([4]byte(b[2:6])), own)
	}
	return false
}

// Resolvers reads the machine's resolv.conf. It returns its servers, and the file that leads a private network to them.
func Resolvers(conf string) (servers []netip.Addr, inside string) {
	var rest strings.Builder
	for line := range strings.Lines(conf) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "nameserver":
			if a, err := netip.ParseAddr(fields[1]); err == nil && len(servers) < len(resolverAddresses) {
				servers = append(servers, a)
			}
		case fields[0] == "search" || fields[0] == "domain" || fields[0] == "options":
			rest.WriteString(strings.Join(fields, " ") + "\n")
		}
	}
	if len(servers) == 0 {
		servers = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})} // as the C library assumes
	}
	for i := range servers {
		inside += "nameserver " + resolverAddresses[i].String() + "\n"
	}
	return servers, inside + rest.String()
}
