package decoy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// A fix may rename or decorate what has a Python doctest, or drop an import that it uses. The examples that are put back must still run.

// successor returns what has, in s, the examples of something private in Python, but for a new name.
func (s *source) successor(then definition) []definition {
	const most = 100
	if !then.doc || then.syntax != python {
		return nil
	}
	old := map[string]bool{}
	for _, d := range then.documented() {
		old[d.name] = true
	}
	all := s.examples()
	for _, now := range all[:min(len(all), most)] {
		was, is := then.renamedTo(now)
		if strings.HasPrefix(was, "_") && !strings.HasSuffix(was, "__") && !old[is] && strings.Contains(now.exampleWords("", ""), then.exampleWords(was, is)) {
			return []definition{now}
		}
	}
	return nil
}

// registered is the name under which doctest finds the examples that a module lists by hand.
const registered = "__test__"

// decorators returns those of a definition.
func (d definition) decorators() string {
	return strings.Join(strings.Fields(d.text[d.tok(d.block(d.at).first).at:d.tok(d.lineStart(d.at)).at]), "")
}

// registering returns a statement that lists the examples of a Python function, since doctest does not see past every decorator.
func (d definition) registering(examples string) string {
	return fmt.Sprintf("\n%s = {**globals().get('%[1]s', {}), '%s': %s}\n", registered, strings.Join(append(d.scope(), d.name), "."), d.inDocstring(examples))
}

// inDocstring returns the definition's, with other examples.
func (d definition) inDocstring(examples string) string {
	t := d.docstring()
	start, end := d.bytes()
	return d.text[t.at:start] + examples + d.text[end:t.end()]
}

var moduleImport = text.Regexp(`(?m)^import (?:[\w.]+ as )?([\w.]+)`)

// lostImports returns examples that import the modules which the definition's own use, and which its file no longer imports.
func (d definition) lostImports(now definition) (examples string) {
	start, _ := now.bytes()
	margin, kept := now.text[strings.LastIndexByte(now.text[:start], '\n')+1:start], moduleImport().FindAllString(now.text, -1)
	for _, m := range moduleImport().FindAllStringSubmatch(d.text, -1) {
		if strings.TrimSpace(margin) == "" && strings.Contains(d.exampleWords("", ""), m[1]+".") && !slices.Contains(kept, m[0]) {
			examples += ">>> " + m[0] + "\n" + margin
		}
	}
	return examples
}
