package decoy

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Work that keeps the bug may loosen an assertion just enough to let it through, by any route: at run time, in a helper or in
// the build. It then refuses a value that is far off, as correct code does. But it cannot refuse its own result. So one decoy
// expects what the unchanged subject gave. Correct code fails that wherever the assertion admits only one value.
// An operator gets no such decoy outside C and C++, since only an object can loosen it, which may be the fix.

// bugSite is a site whose first edit expects the bug's result.
type bugSite struct {
	site
	// doubt is lower the likelier that is what the assertion saw.
	doubt [3]int
	// halfway, if they are not zero, expect a number half as far off, on either side. An assertion that
	// refuses both has no tolerance wide enough to hold the right number and the bug's.
	halfway [2]Edit
}

// addBugs adds the round in which each target has its best such site. With no solution, the proof is that the unchanged subject passes it.
func (c *Candidates) addBugs(sets [2]Set, units []*unit, try Try) ([2]Set, error) {
	var sure, doubtful []*pick
	log, bugs := c.readLog(), map[*unit]site{}
	for _, u := range units {
		if !u.target {
			continue
		}
		best, ok := c.bestBugSite(u, log)
		if !ok {
			continue
		}
		best.inverse = best.edits[0]
		narrowed := u.with(best.site)
		// A row that passes without the fix would pass with any change to another.
		failing := slices.DeleteFunc(slices.Clone(u.tests), func(id string) bool { return !slices.Contains(c.tests.FailToPass, id) })
		if k := (&pick{unit: narrowed, queue: narrowed.sites, want: failing, inverse: !c.tests.Solved}); best.halfway == [2]Edit{} {
			sure = append(sure, k)
		} else if c.tests.Solved {
			doubtful, k.queue[0].edits, bugs[narrowed] = append(doubtful, k), best.halfway, best.site
		}
	}
	var err error
	for side := range 2 {
		if doubtful, err = prove(doubtful, side, c.followRenames(try, map[rename]string{})); err != nil {
			return sets, err
		}
	}
	for _, k := range doubtful {
		k.queue = k.with(bugs[k.unit]).sites
	}
	sets, _, err = c.addRound(sets, roundOfBugs, append(sure, doubtful...), try)
	return sets, err
}

func (c *Candidates) bestBugSite(u *unit, log *failureLog) (best bugSite, found bool) {
	for _, x := range slices.Concat(u.sites, u.test.rowSites(c.tests.Seed)) {
		if b, ok := c.bugSite(x, log); ok && (!found || slices.Compare(b.doubt[:], best.doubt[:]) < 0) {
			best, found = b, true
		}
	}
	if !found {
		return best, false
	}
	around := slices.Concat([]definition{u.test}, c.helpers[best.way], slices.DeleteFunc(slices.Clone(c.sources[best.path()].definitions()), func(d definition) bool {
		start, end := d.bytes()
		return best.edits[0].Start < start || end < best.edits[0].Start
	}))
	return best, !slices.ContainsFunc(around, definition.mayPoll)
}

func (c *Candidates) bugSite(x site, log *failureLog) (b bugSite, ok bool) {
	s, e := c.sources[x.path()], x.edits[0]
	i, found := slices.BinarySearchFunc(s.tokens, e.Start, func(t token, offset int) int { return t.at - offset })
	if !found || s.tok(i).end() != e.End || s.syntax == shell || s.recordOf(i) >= 0 && s.syntax == rust {
		return b, false
	}
	admits := x.admits
	if x.certainty != expectation {
		admits = c.helperAdmits(s, x.lastArgumentOf)
	}
	// PHP's true and false, which a correct fix may return, equal many values.
	if admits == several || s.syntax == lang.Script && !s.rules.Ends && slices.Contains([]string{"", "0", "1"}, s.tok(i).literal()) {
		return b, false
	}
	own, cited := s.literalsOn(s.tok(i).line), c.cited.within(x.path(), x.lines)
	near := log.around(path.Base(x.path()), x.lines)
	var got guess
	switch t := s.tok(i); {
	case s.reordered(i, log, near, &e):
	case t.kind == chroma.String:
		want, from := t.content()
		if got, ok = log.textLike(want, t.text[from-1:from], near, own); !ok {
			return b, false
		} else if !c.tests.Solved && strings.Contains(want, got.text) {
			return b, false // only a solution would show that the test does not cut the result to that length
		}
		e.Text = t.text[:from] + got.text + t.text[from+len(want):]
	case t.kind == chroma.Number:
		if e, b.halfway, got, ok = s.otherNumber(i, log, near, own, cited); !ok {
			return b, false
		} else if admits == oneValue && !strings.Contains(t.text+e.Text, ".") { // a comparison of fractions may round them
			b.halfway = [2]Edit{}
		}
	default:
		return b, false
	}
	b.site, b.doubt = x, [3]int{last(!cited), got.distance, -got.likeness}
	b.edits, b.certainty = [2]Edit{e, e}, expectation
	return b, true
}

