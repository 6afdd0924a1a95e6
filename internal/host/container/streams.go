package container

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"github.com/trvs/trvs/internal/core/fault"
)

// streams is this machine's end of the link.
type streams struct {
	stdout, stderr io.Writer
	terminal       *os.File
	listener       net.Listener
	signals        bool
	copying        sync.WaitGroup
}

// describe tells the spec what this process's streams are.
func (st *streams) describe(s *spec, input, interactive bool) {
	for i, f := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if s.Terminal[i] = term.IsTerminal(int(f.Fd())) && (i > 0 || input); s.Terminal[i] {
			st.terminal = f
		}
	}
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	s.Input, s.Merged, s.Raw, s.Size = input, os.SameFile(out, errs), interactive && s.Terminal[0], st.size()
}

func (st *streams) size() size {
	if st.terminal == nil {
		return size{}
	}
	columns, rows, _ := term.GetSize(int(st.terminal.Fd()))
	return size{uint32(rows), uint32(columns)}
}

// carry sends the spec, serves the link until its command ends, and returns the exit status.
// It calls detach when it takes the signals over.
func (st *streams) carry(conn net.Conn, s *spec, detach func() bool) (int, error) {
	// The pipes lead to our own child, so there is nobody to tell it from.
	link, channels, requests, err := ssh.NewClientConn(conn, "", &ssh.ClientConfig{HostKeyCallback: ssh.InsecureIgnoreHostKey()})
	if err != nil {
		return 0, err
	}
	signals, interrupts := make(chan os.Signal, 8), 0
	if st.signals {
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGWINCH)
		if !signal.Ignored(syscall.SIGHUP) {
			signal.Notify(signals, syscall.SIGHUP)
		}
		defer signal.Stop(signals)
		if !detach() {
			return 0, context.Canceled
		}
	}
	go func() {
		for c := range channels {
			st.accept(c, s)
		}
	}()
	if s.Raw {
		if was, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
			defer func() { _ = term.Restore(int(os.Stdin.Fd()), was) }()
		}
	}
	sent, err := open(link, specChannel, "")
	if err == nil {
		err = gob.NewEncoder(sent).Encode(s)
	}
	if err != nil {
		return 0, err
	}
	if st.listener != nil {
		go relay(st.listener, link, serveChannel, "")
	}
	defer st.copying.Wait()
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGWINCH {
				_, _, _ = link.SendRequest(sizeRequest, false, ssh.Marshal(st.size()))
			} else {
				_, _, _ = link.SendRequest(signalRequest, false, ssh.Marshal(number{uint32(sig.(syscall.Signal))}))
			}
			// The third ends the command. Should the engine hang, a fourth ends this process.
			if sig == os.Interrupt || sig == syscall.SIGTERM {
				if interrupts++; interrupts == 3 {
					signal.Stop(signals)
				}
			}
		case r, ok := <-requests:
			var status number
			switch {
			case !ok:
				return 0, io.ErrUnexpectedEOF
			case r.Type == refusalRequest:
				return 0, fault.New(Unshared, "%s", r.Payload).Then("use a folder that the engine's virtual machine shares, such as one in your home, and an engine on this machine")
			case r.Type == exitRequest:
				err := ssh.Unmarshal(r.Payload, &status)
				return int(status.N), err
			}
		}
	}
}

// accept serves a channel that the link opens. It reaches no address but the spec's.
func (st *streams) accept(c ssh.NewChannel, s *spec) {
	output := map[string]io.Writer{outputChannel: st.stdout, errorChannel: st.stderr, terminalChannel: st.terminal}[c.ChannelType()]
	switch target := string(c.ExtraData()); {
	case output != nil:
		st.copying.Go(func() {
			if from, err := take(c); err == nil {
				_, _ = io.Copy(output, from)
				_, _ = io.Copy(io.Discard, from) // a terminal that has closed must not hold the command up
			}
		})
	case c.ChannelType() == inputChannel && s.Input:
		go func() {
			if to, err := take(c); err == nil {
				copyInput(to)
			}
		}()
	case c.ChannelType() == dialChannel && slices.ContainsFunc(s.Endpoints, func(e Endpoint) bool { return e.Outside == target }):
		go func() {
			service, err := net.Dial("tcp", target)
			if err != nil {
				_ = c.Reject(ssh.ConnectionFailed, err.Error())
			} else if client, err := take(c); err != nil {
				_ = service.Close()
			} else {
				join(client, service)
			}
		}()
	default:
		_ = c.Reject(ssh.Prohibited, "")
	}
}

// copyInput copies stdin. A job in the background is not stopped for reading its terminal, but waits for the foreground.
func copyInput(to ssh.Channel) {
	signal.Ignore(syscall.SIGTTIN)
	for {
		if _, err := io.Copy(to, os.Stdin); !errors.Is(err, syscall.EIO) || !term.IsTerminal(int(os.Stdin.Fd())) {
			_ = to.CloseWrite()
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func open(link ssh.Conn, kind, target string) (ssh.Channel, error) {
	c, requests, err := link.OpenChannel(kind, []byte(target))
	if err == nil {
		go ssh.DiscardRequests(requests)
	}
	return c, err
}

func take(offered ssh.NewChannel) (ssh.Channel, error) {
	c, requests, err := offered.Accept()
	if err == nil {
		go ssh.DiscardRequests(requests)
	}
	return c, err
}

// relay gives each client of a listener a channel to the other end of the link.
func relay(l net.Listener, link ssh.Conn, kind, target string) {
	for {
		client, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			if service, err := open(link, kind, target); err == nil {
				join(client, service)
			} else {
				_ = client.Close()
			}
		}()
	}
}
