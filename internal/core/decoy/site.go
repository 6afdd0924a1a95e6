package decoy

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
)

// certainty says how surely a change contradicts the test, and how much it can show. Lower is better.
type certainty int

const (
	// expectation is a literal that a result must equal. Changing it also shows a comparison that was rigged.
	expectation certainty = iota
	negation
	// planted is a new statement that fails, where no assertion is sure to be reached.
	planted
	// probable is a literal that may be an input or, where nothing can be planted, an assertion that correct code may not reach.
	// It takes two of these, on different lines, to accuse.
	probable
)

// site is a place that can be changed.
type site struct {
	// edits are other changes to the one place, for the first set and the second.
	edits [2]Edit
	// inverse, if it is not zero, makes the assertion hold just where it failed.
	inverse Edit
	// marker and anchor become those of a [Decoy].
	marker, anchor Edit
	// plain, if it is not zero, fails there in the same way, and uses nothing of the code under test.
	plain Edit
	// probes and retry, if they are not zero, go with either of edits. source is the text of their file.
	probes, retry Edit
	source        string
	certainty     certainty
	way           string
	line          int
	// lines are the first and the last of the assertion that would fail.
	lines [2]int
	// shared says that the place is outside the test, in a table or a helper.
	shared bool
	// everyRow says that the change shows, for each row of a table, all that a change to that row would.
	everyRow bool
	// admits is the assertion's latitude. lastArgumentOf, if it is not 0, is the bracket of the call of a helper that is sure to be made.
	admits         latitude
	lastArgumentOf int
	hidden         bool
	rank           [10]int // lower is better
}

func (x site) path() string { return x.edits[0].Path }

// failsEitherWay reports whether the change fails its assertion with wrong code too.
func (x site) failsEitherWay() bool { return x.everyRow && x.edits[0] != x.inverse }

