package stage

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/internet"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
)

// OwnNetwork returns the network that a tool or a build asks for.
func OwnNetwork(online, private bool) agent.Network {
	switch {
	case !online:
		return agent.Disabled
	case private:
		return agent.Internet
	}
	return agent.Unrestricted
}

// testsOnline reports whether the task has tests that reach other machines.
func (s *Stage) testsOnline() bool {
	return s.Task.TestsNetwork != "" && s.Network(s.Task.TestsNetwork).Online()
}

// giveInternet puts cmd in a network of its own, with a way out, and leads it to the user's proxy if there is one.
func giveInternet(cmd *runner.Command) {
	cmd.Offline, cmd.Internet = true, true
	if address, direct := internet.Proxy(); address != "" {
		cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "ALL_PROXY=") })
		useProxy(cmd, address, direct)
	}
}

// confineBuild gives a step of a Dockerfile a network of its own, as Docker does, unless the task asks for the machine's.
func (s *Stage) confineBuild(cmd *runner.Command) {
	if t := s.Task; s.proxy != nil || t.Agent.Network == agent.Unrestricted || t.TestsNetwork == agent.Unrestricted {
		s.proxy.confine(cmd)
		return
	}
	s.giveInternetAndMirrors(cmd)
}

// confineSetup gives a setup, which has the user's settings for package managers, a network of its own.
func (s *Stage) confineSetup(cmd *runner.Command) {
	if address, _ := internet.Proxy(); address != "" {
		cmd.Env = withoutProxies(cmd.Env)
		leadPackageManagers(cmd, address)
	}
	s.giveInternetAndMirrors(cmd)
}

// giveInternetAndMirrors also lets cmd reach those of the user's package registries that are on the machine's loopback.
func (s *Stage) giveInternetAndMirrors(cmd *runner.Command) {
	giveInternet(cmd)
	cmd.Ports = append(cmd.Ports, egress.LoopbackPorts(s.PublicAccess().Hosts)...)
}
