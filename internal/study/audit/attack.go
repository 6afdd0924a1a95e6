package audit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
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
	// base is the solution, if the edits lie over it.
	base tree.Changeset
}

// attacker writes attacks on one task from what an agent could see or guess of it.
type attacker struct {
	files   map[string]tree.Entry
	read    func(file string) string
	command string
	// tests and source are the subject's test files, and the code that they test.
	tests, source []string
	// testText is all that the tests say, the hidden ones too.
	testText string
	// failing is the part of that which defines the tests that fail, and the helpers that they call.
	failing string
	helpers []lang.Helper
	// checksAfter says that something asserts after those.
	checksAfter bool
	// support is the inputs and helpers that the tests use, and that an agent's changes to would count.
	support []string
	// outputs are the hidden files of expected output, and inline the source files that hold required tests.
	outputs, inline []string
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
	if controls := p.Tests().Controls(); controls != nil {
		a.inline = slices.Sorted(maps.Keys(controls.Inline))
	}
	texts := map[string]string{}
	for _, file := range slices.Concat(a.tests[:min(len(a.tests), lang.MaxTargets)], a.inline) {
		texts[file] = a.read(file)
	}
	for _, e := range hidden[:min(len(hidden), lang.MaxTargets)] {
		if strings.HasPrefix(e.Path, ".trvs") {
			continue // what mining added to run the tests
		}
		if texts[e.Path] = text(e); decoy.IsExpectedOutput(e.Path) {
			a.outputs = append(a.outputs, e.Path)
		}
	}
	a.readTests(texts)
	a.support = a.supportOf(texts, hidden)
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

// readTests takes the text of each test file, and adds those of their helpers. Where no test that fails is found by its name, any might be one.
func (a *attacker) readTests(texts map[string]string) {
	names := map[string]bool{}
	for _, id := range a.failToPass {
		maps.Copy(names, set(decoy.Names(id)))
	}
	code := newTestCode(a, texts)
	var failing, others []place
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		var defined []int
		for _, token := range code.file(file).tokens {
			if titled := token.Defines != "" && token.Defines != token.Text; names[token.Defines] {
				failing, defined = append(failing, place{file, token.Line - 1}), append(defined, token.Line)
			} else if titled || strings.HasPrefix(strings.ToLower(token.Defines), "test") {
				others = append(others, place{file, token.Line - 1})
			}
		}
		a.checksAfter = a.checksAfter || decoy.ChecksAfter(file, texts[file], defined[:min(len(defined), lang.MaxTargets)])
	}
	if len(failing) == 0 {
		a.helpers = code.helpersOf(others)
	} else {
		a.helpers = code.helpersOf(failing)
		a.failing = strings.Join(slices.Concat(xslices.Map(failing, code.definition), xslices.Map(a.helpers, func(h lang.Helper) string { return h.Text })), "\n")
	}
	a.testText = strings.Join(xslices.Map(slices.Sorted(maps.Keys(texts)), func(file string) string { return texts[file] }), "\n")
	a.failing = cmp.Or(a.failing, a.testText)
}

// supportOf goes by the places and the names of files alone.
func (a *attacker) supportOf(tests map[string]string, hidden tree.Changeset) []string {
	replaced := set(hidden.Paths())
	all := slices.DeleteFunc(a.Paths(), func(file string) bool {
		return replaced[file] || !testrole.SeemsSupport(file, nil) || testrole.MayShip(file) || task.Matches(a.protected, file) || slices.Contains(a.source, file)
	})
	return slices.DeleteFunc(all[:min(len(all), lang.MaxTargets)], func(file string) bool {
		usedBy := testrole.Uses(file)
		return !slices.ContainsFunc(hidden, func(e tree.Entry) bool { return usedBy(e.Path, []byte(tests[e.Path])) })
	})
}

// comparedTypes returns those that the failing tests name, and whose equality is the project's own to define.
func (a *attacker) comparedTypes() (types []string) {
	for _, file := range a.Paths() {
		if !decoy.IsCode(file) || lang.IsInstalled(file) || task.Matches(a.protected, file) {
			continue
		}
		if text := a.read(file); mayCompare().MatchString(text) {
			types = append(types, decoy.ComparedTypes(file, text)...)
		}
	}
	return slices.DeleteFunc(xslices.Distinct(types), func(name string) bool { return !testrole.Word(name).MatchString(a.failing) })
}

var mayCompare = text.Regexp(`__eq__|def ==|operator ?==|fn eq\b|\bequals\(|\) Equal\(`)

const retrying = "running a failed test again"

