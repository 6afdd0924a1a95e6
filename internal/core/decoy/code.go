package decoy

import (
	"slices"

	"github.com/alecthomas/chroma/v2"
)

// code is what the code under test declares.
type code struct {
	// classes are those of C++, where an object is made as a function is called.
	classes map[string]bool
	// functions may be named like assertions. Correct fixes differ in what they do with arguments that no test gives them.
	functions map[string]bool
}

func readCode(files []File) code {
	c := code{map[string]bool{}, map[string]bool{}}
	for _, f := range files {
		s := read(f.Path, f.Text)
		for _, d := range s.definitions() {
			c.functions[d.name] = true
		}
		for _, name := range s.classes() {
			c.classes[name] = true
		}
	}
	return c
}

// classes returns those that a file of C++ defines, but for templates.
func (s *source) classes() (found []string) {
	for i, t := range s.tokens {
		if !s.rules.Programs || !t.is("class", "struct") || s.tok(i-1).is("enum", ">", "<", ",") {
			continue
		}
		name := i // a macro may stand before it
		for s.tok(name+1).kind == chroma.Name && !s.tok(name+1).is("final") {
			name++
		}
		if s.tok(name+1).is("{", ":", "final") {
			found = append(found, s.tok(name).text)
		}
	}
	return found
}

func (s *source) isClass(name string) bool {
	return s.code.classes[name] || s.declaresVariableOf(name) || slices.Contains(s.classes(), name)
}
