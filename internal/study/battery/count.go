package battery

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

// maxNamed bounds the failures, and the skips, that one outcome names.
const maxNamed = 100

// tally is one reading of a command's results.
type tally struct {
	Outcome
	incomplete string
}

func (t *tally) total() int { return t.Passed + t.Failed + t.Skipped }

func (t *tally) add(name string, o testreport.Outcome) {
	switch o {
	case testreport.Passed:
		t.Passed++
	case testreport.Skipped:
		if t.Skipped++; t.Skipped <= maxNamed {
			t.Skips = append(t.Skips, name)
		}
	default:
		if t.Failed++; t.Failed <= maxNamed {
			t.Failures = append(t.Failures, name)
		}
	}
}

// read adds the results in r, which it reads to the end.
func (t *tally) read(r io.Reader) {
	if t.Format == Lines {
		t.readLines(r)
		return
	}
	report, err := testreport.Parse(t.Format, r)
	for _, name := range slices.Sorted(maps.Keys(report.Tests)) {
		t.add(name, report.Tests[name])
	}
	if t.incomplete = cmp.Or(t.incomplete, report.Incomplete); err != nil {
		t.Crash = err.Error()
	} else if len(report.Broken) > 0 {
		t.Crash = report.Broken[0] + " failed outside any test"
	}
}

var resultLine = regexp.MustCompile(`^[ \t]*(PASS|FAIL|SKIP)\b[\s:-]*(.*)`)

var lineOutcomes = map[string]testreport.Outcome{"PASS": testreport.Passed, "FAIL": testreport.Failed, "SKIP": testreport.Skipped}

func (t *tally) readLines(r io.Reader) {
	in, continued := bufio.NewReader(r), false
	for {
		line, more, err := in.ReadLine()
		if err != nil {
			return
		}
		if !continued {
			if m := resultLine.FindSubmatch(text.Colour().ReplaceAll(line, nil)); m != nil {
				t.add(strings.TrimSpace(string(m[2])), lineOutcomes[string(m[1])])
			}
		}
		continued = more
	}
}

// counter reads what is written to it in each format that it may be in.
type counter struct {
	io.Writer
	pipes   []*io.PipeWriter
	tallies []*tally
	reading sync.WaitGroup
}

func newCounter(f testreport.Format) *counter {
	formats := []testreport.Format{f}
	if f == Auto {
		formats = []testreport.Format{testreport.Go, testreport.Cargo, testreport.Unittest, testreport.JUnit, testreport.TAP, Lines}
	}
	c := new(counter)
	var writers []io.Writer
	for _, f := range formats {
		r, w := io.Pipe()
		t := &tally{Outcome: Outcome{Format: f}}
		c.reading.Go(func() { t.read(r) })
		c.pipes, c.tallies, writers = append(c.pipes, w), append(c.tallies, t), append(writers, w)
	}
	c.Writer = io.MultiWriter(writers...)
	return c
}

// finish returns the reading with the most results, of those that show a
// failure if any does: guessing the format must never hide one.
func (c *counter) finish() *tally {
	for _, w := range c.pipes {
		_ = w.Close()
	}
	c.reading.Wait()
	if len(c.tallies) == 1 {
		return c.tallies[0]
	}
	best := &tally{Outcome: Outcome{Format: Auto}}
	for _, t := range c.tallies {
		// Any program may start a line with "ok".
		if t.incomplete == testreport.NoPlan && t.Failed == 0 {
			continue
		}
		if cmp.Or(min(t.Failed, 1)-min(best.Failed, 1), t.total()-best.total()) > 0 {
			best = t
		}
	}
	return best
}