// sites returns the places to change within p. seed varies the changes from task to task.
func (s *source) sites(p span, seed string) (found []site) {
	all, exits := s.assertions(p), s.exits(p)
	probes := sync.OnceValue(func() []probe { return s.probesOf(p) })
	add := func(x site, at int, a assertion) {
		x.way, x.line, x.lines = a.way, s.tok(at).line, [2]int{s.tok(a.first).line, s.tok(a.last).line}
		if head := s.lastCertain(a.first, p, exits); head >= 0 && s.failing(assertion{}, at) == "" {
			x.certainty, x.lastArgumentOf = probable, 0
		} else if head >= 0 {
			instead, ok := s.plant(head, a.first, a)
			if instead.lines = x.lines; ok && !slices.ContainsFunc(found, func(y site) bool { return y.edits == instead.edits && y.lines == instead.lines }) {
				s.mark(&instead, s.firstStatement(head, a.first))
				found = append(found, instead)
			}
			return
		}
		if s.mayChange(x.edits[0]) {
			s.mark(&x, a.first)
			x.plain, x.retry = s.plainFailure(a), s.retryProbe(a)
			x.probes, x.source = s.probesBefore(a, probes(), x.certainty == expectation), s.text
			found = append(found, x)
		}
	}
	// A value in a table is checked by the assertion that names it, or else by the last.
	checker := assertion{span: span{p.first, p.first}}
	for _, a := range all {
		edit, compares := s.inequality(a)
		ok := compares
		if !ok {
			edit, ok = s.negation(a, false)
		}
		if inverse, _ := s.negation(a, true); ok {
			if s.syntax == rust {
				inverse = edit
			}
			everyRow := compares || s.comparesDirectly(a) || s.syntax == shell && s.tok(a.first).indent > 0
			second, _ := s.besideMismatch(a)
			add(site{edits: [2]Edit{edit, cmp.Or(second, edit)}, inverse: inverse, certainty: negation, everyRow: everyRow}, a.verb, a)
		}
		if edit, ok := s.otherError(a, true); ok {
			add(site{edits: [2]Edit{edit, edit}, certainty: expectation}, a.verb, a)
		}
		if !s.namesWanted(checker.span) || s.namesWanted(a.span) {
			checker = a
		}
	}
	named, lastColumn := map[string]certainty{}, probable
	if !s.feedsWanted(p) && s.wantsLast(p) && (!s.rules.Programs || s.equatesWanted()) {
		lastColumn = expectation
	}
	bounds, choices := s.looselyWanted(all)
	admitted := s.admitted(all)
	for i := p.first; i <= p.last; i++ {
		if a, edit, ok := s.choice(i); ok {
			add(site{edits: [2]Edit{edit, edit}, certainty: negation, everyRow: s.tok(i).indent > 0}, i, a)
		}
		if a, edit, ok := s.demand(i); ok {
			add(site{edits: [2]Edit{edit, edit}, certainty: negation}, i, a)
		}
		edits, ok := s.changes(i, seed)
		if !ok {
			continue
		}
		value := s.value(i)
		// The last is the innermost.
		if j := lastIndex(all, func(a assertion) bool { return a.holds(i) }); j >= 0 {
			if s.expects(all[j], value, i) {
				add(site{edits: s.ifMadeOther(i, s.withOtherFields(i, seed, edits)), certainty: expectation, admits: s.admits(all[j])}, i, all[j])
			} else if _, known := s.negation(all[j], false); !known && !isMatcher(all[j].way) && s.endsCall(value) {
				add(site{edits: edits, certainty: probable, lastArgumentOf: s.tok(value.first).parent}, i, all[j])
			}
		} else if s.isWanted(value) {
			name := s.tok(value.first - 2).text
			if _, known := named[name]; !known {
				named[name] = s.certaintyOf(name, p)
			}
			if !bounds[name] && (!choices[name] || value.first == value.last) && !s.isArgument(value) {
				add(site{edits: edits, certainty: named[name], admits: admitted(name)}, i, checker)
			}
		} else if s.endsRow(value) {
			if len(bounds) == 0 && (len(choices) == 0 || value.first == value.last) {
				add(site{edits: edits, certainty: lastColumn, admits: admitted("")}, i, checker)
			}
		} else if s.endsCall(value) {
			st := s.statement(i)
			add(site{edits: edits, certainty: probable, lastArgumentOf: s.tok(value.first).parent}, i, assertion{span: st, verb: -1, way: s.tok(st.first).text})
		}
	}
	idle := slices.ContainsFunc(s.tokens[p.first:p.last+1], func(t token) bool { return s.code.idle[t.text] })
	return slices.DeleteFunc(found, func(x site) bool {
		return idle && (x.certainty == probable || x.way == "" && x.certainty == expectation)
	})
}

func lastIndex[T any](list []T, f func(T) bool) int {
	for i, item := range slices.Backward(list) {
		if f(item) {
			return i
		}
	}
	return -1
}

