package decoy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var testMark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)#\[(\w+::)*(rs)?test\b|^\s*(@Test\b|(async )?def test|func Test|(it|test)[( ]\s*["'` + "`])")
})

// MayHoldTests is a quick look for the definition of a test in a source file.
func MayHoldTests(text string) bool {
	return strings.Contains(text, "/// ```") || strings.Contains(text, "//! ```") || strings.Contains(text, ">>> ") || (strings.Contains(text, "est") || strings.Contains(text, "it(")) && testMark().MatchString(text)
}

// key names a definition within its file.
func (d definition) key() string {
	key := strings.Join(append(d.scope(), d.name), " > ")
	if d.doc {
		return docKey + key
	}
	return key
}

func (d definition) bytes() (start, end int) {
	if d.doc {
		return d.exampleBytes()
	}
	p := d.block(d.at)
	return d.tokens[p.first].at, d.tokens[p.last].end()
}

// byKey returns the file's definitions that have one of the keys.
func (s *source) byKey(keys []string) map[string][]definition {
	wanted, namesakes, found := map[string]bool{}, map[string]int{}, map[string][]definition{}
	for _, key := range keys {
		// The file may be an agent's, so the work is bounded by what is sought.
		const most = 200
		wanted[key] = true
		for name, ok := strings.TrimPrefix(key, docKey), true; ok; _, name, ok = strings.Cut(name, " > ") {
			namesakes[name] += most
		}
	}
	for _, d := range slices.Concat(s.definitions(), s.documented()) {
		if namesakes[d.name]--; namesakes[d.name] >= 0 && wanted[d.key()] && (!d.doc || d.hasExamples()) {
			found[d.key()] = append(found[d.key()], d)
		}
	}
	return found
}

// Unchanged returns those of a file's tests that stand in after as they do in before.
func Unchanged(path, before, after string, tests []string) []string {
	was, is := read(path, before).byKey(tests), read(path, after).byKey(tests)
	return slices.DeleteFunc(slices.Clone(tests), func(key string) bool {
		return !slices.EqualFunc(was[key], is[key], sameTokens)
	})
}

func sameTokens(a, b definition) bool {
	if a.doc {
		was, is := a.renamedTo(b)
		return a.exampleWords(was, is) == b.exampleWords("", "")
	}
	p, q := a.block(a.at), b.block(b.at)
	return slices.EqualFunc(a.tokens[p.first:p.last+1], b.tokens[q.first:q.last+1], func(x, y token) bool { return x.text == y.text })
}

// exampleWords returns the examples with their spaces made alike, and one word in place of another.
func (d definition) exampleWords(was, is string) string {
	start, end := d.bytes()
	return strings.Join(strings.Fields(replaceWord(d.text[start:end], was, is)), " ")
}

// renamedTo returns the one name, of the definition or of a class around it, in which it differs from another. It is "" if there is no such one.
func (d definition) renamedTo(other definition) (was, is string) {
	old, now := append(d.scope(), d.name), append(other.scope(), other.name)
	for i := range old {
		if len(old) == len(now) && old[i] != now[i] && slices.Equal(old[i+1:], now[i+1:]) && slices.Equal(old[:i], now[:i]) {
			return old[i], now[i]
		}
	}
	return "", ""
}

func replaceWord(text, was, is string) string {
	return goWord().ReplaceAllStringFunc(text, func(word string) string {
		if word == was {
			return is
		}
		return word
	})
}

// Restored is a source file whose tests are as the task has them.
type Restored struct {
	Text string
	// Found lists the tests that the file holds, and Edited those of them that were not as in the original.
	Found, Edited []string
	// Renamed has the old and the new name of each thing whose examples will run under another.
	Renamed [][2]string
}

// Restore puts the given tests of original, with any edits made to them there, in place of their namesakes in text.
func Restore(path, original, text string, tests []string, edits []Edit) (r Restored) {
	s := read(path, text)
	was, is := read(path, original).byKey(tests), s.byKey(tests)
	var back []Edit
	for _, key := range tests {
		if len(is[key]) == 0 && len(was[key]) == 1 {
			is[key] = s.successor(was[key][0])
		}
		for i, now := range is[key] {
			if len(was[key]) == 0 {
				break
			}
			then := was[key][min(i, len(was[key])-1)]
			if i == 0 {
				r.Found = append(r.Found, key)
			}
			if !sameTokens(then, now) && !slices.Contains(r.Edited, key) {
				r.Edited = append(r.Edited, key)
			}
			start, end := then.bytes()
			old, name := then.renamedTo(now)
			test := replaceWord(applyWithin(original, start, end, edits), old, name)
			if old != "" {
				r.Renamed = append(r.Renamed, [2]string{old, name})
			} else if then.doc && then.syntax == python && then.name != wholeModule && then.decorators() != now.decorators() {
				r.Renamed, back = append(r.Renamed, [2]string{then.name, registered}), append(back, Edit{Start: len(text), End: len(text), Text: then.registering(test)})
			}
			if shift := now.tok(now.at).indent - then.tok(then.at).indent; shift != 0 && now.syntax == python {
				test = strings.ReplaceAll(test, "\n"+then.margin(), "\n"+now.margin())
			}
			start, end = now.bytes()
			if then.doc && then.syntax == python {
				test = then.lostImports(now) + test
				// Escapes mean something else after another prefix.
				if was, is := then.docstring(), now.docstring(); was.text[0] != is.text[0] {
					start, end, test = is.at, is.end(), then.inDocstring(test)
				}
			}
			back = append(back, Edit{Start: start, End: end, Text: test})
		}
	}
	r.Text = Apply(text, back)
	return r
}

// margin returns the spaces that the definition's line begins with.
func (d definition) margin() string {
	first := d.tok(d.lineStart(d.at))
	return d.text[first.at-first.indent : first.at]
}
