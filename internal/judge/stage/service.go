package stage

import (
	"context"
	"slices"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

// service is one running copy of a [need.Service]. It has a box of its own, which holds nothing of the agent's.
type service struct {
	box    *box.Box
	daemon *daemon
	wasUp  bool
}

func (s *service) close() {
	s.box.Stop()
	if s.daemon != nil {
		<-s.daemon.done
	}
	s.box.Close()
}

// serviceStages are those of the services that have an image of their own.
type serviceStages struct {
	mu     sync.Mutex
	byName map[string]*Stage
}

// serviceStage returns the stage that a service runs on.
func (s *Stage) serviceStage(ctx context.Context, name string) (*Stage, error) {
	t := s.Task.ServiceTask(name)
	if t == nil {
		return s, nil
	}
	s.services.mu.Lock()
	defer s.services.mu.Unlock()
	if own := s.services.byName[name]; own != nil {
		return own, nil
	}
	own, err := s.Stage(ctx, t)
	if err != nil {
		return nil, fault.At("needs."+name, err)
	}
	if s.services.byName == nil {
		s.services.byName = map[string]*Stage{}
	}
	s.services.byName[name] = own
	return own, nil
}

func (p *Phase) startService(ctx context.Context, name string) error {
	server := p.stage.Task.Needs[name].Server
	on, err := p.stage.serviceStage(ctx, name)
	if err != nil {
		return err
	}
	argv, ready := server.Run, readiness{port: server.Port, within: task.Seconds(server.Timeout).Duration()}
	if len(server.Ready) > 0 {
		ready.commands = [][]string{server.Ready}
	} else if on != p.stage {
		ready = ready.withHealth(on.imageRoot().Health())
	}
	if on != p.stage {
		if argv = server.Command(on.imageRoot().Entrypoint, on.imageRoot().Cmd); len(argv) == 0 {
			return fault.New(need.Failed, "the service %s has no command, and nor has its image", name).Then("add run to [needs.%s]", name)
		}
	}
	p.stage.Say("starting the service " + name)
	b, err := on.Open(ctx)
	if err != nil {
		return err
	}
	running := &service{box: b}
	p.services = append(p.services, running)
	cmd := on.Command(b, argv, p.asked, 0)
	cmd.Env = toolchain.Merge(cmd.Env, server.Variables, server.RunEnv)
	p.Connect(&cmd)
	b.Reside(box.Resident{Network: p.network})
	session, err := b.Session(ctx, cmd)
	if err != nil {
		return err
	}
	if running.daemon = startDaemon(ctx, session, cmd); len(ready.commands) == 0 && ready.port == 0 {
		awaitQuiet(ctx, session, quietTime, min(longestWait, ready.within), func([]string) bool { return running.daemon.ended() })
	}
	not, err := running.daemon.await(ctx, p.network, ready)
	if not == nil {
		running.wasUp = !running.daemon.gone()
		return err
	}
	return fault.New(need.Failed, "the service %s %s", name, not.why).WithLog(not.log).
		Then("install what it runs, or correct run, ready, port or timeout in [needs.%s]", name)
}

// LostService reports whether a service has ended since it was ready. One that was only a job to be done does not count.
func (p *Phase) LostService() bool {
	return slices.ContainsFunc(p.services, func(s *service) bool { return s.wasUp && s.daemon.gone() })
}

// tryService starts a service, with those before it, and stops them again.
func (s *Stage) tryService(ctx context.Context, server *need.Server) error {
	names := s.Task.Services()
	wanted := map[string]bool{}
	for _, name := range slices.Backward(names) {
		if own := s.Task.Needs[name].Server; own == server || wanted[name] {
			wanted[name] = true
			for _, before := range own.After {
				wanted[before] = true
			}
		}
	}
	network := s.Task.Agent.Network
	if network != agent.Internet && s.Task.Tests != nil {
		network = s.Task.Tests.Network
	}
	b, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	p, err := s.begin(ctx, b, network, slices.DeleteFunc(names, func(name string) bool { return !wanted[name] }), false)
	if err == nil {
		p.Close()
	}
	return err
}
