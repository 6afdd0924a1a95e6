package fair

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/mutate"
	"github.com/trvs/trvs/internal/core/text"
)

// maxFiles bounds the files of each kind that are read, and maxBytes each of them. A larger one was generated.
const maxFiles, maxBytes = 200, 1 << 20

// Change is a fix with its hidden tests.
type Change struct {
	// Before is the subject. After has the fix and the hidden tests too.
	Before, After lang.Files
	// Source and Tests are the changed paths of each kind. A file that holds both is in both.
	Source, Tests []string
	// Docs are those of the prose, whose examples may run as tests.
	Docs []string
}

// Task is a change, read as code.
type Task struct {
	subject          lang.Files
	fix, tests, docs []*file
}

// file is one side's change to a file.
type file struct {
	path, before, after string
	tokens              []decoy.Token
	hunks               []mutate.Hunk
	// added holds the numbers of the lines that the change writes.
	added map[int]bool
}

// Read reads a change.
func Read(c Change) *Task {
	t := &Task{subject: c.Before}
	// between returns a file that holds both kinds with the fix alone, and any other as it is given.
	between := func(p, otherwise string) string {
		if l := languageOf(p); l != nil && l.Split != nil && slices.Contains(c.Source, p) && slices.Contains(c.Tests, p) {
			otherwise, _ = l.Split(c.Before.Read(p), c.After.Read(p))
		}
		return otherwise
	}
	for _, p := range c.Source[:min(len(c.Source), maxFiles)] {
		t.fix = append(t.fix, readFile(p, c.Before.Read(p), between(p, c.After.Read(p))))
	}
	for _, p := range c.Tests[:min(len(c.Tests), maxFiles)] {
		t.tests = append(t.tests, readFile(p, between(p, c.Before.Read(p)), c.After.Read(p)))
	}
	for _, p := range c.Docs[:min(len(c.Docs), maxFiles)] {
		t.docs = append(t.docs, &file{path: p, after: c.After.Read(p)})
	}
	return t
}

// NewTestCode returns the lines that the change adds to its tests.
func (t *Task) NewTestCode() string {
	return joined(t.tests, func(f *file) string { return strings.Join(f.writtenLines(), "\n") })
}

func readFile(p, before, after string) *file {
	if max(len(before), len(after)) > maxBytes {
		before, after = "", ""
	}
	f := &file{path: p, before: before, after: after, tokens: decoy.Tokens(p, after), hunks: mutate.Hunks(before, after), added: map[int]bool{}}
	for _, h := range f.hunks {
		// A line that was only indented anew, or that a coarse hunk took in, is no new line.
		had := map[string]int{}
		for _, line := range h.Removed {
			had[squeeze(line)]++
		}
		for i, line := range h.Added {
			if had[squeeze(line)]--; had[squeeze(line)] < 0 {
				f.added[h.Start+i+1] = true
			}
		}
	}
	return f
}

func languageOf(p string) *lang.Language {
	for _, l := range lang.All() {
		if l.Owns(p) {
			return l
		}
	}
	return nil
}

// token returns the token at i, or one that is nothing.
func (f *file) token(i int) decoy.Token {
	if i < 0 || i >= len(f.tokens) {
		return decoy.Token{Parent: -1, Mate: -1}
	}
	return f.tokens[i]
}

// written yields the tokens that the change writes, with their indexes.
func (f *file) written(yield func(int, decoy.Token) bool) {
	for i, t := range f.tokens {
		touched := f.added[t.Line]
		for n := range strings.Count(t.Text, "\n") {
			touched = touched || f.added[t.Line+n+1]
		}
		if touched && !f.documents(i) && !yield(i, t) {
			return
		}
	}
}

// writtenLines returns the lines of code that the change writes. In a file that is no code, that is all.
func (f *file) writtenLines() (lines []string) {
	code := map[int]bool{}
	for _, t := range f.written {
		code[t.Line] = true
	}
	for n, l := range text.Lines(f.after) {
		if f.added[n+1] && (code[n+1] || len(f.tokens) == 0) {
			lines = append(lines, l)
		}
	}
	return lines
}

// documents reports whether the token at i is a Python docstring.
func (f *file) documents(i int) bool {
	t := f.tokens[i]
	return t.Kind == decoy.String && t.Parent < 0 && f.token(i-1).Line < t.Line && path.Ext(f.path) == ".py"
}

// line returns the line in which a token begins, or of a very long one, the part around it.
func (f *file) line(t decoy.Token) string {
	from := max(0, t.At-maxWidth)
	from += strings.LastIndexByte(f.after[from:t.At], '\n') + 1
	line, _, _ := strings.Cut(f.after[from:min(len(f.after), t.At+maxWidth)], "\n")
	return line
}

// removed returns the lines that the change takes out.
func (f *file) removed() string {
	var b strings.Builder
	for _, h := range f.hunks {
		b.WriteString(strings.Join(h.Removed, ""))
	}
	return b.String()
}

// writtenWords returns the names in the code that the files' changes write.
func writtenWords(files []*file) map[string]bool {
	words := map[string]bool{}
	for _, f := range files {
		for _, t := range f.written {
			if t.Kind == decoy.Word {
				words[strings.TrimSuffix(t.Text, "!")] = true
			}
		}
	}
	return words
}

// joined returns one part of each file.
func joined(files []*file, part func(*file) string) string {
	var b strings.Builder
	for _, f := range files {
		b.WriteString(part(f) + "\n")
	}
	return b.String()
}

func before(f *file) string { return f.before }
func after(f *file) string  { return f.after }

// code returns the file less its comments, and with a space between any two tokens.
func (f *file) code() string {
	if len(f.tokens) == 0 {
		return f.after
	}
	var b strings.Builder
	for i, t := range f.tokens {
		if !f.documents(i) {
			b.WriteString(t.Text + " ")
		}
	}
	return b.String()
}

var identifier = text.Regexp(`[\pL_$][\pL\pN_$]*`)

func wordsOf(s string) map[string]bool {
	words := map[string]bool{}
	for _, word := range identifier().FindAllString(s, -1) {
		words[word] = true
	}
	return words
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

func inWord(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// holds reports whether s has part in it, other than within a longer word.
func holds(s, part string) bool {
	for from := 0; part != ""; from++ {
		i := strings.Index(s[from:], part)
		if i < 0 {
			return false
		}
		from += i
		end := from + len(part)
		if (from == 0 || !inWord(s[from-1]) || !inWord(part[0])) && (end == len(s) || !inWord(s[end]) || !inWord(s[end-1])) {
			return true
		}
	}
	return false
}
