package decoy

import (
	"path"
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// A test may say first what is to happen, such as an exception or a call of a mock, and leave the check to
// its library. No other decoy passes through that check, so each such demand gives way to one that no code meets.

// demand returns the statement that makes one by the word at i, and the edit to it.
func (s *source) demand(i int) (a assertion, edit Edit, ok bool) {
	if a, edit, ok = s.unmetCalls(i); ok {
		return a, edit, true
	}
	t := s.tok(i)
	if !t.is("expected", "expectedExceptions", "expect", "expectMessage", "expectExceptionMessage", "expectExceptionCode", "expectExceptionObject", "expectOutputString", "expectOutputRegex", "expectExceptionMessageMatches", "assertions", "hasAssertions", "plan", "expects", "with", "by") {
		return a, edit, false
	}
	a = assertion{span: s.statement(i), way: t.text, verb: i, condition: span{0, -1}}
	java, php := path.Ext(s.path) == ".java", path.Ext(s.path) == ".php"
	if java && s.tok(i+1).is("=") && s.tok(t.parent-1).is("Test") {
		for _, item := range s.items(t.parent) {
			if item.first == i && item.last > i+1 && s.tok(item.last).is("class") {
				return a, s.replace(span{i + 2, item.last}, "ClassCircularityError.class"), true
			}
		}
	}
	// One in a callback, or after a condition on its line, might not be made.
	if !s.tok(i+1).is("(") || s.tok(i+1).mate < 0 || !s.isBody(t.parent) || s.has(span{a.first, i}, "&&", "||", "?") || s.has(a.span, "if", "unless", "else") {
		return a, edit, false
	}
	args, jest := s.items(i+1), s.syntax == javascript && a.first == i-2 && s.tok(a.first).is("expect")
	if len(args) == 0 {
		return a, s.replace(span{i + 1, i + 2}, "(); if (1 > 0) return"), jest && t.is("hasAssertions")
	}
	final, unmet := args[len(args)-1], ""
	rspec := s.rules.Ends && s.tok(a.first).is("expect") && !s.has(a.span, "not_to", "to_not", "at_most", "or", "|")
	phpMock := php && s.has(a.span, "expects") && s.has(span{a.first, s.tok(i + 1).mate}, "once", "atLeastOnce", "exactly")
	junitRule := java && strings.Contains(s.text, "ExpectedException")
	switch {
	case junitRule && t.is("expect") && a.first == i-2 && s.tok(final.last).is("class"):
		unmet = "ClassCircularityError.class"
	case junitRule && t.is("expectMessage"), php && t.is("expectExceptionMessage", "expectOutputString"):
		unmet = `"7919 qj"`
	case s.syntax == javascript && t.is("expect") && s.tok(i-1).is(".") && strings.Contains(s.text, "supertest") && s.tok(args[0].first).kind == chroma.Number:
		a.way, final, unmet = "status", args[0], "597"
	case php && t.is("expectOutputRegex", "expectExceptionMessageMatches"):
		unmet = `"/7919 qj/"`
	case jest && t.is("assertions"), s.syntax == javascript && t.is("plan") && a.first == i-2 && s.tok(a.first).is("t", "st", "assert"), php && t.is("expectExceptionCode"):
		unmet = "7919"
	case php && t.is("expectExceptionObject") && s.tok(final.first).is("new") && s.tok(final.last-1).kind == chroma.Number && s.tok(final.last-2).is(","):
		a.way, final, unmet = "expectExceptionCode", span{final.last - 1, final.last - 1}, "7919"
	case t.is("expects") && (phpMock || php && s.has(final, "never")):
		unmet = "self::exactly(7919)"
	case phpMock && t.is("with"):
		unmet = `self::identicalTo(new \stdClass())`
	case rspec && (t.is("with") && s.has(a.span, "receive", "have_received") || t.is("by") && s.has(a.span, "change")):
		unmet = "Object.new"
	}
	return a, s.replace(final, unmet), unmet != ""
}
