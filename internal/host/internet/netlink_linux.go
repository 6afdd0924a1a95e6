package internet

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// The veth pair. Its indexes lie above those of the tunnels that a new namespace may be born with.
const (
	insideIndex = 100
	// OutsideIndex is the interface whose frames [Serve] must be given.
	OutsideIndex = 101
	// mtu is large for speed, but lets the smallest socket buffer hold a burst of frames.
	mtu = 16000
)

var insideMAC, outsideMAC = []byte{2, 0, 0, 0, 0, 2}, []byte{2, 0, 0, 0, 0, 1}

// Request is a routing netlink request, which asks to be acknowledged.
type Request struct {
	Data []byte
	// IPv6 says that it may fail, on a machine that has no IPv6.
	IPv6 bool
}

// Setup returns the requests that give a new network namespace its interface, addresses and routes.
func Setup() []Request {
	const vethPeer, noAddresses = 1, 1
	// With one segment to a frame, the kernel does not join UDP datagrams.
	end := func(index int32, name string, mac []byte) []byte {
		return slices.Concat(encode(unix.IfInfomsg{Index: index, Flags: unix.IFF_NOARP, Change: unix.IFF_NOARP}),
			attribute(unix.IFLA_IFNAME, []byte(name+"\x00")), attribute(unix.IFLA_ADDRESS, mac),
			attribute(unix.IFLA_MTU, encode(uint32(mtu))), attribute(unix.IFLA_GSO_MAX_SEGS, encode(uint32(1))))
	}
	up := func(index int32) Request {
		return Request{Data: message(unix.RTM_SETLINK, 0, encode(unix.IfInfomsg{Index: index, Flags: unix.IFF_UP, Change: unix.IFF_UP}))}
	}
	const create = unix.NLM_F_CREATE | unix.NLM_F_EXCL
	address := func(p netip.Prefix) Request {
		header := unix.IfAddrmsg{Family: family(p.Addr()), Prefixlen: uint8(p.Bits()), Flags: unix.IFA_F_NODAD, Index: insideIndex}
		return Request{message(unix.RTM_NEWADDR, create, encode(header), attribute(unix.IFA_LOCAL, p.Addr().AsSlice())), p.Addr().Is6()}
	}
	route := func(via netip.Addr) Request {
		header := unix.RtMsg{Family: family(via), Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT, Type: unix.RTN_UNICAST}
		return Request{message(unix.RTM_NEWROUTE, create, encode(header), attribute(unix.RTA_GATEWAY, via.AsSlice())), via.Is6()}
	}
	return []Request{
		{Data: message(unix.RTM_NEWLINK, create, end(insideIndex, "eth0", insideMAC), attribute(unix.IFLA_LINKINFO,
			attribute(unix.IFLA_INFO_KIND, []byte("veth")), attribute(unix.IFLA_INFO_DATA, attribute(vethPeer, end(OutsideIndex, "trvs0", outsideMAC)))))},
		{IPv6: true, Data: message(unix.RTM_SETLINK, 0, encode(unix.IfInfomsg{Index: OutsideIndex}),
			attribute(unix.IFLA_AF_SPEC, attribute(unix.AF_INET6, attribute(unix.IFLA_INET6_ADDR_GEN_MODE, []byte{noAddresses}))))},
		// The end that comes up second can send at once. The other waits for the kernel to notice its carrier.
		up(OutsideIndex), up(insideIndex),
		address(inside4), route(gateway4), address(inside6), route(gateway6),
	}
}

func family(a netip.Addr) uint8 {
	if a.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func encode(v any) []byte {
	b, _ := binary.Append(nil, binary.NativeEndian, v) // each has a fixed size
	return b
}

func attribute(kind uint16, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return slices.Concat(encode(unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(data)), Type: kind}), data, make([]byte, -len(data)&3))
}

func message(kind, flags uint16, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(encode(unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(data)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | flags}), data...)
}

// isOwn reports whether the kernel would deliver to this machine what is sent to an address. Its routes are
// asked each time, since addresses come and go, and a whole range can be local. In doubt the answer is yes.
func isOwn(a netip.Addr) bool {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return true
	}
	defer func() { _ = unix.Close(fd) }()
	ask := message(unix.RTM_GETROUTE, 0, encode(unix.RtMsg{Family: family(a), Dst_len: uint8(a.BitLen())}), attribute(unix.RTA_DST, a.AsSlice()))
	if _, err := unix.Write(fd, ask); err != nil {
		return true
	}
	var answer [4096]byte
	n, err := unix.Read(fd, answer[:])
	if err != nil || n < unix.SizeofNlMsghdr+unix.SizeofRtMsg {
		return true
	}
	body := answer[unix.SizeofNlMsghdr:n]
	if binary.NativeEndian.Uint16(answer[4:]) == unix.NLMSG_ERROR {
		// With no route, which is usual behind a proxy, an address is not ours.
		errno := unix.Errno(-binary.NativeEndian.Uint32(body))
		return !slices.Contains([]unix.Errno{unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EACCES, unix.EINVAL, unix.EOPNOTSUPP}, errno)
	}
	var route unix.RtMsg
	_, err = binary.Decode(body, binary.NativeEndian, &route)
	return err != nil || route.Type != unix.RTN_UNICAST
}
