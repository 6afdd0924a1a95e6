package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// This file tells which statements of a test every correct fix reaches. A change to any other could accuse one that does not.

// head returns the rest of the line that begins at i.
func (s *source) head(i int) span {
	p := span{i, i}
	for p.last+1 < len(s.tokens) && !s.tok(p.last+1).first {
		p.last++
	}
	return p
}

func (s *source) isLoop(head span) bool {
	return s.tok(head.first).is("for", "foreach", "while", "until", "loop") || s.has(head, "forEach", "each") && !s.has(head, "it", "test", "describe")
}

func (s *source) isFunction(head span) bool {
	method := s.tok(head.last).is("{") && s.tok(head.last-1).is(")") && !s.has(head, "if", "for", "while", "switch", "catch")
	return s.has(head, "func", "function", "fn", "def", "lambda") || s.syntax == javascript && (method || s.has(head, "=>")) || s.syntax == rust && s.has(head, "|")
}

// catches matches the names of what may take up an exception that leaves its block.
var catches = text.Regexp(`(?i)raise|suppress|expect|throw|error|except|ignore|fail`)

// groups matches the words that begin a test, a part of one, or a group of them.
var groups = text.Regexp(`^(Run|it|test|specify|example|scenario|describe|context|suite|subtest|Convey|It|Describe|Context|SECTION|SUBCASE|GIVEN|WHEN|THEN|class|module|mod|namespace|impl|object)$`)

// branches reports whether correct code might not run all that is under the line that begins at i.
// That is taken to be so of every line that is not known to be otherwise.
func (s *source) branches(i int) bool {
	t, head := s.tok(i), s.head(i)
	switch {
	case t.is("return", "await", ".", "}") && s.tok(head.last).is("{") && s.isBody(head.last) && s.awaitsThen(s.tok(head.last).parent):
		return false
	case t.is("}") && s.tok(i+1).is("else", "elseif", "catch"), t.is("if", "else", "elif", "elsif", "elseif", "switch", "unless", "except", "catch", "rescue", "case", "default", "match", "when"):
		return true
	case t.closes() && t.mate >= 0: // it ends a head of several lines
		return s.branches(s.lineStart(t.mate))
	case t.is("try"):
		block := s.block(i)
		return s.tok(block.last+1).is("except", "catch") || s.hasDirectly(block, "catch")
	case s.syntax == python && (t.is("with") || s.tok(i+1).is("with")):
		return s.maySwallow(head)
	case s.isLoop(head):
		return !s.loopsOverCases(head)
	case s.syntax == shell, t.is("{", "unsafe", "assertAll", "finally", "ensure"), t.is("#") && s.rules.Programs:
		return false
	case s.rules.Ends && s.tok(i).is("aggregate_failures"), s.syntax == python && s.tok(head.last).is("(", "[") && !t.is("def", "async"):
		return false
	}
	return !s.beginsGroup(head) && !s.beginsOutermost(head)
}

// maySwallow reports whether the manager of a with may take up a failure in its block. One of the code under test may catch more with another fix.
func (s *source) maySwallow(head span) bool {
	manages := (s.code.functions["__exit__"] || s.code.functions["__aexit__"]) && !s.hasDirectly(head, "subTest", "patch", "open")
	return manages || slices.ContainsFunc(s.direct(head), func(j int) bool {
		name := s.tok(j).text
		return catches().MatchString(name) || s.code.functions[name] || s.code.classes[name]
	})
}

func (s *source) beginsGroup(head span) bool {
	return slices.ContainsFunc(s.direct(head), func(j int) bool {
		return groups().MatchString(s.tok(j).text) && !s.tok(j+1).is("=", ":") && !s.hasDirectly(span{head.first, j}, "=", ":=")
	})
}

// beginsOutermost reports whether a line begins a definition that lies in no other.
func (s *source) beginsOutermost(head span) bool {
	all := s.definitions()
	defines := func(line span) bool {
		return slices.ContainsFunc(all, func(d definition) bool { return line.holds(d.at) })
	}
	for at := s.outer(head.first); at >= 0; at = s.outer(at) {
		if defines(s.head(at)) {
			return false
		}
	}
	return defines(head)
}

// endsTableOfTest reports whether the line that begins at i closes the rows of an it.each, and opens its body.
func (s *source) endsTableOfTest(i int) bool {
	return s.tok(i).is("]") && s.has(s.head(s.lineStart(s.opening(i))), "it", "test")
}

