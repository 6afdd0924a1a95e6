package mine

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/mutate"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/verify"
)

// unproven returns the skip that says why no test fails before the fix and passes after it.
func (m *miner) unproven(ctx context.Context, d *draft, dir string, t *trial) error {
	run, edits := t.after[0], testEdits{}
	for _, file := range d.tests {
		edits.add(file, d.before.Read(file), d.after.Read(file))
	}
	// A result that the change has no part in does not explain it.
	own := func(outcome testreport.Outcome) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(run.Report.Tests)), func(id string) bool { return run.Report.Tests[id] != outcome || !edits.touch(id) })
	}
	s := skip(AlreadyPasses, "no test fails before the fix: those that ran already pass on the parent")
	switch failed, skipped := own(testreport.Failed), own(testreport.Skipped); {
	case len(d.flaky) > 0:
		s = skip(Flaky, "no steady test fails before the fix and passes after it; flaky: %s", few(d.flaky))
	case len(failed) > 0:
		s = failsAfter(d, d.failureOf(run, failed[0]), few(failed)+" fails even with the fix")
		s.Log = printed(d, run).Explanation()
	case len(run.Report.Broken) > 0:
		s = failsAfter(d, printed(d, run), few(run.Report.Broken)+" does not build or load even with the fix")
	case len(skipped) > 0:
		s = skip(NotRun, "%s is skipped even with the fix", few(skipped))
	case len(own(testreport.Passed)) == 0:
		files, err := m.leftOut(ctx, d, dir, run)
		if err != nil {
			return err
		} else if len(files) > 0 {
			return skip(NotRun, "the test command runs no test of %s", few(files))
		}
	}
	if s.Code == AlreadyPasses && len(d.failing) > 0 {
		s.Reason = "no test fails before the fix and passes after it: " + few(d.failing) + " fails with it too, and the others already pass on the parent"
	}
	return m.orNetwork(ctx, d, dir, t, s)
}

// failureOf returns what a run printed of one test's failure, since others may fail for reasons of their own.
func (d *draft) failureOf(run *verify.Run, id string) clip.Log {
	own := clip.Log{Data: []byte(testreport.ReadOutput(d.plan.Format, run.Log.Data).Of(id))}
	if own.FirstError() == "" && len(d.failing) == 1 {
		return printed(d, run)
	}
	return own
}

// leftOut returns a draft's changed test files if the results are the same without them.
func (m *miner) leftOut(ctx context.Context, d *draft, dir string, with *verify.Run) ([]string, error) {
	files := slices.DeleteFunc(slices.Clone(d.tests), func(file string) bool {
		return !d.after.Has(file) || testrole.LikenessOf(file, []byte(d.after.Read(file))) != testrole.Test
	})
	without := *d
	without.proof, without.remove = proof{}, slices.Concat(d.remove, files)
	without.hidden = slices.DeleteFunc(slices.Clone(d.hidden), func(e tree.Entry) bool { return slices.Contains(files, e.Path) })
	// Tests inside a source file cannot be taken away so, and an exit status does not show what ran.
	if len(files) == 0 || len(d.hidden)-len(without.hidden) < len(files) || d.plan.Format == testreport.ExitCode || len(d.others) > 0 {
		return nil, nil
	}
	dir, err := staging(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer func() { _ = disk.RemoveAll(dir) }()
	if err := m.writeFiles(ctx, &without, dir); err != nil {
		return nil, err
	}
	t := &trial{solution: d.solution}
	if t.tests, err = m.tests(ctx, &without, dir); err != nil {
		return nil, err
	}
	if err := t.runAfter(ctx); err != nil || !maps.Equal(t.after[0].Report.Tests, with.Report.Tests) {
		return nil, err
	}
	return files, nil
}

// testEdits is the set of the words and the titles on the lines that a change writes in its tests, and on those that they are indented under.
type testEdits map[string]bool

var (
	identifier = text.Regexp(`[\pL_$][\pL\pN_$]*`)
	title      = text.Regexp(`"([^"]+)"|'([^']+)'|\x60([^\x60]+)\x60`)
	// function finds the function in an id: Go's before its subtests, or else the last name before any parameters.
	function = text.Regexp(`\.((?:Test|Example|Fuzz)[^./\s:]*)/|(?:^|[.:]|> )([\pL\pN_$-]+)(?:[\[({].*| with data set .*)?$`)
)

func (e testEdits) add(file, before, after string) {
	e[file], e[strings.TrimSuffix(path.Base(file), path.Ext(file))] = true, true
	lines := strings.Split(after, "\n")
	for _, h := range mutate.Hunks(before, after) {
		depth := len(after)
		for i := min(h.Start+len(h.Added), len(lines)) - 1; i >= 0 && (depth > 0 || i >= h.Start); i-- {
			code := strings.TrimLeft(lines[i], " \t")
			indent := len(lines[i]) - len(code)
			// A line that only opens a body, or ends a list of parameters, belongs to the one above it.
			if text.Blank(code) || i < h.Start && (indent >= depth || code[0] == '{' || code[0] == ')') {
				continue
			}
			depth = indent
			for _, word := range identifier().FindAllString(code, -1) {
				e[word] = true
			}
			for _, m := range title().FindAllStringSubmatch(code, -1) {
				e[" "+m[1]+m[2]+m[3]] = true
			}
		}
	}
}

// touch reports whether the change seems to write or edit a test. A runner may put the titles of groups before a test's own.
func (e testEdits) touch(id string) bool {
	if m := function().FindStringSubmatch(id); e[id] || m != nil && e[m[1]+m[2]] {
		return true
	}
	id = " " + strings.ReplaceAll(id, "::", " ")
	for i := range id {
		if id[i] == ' ' && e[id[i:]] {
			return true
		}
	}
	return false
}
