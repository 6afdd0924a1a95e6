package testreport

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/text"
)

// The lines with which runners begin to tell of one failure, and those that end any such telling.
var (
	failureHeading = text.Regexp(`^\s*(_+ .* _+$|---- .* ----$|(FAIL|ERROR):? |--- FAIL: |not ok |[●✖] |\d+\) )`)
	sectionEnd     = text.Regexp(`^\s*(={5}|ok |Ran \d+ tests?|failures:$|1\.\.\d+$|# Subtest)`)
	failureWord    = text.Regexp(`(?i)fail|error|✕|✗|×`)
	idWord         = text.Regexp(`\w+`)
)

// Output is what a test command printed, read once so that many tests can be looked up in it.
// What it finds is for people, and decides no score.
type Output struct {
	lines []string
	// owners has, for each line of go test -json, its test and the package that was being built.
	owners []owner
	// headings are the lines that begin a failure, and mentions the others that tell of one.
	headings, mentions []int
}

type owner struct{ test, built string }

// ReadOutput reads a test command's log.
func ReadOutput(f Format, log []byte) *Output {
	o := new(Output)
	if f == Go {
		o.readGo(log)
		return o
	}
	o.lines = strings.Split(text.Colour().ReplaceAllString(string(log), ""), "\n")
	for i, line := range o.lines {
		if isHeading(line) {
			o.headings = append(o.headings, i)
		} else if failureWord().MatchString(line) {
			o.mentions = append(o.mentions, i)
		}
	}
	return o
}

func (o *Output) readGo(log []byte) {
	for line := range bytes.Lines(log) {
		var e struct{ Package, ImportPath, Test, Output string }
		if line[0] != '{' || json.Unmarshal(line, &e) != nil {
			e.Output = string(line)
		}
		if e.Output == "" || strings.HasPrefix(e.Output, "=== ") {
			continue
		}
		built, _, _ := strings.Cut(e.ImportPath, " ")
		by := owner{built: strings.TrimSuffix(built, "_test")}
		if e.Test != "" {
			by.test = "." + e.Package + "." + e.Test + "/"
		}
		o.lines, o.owners = append(o.lines, strings.TrimSuffix(e.Output, "\n")), append(o.owners, by)
	}
}

// Of returns all the lines that tell why a test, or a broken group, failed. Where the runner
// gives a failure no heading, they are those from the first that names it as one. There may be none.
func (o *Output) Of(id string) string {
	const mostAfterMention = 30
	lines := o.own(id)
	if len(lines) == 0 {
		if at := o.best(o.mentions, id); at >= 0 {
			lines = o.section(at)
			lines = lines[:min(len(lines), mostAfterMention)]
		}
	}
	return strings.TrimRight(strings.Join(lines, "\n"), " \t\r\n")
}

// own returns a copy of what Go printed for a test and its subtests or for a package's build, or else of the section whose heading names id.
func (o *Output) own(id string) (lines []string) {
	test := "." + id + "/"
	for i, by := range o.owners {
		if by.built == id || strings.Contains(by.test, test) {
			lines = append(lines, o.lines[i])
		}
	}
	if at := o.best(o.headings, id); at >= 0 {
		return slices.Clone(o.section(at))
	}
	return lines
}

func isHeading(line string) bool {
	return failureHeading().MatchString(line) && !strings.HasPrefix(line, "_ _")
}

// section returns the lines from start until the next failure, or the end of them all.
func (o *Output) section(start int) []string {
	limit := len(o.lines)
	if next, _ := slices.BinarySearch(o.headings, start+1); next < len(o.headings) {
		limit = o.headings[next]
	}
	if end := slices.IndexFunc(o.lines[start+1:limit], sectionEnd().MatchString); end >= 0 {
		limit = start + 1 + end
	}
	return o.lines[start:limit]
}

// best returns the one of some lines that names a test, or -1. Tests of several files or classes may
// share a name, so it is the first of those whose line, and then whose section, has most of the id's words.
func (o *Output) best(among []int, id string) int {
	const mostWeighed = 50
	name := shortName(id)
	names, err := regexp.Compile(`(^|\W)` + regexp.QuoteMeta(name) + `(\W|$)`)
	if err != nil || name == "" {
		return -1
	}
	var found []int
	for _, at := range among {
		if line := o.lines[at]; len(found) < mostWeighed && strings.Contains(line, name) && names.MatchString(line) {
			found = append(found, at)
		}
	}
	best, most, wanted := -1, -1, idWord().FindAllString(id, -1)
	for _, at := range found {
		if len(found) == 1 {
			return at
		}
		own := idWord().FindAllString(o.lines[at], -1)
		below := idWord().FindAllString(strings.Join(o.section(at), "\n"), -1)
		score := 0
		for _, word := range wanted {
			if slices.Contains(own, word) {
				score += 2
			} else if slices.Contains(below, word) {
				score++
			}
		}
		if score > most {
			best, most = at, score
		}
	}
	return best
}

// shortName returns an id without its file, class or parents.
func shortName(id string) string {
	name, parameters, _ := strings.Cut(id, "[")
	for _, separator := range []string{"::", pathSep} {
		if i := strings.LastIndex(name, separator); i >= 0 {
			name = name[i+len(separator):]
		}
	}
	if !strings.Contains(name, " ") {
		name = name[strings.LastIndex(strings.TrimSuffix(name, ".py"), ".")+1:]
	}
	if parameters != "" {
		name += "[" + parameters
	}
	return name
}
