package task

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/need"
)

// Limits of the files that a task or an agent hands in, in bytes.
const (
	// MaxInstructions limits the size of a task's instructions_file.
	MaxInstructions = 4 << 20
	// MaxPatch limits the size of a solution's patch, or of one that an agent hands in.
	MaxPatch = 64 << 20
	// MaxResult limits the size of an agent's result file. A larger one counts as not written.
	MaxResult = 8 << 20
)

// Loader admits tasks from folders.
type Loader struct {
	Sealer *seal.Sealer
	Store  store.Store // the one that Sealer writes to
	// Defaults fill in the keys that a task leaves out.
	Defaults Keys
	// Leave is what no subject may hold, besides the task's own files.
	Leave seal.Filter
	// Images pins the images that tasks name.
	Images image.Store
	// Templates, if set, is shared by the tasks that are admitted together.
	Templates *need.Templates
	// Signals are those for which the calling program supplies verifiers. [reward] may name them.
	Signals []string
}

// ReadKeys reads the task.toml in dir, with no default applied.
func ReadKeys(dir string) (Keys, error) {
	name := filepath.Join(dir, FileName)
	data, err := disk.ReadFile(name, tomlfile.MaxBytes)
	if err != nil {
		refusal := fault.New(Missing, "cannot read the task: %w", err)
		if filepath.Base(dir) == FileName {
			return Keys{}, refusal.Then("name the task's folder, %s", filepath.Dir(dir))
		}
		if info, err := os.Stat(filepath.Join(dir, "tasks")); err == nil && info.IsDir() {
			return Keys{}, refusal.Then("name one folder in %s; trvs eval runs a whole suite", filepath.Join(dir, "tasks"))
		}
		return Keys{}, refusal.Then("name a folder that holds a %s; trvs demo writes an example", FileName)
	}
	var file struct {
		Version string `toml:"version"`
		Keys
	}
	err = tomlfile.DecodeVersion(name, data, Version, &file)
	return file.Keys, err
}

// Load admits the task in the folder dir.
func (l Loader) Load(ctx context.Context, dir string) (*Task, error) {
	keys, err := ReadKeys(dir)
	if err != nil {
		return nil, err
	}
	a := &admission{Loader: l, keys: keys.over(l.Defaults), dir: disk.Real(dir)}
	t, err := a.task(ctx)
	return t, fault.At(filepath.Join(dir, FileName), err)
}

// admission is the loading of one task.
type admission struct {
	Loader
	keys Keys
	dir  string
	pins []image.Pin // of all the images that it names
}

func (a *admission) task(ctx context.Context) (*Task, error) {
	spec, err := a.keys.spec()
	if err != nil {
		return nil, err
	}
	if err := a.instructions(&spec); err != nil {
		return nil, err
	}
	if err := a.evaluator(ctx, &spec); err != nil {
		return nil, err
	}
	a.keys.identity(&spec)
	if err := cmp.Or(spec.knownSignals(a.Signals), spec.check()); err != nil {
		return nil, err
	}
	own := a.ownFiles()
	subject, source, err := a.subject(ctx, own)
	if err != nil {
		return nil, err
	}
	spec.Subject.Tree = subject.Root
	if spec.Tests != nil {
		if spec.Tests.Hidden, err = a.hidden(ctx, source); err != nil {
			return nil, err
		}
	}
	if spec.Solution, err = a.solution(ctx, subject); err != nil {
		return nil, err
	}
	if err := a.sealTools(ctx, &spec); err != nil {
		return nil, err
	}
	unmet, err := need.Admission{Store: a.Store, Text: a.readText, Folder: a.files, Templates: a.Templates, Image: a.pin}.Seal(ctx, a.keys.Needs, spec.Needs)
	if err != nil {
		return nil, err
	}
	if err := a.images(ctx, &spec, own); err != nil {
		return nil, err
	}
	t, err := New(spec, a.Store)
	if err != nil {
		return nil, err
	}
	if t.Flags, err = a.keys.flags(); err != nil {
		return nil, err
	}
	t.notePins(a.pins)
	t.Name, t.Family, t.Confined = filepath.Base(a.dir), a.keys.Family, a.keys.confined()
	t.Origin = Origin{a.keys.Origin.Commit, value(a.keys.Origin.Date), a.keys.Origin.InstructionsBy, a.keys.Origin.Narrowed}
	t.Sources, t.Unmet = []string{source}, unmet
	t.Private = xslices.Distinct(slices.Concat(own, a.fixturePaths(), a.Leave.Paths, []string{a.dir, source}, repositories(source)))
	return t, nil
}

// path resolves a path of the task's file. It is not cleaned first, since ..
// after a link leads elsewhere than it reads.
func (a *admission) path(rel string) string {
	if !filepath.IsAbs(rel) {
		rel = a.dir + "/" + rel
	}
	if resolved, err := filepath.EvalSymlinks(rel); err == nil {
		return resolved
	}
	return filepath.Clean(rel)
}

func (a *admission) ownFiles() []string {
	own := []string{filepath.Join(a.dir, FileName)}
	for _, rel := range []*string{a.keys.Tests.Hidden, a.keys.Tests.Files, a.keys.Solution.Files, a.keys.Solution.Patch, a.keys.Solution.Result, &a.keys.Evaluator.File} {
		if value(rel) != "" {
			own = append(own, a.path(*rel))
		}
	}
	if file := a.keys.Tests.Environment.Dockerfile; file != "" && file != a.keys.Environment.Dockerfile {
		own = append(own, a.path(filepath.Dir(file)))
	}
	return own
}

