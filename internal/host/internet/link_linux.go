package internet

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"syscall"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// link carries IP packets between the stack and a packet socket, in Ethernet frames.
type link struct {
	*channel.Endpoint
	socket *os.File
}

func newLink(socket *os.File) link {
	l := link{channel.New(0, mtu, ""), socket}
	l.LinkEPCapabilities = stack.CapabilityRXChecksumOffload // the kernel leaves checksums to a card that is not there
	return l
}

// WritePackets drops what the socket does not take, as a wire would.
func (l link) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for _, p := range packets.AsSlice() {
		kind := binary.BigEndian.AppendUint16(nil, uint16(p.NetworkProtocolNumber))
		_, _ = l.socket.Write(slices.Concat(append([][]byte{insideMAC, outsideMAC, kind}, p.AsSlices()...)...))
	}
	return packets.Len(), nil
}

// read feeds the stack until the socket is closed.
func (l link) read() {
	frame := make([]byte, header.EthernetMinimumSize+mtu)
	for {
		n, err := l.socket.Read(frame)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if protocol, ok := carried(frame[:max(n, 0)]); ok {
			p := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame[header.EthernetMinimumSize:n])})
			l.InjectInbound(protocol, p)
			p.DecRef()
		}
	}
}

// carried returns the network protocol of a frame of TCP or UDP. The stack sees no other, or it would answer a ping for any address.
func carried(frame []byte) (tcpip.NetworkProtocolNumber, bool) {
	if len(frame) < header.EthernetMinimumSize+header.IPv4MinimumSize {
		return 0, false
	}
	protocol, packet := header.Ethernet(frame).Type(), frame[header.EthernetMinimumSize:]
	var next uint8
	switch protocol {
	case header.IPv4ProtocolNumber:
		next = header.IPv4(packet).Protocol()
	case header.IPv6ProtocolNumber:
		if next = header.IPv6(packet).NextHeader(); next == header.IPv6FragmentHeader && len(packet) > header.IPv6MinimumSize {
			next = packet[header.IPv6MinimumSize]
		}
	}
	return protocol, next == syscall.IPPROTO_TCP || next == syscall.IPPROTO_UDP
}
