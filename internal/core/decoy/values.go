package decoy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

// Code can copy its answer from the running test: from its variables, its source or its expected output, or it can write that
// output. It then fails a negation as correct code does. So one run changes expected values and nothing else, which also
// leaves no new statement by which to tell that run from the real one.

// values returns the units of that run, or none if the first was such a run.
func (c *Candidates) values(placed []placement) (units []*unit) {
	needed := false
	for _, p := range placed {
		needed = needed || p.certainty != expectation || p.probes != Edit{}
		if !p.target || slices.ContainsFunc(units, func(u *unit) bool { return u.whole == p.unit }) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(p.sites), func(x site) bool {
			return x.certainty != expectation && c.helperAdmits(c.sources[x.path()], x.lastArgumentOf) == several
		})
		if end, ok := c.ending(p); ok { // that spares a run
			slices.SortStableFunc(own, func(a, b site) int { return last(!a.ends(end)) - last(!b.ends(end)) })
		}
		// No other round changes what a helper is given.
		helped := func(x site) int { return last(x.certainty != expectation && c.cited.within(x.path(), x.lines)) }
		slices.SortStableFunc(own, func(a, b site) int { return helped(b) - helped(a) })
		named, others := c.outputSites(p.unit)
		outside := slices.Concat(named, p.test.rowSites(c.tests.Seed), c.exampleValues(p.site))
		if len(own) > 0 {
			others = nil
		}
		// Each that does not hold costs a run.
		if sites := slices.Concat(outside, own, others); len(sites) > 0 {
			c.failingRowsFirst(sites, p.tests)
			units, needed = append(units, p.with(sites[:min(len(sites), maxRuns-1)]...)), needed || len(outside) > 0
		}
	}
	if !needed {
		return nil
	}
	return units
}

// failingRowsFirst puts those sites last that seem to be in rows which pass without the fix. Code could run every row with such a one's values.
func (c *Candidates) failingRowsFirst(sites []site, tests []string) {
	passing := map[Edit]int{}
	for _, x := range sites {
		literals, likeness := c.sources[x.path()].rowAt(x.edits[0].Start), map[bool]int{}
		for _, id := range tests {
			named := slices.DeleteFunc(slices.Clone(literals), func(text string) bool { return !strings.Contains(strings.ReplaceAll(id, " ", "_"), text) })
			fails := slices.Contains(c.tests.FailToPass, id)
			likeness[fails] = max(likeness[fails], len(strings.Join(named, "")))
		}
		passing[x.edits[0]] = last(likeness[false] > likeness[true])
	}
	slices.SortStableFunc(sites, func(a, b site) int { return passing[a.edits[0]] - passing[b.edits[0]] })
}

// rowAt returns the literals of the row of a table that holds an offset, as the name of its test may have them.
func (s *source) rowAt(offset int) (literals []string) {
	i, _ := slices.BinarySearchFunc(s.tokens, offset, func(t token, offset int) int { return t.at - offset })
	open := s.tok(i).parent
	for !s.isBody(open) && !s.isTable(open) {
		open = s.tok(open).parent
	}
	for j := open + 1; j < s.tok(open).mate && !s.isBody(open); j++ {
		if content, _ := s.tok(j).content(); content != "" || s.tok(j).kind == chroma.Number {
			literals = append(literals, strings.ReplaceAll(cmp.Or(content, s.tok(j).text), " ", "_"))
		}
	}
	return literals
}

// outputSites returns those in new expected output: in the files that seem to be the test's, and in the others.
func (c *Candidates) outputSites(u *unit) (named, others []site) {
	said := strings.Join(u.tests, "\n")
	if u.test.source != nil {
		start, end := u.test.bytes()
		said += u.test.text[start:end]
	}
	for _, f := range c.tests.Files {
		stem, _, _ := strings.Cut(path.Base(f.Path), ".")
		if !f.Hidden || f.Text == f.Before || !IsExpectedOutput(f.Path) || path.Ext(f.Path) != ".snap" && !u.test.onlyCompares(f.Path) {
			continue
		}
		entry := slices.IndexFunc(snapshotEntry().FindAllStringSubmatch(f.Text, -1), func(m []string) bool { return u.test.name != "" && strings.Contains(m[1], u.test.name) })
		if x, ok := f.outputSite(max(entry, 0)); ok && (entry >= 0 || stem != "" && path.Ext(f.Path) != ".snap" && strings.Contains(said, stem)) {
			named = append(named, x)
		} else if ok {
			others = append(others, x)
		}
	}
	return named, others
}

