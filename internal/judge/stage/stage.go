package stage

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

// Unenforceable means that a task asks for a limit or a restricted network that the runner cannot enforce.
const Unenforceable fault.Code = "POLICY_UNENFORCEABLE"

// Host is this machine, as episodes use it. It is safe for concurrent use.
type Host struct {
	Runner  runner.Runner
	Cache   *cache.Cache
	Machine *toolchain.Machine
	// Masks are paths that no command may see, besides the cache and the task's own.
	Masks []string
	// Notify, if set, is told when a step that can take long begins.
	Notify func(t *task.Task, step string)
	// SetupProgress, if set, is told each second how long a setup has run, and the last line that it printed.
	SetupProgress func(t *task.Task, took time.Duration, line string)
	// Shared has the servers that tasks need. Without it, those tasks are blocked.
	Shared *need.Shared
	// NoTurns lets tests that share the machine's ports run at once.
	NoTurns bool
	// Trust treats a task that was received as the user's own; see [Stage.Trusted].
	Trust bool

	testing Turns
}

// Admit refuses a task that spells out a restriction that the runner cannot enforce.
func (h *Host) Admit(t *task.Task) error {
	if t.Environment != nil && !h.Runner.Can().RunImages {
		return fault.New(Unenforceable, "the task runs in an image, which the %s runner cannot do", h.Runner.Name()).Then("use --runner sandbox")
	}
	if _, can := h.Runner.(runner.Networker); !can && t.Backgrounds() {
		return fault.New(Unenforceable, "the task has a service, and the %s runner cannot give each trial ports of its own", h.Runner.Name()).Then("use --runner sandbox")
	}
	if h.Runner.Can().Confine() || len(t.Confined) == 0 {
		return nil
	}
	return fault.New(Unenforceable, "the task asks for %s, which the %s runner cannot enforce", strings.Join(t.Confined, " and "), h.Runner.Name()).
		Then("use --runner sandbox, or take that out of the task")
}

// Network returns the network that a command really has when its task asks for want.
func (h *Host) Network(want agent.Network) agent.Network {
	if h.Runner.Can().CutNetwork {
		return want
	}
	return agent.Unrestricted
}

// Stage is one task on a host. It is safe for concurrent use.
type Stage struct {
	*Host
	Task    *task.Task
	Subject *tree.Tree
	// Blobs holds what the task names, and all that its episodes have made.
	Blobs store.Reader
	Needs *need.Set

	system    system
	caches    buildCaches
	spec      box.Spec
	tools     *toolchain.Machine
	masks     []string
	standins  []runner.Standin
	copies    copies
	services  serviceStages
	solved    solved
	verifier  *Stage // nil unless the tests have an image of their own
	testFiles testFiles
	proxy     *proxy // nil if the task's commands may have the machine's network

	agent, tests              phase
	isVerifier, asWithOneUser bool
}

// system is what a task's commands run on: the machine's toolchains, or an image.
type system interface {
	// prepare writes into a new box what cannot be kept in a layer or said in a variable.
	prepare(b *box.Box) error
	environment(b *box.Box) (env, mounts []string)
	// fetching returns what a command that downloads gets besides.
	fetching(credentials bool) toolchain.Fetch
	// hasProgram reports whether commands found a program on PATH when b was opened.
	hasProgram(b *box.Box, name string) bool
	// fitAgent makes an agent's command, which names files of this machine, work in b.
	fitAgent(ctx context.Context, b *box.Box, a *agent.Agent, cmd *runner.Command) error
	// agentLayer returns what lies under agents alone, or nil.
	agentLayer() *box.Layer
	facts(context.Context) (toolchains map[string]string, image *ImageFacts)
}

// Pin returns t with its id, for which a registry may have to be asked.
func (h *Host) Pin(ctx context.Context, t *task.Task) (*task.Task, error) {
	if t.Later == nil {
		return t, nil
	}
	return t.Later(ctx, (&Stage{Host: h, Task: t}).Say)
}

