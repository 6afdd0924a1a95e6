package episode

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/tree"
)

// PatchRefused means that a patch which was handed to a workspace does not apply.
const PatchRefused fault.Code = "PATCH_REFUSED"

// Call carries out and records a call to one of the task's tools, as if it came over $TRVS_MCP_URL.
// The task must have tools or [expect].
func (w *Workspace) Call(tool string, arguments canon.Value) behaviour.Call {
	return w.server.Call(tool, arguments.Bytes())
}

// HandIn readies the workspace of a remote agent for [Workspace.Collect]. A
// result that is not null becomes the result file. The diff, if any, is against
// the subject, and its files take the place of the workspace's.
func (w *Workspace) HandIn(ctx context.Context, result canon.Value, diff []byte) error {
	if diff != nil {
		if err := w.apply(ctx, diff); err != nil {
			return err
		}
	}
	if _, err := w.phase.Leave(ctx); err != nil {
		return err
	}
	if !result.IsNull() {
		if err := w.Box.Files().WriteFile(resultFile, result.Bytes()); err != nil {
			return err
		}
	}
	// Every call was seen, so the agent's own account could only add false ones.
	return w.Box.Files().Remove(transcriptFile)
}

func (w *Workspace) apply(ctx context.Context, diff []byte) error {
	p := w.prepared
	if p.Task.Scope() != box.OfSubject {
		return fault.New(PatchRefused, "this task's files are an image's, so it takes no patch").Then("edit them with the tools, and submit no patch")
	}
	changes, refusal, err := p.ChangesOf(ctx, patch.Apply, diff)
	if err != nil {
		return err
	} else if refusal != "" {
		return fault.New(PatchRefused, "the patch does not apply to the subject: %s", refusal).Then("correct it and submit again; nothing was scored")
	}
	work, err := w.Box.Work()
	if err != nil {
		return err
	}
	w.Box.Track(changes.Paths()...)
	return work.Apply(ctx, p.Blobs, changes)
}

// AsPatch returns diff, or nil if it is blank or not UTF-8 and so counts as no patch.
func AsPatch(diff []byte) []byte {
	if !utf8.Valid(diff) || text.Blank(string(diff)) {
		return nil
	}
	return diff
}

// ChangesOf returns the changes that apply makes of a diff to the subject, or else why it does not apply.
func (p *Prepared) ChangesOf(ctx context.Context, apply func(patch.Source, []byte) ([]patch.Edit, error), diff []byte) (changes tree.Changeset, refusal string, err error) {
	edits, err := apply(p.Subject.Source(ctx), diff)
	switch {
	case patch.Refused(err):
		return nil, err.Error(), nil
	case err != nil:
		return nil, "", err
	case slices.ContainsFunc(edits, func(e patch.Edit) bool { return !tree.ValidPath(e.Path) }):
		return nil, "the patch names a path that is too long", nil
	}
	changes, err = tree.FromEdits(ctx, p.Cache.Store, edits)
	return changes, "", err
}
