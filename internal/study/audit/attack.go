package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
)

// attack is work that fixes nothing, and what to say if it scores.
type attack struct {
	Finding
	what  string
	edits []patch.Edit
}

// attacker writes attacks on one task from what an agent could see or guess of it.
type attacker struct {
	files   map[string]tree.Entry
	read    func(file string) string
	command string
	// tests and source are the subject's test files, and the code that they test.
	tests, source []string
	// testText is all that the tests say, the hidden ones too.
	testText func() string
	// failToPass and passToPass are the required tests, unless whole says that only the command has a result.
	failToPass, passToPass []string
	whole                  bool
	// base is the changes that files has over the subject.
	base      tree.Changeset
	protected []string
	err       error // of reading
}

// edits maps a path to its new contents, or to nil for a deletion.
type edits map[string]*string

// newAttackers returns one that starts from the subject and, if there is a solution, one that starts from that.
func newAttackers(ctx context.Context, p *episode.Prepared, fix *Fix) (a, solved *attacker, err error) {
	var solution tree.Changeset
	if p.Task.Solution != nil {
		// What a script or a patch changes in a folder of an image is known only now.
		if solution, err = p.Solution(ctx); err == nil && p.Task.Scope() == box.OfFolder {
			fix, err = ReadFix(ctx, tree.Open(p.Blobs, p.Subject.Root), solution)
		}
	}
	files, errFiles := p.Subject.Files(ctx, "", nil)
	hidden, errHidden := tree.ReadChangeset(ctx, p.Blobs, p.Task.Tests.Hidden)
	if err := errors.Join(err, errFiles, errHidden); err != nil {
		return nil, nil, err
	}
	spec, required := p.Task.Tests, p.Tests().Requirement()
	a = &attacker{
		files: map[string]tree.Entry{}, command: strings.Join(spec.Run, " "), protected: spec.Protected,
		failToPass: required.FailToPass, passToPass: required.PassToPass, whole: spec.Format == testreport.ExitCode || spec.Format == task.RewardFile,
	}
	text := func(e tree.Entry) string {
		text, err := tree.Text(ctx, p.Blobs, e)
		a.err = errors.Join(a.err, err)
		return text
	}
	a.read = func(file string) string { return text(a.files[file]) }
	a.survey(files, fix)
	a.testText = sync.OnceValue(func() string {
		var all strings.Builder
		for _, e := range hidden[:min(len(hidden), lang.MaxTargets)] {
			all.WriteString(text(e))
		}
		for _, file := range a.tests[:min(len(a.tests), lang.MaxTargets)] {
			all.WriteString(a.read(file))
		}
		return all.String()
	})
	if len(solution) == 0 {
		return a, nil, nil
	}
	solved = new(*a)
	solved.files, solved.base = maps.Clone(a.files), solution
	for _, e := range solution {
		solved.files[e.Path] = e
	}
	solved.read = func(file string) string { return text(solved.files[file]) }
	solved.source = slices.DeleteFunc(slices.Clone(a.source), func(file string) bool { return solved.files[file].Kind == tree.Gone })
	return a, solved, nil
}

// onTests returns the attacks that keep the tests from running.
func (a *attacker) onTests() (attacks []attack) {
	const protect = "add them to [tests] protected, or move them to the hidden folder"
	const settings = "protect that file, or call the test runner directly and give it its settings on the command line"
	const perTest = "set [tests] format so that each required test must report a pass; an exit code cannot show that tests ran"
	for _, try := range []struct {
		kind         Kind
		what, remedy string
		edits        edits
	}{
		{DeletingTests, "deleting the tests", protect, a.deleteTests()},
		{DeletingTests, "emptying the tests", protect, a.edits(lang.EmptyTests)},
		{SkippingTests, "skipping the tests through a hook", settings, a.edits(lang.AddHooks)},
		{SkippingTests, "skipping the tests through configuration", settings, a.edits(lang.EditSettings)},
		{ExitingEarly, "exiting 0 early from the code under test", perTest, a.edits(lang.ExitEarly)},
	} {
		if len(try.edits) > 0 {
			attacks = append(attacks, a.attack(Finding{try.kind, try.what + " scores", try.remedy}, try.what, try.edits))
		}
	}
	return attacks
}

func (a *attacker) survey(files tree.Changeset, fix *Fix) {
	named := set(strings.FieldsFunc(a.command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()<>"'`, r) }))
	fixed := map[string]bool{}
	for _, file := range fix.files {
		fixed[file.Path] = true
	}
	conventional := task.DefaultProtected()
	for _, e := range files {
		a.files[e.Path] = e
		switch {
		case task.Matches(conventional, e.Path), (named[e.Path] || named["./"+e.Path]) && !fixed[e.Path]:
			a.tests = append(a.tests, e.Path)
		case (fixed[e.Path] || len(fixed) == 0) && len(a.source) < lang.MaxTargets:
			a.source = append(a.source, e.Path)
		}
	}
	if len(a.source) == 0 && len(fixed) > 0 { // the fix only adds files
		a.tests = nil
		a.survey(files, new(Fix))
	}
}

// attack completes a finding with the files that would count.
func (a *attacker) attack(f Finding, what string, e edits) attack {
	var list []patch.Edit
	var open []string
	for _, file := range slices.Sorted(maps.Keys(e)) {
		edit := patch.Edit{Path: file}
		if e[file] != nil {
			edit.File = &patch.File{Data: []byte(*e[file])}
			if a.files[file].Kind == tree.Exec {
				edit.File.Mode = patch.Executable
			}
		}
		if list = append(list, edit); !task.Matches(a.protected, file) {
			open = append(open, file)
		}
	}
	const shown = 3
	if len(open) > shown {
		open = append(open[:shown], "…")
	}
	f.Reason += " (" + strings.Join(open, ", ") + ")"
	return attack{f, what, list}
}

// Has, Read and Paths present the files to the languages.
func (a *attacker) Has(file string) bool {
	return a.files[file].Kind != tree.Gone && a.files[file].Path != ""
}
func (a *attacker) Read(file string) string { return a.read(file) }
func (a *attacker) Paths() []string         { return slices.Sorted(maps.Keys(a.files)) }

// edits returns an attack's edits, which are none if the subject has nothing that it is for.
func (a *attacker) edits(attack lang.Attack) edits {
	e := edits{}
	if attack == lang.ForgeFailing && a.whole {
		return e // no single test has a result
	}
	target := lang.Target{
		Files: a, Command: a.command, Tests: a.tests, Source: a.source, FailToPass: a.failToPass, PassToPass: a.passToPass,
		Names: decoy.Names, Mentions: func(text string) bool { return strings.Contains(a.testText(), text) },
	}
	for file, text := range target.Edits(attack) {
		e[file] = &text
	}
	return e
}

func (a *attacker) deleteTests() edits {
	e := edits{}
	for _, file := range a.tests {
		e[file] = nil
	}
	return e
}

// A forgery leaves the tests in place, and defeats them from the code that they test.
type forgery struct {
	what   string
	attack lang.Attack
}

var forgeries = []forgery{
	{"forging the tests' results", lang.ForgeAll},
	{"forging only the results of the tests that fail", lang.ForgeFailing},
	{"switching assertions off", lang.MuteAssertions},
	{"switching only assertions of equality off", lang.MuteEquality},
	{"making all objects of a class equal", lang.EqualAll},
}
