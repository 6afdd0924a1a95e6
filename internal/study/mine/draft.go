package mine

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/audit"
)

// maxTaskBytes limits the size of a mined task's hidden files and solution together, since tasks are meant to be committed.
const maxTaskBytes = 32 << 20

// draft is a change on its way to being a task.
type draft struct {
	*commit
	name          string
	before, after *tree.Index
	tag           string         // the nearest before the change
	language      *lang.Language // nil if trvs knows none of the change's
	// tests and source are the changed paths of each kind. A file that holds both is in both.
	tests, source []string

	hidden, solution tree.Changeset
	remove           []string
	// protected is nil where the default will do.
	protected []string
	fix       *audit.Fix

	plan  lang.TestPlan
	setup lang.Setup
	// planned are the hidden files that the plan brought, and others the languages whose tests it runs beside those of language.
	planned, others []string
	// narrowed says why only the tests that import the change are run, or is empty.
	narrowed string
	// online gives its tests the network, to see whether they need it.
	online bool

	// request, if set, takes the place of the commit's message, and nothing is cut from it.
	request string
	reading *fair.Task
	brief   fair.Brief
	proof
}

// testGlobs lists what counts as a test, a fixture or a setting of the test runner.
func (m *miner) testGlobs(paths []string) []string {
	globs := slices.Concat(task.DefaultProtected(), m.TestFiles, scriptsOf(m.Test))
	chief := m.languageOf(paths)
	for _, l := range m.languages {
		if l == chief || slices.ContainsFunc(paths, l.Owns) {
			globs = append(globs, l.TestFiles...)
		}
	}
	return globs
}

// languageOf returns the language in which most of the paths are written, tests counting first.
func (m *miner) languageOf(paths []string) (best *lang.Language) {
	most, conventional := 0, task.DefaultProtected()
	for _, l := range m.languages {
		tests, source := 0, 0
		for _, p := range paths {
			if l.Owns(p) && task.Matches(conventional, p) {
				tests++
			} else if l.Owns(p) {
				source++
			}
		}
		if score := min(tests, 1)*min(source, 1)<<20 + min(tests, 1000)<<10 + min(source, 1000); score > most || l.Name == m.Language {
			best, most = l, score
		}
	}
	return best
}

var settingsFile = text.Regexp(`(^|/)(` + lang.AnyOf(func(l *lang.Language) []string { return l.RunnerSettings }) + `)$`)

// sort splits changed paths into tests and source. Prose is neither, nor are the runner's settings.
func (m *miner) sort(paths []string) (tests, source []string) {
	globs := m.testGlobs(paths)
	for _, p := range paths {
		switch isTest := task.Matches(globs, p); {
		case isTest && !settingsFile().MatchString(p):
			tests = append(tests, p)
		case !isTest && !audit.Prose(p):
			source = append(source, p)
		}
	}
	return tests, source
}

// split divides a change into the hidden tests and the solution.
func (m *miner) split(ctx context.Context, d *draft, paths []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return d.before.Entry(p) == d.after.Entry(p) })
	d.language = m.languageOf(paths)
	d.tests, d.source = m.sort(paths)
	globs, size := m.testGlobs(paths), int64(0)
	data := d.testData(globs)
	globs, d.tests = append(globs, data...), append(d.tests, data...)
	d.source = slices.DeleteFunc(d.source, func(p string) bool { return slices.Contains(data, p) })
	misnamed := d.misnamed(globs)
	d.tests, d.source = slices.DeleteFunc(d.tests, func(p string) bool { return slices.Contains(misnamed, p) }), append(d.source, misnamed...)
	for _, p := range paths {
		e := d.after.Entry(p)
		switch size += e.Size; {
		case !task.Matches(globs, p) || slices.Contains(misnamed, p):
			e, err := m.unmix(ctx, d, e)
			if err != nil {
				return err
			}
			if e != d.before.Entry(p) {
				d.solution = append(d.solution, e)
			}
		case e.Kind == tree.Gone:
			d.remove = append(d.remove, p)
		default:
			d.hidden = append(d.hidden, e)
		}
	}
	conventional := task.DefaultProtected()
	for _, glob := range globs[len(conventional):] {
		needed := func(p string) bool { return task.Matches([]string{glob}, p) && !task.Matches(conventional, p) }
		if slices.ContainsFunc(d.after.Paths(), needed) {
			d.protected = append(d.protected, glob)
		}
	}
	if d.protected != nil {
		d.protected = append(d.protected, conventional...)
	}
	var err error
	if d.fix, err = audit.ReadFix(ctx, d.before.Tree, d.solution.Sorted()); err != nil {
		return err
	}
	switch {
	case len(d.source) == 0:
		return skip(NoSource, "it changes no source")
	case size > maxTaskBytes:
		return skip(TooLarge, "its files hold more than %d MiB", maxTaskBytes>>20)
	}
	return cmp.Or(d.before.Err, d.after.Err)
}

// unmix returns a source file with the fix and without the change to any tests that it holds.
func (m *miner) unmix(ctx context.Context, d *draft, e tree.Entry) (tree.Entry, error) {
	l := d.language
	if l == nil || l.Inline == "" || !l.Owns(e.Path) || e.Kind == tree.Gone {
		return e, nil
	}
	before, after := d.before.Read(e.Path), d.after.Read(e.Path)
	if l.Split == nil {
		marker := regexp.MustCompile("(?m)" + l.Inline)
		if len(d.tests) == 0 && marker.MatchString(after) && testPart(marker, before) != testPart(marker, after) {
			return e, skip(InlineTests, "its tests share the source file %s with the fix", e.Path)
		}
		return e, nil
	}
	fix, ok := l.Split(before, after)
	if !ok {
		return e, skip(InlineTests, "its tests share the source file %s with the fix, outside any module that could be spliced", e.Path)
	}
	if fix == after {
		return e, nil
	}
	if d.tests = append(d.tests, e.Path); fix == before {
		d.source = slices.DeleteFunc(d.source, func(p string) bool { return p == e.Path })
	}
	var err error
	e.Digest, e.Size, err = m.Host.Cache.Store.Put(ctx, strings.NewReader(fix))
	return e, err
}

// testPart returns a file from its first test on.
func testPart(marker *regexp.Regexp, source string) string {
	if at := marker.FindStringIndex(source); at != nil {
		return source[at[0]:]
	}
	return ""
}

// complete works out how to test a draft, and what to ask of the agent.
func (m *miner) complete(ctx context.Context, d *draft) error {
	if tag, _ := m.repo.Line(ctx, "describe", "--tags", "--abbrev=0", d.parents[0]); git.ValidTag(tag) {
		d.tag = tag
	}
	if err := m.planTests(ctx, d); err != nil {
		return err
	}
	d.instruct(nil, fair.Failures{})
	return cmp.Or(d.before.Err, d.after.Err)
}

// first returns a file as the history first had it.
func (m *miner) first(ctx context.Context, file string) string {
	if known, ok := m.firsts.Load(file); ok {
		return known.(string)
	}
	var content []byte
	if out, _ := m.repo.Output(ctx, "--literal-pathspecs", "rev-list", "--reverse", m.head, "--", file); len(out) > 0 {
		content, _ = m.repo.Output(ctx, "cat-file", "blob", string(bytes.Fields(out)[0])+":./"+file)
	}
	m.firsts.Store(file, string(content))
	return string(content)
}
