package sandbox

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/runner/runnertest"
	"github.com/trvs/trvs/internal/testenv"
)

func TestIdentity(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		runnertest.Expect(t, s, layered(t), offline(`echo $(id -u; id -g; awk '/^(Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk)/ { print $2 + 0 }' /proc/self/status)`),
			"1000 1000 0 0 0 0 0 0 0 1 2")
		for _, name := range []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"} {
			ours, _ := os.Readlink("/proc/self/ns/" + name)
			exit, theirs := runnertest.Output(t, s, layered(t), offline("readlink /proc/self/ns/"+name))
			if !exit.Succeeded() || theirs == ours {
				t.Errorf("the command's namespace is %q, and ours %q", theirs, ours)
			}
			if want := (runner.Guards{Seccomp: true, Landlock: landlockVersion() >= landlockRename}); exit.Guards != want {
				t.Errorf("Guards = %+v, want %+v", exit.Guards, want)
			}
		}
	})
}

func TestInitIsOutOfReach(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		if exit, out := runnertest.Output(t, s, layered(t), helper(t, "init")); exit.Ending != runner.Exited || exit.Code != 5 || out != "" {
			t.Errorf("got %+v; want exit 5, and none of these to succeed:\n%s", exit, out)
		}
	})
}

// Until it execs, the command is a fork of init, whose program is the machine's own file.
func TestInitsProgramIsNoCommand(t *testing.T) {
	if landlockVersion() < landlockRename {
		testenv.Skip(t, "Landlock")
	}
	cmd := offline("")
	cmd.Argv = []string{"/proc/self/exe", "-test.list=none"}
	if exit, err := open(t).Run(t.Context(), layered(t), cmd); !errors.Is(err, unix.EACCES) {
		t.Errorf("got %+v, %v; want it refused", exit, err)
	}
}

// greet answers each connection with what it sent, once it has sent all.
func greet(t *testing.T, network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			said, _ := io.ReadAll(conn)
			_, _ = conn.Write(append(said, " back"...))
			_ = conn.Close()
		}
	}()
	return listener.Addr()
}

func TestNetwork(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		gateway, other := greet(t, "tcp", "127.0.0.1:0"), greet(t, "tcp", "127.0.0.1:0")
		port := gateway.(*net.TCPAddr).Port
		abstract := greet(t, "unix", "@trvs-test-"+strconv.Itoa(os.Getpid()))
		dir := t.TempDir()
		named := greet(t, "unix", filepath.Join(dir, "s"))
		for _, tt := range []struct {
			name     string
			to       net.Addr
			offline  bool
			ports    []int
			landlock int
			want     string
		}{
			{"offline", gateway, true, nil, 0, "refused"},
			{"a relayed port", gateway, true, []int{port, port}, 0, "hello back"},
			{"another port", other, true, []int{port}, 0, "refused"},
			{"online", other, false, []int{port}, 0, "hello back"},
			{"an abstract socket offline", abstract, true, nil, 0, "refused"},
			{"an abstract socket online", abstract, false, nil, landlockScopes, "refused"},
			{"a socket in a mount", named, true, nil, landlockSockets, "refused"},
		} {
			t.Run(tt.name, func(t *testing.T) {
				if landlockVersion() < tt.landlock {
					testenv.Skip(t, "Landlock "+strconv.Itoa(tt.landlock))
				}
				cmd := helper(t, "dial", tt.to.Network(), tt.to.String())
				cmd.Offline, cmd.Ports, cmd.Mounts = tt.offline, tt.ports, append(cmd.Mounts, dir)
				runnertest.Expect(t, s, layered(t), cmd, tt.want)
			})
		}
	})
}

func TestRelayIsBounded(t *testing.T) {
	testenv.Program(t, "bash")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	accepted := make(chan net.Conn, 2*maxConnections)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte("\n"))
			accepted <- conn
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	cmd := offline(`for i in $(seq $2); do exec {fd}<> /dev/tcp/127.0.0.1/$1; read -u $fd; done
		exec {extra}<> /dev/tcp/127.0.0.1/$1; read -t 0.1 -u $extra || echo waits`, strconv.Itoa(port), strconv.Itoa(maxConnections))
	cmd.Argv[0], cmd.Ports = "bash", []int{port}
	runnertest.Expect(t, open(t), layered(t), cmd, "waits")
	for range maxConnections {
		conn := <-accepted
		_, _ = io.ReadAll(conn) // it returns, because Run has hung up
		_ = conn.Close()
	}
}

