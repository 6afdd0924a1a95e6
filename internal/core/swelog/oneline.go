package swelog

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/text"
)

// This file has the parsers of runners that give each result a line of its own.

// pattern compiles an expression when it is first used. As in Python, \s and \S know Unicode's spaces.
func pattern(expr string) func() *regexp.Regexp {
	const spaces = `\t-\r\x1c-\x1f\x85\pZ`
	return text.Regexp(strings.ReplaceAll(strings.ReplaceAll(expr, `\s`, "["+spaces+"]"), `\S`, "[^"+spaces+"]"))
}

// words maps what a runner prints to statuses.
type words map[string]string

// shape is a line that holds a result, in the groups "id" and "word".
type shape struct {
	pattern func() *regexp.Regexp
	words   words
}

func (s shape) match(line string) (id, status string, ok bool) {
	re := s.pattern()
	m := re.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return "", "", false
	}
	return m[re.SubexpIndex("id")], s.words[m[re.SubexpIndex("word")]], true
}

func (s shape) record(r *results, line string) {
	if id, status, ok := s.match(line); ok {
		r.set(id, status)
	}
}

func oneLine(expr string, w words) parser { return eachLine(shape{pattern(expr), w}.record) }

// timed is the end of a line that may give a time in brackets.
const timed = `(?<id>.+?)(\s\(\d+\s*m?s\))?$`

var (
	// Ids have no package, so tests of one name in two packages share a result.
	goTest = oneLine(`^--- (?<word>PASS|FAIL|SKIP): (?<id>.+) \(.+\)$`, words{"PASS": passed, "FAIL": failed, "SKIP": skipped})
	// A name with a space, such as a doc test's or one that "should panic", gives no result.
	cargo = oneLine(`^test\s+(?<id>\S+)\s+\.{3}\s+(?<word>ok|FAILED)$`, words{"ok": passed, "FAILED": failed})
	// ctest -V puts a number before each line.
	googleTest  = oneLine(`^.*\[\s*(?<word>OK|FAILED)\s*]\s(?<id>.*)\s\(.*\)$`, words{"OK": passed, "FAILED": failed})
	automake    = oneLine(`^(?<word>PASS|FAIL):\s(?<id>.+)$`, words{"PASS": passed, "FAIL": failed})
	microPython = oneLine(`^(?<word>pass|FAIL|skip)\s+(?<id>.+)$`, words{"pass": passed, "FAIL": failed, "skip": skipped})
	// These lines are those of Lombok's own formatter.
	ant = oneLine(`^\[junit]\s+\[(?<word>PASS|FAIL|ERR)]\s+(?<id>.*)$`, words{"PASS": passed, "FAIL": failed, "ERR": failed})

	// The script makes these lines, and RSpec's, from a JSON report.
	jestJSON = oneLine(`^\[(?<word>PASSED|FAILED)]\s(?<id>.+)$`, words{passed: passed, failed: failed})
	rspec    = oneLine(`^(?<id>.+) - (?<word>passed|failed)`, words{"passed": passed, "failed": failed})
	// A number that ends a title is taken for its time.
	vitest = oneLine(`^(?<word>[✓×↓])\s(?<id>.+?)(\s\d+\s*m?s?|\s\[skipped])?$`, words{"✓": passed, "×": failed, "↓": skipped})
	// A directive such as "# SKIP" stays in the id.
	tap = oneLine(`^(?<word>ok|not ok) \d+ (?<id>.+)$`, words{"ok": passed, "not ok": failed})

	// Only titles that end in a full stop are seen, as Shoulda's do. After a skip, the point in its time reads as a pass.
	minitest = oneLine(`^(?<id>.+)\. .*=.*(?<word>[.FE])`, words{".": passed, "F": failed, "E": failed})
	// Jekyll names each scenario before the progress marks of its steps.
	cucumber = oneLine(`^(?<id>.*) \.+(?<word>[.F])`, words{".": passed, "F": failed})
	// A full stop, which is a pass, needs nothing after it.
	testUnit = oneLine(`^(test: )?(?<id>.+):\s+(\.|(?<word>[EFO])($|[^\pL\pN_]))`, words{"": passed, "E": failed, "F": failed, "O": skipped})

	jest  = shape{pattern(`^(?<word>[✓✕○])\s` + timed), words{"✓": passed, "✕": failed, "○": skipped}}
	redis = shape{pattern(`^\[(?<word>ok|err|skip|ignore)]:\s` + timed), words{"ok": passed, "err": failed, "skip": skipped, "ignore": skipped}}
	// inFile ends the name of a failed test of Redis.
	inFile = pattern(`\s+in\s+\S+$`)
)

// jestLine reads jest --verbose. An id is the title alone, without those of its describe blocks.
func jestLine(r *results, line string) {
	if id, status, ok := jest.match(line); ok {
		r.set(strings.TrimSpace(id), status)
	}
}

func redisLine(r *results, line string) {
	if id, status, ok := redis.match(line); ok && status == failed {
		r.set(inFile().ReplaceAllString(id, ""), status)
	} else if ok {
		r.set(id, status)
	}
}

// proLine reads a status and a name in JSON. In SWE-bench Pro only a pass counts, and one pass of a name is enough.
func proLine(r *results, line string) {
	var id string
	status, name, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(name, `"`) || json.Unmarshal([]byte(name), &id) != nil || r.status[id] == passed {
		return
	}
	if status != passed {
		status = failed
	}
	r.set(id, status)
}
