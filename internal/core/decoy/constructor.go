package decoy

import (
	"fmt"

	"github.com/trvs/trvs/internal/core/text"
)

// An expected value may be made by a call, as List.of(4) and Money::new(4) are. The first keeps what it is given.
// The second is the code under test, which may rightly round it, clamp it or put a default in its place.

var (
	// standardWrapper matches a call of the first kind, with what stands before its dot.
	standardWrapper = text.Regexp(`^((List|Set|Map|Optional|Stream|Array|Buffer|Uint8Array)\.(of|from)|(String|Vec|VecDeque|(Hash|BTree)(Set|Map)|PathBuf|OsString)::from|` +
		`(Arrays\.)?asList|listOf|(pytest\.)?approx|(textwrap\.)?dedent|Some|Ok|Err|vec!)$`)
	pythonConversion = text.Regexp(`^(list|set|tuple|dict|frozenset|int|float)$`)
	goConversion     = text.Regexp(`^(byte|string|rune|u?int\d*|float\d*)$`)
)

// wraps reports whether the word at i names a call that keeps what it is given.
func (s *source) wraps(i int) bool {
	name := s.tok(i).text
	if s.tok(i-1).is(".", "::", "->") {
		return standardWrapper().MatchString(s.tok(i-2).text + s.tok(i-1).text + name)
	}
	return !s.code.functions[name] && (standardWrapper().MatchString(name) ||
		s.syntax == python && pythonConversion().MatchString(name) || s.syntax == golang && goConversion().MatchString(name))
}

// constructs reports whether the bracket at open holds, in Rust, the fields of a tuple struct or a variant, or the arguments of a constructor.
func (s *source) constructs(open int) bool {
	return s.syntax == rust && (s.tok(open).is("(") && isCapital(s.tok(open-1).text) || s.isConstructor(open))
}

// isConstructor reports whether the bracket at open is that of Rust's new or from, in the second operand of a comparison; or is C++'s.
func (s *source) isConstructor(open int) bool {
	if s.syntax != rust {
		return s.rules.Programs && s.tok(open).is("{") && isCapital(s.tok(open-1).text) && !s.isBody(open)
	}
	return s.tok(open).is("(") && s.tok(open-1).is("new", "from") && !s.wraps(open-1) &&
		s.tok(s.pathStart(open-1)-1).is(",", "==") && s.tok(s.tok(open).parent-1).is("assert_eq!", "assert!")
}

// constructorOf returns the bracket of the constructor that the literal at i goes through, or else -1.
func (s *source) constructorOf(i int) int {
	open := s.tok(i).parent
	for open >= 0 && !s.isConstructor(open) {
		open = s.tok(open).parent
	}
	return open
}

// ifMadeOther returns changes to the literal at i that also fail if a constructor in Rust makes the same object of them as before.
func (s *source) ifMadeOther(i int, edits [2]Edit) [2]Edit {
	open := s.constructorOf(i)
	if s.syntax != rust || s.tok(open).mate < 0 {
		return edits
	}
	call := span{s.pathStart(open - 1), s.tok(open).mate}
	for n, e := range edits {
		edits[n] = s.replace(call, fmt.Sprintf(
			`{ #[allow(unused_extern_crates)] extern crate std; let both = (%s, %s); assert!(std::format!("{:?}", both.0) != std::format!("{:?}", both.1)); both.1 }`,
			s.textOf(call), applyWithin(s.text, s.tok(call.first).at, s.tok(call.last).end(), []Edit{e})))
	}
	return edits
}

// withOtherFields widens changes to the literal at i to all those of the Rust record that it is in.
// A correct PartialEq may leave out a field, or go by a ratio. So neighbours do not change alike.
func (s *source) withOtherFields(i int, seed string, edits [2]Edit) [2]Edit {
	if s.syntax != rust {
		return edits
	}
	record := s.recordOf(i)
	if record < 0 || s.tok(record).mate < 0 {
		return edits
	}
	fields := span{record, s.tok(record).mate}
	for n := range edits {
		all := []Edit{edits[n]}
		for j := fields.first; j <= fields.last; j++ {
			if other, ok := s.changes(j, seed); ok && j != i && !s.isVariant(j) {
				all = append(all, other[(n+len(all))%2])
			}
		}
		if len(all) > 1 {
			edits[n] = s.replace(fields, applyWithin(s.text, s.tok(fields.first).at, s.tok(fields.last).end(), all))
		}
	}
	return edits
}

// recordOf returns the bracket of the constructor that the literal at i goes through, or else of the outermost struct that holds it, or -1.
func (s *source) recordOf(i int) int {
	record := s.constructorOf(i)
	if record >= 0 {
		return record
	}
	for open, value := s.tok(i).parent, s.value(i); value.holds(open); open = s.tok(open).parent {
		if isCapital(s.tok(open-1).text) && !s.wraps(open-1) {
			record = open
		}
	}
	return record
}
