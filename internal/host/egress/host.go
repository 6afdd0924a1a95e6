package egress

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Host is one rule of the proxy's allowlist.
type Host struct {
	Name string // a name or an address in lower case; "*.suffix" stands for every name under suffix
	Port int    // zero stands for any
}

// AnyName stands for every name but localhost, and for no address.
var AnyName = Host{Name: "*"}

// ParseHost reads NAME, *.SUFFIX or an address, with an optional :PORT.
func ParseHost(s string) (Host, error) {
	h := Host{Name: s}
	if strings.Contains(s, "/") {
		return Host{}, errors.New("it must be a host, not a URL or a range")
	}
	if name, port, err := net.SplitHostPort(s); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Host{}, errors.New("the port must be a number from 1 to 65535")
		}
		h = Host{name, int(n)}
	}
	h.Name = normal(h.Name)
	if _, err := netip.ParseAddr(h.Name); err != nil && !isName(strings.TrimPrefix(h.Name, "*.")) {
		return Host{}, errors.New("a host has letters, digits, hyphens and dots, and * only as its first label")
	}
	return h, nil
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// Loopback reports whether the rule names the machine's own 127.0.0.1.
func (h Host) Loopback() bool { return h.Name == "localhost" || h.Name == "127.0.0.1" }

// LoopbackPorts returns the ports of the machine's 127.0.0.1 that the rules spell out, each once.
func LoopbackPorts(hosts []Host) (ports []int) {
	for _, h := range hosts {
		if h.Loopback() && h.Port != 0 && !slices.Contains(ports, h.Port) {
			ports = append(ports, h.Port)
		}
	}
	return ports
}

func (h Host) allows(asked Host) bool {
	if h.Port != 0 && h.Port != asked.Port || strings.Contains(asked.Name, "*") {
		return false
	}
	if suffix, ok := strings.CutPrefix(h.Name, "*"); ok {
		_, err := netip.ParseAddr(asked.Name)
		return err != nil && !asked.Loopback() && strings.HasSuffix(asked.Name, suffix)
	}
	return h.Name == asked.Name
}

func normal(name string) string {
	if addr, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return addr.WithZone("").Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

func isName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return true
}
