//go:build !linux

package sandbox

import (
	"context"

	"github.com/trvs/trvs/internal/host/runner"
)

var notLinux = lack{
	what: "it needs Linux namespaces, which macOS lacks",
	fix:  "start Podman or Docker, and trvs runs there by itself (trvs doctor says how to get one)",
}

// New refuses: there is no sandbox on this system.
func New() (runner.Runner, error) { return nil, notLinux.fault() }

// Sweep has nothing to clear on this system.
func Sweep() {}

// Check reports that there is no sandbox on this system.
func Check(context.Context, string) []Finding {
	return []Finding{{Name: "namespaces", Needed: true, Detail: notLinux.what,
		Fix: "use a container, or --runner trusted-local for agents that you trust"}}
}
