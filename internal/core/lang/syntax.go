package lang

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
)

// Family is a group of languages whose statements and blocks are told apart alike.
type Family int

// The families.
const (
	Unknown Family = iota
	CLike
	Go
	Rust
	JavaScript
	Python
	Script // Ruby, Perl, PHP, Elixir and others with # for comments
	Shell
	Dashed // Lua, Haskell, SQL
	Lisp
)

// Syntax is what it takes to read a language's tests as tokens, and to make decoys of them.
// After a change to one, raise decoy.Revision.
type Syntax struct {
	Family Family
	// Also are further extensions that are read so, and Scripts are words in the first line of a file that has none of them.
	Also, Scripts []string
	// These are patterns for chroma, which may look behind and refer back. An Opaque token is never looked into or changed.
	Comment, Text, Opaque string
	// Defines are the words that come before a function's name, and Titles those that come before
	// a test's title, besides those that many languages share.
	Defines, Titles []string
	// Macros declare a test that is named after their arguments, as TEST(Sum, Empty) does.
	Macros []string
	// Programs says that a file may be built into one test, which has the file's name.
	Programs bool
	// Ends says that a body is indented under its first line, and has no braces.
	Ends bool
	// Refusals keep an assertion's name, and so show that it alone was switched off.
	Refusals []Refusal
	// Probes are for the assertions that no refusal suits when it stands alone. Their operands are all the arguments.
	Probes []Refusal
	// Opposites are assertions of which just one holds.
	Opposites [][2]string
	// Not negates a condition in brackets, if ! does not.
	Not string
	// Fail is a statement that fails any test, and Leave one that ends it well. Neither may make later code unreachable to a compiler.
	Fail, Leave string
	Dialect     Dialect
}

// Refusal makes the assertions whose whole names match Verb fail, whatever the code does.
// Operands takes the place of their first arguments, which are $1 and $2 in it and are still worked out.
type Refusal struct{ Verb, Operands string }

// Patterns of tokens that several languages share.
const (
	slashComment     = `//[^\n]*|/\*[\s\S]*?(?:\*/|\z)`
	hashComment      = `#[^\n]*`
	doubleQuoted     = `"(?:[^"\\\n]|\\[\s\S])*"`
	singleQuoted     = `'(?:[^'\\\n]|\\[\s\S])*'`
	longDoubleQuoted = `"(?:[^"\\]|\\[\s\S])*"`
	tripleQuoted     = `"""(?:[^\\]|\\[\s\S])*?"""|'''(?:[^\\]|\\[\s\S])*?'''`
	quotedCharacter  = `'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'`
	hereDocument     = `<<[-~]?["']?([A-Z]\w*)["']?[^\n]*\n[\s\S]*?^\s*\1\b`
	regexpLiteral    = `(?<=[(,=:!&|?~\[]\s*)/(?![*/])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/[a-z]*`
)

// cLikeSyntax and scriptSyntax fill in a family and its tokens, where s leaves them out.
func cLikeSyntax(s Syntax) *Syntax {
	return s.or(CLike, slashComment, `"""[\s\S]*?"""|`+doubleQuoted, singleQuoted)
}

func scriptSyntax(s Syntax) *Syntax {
	return s.or(Script, hashComment+`|//\s[^\n]*|/\*\*[\s\S]*?\*/`, tripleQuoted+"|"+doubleQuoted+"|"+singleQuoted, hereDocument+"|"+regexpLiteral)
}

func (s Syntax) or(family Family, comment, text, opaque string) *Syntax {
	s.Family, s.Comment, s.Text, s.Opaque = cmp.Or(s.Family, family), cmp.Or(s.Comment, comment), cmp.Or(s.Text, text), cmp.Or(s.Opaque, opaque)
	return &s
}

// otherSyntaxes are of languages of which nothing else is known. The first is that of any other script.
var otherSyntaxes = sync.OnceValue(func() []*Syntax {
	return []*Syntax{
		scriptSyntax(Syntax{Also: strings.Fields(".ex .exs .r .jl .nim .cr .tcl .ps1 .coffee"), Titles: []string{"testset"}}),
		cLikeSyntax(Syntax{Also: strings.Fields(".cs .swift .dart .zig .d .m .mm .sol .v .fs .ml")}),
		{
			Family: Dashed, Also: strings.Fields(".lua .hs .elm .sql"), Not: "not ",
			Comment: `--[^\n]*`, Text: doubleQuoted + "|" + singleQuoted, Opaque: `\[(=*)\[[\s\S]*?\]\1\]`,
		},
		{
			Family: Lisp, Also: strings.Fields(".clj .cljs .cljc .el .lisp .scm .rkt"), Defines: []string{"deftest"},
			Comment: `;[^\n]*`, Text: longDoubleQuoted, Opaque: `\\.`,
		},
	}
})

// Syntaxes returns all that are known.
func Syntaxes() (found []*Syntax) {
	for _, l := range all() {
		if l.Syntax != nil {
			found = append(found, l.Syntax)
		}
	}
	return append(found, otherSyntaxes()...)
}

var syntaxByExtension = sync.OnceValue(func() map[string]*Syntax {
	by := map[string]*Syntax{}
	for _, s := range Syntaxes() {
		for _, ext := range s.Also {
			by[ext] = s
		}
	}
	for _, l := range all() {
		for _, ext := range l.Extensions {
			by[ext] = cmp.Or(l.Syntax, by[ext])
		}
	}
	return by
})

// SyntaxOf goes by a file's extension, by the one before it as in lib.rs.tests, or by its first line. It returns nil if none tells.
func SyntaxOf(file, text string) *Syntax {
	if s := syntaxByExtension()[path.Ext(strings.TrimSuffix(strings.ToLower(file), ".tests"))]; s != nil {
		return s
	}
	line, _, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(line, "#!") {
		return nil
	}
	for _, s := range Syntaxes() {
		if slices.ContainsFunc(s.Scripts, func(word string) bool { return strings.Contains(line, word) }) {
			return s
		}
	}
	return otherSyntaxes()[0]
}

// IsCode reports whether a file is in a language whose tests and imports are known.
func IsCode(file string) bool {
	return slices.ContainsFunc(all(), func(l *Language) bool { return l.Owns(file) || slices.Contains(l.Templates, path.Ext(file)) })
}
