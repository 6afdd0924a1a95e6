package container

import (
	"bufio"
	"encoding/hex"
	"io"
	"io/fs"
	"net"
	"os"
	"time"
)

// LinkCommand is the hidden command that is a container's first process.
const LinkCommand = "container-link"

// What trvs keeps in a container.
const (
	ownDir      = "/.trvs"
	programPath = ownDir + "/trvs"
	tempDir     = ownDir + "/tmp"
	serveSocket = tempDir + "/serve.sock"
	// SettingsDir is for a [File] that has no place of its own.
	SettingsDir = ownDir + "/settings"
)

// listenerVariable holds the address on which this machine listens for the command.
const listenerVariable = "TRVS_CONTAINER_LISTENER"

// The kinds of channels and of requests.
const (
	specChannel     = "spec"  // inwards: the spec
	serveChannel    = "serve" // inwards: a client of the command
	inputChannel    = "stdin" // outwards, as are the rest
	outputChannel   = "stdout"
	errorChannel    = "stderr"
	terminalChannel = "terminal"
	dialChannel     = "dial" // to the endpoint that it names

	signalRequest  = "signal"
	sizeRequest    = "size"
	exitRequest    = "exit"
	refusalRequest = "refusal"
)

// File is a copy of a small file. It is gone when the command ends.
type File struct {
	// Path may start with a variable of the image's, as $CARGO_HOME/config.toml does. Without that variable there is no file.
	Path string
	Data []byte
}

// Link is a path that leads elsewhere on this machine, and so must in the container.
type Link struct{ Path, Real string }

// spec is what the link is to do.
type spec struct {
	Argv, Env []string
	Dir, Home string
	// Cache is where the volume is, and Shared where this machine's files are.
	Cache  string
	Shared []string
	// Markers are files that this process has just made where results will go. The link checks that it sees
	// them, and removes them. Their owner is the user as the container knows them, and runs the command.
	Markers   []string
	UID       int
	Groups    []int
	Umask     int
	Links     []Link
	Files     []File
	Handover  handover
	Hosts     []byte
	Endpoints []Endpoint
	// Pipes has, by descriptor, what a shell's <(…) gave.
	Pipes map[int][]byte

	// Input says that stdin is carried, and Merged that stdout and stderr are one file.
	Input, Merged bool
	// Terminal says which of the three streams are one. With Raw it is the container's that edits lines and makes signals.
	Terminal [3]bool
	Raw      bool
	Size     size
}

type size struct{ Rows, Columns uint32 }

type number struct{ N uint32 }

// pipes are a connection made of the container's stdin and stdout. Closing it closes the one that is written.
//
// What goes inwards is in hex. Podman searches stdin for its detach keys even with no terminal: it leaves at
// Ctrl-P Ctrl-Q, and holds back a last Ctrl-P. Not every remote client can be told to have no such keys.
type pipes struct {
	io.Reader
	io.Writer
	io.Closer
}

func outerEnd(stdin io.WriteCloser, stdout io.Reader) pipes {
	return pipes{stdout, hex.NewEncoder(stdin), stdin}
}

func innerEnd(stdin io.Reader, stdout io.WriteCloser) pipes {
	return pipes{hex.NewDecoder(bufio.NewReader(stdin)), stdout, stdout}
}

func (pipes) LocalAddr() net.Addr              { return address("") }
func (pipes) RemoteAddr() net.Addr             { return address("") }
func (pipes) SetDeadline(time.Time) error      { return fs.ErrInvalid }
func (pipes) SetReadDeadline(time.Time) error  { return fs.ErrInvalid }
func (pipes) SetWriteDeadline(time.Time) error { return fs.ErrInvalid }

type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }

// Listen returns, in a container, the clients of [Job.Listener]. Elsewhere it returns nil.
func Listen() (net.Listener, error) {
	outside := os.Getenv(listenerVariable)
	if outside == "" {
		return nil, nil
	}
	l, err := net.Listen("unix", serveSocket)
	if err != nil {
		return nil, err
	}
	return relayed{l, address(outside)}, nil
}

type relayed struct {
	net.Listener
	outside address
}

func (r relayed) Addr() net.Addr { return r.outside }
