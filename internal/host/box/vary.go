package box

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/gitindex"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// InChanges returns the path that a changeset has for one that starts where commands do.
func (b *Box) InChanges(name string) string {
	if b.spec.scope() != OfAll {
		return name
	}
	return strings.TrimPrefix(path.Join(b.spec.System.Dir, name), "/")
}

// Peek returns the kind of a path that starts where commands do, and the bytes of a file or a link. What cannot be read is empty.
func (b *Box) Peek(name string) (tree.Kind, []byte) {
	n, err := b.Files().Lookup(path.Join(b.Folder(runner.Work), b.InChanges(name)))
	if err != nil || n.Kind == tree.Gone || n.Kind == tree.Dir {
		return n.Kind, nil
	}
	r, err := n.Open()
	if err != nil {
		return n.Kind, nil
	}
	defer r.Close()
	content, _ := io.ReadAll(io.LimitReader(r, tree.MaxChangedFile))
	return n.Kind, content
}

// Vary takes paths out of the workspace and lays files in it, as if the subject had been so:
// its one commit is made again, so git shows no change and cannot show what was taken out.
func (b *Box) Vary(ctx context.Context, without []string, laid tree.Changeset, blobs store.Reader) error {
	work, err := b.Files().Mkdirs(path.Join(b.Folder(runner.Work), b.InChanges("")))
	if err != nil {
		return err
	}
	for _, name := range without {
		if err := work.Remove(name); err != nil {
			return err
		}
	}
	if err := work.Apply(ctx, blobs, laid); err != nil {
		return err
	}
	repo, err := work.Child(".git")
	if err != nil || repo.Kind != tree.Dir {
		return err
	}
	replaced := xslices.Set(slices.Concat(without, laid.Paths()))
	if b.spec.scope() == OfAll { // the repository is the image's, and its history is a part of the task
		return cmp.Or(exclude(work, laid.Paths()), b.assumeUnchanged(ctx, work, replaced))
	}
	files, err := b.spec.Subject.Files(ctx, "", func(name string) bool { return !tree.Under(replaced, name) })
	if err != nil {
		return err
	}
	listings := new(store.Memory)
	root, err := tree.Build(ctx, listings, append(files, laid...))
	if err != nil {
		return err
	}
	return b.commitAgain(ctx, work, tree.Open(store.Chain{listings, blobs, b.spec.Subject.Blobs}, root))
}

// exclude has git ignore some new files.
func exclude(work stack.Stack, paths []string) error {
	const file = ".git/info/exclude"
	literal := strings.NewReplacer(`\`, `\\`, "[", `\[`, "*", `\*`, "?", `\?`, " ", `\ `, "\n", "?")
	rules, _ := work.ReadFile(file, tree.MaxText)
	for _, name := range paths {
		rules = append(rules, "\n/"+literal.Replace(name)+"\n"...)
	}
	return work.WriteFile(file, rules)
}

// assumeUnchanged marks the tracked files under some paths, so that git neither shows nor commits their change. The index may
// reach the tests, where skip-worktree would fail a git checkout of such a file.
// An index that git cannot read apart from its repository, such as a split one, is left as it is.
func (b *Box) assumeUnchanged(ctx context.Context, work stack.Stack, under map[string]bool) error {
	index, _ := work.ReadFile(indexFile, gitindex.MaxBytes)
	var paths []byte
	for name := range gitindex.Paths(index) {
		if tree.Under(under, string(name)) {
			paths = append(append(paths, name...), 0)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	dir, err := stack.Stack{b.slot.Dir}.Fresh("index")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(dir[0]) }()
	repo, err := initRepo(dir[0])
	if err = cmp.Or(err, dir.WriteFile(indexFile, index)); err != nil {
		return err
	}
	if repo.Run(ctx, bytes.NewReader(paths), nil, "update-index", "--assume-unchanged", "-z", "--stdin") != nil {
		return ctx.Err()
	}
	if index, err = dir.ReadFile(indexFile, gitindex.MaxBytes); err != nil {
		return err
	}
	return work.WriteFile(indexFile, index)
}

// commitAgain puts a commit of subject in place of the workspace's own, and keeps the repository's settings.
// Git runs only in a repository of our making, since setup may have left anything in this one.
func (b *Box) commitAgain(ctx context.Context, work stack.Stack, subject *tree.Tree) error {
	dir, err := stack.Stack{b.slot.Dir}.Fresh("commit")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(dir[0]) }()
	repo, err := initRepo(dir[0])
	if err != nil {
		return err
	}
	if err := commit(ctx, repo, subject, b.spec.Tag); err != nil {
		return err
	}
	// The old index knows which files are unchanged, which spares each trial's git from reading them all.
	if index, err := work.ReadFile(indexFile, gitindex.MaxBytes); err != nil || dir.WriteFile(indexFile, index) != nil ||
		repo.Run(ctx, nil, nil, "read-tree", "--reset", "-i", "HEAD") != nil {
		if err := cmp.Or(dir.Remove(indexFile), repo.Run(ctx, nil, nil, "read-tree", "HEAD")); err != nil {
			return err
		}
	}
	if err := keepRefs(work, dir); err != nil {
		return err
	}
	for _, name := range []string{".git/logs", ".git/packed-refs", ".git/ORIG_HEAD"} {
		if err := work.Remove(name); err != nil {
			return err
		}
	}
	for _, name := range []string{".git/objects", ".git/refs"} {
		parent, err := work.Mkdirs(".git")
		if err != nil {
			return err
		}
		to, err := parent.Fresh(path.Base(name))
		if err != nil {
			return err
		}
		if err := (stack.Stack{filepath.Join(dir[0], name)}).CopyTo(ctx, to[0]); err != nil {
			return err
		}
		if err := work.ChownAll(name, b.User()); err != nil {
			return err
		}
	}
	for _, name := range []string{indexFile, ".git/HEAD"} {
		if err := work.Put(name, func(at string) error { return owner.Rename(filepath.Join(dir[0], name), at) }); err != nil {
			return err
		}
	}
	return nil
}

// keepRefs gives a new repository the tags and branches that named the commit of an old one.
func keepRefs(old, fresh stack.Stack) error {
	const main, longest = ".git/refs/heads/main", 100
	was, _ := old.ReadFile(main, longest)
	now, err := fresh.ReadFile(main, longest)
	if err != nil {
		return err
	}
	refs, err := old.Lookup(".git/refs")
	if err != nil {
		return err
	}
	return refs.Dir.Walk(".git/refs", func(name string, n stack.Node) error {
		if id, err := old.ReadFile(name, longest); err == nil && bytes.Equal(id, was) {
			return fresh.WriteFile(name, now)
		}
		return nil
	})
}