// The filter is run in a model of the kernel's machine, so no refused call is really made.
func TestSeccompRules(t *testing.T) {
	program, err := seccompInstructions(false)
	must(t, err)
	vm, err := bpf.NewVM(program)
	must(t, err)
	native, err := arch.GetInfo("")
	must(t, err)
	verdict := func(abi arch.AuditArch, call uint32, args []uint64) unix.Errno {
		data := make([]byte, 64)
		binary.BigEndian.PutUint32(data, call)
		binary.BigEndian.PutUint32(data[4:], uint32(abi))
		for i, arg := range args {
			binary.BigEndian.PutUint64(data[16+8*i:], arg<<32|arg>>32)
		}
		action, err := vm.Run(data)
		must(t, err)
		return unix.Errno(action & unix.SECCOMP_RET_DATA)
	}
	for _, tt := range []struct {
		call uint32
		args []uint64
		want unix.Errno
	}{
		{unix.SYS_READ, nil, 0},
		{unix.SYS_PTRACE, nil, 0},
		{unix.SYS_MOUNT, nil, unix.EPERM},
		{unix.SYS_BPF, nil, unix.EPERM},
		{unix.SYS_KEYCTL, nil, unix.ENOSYS},
		{unix.SYS_CLONE3, nil, unix.ENOSYS},
		{unix.SYS_SETXATTRAT, nil, unix.ENOSYS},
		{unix.SYS_READ | 1<<30, nil, unix.ENOSYS},
		{unix.SYS_CLONE, []uint64{unix.CLONE_VM | unix.CLONE_THREAD}, 0},
		{unix.SYS_CLONE, []uint64{unix.CLONE_NEWUSER | 17}, unix.EPERM},
		{unix.SYS_UNSHARE, []uint64{unix.CLONE_NEWUSER}, unix.EPERM},
		{unix.SYS_IOCTL, []uint64{0, unix.TCGETS}, 0},
		{unix.SYS_IOCTL, []uint64{0, unix.TIOCGWINSZ}, 0},
		{unix.SYS_IOCTL, []uint64{0, unix.TIOCGPGRP}, 0},
		{unix.SYS_IOCTL, []uint64{0, unix.TIOCSTI}, unix.EPERM},
		{unix.SYS_IOCTL, []uint64{0, 1<<32 | unix.TIOCSTI}, unix.EPERM},
		{unix.SYS_IOCTL, []uint64{0, unix.TIOCLINUX}, unix.EPERM},
		{unix.SYS_MKNODAT, []uint64{0, 0, unix.S_IFIFO}, 0},
		{unix.SYS_PRLIMIT64, []uint64{0, 0, 1}, 0},
		{unix.SYS_PRLIMIT64, []uint64{1, 0, 0}, 0},
		{unix.SYS_PRLIMIT64, []uint64{1, 0, 1 << 32}, unix.EPERM},
		{unix.SYS_SOCKET, []uint64{unix.AF_INET6}, 0},
		{unix.SYS_SOCKET, []uint64{unix.AF_VSOCK}, unix.EAFNOSUPPORT},
	} {
		if got := verdict(native.ID, tt.call, tt.args); got != tt.want {
			t.Errorf("call %d%x gets errno %d, want %d", tt.call, tt.args, got, tt.want)
		}
	}
	if got := verdict(arch.I386.ID, unix.SYS_READ, nil); got != unix.ENOSYS {
		t.Errorf("another ABI gets errno %d, want ENOSYS", got)
	}
}

func TestNoPathOfTheMachineShows(t *testing.T) {
	site := layered(t)
	_, out := runnertest.Output(t, open(t), site, offline("cat /proc/self/mountinfo /proc/self/cgroup"))
	if dir := filepath.Base(filepath.Dir(t.TempDir())); !strings.Contains(out, " /trvs ") || strings.Contains(out, dir) {
		t.Errorf("want /trvs, and not %s, in\n%s", dir, out)
	}
}
