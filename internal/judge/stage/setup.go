package stage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// SetupFailed means that the task's [setup] command did not succeed.
var SetupFailed = fault.OfTask("SETUP_FAILED").Blaming(fault.LikelyTask)

// Access is what a run of setup gets. The zero value has no credential and no network.
type Access struct {
	// Credentials gives it the passwords and tokens in the user's package managers' settings.
	Credentials bool
	// Network gives it the machine's network. Without that, it reaches only Hosts, through a proxy.
	Network bool
	// Internet narrows Network to a network of its own.
	Internet bool
	Hosts    []egress.Host
}

// Trusted reports whether the task's commands may have the user's credentials and
// variables. A runner that does not isolate could keep neither from them.
func (s *Stage) Trusted() bool { return !s.Task.Received || s.Trust || !s.Runner.Can().HideMachine }

// planSetup adds the layers that setup makes, if the task has one, and then those that hide copies of the project.
func (s *Stage) planSetup(ctx context.Context) error {
	for _, step := range s.setupSteps() {
		setup, err := s.setupLayer(ctx, step)
		if err != nil {
			return err
		}
		s.spec.Layers = append(s.spec.Layers, setup)
	}
	s.spec.Layers = slices.Concat(s.spec.Layers, s.copies.layers())
	return nil
}

// setupSteps returns each command of the task's setup, with what it sees.
func (s *Stage) setupSteps() []task.Setup {
	switch setup := s.Task.Setup; {
	case setup == nil:
		return nil
	case setup.Then == nil:
		return []task.Setup{*setup}
	default:
		return []task.Setup{*setup, {Run: setup.Then, Timeout: setup.Timeout, Internet: setup.Internet}}
	}
}

func (s *Stage) setupLayer(ctx context.Context, setup task.Setup) (*box.Layer, error) {
	over := s.spec
	if len(setup.Inputs) > 0 {
		inputs, err := s.Subject.Files(ctx, "", func(path string) bool { return task.Matches(setup.Inputs, path) })
		if err != nil {
			return nil, err
		}
		root, err := tree.Build(ctx, s.Cache.Store, inputs)
		if err != nil {
			return nil, err
		}
		over.Subject, over.Git, over.Copy = tree.Open(s.Blobs, root), false, false
	}
	layer := func(trust string, run func(context.Context, *box.Box) error) *box.Layer {
		if setup.Internet {
			trust += ", internet"
		}
		return &box.Layer{
			Kind: "setup", Over: over, Make: run,
			Key:  digest.OfParts(append([]string{trust, s.Machine.Fingerprint().String()}, setup.Run...)...),
			Keep: []string{runner.Work, runner.Home, runner.Cache},
		}
	}
	own := layer("own task.v2", func(ctx context.Context, b *box.Box) error {
		return s.runSetup(ctx, b, setup, Access{Credentials: s.Trusted(), Network: s.Trusted()}, false)
	})
	// What the user's own task has made holds no credential, so replaying one's own run needs no flag.
	if s.Trusted() || own.Cached(s.Runner, s.Cache) {
		return own, nil
	}
	return layer("received task", func(ctx context.Context, b *box.Box) error {
		err := s.runSetup(ctx, b, setup, s.PublicAccess(), false)
		if f := fault.Of(err); f.Code == SetupFailed {
			return f.Then("setup of a saved run or a bundle has none of your credentials, and reaches the network only through a proxy; if you trust its author, give --trust")
		}
		return err
	}), nil
}

// RunSetup runs the task's [setup] in an open box, on whatever its workspace
// holds, and hides any copy of the project that it fetched. A command that does not succeed gives [SetupFailed].
func (s *Stage) RunSetup(ctx context.Context, b *box.Box, access Access) error {
	for _, step := range s.setupSteps() {
		if err := s.runSetup(ctx, b, step, access, true); err != nil {
			return err
		}
	}
	return s.copies.hideFetched(ctx, b)
}

// runSetup lets the task's own setup see the machine's copies of the project, since its
// tools may need one and it may lack the workspace's. One that an agent has edited does not.
func (s *Stage) runSetup(ctx context.Context, b *box.Box, setup task.Setup, access Access, edited bool) error {
	s.Say("running setup")
	if err := s.system.prepare(b); err != nil {
		return err
	}
	cmd, fetch := s.AgentCommand(b, setup.Run, agent.Unrestricted, setup.Timeout), s.system.fetching(access.Credentials)
	cmd.Env, cmd.Mounts = toolchain.Merge(cmd.Env, fetch.Env), append(cmd.Mounts, fetch.Mounts...)
	cmd.Masks = slices.DeleteFunc(slices.Clone(s.masks), func(mask string) bool { return slices.Contains(fetch.Mounts, mask) })
	if cmd.Standins = fetch.Standins; edited && s.Runner.Can().HideMachine {
		s.copies.onMachine.From(&cmd)
		s.copies.hideAmong(nil, fetch.Mounts, b, &cmd)
	}
	if !access.Network && s.Runner.Can().CutNetwork {
		p, err := openProxy(access.Hosts)
		if err != nil {
			return err
		}
		defer p.close()
		p.confine(&cmd)
	} else if (access.Internet || setup.Internet) && s.Runner.Can().CutNetwork {
		s.confineSetup(&cmd)
	}
	log := clip.New(0, 256<<10)
	cmd.Stdout, cmd.Stderr = log, log
	stop := s.watchSetup(log, fetch.Secrets)
	exit, err := b.Run(ctx, cmd)
	stop()
	switch {
	case fault.CodeOf(err) == runner.CannotStart:
		return fault.New(SetupFailed, "setup could not start: %w", err).Then("install that program, or correct [setup] run")
	case err != nil:
		return err
	case !exit.Succeeded():
		printed := log.Log()
		credential.Blank(printed.Data, fetch.Secrets)
		return fault.New(SetupFailed, "setup %s: %s", exit.Ended(), table.Fit(Shown(setup.Run), 200)).
			WithLog(printed.Explanation()).Then("correct [setup] in the task, or what it needs from this machine or the network")
	}
	return cmp.Or(s.blankSecrets(ctx, b, fetch.Secrets), s.caches.postdate(b))
}

// Shown returns a task's command as its author wrote it.
func Shown(argv []string) string {
	if len(argv) == 3 && argv[0] == "sh" && argv[1] == "-c" {
		return strings.TrimSpace(argv[2])
	}
	return strings.Join(argv, " ")
}
