package sandbox

import (
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
)

const (
	// Name is what --runner calls this runner.
	Name = "sandbox"
	// Root is where a command finds its site.
	Root = "/trvs"
)

// BadMount means that a mount would cover a folder that the sandbox makes itself.
const BadMount fault.Code = "MOUNT_REFUSED"

// Finding is the result of trying one thing that the sandbox uses.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Needed bool   `json:"needed"` // without it there is no sandbox, not just a weaker one
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// lack is why there is no sandbox, and what would give one.
type lack struct {
	what, fix string
	err       error
}

func (l *lack) Error() string { return l.what }
func (l *lack) Unwrap() error { return l.err }

func (l *lack) fault() error {
	return fault.New(runner.Unavailable, "the sandbox cannot run here: %w", l).
		Then("%s. `trvs doctor` checks the machine; `--runner trusted-local` runs without isolation", l.fix)
}
