// Package engine holds the use cases: open a source, evaluate agents on it, try
// one task, and verify what was saved. It decides trust, the runner and how much
// runs at once. The command line, the server, the cluster and the API all call it.
//
// It prints nothing, handles no signal, and does not know where else trials can run.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/local"
	"github.com/trvs/trvs/internal/host/sandbox"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Usage means that a command line or a request cannot be understood.
const Usage fault.Code = "USAGE"

// The runners.
const (
	Sandbox      = sandbox.Name
	TrustedLocal = local.Name
)

// Engine is this machine, with its cache. Set its fields before its first use, and Close it after its last.
type Engine struct {
	// Runner names the runner. Without one it is the sandbox, unless a task itself asks to be trusted.
	Runner string
	// Home is the folder of the cache. The default is $TRVS_HOME, or else one in the user's cache.
	Home string
	// Trust gives the task of a saved run or a bundle what the user's own tasks have: credentials, variables and network.
	Trust bool
	// NoTurns lets tests that share the machine's ports run at once.
	NoTurns bool
	// Judge names the agent that is asked for a model's judgement, if any.
	Judge agent.Options
	// Say is told what people should know, and Status what is being done. Both must be safe for concurrent use.
	Say, Status func(line string)

	// Machine finds this machine's programs, on first use.
	Machine func() *toolchain.Machine
	// Cache opens the cache, on first use.
	Cache func() (*cache.Cache, error)
	// Grace bounds work that is paid for. The end of a call's own context only stops agents:
	// what they have finished is judged and saved unless Grace ends too.
	Grace context.Context

	// supplied and versions have, by signal, the calling program's own verifiers.
	supplied verify.Table
	versions map[string]string

	opened *cache.Cache
	// shared serves the needs of all hosts.
	shared *need.Shared
}

// New returns an engine. It touches nothing yet.
func New(grace context.Context) *Engine {
	silent := func(string) {}
	e := &Engine{
		Grace: grace, Say: silent, Status: silent, Machine: sync.OnceValue(toolchain.Discover),
		supplied: verify.Table{}, versions: map[string]string{}, shared: need.NewShared(),
	}
	e.Cache = sync.OnceValues(func() (_ *cache.Cache, err error) {
		dir, err := e.home()
		if err != nil {
			return nil, err
		}
		sandbox.Sweep()
		e.opened, err = cache.Open(e.Grace, dir)
		return e.opened, err
	})
	return e
}

func (e *Engine) home() (string, error) {
	if e.Home != "" {
		return disk.Real(e.Home), nil
	}
	return cache.Home()
}

// Close stops what the engine started, and gives the cache up.
func (e *Engine) Close() {
	e.shared.Close()
	if e.opened != nil {
		e.opened.Close()
	}
}

func (e *Engine) say(format string, args ...any) { e.Say(fmt.Sprintf(format, args...)) }

// RunnerName returns the runner for tasks that ask to be trusted, or that do not.
func (e *Engine) RunnerName(trusted bool) (string, error) {
	switch {
	case e.Runner == "" && trusted:
		return TrustedLocal, nil
	case e.Runner == "" || e.Runner == Sandbox || e.Runner == TrustedLocal:
		return cmp.Or(e.Runner, Sandbox), nil
	}
	return "", fault.New(Usage, "there is no runner %q", e.Runner).Then("use --runner %s or --runner %s", Sandbox, TrustedLocal)
}

// Host returns this machine with its runner. outputs are folders of evidence, which no command may see.
func (e *Engine) Host(trusted bool, outputs ...string) (*stage.Host, error) {
	h := &stage.Host{Runner: local.New(), Machine: e.Machine(), Shared: e.shared, NoTurns: e.NoTurns, Trust: e.Trust}
	name, err := e.RunnerName(trusted)
	if name == Sandbox {
		h.Runner, err = sandbox.New()
	}
	if err != nil {
		return nil, err
	}
	for _, dir := range outputs {
		if dir != "" {
			h.Masks = append(h.Masks, disk.Real(dir))
		}
	}
	h.Cache, err = e.Cache()
	return h, err
}

// HostFor is [Engine.Host] for native tasks, if its runner can keep to them all. It tells Status of each long step.
func (e *Engine) HostFor(tasks []*task.Task, outputs ...string) (*stage.Host, error) {
	h, err := e.Host(false, outputs...)
	if err != nil {
		return nil, err
	}
	h.Notify = e.showStep
	return h, admitAll(h, tasks)
}

func admitAll(h *stage.Host, tasks []*task.Task) error {
	for _, t := range tasks {
		if err := h.Admit(t); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) showStep(_ *task.Task, step string) { e.Status(step + "…") }

// Resolve checks an agent that is to work here on native tasks.
func (e *Engine) Resolve(o agent.Options, tasks ...*task.Task) (*agent.Agent, error) {
	if len(o.Argv) == 0 && o.Preset == "" {
		return nil, fault.New(agent.Invalid, "no agent is named").Then("add --preset NAME, or the agent's command after --")
	}
	return agent.Resolve(WithSubjects(o, tasks), e.Machine())
}

// WithSubjects tells an agent's options where the tasks' subjects come from.
func WithSubjects(o agent.Options, tasks []*task.Task) agent.Options {
	for _, t := range tasks {
		o.Subjects = append(o.Subjects, t.Sources...)
	}
	return o
}

// Jobs returns the number that was asked for, or for 0 one that neither starves tests nor floods a model's service.
func Jobs(asked int) int { return cmp.Or(asked, min(runtime.GOMAXPROCS(0), 4)) }
