package internet

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestRefused(t *testing.T) {
	own := func(a netip.Addr) bool { return a.String() == "192.168.1.20" || a.String() == "2001:db8::20" }
	for _, tt := range []struct {
		name, addresses string
		want            bool
	}{
		{"loopback", "127.0.0.1 127.0.0.53 127.255.255.254 ::1", true},
		{"unspecified", "0.0.0.0 0.1.2.3 ::", true},
		{"link-local", "169.254.169.254 169.254.0.1 fe80::1 fe80::1%eth0 febf::1", true},
		{"metadata elsewhere", "100.100.100.200 168.63.129.16 fd00:ec2::254 fd20:ce::254", true},
		{"many at once", "224.0.0.251 239.255.255.250 255.255.255.255 ff02::1", true},
		{"the machine's own", "192.168.1.20 2001:db8::20 2001:db8::20%eth0", true},
		{"the private network's", "192.0.0.1 192.0.0.3 fd74:7276:7300::1", true},
		{"mapped", "::ffff:127.0.0.1 ::ffff:0.0.0.0 ::ffff:169.254.169.254 ::ffff:192.168.1.20 ::127.0.0.1", true},
		{"translated", "64:ff9b::169.254.169.254 64:ff9b:1::127.0.0.1 ::ffff:0:192.168.1.20 2002:a9fe:a9fe::1", true},
		{"public", "1.1.1.1 128.0.0.1 169.255.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101::1", false},
		{"the user's other machines", "192.168.1.21 10.0.0.1 172.17.0.2 100.64.0.1 fd12::1 2001:db8::21", false},
	} {
		for address := range strings.FieldsSeq(tt.addresses) {
			if got := Refused(netip.MustParseAddr(address), own); got != tt.want {
				t.Errorf("%s: Refused(%s) = %v, want %v", tt.name, address, got, tt.want)
			}
		}
	}
}

func TestLocalName(t *testing.T) {
	for names, want := range map[string]bool{
		"localhost a.localhost localhost.localdomain ip6-localhost desk desk.local desk.example.com": true,
		"127.1 2130706433 0x7f000001 0177.0.0.1 127.0x1 0":                                           true,
		"example.com localhost.example.com 127.example.com desk.example.org mirror 3m.com":           false,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := localName(name, "Desk.example.com"); got != want {
				t.Errorf("localName(%q) = %v, want %v", name, got, want)
			}
		}
	}
}

func TestResolvers(t *testing.T) {
	for _, tt := range []struct{ conf, servers, inside string }{
		{"", "127.0.0.1", "nameserver 192.0.0.3\n"},
		{"# x\r\nnameserver\t127.0.0.53\r\noptions edns0 trust-ad\r\nsearch a b", "127.0.0.53", "nameserver 192.0.0.3\noptions edns0 trust-ad\nsearch a b\n"},
		{"nameserver x\nnameserver fe80::1%eth0\nnameserver 10.0.0.1 # y\nnameserver ::1\nnameserver 10.0.0.4\n",
			"fe80::1%eth0 10.0.0.1 ::1", "nameserver 192.0.0.3\nnameserver 192.0.0.4\nnameserver 192.0.0.5\n"},
	} {
		servers, inside := Resolvers(tt.conf)
		if !slices.EqualFunc(servers, strings.Fields(tt.servers), func(a netip.Addr, s string) bool { return a.String() == s }) || inside != tt.inside {
			t.Errorf("Resolvers(%q) = %v, %q; want %s, %q", tt.conf, servers, inside, tt.servers, tt.inside)
		}
	}
}

func FuzzResolvers(f *testing.F) {
	f.Add("nameserver 127.0.0.53\nsearch a\n")
	f.Fuzz(func(t *testing.T, conf string) {
		servers, inside := Resolvers(conf)
		if again, _ := Resolvers(inside); !slices.Equal(again, resolverAddresses[:len(servers)]) {
			t.Errorf("%q became %q, which names %v", conf, inside, again)
		}
	})
}
