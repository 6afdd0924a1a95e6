package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// This file is about tests that the task's script applies as a patch, as SWE-bench's do. A patch often
// adds no assertion, so decoys go into the whole files that it leaves, and its hunks are then written anew.

// testPatch is a file among the tests' own that holds a patch.
type testPatch struct {
	entry tree.Entry
	text  string
	files []patchedFile
}

type patchedFile struct {
	patch.Span
	before *patch.File
	after  string
}

// findTestPatch returns the first, or nil. One that does not apply exactly gives nil too, and its added lines then take the decoys.
func (t *Tests) findTestPatch(ctx context.Context, hidden map[string]tree.Entry) (*testPatch, error) {
	for _, name := range slices.Sorted(maps.Keys(hidden)) {
		if t.spec.Format != task.MarkedLog || !strings.HasPrefix(name, imageTests) {
			continue
		}
		text, err := t.readText(ctx, hidden[name])
		if err != nil {
			return nil, err
		}
		p, subject := &testPatch{entry: hidden[name], text: text}, t.stage.Subject.Source(ctx)
		for _, span := range patch.Embedded(text) {
			edits, err := patch.ApplyPrefixed(subject, []byte(text[span.Start:span.End]))
			if err != nil && !patch.Refused(err) {
				return nil, err
			} else if err != nil || len(edits) != 1 || edits[0].File == nil {
				return nil, nil
			}
			f := patchedFile{Span: span, after: string(edits[0].File.Data)}
			if before, ok, err := subject.File(span.Path); err != nil {
				return nil, err
			} else if ok {
				f.before = &before
			}
			p.files = append(p.files, f)
		}
		if len(p.files) > 0 {
			return p, nil
		}
	}
	return nil, nil
}

// siftPatched gives s the files that a patch of tests leaves, and reports whether any may hold a test.
func (t *Tests) siftPatched(ctx context.Context, s *sieve, hidden map[string]tree.Entry) (bool, error) {
	p, err := t.findTestPatch(ctx, hidden)
	if p == nil {
		return false, err
	}
	for _, f := range p.files {
		e, err := t.withText(ctx, tree.Entry{Path: f.Path, Kind: tree.File}, f.after)
		if err == nil && mayBeTest(e) {
			err = t.sift(ctx, s, e, decoy.File{Hidden: true})
		}
		if err != nil {
			return false, err
		}
	}
	return len(s.hidden) > 0, nil
}

// layPatched is [Tests.layDecoys] for decoys in such files, and reports whether the task's are.
// A run with no decoys gets the patch as it is.
func (t *Tests) layPatched(ctx context.Context, b *box.Box, hidden map[string]tree.Entry) (bool, error) {
	first := t.controls.Decoys[0][0]
	if _, isFile := hidden[first.Path]; isFile || !first.Hidden {
		return false, nil
	}
	p, err := t.findTestPatch(ctx, hidden)
	if p == nil {
		return false, err
	}
	for _, f := range slices.Backward(p.files) {
		edits := t.decoys.Edits(f.Path)
		if len(edits) == 0 {
			continue
		}
		hunks, err := patch.Hunks(f.Path, f.before, decoy.Apply(f.after, edits))
		if err != nil {
			return false, err
		}
		p.text = p.text[:f.Start] + cmp.Or(hunks, p.text[f.Start:f.End]) + p.text[f.End:]
	}
	e, err := t.withText(ctx, p.entry, p.text)
	if err != nil {
		return false, err
	}
	e.Path = runner.System + e.Path
	return true, t.stage.RewriteTestFiles(ctx, b, tree.Changeset{e})
}
