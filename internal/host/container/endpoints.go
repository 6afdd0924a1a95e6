package container

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/disk"
)

// Endpoint is a service on this machine's loopback, which is found at the same address in the container.
// The address is not rewritten, since an agent's id covers its model's.
type Endpoint struct{ Inside, Outside string }

// endpoints returns this machine's hosts file, and the services on its loopback that the texts name.
func endpoints(texts []string) (hosts []byte, found []Endpoint) {
	hosts, _ = disk.ReadFile(disk.Real("/etc/hosts"), 4<<20)
	return hosts, findEndpoints(string(hosts), texts)
}

var (
	hostAndPort = text.Regexp(`(?i)(?:\b([a-z][a-z0-9+]*)://(?:[^/\s]*@)?)?(\[[0-9a-f:]+\]|[a-z0-9][a-z0-9._-]*)(?::(\d+))?`)
	usualPorts  = map[string]string{"http": "80", "https": "443", "sparse+http": "80", "sparse+https": "443", "postgres": "5432", "postgresql": "5432", "socks5": "1080", "socks5h": "1080"}
)

func findEndpoints(hosts string, texts []string) (found []Endpoint) {
	loopback := map[string][]string{"localhost": {"127.0.0.1", "::1"}, "0.0.0.0": {"127.0.0.1"}}
	for line := range strings.Lines(strings.ToLower(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && isLoopback(fields[0]) {
			for _, name := range fields[1:] {
				loopback[name] = append(loopback[name], fields[0])
			}
		}
	}
	for _, match := range hostAndPort().FindAllStringSubmatch(strings.ToLower(strings.Join(texts, "\n")), -1) {
		host, port := strings.Trim(match[2], "[]"), cmp.Or(match[3], usualPorts[match[1]])
		addresses := loopback[host]
		if isLoopback(host) {
			addresses = []string{host}
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			continue
		}
		for _, address := range addresses {
			inside := net.JoinHostPort(address, port)
			if !slices.ContainsFunc(found, func(e Endpoint) bool { return e.Inside == inside }) {
				found = append(found, Endpoint{inside, net.JoinHostPort(host, port)})
			}
		}
	}
	return found
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