func (a *admission) folder(key, rel string) (string, error) {
	path := a.path(rel)
	if strings.Contains(rel, "://") || strings.HasPrefix(rel, "git@") {
		return "", fault.New(Invalid, "%s is an address, but must be a folder on this machine", key).
			Then("git clone it, and give the clone's path, relative to the task's folder")
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fault.New(Invalid, "%s is %q, but there is no folder %s", key, rel, path).
			Then("give a folder on this machine, relative to the task's own")
	}
	return path, nil
}

func (a *admission) read(key, rel string, limit int64) ([]byte, error) {
	data, err := disk.ReadFile(a.path(rel), limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(Invalid, "%s is %q, but there is no file %s", key, rel, a.path(rel)).
			Then("give its path relative to the task's folder")
	} else if err != nil {
		return nil, fault.New(Invalid, "%s: %w", key, err)
	}
	return data, nil
}

func (a *admission) readText(key, rel string, limit int64) (string, error) {
	data, err := a.read(key, rel, limit)
	if err != nil {
		return "", err
	}
	s, err := text.Decode(data)
	if err != nil {
		return "", fault.New(Invalid, "%s: %w", rel, err).Then("save it as UTF-8")
	}
	return s, nil
}

func (a *admission) instructions(spec *Spec) (err error) {
	if a.keys.InstructionsFile == "" {
		return nil
	}
	if a.keys.Instructions != "" {
		return fault.New(Invalid, "the task has both instructions and instructions_file").Then("keep one of them")
	}
	spec.Instructions, err = a.readText("instructions_file", a.keys.InstructionsFile, MaxInstructions)
	return err
}

// subject seals the subject, and also returns the folder that it came from.
func (a *admission) subject(ctx context.Context, own []string) (t *tree.Tree, dir string, err error) {
	leave := seal.Filter{Paths: slices.Concat(own, a.Leave.Paths), Marks: a.Leave.Marks}
	switch s := a.keys.Subject; {
	case s.Folder != "":
		return a.imageSubject(ctx)
	case s.Path+s.Git+s.Revision == "" && (!reflect.ValueOf(a.keys.Expect).IsZero() || value(a.keys.Judge.Rubric) != ""):
		root, err := tree.Build(ctx, a.Store, nil)
		return tree.Open(a.Store, root), a.dir, err
	case s.Path != "" && s.Git == "" && s.Revision == "":
		if dir, err = a.folder("subject.path", s.Path); err == nil && slices.Contains(a.Leave.Paths, dir) {
			err = fault.New(Invalid, "the subject %s is also the folder for evidence, tasks or the cache, which hold hidden tests", dir).
				Then("give each a folder of its own; one inside the subject is left out of it")
		} else if err == nil {
			t, err = a.Sealer.Folder(ctx, dir, leave)
		}
	case s.Path == "" && s.Git != "" && s.Revision != "":
		if dir, err = a.folder("subject.git", s.Git); err == nil && value(s.Checkout) {
			t, err = a.Sealer.Checkout(ctx, dir, s.Revision, leave)
		} else if err == nil {
			t, err = a.Sealer.Revision(ctx, dir, s.Revision, leave)
		}
	default:
		err = fault.New(Invalid, "[subject] must have either path, or both git and revision, or the folder of an image").
			Then(`write path = "repo" for a folder, or git = "../.." and revision = "<commit>"`)
	}
	return t, dir, err
}

func (a *admission) hidden(ctx context.Context, source string) (digest.Digest, error) {
	rel := value(a.keys.Tests.Hidden)
	if rel == "" {
		return digest.Digest{}, nil
	}
	dir, err := a.folder("tests.hidden", rel)
	if err != nil {
		return digest.Digest{}, err
	}
	if _, holds := disk.Within(dir, source); holds {
		return digest.Digest{}, fault.New(Invalid, "tests.hidden is %q, which holds the subject itself", rel).
			Then("put the hidden tests in a folder of their own, laid out like the subject")
	}
	return a.files(ctx, "tests.hidden", rel)
}

func (a *admission) solution(ctx context.Context, subject *tree.Tree) (*Solution, error) {
	if late, err := a.lateSolution(ctx); late != nil || err != nil {
		return late, err
	}
	patchFile, resultFile := value(a.keys.Solution.Patch), value(a.keys.Solution.Result)
	if patchFile == "" && resultFile == "" {
		return nil, nil
	}
	var s Solution
	var changes tree.Changeset
	var err error
	if patchFile != "" {
		if changes, err = a.applied(ctx, subject, patchFile); err != nil {
			return nil, err
		}
	}
	if resultFile != "" {
		result, err := a.readText("solution.result", resultFile, MaxResult)
		if err != nil {
			return nil, err
		}
		if s.Result, _, err = a.Store.Put(ctx, strings.NewReader(result)); err != nil {
			return nil, err
		}
	}
	s.Changes, err = store.PutBytes(ctx, a.Store, changes.Encode())
	return &s, err
}

func (a *admission) applied(ctx context.Context, subject *tree.Tree, rel string) (tree.Changeset, error) {
	diff, err := a.read("solution.patch", rel, MaxPatch)
	if err != nil {
		return nil, err
	}
	edits, err := patch.Apply(subject.Source(ctx), diff)
	if patch.Refused(err) {
		return nil, fault.New(Invalid, "the solution %s does not apply to the subject: %w", rel, err).
			Then("write it again with git diff --binary --relative, from the subject's top folder")
	} else if err != nil {
		return nil, err
	}
	return tree.FromEdits(ctx, a.Store, edits)
}
