package testreport

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trvs/trvs/internal/core/fault"
)

// Format names a way in which a test command reports its results.
type Format string

// The formats.
const (
	ExitCode Format = "exit-code" // no per-test results
	Go       Format = "go"
	JUnit    Format = "junit"
	TAP      Format = "tap"
	Cargo    Format = "cargo"
	Unittest Format = "unittest"
)

// Formats lists every format, the default first.
func Formats() []Format { return []Format{ExitCode, Go, JUnit, TAP, Cargo, Unittest} }

// Merged reports whether the command's stdout and stderr must share one pipe.
func (f Format) Merged() bool { return f == Cargo || f == Unittest }

// Advice says what is usually missing when a command's output holds no test.
func Advice(f Format) string {
	switch f {
	case Go:
		return "run go test with -json, and check that its packages and -run pattern match a test"
	case JUnit:
		return "have the runner write JUnit XML (pytest --junitxml=out.xml) and name that file as the report"
	case TAP:
		return "have the runner print TAP on stdout (node --test --test-reporter=tap, prove -v, bats --tap)"
	case Cargo:
		return "run cargo test --no-fail-fast without -q, which leaves out the names of tests"
	case Unittest:
		return "run python -m unittest with -v, and check that discovery finds the test files"
	default:
		return "choose the format that the test command writes"
	}
}

// Limits on one report.
const (
	// MaxTests limits the tests in one report. What tests print is not limited.
	MaxTests = 1_000_000
	// MaxIDBytes limits the size of a test's id.
	MaxIDBytes = 32 << 10
	// MaxAllBytes limits the size of all ids of one report together.
	MaxAllBytes = 128 << 20
	// MaxDepth limits the nesting of TAP subtests or XML elements.
	MaxDepth = 64
)

// Codes of the errors that [Parse] returns, besides the reader's own.
const (
	// TooLarge means that a test report passes a limit on its tests, their ids or their nesting.
	TooLarge fault.Code = "TEST_REPORT_TOO_LARGE"
	// UnknownFormat means that no test format has that name.
	UnknownFormat fault.Code = "TEST_FORMAT_UNKNOWN"
)

const (
	groupSep = "::"  // between a class, file or binary and a test's name
	pathSep  = " > " // between nested titles
)

// Parse reads a report. It always reads r to its end, so a process that writes
// to r is never left blocked. Text that is not in the format gives no tests and
// no error. With an error, the report holds what was read before it.
func Parse(f Format, r io.Reader) (Report, error) {
	src := &source{r: r}
	in := bufio.NewReaderSize(transform.NewReader(src, textunicode.BOMOverride(transform.Nop)), maxLine)
	c := &collector{report: Report{Format: f, Tests: map[string]Outcome{}}, groups: map[string]bool{}}
	switch f {
	case ExitCode:
	case Go:
		readLines(in, c, newGoParser(c))
	case JUnit:
		readJUnit(in, c)
	case TAP:
		readLines(in, c, newTAPParser(c))
	case Cargo:
		readLines(in, c, &cargoParser{c: c, binaries: map[string]int{}})
	case Unittest:
		readLines(in, c, &unittestParser{c: c})
	default:
		c.err = fault.New(UnknownFormat, "%q is not a test format", f).Then("use one of %v", Formats())
	}
	_, _ = io.Copy(io.Discard, src) // src keeps the error
	c.report.Broken = slices.Sorted(maps.Keys(c.groups))
	if src.err != nil {
		return c.report, fmt.Errorf("reading test results: %w", src.err)
	}
	return c.report, c.err
}

// source turns a read error into the end of input and keeps it, so that the
// parsers have one way to stop.
type source struct {
	r     io.Reader
	err   error
	ended bool
}

func (s *source) Read(p []byte) (int, error) {
	if s.ended {
		return 0, io.EOF
	}
	n, err := s.r.Read(p)
	if err == nil {
		return n, nil
	}
	if s.ended = true; err != io.EOF {
		s.err = err
	}
	return n, io.EOF
}

// collector builds a report within the limits.
type collector struct {
	report Report
	groups map[string]bool
	kept   budget
	err    error
}

// budget counts names that are held in memory.
type budget struct{ names, bytes int }

// charge adds a name to b, and reports whether it may be kept.
func (c *collector) charge(b *budget, name string) bool {
	b.names++
	b.bytes += len(name)
	switch {
	case len(name) > MaxIDBytes:
		c.refuse("the name of test %.60q… is longer than %d bytes", name, MaxIDBytes)
	case b.names > MaxTests:
		c.refuse("the report holds more than %d tests", MaxTests)
	case b.bytes > MaxAllBytes:
		c.refuse("the names of the tests take more than %d MiB", MaxAllBytes>>20)
	}
	return c.err == nil
}

func (c *collector) refuse(format string, args ...any) {
	if c.err == nil {
		c.err = fault.New(TooLarge, format, args...).Then("run fewer tests, shorten their names, or use the exit-code format")
	}
}

func (c *collector) add(id string, o Outcome) {
	id = clean(id)
	if old, known := c.report.Tests[id]; known || id != "" && c.charge(&c.kept, id) {
		c.report.Tests[strings.Clone(id)] = worst(o, old)
	}
}

func (c *collector) broken(group string) {
	if group = clean(group); group != "" && !c.groups[group] && c.charge(&c.kept, group) {
		c.groups[strings.Clone(group)] = true
	}
}

func (c *collector) incomplete(reason string) {
	if c.report.Incomplete == "" {
		c.report.Incomplete = reason
	}
}

// clean writes control characters, and bytes that are not UTF-8, as \xNN.
func clean(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, n := utf8.DecodeRuneInString(s)
		if unicode.IsControl(r) || r == utf8.RuneError && n == 1 {
			n = 1
			fmt.Fprintf(&b, `\x%02x`, s[0])
		} else {
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

// portable cuts an absolute path to its last element, the only part that is
// surely the same in another workspace.
func portable(file string) string {
	if path.IsAbs(file) {
		return path.Base(file)
	}
	return file
}

// isScript reports whether a name is that of a JavaScript or TypeScript file.
func isScript(name string) bool {
	switch path.Ext(name) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return true
	}
	return false
}

// numbered tells the nth bearer of a name from the first.
func numbered(name string, n int) string {
	if n == 1 {
		return name
	}
	return fmt.Sprintf("%s #%d", name, n)
}
