// Package wrl lowers the source of a WRL world, profile forge.world.core.v1, to
// its semantic id, as the Forge engine v0.7.0-alpha.5 does.
//
// There are five passes: split, sugar, parse, validate, hash. Each covers the
// whole source before the next starts, and the first failure is the result.
// Ids and error codes are the engine's; the wording of errors is our own.
// Code must be ASCII, though the engine takes some Unicode spaces, digits and
// letters. Package sim runs worlds.
package wrl

import (
	"fmt"
	"math/big"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
)

// The versions of the engine whose results this package gives.
const (
	Profile       = "forge.world.core.v1"
	APIVersion    = "1"
	ResultVersion = "forge.lower-result.v1"
	EngineVersion = "v0.7.0-alpha.5"
)

// Limits of this implementation. Past them the code is [TooLarge].
const (
	// MaxSourceBytes limits the size of a world's source.
	MaxSourceBytes   = 4 << 20
	MaxExpandedBytes = 16 << 20 // once groups and named rotors are written out
	// MaxDigits limits the digits of an integer in a world.
	MaxDigits = 2000
	// MaxWidth limits the lanes of a spinner for trvs id and trvs inspect, and the n of a named rotor.
	MaxWidth = 4096
)

// The engine's codes.
const (
	// Unsupported means that a line of a world is not in the language, or uses a feature that the profile lacks.
	Unsupported fault.Code = "WRL_UNSUPPORTED_FEATURE"
	// NumericRange means that a number in a world is out of its range.
	NumericRange fault.Code = "WRL_NUMERIC_RANGE"
	// HasScenario means that a world holds periods or epochs, which belong in a scenario.
	HasScenario fault.Code = "WRL_WORLD_SOURCE_HAS_SCENARIO"
	// PortSignature means that an object does not have the ports of its role.
	PortSignature fault.Code = "WRL_PORT_SIGNATURE"
	// DuplicateID means that two objects have one name.
	DuplicateID fault.Code = "WRL_DUPLICATE_ID"
	// ClockRange means that a pulser's epoch, phase or period is out of its range.
	ClockRange fault.Code = "WRL_CLOCK_RANGE"
	// UnknownEndpoint means that an edge or a route names an object that is not declared.
	UnknownEndpoint fault.Code = "WRL_UNKNOWN_ENDPOINT"
	// IllegalPortPair means that an edge joins ports that its kind cannot join.
	IllegalPortPair fault.Code = "WRL_ILLEGAL_PORT_PAIR"
	// ControllerConflict means that two edges drive one object.
	ControllerConflict fault.Code = "WRL_CONTROLLER_CONFLICT"
	// DuplicateRoute means that two routes have the same source, tag and mailbox.
	DuplicateRoute fault.Code = "WRL_DUPLICATE_ROUTE"
	// IllegalRouteEndpoint means that a route does not run from a pulser that fires once to a mailbox.
	IllegalRouteEndpoint fault.Code = "WRL_ILLEGAL_ROUTE_ENDPOINT"
	// EpochRange means that a route starts at epoch 0.
	EpochRange fault.Code = "WRL_EPOCH_RANGE"
	// RouteBudget means that a world has too many routes.
	RouteBudget fault.Code = "WRL_ROUTE_BUDGET"
	// RouteBatchOverflow means that too many routes fire in one epoch.
	RouteBatchOverflow fault.Code = "WRL_ROUTE_BATCH_OVERFLOW"
	// Internal means that an integer is missing or mistyped, a spinner drives no orb, a world has only mailboxes, or a scenario lacks label,
	// claims or numeric_faults. The code is the engine's.
	Internal fault.Code = "FORGE_INTERNAL"
)

// Our own codes, for source that the engine might accept.
const (
	// BadCharacter means that a world is not UTF-8, starts with a byte-order mark, or has code that is not ASCII.
	BadCharacter fault.Code = "WRL_UNSUPPORTED_CHARACTER"
	// TooLarge means that a world or a scenario passes a limit.
	TooLarge fault.Code = "WRL_TOO_LARGE"
)

// Error says why a source does not lower. One source always gives the same text.
type Error struct {
	Code fault.Code
	Line int // in the source, from 1; 0 if no one line is at fault
	Msg  string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Msg
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Msg)
}

// Unwrap gives the error in the form that commands show.
func (e *Error) Unwrap() error {
	return fault.New(e.Code, "%s", e.Error()).Then("correct the world's source")
}

// World is a valid world.
type World struct {
	ID string // "sem-" and the SHA-256 of the artifact's canonical form

	source   string
	profile  line
	objects  []*object
	byID     map[string]*object
	edges    []edge
	routes   []route
	artifact canon.Value
}

// Lower checks a source and names its world. Every error is an [*Error].
func Lower(source string) (*World, error) {
	if err := checkText(source); err != nil {
		return nil, err
	}
	lines, err := expand(source)
	if err != nil {
		return nil, err
	}
	w := &World{source: source, profile: line{text: Profile}}
	if err := w.parse(lines); err != nil {
		return nil, err
	}
	if err := w.validate(); err != nil {
		return nil, err
	}
	w.artifact = w.buildArtifact()
	w.ID = w.artifact.ID("sem")
	return w, nil
}

// position is the number of the source line that something came from.
type position int

func (p position) errorf(code fault.Code, format string, args ...any) error {
	return &Error{Code: code, Line: int(p), Msg: fmt.Sprintf(format, args...)}
}

// line is a statement, without its comment and outer blanks.
type line struct {
	position
	text string
}

type role string

const (
	pulser  role = "Pulser"
	relay   role = "Relay"
	door    role = "Door"
	spinner role = "Spinner"
	orb     role = "Orb"
	mailbox role = "Mailbox"
)

// ports returns the role's two ports. Either may be empty.
func (r role) ports() (in, out string) {
	switch r {
	case pulser:
		return "", "sig_out"
	case relay:
		return "sig_in", "sig_out"
	case door:
		return "sig_in", ""
	case spinner:
		return "sig_in", "socket"
	case orb:
		return "pose", ""
	default:
		return "", ""
	}
}

// object is a declaration. A number that it does not give is nil.
type object struct {
	position
	id   string
	role role

	period, phase, epoch *big.Int // a pulser has an epoch, or the other two
	w, n, capacity       *big.Int
	rotor                []*big.Int
	configurable         bool
}

type edge struct {
	position
	tag      string // "sig" or "socket"
	src, dst string
}

func (e edge) kind() string {
	if e.tag == "sig" {
		return "SignalWire"
	}
	return "SocketControl"
}

type route struct {
	position
	src, tag, mailbox string
	body              []*big.Int
}
