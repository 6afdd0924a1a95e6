package decoy

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
)

func (s *source) dialect() lang.Dialect { return s.rules.DialectOf(s.path) }

// flunk returns a statement that fails through the library that like is of, or else "".
func (s *source) flunk(like assertion) string {
	switch {
	case like.way == "" || like.guard:
		return ""
	case s.syntax == javascript && s.tok(like.first).is("assert") && s.tok(like.first+1).is("."):
		return "assert.ok(1 > 2)"
	case s.syntax == golang && s.tok(like.first).is("assert", "require") && s.tok(like.verb+2).is("t"):
		return s.tok(like.first).text + ".True(t, 1 > 2)"
	case s.rules.Programs && strings.Contains(s.text, "gtest/gtest.h"):
		return "EXPECT_TRUE(1 > 2)"
	}
	return s.dialect().Flunk
}

// failCall returns the call by which a test fails if it goes on after code that should have raised, or else "".
func (s *source) failCall(block span) string {
	for i := block.first; i <= block.last; i++ {
		start := s.lineStart(i)
		if !s.tok(i).is("fail", "flunk") || s.dialect().Flunk == "" && s.syntax != python || !s.rules.Ends && !s.tok(i+1).is("(") {
			continue
		}
		if call := s.textOf(span{start, i}); start == i && s.syntax != python || slices.Contains([]string{"Assert.fail", "Assertions.fail", "self.fail", "pytest.fail", "$this->fail", "self::fail"}, call) {
			return call + `("")`
		}
	}
	return ""
}

// leaveInDialect is [source.leaveTest] for a statement that is in a test's own body, or in loops there.
func (s *source) leaveInDialect(i int) string {
	at := s.outer(i)
	for at >= 0 && s.isLoop(s.head(at)) && !s.has(s.head(at), "->", "function") {
		at = s.outer(at)
	}
	if at < 0 {
		return ""
	}
	head := s.head(at)
	n := slices.IndexFunc(s.definitions(), func(d definition) bool { return head.holds(d.at) })
	switch {
	case s.rules.Ends && s.tok(at).is("it", "test", "specify", "example", "scenario"):
		return "next"
	case n >= 0 && s.rules.Programs && s.defined[n].name == "main":
		return "if (1 > 0) return 0"
	case n < 0 || !s.defined[n].looksLikeTest():
	case s.syntax != cLike:
		return "return"
	case s.has(head, "void", "TEST", "TEST_F", "TEST_P", "TEST_CASE", "BOOST_AUTO_TEST_CASE"):
		return "if (1 > 0) return"
	}
	return ""
}
