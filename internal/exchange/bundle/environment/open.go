package environment

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/archive"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/task"
)

// Is reports whether path claims to be a package, or an archive of one.
func Is(ctx context.Context, path string) bool {
	if disk.Has(path, FileName) || disk.Has(path, ManifestFile) {
		return true
	}
	return errors.Is(archive.Walk(ctx, path, func(e archive.Entry, _ io.Reader) error {
		if e.Path == ManifestFile {
			return fs.SkipAll
		}
		return nil
	}), fs.SkipAll)
}

// unpack returns path if that is a folder, and else a new temporary one with the archive's files.
func unpack(ctx context.Context, path string) (dir string, temporary bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", false, bundle.CannotRead(NoPackage, path, err)
	}
	if info.IsDir() {
		return path, false, nil
	}
	if dir, err = os.MkdirTemp("", "trvs-package-"); err != nil {
		return "", false, err
	}
	if err = archive.Extract(ctx, path, dir); err == nil {
		return dir, true, nil
	}
	_ = disk.RemoveAll(dir)
	if code := fault.CodeOf(err); code != "" {
		err = bundle.Recode("BUNDLE_"+code, path, err)
	}
	return "", false, err
}

// shownAs makes an error about the files in dir speak of name, since dir will be gone.
func shownAs(err error, dir, name string) error {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		f.Msg, f.Next = strings.ReplaceAll(f.Msg, dir, name), strings.ReplaceAll(f.Next, dir, name)
	}
	return err
}

// Open checks the package in a folder or an archive. The caller must Close it.
// Files that its manifest does not list are ignored, since no episode sees them.
func Open(ctx context.Context, path string, engine Engine) (*Package, error) {
	dir, temporary, err := unpack(ctx, path)
	if err != nil {
		return nil, err
	}
	p, err := open(ctx, dir, engine)
	if err != nil {
		(&Package{Dir: dir, unpacked: temporary}).Close()
		return nil, shownAs(err, dir, path)
	}
	p.unpacked = temporary
	return p, nil
}

func open(ctx context.Context, dir string, engine Engine) (*Package, error) {
	if !disk.Has(dir, FileName) {
		return nil, fault.New(envMissing, "%s has no %s", dir, FileName).Then("make a package from a source with trvs pack")
	}
	p, err := reopen(ctx, dir, engine, envMalformed)
	if err != nil || !disk.Has(dir, ManifestFile) {
		return p, err
	}
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	return p, cmp.Or(m.checkTree(ctx, dir, tolerance{extras: true}), p.matches(m))
}

func (p *Package) matches(m *manifest) error {
	if m.EnvID == p.EnvID {
		return nil
	}
	return p.doc.Refuse(bundleEnvMismatch, "it gives %q, and %s names %.100q", p.EnvID, ManifestFile, m.EnvID).Then(repack)
}

// Close removes what was unpacked. Tasks that were admitted stay usable.
func (p *Package) Close() {
	if p.unpacked {
		_ = disk.RemoveAll(p.Dir)
	}
}

// Split is the tasks of one split, sorted by id.
type Split struct {
	*Package
	Name   string
	Format *bundle.Format
	Tasks  []Task
}

// Task is one task of a split. If it cannot be admitted, Task is nil and Err says why.
type Task struct {
	ID   string
	Doc  bundle.Document
	Task *task.Task
	Err  error
}

// Admit admits the subject and a split's tasks, whose evidence f then writes.
func (p *Package) Admit(ctx context.Context, f *bundle.Format, split string) (*Split, error) {
	if p.Substrate != bundle.Repository {
		return nil, p.doc.Refuse(substrateNotEvaluable, "its subject is a world, on which no agent can be run").Then("use a package of a repository")
	}
	ids, known := p.Splits[split]
	switch names := strings.Join(slices.Sorted(maps.Keys(p.Splits)), ", "); {
	case !known && split == "":
		return nil, fault.New(splitUnknown, "no split is named").Then("add --split with one of: %s", names)
	case !known:
		return nil, fault.New(splitUnknown, "the package has no split %q", split).Then("use one of: %s", names)
	case len(ids) == 0:
		return nil, fault.New(splitEmpty, "the split %q has no tasks", split).Then("use one of: %s", names)
	}
	subject, err := bundle.AdmitSubject(ctx, f.Store, p.snapshot, p.root)
	if err != nil {
		return nil, err
	}
	s := &Split{Package: p, Name: split, Format: f}
	for _, id := range ids {
		t := Task{ID: id, Doc: p.tasks[id]}
		if t.Task, t.Err = f.Admit(t.Doc, p.rewards[t.Doc.Field("reward_id").Str()], subject); t.Err == nil {
			t.Task.Name, t.Task.Private = t.Label(), []string{disk.Real(p.Dir)}
		}
		s.Tasks = append(s.Tasks, t)
	}
	return s, nil
}

// Label names a task for people. Labels sort as ids do.
func (t Task) Label() string { return table.ShortID(t.ID) + " " + filepath.Base(t.Doc.Path) }
