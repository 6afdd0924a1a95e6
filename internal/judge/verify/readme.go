package verify

import (
	"path"
	"regexp"
	"slices"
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
	includedDoc    = text.Regexp(`\bdoc\s*=\s*include_str!\(\s*"([^"]+)"`)
)

// withOldExamples returns the suspect texts whose examples the changes edit, with only their other changes.
func (r *roles) withOldExamples(changes tree.Changeset, suspect func(file string) bool) (texts tree.Changeset) {
	for _, e := range changes {
		if !decoy.IsProse(e.Path) || !suspect(e.Path) {
			continue
		}
		before, after := r.beforeAndAfter(e)
		edits := func(examples *regexp.Regexp) bool {
			return !slices.EqualFunc(examples.FindAllString(before, -1), examples.FindAllString(after, -1), func(a, b string) bool {
				return strings.TrimSpace(a) == strings.TrimSpace(b)
			})
		}
		var examples *regexp.Regexp
		switch {
		case before != "" && edits(fencedExamples()) && r.documentsCrate(e.Path):
			examples = fencedExamples()
		case decoy.HoldsExamples(before) && edits(pythonExamples()) && !r.isTemplate(e.Path):
			examples = pythonExamples()
		default:
			continue
		}
		_, rest := r.splitSettings(e, func(text string) [][]int { return examples.FindAllStringIndex(text, -1) })
		texts = append(texts, rest)
	}
	return texts
}

// needlessExamples is [roles.withOldExamples] for the texts that the solution leaves alone.
func (r *roles) needlessExamples(changes tree.Changeset) tree.Changeset {
	solution, err := r.stage.Solution(r.ctx)
	r.fail(err)
	return r.withOldExamples(changes, func(file string) bool { return indexOf(solution, file) < 0 })
}

// documentsCrate reports whether Rust code takes a file in as its documentation.
func (r *roles) documentsCrate(file string) bool {
	crate := path.Dir(file)
	for r.sealed(path.Join(crate, "Cargo.toml")).Kind == tree.Gone {
		if crate == "." {
			return false
		}
		crate = path.Dir(crate)
	}
	sources, err := r.stage.Subject.Files(r.ctx, path.Join("/", crate)[1:], func(code string) bool { return path.Ext(code) == ".rs" })
	r.fail(err)
	return slices.ContainsFunc(sources, func(code tree.Entry) bool {
		return slices.ContainsFunc(includedDoc().FindAllSubmatch(r.text(code), -1), func(m [][]byte) bool {
			return path.Join(path.Dir(code.Path), string(m[1])) == file
		})
	})
}

// isTemplate reports whether code that ships has a path to a text. A script that packages the project has one to its README too.
func (r *roles) isTemplate(file string) bool {
	named := regexp.MustCompile(`(['"]|go:embed .*)([^\s'"]*/)?` + testrole.Word(path.Base(file)).String())
	for code, text := range r.shipped("") {
		if path.Base(code) != "setup.py" && named.Match(text) {
			return true
		}
	}
	return false
}
