package environment

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/wrl"
	"github.com/trvs/trvs/internal/core/wrl/sim"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/forge"
)

// The variables of the original that still apply.
const (
	// EngineVariable names the folder of an outside engine.
	EngineVariable = forge.Variable
	// SkipVariable, set to 1, makes verify skip the second step.
	SkipVariable = "TRVM_SKIP_NATIVE"
)

// worldUnreadable means that a world's file is missing or cannot be read.
const worldUnreadable fault.Code = "WORLD_UNREADABLE"

// FindEngine returns what finds the engine for WRL worlds when one is first needed.
func FindEngine(ctx context.Context) Engine {
	return sync.OnceValues(func() (*forge.Engine, error) { return forge.Find(ctx) })
}

// readWorld returns a world's text, with its line ends as LF. missing is the code for a file that cannot be read.
func readWorld(path string, missing fault.Code) (string, error) {
	source, err := disk.ReadFile(path, 2*wrl.MaxSourceBytes)
	if errors.Is(err, disk.ErrTooLarge) {
		return "", fault.New(wrl.TooLarge, "%s is larger than %d MiB", path, wrl.MaxSourceBytes>>20).Then("check that it is the source of a WRL world, and shorten it")
	} else if err != nil {
		return "", bundle.CannotRead(missing, path, err)
	}
	return string(text.LF(source)), nil
}

// Lower lowers the world in a file. missing is the code for a file that cannot be read.
func Lower(ctx context.Context, engine Engine, path string, missing fault.Code) (forge.Result, error) {
	source, err := readWorld(path, missing)
	if err != nil {
		return forge.Result{}, err
	}
	e, err := engine()
	if err != nil {
		return forge.Result{}, err
	}
	return e.Lower(ctx, source)
}

// LowerWorld lowers the world in a file with the engine that [FindEngine] finds. A refusal is its error.
func LowerWorld(ctx context.Context, path string) (forge.Result, error) {
	world, err := Lower(ctx, FindEngine(ctx), path, worldUnreadable)
	if world.Refusal != nil {
		return world, about(path, world.Refusal)
	}
	return world, err
}

// World is a world that was read from a file.
type World struct {
	path    string
	lowered *wrl.World
}

// OpenWorld reads a world to run. The lowering is always the built-in one,
// since an outside engine's result leaves out the routes.
func OpenWorld(path string) (*World, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fault.New(worldUnreadable, "%s is a folder, and this command takes the file of a WRL world", path).
			Then("to run a suite, use trvs eval; to compare runs, trvs compare; to check evidence, trvs verify-run or trvs verify-episode")
	}
	source, err := readWorld(path, worldUnreadable)
	if err != nil {
		return nil, err
	}
	lowered, err := wrl.Lower(source)
	if err != nil {
		return nil, about(path, err)
	}
	return &World{path, lowered}, nil
}

// Run is [sim.Run], with the file's name in its errors.
func (w *World) Run(ctx context.Context, s *sim.Scenario, with sim.Step) (*sim.Result, error) {
	result, err := sim.Run(ctx, w.lowered, s, with)
	return result, about(w.path, err)
}

// Record is [sim.Record] by the integer step, with the file's name in its errors.
func (w *World) Record(ctx context.Context, s *sim.Scenario) (*sim.Trace, error) {
	trace, err := sim.Record(ctx, w.lowered, s, sim.Integer)
	return trace, about(w.path, err)
}

// Diff runs this world and the one in another file under one scenario, which may be for either.
// As in the original, this world runs before the other is read, so its refusal comes first.
func (w *World) Diff(ctx context.Context, path string, s *sim.Scenario) (d sim.Diff, err error) {
	a, err := w.Run(ctx, s.ForAnyWorld(), sim.Integer)
	if err != nil {
		return d, err
	}
	other, err := OpenWorld(path)
	if err != nil {
		return d, err
	}
	if err := s.CheckWorld(w.lowered.ID, other.lowered.ID); err != nil {
		return d, about(w.path, err)
	}
	b, err := other.Run(ctx, s.ForAnyWorld(), sim.Integer)
	if err != nil {
		return d, err
	}
	d = sim.Compare(a, b)
	d.A.Path, d.B.Path = w.path, other.path
	return d, nil
}

// ReadScenario reads the scenario in a file.
func ReadScenario(path string) (*sim.Scenario, error) {
	data, err := disk.ReadFile(path, sim.MaxScenarioBytes)
	if errors.Is(err, disk.ErrTooLarge) {
		return nil, fault.New(wrl.TooLarge, "%s is larger than %d MiB", path, sim.MaxScenarioBytes>>20).Then("shorten the scenario")
	} else if err != nil {
		return nil, bundle.CannotRead(scenarioUnreadable, path, err)
	}
	s, err := sim.ReadScenario(data)
	return s, about(path, err)
}

// about says which file a coded error is about.
func about(path string, err error) error { return bundle.Recode(fault.CodeOf(err), path, err) }