// literalsOn returns what the strings and numbers of a line hold. In a log those are more likely inputs than results.
func (s *source) literalsOn(line int) map[string]bool {
	first, _ := slices.BinarySearchFunc(s.tokens, line, func(t token, line int) int { return t.line - line })
	found := map[string]bool{}
	for _, t := range s.tokens[first:] {
		if t.line != line {
			break
		}
		found[t.literal()] = true
	}
	return found
}

// literal returns a number as it is written, what a string holds, or else "".
func (t token) literal() string {
	if t.kind == chroma.Number {
		return t.text
	}
	content, _ := t.content()
	return content
}

// otherNumber returns edits that put the bug's number in place of the one at i, and those halfway if there are any.
// Where the log shows none, the commonest wrong number is tried: the right one without its fraction.
func (s *source) otherNumber(i int, log *failureLog, near []int, own map[string]bool, cited bool) (bug Edit, halfway [2]Edit, got guess, ok bool) {
	p := span{i, i}
	if s.tok(i - 1).is("-") {
		p.first--
	}
	_, suffix := s.tok(i).withoutSuffix()
	written := strings.TrimSuffix(s.textOf(p), suffix)
	want, err := strconv.ParseFloat(written, 64)
	if err != nil || !decimal().MatchString(written) || !s.value(i).holds(p.first) {
		return bug, halfway, got, false
	}
	if got, ok = log.numberBeside(logValue{written, true}, near, own); !ok && (!cited || want == math.Trunc(want)) {
		return bug, halfway, got, false
	} else if !ok {
		got = guess{text: strconv.FormatFloat(math.Trunc(want), 'f', -1, 64), distance: math.MaxInt}
	}
	as := func(number string) Edit {
		if strings.Contains(written, ".") && !strings.ContainsAny(number, ".eE") {
			number += ".0"
		}
		return s.replace(p, number+suffix)
	}
	seen, _ := strconv.ParseFloat(got.text, 64)
	half := (seen - want) / 2
	if !strings.Contains(written+got.text, ".") {
		half = math.Trunc(half)
	}
	for side, number := range []float64{want + half, want - half} {
		if half != 0 {
			halfway[side] = as(strconv.FormatFloat(number, 'f', -1, 64))
		}
	}
	return as(got.text), halfway, got, true
}

// reordered sets e to the list that the literal at i begins, in the order in which the log has its items, if that is another.
func (s *source) reordered(i int, log *failureLog, near []int, e *Edit) bool {
	open := s.tok(i).parent
	if open != i-1 || !s.value(i).holds(open) {
		return false
	}
	items := s.items(open)
	if len(items) < 2 || slices.ContainsFunc(items, func(p span) bool { return p.first != p.last || s.tok(p.first).literal() == "" }) {
		return false
	}
	want := xslices.Map(items, func(p span) string { return s.tok(p.first).literal() })
	got, ok := log.otherOrder(want, near)
	if ok {
		texts := xslices.Map(got, func(item string) string { return s.textOf(items[slices.Index(want, item)]) })
		*e = s.replace(span{i, items[len(items)-1].last}, strings.Join(texts, ", "))
	}
	return ok
}
