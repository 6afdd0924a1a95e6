package suite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/archive"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
)

// Objects are the blobs of a bundle. Its zero value is not ready; see [NewObjects].
type Objects struct {
	// sizes has -1 where nothing has stated a size.
	sizes   map[digest.Digest]int64
	folders map[digest.Digest]bool
}

// NewObjects returns an empty set.
func NewObjects() *Objects { return &Objects{map[digest.Digest]int64{}, map[digest.Digest]bool{}} }

// ObjectPath returns where a bundle keeps a blob.
func ObjectPath(d digest.Digest) string { return store.NewDir(evidence.ObjectsDir).File(d) }

// Has reports whether d is in the set.
func (o *Objects) Has(d digest.Digest) bool {
	_, ok := o.sizes[d]
	return ok
}

// Sorted returns the set in the order of its paths.
func (o *Objects) Sorted() []digest.Digest {
	return slices.SortedFunc(maps.Keys(o.sizes), func(a, b digest.Digest) int { return slices.Compare(a[:], b[:]) })
}

// Add adds a task's document and all that it names: for the public, less its hidden tests, plan and solution.
func (o *Objects) Add(ctx context.Context, t *task.Task, public bool, entry BundledTask) error {
	o.sizes[t.Document().Digest()] = -1
	if public {
		t = &task.Task{Spec: t.Spec, Blobs: t.Blobs}
		if t.Solution, t.Evaluator = nil, (digest.Digest{}); t.Tests != nil {
			t.Tests = new(task.Tests)
		}
	}
	walk := t.Closure
	if entry.SubjectWithheld {
		walk = t.Attachments
	}
	return walk(ctx, func(e tree.Entry) error {
		if e.Kind == tree.Dir && o.folders[e.Digest] {
			return fs.SkipDir
		} else if e.Kind == tree.Dir {
			o.folders[e.Digest] = true
		}
		if e.Size >= 0 || !o.Has(e.Digest) {
			o.sizes[e.Digest] = e.Size
		}
		return ctx.Err()
	})
}

// held reads only what a bundle brought, so that none can lean on, or reach into, what else a store has.
type held struct {
	*Objects
	from store.Reader
	path string
}

func (h held) missing(d digest.Digest) error {
	return damagedBundle(h.path, "%s is missing", ObjectPath(d))
}

func (h held) Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	if !h.Has(d) {
		return nil, h.missing(d)
	}
	return h.from.Open(ctx, d)
}

// Unpack checks that a bundle holds exactly what its tasks name, and returns
// that. The blobs go to into; with none, which suits only a folder, they are read in place.
func (s *Suite) Unpack(ctx context.Context, into store.Store) (*Objects, error) {
	have, need := held{NewObjects(), into, s.Dir}, NewObjects()
	if into == nil {
		have.from = store.NewDir(path.Join(s.Dir, evidence.ObjectsDir))
	}
	err := s.walk(ctx, func(name string, content io.Reader) error { return have.take(ctx, name, content, into) })
	for _, bundled := range s.Bundle.Tasks {
		if err != nil || bundled.Withheld {
			continue
		}
		var t *task.Task
		if t, err = s.bundled(ctx, have, bundled); err == nil {
			err = need.Add(ctx, t, s.Bundle.Public, bundled)
		}
	}
	if code := fault.CodeOf(err); code == archive.Unreadable || code == archive.Unsafe {
		return nil, damagedBundle(s.Dir, "%w", err)
	} else if err != nil {
		return nil, err
	}
	for _, d := range need.Sorted() {
		if !have.Has(d) {
			return nil, have.missing(d)
		} else if size := need.sizes[d]; size >= 0 && size != have.sizes[d] {
			return nil, damagedBundle(s.Dir, "%s does not have the size that a task gives it", ObjectPath(d))
		}
	}
	for _, d := range have.Sorted() {
		if !need.Has(d) {
			return nil, damagedBundle(s.Dir, "no task names %s", ObjectPath(d))
		}
	}
	return need, nil
}

func (h held) take(ctx context.Context, name string, content io.Reader, into store.Writer) (err error) {
	if name == BundleFile || path.Base(name) == ".DS_Store" {
		return nil
	}
	want, err := digest.ParseHex(strings.ReplaceAll(strings.TrimPrefix(name, evidence.ObjectsDir), "/", ""))
	if err != nil || name != ObjectPath(want) {
		return fault.New(BundleDamaged, "%s: %.200q is no part of the bundle", h.path, name).Then("move that file elsewhere")
	}
	got, size, err := cmp.Or[store.Writer](into, store.Discard{}).Put(ctx, content)
	h.sizes[want] = size
	if err == nil && got != want {
		return damagedBundle(h.path, "%s was changed: its bytes do not give the digest in its name", name)
	}
	return err
}

// walk visits each file of a bundle, in either form.
func (s *Suite) walk(ctx context.Context, visit func(name string, content io.Reader) error) error {
	if isFile(s.Dir) {
		return archive.Walk(ctx, s.Dir, func(e archive.Entry, content io.Reader) error { return visit(e.Path, content) })
	}
	return fs.WalkDir(os.DirFS(s.Dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil || e.IsDir() {
			return err
		} else if !e.Type().IsRegular() {
			return damagedBundle(s.Dir, "%.200q is a link or a special file", name)
		}
		f, _, err := disk.Open(s.Dir + "/" + name)
		if err != nil {
			return err
		}
		defer f.Close()
		return visit(name, f)
	})
}

func (s *Suite) bundled(ctx context.Context, blobs store.Reader, b BundledTask) (*task.Task, error) {
	d, err := digest.ParseHex(strings.TrimPrefix(b.ID, "task-"))
	if err != nil {
		return nil, damagedBundle(s.Dir, "the id of the task %q is malformed", b.Name)
	}
	t, err := task.Read(ctx, blobs, d)
	if err != nil {
		return nil, err
	} else if t.ID != b.ID {
		return nil, damagedBundle(s.Dir, "the task %q does not give its id", b.Name)
	}
	t.Name, t.Family, t.Origin, t.Confined, t.ImageSource = b.Name, b.Family, b.Origin, b.Confined, b.Image
	t.Flags, t.OtherImages = fair.Sorted(b.Flags), b.OtherImages
	return t, nil
}

// admitBundle is [Suite.Admit] for a bundle.
func (s *Suite) admitBundle(ctx context.Context, c *cache.Cache, names, outputs []string) (tasks []*task.Task, err error) {
	if s.Bundle.Public {
		return nil, fault.New(BundlePublic, "%s is a public bundle: it has only the digests of its hidden tests and solutions, so nothing can be scored", s.Dir).
			Then("get the full bundle; trvs verify-bundle FULL --against %s shows that it is the same suite", s.Dir)
	}
	if s.unpacked.Load() != c {
		if _, err := s.Unpack(ctx, c.Store); err != nil {
			return nil, err
		}
		s.unpacked.Store(c)
	}
	private := []string{c.Dir}
	for _, path := range append([]string{s.Dir}, outputs...) {
		if path != "" {
			private = append(private, disk.Real(path))
		}
	}
	if err := Known(names, s.Names, "the command"); err != nil {
		return nil, err
	}
	for _, name := range names {
		i, _ := slices.BinarySearch(s.Names, name)
		t, err := s.bundled(ctx, c.Store, s.Bundle.Tasks[i])
		if err != nil {
			return nil, err
		}
		t.Private, tasks = private, append(tasks, t)
	}
	return tasks, nil
}