// Stage admits a task. It starts no process, but to build an image: layers are made when a box first needs them.
func (h *Host) Stage(ctx context.Context, t *task.Task) (*Stage, error) {
	t, err := h.Pin(ctx, t)
	if err == nil {
		err = h.Admit(t)
	}
	if err != nil {
		return nil, err
	}
	s := &Stage{Host: h, Task: t, Subject: t.Tree(), Blobs: store.Chain{t.Blobs, h.Cache.Store}}
	private := slices.Concat(t.Private, h.Masks, []string{h.Cache.Dir})
	s.tools = h.Machine.Outside(private...)
	s.masks, s.standins = h.Machine.Credentials()
	s.masks = slices.Concat(private, s.tools.Masks, s.masks)
	s.spec = box.Spec{Name: t.Name, Subject: s.Subject, Git: !t.Bare, Tag: t.Subject.Tag, Copy: t.Subject.Copy || t.Bare}
	s.Needs = s.newNeeds()
	if err := cmp.Or(s.guardNetwork(), s.copies.find(ctx, s)); err != nil {
		return nil, err
	}
	if t.Environment != nil {
		return s, inImage(ctx, s)
	}
	return s, onMachine(ctx, s)
}

// Facts returns the version of each toolchain that the tests use, or else the task's image.
func (s *Stage) Facts(ctx context.Context) (toolchains map[string]string, image *ImageFacts) {
	return s.system.facts(ctx)
}

// FitAgent hides what would give the task away in an agent's mounts, and makes its command work in b's image if it has one.
func (s *Stage) FitAgent(ctx context.Context, b *box.Box, a *agent.Agent, cmd *runner.Command) error {
	if s.Runner.Can().HideMachine {
		s.copies.hideInMounts(ctx, a, b, cmd)
	}
	return s.system.fitAgent(ctx, b, a, cmd)
}

// Say reports that a step begins.
func (s *Stage) Say(step string) {
	if s.Notify != nil {
		s.Notify(s.Task, step)
	}
}

// Open makes a box with the subject and the result of setup, under those of the warm layers that are not nil.
func (s *Stage) Open(ctx context.Context, warm ...*box.Layer) (*box.Box, error) {
	return s.open(ctx, s.under(warm))
}

func (s *Stage) under(warm []*box.Layer) box.Spec {
	spec := s.spec
	spec.Layers = slices.DeleteFunc(slices.Concat(spec.Layers, warm), func(l *box.Layer) bool { return l == nil })
	return spec
}

func (s *Stage) open(ctx context.Context, spec box.Spec) (*box.Box, error) {
	b, err := box.Open(ctx, s.Runner, s.Cache, spec)
	if err != nil {
		return nil, err
	}
	if err := s.system.prepare(b); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Command returns argv as a command in b's workspace, with the machine's
// toolchains, the task's limits, and the given network and time.
func (s *Stage) Command(b *box.Box, argv []string, network agent.Network, timeout task.Seconds) runner.Command {
	cmd := s.AgentCommand(b, argv, network, timeout)
	if s.Network(network).Online() {
		s.proxy.confine(&cmd)
	}
	return cmd
}

// AgentCommand is [Stage.Command] with the network that is asked for, whoever made the task.
func (s *Stage) AgentCommand(b *box.Box, argv []string, network agent.Network, timeout task.Seconds) runner.Command {
	env, mounts := s.system.environment(b)
	cmd := runner.Command{Argv: argv, Dir: runner.Work, Env: env, Timeout: timeout.Duration(), Offline: s.Network(network) != agent.Unrestricted}
	if s.Network(network) == agent.Internet {
		giveInternet(&cmd)
	}
	if s.Runner.Can().HideMachine {
		cmd.Mounts, cmd.Masks, cmd.Standins = mounts, s.masks, s.standins
		s.copies.onMachine.From(&cmd)
	}
	if s.Runner.Can().Limit {
		cmd.Limits = s.Task.Limits
	}
	return cmd
}

// ApplyModes gives the subject's files those sealed modes that a tree cannot
// hold. One whose executable bit a patch has changed keeps the patch's mode.
func (s *Stage) ApplyModes(b *box.Box) error {
	work, err := b.Work()
	if err != nil {
		return err
	}
	for path, mode := range s.Task.Modes {
		if mode == 0o644 || mode == 0o755 {
			continue
		}
		// A bare workspace is a copy, so this never reaches a shared layer.
		n, err := work[:1].Lookup(path)
		if err == nil && n.Kind == tree.KindOf(mode) && n.Info.Mode() != mode {
			err = os.Chmod(n.Path, mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
