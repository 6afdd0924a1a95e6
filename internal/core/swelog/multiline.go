package swelog

import (
	"encoding/xml"
	"strings"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/testreport"
)

// This file has the parsers of runners that spread a result over several lines.

// maxDepth bounds the nesting of suites.
const maxDepth = 100

var (
	mavenTest  = pattern(`^.*-Dtest=(\S+)`)
	gradleLine = shape{pattern(`^(?<id>[^>].+)\s(?<word>PASSED|FAILED)$`), words{passed: passed, failed: failed}}
	gradleName = pattern(`^[^>]\S*\s+>\s+\S+$`)
	phpSuite   = pattern(`^([\pL\pN_].+) \(.+\)$`)
	phpTest    = pattern(`^\s*([✔✘↩])\s*(.*)`)
	karmaLine  = pattern(`^(\s*)([✔✖]?)\s(.*)`)
)

// maven pairs each command that the shell traced with the verdict of a build, in their order, since each runs one test.
func maven(r *results) func(string) {
	var waiting, early []string
	held := 0
	r.atEnd = func() {
		for i := range min(len(waiting), len(early)) {
			r.set(waiting[i], early[i])
		}
	}
	return func(line string) {
		if line = strings.TrimSpace(line); held > testreport.MaxAllBytes || len(waiting)+len(early) > testreport.MaxTests {
			return
		}
		if m := mavenTest().FindStringSubmatch(line); m != nil {
			waiting, held = append(waiting, strings.Clone(m[1])), held+len(m[1])
		}
		status := passed
		if strings.HasSuffix(line, "BUILD FAILURE") {
			status = failed
		} else if !strings.HasSuffix(line, "BUILD SUCCESS") {
			return
		}
		if len(waiting) == 0 {
			early = append(early, status)
			return
		}
		r.set(waiting[0], status)
		waiting = waiting[1:]
	}
}

// gradle reads "Class > method PASSED". Other output may push the status onto a later line.
func gradle(r *results) func(string) {
	var waiting string
	return func(line string) {
		line = strings.TrimSpace(line)
		if id, status, ok := gradleLine.match(line); ok {
			r.set(id, status)
			waiting = ""
		} else if gradleName().MatchString(line) {
			waiting = line
		} else if waiting != "" && (line == passed || line == failed) {
			r.set(waiting, line)
			waiting = ""
		}
	}
}

// phpUnit reads --testdox. Only a class in a namespace has a heading that is seen, and Python's word for none stands in for others.
func phpUnit(r *results) func(string) {
	suite, statuses := "None", words{"✔": passed, "✘": failed, "↩": skipped}
	return func(line string) {
		if m := phpSuite().FindStringSubmatch(line); m != nil {
			suite = m[1]
		} else if m := phpTest().FindStringSubmatch(line); m != nil {
			r.set(suite+" > "+m[2], statuses[m[1]])
		}
	}
}

// karma reads its mocha reporter. Any indented line may be a suite's title, but it is
// taken for one only if it is deeper than the last; one that is shallower closes one suite.
func karma(r *results) func(string) {
	var suites []string
	var started, over bool
	depth := 0
	return func(line string) {
		if over = over || strings.HasPrefix(line, "SUMMARY:"); strings.Contains(line, "Starting browser") {
			started = true
			return
		}
		m := karmaLine().FindStringSubmatch(line)
		if over || !started || m == nil {
			return
		}
		switch indent := utf8.RuneCountInString(m[1]); {
		case m[2] != "":
			r.set(strings.Join(append(suites, m[3]), " > "), words{"✔": passed, "✖": failed}[m[2]])
		case indent > depth && len(suites) < maxDepth:
			depth, suites = indent, append(suites, m[3])
		case indent > 0 && indent < depth:
			depth, suites = indent, suites[:max(len(suites)-1, 0)]
		}
	}
}

// doctest reads the first report of "-s -r=xml", which gives each tag a line. Only subcases
// have results, and only a false expression fails one. A report that breaks off has none.
func doctest(r *results) func(string) {
	var started, over bool
	var test string
	var open []string
	r.atEnd = func() {
		if !over {
			clear(r.status)
		}
	}
	return func(line string) {
		if started = started || strings.Contains(line, "<doctest"); !started || over {
			return
		}
		switch line = strings.TrimSpace(line); {
		case strings.Contains(line, "</doctest>"):
			over = true
		case strings.HasPrefix(line, "<TestCase "):
			test, open = attribute(line, "name"), nil
		case strings.HasPrefix(line, "<SubCase ") && len(open) < maxDepth:
			id := test + " > " + attribute(line, "name")
			if r.set(id, passed); !strings.HasSuffix(line, "/>") {
				open = append(open, id)
			}
		case line == "</SubCase>":
			open = open[:max(len(open)-1, 0)]
		case strings.HasPrefix(line, "<Expression ") && attribute(line, "success") != "true":
			for _, id := range open {
				r.set(id, failed)
			}
		}
	}
}

// attribute returns an attribute of the XML tag that starts a line.
func attribute(line, name string) string {
	token, _ := xml.NewDecoder(strings.NewReader(line)).RawToken()
	tag, _ := token.(xml.StartElement)
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
