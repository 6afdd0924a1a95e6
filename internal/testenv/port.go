package testenv

import (
	"fmt"
	"net"
	"sync"
	"testing"
	"time"
)

// SharedPort is a listener that shows whether commands overlap. It keeps each
// visitor until a second one comes, or for two seconds.
type SharedPort struct {
	// Visit is a shell command that connects and waits to be let go.
	Visit string

	mu        sync.Mutex
	now, most int
}

// NewSharedPort listens on the loopback until the test ends.
func NewSharedPort(t testing.TB) *SharedPort {
	t.Helper()
	bash := Program(t, "bash")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	p := &SharedPort{Visit: fmt.Sprintf(`%s -c "cat </dev/tcp/127.0.0.1/%s"`, bash, port)}
	go func() {
		met := make(chan struct{})
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go p.keep(conn, met)
		}
	}()
	return p
}

func (p *SharedPort) keep(conn net.Conn, met chan struct{}) {
	defer conn.Close()
	p.count(1)
	defer p.count(-1)
	select {
	case met <- struct{}{}:
	case <-met:
	case <-time.After(2 * time.Second):
	}
}

func (p *SharedPort) count(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now += change
	p.most = max(p.most, p.now)
}

// MostAtOnce returns the most visitors that there were at once since it was last called.
func (p *SharedPort) MostAtOnce() (most int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	most, p.most = p.most, 0
	return most
}
