// Package battery runs test commands and counts their single results itself,
// whatever summary they print.
//
// Commands run on the bare machine with the user's rights, and are ended with all that they start.
package battery

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Invalid means that trvs battery cannot run the tests as they were described.
const Invalid fault.Code = "BATTERY_INVALID"

// DefaultTimeout bounds each command unless the battery says otherwise.
const DefaultTimeout = 30 * time.Minute

// The formats besides those of [testreport].
const (
	Auto  testreport.Format = "auto"  // whichever the output is in
	Lines testreport.Format = "lines" // lines that start with PASS, FAIL or SKIP
)

// Here returns the working folder, with its links resolved.
func Here() string { return disk.Real(".") }

// Formats lists all that a battery reads, the default first.
func Formats() []testreport.Format {
	return append([]testreport.Format{Auto, Lines}, testreport.Formats()...)
}

// CheckFormat refuses a format that a battery cannot read. "" is [Auto].
func CheckFormat(f testreport.Format) error {
	if f != "" && !slices.Contains(Formats(), f) {
		return fault.New(Invalid, "%q is not a test format", f).Then("use one of %v", Formats())
	}
	return nil
}

// Command is one program of a battery.
type Command struct {
	Name string
	Argv []string
}

// Shell returns the command that gives a line to sh.
func Shell(line string) Command { return Command{line, []string{"sh", "-c", line}} }

// Battery is commands and how to run and read them.
type Battery struct {
	Commands []Command
	Dir      string
	Env      []string // the whole environment
	Format   testreport.Format
	// Report is a glob from Dir for the files to read in place of a command's output.
	Report  string
	Timeout time.Duration
	// Starting, if set, is told of each command before it runs.
	Starting func(Command)
}

// Counts are single results.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Outcome is what one command showed.
type Outcome struct {
	Name   string            `json:"name"`
	Format testreport.Format `json:"format"`
	Exit   int               `json:"exit_code"`
	Counts
	// Failures and Skips name the first of those tests.
	Failures []string `json:"failures"`
	Skips    []string `json:"skips"`
	// Crash says what went wrong that no failed test accounts for.
	Crash string `json:"crash,omitzero"`
	// Log is the end of the output of a command that crashed.
	Log string `json:"log,omitzero"`
}

// Result is what a battery showed.
type Result struct {
	OK bool `json:"ok"` // nothing failed or crashed
	Counts
	Crashed  int       `json:"crashed"`
	Commands []Outcome `json:"commands"`
}

func (r *Result) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped, %d crashed", r.Passed, r.Failed, r.Skipped, r.Crashed)
}

// Run runs each command in turn. An error is a fault of the machine or of the battery's description.
func (b Battery) Run(ctx context.Context) (*Result, error) {
	if err := CheckFormat(b.Format); err != nil {
		return nil, err
	}
	if len(b.Commands) == 0 {
		return nil, fault.New(Invalid, "there is no test to run").Then("name test files, or give a command")
	}
	b.Format, b.Timeout = cmp.Or(b.Format, Auto), cmp.Or(b.Timeout, DefaultTimeout)
	r := new(Result)
	for _, c := range b.Commands {
		if b.Starting != nil {
			b.Starting(c)
		}
		o, err := b.run(ctx, c)
		if err != nil {
			return nil, err
		}
		r.Counts = Counts{r.Passed + o.Passed, r.Failed + o.Failed, r.Skipped + o.Skipped}
		if r.Commands = append(r.Commands, o); o.Crash != "" {
			r.Crashed++
		}
	}
	r.OK = r.Failed+r.Crashed == 0
	return r, nil
}

func (b Battery) run(ctx context.Context, c Command) (Outcome, error) {
	stale, err := b.reports()
	if err != nil {
		return Outcome{}, err
	}
	log, counter := clip.New(0, 4<<10), newCounter(b.Format)
	cmd := runner.Command{Argv: c.Argv, Env: b.Env, Timeout: b.Timeout, Stdout: log, Stderr: log}
	if b.Report == "" {
		cmd.Stdout = io.MultiWriter(log, counter)
		if b.Format == Auto || b.Format == Lines || b.Format.Merged() {
			cmd.Stderr = cmd.Stdout
		}
	}
	exit, err := spawn.Run(ctx, spawn.Job{Command: cmd, Role: child.Keeper, Dir: b.Dir})
	t := counter.finish()
	if fault.CodeOf(err) == runner.CannotStart {
		return Outcome{Name: c.Name, Format: b.Format, Exit: 127, Crash: err.Error()}, nil
	}
	if err == nil && b.Report != "" {
		t, err = b.readReports(stale)
	}
	if err != nil {
		return Outcome{}, err
	}
	if b.Format == testreport.ExitCode && exit.Ending == runner.Exited {
		t.add(c.Name, map[bool]testreport.Outcome{true: testreport.Passed, false: testreport.Failed}[exit.Succeeded()])
	}
	o := t.Outcome
	switch o.Name, o.Exit = c.Name, exit.Code; {
	case exit.Ending != runner.Exited || !exit.Succeeded() && o.Failed == 0:
		o.Crash = "it " + exit.Ended()
	case o.Crash == "" && o.Failed == 0 && t.incomplete != "":
		o.Crash = t.incomplete
	case o.Crash == "" && t.total() == 0:
		o.Crash = "it reported no single result"
	}
	if o.Crash != "" {
		o.Log = log.Log().Ending()
	}
	return o, nil
}
