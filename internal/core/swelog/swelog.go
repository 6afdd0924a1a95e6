// Package swelog grades a test log by SWE-bench's rules.
//
// The ids in its data sets are whatever its parsers once made of a log, flaws
// included, so these parsers make the same ids. Memory grows with the number of
// tests, never with what they print.
//
// The results that count are those between the two marks, or the whole log's if
// there are none there. The last result of an id wins. An id that was cut inside
// its brackets is matched by prefix, if all matches agree. A status such as
// "PASSED:", which SWE-bench puts in neither list, is no pass.
package swelog

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

// The marks that an evaluation script leaves in its log.
const (
	StartMark = ">>>>> Start Test Output"
	EndMark   = ">>>>> End Test Output"
	ExitMark  = ">>>>> Test Exit Code"
)

// Reasons for which a log is void.
const (
	NoMarks    = "the log lacks the marks that stand around the tests"
	NoResults  = "the log holds no result, nor any sign that tests ran"
	Inconstant = "the test command failed, though the log shows no failing test"
	GaveUp     = "the log says that the script gave up"
	TooMany    = "the log holds too many results"
)

// The statuses that parsers give.
const (
	passed  = "PASSED"
	failed  = "FAILED"
	skipped = "SKIPPED"
	errored = "ERROR"
	xfail   = "XFAIL"
)

// maxLine bounds a line. The rest of a longer one counts as lines of its own.
const maxLine = 1 << 20

// Rules say how one task's log is graded.
type Rules struct {
	Parser string
	// FailOnly passes every test but those that the log shows as failed.
	FailOnly               bool
	FailToPass, PassToPass []string
}

// results maps ids to statuses. The last result of an id wins.
type results struct {
	status map[string]string
	bytes  int
	// atEnd, if a parser sets it, runs after the last line.
	atEnd func()
}

func (r *results) set(id, status string) {
	if _, known := r.status[id]; !known {
		r.bytes += len(id) + len(status)
	}
	if !r.full() {
		r.status[strings.Clone(id)] = strings.Clone(status)
	}
}

func (r *results) full() bool {
	return r.bytes > testreport.MaxAllBytes || len(r.status) > testreport.MaxTests
}

// log is what has been read so far.
type log struct {
	marked, whole           results
	parseMarked, parseWhole func(line string)
	started, closed, ended  bool
	ran, gaveUp             bool
	exit                    string
}

var (
	exitCode = text.Regexp(ExitMark + `:\s*(-?\d+)`)
	suiteRan = sync.OnceValue(func() *regexp.Regexp {
		const n = `[1-9]\d*`
		return regexp.MustCompile(strings.Join([]string{
			`Executed ` + n + ` of \d`, `TOTAL: ` + n + ` (SUCCESS|FAILED)`, n + ` passing`, `Tests:\s+` + n,
			`Test Suites:\s+(\d+ \w+, )*` + n + ` total`, `^# tests ` + n, n + ` specs?, \d+ failure`, `': ok$`,
		}, "|"))
	})
)

// Grade reads r to its end, and gives the outcome of each listed test. The
// report of a void log has no tests, and says why. An unknown parser finds nothing.
func (rules Rules) Grade(r io.Reader) testreport.Report {
	l := read(rules.Parser, r)
	found := l.marked
	if len(found.status) == 0 {
		found = l.whole
	}
	report := testreport.Report{Tests: map[string]testreport.Outcome{}, Incomplete: l.void(found)}
	if report.Incomplete != "" {
		return report
	}
	for _, id := range rules.PassToPass {
		report.Tests[id] = rules.outcome(found, id, testreport.Passed)
	}
	for _, id := range rules.FailToPass {
		report.Tests[id] = rules.outcome(found, id, testreport.Skipped)
	}
	return report
}

func read(parser string, r io.Reader) *log {
	l := &log{marked: results{status: map[string]string{}}, whole: results{status: map[string]string{}}}
	l.parseMarked, l.parseWhole = newParser(parser, &l.marked), newParser(parser, &l.whole)
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		l.line(lines.Text())
	}
	for _, found := range []*results{&l.marked, &l.whole} {
		if found.atEnd != nil {
			found.atEnd()
		}
	}
	return l
}

// splitLines ends a line at CR too, as Python's text files do.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i >= 0 && data[i] == '\r' && i+1 == len(data) && !atEOF:
		return 0, nil, nil
	case i >= 0 && bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	case i >= 0:
		return i + 1, data[:i], nil
	case len(data) >= maxLine || atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (l *log) line(line string) {
	if len(l.marked.status) == 0 {
		l.parseWhole(line)
		l.ran = l.ran || len(l.whole.status) == 0 && suiteRan().MatchString(line)
	}
	if strings.Contains(line, ">>>>> ") {
		l.marks(line)
	}
	if !l.started {
		_, line, l.started = strings.Cut(line, StartMark)
	}
	if l.started && !l.closed {
		line, _, again := strings.Cut(line, StartMark)
		line, _, ended := strings.Cut(line, EndMark)
		l.parseMarked(line)
		l.closed = again || ended
	}
}

func (l *log) marks(line string) {
	l.ended = l.ended || strings.Contains(line, EndMark)
	for _, mark := range []string{"Patch Apply Failed", "Reset Failed", "Tests Errored", "Tests Timed Out"} {
		l.gaveUp = l.gaveUp || strings.Contains(line, ">>>>> "+mark)
	}
	if m := exitCode().FindStringSubmatch(line); m != nil && l.exit == "" {
		l.exit = m[1]
	}
}

func (l *log) void(found results) string {
	switch {
	case l.gaveUp:
		return GaveUp
	case !l.started || !l.ended:
		return NoMarks
	case found.full():
		return TooMany
	case len(found.status) == 0 && !l.ran:
		return NoResults
	case len(found.status) == 0 || strings.Trim(l.exit, "-0") == "":
		return ""
	}
	for _, status := range found.status {
		if status == failed || status == errored {
			return ""
		}
	}
	return Inconstant
}

// outcome grades one test. ifSkipped is what skipping counts as in its list.
func (rules Rules) outcome(found results, id string, ifSkipped testreport.Outcome) testreport.Outcome {
	status, ok := found.status[id]
	if rules.FailOnly && status != failed {
		return testreport.Passed
	}
	if !ok && rules.Parser != Pro && strings.Count(id, "[") > strings.Count(id, "]") {
		status = found.byPrefix(id)
	}
	switch status {
	case "":
		return testreport.Absent
	case passed, xfail:
		return testreport.Passed
	case skipped:
		return ifSkipped
	}
	return testreport.Failed
}

// byPrefix finds an id that was cut inside its brackets, if all that it could mean agree.
func (r results) byPrefix(prefix string) (agreed string) {
	for id, status := range r.status {
		if !strings.HasPrefix(id, prefix) {
			continue
		}
		if status == xfail {
			status = passed
		}
		switch {
		case agreed == "" || agreed == status:
			agreed = status
		case agreed == passed || status == passed:
			return ""
		default:
			agreed = failed
		}
	}
	return agreed
}
