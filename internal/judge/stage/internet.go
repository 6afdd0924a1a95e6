package stage

import (
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
)

// OwnNetwork returns the network that a tool or a build asks for.
func OwnNetwork(online, internet bool) agent.Network {
	switch {
	case !online:
		return agent.Disabled
	case internet:
		return agent.Internet
	}
	return agent.Unrestricted
}

// testsOnline reports whether the task has tests that reach other machines.
func (s *Stage) testsOnline() bool {
	return s.Task.TestsNetwork != "" && s.Network(s.Task.TestsNetwork).Online()
}

// giveInternet puts cmd in a network of its own, with a way out.
func giveInternet(cmd *runner.Command) {
	cmd.Offline, cmd.Internet = true, true
}
