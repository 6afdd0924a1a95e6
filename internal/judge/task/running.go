package task

import (
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// This file has the keys about processes that outlast a command: services, an image's entrypoint, and what the agent leaves.

const defaultReadyTimeout = 2 * time.Minute

// Services returns the names of the task's services, in the order in which they start.
func (s Spec) Services() []string { return need.Services(s.Needs) }

// Boots reports whether something must be started in the task's image, or waited for, before a phase begins.
func (s Spec) Boots() bool {
	return s.Environment.boots() || s.Tests != nil && s.Tests.Environment.boots()
}

func (e *Environment) boots() bool { return e != nil && (e.Entrypoint || len(e.Ready) > 0) }

// Backgrounds reports whether processes of the task may run beside its commands.
func (s Spec) Backgrounds() bool { return s.Agent.KeepRunning || s.Boots() || len(s.Services()) > 0 }

// ServiceTask returns the task as one that runs in a service's own image, or nil if that has none.
func (t *Task) ServiceTask(name string) *Task {
	s := t.Needs[name].Server
	if s.Image.IsZero() && t.ServiceBuilds[name] == nil {
		return nil
	}
	own := t.In(&Environment{Image: s.Image, Build: t.ServiceBuilds[name], User: s.User, Workdir: s.Workdir})
	own.Spec = Spec{Subject: Subject{Tree: t.Subject.Tree, Folder: "/"}, Agent: Agent{Network: t.Agent.Network}, Limits: t.Limits, Environment: own.Environment}
	own.Policy, own.Unmet = Policy{}, nil
	return own
}

func (k EnvironmentKeys) startup(c *converter, at string, e *Environment) {
	e.Entrypoint, e.Ready = value(k.Entrypoint), c.command(at+".ready", k.Ready)
	if e.Entrypoint || len(e.Ready) > 0 {
		e.ReadyTimeout = c.seconds(at+".ready_timeout", k.ReadyTimeout, defaultReadyTimeout)
	}
}

func (c *converter) server(at string, k need.Keys) *need.Server {
	s := &need.Server{
		Run: c.command(at+".run", k.Run), Ready: c.command(at+".ready", k.Ready),
		Timeout:   float64(c.seconds(at+".timeout", k.Timeout, need.DefaultServiceTimeout)),
		Variables: need.Assignments(k.Variables), RunEnv: need.Assignments(k.RunEnv), After: xslices.Distinct(k.After), Aliases: xslices.Distinct(k.Aliases),
		Entrypoint: k.Entrypoint, User: k.User, Workdir: k.Workdir,
	}
	if k.Run != nil && k.Image+k.Dockerfile == "" && len(s.Run) == 0 {
		c.refuse(at+".run", k.Run, "the command that starts the service")
	}
	if port, _ := k.Port.(int64); port >= 1 && port <= 65535 {
		s.Port = int(port)
	} else if k.Port != nil {
		c.refuse(at+".port", k.Port, "a whole number from 1 to 65535, with no quotes")
	}
	return s
}

func (s Spec) checkRunning() error {
	t := s.Tests
	if s.Backgrounds() && (s.Agent.Network == agent.Unrestricted || t != nil && t.Network == agent.Unrestricted) {
		return fault.New(Invalid, `services, an entrypoint and agent.keep_running need a network of the trial's own, and "unrestricted" is the machine's`).
			Then(`write network = "internet" for the agent and the tests`)
	}
	for name, tool := range s.Tools {
		if len(s.Services()) > 0 && tool.Online {
			return fault.New(Invalid, "the tool %s asks for the network, but tools share the agent's where a task has a service", name).
				Then(`take its network out; it has the internet if the agent has`)
		}
	}
	switch {
	case !s.Agent.KeepRunning:
	case s.Scope() != box.OfAll || t == nil:
		return fault.New(Invalid, `agent.keep_running needs [tests], and an image with subject.folder = "/"`).
			Then("add those, or have the test command start what the agent wrote")
	case t.Environment != nil:
		return fault.New(Invalid, "agent.keep_running excludes [tests.environment], whose tests see only the artifacts").Then("keep one of them")
	case slices.ContainsFunc(s.NeedNames(), func(name string) bool { return s.Needs[name].Kind == need.Postgres }):
		return fault.New(Invalid, "agent.keep_running excludes a postgres need, since the tests get another database than the agent's processes have").
			Then(`run Postgres as a need of kind = "service"`)
	case !t.Hidden.IsZero() || len(t.Remove) > 0 || t.Report != "" || slices.ContainsFunc(t.Protected, func(glob string) bool { return glob != TestsDir }):
		return fault.New(Invalid, "agent.keep_running excludes tests.hidden, remove, report and protected, since the agent's processes could reach those files").
			Then("put the tests in tests.files, which they cannot")
	}
	return nil
}
