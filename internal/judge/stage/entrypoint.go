package stage

import (
	"context"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/runner"
)

// ImageNotReady means that an image's entrypoint failed, or that its health check did not pass in time.
const ImageNotReady fault.Code = "IMAGE_NOT_READY"

// keepAlive is the command that an entrypoint is given, and that it usually ends by running.
const keepAlive = "sleep infinity"

// imageRoot returns the task's image, or an empty one.
func (s *Stage) imageRoot() *image.Root {
	if in, ok := s.system.(*imageSystem); ok {
		return in.image
	}
	return new(image.Root)
}

// entrypoint returns what is started in the task's image before each phase, or nil.
func (s *Stage) entrypoint() []string {
	if e := s.Task.Environment; e == nil || !e.Entrypoint || len(s.imageRoot().Entrypoint) == 0 {
		return nil
	}
	return append(slices.Clone(s.imageRoot().Entrypoint), "sh", "-c", keepAlive)
}

func (s *Stage) imageReadiness() (r readiness) {
	e := s.Task.Environment
	if e == nil {
		return r
	}
	if r.within = e.ReadyTimeout.Duration(); e.Entrypoint {
		r = r.withHealth(s.imageRoot().Health())
	}
	if len(e.Ready) > 0 {
		r.commands = append(r.commands, e.Ready)
	}
	return r
}

// boots reports whether anything is to be started in the task's image, or waited for.
func (s *Stage) boots() bool { return len(s.entrypoint())+len(s.imageReadiness().commands) > 0 }

// HasEntrypoint reports whether one is started in the task's image.
func (s *Stage) HasEntrypoint() bool { return len(s.entrypoint()) > 0 }

func (p *Phase) boot(ctx context.Context, session runner.Session) error {
	s := p.stage
	if !s.boots() {
		return nil
	}
	cmd, ready := s.Command(p.box, s.entrypoint(), p.asked, 0), s.imageReadiness()
	p.Join(&cmd)
	d := startDaemon(ctx, session, cmd)
	if len(ready.commands) == 0 {
		const patience = 3 * time.Second // for one that never runs its arguments
		awaitQuiet(ctx, session, patience, ready.within, func(alive []string) bool { return d.ended() || slices.Contains(alive, keepAlive) })
		settle(ctx, session)
	}
	not, err := d.await(ctx, p.network, ready)
	if not == nil {
		return err
	}
	return fault.New(ImageNotReady, "the task's image %s", not.why).WithLog(not.log).
		Then("correct its entrypoint or its health check, or raise environment.ready_timeout")
}
