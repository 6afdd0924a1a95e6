package container

import (
	"crypto/ed25519"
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

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// ServeLink is the container's end of the link, on this process's stdin and stdout. It returns when
// the other end has gone, whatever the command is doing, and the container ends with it.
func ServeLink() error {
	if self, _ := os.Executable(); self != programPath {
		return fault.New(Failed, "%s is only for trvs itself to start, in a container", LinkCommand).Then("add --container to a command")
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return err
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	link, channels, requests, err := ssh.NewServerConn(innerEnd(os.Stdin, os.Stdout), config)
	if err != nil {
		return err
	}
	for c := range channels {
		go func() {
			channel, err := take(c)
			switch {
			case err != nil:
			case c.ChannelType() == serveChannel:
				join(channel, dialCommand())
			default:
				in := &inside{link: link}
				if status, err := in.run(channel, requests); err != nil {
					_, _, _ = link.SendRequest(refusalRequest, false, []byte(err.Error()))
				} else {
					_, _, _ = link.SendRequest(exitRequest, false, ssh.Marshal(number{uint32(status)}))
				}
			}
		}()
	}
	return nil
}

// dialCommand waits until the command listens.
func dialCommand() net.Conn {
	for {
		if conn, err := net.Dial("unix", serveSocket); err == nil {
			return conn
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// inside is the link at work.
type inside struct {
	spec
	link    ssh.Conn
	master  *os.File // of the terminal, if there is one
	copying sync.WaitGroup
}

// run carries out a spec, and returns the command's exit status as a shell would give it.
func (in *inside) run(from io.Reader, requests <-chan *ssh.Request) (int, error) {
	if err := gob.NewDecoder(from).Decode(&in.spec); err != nil {
		return 0, err
	}
	user, undo, err := in.prepare()
	defer undo()
	if err != nil {
		return 0, err
	}
	send, err := in.Handover.expect(user)
	if err != nil {
		return 0, err
	}
	for _, e := range in.Endpoints {
		// Two names may mean one address, and a container may have no IPv6.
		if l, err := net.Listen("tcp", e.Inside); err == nil {
			go relay(l, in.link, dialChannel, e.Outside)
		}
	}
	files, err := in.openStreams(user)
	if err != nil {
		return 0, err
	}
	syscall.Umask(in.Umask)
	command, err := os.StartProcess(in.Argv[0], in.Argv, &os.ProcAttr{
		Dir: in.Dir, Env: toolchain.Merge(os.Environ(), []string{"TMPDIR=" + tempDir}, in.Env), Files: files,
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: in.Raw, Credential: user},
	})
	for _, f := range files {
		_ = f.Close()
	}
	if err != nil {
		return 0, err
	}
	go in.forward(command, requests)
	defer in.copying.Wait()
	for { // as the first process, it inherits every orphan
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case pid == command.Pid && status.Signaled():
			return 128 + int(status.Signal()), send()
		case pid == command.Pid:
			return status.ExitStatus(), send()
		}
	}
}

// forward passes on the signals from outside, and the engine's own when it stops the container.
// Those that are passed have the same numbers on macOS.
func (in *inside) forward(command *os.Process, requests <-chan *ssh.Request) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() {
		for sig := range stop {
			_ = command.Signal(sig)
		}
	}()
	for r := range requests {
		var sig number
		if r.Type == signalRequest && ssh.Unmarshal(r.Payload, &sig) == nil {
			_ = command.Signal(syscall.Signal(sig.N))
		} else if r.Type == sizeRequest && in.master != nil && ssh.Unmarshal(r.Payload, &in.Size) == nil {
			in.resize()
		}
	}
}

func (in *inside) resize() {
	_ = pty.Setsize(in.master, &pty.Winsize{Rows: uint16(in.Size.Rows), Cols: uint16(in.Size.Columns)})
}

// openStreams returns the command's files, each a terminal where it is one outside.
func (in *inside) openStreams(user *syscall.Credential) (files []*os.File, err error) {
	// The command may open them again, as /dev/stdin.
	defer func() {
		for _, f := range files {
			if f != nil && user != nil {
				_ = f.Chown(int(user.Uid), int(user.Gid))
			}
		}
	}()
	files = make([]*os.File, 3)
	if slices.Contains(in.Terminal[:], true) {
		terminal, err := in.openTerminal()
		if err != nil {
			return nil, err
		}
		for i, is := range in.Terminal {
			if is {
				files[i] = terminal
			}
		}
	}
	if err := in.openInput(&files[0]); err != nil {
		return nil, err
	}
	for i, kind := range []string{outputChannel, errorChannel} {
		if i == 1 && in.Merged {
			files[2] = files[1]
		}
		if files[i+1] != nil {
			continue
		}
		r, w, err := os.Pipe()
		if files[i+1] = w; err == nil {
			err = in.send(kind, r)
		}
		if err != nil {
			return nil, err
		}
	}
	for fd, data := range in.Pipes {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		files = append(files, make([]*os.File, max(0, fd+1-len(files)))...)
		files[fd] = r
		go func() { _, _ = w.Write(data); _ = w.Close() }()
	}
	return files, nil
}

func (in *inside) openInput(file **os.File) (err error) {
	to, end := in.master, func() { _, _ = in.master.Write([]byte{4}) } // Ctrl-D
	if *file == nil {
		if *file, to, err = os.Pipe(); err != nil {
			return err
		}
		end = func() { _ = to.Close() }
	}
	if !in.Input {
		end()
		return nil
	}
	from, err := open(in.link, inputChannel, "")
	if err == nil {
		go func() { _, _ = io.Copy(to, from); end() }()
	}
	return err
}

func (in *inside) openTerminal() (terminal *os.File, err error) {
	if in.master, terminal, err = pty.Open(); err != nil {
		return nil, err
	}
	if in.resize(); !in.Raw {
		err = passThrough(terminal)
	}
	return terminal, errors.Join(err, in.send(terminalChannel, in.master))
}

// send copies a file outwards, to its end.
func (in *inside) send(kind string, from *os.File) error {
	to, err := open(in.link, kind, "")
	if err == nil {
		in.copying.Go(func() {
			_, _ = io.Copy(to, from)
			_ = to.CloseWrite()
		})
	}
	return err
}
