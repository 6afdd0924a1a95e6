package environment

import (
	"cmp"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
)

// Packed tells of a package that was written.
type Packed struct {
	EnvID        string      `json:"env_id"`
	BundleID     string      `json:"bundle_id"`
	Manifest     string      `json:"bundle_manifest"`
	Substrate    string      `json:"substrate_profile"`
	Subject      canon.Value `json:"subject"`
	Tasks        canon.Value `json:"tasks"`
	Rewards      canon.Value `json:"rewards"`
	Distribution canon.Value `json:"distribution"`
	Files        []string    `json:"files"`
	Directory    string      `json:"directory"`
	Reopened     bool        `json:"reopened"`
	Runnable     bool        `json:"runnable"`
}

// packing is a source on its way into the folder out.
type packing struct {
	*source
	engine Engine
	out    string
	// taken holds true for each file of the package, and false for each folder.
	taken map[string]bool

	subject  canon.Value
	admitted *bundle.Subject // nil for a world
	root     string          // of the subject's files; "" for a world
}

// Pack turns the source at from into a package in dir, which must be new or empty.
func Pack(ctx context.Context, from, dir string, engine Engine) (*Packed, error) {
	s, err := readSource(from)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkDestination(dir), s.readMembers()); err != nil {
		return nil, err
	}
	p := &packing{source: s, engine: engine, taken: map[string]bool{FileName: true, ManifestFile: true, bundle.FileName: true, snapshotFile: true}}
	copySubject, err := p.readSubject(ctx)
	if err != nil {
		return nil, err
	}
	result := &Packed{Manifest: ManifestFile, Reopened: true}
	if result.Directory, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	return result, publish(dir, func(temp string) error {
		p.out = temp
		if err := copySubject(); err != nil {
			return err
		}
		return p.write(ctx, result)
	})
}

// take reserves a path of the package, and reports whether it was free.
func (p *packing) take(name string) bool {
	if _, used := p.taken[name]; used {
		return false
	}
	for dir, _ := tree.Split(name); dir != ""; dir, _ = tree.Split(dir) {
		if p.taken[dir] {
			return false
		}
		p.taken[dir] = false
	}
	p.taken[name] = true
	return true
}

// copy copies a file of the source to the same path, with its bytes and its mode.
func (p *packing) copy(name string, missing fault.Code) error {
	from, err := p.path(name, missing)
	if err != nil {
		return err
	}
	f, info, err := disk.Open(from)
	if err != nil {
		return bundle.CannotRead(missing, from, err)
	}
	defer f.Close()
	return disk.CreateAll(filepath.Join(p.out, name), info.Mode().Perm(), disk.From(f))
}

func (p *packing) put(name string, doc canon.Value) error {
	return bundle.Put(p.out, name, 0o644, doc.Pretty())
}

func (p *packing) write(ctx context.Context, result *Packed) error {
	rewards, err := p.seal(p.Rewards, p.rewards, bundle.RewardKind, rewardDuplicateID)
	if err != nil {
		return err
	}
	rewardOf := map[string]string{}
	for _, reference := range p.Tasks {
		rewardOf[reference] = p.tasks[reference].Field("reward_spec").Str()
		if p.tasks[reference], err = p.bind(ctx, p.tasks[reference], p.rewards[rewardOf[reference]]); err != nil {
			return err
		}
	}
	tasks, err := p.seal(p.Tasks, p.tasks, bundle.TaskKind, taskDuplicateID)
	if err != nil {
		return err
	}
	distribution, err := p.distribute()
	if err != nil {
		return err
	}
	env := p.environment(tasks, rewards, distribution)
	if err := p.put(FileName, env); err != nil {
		return err
	}
	if result.Runnable = p.admitted != nil && len(p.Tasks) == 1; result.Runnable {
		err := p.put(bundle.FileName, canon.Object().With("eval_bundle_version", canon.String(bundle.Version)).
			With("task", canon.String(baseName(p.Tasks[0]))).With("reward", canon.String(baseName(rewardOf[p.Tasks[0]]))).
			With("snapshot", canon.String(snapshotFile)).With("subject", canon.String(p.root)))
		if err != nil {
			return err
		}
	}
	if err := writeManifest(ctx, p.out, envID(env)); err != nil {
		return err
	}
	v, err := Verify(ctx, p.out, p.engine)
	if err != nil {
		return err
	}
	files, err := bundle.List(p.out)
	result.EnvID, result.BundleID, result.Substrate, result.Subject = v.EnvID, v.BundleID, v.Substrate, v.Subject
	result.Tasks, result.Rewards, result.Distribution, result.Files = tasks, rewards, distribution, slices.Sorted(maps.Keys(files))
	return err
}

