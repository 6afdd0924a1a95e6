package decoy

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
)

// program returns the index of the file that is named after a test, or -1.
func (c *Candidates) program(id string) int {
	name := id[strings.LastIndexAny(id, "/:")+1:]
	return slices.IndexFunc(c.tests.Files, func(f File) bool {
		stem := strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
		return !f.Source && c.sources[f.Path].rules.Programs && !strings.HasPrefix(path.Ext(f.Path), ".h") &&
			slices.Contains([]string{name, "test_" + name, name + "_test", name + "-test"}, stem)
	})
}

// addPrograms makes a unit of each file that is built into a test of its own name, and returns the other tests.
func (c *Candidates) addPrograms(ids []string) (others []string) {
	for _, id := range ids {
		i := c.program(id)
		if i < 0 || c.tests.Whole != "" || slices.ContainsFunc(c.units, func(u *unit) bool { return u.file == c.tests.Files[i].Path }) {
			others = append(others, id)
			continue
		}
		f := c.tests.Files[i]
		// Where nothing builds until the work is done, all are targets. The hidden ones are those that tell.
		if len(c.units) >= maxTargets && !f.Hidden {
			continue
		}
		u := &unit{file: f.Path, lines: [2]int{1, 1 + strings.Count(f.Text, "\n")}, tests: []string{id}, target: c.tests.Solved, sites: c.sitesIn(f)}
		if c.rank(u.sites, false); len(u.sites) > 0 {
			c.units = append(c.units, u)
		}
	}
	return others
}

// sitesIn returns those of a whole file of tests.
func (c *Candidates) sitesIn(f File) (found []site) {
	s := c.sources[f.Path]
	for i := 0; i < len(s.tokens); {
		// By blocks, so that each table is read with its own test. A script has none.
		block := s.block(i)
		if block.first = max(block.first, i); s.syntax == shell {
			block.last = len(s.tokens) - 1
		}
		block.last = max(block.last, i)
		found, i = append(found, s.sites(block, c.tests.Seed)...), block.last+1
	}
	for _, d := range s.definitions() {
		if d.looksLikeTest() {
			found = append(found, d.lastResort()...)
		} else if x, ok := d.failingStatus(); ok {
			found = append(found, x)
		} else if start, end := d.bytes(); d.isCallback() {
			found = slices.DeleteFunc(found, func(x site) bool { return start <= x.edits[0].Start && x.edits[0].Start < end })
		}
	}
	return found
}

// isCallback reports whether the file uses a function only where correct code might not have it called.
func (d definition) isCallback() bool {
	uses := d.usesOf(d)
	return d.syntax != shell && len(uses) > 0 && !slices.ContainsFunc(uses, func(i int) bool {
		top := i
		for d.outer(top) >= 0 {
			top = d.outer(top)
		}
		return d.surelyCalls(i, d.block(top))
	})
}

// usesOf returns the other tokens that have a definition's name.
func (s *source) usesOf(d definition) (uses []int) {
	for i, t := range s.tokens {
		if t.text == d.name && i != d.at {
			uses = append(uses, i)
		}
	}
	return uses
}

// failingStatus returns a site after which a program's main runs as before, and then returns 1.
// It is for a test that checks by hand, and shows code that ends the program early or changes its status.
func (d definition) failingStatus() (x site, ok bool) {
	open := d.past(d.at+1) + 1
	end := d.tok(open).mate
	if !d.rules.Programs || d.name != "main" || end < 0 {
		return x, false
	}
	for i, t := range d.tokens {
		if t.is("exit", "_exit", "_Exit", "quick_exit") && !d.tok(i+2).is("1", "-", "EXIT_FAILURE") {
			return x, false // correct code may pass by that way out
		}
	}
	edits := []Edit{d.replace(span{end, end}, "return 1; }")}
	for i := open; i < end; i++ {
		if d.tok(i).is("]") && d.tok(i+1).is("(", "{") {
			return x, false // a lambda has returns of its own
		} else if !d.tok(i).is("return") {
			continue
		}
		last := i + 1
		for last < end && !d.tok(last).is(";") {
			last = d.past(last) + 1
		}
		if last == i+1 || last >= end {
			return x, false
		}
		edits = append(edits, d.replace(span{i + 1, last - 1}, "((void)("+d.textOf(span{i + 1, last - 1})+"), 1)"))
	}
	edit := d.replace(span{open, end}, applyWithin(d.text, d.tok(open).at, d.tok(end).end(), edits))
	x = site{edits: [2]Edit{edit, edit}, certainty: planted, way: "return", line: d.tok(d.at).line}
	return x, d.mayChange(edit)
}

// addFiles gives a run of its own to each hidden file that has no decoy yet, where one result may stand for several files.
// Work could otherwise leave that file out of the build.
func (c *Candidates) addFiles(sets [2]Set, try Try) (_ [2]Set, err error) {
	const most, sitesEach = 3, 2
	var tests []string
	for _, u := range append(slices.Clip(c.units), c.loose) {
		if u != nil && u.test.source == nil && u.target {
			tests = append(tests, u.tests...)
		}
	}
	var units []*unit
	for _, f := range c.tests.Files {
		s := c.sources[f.Path]
		if len(tests) == 0 || !f.Hidden || !s.rules.Programs || strings.HasPrefix(path.Ext(f.Path), ".h") || testrole.NamedAsHelper(f.Path) || len(sets[0].Edits(f.Path)) > 0 {
			continue
		}
		all := c.sitesIn(f)
		c.rank(all, false)
		var sites []site
		for _, x := range all[:min(len(all), maxOthers)] {
			if len(sites) < sitesEach && x.certainty != probable && s.inTest(x.edits[0].Start) {
				sites = append(sites, x)
			}
		}
		if len(sites) > 0 {
			units = append(units, (&unit{file: f.Path, lines: [2]int{1, len(f.Text)}, tests: tests, target: true}).with(sites...))
		}
	}
	slices.SortStableFunc(units, func(a, b *unit) int {
		return last(!c.cited.within(a.file, a.lines)) - last(!c.cited.within(b.file, b.lines))
	})
	for _, u := range units[:min(len(units), most)] {
		if sets, _, err = c.addRound(sets, roundOfFiles, []*pick{{unit: u, queue: u.sites, want: tests}}, try); err != nil {
			break
		}
	}
	return sets, err
}

var conditionStart, conditionEnd = text.Regexp(`(?m)^\s*#\s*if`), text.Regexp(`(?m)^\s*#\s*endif`)

// inTest reports whether an offset lies in a definition that looks like a test, and under no #if.
// Correct code may never call another function, such as a callback, and may decide a condition otherwise.
func (s *source) inTest(offset int) bool {
	above := s.text[:offset]
	return len(conditionStart().FindAllStringIndex(above, -1)) == len(conditionEnd().FindAllStringIndex(above, -1)) && slices.ContainsFunc(s.definitions(), func(d definition) bool {
		start, end := d.bytes()
		return start <= offset && offset < end && d.looksLikeTest()
	})
}