// snapshotEntry matches the start of one of Jest's or Vitest's, and its title.
var snapshotEntry = text.Regexp("(?m)^exports\\[`(.*)`\\] = `")

// outputSite returns the site in a file of expected output or, if that holds snapshots, in one of them.
func (f File) outputSite(entry int) (x site, ok bool) {
	from := 0
	if entries := snapshotEntry().FindAllStringIndex(f.Text, -1); entry < len(entries) {
		from = entries[entry][1]
	}
	return f.siteInOutput(from, len(f.Text))
}

// siteInOutput returns one that changes the first word or number between two offsets.
func (f File) siteInOutput(from, to int) (x site, ok bool) {
	n := strings.IndexFunc(f.Text[from:to], func(r rune) bool { return '0' < r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' })
	if n < 0 {
		return x, false
	}
	at := from + n
	edit := func(digit string) Edit { return Edit{f.Path, at, at + 1, digit + f.Text[at:at+1]} }
	return site{line: 1 + strings.Count(f.Text[:at], "\n"), edits: [2]Edit{edit("7"), edit("4")}, hidden: f.Hidden}, true
}

// provider matches how PHPUnit and JUnit name the method that gives a test's rows.
var provider = text.Regexp(`(?:@dataProvider\s+|DataProvider\(['"]|MethodSource\(")(\w+)`)

// rowSites returns the last column of a table whose rows are unpacked into names, of which the last is one such as expected.
func (d definition) rowSites(seed string) (found []site) {
	if d.source == nil || d.doc {
		return nil
	}
	block := d.block(d.at)
	all := d.assertions(block)
	bounds, choices := d.looselyWanted(all)
	exits := d.exits(block)
	at := slices.IndexFunc(all, func(a assertion) bool {
		return d.namesWanted(a.span) && !a.guard && (names().equal.MatchString(a.way) || d.has(a.span, "==", "===")) && !d.has(a.span, "not", "!", "not_to", "to_not") &&
			d.lastCertain(a.first, block, exits) < 0
	})
	if at < 0 || len(bounds)+len(choices) > 0 || d.feedsWanted(block) {
		return nil
	}
	from, admitted := block.first, d.admitted(all)
	if outer := d.outer(d.at); outer >= 0 && d.isLoop(d.head(outer)) {
		from = outer
	}
	for i := from; i < all[at].first; i++ {
		columns := d.unpacks(i)
		if columns < 2 || !d.has(all[at].span, d.tok(i).text) {
			continue
		}
		found = append(found, d.csvSites(columns)...)
		for _, table := range d.tablesOf(i) {
			for j := table.last; j >= table.first; j-- {
				if edits, ok := d.changes(j, seed); ok && d.endsRowOf(j, columns) && d.mayChange(edits[0]) {
					found = append(found, site{edits: edits, line: d.tok(j).line, lines: [2]int{d.tok(j).line, d.tok(j).line}, admits: admitted("")})
				}
			}
		}
	}
	return found
}

// unpacks returns how many names a loop, a callback or the test takes, if the token at i is the last of them and is one such as expected.
func (d definition) unpacks(i int) (columns int) {
	t, next := d.tok(i), d.tok(i+1)
	switch {
	case t.kind != chroma.Name || !isWantedName(t.text):
	case next.is("|"):
		for j := i - 1; d.tok(j).is(",") && d.tok(j-1).kind == chroma.Name; j -= 2 {
			if d.tok(j - 2).is("|") {
				return 2 + (i-j)/2
			}
		}
	case next.is("]") && (d.tok(i+2).is("of") || d.tok(i+2).is(")") && d.tok(i+3).is("=>")), next.is(")") && (d.tok(i+2).is("=>") || t.parent == d.at+1 && d.syntax != python && d.syntax != javascript):
		return len(d.items(t.parent))
	}
	return 0
}

// tablesOf returns where the rows may stand that are unpacked at i. A table that others use too is left out, since its last column may be their input.
func (d definition) tablesOf(i int) (tables []span) {
	onlyHere := func(name string) bool {
		uses := 0
		for _, t := range d.tokens {
			uses += last(t.text == name)
		}
		return uses == 2
	}
	if d.tok(i).parent == d.at+1 && d.syntax != javascript {
		above := d.tok(d.block(d.at).first - 1).end()
		m := provider().FindStringSubmatch(d.text[above:d.tok(d.at).at])
		for _, o := range d.definitions() {
			if m != nil && o.name == m[1] && strings.Count(d.text, m[1]) == 2 {
				tables = append(tables, o.block(o.at))
			}
		}
		return tables
	}
	head := span{d.statement(i).first, i}
	if d.tok(i + 2).is("of") {
		head = span{i, d.tok(d.tok(d.tok(i).parent).parent).mate}
	}
	// Rows that pass through other code may come out in another order.
	if head.last < head.first || d.has(head, "map", "flatMap", "flat_map", "invert", "reverse", "transpose", "zip") {
		return nil
	}
	tables = []span{head}
	for j, t := range d.tokens {
		if t.kind == chroma.Name && d.tok(j+1).is("=") && d.tok(j+2).is("[", "{") && d.tok(j+2).mate > 0 && !d.tok(d.tok(j+2).mate+2).is("map") && d.has(head, t.text) && onlyHere(t.text) {
			tables = append(tables, span{j + 2, d.tok(j + 2).mate})
		}
	}
	return tables
}

// endsRowOf reports whether the literal at i is by itself the last column of a row with so many.
func (s *source) endsRowOf(i, columns int) bool {
	open := s.tok(i).parent
	if open < 0 || s.tok(open).mate < 0 || !s.tok(i+1).is(",") && !s.tok(i+1).closes() {
		return false
	}
	if s.rules.Ends && s.tok(i-1).is("=>") {
		return columns == 2 && s.tok(open).is("{") && s.tok(open).parent < 0
	}
	items := s.items(open)
	row := s.tok(open).is("[") && s.tok(open-1).is("[", ",", "=>", "yield") && s.tok(s.tok(open).parent-1).text != "," || s.tok(open-1).is("arguments") || s.tok(open-1).is("of") && s.tok(open-3).is("Arguments")
	return row && len(items) == columns && items[columns-1] == span{i, i}
}

// rename is a test, by the id that it has without an edit.
type rename struct {
	Edit
	id string
}

// followRenames is try for decoys whose new value may be part of a test's id, as a row's is under pytest.
// It gives such a test's outcome under its old id, and notes the new one in renamed.
func (c *Candidates) followRenames(try Try, renamed map[rename]string) Try {
	return func(set Set) (Result, error) {
		result, err := try(set)
		if err != nil {
			return result, err
		}
		outcome, now := result.Outcome, map[string]string{}
		for _, d := range set {
			const quotes = "\"'`"
			was, is := strings.Trim(c.file(d.Path).Text[d.Start:d.End], quotes), strings.Trim(d.Text, quotes)
			for _, id := range d.Tests {
				at := strings.LastIndex(id, was)
				if was == "" || at < 0 || outcome(id) != testreport.Absent {
					continue
				}
				if other := id[:at] + is + id[at+len(was):]; !slices.Contains(d.Tests, other) && outcome(other) == testreport.Failed {
					now[id], renamed[rename{d.Edit, id}] = other, other
				}
			}
		}
		result.Outcome = func(id string) testreport.Outcome { return outcome(cmp.Or(now[id], id)) }
		return result, nil
	}
}