func baseName(reference string) string {
	safe, _ := relpath.Safe(reference) // it has been read
	return path.Base(safe)
}

// seal gives each document its id, writes it at its base name, and returns the environment's list of them.
func (p *packing) seal(references []string, docs map[string]bundle.Document, kind bundle.Kind, duplicate fault.Code) (canon.Value, error) {
	names := map[string]string{}
	for _, reference := range references {
		doc, name := docs[reference], baseName(reference)
		id := kind.ID(doc.Value)
		if other, twice := names[id]; twice {
			return canon.Value{}, doc.Refuse(duplicate, "it has the same contents as %s", other).Then("list only one of them")
		}
		if !p.take(name) {
			return canon.Value{}, doc.Refuse(memberCollision, "it would be packed as %s, and that name is taken", name).Then("rename the file")
		}
		if err := p.put(name, kind.Seal(doc.Value)); err != nil {
			return canon.Value{}, err
		}
		names[id] = name
	}
	var list []canon.Value
	for _, id := range slices.Sorted(maps.Keys(names)) {
		list = append(list, canon.Object().With("path", canon.String(names[id])).With(kind.Key, canon.String(id)))
	}
	return canon.Array(list...), nil
}

// bind puts ids in place of a task's references, and refuses a task that could not be admitted.
func (p *packing) bind(ctx context.Context, t, reward bundle.Document) (bundle.Document, error) {
	t.Value = t.Without("reward_spec").With("reward_id", canon.String(bundle.RewardKind.ID(reward.Value))).
		With("subject", t.Field("subject").Without("snapshot_def").With(p.subjectKey, p.subject.Field(p.subjectKey)))
	policy := t.Field("identity_policy")
	var pinned []canon.Member
	for label, pin := range policy.Field("must_remain").Members() {
		if err := unbound(sourcePrebound, t, pin, "before_id"); err != nil {
			return t, err
		}
		id, err := p.lowerPin(ctx, t, label, pin.Field("path").Str())
		if err != nil {
			return t, err
		}
		pinned = append(pinned, canon.Member{Key: label, Value: pin.With("before_id", canon.String(id))})
	}
	if pinned != nil {
		t.Value = t.With("identity_policy", policy.With("must_remain", canon.Object(pinned...)))
	}
	if p.admitted == nil {
		return t, nil
	}
	_, err := new(bundle.Format).Admit(t, reward, p.admitted)
	return t, err
}

func (p *packing) lowerPin(ctx context.Context, t bundle.Document, label, written string) (string, error) {
	safe, err := relpath.Safe(written)
	if name := tree.Join(p.root, safe); err == nil && p.taken[name] {
		return p.lower(ctx, filepath.Join(p.dir, name), policyTargetMissing)
	}
	return "", t.Refuse(policyTargetMissing, "must_remain %q names %q, which is not a file of the subject", label, written)
}

func (p *packing) environment(tasks, rewards, distribution canon.Value) canon.Value {
	var splits []canon.Member
	for name := range p.doc.Field("splits").Members() {
		var ids []string
		for _, reference := range p.Splits[name] {
			ids = append(ids, bundle.TaskKind.ID(p.tasks[reference].Value))
		}
		slices.Sort(ids)
		splits = append(splits, canon.Member{Key: name, Value: canon.MustFrom(ids)})
	}
	env := canon.Object()
	for _, key := range []string{"environment_version", "substrate_profile", "name", "description"} {
		env = env.With(key, p.doc.Field(key))
	}
	profiles, given := p.doc.Get("profiles")
	if !given {
		profiles = canon.Object()
	}
	env = env.With("distribution", distribution).With("subject", p.subject).With("tasks", tasks).With("rewards", rewards).
		With("profiles", profiles).With("splits", canon.Object(splits...))
	return env.With("env_id", canon.String(envID(env)))
}
