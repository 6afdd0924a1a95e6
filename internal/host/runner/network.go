package runner

import (
	"context"
	"errors"
)

// Networker is a [Runner] under which commands can share a private network, and leave processes running.
type Networker interface {
	// OpenNetwork makes a loopback on which each of the host names means 127.0.0.1. The caller must Close it.
	OpenNetwork(ctx context.Context, hosts []string) (Network, error)
}

// Network is a loopback that outlives the commands that have it as their [Command.Network].
// A command's [Command.Ports] are relayed while it runs. It is safe for concurrent use.
type Network interface {
	// Connect opens the way out that [Command.Internet] tells of, or closes it for good.
	Connect(ctx context.Context, internet bool) error
	// Listens reports whether something takes connections on a TCP port.
	Listens(port int) bool
	// Open starts a sandbox that stays until it is closed. Of policy it takes all but the program, its streams and its ports.
	// reserved are folders of the site's image that its processes can neither move nor remove, and that each visitor has its own of.
	Open(ctx context.Context, site Site, policy Command, reserved []string) (Session, error)
	// Close must come after that of its sessions.
	Close()
}

// ErrEnded means that a [Session] is over: it was closed, or its processes went past a limit or brought it down.
var ErrEnded = errors.New("the sandbox that kept the processes has ended")

// Session is one sandbox in which several commands run, and in which what they leave goes on running.
// While it lasts, nothing else may touch its site's scratch folder. It is safe for concurrent use.
type Session interface {
	// Run returns when the command itself has ended. A timeout, or the end of ctx, spares what it has put in the background.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Visit runs a command among the session's files and processes, which cannot see or signal it. It has
	// the reserved folders of its own site, and all that it starts ends with it.
	Visit(ctx context.Context, own Site, cmd Command) (Exit, error)
	// Processes lists the command lines of those that are alive, and reports whether any is at work and not waiting.
	Processes() (alive []string, busy bool)
	// Snapshot copies the scratch folder to a new one, less the contents of files of more than largest bytes.
	Snapshot(ctx context.Context, to string, largest int64) error
	// Close ends all its processes. It may be called again.
	Close()
}
