package stage

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/task"
)

// What [Stage.Users] gives for a task with an image.
const (
	RealUsers = "real users"
	OneUser   = "one user"
)

// Users says which users the task's image has here. It gives "" if there is no image.
func (s *Stage) Users() string {
	switch system := s.spec.System; {
	case system == nil:
		return ""
	case system.Users:
		return RealUsers
	}
	return OneUser
}

type oneUserKey struct{}

// AsWithOneUser returns a context under which a task is staged to replay an episode whose image had only one user.
func AsWithOneUser(ctx context.Context) context.Context {
	return context.WithValue(ctx, oneUserKey{}, true)
}

// inImage plans a task's image, with real users if it can have them.
func inImage(ctx context.Context, stage *Stage) error {
	stage.asWithOneUser = ctx.Value(oneUserKey{}) != nil
	spec := stage.spec
	err := (&imageSystem{Stage: stage, oneUser: stage.asWithOneUser}).plan(ctx)
	if !errors.Is(err, image.ErrPastRange) {
		return err
	}
	stage.spec = spec
	return (&imageSystem{Stage: stage, oneUser: true}).plan(ctx)
}

// phase is how the boxes of the agent, or of the tests, differ from setup's. The zero value is in nothing.
type phase struct {
	system *box.System
	layers []*box.Layer
}

func (p phase) of(spec box.Spec) box.Spec {
	spec.System, spec.Layers = cmp.Or(p.system, spec.System), slices.Concat(spec.Layers, p.layers)
	return spec
}

// planUsers plans the phases that have a user of their own, over all that setup makes.
func (s *imageSystem) planUsers(root image.Root) (err error) {
	if s.agent, err = s.phaseAs(root, s.Task.Agent.User); err != nil || s.Task.Separate() {
		return err
	}
	if s.tests, err = s.phaseAs(root, cmp.Or(s.Task.Tests, new(task.Tests)).User); err != nil {
		return err
	}
	// Each would own every file, and so read and change what is the other's.
	if agent, tests := s.agent.of(s.spec).System, s.tests.of(s.spec).System; !root.Users && agent.UID != tests.UID && !s.isVerifier {
		return owner.Refusal("the agent and the tests are to run as different users")
	}
	return nil
}

func (s *imageSystem) phaseAs(root image.Root, user string) (phase, error) {
	if root.User = user; user == "" {
		return phase{}, nil
	}
	as, _, err := root.System(s.Task.Scope())
	if err != nil || as.ID == s.spec.System.ID && slices.Equal(as.Groups, s.spec.System.Groups) {
		return phase{}, err
	}
	system := *s.spec.System
	system.ID, system.Groups, system.Home = as.ID, as.Groups, as.Home
	p := phase{system: &system}
	if p.layers, err = homeLayers(s.Task.Name, &system); system.OwnsWorkspace() {
		p.layers = append(p.layers, box.Handover(p.of(s.spec)))
	}
	return p, err
}

// OpenForTests is [Stage.Open] for the user of the tests.
func (s *Stage) OpenForTests(ctx context.Context, warm ...*box.Layer) (*box.Box, error) {
	return s.open(ctx, s.tests.of(s.under(warm)))
}

// EnterTests makes b's next commands the tests'. They run as their own user, and are never told that they have
// dropped privilege where the image has no user to drop it to. An episode that had one user is replayed as it was.
func (s *Stage) EnterTests(b *box.Box) error {
	err := b.RunAs(s.tests.of(s.spec).System)
	if !s.asWithOneUser {
		b.NoPretence()
	}
	return err
}

// bootAsImageUser runs the entrypoint and its checks as the environment's user, whoever the phase's is.
func (p *Phase) bootAsImageUser(ctx context.Context, session runner.Session) error {
	if system := p.stage.spec.System; system != nil && system.Users && system.ID != p.box.User() {
		session = sessionAs{session, system}
	}
	return p.boot(ctx, session)
}

type sessionAs struct {
	runner.Session
	user *box.System
}

func (s sessionAs) Run(ctx context.Context, cmd runner.Command) (runner.Exit, error) {
	cmd.As = &runner.Image{UID: s.user.UID, GID: s.user.GID, Groups: s.user.Groups}
	cmd.Env = toolchain.Merge(cmd.Env, []string{"HOME=" + s.user.Home})
	return s.Session.Run(ctx, cmd)
}

// DoubtUsers adds to the fault of a solution that it may only lack real users, if the image has none here.
func (s *Stage) DoubtUsers(failure error) error {
	if s.Users() != OneUser {
		return failure
	}
	f := fault.Of(failure)
	if _, lack := owner.Range(); lack != nil {
		return f.Then("%s. If the task needs owners, su, sudo or sshd, its image has only one user here: %s", f.Next, lack.Fix)
	}
	return failure
}

// homeLayers sees that a user other than root has a home to write in, as an agent needs.
// A missing one is made, in a layer, and one that is closed gives way to the box's own.
func homeLayers(name string, system *box.System) ([]*box.Layer, error) {
	if !system.Users || system.UID == 0 {
		return nil, nil
	}
	dir := path.Join(runner.System, system.Home)
	home, err := system.Layers.Lookup(dir)
	switch {
	case err != nil:
		return nil, err
	case home.Info == nil:
		return []*box.Layer{{Kind: "home", Over: box.Spec{Name: name, System: system}, Make: func(_ context.Context, b *box.Box) error {
			_, err := b.Files().Mkdirs(dir)
			return cmp.Or(err, b.Files().Chown(dir, b.User()))
		}}}, nil
	case home.Owner().UID != system.UID && home.Info.Mode()&0o002 == 0:
		system.Home = box.SiteHome
	}
	return nil, nil
}
