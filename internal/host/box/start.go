package box

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// Start is what the box held when it was opened. It must not be edited.
func (b *Box) Start() stack.Stack { return b.start }

// Differences lists the files and links at which after differs from before, less the paths that skip names.
func Differences(ctx context.Context, before, after stack.Stack, skip func(path string) bool) (found []stack.Difference, err error) {
	err = stack.Comparison{
		Skip:    func(path string, _ bool) (bool, error) { return skip(path), nil },
		Found:   func(d stack.Difference) { found = append(found, d) },
		TooLong: func(string) {},
	}.Run(ctx, before, after)
	return found, err
}

// Revert undoes differences in the stack that was their later side. The folders that it empties go too.
func Revert(ctx context.Context, files stack.Stack, differences []stack.Difference) error {
	var gone tree.Changeset
	for _, d := range differences {
		if d.Before.Kind == tree.Gone {
			gone = append(gone, tree.Entry{Path: d.Path, Kind: tree.Gone})
		}
	}
	// These go first, since one may stand in the place of a folder that comes back.
	if err := files.Apply(ctx, nil, gone); err != nil {
		return err
	}
	for _, d := range differences {
		if d.Before.Kind == tree.Gone {
			continue
		}
		if err := files.Copy(d.Before, d.Path); err != nil {
			return err
		}
	}
	return nil
}

// Reset makes files show what before does, but for the paths that skip names.
func Reset(ctx context.Context, before, files stack.Stack, skip func(path string) bool) error {
	var added []string // each folder ahead of its contents
	differences, err := Differences(ctx, before, files, func(path string) bool {
		if was, err := before.Lookup(path); err == nil && was.Info == nil && !skip(path) {
			added = append(added, path)
		}
		return skip(path)
	})
	if err := cmp.Or(err, Revert(ctx, files, differences)); err != nil {
		return err
	}
	for _, path := range slices.Backward(added) {
		n, err := files.Lookup(path)
		if err == nil && n.Kind == tree.Dir && n.Dir.Walk("", func(string, stack.Node) error { return fs.SkipAll }) == nil {
			err = files.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
