package decoy

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
)

// File is one that may hold tests.
type File struct {
	Path, Text string
	// Before is the file as the agent sees it, which differs from Text if the file is hidden.
	Before string
	Hidden bool
	// Source says that the agent may edit the file, so that only the tests in it may be changed.
	Source bool
	// Helper says that the hidden tests load it.
	Helper bool
}

// Tests is what is known of a task's tests.
type Tests struct {
	Files []File
	// Code is what the solution changes, and the headers that the tests include.
	Code []File
	// Support is the helpers that the tests use and that the agent may edit.
	Support []File
	// Whole, if not empty, is the one result of a command that gives none for single tests.
	Whole string
	// FailToPass and PassToPass are the ids of the required tests.
	FailToPass, PassToPass []string
	// Log is what the tests printed on the unchanged subject. It shows which assertions a forger has to defeat.
	Log string
	// Ran is what they printed in any run.
	Ran string
	// Solved says that decoys are tried with a solution, and not on the unchanged subject.
	Solved bool
	Seed   string
}

// unit is a piece of code that takes one change at a time, with the tests that it decides.
type unit struct {
	file  string
	lines [2]int
	tests []string
	// target says that some of the tests fail on the unchanged subject.
	target bool
	sites  []site // the best first
	// test is zero if the unit is not one definition. whole is the unit of which this has some sites, if any.
	test  definition
	whole *unit
}

// Candidates are the changes that are worth trying.
type Candidates struct {
	// Inline holds, for each source file, the required tests that are in it.
	Inline map[string][]string
	// Tripwires are set by [Candidates.Search], if the task has a solution.
	Tripwires Tripwires

	tests   Tests
	cited   citations
	sources map[string]*source
	// helpers are the tests' own functions, by name.
	helpers map[string][]definition
	// units have tests of their own. loose has any that could not be found, and all the sites of the files.
	units []*unit
	loose *unit
}

// Limits on the tests that are changed in one run.
const (
	maxTargets = 40
	maxOthers  = 200
)

// FindCandidates reads the tests.
func FindCandidates(t Tests) *Candidates {
	c := &Candidates{Inline: map[string][]string{}, tests: t, cited: cite(t.Log), sources: map[string]*source{}, helpers: map[string][]definition{}}
	own, inline, tested := index{}, index{}, readCode(t.Code)
	for _, f := range t.Files {
		if f.Hidden && IsPatch(f.Text) && (!IsCode(f.Path) || lang.SyntaxOf(f.Path, "").Family == shell) {
			c.sources[f.Path] = readPatch(f.Path, f.Text)
		} else {
			c.sources[f.Path] = read(f.Path, f.Text)
		}
		if c.sources[f.Path].code = tested; f.Source {
			inline.add(c.sources[f.Path])
		} else {
			own.add(c.sources[f.Path])
			c.addHelpers(c.sources[f.Path])
		}
	}
	for _, f := range t.Support {
		c.addHelpers(read(f.Path, f.Text))
	}
	c.noteHelpers(tested)
	var lost []string
	var defs []definition
	units := map[definition]*unit{}
	for i, id := range slices.Concat(t.FailToPass, t.PassToPass) {
		target := i < len(t.FailToPass)
		if t.Whole == "" && c.addProse(id, target) {
			continue
		}
		d, ok := inline.findExamples(id)
		if !ok {
			// Another file may have a function of a program's name.
			d, ok = own.find(id)
			if at := c.program(id); ok && at >= 0 && t.Files[at].Path != d.path {
				ok = false
			}
		}
		if !ok {
			d, ok = inline.find(id)
			if ok = ok && d.isTest(id); ok && t.Whole == "" {
				c.Inline[d.path] = append(c.Inline[d.path], d.key())
			}
		}
		if !ok || t.Whole != "" {
			if target == t.Solved || t.Whole != "" {
				lost = append(lost, id)
			}
			continue
		}
		if units[d] == nil {
			units[d], defs = &unit{file: d.path, target: target, test: d}, append(defs, d)
		}
		units[d].tests = append(units[d].tests, id)
	}
	if t.Whole != "" {
		c.inlineByAttribute()
	}
	c.inlineExamples()
	for file, keys := range c.Inline {
		c.Inline[file] = slices.Compact(slices.Sorted(slices.Values(keys)))
	}
	c.addUnits(defs, units)
	if lost = c.addPrograms(lost); len(lost) > 0 {
		c.loose = &unit{tests: lost, target: t.Whole != "" || t.Solved, sites: c.looseSites()}
		if c.rank(c.loose.sites, len(lost) > 1); len(lost) > 1 || !t.Solved {
			dropRetryProbes(c.loose.sites)
		}
	}
	return c
}

// inlineByAttribute finds tests in source files where no result names them. A name alone could be that of a function to fix.
func (c *Candidates) inlineByAttribute() {
	for _, f := range c.tests.Files {
		for _, d := range c.sources[f.Path].definitions() {
			if !f.Source || !d.attributed() {
				continue
			}
			// The command may run only some of the tests, or none.
			if block := d.block(d.at); strings.Contains(c.tests.Ran, "::"+d.name) || c.cited.within(f.Path, [2]int{d.tok(block.first).line, d.tok(block.last).line}) {
				c.Inline[f.Path] = append(c.Inline[f.Path], d.key())
			}
		}
	}
}

