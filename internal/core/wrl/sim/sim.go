// Package sim runs a WRL world under a scenario, and gives the films of the
// Forge engine v0.7.0-alpha.5 byte for byte.
//
// An epoch has three parts: admission decides which claims count, a step moves
// the world, and the film writes the whole state as text, which is hashed. The
// engine steps by reducing a lambda term of Boolean circuits. Nothing of that
// term reaches a film, so [Integer] does it in arithmetic. [Bitwise] is a second
// step to check it against. The two share admission and the film's layout, so
// their agreement says nothing about those.
package sim

import (
	"context"
	"math/big"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/wrl"
)

// Limits of this implementation. Past them the code is [wrl.TooLarge].
const (
	// MaxWidth limits the lanes of a spinner in a world that is run.
	MaxWidth = 1024
	// MaxEpochs limits the epochs of a scenario.
	MaxEpochs = 10_000
	// MaxScenarioBytes limits the size of a scenario.
	MaxScenarioBytes = 16 << 20
	// MaxScenarioTokens limits the JSON tokens of a scenario. The most epochs, all full, take 890,000.
	MaxScenarioTokens = 1_000_000
	// MaxFilmBytes limits the size of the longest film times the epochs. An object or a wire takes about 100 bytes.
	MaxFilmBytes = 64 << 20
	// MaxBitwiseWork limits the work of trvs verify: the sum of w² over the driven orbs, times the epochs.
	MaxBitwiseWork = 100_000_000
)

// The engine's codes. It has none but [wrl.Internal] for a world that lowers and cannot run.
const (
	// BadScenario means that a scenario breaks a rule of its format. The message names the place.
	BadScenario fault.Code = "WRL_BAD_SCENARIO"
	// WorldMismatch means that a scenario names another world.
	WorldMismatch fault.Code = "WRL_SCENARIO_WORLD_MISMATCH"
	// WriterReserved means that a claim has writer 15 in a world with routes.
	WriterReserved fault.Code = "WRL_ROUTE_WRITER_RESERVED"
	// BatchOverflow means that more than four claims and routes fire in one epoch.
	BatchOverflow fault.Code = "WRL_EPOCH_BATCH_OVERFLOW"
)

// WireNameClash means that two wires would have one name in the film, as those from a_ to b and from a to _b do. The code is our own,
// since the engine gives a wrong film.
const WireNameClash fault.Code = "WRL_WIRE_NAME_CLASH"

// Step is one way to move a world through an epoch.
type Step struct {
	Name  string // what results give as their reducer
	start func(w *world, s *Scenario) (stepper, error)
}

// The two steps.
var (
	Integer = Step{"trvs.integer.v1", startInteger}
	Bitwise = Step{"trvs.bitwise.v1", startBitwise}
)

// stepper holds a world's state. It is given the epochs in order, from 1.
type stepper interface {
	// step returns the state after epoch t, which is good until the next call.
	step(t int, c control) *state
}

// control is what admission asks of a step, by the place of each object in its [world] list.
type control struct {
	setRotor   map[int]Lanes
	resetFault map[int]bool
}

// state is what a film shows of a step. Each list is in the order of the [world]'s.
type state struct {
	clocks       []clock
	wires, gates []signal
	rotors       []Lanes
	poses        []Lanes
	faults       []bool
}

type clock struct {
	done bool     // it will not fire again
	wait *big.Int // the ticks until it does, unless it is done
}

type signal struct{ now, next bool }

// Lanes are a quaternion or a message. The numbers are shared, and never changed.
type Lanes [4]*big.Int

// Result is a run's films. It holds none of the states behind them, which [Record] gives.
type Result struct {
	World, Scenario string // their ids
	Reducer         string
	Epochs          []Frame
}

// Frame is one epoch of a [Result].
type Frame struct {
	T     int    `json:"t"`
	Label string `json:"label"`
	Film  string `json:"film"` // the SHA-256 of its text
}

// FinalFilm returns the hash of the last epoch's film.
func (r *Result) FinalFilm() string { return r.Epochs[len(r.Epochs)-1].Film }

// Run takes a world through the epochs of a scenario. Every error but that of ctx is coded.
func Run(ctx context.Context, lowered *wrl.World, s *Scenario, with Step) (*Result, error) {
	return run(ctx, lowered, s, with, func(snapshot) {})
}

// snapshot is all that is known after an epoch. It is good until the next step.
type snapshot struct {
	Frame
	world     *world
	state     *state
	admission Admission
	text      []byte // of the film
}

// run is [Run], and shows each epoch to watch.
func run(ctx context.Context, lowered *wrl.World, s *Scenario, with Step, watch func(snapshot)) (*Result, error) {
	if err := s.CheckWorld(lowered.ID); err != nil {
		return nil, err
	}
	w, err := readWorld(lowered)
	if err != nil {
		return nil, err
	}
	batches, err := w.batches(s)
	if err != nil {
		return nil, err
	}
	if err := w.checkRunnable(); err != nil {
		return nil, err
	}
	machine, err := with.start(w, s)
	if err != nil {
		return nil, err
	}
	result := &Result{World: lowered.ID, Scenario: s.ID, Reducer: with.Name}
	admitter := newAdmitter(w)
	var text []byte
	for i, claims := range batches {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := i + 1
		c := admitter.admit(t, claims)
		after, admission := machine.step(t, c), admitter.report(c)
		text = admitter.appendFilm(w.appendFilm(text[:0], t, after), admission)
		if len(text) > MaxFilmBytes/len(batches) {
			return nil, fault.New(wrl.TooLarge, "%d epochs with films of %d bytes pass the limit of %d MiB", len(batches), len(text), MaxFilmBytes>>20).
				Then("run fewer epochs, or a smaller world")
		}
		frame := Frame{t, s.epochs[i].label, digest.Of(text).Hex()}
		result.Epochs = append(result.Epochs, frame)
		watch(snapshot{frame, w, after, admission, text})
	}
	return result, nil
}

func digit(set bool) int {
	if set {
		return 1
	}
	return 0
}
