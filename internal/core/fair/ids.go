package fair

import (
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
)

// FromSolution returns those of the failing ids that the solution itself gives rise to: a case for each entry of a
// table in the source, or a doctest that it writes. Another correct fix would have other ids, or none.
// ran holds the ids that had a result on the unchanged subject, and request is what the agent is told.
func (t *Task) FromSolution(failing, ran []string, request string) (private []string) {
	had, functions := map[string]bool{}, map[string]bool{}
	for _, id := range ran {
		function, _, _ := strings.Cut(id, "[")
		had[id], functions[function] = true, true
	}
	brought := writtenWords(t.fix)
	for _, f := range t.fix {
		for _, tok := range f.written {
			if tok.Kind == decoy.String {
				for word := range wordsOf(tok.Content) {
					brought[word] = true
				}
			}
		}
	}
	tests := joined(t.tests, after)
	public := wordsOf(strings.Join(slices.Concat(ran, t.subject.Paths(), []string{request, tests, strings.ReplaceAll(tests, " ", "_"), joined(t.fix, before)}), " "))
	for _, id := range failing {
		function, parameters, cases := strings.Cut(id, "[")
		// The hidden files are there on both sides, so a case that only the fix brings comes from the fix.
		generated := cases && functions[function] && !holds(request, strings.TrimSuffix(parameters, "]"))
		if t.writesDoctest(id, had[id]) || !had[id] && (generated || t.spells(id, brought, public)) {
			private = append(private, id)
		}
	}
	return private
}

// spells reports whether an id has a word that the fix brings, and that nothing else gives.
func (t *Task) spells(id string, brought, public map[string]bool) bool {
	var words []demand
	for word := range wordsOf(id) {
		if brought[word] && !public[word] {
			words = append(words, demand{key: word})
		}
	}
	return len(t.unknown(words)) > 0
}

// writesDoctest reports whether an id is that of a doctest which the fix adds to a module, or of a document that it changes.
// The agent is given neither. had says that the id ran before the fix.
func (t *Task) writesDoctest(id string, had bool) bool {
	longest := 0
	for _, f := range slices.Concat(t.fix, t.docs) {
		if strings.Contains(f.after, ">>>") && (!had || path.Ext(f.path) != ".py") {
			longest = max(longest, namesFile(id, f.path))
		}
	}
	// A package's name also begins the ids of the tests inside it.
	return longest > 0 &&
		!slices.ContainsFunc(t.tests, func(f *file) bool { return namesFile(id, f.path) >= longest }) &&
		!slices.ContainsFunc(t.subject.Paths(), func(p string) bool { return namesFile(id, p) > longest })
}

// namesFile returns how much of the start of a Python test's id is a file's path, from any of its folders on.
func namesFile(id, file string) int {
	dotted := strings.NewReplacer("/", ".", ":", ".")
	id = dotted.Replace(id) + "."
	for rest, more := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"), true; more; _, rest, more = strings.Cut(rest, "/") {
		if strings.HasPrefix(id, dotted.Replace(rest)+".") {
			return len(rest)
		}
	}
	return 0
}
