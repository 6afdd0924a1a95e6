package fair

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/text"
)

// Failures is what the tests showed on the unchanged subject.
type Failures struct {
	// Tests are the ids of those that the fix makes pass.
	Tests []string
	// Output, if set, returns what one of them printed.
	Output func(id string) string
}

// expectation is a changed test that fails without the fix, or a changed table or file that such tests read.
type expectation struct {
	*node
	file *file
	// helpers are the other changed statements of its file.
	helpers []*node
	// ids are those of its results, where they can be told.
	ids []string
	// isTest is false for a table or a file.
	isTest bool
}

var (
	loop     = text.Regexp(`^for\b|\.(forEach|each|map)\b`)
	testLike = text.Regexp(`(?i)^(test|example)|\s|\$\{`)
	testMark = text.Regexp(`#\[[\w:]*test|@\w*Test\b|^\s*(it|test|specify)\b`)
	// testMacro declares a test that is named after its arguments.
	testMacro = text.Regexp(`^(\s*[A-Z_]*TEST[A-Z_]*\s*\()[\w\s,]+\)`)
	variable  = text.Regexp(`%[a-z#]|\$\{[^}]*\}|\$\w+|#\{[^}]*\}`)
)

func (n *node) isTest() bool {
	if n.name == "" {
		return false
	}
	head := n.lines[:1+max(0, slices.IndexFunc(n.lines, func(l line) bool { return l.defines != "" }))]
	return n.reported || testLike().MatchString(n.name) ||
		slices.ContainsFunc(head, func(l line) bool { return testMark().MatchString(l.text) || testMacro().MatchString(l.text) })
}

// results returns those of the ids that a test gives.
func (n *node) results(ids []string) []string {
	parts := variable().Split(n.name, -1)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		if len(parts) > 1 || strings.Contains(n.name, " ") {
			return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(id, part) })
		}
		return !strings.Contains(id, n.name) || !slices.Contains(decoy.Names(id), n.name)
	})
}

// expectations returns what the changes to the tests ask of the fix.
func (t *Task) expectations(failing []string) (found []expectation) {
	var traced []string
	for _, f := range t.tests {
		root, first, holdsTests := f.outline(), len(found), false
		var helpers []*node
		root.walk(func(n *node) bool {
			if n.name != "" {
				for _, id := range n.results(failing) {
					traced, n.reported = append(traced, id), n.reported || holds(id, "::"+n.name)
				}
			}
			return !n.isTest()
		})
		root.walk(func(n *node) bool {
			var inner *node
			n.walk(func(kid *node) bool {
				if inner == nil && kid.isTest() {
					inner = kid
				}
				return inner == nil
			})
			switch holdsTests = holdsTests || n.isTest() || inner != nil; {
			case !n.changed:
			case n.isTest():
				found = append(found, expectation{node: n, file: f, ids: n.results(failing), isTest: true})
			case inner != nil && loop().MatchString(n.heading()):
				found = append(found, expectation{node: n, file: f, ids: inner.results(failing), isTest: true})
			case inner != nil:
				return true
			case !imports().MatchString(n.heading()):
				helpers = append(helpers, n)
			}
			return false
		})
		if !holdsTests && slices.ContainsFunc(t.fix, func(fixed *file) bool { return fixed.path == f.path }) {
			continue // it only declares a module of tests, and to quote it would show the fix
		}
		if !holdsTests && len(helpers) > 0 {
			found = append(found, expectation{node: root, file: f})
			continue
		}
		for i := first; i < len(found); i++ {
			found[i].helpers = helpers
		}
		for _, n := range helpers {
			if !n.fresh && (n.name == "" || n.gainsRows()) {
				found = append(found, expectation{node: n, file: f})
			}
		}
	}
	// An id that names neither a test nor a group of tests, such as a display name, may be any test's.
	slices.Sort(traced)
	stray := slices.ContainsFunc(failing, func(id string) bool {
		at, _ := slices.BinarySearch(traced, id)
		return at == len(traced) || !strings.HasPrefix(traced[at], id)
	})
	if !stray && slices.ContainsFunc(found, func(e expectation) bool { return len(e.ids) > 0 }) {
		found = slices.DeleteFunc(found, func(e expectation) bool { return e.isTest && len(e.ids) == 0 })
	}
	return found
}

var providedRow = text.Regexp(`^([{(\[]|yield\b|array\(|(Arguments\.of|arguments|pytest\.param)\(|["'].*["']\s*(=>|:))`)

// gainsRows reports whether the change adds cases to a function that provides them.
func (n *node) gainsRows() bool {
	return slices.ContainsFunc(n.lines, func(l line) bool {
		return l.added && l.indent > n.lines[0].indent && providedRow().MatchString(strings.TrimSpace(l.text))
	})
}

// revises reports whether it changes what an old test expected, which an agent would take to be right.
func (e expectation) revises() bool {
	if e.fresh {
		return false
	}
	own := e.String()
	for _, h := range e.file.hunks {
		if len(h.Removed) > 0 && slices.ContainsFunc(h.Added, func(l string) bool { return len(squeeze(l)) > minPhrase && strings.Contains(own, l) }) {
			return true
		}
	}
	return false
}
