// Package runner is the seam between an episode and the way its processes run.
//
// A runner starts one command and ends everything that the command started.
// It knows nothing of tasks: it is handed folders, a policy and streams.
package runner

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
)

// Refusals that every runner shares.
var (
	// CannotStart means that the program is missing or cannot be executed. The
	// error wraps the errno, so [errors.Is] tells the causes apart.
	CannotStart = fault.OfTask("PROGRAM_CANNOT_START")
	// Unavailable means that this machine cannot provide the runner.
	Unavailable = fault.OfRun("RUNNER_UNAVAILABLE")
	// Suspended means that trvs itself was stopped, as by Ctrl-Z, for much of a command's time.
	Suspended fault.Code = "TRVS_SUSPENDED"
)

// Runner runs commands. It is safe for concurrent use on distinct sites.
type Runner interface {
	// Name is what --runner calls it.
	Name() string
	// Can says what the runner is able to do.
	Can() Capabilities
	// Root is the path at which commands find the site's files.
	Root(Site) string
	// Run returns when the command and all its descendants have ended and its
	// output has been written. How the command fared is in the Exit; an error
	// is a fault of the machine, [CannotStart], [Suspended], or that of a cancelled ctx.
	Run(ctx context.Context, site Site, cmd Command) (Exit, error)
}

// Capabilities are what a runner does beyond running a command to its end or its timeout.
// A site or a command that needs layers, an image or no network is refused by a runner that lacks it.
type Capabilities struct {
	StackLayers bool // it lays [Site.Scratch] over [Site.Below]
	RunImages   bool // it puts [Site.Image] in the place of the system
	// HideMachine gives a command its own /tmp, and of the machine's files only the
	// system and [Command.Mounts], read-only. Without it a command has the user's rights.
	HideMachine bool
	CutNetwork  bool // it enforces [Command.Offline]
	Limit       bool // it enforces [Command.Limits], and says how in [Exit.Guards]
}

// Confine reports whether the runner can enforce every restriction that a task may spell out.
func (c Capabilities) Confine() bool { return c.HideMachine && c.CutNetwork && c.Limit }

// The folders under a site's root. Each exists when a command starts.
const (
	Work  = "work"  // the workspace
	Home  = "home"  // $HOME
	Cache = "cache" // build caches
	Temp  = "tmp"   // $TMPDIR, and /tmp where the runner hides the machine
	IO    = "io"    // instructions in, result out
)

// Folders lists the folders under a site's root.
func Folders() []string { return []string{Work, Home, Cache, Temp, IO} }

// Site is where a command's files lie on the machine. Commands may run on one
// site in turn, and each sees what the last left.
type Site struct {
	// Scratch receives every write. With layers below, it is the upper folder
	// of an overlay mounted with userxattr.
	Scratch string
	// Below are read-only layers in the same form, topmost first.
	Below []string
	// Private is a folder beside Scratch for the runner's own use.
	Private string
	// Image, if set, takes the place of the machine's system.
	Image *Image
}

// Command is one program and the policy that it runs under.
type Command struct {
	// Argv is run with no shell. A bare program name is looked up in the PATH
	// of Env, or in /bin:/usr/bin if it has none; a relative one is under Dir.
	Argv []string
	Dir  string   // relative to the root, such as [Work]
	Env  []string // the whole environment; nothing is inherited
	// As, if set, gives the user for one command of a session, in an image with users.
	As *Image

	// Stdin may be nil, and need not be read. Nil outputs are discarded. If
	// Stdout and Stderr are the same writer they share one pipe, in order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal connects the command to this process's terminal in place of the
	// three streams, for an interactive shell.
	Terminal bool

	Timeout time.Duration // zero means none
	// Extension, if set, returns how much has been added to Timeout so far. It is called often.
	Extension func() time.Duration
	// Repeatable says that the caller can run the command again for free. Even a short
	// stop of trvs is then [Suspended], since the command's own timers may have run out.
	Repeatable bool

	// Offline leaves the command only a loopback of its own.
	Offline bool
	// Internet gives an offline command a way out, to other machines but not to this one.
	Internet bool
	// Ports are TCP ports of the machine's 127.0.0.1 that an offline command
	// reaches all the same, at the same address.
	Ports []int
	// Network, if set, is the loopback that an offline command shares with others.
	Network Network
	// Mounts are absolute paths of the machine that the command may read, at
	// the same path, besides the system's folders.
	Mounts []string
	// Masks are absolute paths of the machine that the command must not see,
	// even under a mount or a system folder. A mount inside a mask is shown.
	Masks []string
	// Standins are shown in place of what the machine has.
	Standins []Standin
	Limits   Limits
}

// Standin is a made-up file at an absolute path, or a link in a masked folder.
type Standin struct{ Path, Text, Link string }

// Limits bound a command with all its descendants. Zero means no bound.
type Limits struct {
	Memory    int64 `json:"memory"` // bytes
	Processes int64 `json:"processes"`
	Disk      int64 `json:"disk"` // bytes that the command adds to the scratch folder
}

// Ending says why a command stopped.
type Ending string

// The endings. All but Exited and Signalled are the runner's doing.
const (
	Exited       Ending = "exited"
	Signalled    Ending = "signalled"
	TimedOut     Ending = "timed_out"
	MemoryLimit  Ending = "memory_limit"
	ProcessLimit Ending = "process_limit"
	DiskLimit    Ending = "disk_limit"
)

// Exit is how a command fared.
type Exit struct {
	Ending Ending
	// Code is the exit status, or -n after signal n. It is -9 when the runner
	// stopped the command.
	Code     int
	Duration time.Duration
	Guards   Guards
}

// Stopped reports whether the runner ended the command, at a limit.
func (e Exit) Stopped() bool { return e.Ending != Exited && e.Ending != Signalled }

// Succeeded reports whether the command exited by itself with status 0.
func (e Exit) Succeeded() bool { return e.Ending == Exited && e.Code == 0 }

// Ended says how a command ended, as the rest of a sentence about it.
func (e Exit) Ended() string {
	switch e.Ending {
	case Exited:
		return fmt.Sprintf("exited with %d", e.Code)
	case Signalled:
		return fmt.Sprintf("was killed by signal %d", -e.Code)
	case TimedOut:
		return "timed out"
	case NeedsUsers:
		return "tried to change its user, and an image has only one here (trvs doctor names the fix)"
	default:
		return "was stopped at its " + strings.ReplaceAll(string(e.Ending), "_", " ")
	}
}

// Guards names the mechanisms that really held while a command ran. Receipts
// repeat it, so an empty field means that nothing did.
type Guards struct {
	Memory    string `json:"memory,omitzero"` // such as "cgroup" or "rlimit"
	Processes string `json:"processes,omitzero"`
	Disk      string `json:"disk,omitzero"`
	Seccomp   bool   `json:"seccomp,omitzero"`
	Landlock  bool   `json:"landlock,omitzero"`
}
