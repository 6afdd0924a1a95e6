package verify

import (
	"path"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/tree"
)

// The examples in a text such as a README may be run as tests. The rest of it is the agent's to edit.

var (
	pythonExamples = text.Regexp(`(?m)^[ \t]*>>> .*\n?(?:[ \t]*\S.*\n?)*`)
	fencedExamples = text.Regexp("(?ms)^```.*?^```")
)

// withOldExamples returns the texts whose examples the changes edit and the solution does not, with only their other changes.
func (r *roles) withOldExamples(changes tree.Changeset) (texts tree.Changeset) {
	solution, err := r.stage.Solution(r.ctx)
	r.fail(err)
	for _, e := range changes {
		if !decoy.IsProse(e.Path) || indexOf(solution, e.Path) >= 0 {
			continue
		}
		examples := pythonExamples
		if before, _ := r.beforeAndAfter(e); r.documentsCrate(e.Path) {
			examples = fencedExamples
		} else if !decoy.HoldsExamples(before) {
			continue
		}
		only, rest := r.splitSettings(e, func(text string) [][]int { return examples().FindAllStringIndex(text, -1) })
		if before, after := r.beforeAndAfter(only); strings.TrimSpace(before) != strings.TrimSpace(after) && (r.documentsCrate(e.Path) || !r.isTemplate(e.Path)) {
			texts = append(texts, rest)
		}
	}
	return texts
}

// documentsCrate reports whether the root of the Rust crate beside a file takes it in.
func (r *roles) documentsCrate(file string) bool {
	root := string(r.text(r.sealed(path.Join(path.Dir(file), "src/lib.rs"))))
	return strings.Contains(root, "../"+path.Base(file)+`"`)
}

// isTemplate reports whether code that ships names a text. A script that packages the project names its README too.
func (r *roles) isTemplate(file string) bool {
	named := testrole.Word(path.Base(file))
	for code, text := range r.shipped("") {
		if path.Base(code) != "setup.py" && named.Match(text) {
			return true
		}
	}
	return false
}
