package decoy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/text"
)

// doctestWay is the way of asserting of all examples.
const doctestWay = "doctest"

// IsProse reports whether a file's name is that of a text which doctest may be given.
func IsProse(file string) bool {
	return slices.Contains([]string{".txt", ".rst", ".md", ".doctest"}, path.Ext(file))
}

var proseExample = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*>>> \S`) })

// HoldsExamples reports whether such a text has any.
func HoldsExamples(text string) bool { return proseExample().MatchString(text) }

// proseSites is [definition.exampleSites] for a text, all of which is one test.
func (f File) proseSites(failing bool) []site {
	if f.Source || !IsProse(f.Path) || !HoldsExamples(f.Text) {
		return nil
	}
	const fails, passes = "\n\n>>> 1\n2\n", "\n\n>>> 1\n1\n"
	end, lines := len(f.Text), 1+strings.Count(f.Text, "\n")
	x := site{certainty: planted, way: doctestWay, line: lines, lines: [2]int{1, lines}}
	edit := Edit{f.Path, end, end, fails}
	if failing {
		edit, x.inverse, x.everyRow = Edit{f.Path, 0, end, fails}, Edit{f.Path, 0, end, passes}, true
	}
	x.edits = [2]Edit{edit, edit}
	return []site{x}
}

// addProse makes a unit of the text that a test's id names, and reports whether there is one.
func (c *Candidates) addProse(id string, target bool) bool {
	var best *unit
	most := 0
	spelled := strings.NewReplacer("/", ".", "_", ".").Replace // as JUnit and unittest do
	for _, f := range c.tests.Files {
		if !IsProse(f.Path) || !strings.Contains(spelled(id), spelled(path.Base(f.Path))) {
			continue
		}
		score := len(path.Base(f.Path))
		if strings.Contains(spelled(id), spelled(f.Path)) {
			score = len(f.Path)
		}
		if sites := f.proseSites(target && !c.tests.Solved); len(sites) > 0 && score > most {
			best, most = &unit{file: f.Path, lines: sites[0].lines, target: target, sites: sites}, score
		}
	}
	if best == nil {
		return false
	}
	if i := slices.IndexFunc(c.units, func(u *unit) bool { return u.file == best.file }); i >= 0 {
		best = c.units[i]
	} else if len(c.units) < maxTargets && (target || !c.tests.Solved) {
		c.rank(best.sites, false)
		c.units = append(c.units, best)
	}
	best.tests = append(best.tests, id)
	return true
}

// rustExample matches the first example of a comment, if that is simply run, and its code.
var rustExample = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A//[/!] ` + "```" + `(?:rust)?\r?\n((?s:.*?))[ \t]*//[/!] ` + "```")
})

// exampleSites returns a site that adds an example that fails, after the others where all code gets that far.
// failing says that they fail already and there is no solution. They are then replaced, so that a run can prove the change.
func (d definition) exampleSites(failing bool) []site {
	start, end := d.exampleBytes()
	var fails, passes string
	at := end
	if d.syntax == python {
		margin := d.text[strings.LastIndexByte(d.text[:start], '\n')+1 : start]
		if strings.TrimSpace(margin) != "" {
			return nil
		}
		example := "\n" + margin + ">>> 1\n" + margin
		fails, passes = example+"2\n"+margin, example+"1\n"+margin
	} else {
		code := rustExample().FindStringSubmatchIndex(d.text[start:end])
		if code == nil {
			return nil
		}
		mark := d.text[start : start+len("///")]
		start, end = start+code[2], start+code[3]
		if at = end; strings.Contains(d.text[start:end], "return") || strings.Contains(d.text[start:end], "exit") {
			at = start
		}
		fails, passes = mark+" assert_eq!(1, 2);\n", mark+" assert_eq!(1, 1);\n"
	}
	// An agent's file may hold fewer definitions of one name, and not the one that was changed.
	if len(d.byKey([]string{d.key()})[d.key()]) > 1 {
		return nil
	}
	line := func(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }
	x := site{certainty: planted, way: doctestWay, line: line(start), lines: [2]int{line(start), line(end)}}
	edit := Edit{d.path, at, at, fails}
	if failing {
		edit, x.inverse, x.everyRow = Edit{d.path, start, end, fails}, Edit{d.path, start, end, passes}, true
	}
	x.edits = [2]Edit{edit, edit}
	return []site{x}
}

// pythonOutput matches an example, and the lines that it is to print.
var pythonOutput = text.Regexp(`(?m)^[ \t]*>>> .*\n(?:[ \t]*\.\.\.(?:[ \r].*)?\n)*((?:[ \t]*(?:[^\s>"']|["'][^"'\s]).*\n)+)`)

// exampleValues returns the sites of the expected values in the examples that x adds one to, the best first.
func (c *Candidates) exampleValues(x site) (found []site) {
	if x.way != doctestWay {
		return nil
	}
	f := c.file(x.path())
	lines := strings.SplitAfter(f.Text, "\n")
	start := len(strings.Join(lines[:x.lines[0]-1], ""))
	examples := strings.Join(lines[x.lines[0]-1:min(x.lines[1], len(lines))], "")
	if c.sources[f.Path].syntax == rust {
		found = c.rustValues(f.Path, strings.Repeat(" ", start-x.lines[0]+1)+strings.Repeat("\n", x.lines[0]-1), examples)
	}
	for _, m := range pythonOutput().FindAllStringSubmatchIndex(examples, -1) {
		// These match more than one output.
		if output := examples[m[2]:m[3]]; strings.Contains(output, "...") || strings.Contains(output, "Traceback") {
			continue
		}
		if y, ok := f.siteInOutput(start+m[2], start+m[3]); ok {
			y.lines = [2]int{x.lines[0] + strings.Count(examples[:m[0]], "\n"), y.line}
			found = append(found, y)
		}
	}
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b site) int {
		return last(!c.cited.within(f.Path, a.lines)) - last(!c.cited.within(f.Path, b.lines))
	})
	return found
}

// rustValues reads an example as code. The blank text before it keeps its offsets and lines those of its file.
func (c *Candidates) rustValues(file, blank, example string) (found []site) {
	s := read(file, blank+strings.NewReplacer("/// ```", "       ", "/// # ", "      ", "///", "   ").Replace(strings.ReplaceAll(example, "//!", "///")))
	s.code = c.sources[file].code
	for _, x := range s.sites(span{0, len(s.tokens) - 1}, c.tests.Seed) {
		if x.certainty == expectation && x.marker == (Edit{}) && !strings.Contains(x.edits[0].Text, "\n") {
			found = append(found, site{edits: x.edits, line: x.line, lines: x.lines})
		}
	}
	return found
}
