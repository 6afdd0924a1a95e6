package decoy

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/lang"
)

// The families of languages, by shorter names.
const (
	cLike      = lang.CLike
	golang     = lang.Go
	rust       = lang.Rust
	javascript = lang.JavaScript
	python     = lang.Python
	shell      = lang.Shell
	lisp       = lang.Lisp
)

// IsCode reports whether a file's name shows it to be in a language that can be read.
func IsCode(file string) bool { return lang.SyntaxOf(file, "") != nil }

// lexers have rules of our own, since importing chroma's would add 10 ms to
// every start of the program, and the sandbox starts it again for each command.
var lexers = sync.OnceValue(func() map[*lang.Syntax]chroma.Lexer {
	all := map[*lang.Syntax]chroma.Lexer{}
	for _, r := range lang.Syntaxes() {
		all[r] = chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules {
			return chroma.Rules{"root": {
				{Pattern: `\s+`, Type: chroma.Whitespace},
				{Pattern: r.Comment, Type: chroma.Comment},
				{Pattern: r.Text, Type: chroma.String},
				{Pattern: r.Opaque, Type: chroma.Other},
				{Pattern: `[\p{L}_]\w*(?:!(?=\s*[(\[{]))?`, Type: chroma.Name},
				{Pattern: `\d\w*(?:\.\d\w*)*`, Type: chroma.Number},
				{Pattern: `[=!]==?|[<>:~/]=|=[>~]|->|::|&&|\|\||\S`, Type: chroma.Punctuation},
			}}
		})
	}
	return all
})

// token is a word, a literal or a mark. Comments and spaces give none.
type token struct {
	kind chroma.TokenType
	text string
	at   int // the offset in the file
	line int
	// indent is that of the token's line, and first says that the token begins the line.
	indent int
	first  bool
	// parent is the bracket that the token is in, and mate the other of a pair. They are indexes, or -1.
	parent, mate int
}

func (t token) end() int { return t.at + len(t.text) }

// is reports whether the token is one of the given words or marks.
func (t token) is(texts ...string) bool { return slices.Contains(texts, t.text) }

func (t token) opens() bool  { return t.is("(", "[", "{") }
func (t token) closes() bool { return t.is(")", "]", "}") }

// source is a file as tokens.
type source struct {
	path, text string
	syntax     lang.Family
	rules      *lang.Syntax
	tokens     []token
	// added is nil unless the file is a patch, and then holds the lines that it adds.
	added map[int]bool
	code  code
	// These are worked out when they are first needed.
	probes                []probe
	defined, withExamples []definition
	variants              map[string][]string
}

// read never fails: what it cannot make out has no tokens.
func read(file, text string) *source { return lex(file, text, lang.SyntaxOf(file, text)) }

func lex(file, text string, rules *lang.Syntax) *source {
	if rules == nil {
		return &source{path: file, text: text, rules: &lang.Syntax{}}
	}
	s := &source{path: file, text: text, syntax: rules.Family, rules: rules}
	next, err := lexers()[rules].Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return s
	}
	at, line, lineStart, indent, first, open := 0, 1, 0, 0, true, -1
	// Each quote that is never closed costs a search for its end.
	const maxUnclosed = 500
	for lexed, unclosed := next(), 0; lexed != chroma.EOF && unclosed < maxUnclosed; lexed = next() {
		if lexed.Value == `"` || lexed.Value == "`" || lexed.Value == "'" && s.syntax != rust {
			unclosed++
		}
		// Chroma counts in runes, and a byte that is not UTF-8 comes back as another.
		end := at
		for range lexed.Value {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		t := token{kind: lexed.Type, text: text[at:end], at: at, line: line, parent: open, mate: -1}
		blank := t.kind == chroma.Whitespace || t.kind == chroma.Comment || t.is("\uFEFF", "\\\n")
		if !blank {
			if first {
				indent = at - lineStart
			}
			t.first, t.indent, first = first, indent, false
			if t.opens() {
				open = len(s.tokens)
			} else if t.closes() && open >= 0 {
				t.mate, t.parent, s.tokens[open].mate = open, s.tokens[open].parent, len(s.tokens)
				open = t.parent
			}
			s.tokens = append(s.tokens, t)
		}
		if i := strings.LastIndexByte(t.text, '\n'); i >= 0 {
			line, lineStart, first = line+strings.Count(t.text, "\n"), at+i+1, first || t.kind == chroma.Whitespace
		} else if t.is("\uFEFF") {
			lineStart = end
		}
		at = end
	}
	return s
}

// tok returns the token at i, or one that is nothing.
func (s *source) tok(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{parent: -1, mate: -1}
	}
	return s.tokens[i]
}