func (c *Candidates) inlineExamples() {
	ran := strings.Join(slices.Concat(c.tests.FailToPass, c.tests.PassToPass), "\n")
	if c.tests.Whole != "" {
		ran = c.tests.Ran
	}
	for _, f := range c.tests.Files {
		for _, d := range c.sources[f.Path].examples() {
			if f.Source && d.ranIn(ran) {
				c.Inline[f.Path] = append(c.Inline[f.Path], d.key())
			}
		}
	}
}

// addUnits takes the targets, and the other tests of their files. A change to any
// further file would show code that has seen the file which run it is in.
func (c *Candidates) addUnits(defs []definition, units map[definition]*unit) {
	files := map[string]bool{}
	targets, others := 0, 0
	// Where the tests do not build until the work is done, all are targets. The new ones are those that tell.
	order := map[definition]int{}
	for _, d := range defs {
		f := c.file(d.path)
		order[d] = 4*last(!units[d].target) + 2*last(!f.Hidden) + last(f.Hidden && strings.Contains(f.Before, d.name))
	}
	slices.SortStableFunc(defs, func(a, b definition) int { return cmp.Compare(order[a], order[b]) })
	for _, d := range defs {
		u, block := units[d], d.block(d.at)
		if u.target && targets >= maxTargets || !u.target && (others >= maxOthers || c.tests.Solved && len(files) > 0 && !files[d.path]) {
			continue
		}
		// Of a group and its members, only the members take a change.
		if d.syntax != golang && !d.doc && slices.ContainsFunc(defs, func(o definition) bool { return o != d && !o.doc && o.source == d.source && block.holds(o.at) }) {
			continue
		}
		u.lines = [2]int{d.tok(block.first).line, d.tok(block.last).line}
		if u.sites = c.sitesOf(d, u.target); len(u.tests) > 1 || !u.target || !c.tests.Solved {
			dropRetryProbes(u.sites)
		}
		if c.rank(u.sites, len(u.tests) > 1); len(u.sites) == 0 {
			continue
		}
		if c.units = append(c.units, u); u.target {
			targets, files[d.path] = targets+1, true
		} else {
			others++
		}
	}
}

// sitesOf returns the places that decide one test. target says that it fails on the unchanged subject.
func (c *Candidates) sitesOf(d definition, target bool) []site {
	if d.doc {
		return d.exampleSites(target && !c.tests.Solved)
	}
	block := d.block(d.at)
	sites := d.sites(block, c.tests.Seed)
	if target && !c.file(d.path).Source {
		sites = append(sites, c.sharedSites(d, block)...)
	}
	if target || len(sites) == 0 {
		sites = append(sites, d.lastResort()...)
	}
	if target && !c.tests.Solved {
		sites = append(sites, d.cutShort(c.cited)...)
	}
	return sites
}

func (c *Candidates) file(path string) File {
	return c.tests.Files[slices.IndexFunc(c.tests.Files, func(f File) bool { return f.Path == path })]
}

// sharedSites returns the sure sites in the helpers and tables that a test names.
func (c *Candidates) sharedSites(d definition, block span) (found []site) {
	uses := map[string][]int{}
	for i := block.first; i <= block.last; i++ {
		if t := d.tok(i); t.kind == chroma.Name && t.text != d.name {
			uses[t.text] = append(uses[t.text], i)
		}
	}
	for _, f := range c.tests.Files {
		s := c.sources[f.Path]
		if f.Source || path.Dir(f.Path) != path.Dir(d.path) {
			continue
		}
		for i, t := range s.tokens {
			function := s.tok(i-1).is("func", "def", "fn", "function", "macro_rules!")
			variable := s == d.source && t.indent == 0 && s.tok(i+1).is("=") && t.parent < 0
			if !function && !variable || s == d.source && block.holds(i) {
				continue
			}
			use := slices.IndexFunc(uses[t.text], func(use int) bool { return variable || d.surelyCalls(use, block) })
			if use < 0 {
				continue
			}
			for _, x := range s.sites(s.block(i), c.tests.Seed) {
				if function && x.marker == (Edit{}) {
					d.mark(&x, uses[t.text][use])
				}
				if x.shared = true; x.certainty <= negation {
					found = append(found, x)
				}
			}
		}
	}
	return found
}

var expectedOutput = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/._-])(expect(ed)?|goldens?|want|snapshots|approved)([/._-]|$)|\.(out|snap)$`)
})

// IsExpectedOutput reports whether a file's name suggests that tests compare something with it.
func IsExpectedOutput(file string) bool {
	return !IsCode(file) && expectedOutput().MatchString(file) && !strings.Contains(file, "input") && path.Ext(file) != ".in"
}

// looseSites returns those of all files, for tests whose code is not known.
func (c *Candidates) looseSites() (found []site) {
	for _, f := range c.tests.Files {
		s := c.sources[f.Path]
		switch {
		case f.Source:
			for _, d := range s.definitions() {
				if slices.Contains(c.Inline[f.Path], d.key()) {
					found = slices.Concat(found, s.sites(s.block(d.at), c.tests.Seed), d.lastResort())
				}
			}
			for _, d := range s.examples() {
				if c.tests.Whole != "" && slices.Contains(c.Inline[f.Path], d.key()) {
					found = append(found, d.exampleSites(!c.tests.Solved)...)
				}
			}
		case len(s.tokens) > 0:
			found = append(found, c.sitesIn(f)...)
		case IsProse(f.Path) && HoldsExamples(f.Text):
			found = append(found, f.proseSites(c.tests.Whole != "" && !c.tests.Solved)...)
		case IsExpectedOutput(f.Path):
			if x, ok := f.outputSite(0); ok {
				found = append(found, x)
			}
		}
	}
	return found
}
