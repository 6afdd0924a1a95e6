package box

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// Layer is a recipe for files that many boxes share. It is followed only when
// the cache lacks the result.
type Layer struct {
	Kind string        // for people who list the cache
	Key  digest.Digest // names all that Make depends on, besides Over
	Over Spec          // the box that Make is given
	Make func(context.Context, *Box) error
	Keep []string // which folders of that box are the layer
}

// key covers the root, because what commands build often holds its own path.
func (l *Layer) key(root string) digest.Digest {
	parts := []string{"layer.v1", l.Kind, l.Key.String(), root, l.Over.subjectKey().String(), strconv.FormatBool(l.Over.Copy)}
	if s := l.Over.System; s != nil {
		parts = append(parts, s.key())
	}
	for _, below := range l.Over.Layers {
		parts = append(parts, below.key(root).String())
	}
	return digest.OfParts(parts...)
}

func (p Spec) subjectKey() digest.Digest {
	if p.Subject == nil {
		return digest.Digest{}
	}
	parts := []string{"subject.v1", p.Subject.Root.String(), strconv.FormatBool(p.Git)}
	if p.Git && p.Tag != "" {
		parts = append(parts, p.Tag)
	}
	return digest.OfParts(parts...)
}

// layers returns the spec's folders, topmost first. It uses b to make those that are missing.
func (b *Box) layers(ctx context.Context, spec Spec) (stack.Stack, error) {
	var dirs stack.Stack
	if spec.Subject != nil && spec.scope() == OfSubject {
		dir, err := b.cache.Layer(ctx, spec.subjectKey(), cache.Label{Kind: "subject", Of: spec.Name},
			func(dir string) error { return laySubject(ctx, spec, dir) })
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	for _, l := range slices.Concat(spec.ownSubject(), spec.Layers) {
		dir, err := b.cache.Layer(ctx, l.key(b.Path()), cache.Label{Kind: l.Kind, Of: l.Over.Name},
			func(dir string) error { return b.make(ctx, l, dir) })
		if err != nil {
			return nil, err
		}
		if !b.runner.Can().StackLayers && l.Over.subjectKey() == spec.subjectKey() {
			// It was made in a copy of all below, and has no other way to show a deletion.
			dirs = nil
		}
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return append(dirs, spec.System.layers()...), nil
}

func (b *Box) make(ctx context.Context, l *Layer, dir string) error {
	if err := b.fill(ctx, l.Over); err != nil {
		return err
	}
	if err := l.Make(ctx, b); err != nil {
		return err
	}
	if err := tree.Mkdir(dir); err != nil {
		return err
	}
	keep := l.Keep
	if l.Over.System != nil {
		keep = append(slices.Clone(keep), runner.System)
	}
	for _, name := range keep {
		made, err := b.Files().Mkdirs(name)
		if err != nil {
			return err
		}
		if err := owner.Rename(made[0], filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func laySubject(ctx context.Context, spec Spec, dir string) error {
	work := filepath.Join(dir, runner.Work)
	for _, d := range []string{dir, work} {
		if err := tree.Mkdir(d); err != nil {
			return err
		}
	}
	if !spec.Git {
		return spec.Subject.Lay(ctx, work)
	}
	// The repository comes first, so that a tree with a .git of its own fails to lay out.
	repo, err := initRepo(work)
	if err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return spec.Subject.Lay(ctx, work) })
	both.Go(func() error { return commit(ctx, repo, spec.Subject, spec.Tag) })
	if err := both.Wait(); err != nil {
		return err
	}
	return index(ctx, repo)
}

// Cached reports whether the layer has been made, for a runner that stacks layers.
func (l *Layer) Cached(r runner.Runner, c *cache.Cache) bool {
	return c.HasLayer(l.key(r.Root(runner.Site{})))
}
