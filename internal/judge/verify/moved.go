package verify

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/tree"
)

// move is a source file whose tests were found in another, to which the agent took them with their code.
type move struct{ from, to string }

// splicedMoves returns where each deleted file may have gone whose tests the test command appends to it, or to its successor.
func (t *Tests) splicedMoves(ctx context.Context, changes tree.Changeset) (moves []move, err error) {
	const most = 1000
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	for _, e := range hidden {
		from, spliced := lang.SplicedInto(e.Path)
		if !spliced {
			continue
		}
		if i := indexOf(changes, from); i < 0 || changes[i].Kind != tree.Gone {
			continue
		}
		for _, to := range changes {
			if to.Kind != tree.Gone && path.Ext(to.Path) == path.Ext(from) && len(moves) < most {
				moves = append(moves, move{from, to.Path})
			}
		}
	}
	return moves, err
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
		places := idWords(m.from + " " + m.to)
		placeless := func(id string) string {
			return strings.Join(slices.DeleteFunc(idWords(id), func(word string) bool { return slices.Contains(places, word) }), " ")
		}
		gone := map[string]string{}
		for _, name := range required {
			if outcome(name) == testreport.Absent && slices.Contains(idWords(name), moduleName(m.from)) {
				gone[placeless(name)] = name
			}
		}
		for id := range report.Tests {
			if name, ok := gone[placeless(id)]; ok && !has(required, id) && slices.Contains(idWords(id), moduleName(m.to)) {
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