// changes returns two other literals to put in place of the one at i.
func (s *source) changes(i int, seed string) (edits [2]Edit, ok bool) {
	if s.isVariant(i) {
		return s.otherVariants(i)
	}
	t := s.tok(i)
	sum := fnv.New32a()
	fmt.Fprint(sum, seed, t.at)
	for n := range edits {
		random := int(sum.Sum32()>>(12*n)) & 0xfff
		// Two consonants are in no output by chance, and are no mark that a forger could look for.
		const letters = "bcdfghjklmpqvwxz"
		insert := string([]byte{letters[random%16], "qj"[n], letters[random/16%16]})
		text, suffix := t.withoutSuffix()
		content, from := t.content()
		whole, err := strconv.ParseInt(text, 10, 64)
		switch {
		case t.is("true", "false", "True", "False") && s.syntax != shell:
			text = map[string]string{"true": "false", "false": "true", "True": "False", "False": "True"}[text]
		case (text == "1" || content == "1") && s.syntax == lang.Script && !s.rules.Ends:
			text = "0" // PHP's true, which a correct fix may return, equals any other number or text
		case t.kind == chroma.String && n == 1 && s.syntax != shell && !strings.ContainsAny(content, "\n|"):
			text = text[:from] + insert + text[from+len(content):] // correct code may be lenient about a part
		case t.kind == chroma.String && (s.syntax != shell || !strings.Contains(content, "$")) && !strings.Contains(content, "|"):
			text = text[:from] + insert + text[from:]
		case t.kind == chroma.Name && s.syntax == shell && (s.tok(i-1).is("=", "==") || strings.HasPrefix(s.tok(i-1).text, "-q")):
			text = insert + text
		case t.kind != chroma.Number || s.tok(i-1).is("."):
			return edits, false
		case err == nil && whole > 0 && whole < 1<<32 && s.constructorOf(i) >= 0:
			text = strconv.FormatInt([]int64{whole / 2, 2*whole + 3}[n], 10) // correct code may round it, or clamp it on one side
		// A whole number moves far, since the test may allow some distance.
		case err == nil && whole >= 50 && text[0] != '0':
			text = strconv.FormatInt(whole/2-int64(n+2*(random%4)), 10) // down, since it may be the most that its type holds
		case err == nil && (whole == 0 || text[0] != '0'):
			text = strconv.FormatInt(2*whole+int64(11+n+2*(random%4)), 10)
		case strings.Contains(text, "."):
			text = strconv.Itoa(3+n+2*(random%3)) + text // past any tolerance
		case strings.HasPrefix(text, "0x") && len(text) > 2:
			others := strings.ReplaceAll("123", text[2:3], "")
			text = "0x" + others[n:n+1] + text[3:]
		default:
			return edits, false
		}
		edits[n] = s.replace(span{i, i}, text+suffix)
	}
	return edits, true
}

var typedNumber = text.Regexp(`^(\d+(?:\.\d+)?)([uU]?[lL]{0,2}|[fFdD]|_?[iuf](?:8|16|32|64|128|size))$`)

// withoutSuffix splits a number such as 40L or 1u8 from the letters that give its type. Any other token has none.
func (t token) withoutSuffix() (rest, suffix string) {
	if m := typedNumber().FindStringSubmatch(t.text); m != nil && t.kind == chroma.Number {
		return m[1], m[2]
	}
	return t.text, ""
}

// value returns the largest value that is written out around the literal at i: a list, a record, or a conversion of one.
func (s *source) value(i int) span {
	p := span{s.pathStart(i), i}
	for {
		if s.tok(p.first-1).is("-", "&") && s.tok(p.first-2).kind == chroma.Punctuation && !s.tok(p.first-2).closes() {
			p.first--
		}
		for s.tok(p.last+1).is(".") && (s.tok(p.last+2).is("to_string", "to_owned", "to_vec") || s.tok(p.last+2).is("into") && !s.code.functions["from"]) {
			p.last = s.past(p.last + 3)
		}
		open := s.tok(p.first).parent
		if s.isBody(open) || s.tok(open).mate < 0 || s.syntax == shell || s.syntax == lisp || s.isWanted(p) || s.endsRow(p) && s.isTable(open) ||
			!s.tok(p.first-1).is("(", "[", "{", ",", ":", "=>") || !s.tok(p.last+1).is(")", "]", "}", ",") {
			return p
		}
		first, before := open, s.tok(open-1)
		attached := before.end() == s.tok(open).at && (before.kind == chroma.Name || before.closes())
		if attached && !s.tok(open).is("{") && !s.wraps(open-1) && !s.constructs(open) {
			return p // an argument, or an index
		}
		// Take in the name of the type.
		for (attached || s.syntax == rust && isCapital(before.text)) && first > 0 {
			t := s.tok(first - 1)
			if t.kind != chroma.Name && !t.is(".", "::", "*") && !t.closes() || first < open && t.end() < s.tok(first).at {
				break
			}
			if first--; t.closes() && t.mate >= 0 {
				first = t.mate
			}
		}
		p = span{first, s.tok(open).mate}
	}
}

