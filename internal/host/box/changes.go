package box

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// Limits of a changeset, besides [tree.MaxChangedFile]. Past them the largest
// files are left out, so that a command that fills its disk is still scored.
const (
	// MaxChangedBytes limits the size of a changeset. The largest files are left out and named, and an edited one then counts as deleted.
	MaxChangedBytes = 1 << 30
	// MaxNewFiles limits the new files of a changeset. Those of the fullest new folder are left out and named.
	MaxNewFiles = 100_000
)

// Changes stores how the workspace differs from what the box started with, less
// .git and the new files that are ignored and untracked.
func (b *Box) Changes(ctx context.Context, into store.Writer) (tree.Changeset, LeftOut, error) {
	var left LeftOut
	modes, err := b.modes(ctx, into)
	if err != nil {
		return nil, left, err
	}
	found, err := b.differences(ctx, &left)
	if err != nil {
		return nil, left, err
	}
	changes, room := make(tree.Changeset, 0, len(found)), int64(MaxChangedBytes)
	for _, d := range b.byPriority(found) {
		e, n := tree.Entry{Path: d.Path, Kind: d.After.Kind}, size(d.After)
		if room -= n; n > tree.MaxChangedFile || room < 0 {
			left.pastLimit(d.Path)
			if e.Kind = tree.Gone; d.Before.Kind == tree.Gone {
				continue
			}
		}
		if e.Kind != tree.Gone {
			if err := put(ctx, into, d.After, &e); err != nil {
				return nil, left, err
			}
		}
		changes = append(changes, e)
	}
	return append(changes, modes...).Sorted(), left, nil
}

func (b *Box) differences(ctx context.Context, left *LeftOut) ([]stack.Difference, error) {
	before, err := b.start.Lookup(b.Folder(runner.Work))
	if err != nil {
		return nil, err
	}
	after, err := b.Files().Lookup(b.Folder(runner.Work))
	if err != nil {
		return nil, err
	}
	found, ignored, err := b.compare(ctx, before.Dir, after.Dir, b.tracked, left)
	if err != nil {
		return nil, err
	}
	if moved := movedAmong(ignored, found, after.Dir); len(moved) > 0 {
		*left = LeftOut{}
		found, _, err = b.compare(ctx, before.Dir, after.Dir, slices.Concat(b.tracked, moved), left)
	}
	return found, err
}

// compare also returns all the ignored paths that differ.
func (b *Box) compare(ctx context.Context, before, after stack.Stack, tracked []string, left *LeftOut) (found []stack.Difference, allIgnored []string, err error) {
	skip, rules := b.skipping(), b.ignoring(ctx, before, after, tracked)
	created := newFiles{byFolder: map[string][]stack.Difference{}, left: left}
	wanted := newFiles{byFolder: map[string][]stack.Difference{}, left: left}
	// An ignored path is searched only until it is seen to differ. These are the last such, with a final slash if a folder.
	var ignored, named string
	within := func(path string) bool {
		return path == ignored || strings.HasSuffix(ignored, "/") && strings.HasPrefix(path, ignored)
	}
	counts := func(path string) bool {
		if within(path) && named != ignored {
			named, allIgnored = ignored, append(allIgnored, ignored)
			left.Ignored.Add(named)
		}
		return !within(path)
	}
	err = stack.Comparison{
		Skip: func(path string, isDir bool) (bool, error) {
			if skip(path) || within(path) {
				return skip(path) || named == ignored, nil
			}
			is, err := rules.ignores(ctx, path, isDir)
			if is && isDir {
				ignored = path + "/"
			} else if is {
				ignored = path
			}
			return false, err
		},
		TooLong: func(path string) {
			if counts(path) {
				left.pastLimit(path)
			}
		},
		Special: func(path string) {
			if b.spec.scope() != OfAll && !within(path) {
				left.Special.Add(path)
			}
		},
		Found: func(d stack.Difference) {
			switch {
			case !counts(d.Path):
			case d.Before.Kind == tree.Gone && b.wants(d):
				wanted.add(d)
			case d.Before.Kind == tree.Gone:
				created.add(d)
			default:
				found = append(found, d)
			}
		},
	}.Run(ctx, before, after)
	return slices.Concat(found, created.kept(), wanted.kept()), allIgnored, err
}

// byPriority puts the wanted files ahead of the others, and among each the smallest first.
func (b *Box) byPriority(found []stack.Difference) []stack.Difference {
	slices.SortStableFunc(found, func(x, y stack.Difference) int { return cmp.Compare(size(x.After), size(y.After)) })
	others := slices.DeleteFunc(slices.Clone(found), b.wants)
	return append(slices.DeleteFunc(found, func(d stack.Difference) bool { return !b.wants(d) }), others...)
}

func (b *Box) wants(d stack.Difference) bool {
	s := b.spec.System
	return s != nil && slices.ContainsFunc(s.Wanted, func(path string) bool { return strings.HasPrefix(d.Path+"/", path+"/") })
}

// newFiles holds new files to [MaxNewFiles]. They are taken from the new folder
// that has most, so that an installed package does not crowd out a source file.
type newFiles struct {
	byFolder map[string][]stack.Difference
	count    int
	left     *LeftOut
}

func (n *newFiles) add(d stack.Difference) {
	n.byFolder[d.NewFolder] = append(n.byFolder[d.NewFolder], d)
	if n.count++; n.count == 2*MaxNewFiles {
		n.trim()
	}
}

func (n *newFiles) trim() {
	for _, folder := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(n.byFolder))), func(x, y string) int {
		return cmp.Compare(len(n.byFolder[y]), len(n.byFolder[x]))
	}) {
		files := n.byFolder[folder]
		keep := len(files) - min(len(files), max(0, n.count-MaxNewFiles))
		for _, d := range files[keep:] {
			n.left.pastLimit(d.Path)
		}
		if n.byFolder[folder], n.count = files[:keep], n.count-len(files)+keep; keep == 0 {
			delete(n.byFolder, folder)
		}
	}
}

func (n *newFiles) kept() (files []stack.Difference) {
	n.trim()
	for _, folder := range slices.Sorted(maps.Keys(n.byFolder)) {
		files = append(files, n.byFolder[folder]...)
	}
	return files
}

func size(n stack.Node) int64 {
	if n.Info == nil {
		return 0
	}
	return n.Info.Size()
}

func put(ctx context.Context, into store.Writer, n stack.Node, e *tree.Entry) error {
	content, err := n.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	e.Digest, e.Size, err = into.Put(ctx, content)
	return err
}
