package decoy

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// failureLog is what the tests printed on the unchanged subject, read for the wrong results in it. A wrong guess at one
// makes a decoy that shows less, and never one that accuses.
type failureLog struct {
	// lines hold the texts and numbers of each, in order. Only an assertion's message has numbers.
	lines [][]logValue
	// having and citing give the lines that have a value, and those that name a place.
	having map[logValue][]int
	citing map[place][]int
}

type logValue struct {
	text     string
	isNumber bool
}

// key is the same for equal numbers.
func (v logValue) key() logValue {
	if v.isNumber {
		v.text = strconv.FormatFloat(v.number(), 'g', -1, 64)
	}
	return v
}

func (v logValue) number() float64 {
	n, _ := strconv.ParseFloat(v.text, 64)
	return n
}

// place is a line of a file, by the file's last name.
type place struct {
	file string
	line int
}

// guess is a value that may be the wrong result.
type guess struct {
	text string
	// distance grows with the lines from the right value or the assertion's place. likeness is in hundredths.
	distance, likeness int
}

// Limits on what is read of a log.
const (
	maxLogLines   = 5000
	maxLineLength = 1000
	maxDistance   = 3
	maxMentions   = 20 // of one value or place
)

var (
	colour = text.Regexp(`\x1b\[[\d;]*m`)
	// margin matches what a runner puts before a line of source that it quotes.
	margin  = text.Regexp(`^[>\s]*(\d+ *\|)?`)
	bracket = text.Regexp(`[][]`)
	decimal = text.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	// shown matches a value with what stands before it. One in a call, such as Name("a"), is an input or an object of the code's own,
	// which a correct fix may make equal to more than one value.
	shown    = text.Regexp(`(\w+\(|[A-Za-z_][\w.]*)?(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|<([^<>]*)>|(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)([\w%]*))`)
	unquoted = text.Regexp(`(?i)\b(?:got|was|actual|received)\s*[:=]?\s+([^"'<\s].*?)(?:[,;]? (?:want|expected|but)\b.*)?$`)
	// diffLine matches one whole text in a diff of PHPUnit's, which does not escape the quotes in it.
	diffLine  = text.Regexp(`^[-+]'(.*)'$`)
	comparing = text.Regexp(`(?i)expect|want|got|actual|receiv|obtain|left|right|but was|[=!]=|equal|identical`)
)

func (c *Candidates) readLog() *failureLog {
	source := map[string]bool{}
	for _, f := range c.tests.Files {
		for line := range strings.Lines(f.Text) {
			source[strings.TrimSpace(line)] = true
		}
	}
	log := &failureLog{having: map[logValue][]int{}, citing: map[place][]int{}}
	for line := range strings.Lines(colour().ReplaceAllString(c.tests.Log, "")) {
		if len(log.lines) == maxLogLines {
			break
		} else if len(line) <= maxLineLength && !source[strings.TrimSpace(margin().ReplaceAllString(line, ""))] {
			log.add(strings.TrimSpace(line))
		}
	}
	return log
}

func (l *failureLog) add(line string) {
	note := func(lines []int) []int { return append(lines, len(l.lines))[:min(len(lines)+1, maxMentions)] }
	for file, lines := range cite(line) {
		for _, n := range lines {
			l.citing[place{file, n}] = note(l.citing[place{file, n}])
		}
	}
	values := valuesIn(citation().ReplaceAllString(line, ""))
	for _, v := range values {
		l.having[v.key()] = note(l.having[v.key()])
	}
	l.lines = append(l.lines, values)
}

func valuesIn(line string) (values []logValue) {
	if m := diffLine().FindStringSubmatch(line); m != nil {
		return []logValue{{text: m[1]}}
	}
	compares := comparing().MatchString(line)
	for _, m := range shown().FindAllStringSubmatch(line, -1) {
		switch {
		case m[1] != "" && m[1] != "Some(" && m[1] != "Ok(", m[6] != "":
		case m[5] == "" && !decimal().MatchString(m[4]): // JUnit puts what differs in brackets
			values = append(values, logValue{text: m[2] + m[3] + bracket().ReplaceAllString(m[4], "")})
		case compares && decimal().MatchString(m[4]+m[5]):
			values = append(values, logValue{m[4] + m[5], true})
		}
	}
	if m := unquoted().FindStringSubmatch(line); m != nil {
		values = append(values, logValue{text: m[1]})
	}
	return values
}

