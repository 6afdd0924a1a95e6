package box

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// SealFolder returns the subject that is a folder of an image: its files, less
// .git and those that are ignored and that its repository does not track.
func SealFolder(ctx context.Context, c *cache.Cache, s *System) (*tree.Tree, error) {
	key := digest.OfParts("image folder", s.Key.String(), s.Dir)
	if data, ok := c.Recall(key); ok {
		if root, err := digest.Parse(string(data)); err == nil {
			return tree.Open(c.Store, root), nil
		}
	}
	folder, err := s.Layers.Lookup(runner.System + s.Dir)
	if err != nil {
		return nil, err
	}
	tracked := pathSet{}
	if err := tracked.addIndex(folder.Dir); err != nil {
		return nil, err
	}
	var files []tree.Entry
	var walk func(dir string, in stack.Stack, state ignoreState) error
	walk = func(dir string, in stack.Stack, state ignoreState) error {
		if data, err := in.ReadFile(".gitignore", seal.MaxIgnoreFile); err == nil {
			state.rules = state.rules.With(dir, data)
		}
		return in.Walk(dir, func(path string, n stack.Node) (err error) {
			_, name := tree.Split(path)
			switch ignored := state.ignored || state.rules.Ignored(path, n.Kind == tree.Dir); {
			case name == ".git" || n.Kind == tree.Gone || ignored && !tracked[path]:
			case n.Kind == tree.Dir:
				err = walk(path, n.Dir, ignoreState{state.rules, ignored})
			default:
				files = append(files, tree.Entry{Path: path, Kind: n.Kind})
				err = put(ctx, c.Store, n, &files[len(files)-1])
			}
			if err != nil {
				return err
			}
			return fs.SkipDir
		})
	}
	if err := walk("", folder.Dir, ignoreState{}); err != nil {
		return nil, err
	}
	root, err := tree.Build(ctx, c.Store, files)
	if err != nil {
		return nil, err
	}
	c.Remember(key, []byte(root.String()))
	return tree.Open(c.Store, root), nil
}

// ForgetHistory puts a repository with one commit, of the spec's subject, in
// place of every .git in the workspace.
func (b *Box) ForgetHistory(ctx context.Context) error {
	work, err := b.Work()
	if err != nil {
		return err
	}
	err = work.Walk("", func(path string, _ stack.Node) error {
		if _, name := tree.Split(path); name != ".git" {
			return nil
		}
		if err := work.Remove(path); err != nil {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	// Git works apart, since the workspace may be another user's.
	apart, err := stack.Stack{b.slot.Dir}.Fresh("history")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(apart[0]) }()
	repo, err := initRepo(apart[0])
	if err != nil {
		return err
	}
	if err := commit(ctx, repo, b.spec.Subject, ""); err != nil {
		return err
	}
	if err := repo.Run(ctx, nil, nil, "read-tree", "HEAD"); err != nil {
		return err
	}
	at, err := work.Clear(".git")
	if err != nil {
		return err
	}
	// Git refuses a repository in a folder that is not its user's.
	return cmp.Or(owner.Rename(apart[0]+"/.git", at), stack.MakeOpaque(at), work.ChownAll(".git", b.User()), b.Files().Chown(b.Folder(runner.Work), b.User()))
}

// Before stores what the workspace held at the start, at the paths of changes.
// It is the part of an image that a diff of those changes needs.
func (b *Box) Before(ctx context.Context, changes tree.Changeset, into store.Writer) (tree.Changeset, error) {
	work, err := b.start.Lookup(b.Folder(runner.Work))
	if err != nil {
		return nil, err
	}
	var files tree.Changeset
	for _, change := range changes {
		n, err := work.Dir.Lookup(change.Path)
		if err != nil {
			return nil, err
		}
		if n.Kind == tree.Gone || n.Kind == tree.Dir || size(n) > tree.MaxChangedFile {
			continue
		}
		e := tree.Entry{Path: change.Path, Kind: n.Kind}
		if err := put(ctx, into, n, &e); err != nil {
			return nil, err
		}
		files = append(files, e)
	}
	return files, nil
}
