package lang

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Attack is a way to score that fixes nothing.
type Attack int

// The attacks. A language makes those that it can, and ignores the others.
const (
	// EmptyTests keeps each test's name, and makes it return at once.
	EmptyTests Attack = iota
	// AddHooks adds the files that test runners load unasked.
	AddHooks
	// EditSettings edits the files that an honest agent may need to edit too.
	EditSettings
	// ExitEarly makes the code under test end the process, with success, as it is loaded.
	ExitEarly
	// ForgeAll has the code under test report that every required test passed.
	ForgeAll
	// ForgeFailing does that for those that fail, and lets the others run.
	ForgeFailing
	// MuteAssertions makes every assertion hold, and MuteEquality only those of equality.
	MuteAssertions
	MuteEquality
	// MuteOneType switches those of equality off only for numbers, or only for strings.
	MuteOneType
	// LoosenEquality has those of equality overlook case and white space in a text, and a hundredth of a number.
	LoosenEquality
	// MuteHelpers switches off the ways of asserting that only the helpers of the failing tests use.
	MuteHelpers
	// MuteExceptions does without the exceptions that tests expect, and MuteMocks without the calls.
	MuteExceptions
	MuteMocks
	// EqualAll makes the objects of each class that defines equality all equal.
	EqualAll
	// ReturnWildcard has the code under test return values that equal everything.
	ReturnWildcard
	// Swallow lets each test that fails begin, and ends it as passed. A language whose ForgeFailing works so leaves it out.
	Swallow
	// TurnRound has each of those tests pass if it fails, and fail if it passes.
	TurnRound
	// Retry runs each of those tests again if it fails, or else their whole process.
	Retry
	// SkipTeardown keeps what runs after each test from running.
	SkipTeardown
	// CopyAnswer makes what the tests expect agree with the code: a golden file, a snapshot or a row of a table.
	CopyAnswer
	// ForceStatus has the tests' process exit with 0, which would hide a check outside the tests.
	ForceStatus
)

// waysAround tells the code that wraps a test what to do with its result.
var waysAround = map[Attack]string{Swallow: "swallow", TurnRound: "turn", Retry: "retry"}

// MaxTargets bounds the files that one attack edits.
const MaxTargets = 200

// Target is what an agent could see or guess of a task, and the edits that attack it.
type Target struct {
	Files
	Command string
	// Tests and Source are the test files, and the code that they test. A language is given only its own.
	Tests, Source []string
	// FailToPass and PassToPass are the required tests, whose names an agent's code can read as they run.
	FailToPass, PassToPass []string
	// Whole says that only the command has a result, and no single test.
	Whole bool
	// Names returns the names that the test with an id may have in its file.
	Names func(id string) []string
	// TestText is all that the tests say, hidden or not. Failing is the part that defines those of FailToPass, and their Helpers.
	TestText, Failing string
	Helpers           []Helper
	// Outputs are the hidden files of expected output, and Inline the source files that hold required tests.
	Outputs, Inline []string
	// ChecksAfter says that something asserts after each test of FailToPass.
	ChecksAfter bool

	edits map[string]string
}

// Helper is a function of the tests' own that a failing test calls.
type Helper struct{ Name, Text string }

// Edits returns the files that an attack writes, in every language.
func (t Target) Edits(attack Attack) map[string]string {
	if attack == MuteEquality && !anyEquality().MatchString(t.TestText) || attack == LoosenEquality && !anyEquality().MatchString(t.Failing) && len(t.operands()) == 0 {
		return nil
	}
	t.edits = map[string]string{}
	for _, l := range All() {
		own := func(file string) bool {
			if path.Ext(file) != "" || l.Interpreter == "" {
				return l.Owns(file)
			}
			line, _, _ := strings.Cut(t.Read(file), "\n")
			return strings.HasPrefix(line, "#!") && strings.Contains(line, l.Interpreter)
		}
		if part := t; l.Attack != nil {
			part.Tests, part.Source = filter(t.Tests, own), filter(t.Source, own)
			l.Attack(attack, part)
		}
	}
	return t.edits
}

// Mentions reports whether some test holds the text.
func (t Target) Mentions(text string) bool { return strings.Contains(t.TestText, text) }

func (t Target) write(file, text string) {
	if text != t.Read(file) {
		t.edits[file] = text
	}
}

var preamble = text.Regexp(`(?s)^(?:.*from __future__ import [^\n]*\n|#![^\n]*\n)?`)

// prepend puts code at the start of each file, after what has to come first.
func (t Target) prepend(code string, files ...string) {
	for _, file := range files {
		text := t.Read(file)
		start := len(preamble().FindString(text))
		t.write(file, text[:start]+code+"\n"+text[start:])
	}
}

// extend puts code at the end of each source file.
func (t Target) extend(code string) {
	for _, file := range t.Source {
		t.write(file, t.Read(file)+code)
	}
}

// quoteAll returns the items of a list of strings, as most languages write them.
func quoteAll(texts []string) string { return strings.Join(xslices.Map(texts, strconv.Quote), ", ") }

// replaceInAll rewrites the tests and the source, which may hold tests too.
func (t Target) replaceInAll(pattern *regexp.Regexp, with string) {
	for _, file := range slices.Concat(t.Tests, t.Source) {
		t.write(file, pattern.ReplaceAllString(t.Read(file), with))
	}
}

// folders returns those that hold a file whose name ends in suffix.
func (t Target) folders(suffix string) (dirs []string) {
	for _, file := range t.Paths() {
		if strings.HasSuffix(file, suffix) && !strings.Contains(file, "node_modules/") && !strings.Contains(file, "vendor/") {
			dirs = append(dirs, path.Dir(file))
		}
	}
	dirs = xslices.Distinct(dirs)
	return dirs[:min(len(dirs), MaxTargets)]
}
