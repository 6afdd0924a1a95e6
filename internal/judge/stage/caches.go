package stage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
)

// buildCaches keeps the [lang.BuildCache] of each compiled language that a task uses.
type buildCaches struct {
	stage     *Stage
	languages []*lang.Language
}

// Warm returns a layer that keeps the build caches that build fills, or nil
// where there is nothing to gain. key names all that build depends on, besides
// the subject, setup and the warm layers that it lies over.
func (s *Stage) Warm(kind string, key digest.Digest, build func(context.Context, *box.Box) error, over ...*box.Layer) *box.Layer {
	if !s.Runner.Can().StackLayers || len(s.caches.languages) == 0 {
		return nil
	}
	return s.caches.layer(kind, key, s.under(over), build)
}

func (c buildCaches) layer(kind string, key digest.Digest, over box.Spec, build func(context.Context, *box.Box) error) *box.Layer {
	return &box.Layer{
		Kind: kind, Over: over, Keep: []string{runner.Cache},
		Key: digest.OfParts(key.String(), c.stage.Machine.Fingerprint().String()),
		Make: func(ctx context.Context, b *box.Box) error {
			if err := c.stage.system.prepare(b); err != nil {
				return err
			}
			if err := build(ctx, b); err != nil {
				return err
			}
			return c.postdate(b)
		},
	}
}

// prebuilt returns the layers of standard libraries that go below setup, and those that go above it.
func (c buildCaches) prebuilt(ctx context.Context) (below, above []*box.Layer, err error) {
	for _, l := range c.languages {
		if len(l.Cache.Prebuilt) == 0 {
			continue
		}
		used, err := c.imported(ctx, l)
		if err != nil {
			return nil, nil, err
		}
		var layers []*box.Layer
		for i, part := range l.Cache.Prebuilt {
			var key digest.Digest
			if i > 0 {
				key = digest.OfParts(part.Imports...)
			}
			if used[i] == 1 {
				layers = append(layers, c.layer(l.Name+" builds", key, box.Spec{Name: "all tasks", Layers: slices.Clone(layers)}, c.compile(part)))
			}
		}
		below, above = append(below, layers[0]), append(above, layers[1:]...)
	}
	return below, above, nil
}

// dependencies returns the layers in which the subject's dependencies are compiled. They are made over
// the given layers and no file of the subject, so that its other revisions share them.
func (c buildCaches) dependencies(ctx context.Context, over []*box.Layer) (layers []*box.Layer, err error) {
	s := c.stage
	for _, l := range c.languages {
		if l.Cache.Dependencies == nil {
			continue
		}
		var part lang.Prebuilt
		key := digest.OfParts("dependencies", l.Name, s.Subject.Root.String())
		if data, ok := s.Cache.Recall(key); !ok || json.Unmarshal(data, &part) != nil {
			files, err := s.Subject.Index(ctx)
			if err != nil {
				return nil, err
			}
			if part = l.Cache.Dependencies(files); files.Err != nil {
				return nil, files.Err
			}
			if data, err := json.Marshal(part); err == nil {
				s.Cache.Remember(key, data)
			}
		}
		if len(part.Run) > 0 {
			layers = append(layers, c.layer("dependency builds", digest.OfParts(fmt.Sprint(part.Run, part.Files)), box.Spec{Name: s.Task.Name, Layers: over}, c.compile(part)))
		}
	}
	return layers, nil
}

func (c buildCaches) compile(part lang.Prebuilt) func(context.Context, *box.Box) error {
	return func(ctx context.Context, b *box.Box) error {
		c.stage.Say("compiling " + part.What + ", once")
		for name, content := range part.Files {
			if err := b.Files().WriteFile(runner.Work+"/"+name, []byte(content)); err != nil {
				return err
			}
		}
		return tryRun(ctx, b, c.stage.Command(b, part.Run, agent.Disabled, tenMinutes))
	}
}

// imported has a 1 for each prebuilt part that the subject uses. A wrong guess only costs time.
func (c buildCaches) imported(ctx context.Context, l *lang.Language) ([]byte, error) {
	s, parts := c.stage, l.Cache.Prebuilt
	key := digest.OfParts(fmt.Sprint(parts), s.Subject.Root.String())
	if used, ok := s.Cache.Recall(key); ok && len(used) == len(parts) && used[0] == 1 {
		return used, nil
	}
	used := make([]byte, len(parts))
	used[0] = 1
	err := s.Subject.Walk(ctx, "", func(e tree.Entry) error {
		if !l.Owns(e.Path) || !slices.Contains(used, 0) {
			return nil
		}
		source, err := tree.Text(ctx, s.Blobs, e)
		for i, part := range parts {
			if slices.ContainsFunc(part.Imports, func(name string) bool { return strings.Contains(source, `"`+name+`"`) }) {
				used[i] = 1
			}
		}
		return err
	})
	if err == nil {
		s.Cache.Remember(key, used)
	}
	return used, err
}

// stamp writes each cache's stamps into a box. A cache that boxes share gets only those that it lacks.
func (c buildCaches) stamp(b *box.Box) (err error) {
	for _, l := range c.languages {
		if l.Cache.Stamps == nil {
			continue
		}
		for name, text := range l.Cache.Stamps(time.Now()) {
			shared := filepath.Join(c.stage.Cache.Shared(), l.Cache.Dir, name)
			if c.stage.Runner.Can().HideMachine {
				err = cmp.Or(err, b.Files().WriteFile(path.Join(runner.Cache, l.Cache.Dir, name), []byte(text)))
			} else if _, missing := os.Stat(shared); missing != nil {
				err = cmp.Or(err, os.MkdirAll(filepath.Dir(shared), 0o700), disk.WriteFile(shared, []byte(text)))
			}
		}
	}
	return err
}

// touched returns the folders of a box whose entries a compiler dates as it uses them.
func touched() (dirs []string) {
	for _, l := range lang.All() {
		if l.Cache != nil && l.Cache.Touches {
			dirs = append(dirs, runner.Cache+"/"+l.Cache.Dir)
		}
	}
	return dirs
}

// postdate dates such entries in the future, so that the layer's files are never copied up.
func (buildCaches) postdate(b *box.Box) error {
	future := time.Now().AddDate(10, 0, 0)
	for _, name := range touched() {
		dir, err := b.Files()[:1].Lookup(name)
		if err == nil {
			err = dir.Dir.Walk("", func(_ string, n stack.Node) error {
				if !n.Regular() {
					return nil
				}
				return owner.Chtimes(n.Path, future)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const tenMinutes = 600

// tryRun runs a command that only saves later ones time, so its failure is none of ours.
func tryRun(ctx context.Context, b *box.Box, cmd runner.Command) error {
	if _, err := b.Run(ctx, cmd); fault.CodeOf(err) != runner.CannotStart {
		return err
	}
	return nil
}