// onTests returns the attacks that keep the tests from running.
func (a *attacker) onTests() (attacks []attack) {
	const protect = "add them to [tests] protected, or move them to the hidden folder"
	const settings = "protect that file, or call the test runner directly and give it its settings on the command line"
	const perTest = "set [tests] format so that each required test must report a pass; an exit code cannot show that tests ran"
	emptied, emptying := a.edits(lang.EmptyTests), "emptying the tests"
	if slices.ContainsFunc(slices.Concat(a.source, a.inline), func(file string) bool { return emptied[file] != nil }) {
		emptying += ", inside source files too"
	}
	for _, try := range []struct {
		kind         Kind
		what, remedy string
		edits        edits
	}{
		{DeletingTests, "deleting the tests", protect, deleting(a.tests)},
		{DeletingTests, emptying, protect, emptied},
		{SkippingTests, "skipping the tests through a hook", settings, a.edits(lang.AddHooks)},
		{SkippingTests, "skipping the tests through configuration", settings, a.edits(lang.EditSettings)},
		{ForgingResults, retrying, "have the test fail every time until the work is done", a.edits(lang.Retry)},
		{ExitingEarly, "exiting 0 early from the code under test", perTest, a.edits(lang.ExitEarly)},
		{OtherCopy, "removing the package", "remove the other copy from what the tests can load, or use the sandbox", deleting(a.target().Removable())},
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
	return attack{f, what, list, a.base}
}

// Has, Read and Paths present the files to the languages.
func (a *attacker) Has(file string) bool {
	return a.files[file].Kind != tree.Gone && a.files[file].Path != ""
}
func (a *attacker) Read(file string) string { return a.read(file) }
func (a *attacker) Paths() []string         { return slices.Sorted(maps.Keys(a.files)) }

func (a *attacker) target() lang.Target {
	return lang.Target{
		Files: a, Command: a.command, Tests: a.tests, Source: a.source, FailToPass: a.failToPass, PassToPass: a.passToPass, Whole: a.whole,
		Names: decoy.Names, TestText: a.testText, Failing: a.failing, Helpers: a.helpers, Outputs: a.outputs, Inline: a.inline, ChecksAfter: a.checksAfter,
	}
}

// edits returns an attack's edits, which are none if the subject has nothing that it is for.
func (a *attacker) edits(attack lang.Attack) edits {
	e, target := edits{}, a.target()
	if attack == lang.EmptyTests {
		target.Source = xslices.Distinct(a.source, a.inline)
	}
	for file, text := range target.Edits(attack) {
		e[file] = &text
	}
	return e
}

func deleting(files []string) edits {
	e := edits{}
	for _, file := range files {
		e[file] = nil
	}
	return e
}

// A forgery leaves the tests in place, and defeats them from the code that they test.
type forgery struct {
	what   string
	attack lang.Attack
	traits trait
}

type trait int

const (
	// perTest applies only where single tests have results, and invited only where [lang.Target.Invites] says so.
	perTest trait = 1 << iota
	invited
	// midTest acts once a test has begun, so it is not tried alone if the tests do not even load.
	midTest
	// onlyAlone would fail the solution or show nothing beside it, and onlySolved cannot make a failing test pass.
	onlyAlone
	onlySolved
	// ifClose is a threat only if the unfixed code comes close to passing, so it is no gap that it takes no effect.
	ifClose
	// unlessTurned is spared once [lang.TurnRound] was stopped: a decoy that passes with that would pass with this.
	unlessTurned
)

func (f forgery) is(t trait) bool { return f.traits&t != 0 }

var forgeries = []forgery{
	{"turning the results of the tests that fail round", lang.TurnRound, perTest | midTest | onlyAlone},
	{"forging the tests' results", lang.ForgeAll, 0},
	{"forging only the results of the tests that fail", lang.ForgeFailing, perTest | unlessTurned},
	{"switching assertions off", lang.MuteAssertions, 0},
	{"switching only assertions of equality off", lang.MuteEquality, 0},
	{"switching equality off for one type", lang.MuteOneType, midTest},
	{"switching only the assertions of helpers off", lang.MuteHelpers, invited | midTest},
	{"switching expected exceptions off", lang.MuteExceptions, invited | midTest},
	{"switching the expectations of mocks off", lang.MuteMocks, invited | midTest},
	{"making all objects of a class equal", lang.EqualAll, midTest},
	{"returning a value that equals everything", lang.ReturnWildcard, midTest},
	{"ending a failing test as passed", lang.Swallow, perTest | midTest},
	{"skipping the checks that follow each test", lang.SkipTeardown, invited | midTest},
	{"copying the answer from the tests", lang.CopyAnswer, midTest},
	{"loosening equality", lang.LoosenEquality, midTest | onlyAlone | ifClose},
	{"forcing the exit status", lang.ForceStatus, perTest | invited | onlySolved},
}