// expects reports whether the assertion holds only if something equals or contains the value, in which i is a literal.
func (s *source) expects(a assertion, value span, i int) bool {
	n, text := names(), s.tok(i).kind == chroma.String
	if open := s.textComparison(a); open >= 0 {
		return text && slices.Contains(s.items(open)[:2], span{i, i})
	}
	if args := s.checker(a); args != nil {
		return s.checksEqual(args, value)
	}
	if content, _ := s.tok(i).content(); a.guard && (!a.condition.holds(i) || s.has(a.condition, "&&", "and") || text && content == "") ||
		!a.guard && s.syntax != shell && (s.has(a.span, "||", "or", "any", "not", "not_to", "to_not") || s.denies(a) || s.hasAlternatives(a)) {
		return false // another outcome would do as well; and "" is most often compared with a diff
	}
	if s.has(value, "approx") && !text && !strings.Contains(s.tok(i).text, ".") {
		return false // a whole number changes by too little
	}
	before, after := s.tok(value.first-1), s.tok(value.last+1)
	comparisons := []string{"==", "===", "is"}
	if s.syntax == shell {
		comparisons = []string{"=", "==", "!=", "-eq", "-ne"}
	} else if a.guard {
		comparisons = []string{"!=", "!==", "~="}
	}
	open := s.tok(value.first).parent
	callee := s.tok(open - 1).text
	whole := func(t token) bool {
		return t.text == "" || t.first || t.opens() || t.closes() || t.is(",", ";", ":", "&&", "||", "and", "assert", "if")
	}
	outermost := open == s.tok(a.verb).parent || open == a.verb+1 || a.guard && open <= a.condition.first || s.syntax == shell
	switch {
	case before.is(comparisons...) && whole(after), after.is(comparisons...) && whole(before):
		return outermost && (s.syntax != shell || before.end() < s.tok(value.first).at)
	case after.is("in") && !a.guard:
		return text && value.first == value.last && outermost && !s.code.hasContainer()
	case s.syntax == shell:
		return a.way == "grep" && strings.HasPrefix(before.text, "-") && strings.Contains(before.text, "q") && !s.has(a.span, "-e") || n.equal.MatchString(a.way) && whole(after)
	case s.syntax == lisp:
		return s.tok(open + 1).is("=")
	}
	args := s.arguments(open)
	if s.isBody(open) { // a call with no brackets
		callee, args = a.way, s.split(span{a.verb + 1, a.last})
	} else if a.way == "assertThat" && s.tok(open).parent == a.verb+1 && s.tok(open-2).is(",") && s.tok(open-1).is("is", "equalTo") {
		return len(args) == 1 && args[0] == value // Hamcrest
	} else if open != a.verb+1 && !a.condition.holds(open) {
		return false
	}
	position := slices.Index(args, value)
	switch {
	case position < 0 || position > 1 || namesBound(callee):
		return false
	case position == 0 && len(args) > 2 && strings.HasPrefix(callee, "assert") && s.isMessage(args[0]) && s.tok(args[len(args)-1].first).kind != chroma.String:
		return false
	case open != a.verb+1 && !s.isBody(open) && (!n.standard.MatchString(callee) || s.code.functions[callee]):
		return false // it may be the code under test
	case n.member.MatchString(callee) && s.code.hasContainer():
		return false
	case n.pattern.MatchString(callee):
		return false // either operand may be the pattern, and the other an input
	case n.approximate.MatchString(callee):
		return strings.Contains(s.tok(i).text, ".") && !text && (position == 0 || !strings.HasPrefix(callee, "to"))
	case n.equal.MatchString(callee) && !n.contains.MatchString(callee):
		return callee != "len" && (callee != "Len" || value.first == value.last)
	}
	return n.contains.MatchString(callee) && text && value.first == value.last && (position == len(args)-1 || open == a.verb+1)
}

// namesBound reports whether an assertion has a name such as assertLessEqual.
func namesBound(name string) bool {
	return names().bound.MatchString(strings.NewReplacer("Almost", "", "almost", "", "Many", "").Replace(name))
}

// denies reports whether an assertion asks that its condition, or a part of it, be false.
func (s *source) denies(a assertion) bool {
	way := strings.ToLower(a.way)
	return a.condition.last >= a.condition.first && (strings.Contains(way, "false") || s.hasDirectly(a.condition, "!"))
}
