package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/host/egress"
)

// maxConnections bounds what one relayed port can cost trvs. More wait their turn.
const maxConnections = 128

// relay joins each connection to a listener inside the sandbox to the same
// address on the machine, until it is stopped.
func relay(socket *os.File) (stop func(), err error) {
	listener, err := net.FileListener(socket)
	_ = socket.Close()
	if err != nil {
		return nil, fmt.Errorf("relaying a port: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		slots := make(chan struct{}, maxConnections)
		for ctx.Err() == nil {
			slots <- struct{}{}
			inside, err := listener.Accept()
			if err != nil {
				<-slots
				select { // we may be out of descriptors for a moment
				case <-ctx.Done():
				case <-time.After(10 * time.Millisecond):
				}
				continue
			}
			running.Go(func() {
				join(ctx, inside, listener.Addr().String())
				<-slots
			})
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	}, nil
}

func join(ctx context.Context, inside net.Conn, address string) {
	defer func() { _ = inside.Close() }()
	outside, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	egress.Join(ctx, inside, outside)
}
