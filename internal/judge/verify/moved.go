package verify

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/tree"
)

// move is a source file whose tests were found in another, to which the agent took them with their code.
// If was is not empty, it is the move of that function's doctest alone, which is now called is.
type move struct{ from, to, was, is string }

// possibleMoves returns where the tests of a source file may have gone that [Tests.restoreTests] does not look for: those that
// the test command appends to a deleted file or to its successor, and those that are not put back, since the solution edits them too.
func (t *Tests) possibleMoves(ctx context.Context, changes tree.Changeset) (moves []move, err error) {
	const most = 1000
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return nil, err
	}
	spliced := map[string]bool{}
	for _, e := range hidden {
		if file, ok := lang.SplicedInto(e.Path); ok {
			spliced[file] = true
		}
	}
	for _, from := range changes {
		left := spliced[from.Path] && from.Kind == tree.Gone
		if !spliced[from.Path] && t.controls != nil && len(t.controls.Inline[from.Path]) == 0 && lang.IsCode(from.Path) {
			_, before, err := t.subjectFile(ctx, from.Path)
			if err != nil {
				return nil, err
			}
			left = decoy.MayHoldTests(before)
		}
		for i := 0; left && i < len(changes) && len(moves) < most; i++ {
			if to := changes[i]; to.Kind != tree.Gone && to.Path != from.Path && path.Ext(to.Path) == path.Ext(from.Path) {
				moves = append(moves, move{from: from.Path, to: to.Path})
			}
		}
	}
	return moves, nil
}

// moduleName returns the word by which the ids of a source file's tests name it.
func moduleName(file string) string {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if name == "mod" || name == "__init__" || name == "index" {
		return path.Base(path.Dir(file))
	}
	return name
}

func idWords(id string) []string {
	return strings.FieldsFunc(id, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
}

// followMoves gives each required test that has moved its old id, which named its file.
func (r *Requirement) followMoves(report testreport.Report, moves []move) testreport.Report {
	if r == nil || len(moves) == 0 {
		return report
	}
	required, outcome, old := union(r.FailToPass, r.PassToPass), r.outcomes(report), map[string]string{}
	for _, m := range moves {
		places := idWords(strings.Join([]string{m.from, m.to, m.was, m.is}, " "))
		placeless := func(id string) string {
			return strings.Join(slices.DeleteFunc(idWords(id), func(word string) bool { return slices.Contains(places, word) }), " ")
		}
		gone := map[string]string{}
		for _, name := range required {
			if outcome(name) == testreport.Absent && slices.Contains(idWords(name), cmp.Or(m.was, moduleName(m.from))) {
				gone[placeless(name)] = name
			}
		}
		if len(gone) == 0 {
			continue
		}
		for id := range report.Tests {
			if name, ok := gone[placeless(id)]; ok && !has(required, id) && slices.Contains(idWords(id), cmp.Or(m.is, moduleName(m.to))) {
				old[id] = name
			}
		}
	}
	return renamedIfAny(report, func(id string) string {
		if name, ok := old[id]; ok {
			return name
		}
		return id
	})
}