// exit is a statement such as return, or an expected exception, by which a test can pass early.
type exit struct {
	// from begins the line of the function or loop that it leaves, and skips is what is then not run.
	from  int
	skips span
	// byTable says that a column such as wantErr decides it.
	byTable bool
}

// exits returns those within p, but for any that follows a failure.
func (s *source) exits(p span) (found []exit) {
	end := p.last + last(s.tok(p.last+1).is("rescue")) // which has the indent of its def
	for i := p.first; i <= end && s.syntax != shell; i++ {
		t := s.tok(i)
		if e, ok := s.expectedFailure(i); ok {
			found = append(found, e)
		}
		if !t.is("return", "break", "continue", "goto") && (!t.is("next") || !s.rules.Ends || s.tok(i-1).is(".")) {
			continue
		}
		leaves := s.isLoop
		if !t.is("break", "continue") {
			leaves = s.isFunction
		}
		branch := s.lineStart(i)
		if branch == i {
			branch = max(s.outer(i), p.first)
		}
		from := branch
		for from > p.first && !leaves(s.head(from)) {
			from = max(s.outer(from), p.first)
		}
		condition := s.head(branch)
		failed := false
		for j := condition.last + 1; j < i; j++ {
			x := s.tok(j)
			failed = failed || x.indent == t.indent && (x.first || s.tok(j-2).first && s.tok(j-1).is(".")) && names().fails.MatchString(x.text)
		}
		byTable := s.namesWanted(condition) && !s.has(condition, "||", "or") && (s.has(condition, "nil", "None", `""`) || !s.has(condition, "==", "===", "is", "in", "Equal", "DeepEqual"))
		if !failed {
			found = append(found, exit{from, span{i, s.bodyEnd(from, i)}, byTable})
		}
	}
	return found
}

// expectedFailure returns the exit of a test that the word at i lets pass by raising. Correct code may raise at any statement.
func (s *source) expectedFailure(i int) (e exit, ok bool) {
	t, line := s.tok(i), s.tok(s.lineStart(i))
	decorates := line.is("@", "#") && (t.is("expected", "expectedExceptions") && s.tok(t.parent-1).is("Test") || t.is("should_panic") || t.is("raises") && t.parent < 0)
	if !decorates && !s.announcesFailure(i) && (!t.is("recover") || s.syntax != golang) && (!t.is("rescue") || !t.first) {
		return e, false
	}
	for _, d := range slices.Backward(s.definitions()) {
		block := d.block(d.at)
		if !block.holds(i) && block.last+1 != i {
			continue
		}
		e = exit{from: d.lineStart(d.at), skips: span{d.at + 1, block.last}}
		for j := block.first; j <= block.last; j++ {
			if s.announcesFailure(j) {
				e.skips.first = s.statement(j).last + 1
			}
		}
		return e, !t.is("rescue") || t.indent == d.tok(d.at).indent
	}
	return e, false
}

// announcesFailure reports whether the word at i is PHPUnit's expectException or the like, or a helper with that effect.
func (s *source) announcesFailure(i int) bool {
	t := s.tok(i)
	return strings.HasPrefix(t.text, "expectException") || t.is("setExpectedException") ||
		s.code.catching[t.text] && (s.syntax != golang || s.tok(i-1).is("defer")) && !s.tok(i-1).is("function", "void") ||
		t.is("expect", "expectMessage") && s.syntax == cLike && s.tok(i-1).is(".") && strings.Contains(s.text, "ExpectedException")
}

// bodyEnd returns the last token under the line that begins at head, of which i is one.
func (s *source) bodyEnd(head, i int) int {
	if open := s.body(head, i); open >= 0 {
		return s.tok(open).mate
	}
	for i+1 < len(s.tokens) && (!s.tok(i+1).first || s.tok(i+1).indent > s.tok(head).indent) {
		i++
	}
	return i
}

// body returns the outermost brace after head that holds statements, and i among them; or else -1.
func (s *source) body(head, i int) int {
	body := -1
	for open := s.tok(i).parent; open >= head && open >= 0; open = s.tok(open).parent {
		if s.isBody(open) {
			body = open
		}
	}
	return body
}

// enclosing is [source.outer] for a statement that may lie in braces which its own line opens.
func (s *source) enclosing(i int) int {
	if open := s.tok(i).parent; open >= s.lineStart(i) && s.isBody(open) {
		return s.lineStart(i)
	}
	return s.outer(i)
}

