// Package network tests network = "internet", between two network namespaces that it makes. No packet leaves them.
package network

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/story"
)

// The machine is where trvs runs, and far is the other namespace.
const (
	machine, machine6 = "198.51.100.1", "2001:db8::1"
	far, far6         = "198.51.100.2", "2001:db8::2"
	// localPort has a service of the user's, on all the machine's addresses, which says "local".
	localPort = "8080"
	// userProxy connects to anywhere for whoever has its password, and alone knows the name proxied.test.
	userProxy = "http://me:sesame@127.0.0.1:3128"
	// marker is an interface that only the test's machine has.
	marker = "trvs-test"
)

// inWorld runs test in a new process, on a machine whose only network leads to far.
func inWorld(t *testing.T, test func(*testing.T)) {
	story.Sandbox(t)
	testenv.Binary(t)
	const variable = "TRVS_TEST_WORLD"
	if _, err := net.InterfaceByName(marker); err == nil { // this is the ordinary user's turn
		test(t)
		return
	}
	if os.Getenv(variable) != "" {
		makeWorld(t)
		test(t)
		return
	}
	t.Parallel()
	for _, program := range []string{"ip", "curl", "perl"} {
		testenv.Program(t, program)
	}
	cmd := testenv.Again(t)
	cmd.Args, cmd.Env = append(cmd.Args, "-test.v"), append(cmd.Env, variable+"=1")
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		cmd.Env = append(cmd.Env, name+"=", strings.ToLower(name)+"=")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if a, uid, gid := cmd.SysProcAttr, os.Geteuid(), os.Getegid(); uid != 0 {
		a.Cloneflags |= unix.CLONE_NEWUSER
		a.UidMappings, a.GidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}, []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		a.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
	}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")) {
		t.Fatalf("%v\n%s", err, out)
	} else if bytes.Contains(out, []byte("--- SKIP: ")) {
		testenv.Skip(t, "what a part of this test lacks:\n"+string(out))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ip runs commands of ip(8) in the calling thread's namespace.
func ip(t *testing.T, commands ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("ip: %v: %s", err, out)
	}
}

func makeWorld(t *testing.T) {
	conf := filepath.Join(t.TempDir(), "resolv.conf")
	must(t, os.WriteFile(conf, []byte("nameserver 127.0.0.53\nsearch test\n"), 0o644))
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	must(t, unix.Mount(conf, "/etc/resolv.conf", "", unix.MS_BIND, ""))
	t.Cleanup(func() { _ = unix.Unmount("/etc/resolv.conf", unix.MNT_DETACH) })

	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	must(t, unix.Unshare(unix.CLONE_NEWNET))
	ip(t, "link add far type veth peer name "+marker+" netns /proc/"+strconv.Itoa(os.Getpid())+"/fd/"+strconv.Itoa(int(home.Fd())),
		"address add "+far+"/24 dev far", "address add "+far6+"/64 dev far nodad", "link set far up", "link set lo up")
	serve(t, ":80", farServer())
	answer(t, ":7", func(datagram []byte) []byte { return datagram })
	must(t, unix.Setns(int(home.Fd()), unix.CLONE_NEWNET))
	must(t, home.Close())
	runtime.UnlockOSThread()

	ip(t, "link set lo up", "address add "+machine+"/24 dev "+marker, "address add "+machine6+"/64 dev "+marker+" nodad",
		"link set "+marker+" up", "route add local 203.0.113.0/24 dev lo")
	serve(t, ":"+localPort, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "local") }))
	answer(t, machine+":7", func(datagram []byte) []byte { return datagram })
	answer(t, "127.0.0.53:53", resolve)
	serve(t, "127.0.0.1:3128", http.HandlerFunc(proxy))
}

func serve(t *testing.T, address string, h http.Handler) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	must(t, err)
	go func() { _ = (&http.Server{Handler: h, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
}

func answer(t *testing.T, address string, reply func([]byte) []byte) {
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", address)
	must(t, err)
	go func() {
		for datagram := make([]byte, 1<<16); ; {
			n, from, err := conn.ReadFrom(datagram)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(reply(datagram[:n]), from)
		}
	}()
}

// farServer says "far". At /echo it returns the body, and at /meet/NAME it answers once four visitors wait there together.
func farServer() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "far") })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	var mu sync.Mutex
	waiting, met := map[string]int{}, map[string]chan struct{}{}
	mux.HandleFunc("/meet/", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if met[r.URL.Path] == nil {
			met[r.URL.Path] = make(chan struct{})
		}
		all := met[r.URL.Path]
		if waiting[r.URL.Path]++; waiting[r.URL.Path] == 4 {
			close(all)
		}
		mu.Unlock()
		select {
		case <-all:
			_, _ = io.WriteString(w, "met")
		case <-r.Context().Done():
			mu.Lock()
			defer mu.Unlock()
			waiting[r.URL.Path]--
		}
	})
	return mux
}

func resolve(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	q := m.Questions[0]
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	switch address, known := map[string]string{"far.test.": far, "machine.test.": machine, "loop.test.": "127.0.0.1"}[q.Name.String()]; {
	case !known:
		m.RCode = dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypeA:
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte(net.ParseIP(address).To4())},
		}}
	}
	reply, _ := m.Pack()
	return reply
}

func proxy(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth(); password != "sesame" {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	onward, err := new(net.Dialer).DialContext(r.Context(), "tcp", strings.Replace(egress.Address(r.URL), "proxied.test", far, 1))
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	client, _, _ := http.NewResponseController(w).Hijack()
	if r.Close = true; r.Method == http.MethodConnect {
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	} else {
		_ = r.Write(onward)
	}
	egress.Join(r.Context(), client, onward)
}