// around returns the log's lines that name one of some lines of a file.
func (l *failureLog) around(file string, lines [2]int) (at []int) {
	for n := lines[0]; n <= lines[1]; n++ {
		at = append(at, l.citing[place{file, n}]...)
	}
	return at
}

// nearest returns the best value of want's kind near a line that has want or, if there is none, near one of cited.
// likeness is 0 for one that will not do. Those in own lose a tie.
func (l *failureLog) nearest(want logValue, cited []int, own map[string]bool, likeness func(logValue) int) (best guess, ok bool) {
	anchors, unseen := l.having[want.key()], 0
	if len(anchors) == 0 {
		anchors, unseen = cited, maxDistance
	}
	for _, anchor := range anchors {
		for n := max(0, anchor-maxDistance); n <= min(anchor+maxDistance, len(l.lines)-1); n++ {
			for _, v := range l.lines[n] {
				if v.isNumber != want.isNumber || v.key() == want.key() {
					continue
				}
				g := guess{v.text, 2*(max(n-anchor, anchor-n)+unseen) + last(own[v.text]), likeness(v)}
				if g.likeness > 0 && (!ok || cmp.Or(g.distance-best.distance, best.likeness-g.likeness) < 0) {
					best, ok = g, true
				}
			}
		}
	}
	return best, ok
}

// textLike returns a text that is nearly want, and that can stand between its quotes.
func (l *failureLog) textLike(want, quote string, cited []int, own map[string]bool) (guess, bool) {
	return l.nearest(logValue{text: want}, cited, own, func(v logValue) int {
		// A loose comparison makes one number of "1" and "1.0", if a correct fix gives a number.
		a, errA := strconv.ParseFloat(strings.TrimSpace(want), 64)
		b, errB := strconv.ParseFloat(strings.TrimSpace(v.text), 64)
		if errA == nil && errB == nil && a == b || strings.ContainsAny(v.text, quote+"$") || strings.HasSuffix(v.text, `\`) {
			return 0
		}
		return textLikeness(want, v.text)
	})
}

// textLikeness is 100 for texts with the same letters and digits in any case or order. Else it is the share of the
// longer that both begin and end with, or 0 if that is under a half.
func textLikeness(a, b string) int {
	letters := func(text string) []rune {
		return slices.DeleteFunc([]rune(strings.ToLower(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	x, y := letters(a), letters(b)
	if slices.Equal(slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y))) {
		return 100
	}
	shorter, shared := min(len(x), len(y)), 0
	for shared < shorter && x[shared] == y[shared] {
		shared++
	}
	for n := 1; shared < shorter && x[len(x)-n] == y[len(y)-n]; n++ {
		shared++
	}
	share := 100 * shared / max(len(x), len(y))
	return share * last(share >= 50)
}

// numberBeside returns the other number in a message that compares one with want.
func (l *failureLog) numberBeside(want logValue, cited []int, own map[string]bool) (guess, bool) {
	return l.nearest(want, cited, own, func(v logValue) int { return 1 + int(99/(1+math.Abs(v.number()-want.number()))) })
}

// otherOrder returns the items of a list in another order that a line has. One of cited comes first.
func (l *failureLog) otherOrder(want []string, cited []int) (got []string, ok bool) {
	sorted := slices.Sorted(slices.Values(want))
	for _, n := range slices.Concat(l.having[logValue{text: want[0]}], l.having[logValue{want[0], true}.key()]) {
		for values := range slices.Chunk(l.lines[n], len(want)) {
			items := xslices.Map(values, func(v logValue) string { return v.text })
			if !slices.Equal(items, want) && slices.Equal(slices.Sorted(slices.Values(items)), sorted) && (!ok || slices.Contains(cited, n)) {
				got, ok = items, true
			}
		}
	}
	return got, ok
}