// lastCertain returns -1 if all correct code reaches the statement at i, in the block within.
// Otherwise it returns the line around it, by its first token, whose body all such code does enter.
func (s *source) lastCertain(i int, within span, exits []exit) int {
	certain := -1
	for at := s.enclosing(i); at > within.first; at = s.outer(at) {
		if s.branches(at) {
			certain = max(s.outer(at), within.first)
		}
	}
	for _, e := range exits {
		if !e.byTable && e.skips.holds(i) && !s.returnsChain(e, i) && (certain < 0 || e.from < certain) {
			// The function or loop that it leaves lies around i, so any branch around that has been seen.
			certain = e.from
		}
	}
	return certain
}

// returnsChain reports whether i is in a callback of the promise that the exit returns, which it therefore does not skip.
func (s *source) returnsChain(e exit, i int) bool {
	if s.syntax != javascript {
		return false
	}
	st := s.statement(e.skips.first)
	return st.first == e.skips.first && slices.ContainsFunc(s.direct(st), func(open int) bool { return open < i && i < s.tok(open).mate && s.awaitsThen(open) })
}

// loopsOverCases reports whether a loop's head names values that the file writes out, and not results, of which there may be none.
func (s *source) loopsOverCases(head span) bool {
	for i := head.first; i <= head.last; i++ {
		t := s.tok(i)
		if !s.tok(i-1).is("range", "in", "of", "&", "<") && !s.tok(i-2).is("enumerate") && !s.tok(i+2).is("forEach", "each") {
			continue
		}
		if t.kind == chroma.Number || t.is("range") && s.tok(i+2).kind == chroma.Number || s.writesOut(s.opening(i)) || s.writesOut(s.assigned(i)) {
			return true
		}
	}
	return false
}

// assigned returns the first token of the value that the name at i was last given above it, or else first below it; or -1.
func (s *source) assigned(i int) int {
	value := -1
	for j, t := range s.tokens {
		if t.kind == chroma.Name && t.text == s.tok(i).text && s.tok(j+1).is("=", ":=") && (j < i || value < 0) {
			value = j + 2
		}
	}
	return value
}

// writesOut reports whether a list or a map begins at i that has items of its own, and keeps them.
func (s *source) writesOut(i int) bool {
	if i < 0 || !s.tok(i).is("[", "(", "{", "map", "vec!", "&") || s.followsValue(i) {
		return false
	}
	open := i + last(s.tok(i).is("vec!", "&"))
	for s.syntax == golang && open < len(s.tokens) && (!s.tok(open).is("{") || s.tok(open-1).is("struct", "interface")) {
		open = s.past(open) + 1
	}
	inside := span{open + 1, s.tok(open).mate - 1}
	if inside.last < inside.first || s.tok(inside.first).is(".", "*") || s.hasDirectly(inside, "for") || s.tok(open).is("(") && !s.hasDirectly(inside, ",") {
		return false
	}
	return !s.tok(inside.last+2).is(".") || s.tok(inside.last+3).is("forEach", "each", "each_pair", "each_with_index", "items", "iter", "into_iter", "entries", "freeze")
}

// followsValue reports whether the bracket at i holds an index or arguments.
func (s *source) followsValue(i int) bool {
	before := s.tok(i - 1)
	return (before.kind == chroma.Name || before.closes()) && before.end() == s.tok(i).at
}

// surelyCalls reports whether all correct code reaches the name at i, in the block within, and has the function of that name called there.
func (s *source) surelyCalls(i int, within span) bool {
	open, before := s.tok(i).parent, span{s.lineStart(i), i}
	registered := registers().MatchString(s.tok(open - 1).text)
	guarded := s.has(before, "=>", "lambda", "&&", "||", "?", "else") && !s.has(before, "it", "test") || s.has(before, "if") && s.tok(i-1).is(")", ":") ||
		s.rules.Ends && s.hasDirectly(s.head(before.first), "if", "unless", "{", "and", "or", "rescue")
	return (s.tok(i+1).is("(", "{", "[") || s.rules.Ends || registered) && !guarded && s.lastCertain(i, within, s.exits(within)) < 0
}

// registers matches the names of what takes a function in order to run it as a test.
var registers = text.Regexp(`(?i)^(it|run)$|test|case|suite`)
