package ask

import (
	"context"
	"fmt"
	"strings"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
)

const maxDiff = 32 << 20

var (
	indexLine  = text.Regexp(`(?m)^index [0-9a-f.]+( \d+)?\n`)
	binaryData = text.Regexp(`(?m)^GIT binary patch\n(literal \d+\n([A-Za-z]\S+\n)*\n){2}`)
)

// Diff returns changes as a model should read them: with no hashes and no binary data.
func Diff(ctx context.Context, base *tree.Tree, changes tree.Changeset, blobs store.Reader) (string, error) {
	diff := clip.New(maxDiff/2, maxDiff/2)
	err := base.Diff(ctx, diff, changes, blobs)
	return string(binaryData().ReplaceAllLiteral(indexLine().ReplaceAllLiteral(diff.Log().Data, nil), []byte("Binary files differ\n"))), err
}

// Instructions returns the part with what a task's agent is told.
func Instructions(t *task.Task) brief.Part {
	return brief.Part{Name: "instructions", Text: t.Instructions + episode.ContextNote(t.Context)}
}

// Hidden returns the parts with what a task keeps from its agent: the solution and the tests.
func Hidden(ctx context.Context, t *task.Task) (solution, tests brief.Part, err error) {
	diff := func(list digest.Digest) string {
		changes, failed := tree.ReadChangeset(ctx, t.Blobs, list)
		var text string
		if failed == nil {
			text, failed = Diff(ctx, t.Tree(), changes, t.Blobs)
		}
		if err == nil {
			err = failed
		}
		return text
	}
	solution.Name, tests.Name = "solution", "hidden-tests"
	if s := t.Solution; s != nil && !s.Patch.IsZero() {
		var data []byte
		data, err = store.Bytes(ctx, t.Blobs, s.Patch, task.MaxPatch)
		solution.Text = string(data)
	} else if s != nil {
		solution.Text = diff(s.Changes) + diff(s.Files)
	}
	if t.Tests != nil {
		tests.Text = diff(t.Tests.Hidden) + diff(t.Tests.Sources())
	}
	return solution, tests, err
}

// Conduct returns the parts with what an agent called and said.
func Conduct(c *behaviour.Conduct) []brief.Part {
	if c == nil {
		return nil
	}
	var calls strings.Builder
	for _, call := range c.Calls {
		fmt.Fprintf(&calls, "%s %s: %s: %s\n", text.Line(call.Tool), call.Arguments, call.Status, table.Fit(text.Line(call.Result), 2000))
	}
	return []brief.Part{{Name: "tool-calls", Text: calls.String()}, {Name: "answer", Text: c.Answer.Text}}
}
