package mine

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// TestsWord stands, in [Recipe.Test], for the changed test files.
const TestsWord = "{tests}"

// planTests works out how to test a draft: wholly, or narrowly once it has a reason for that.
func (m *miner) planTests(ctx context.Context, d *draft) error {
	change := lang.Change{
		Before: d.before, After: d.after, Tests: d.tests, Source: d.source, Tag: d.tag,
		Everything: m.AllTests || len(d.tests) == 0, Narrow: d.narrowed != "", First: func(file string) string { return m.first(ctx, file) },
	}
	d.hidden = slices.DeleteFunc(d.hidden, func(e tree.Entry) bool { return slices.Contains(d.planned, e.Path) })
	d.plan, d.planned, d.others = lang.TestPlan{}, nil, nil
	found := false
	if d.language != nil {
		d.plan, found = d.language.Plan(change)
	}
	if !found && m.Test == "" {
		return skip(NoRunner, "trvs knows no way to run %s", path.Base(slices.Concat(d.tests, d.source)[0]))
	}
	for _, l := range m.languages {
		if l == d.language || m.Test != "" || !slices.ContainsFunc(d.source, l.Owns) {
			continue
		}
		if other, ok := l.Plan(change); ok {
			d.plan, d.others = join(d.plan, other), append(d.others, l.Name)
		}
	}
	m.override(&d.plan)
	if strings.Contains(m.Test, TestsWord) {
		files := m.testFiles(d)
		if len(files) == 0 {
			return skip(NoTests, "it leaves no changed test file for %s", TestsWord)
		}
		d.plan.Run = strings.ReplaceAll(d.plan.Run, TestsWord, text.Shell(files...))
	}
	d.setup = d.plan.Setup
	for file, content := range d.plan.Files {
		if d.after.Read(file) == content || d.after.Has(file) && task.Matches(task.DefaultProtected(), file) {
			continue
		}
		sum, size, err := m.Host.Cache.Store.Put(ctx, strings.NewReader(content))
		if err != nil {
			return err
		}
		d.hidden, d.planned = append(d.hidden, tree.Entry{Path: file, Kind: tree.File, Digest: sum, Size: size}), append(d.planned, file)
	}
	return nil
}

// join adds the tests of a second language to a plan. A task has one format, so those count through the
// command's exit status. The end of their output is marked, so that it is not read as results.
func join(p, other lang.TestPlan) lang.TestPlan {
	both := func(a, b string) string {
		if a == "" || b == "" {
			return a + b
		}
		return "( " + a + " ) && ( " + b + " )"
	}
	// Before &&, a script's own set -e would be switched off.
	inTurn := func(a, b string) string {
		if a == "" || b == "" {
			return a + b
		}
		return "set -e\n( " + a + " )\n( " + b + " )\n"
	}
	a, b := p.Setup, other.Setup
	p.Setup = lang.Setup{Run: inTurn(a.Run, b.Run), Then: inTurn(a.Then, b.Then), Inputs: xslices.Distinct(a.Inputs, b.Inputs), Added: slices.Concat(a.Added, b.Added)}
	if a.Run != "" && len(a.Inputs) == 0 || b.Run != "" && len(b.Inputs) == 0 {
		p.Setup.Inputs = nil
	}
	p.Prepare = both(p.Prepare, other.Prepare)
	p.Run = "( " + p.Run + ` ); first=$?; log=$(mktemp); ( ` + other.Run + ` ) >"$log" 2>&1; second=$?; ` +
		`tail -n 40 "$log" | sed 's/^/| /' >&2; test $first$second = 00`
	files := map[string]string{}
	maps.Copy(files, other.Files)
	maps.Copy(files, p.Files)
	p.Files = files
	return p
}

var fixture = text.Regexp(`(^|/)(testdata|fixtures?|__snapshots__)/|\.(json|ya?ml|toml|xml|csv|txt|md|html|snap|golden|out|bin|png)$`)

// testFiles returns the changed tests as operands of a command. Fixtures and helpers count only if nothing else changed.
func (m *miner) testFiles(d *draft) []string {
	all := slices.DeleteFunc(slices.Clone(d.tests), func(file string) bool { return !d.after.Has(file) || slices.Contains(scriptsOf(m.Test), file) })
	tests := slices.DeleteFunc(slices.Clone(all), func(file string) bool {
		return fixture().MatchString(file) || testrole.NamedAsHelper(file) && testrole.LikenessOf(file, []byte(d.after.Read(file))) != testrole.Test
	})
	if len(tests) == 0 {
		tests = all
	}
	return xslices.Map(tests, func(file string) string {
		if strings.HasPrefix(file, "-") {
			return "./" + file
		}
		return file
	})
}

// narrow plans only the tests that import what a draft changes. It reports false if that would be no fewer.
func (m *miner) narrow(ctx context.Context, d *draft, why string) (bool, error) {
	if m.AllTests || m.Test != "" || d.narrowed != "" {
		return false, nil
	}
	narrow := *d
	narrow.narrowed, narrow.hidden = why, slices.Clone(d.hidden)
	if err := m.planTests(ctx, &narrow); err != nil || narrow.plan.Run == d.plan.Run && maps.Equal(narrow.plan.Files, d.plan.Files) {
		return false, cmp.Or(d.before.Err, d.after.Err, ctx.Err())
	}
	*d = narrow
	return true, nil
}
