package sandbox

import (
	"slices"
	"syscall"
	"testing"
)

func TestAMembersMapIsRelativeToItsHolder(t *testing.T) {
	holder := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 500, Size: 1}, {ContainerID: 1, HostID: 100_000, Size: 10}, {ContainerID: 11, HostID: 300_000, Size: 5}}
	for _, tt := range []struct{ member, want []syscall.SysProcIDMap }{
		{mapToCommand(500), mapToCommand(0)},
		{holder, []syscall.SysProcIDMap{{Size: 1}, {ContainerID: 1, HostID: 1, Size: 10}, {ContainerID: 11, HostID: 11, Size: 5}}},
		{[]syscall.SysProcIDMap{{ContainerID: 7, HostID: 100_002, Size: 3}}, []syscall.SysProcIDMap{{ContainerID: 7, HostID: 3, Size: 3}}},
	} {
		if got := nested(tt.member, holder); !slices.Equal(got, tt.want) {
			t.Errorf("nested(%v) = %v, want %v", tt.member, got, tt.want)
		}
	}
}

func TestOnlyAListenerMakesAPortReady(t *testing.T) {
	const table = "  sl  local_address rem_address   st\n   0: 00000000:18EB 00000000:0000 0A\n   1: 0100007F:0050 0100007F:1F90 01\n"
	for port, want := range map[int]bool{6379: true, 80: false, 8080: false, 0xEB: false} {
		if got := listensIn(table, port); got != want {
			t.Errorf("port %d: %v, want %v", port, got, want)
		}
	}
}
