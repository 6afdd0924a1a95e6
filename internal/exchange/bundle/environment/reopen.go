package environment

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/host/forge"
	"github.com/trvs/trvs/internal/host/store"
)

// Engine gives the engine that lowers worlds. It is called only when there is one to lower.
type Engine func() (*forge.Engine, error)

// Package is a package whose ids have all been computed again.
type Package struct {
	Dir       string
	EnvID     string
	Substrate string
	// Subject is an object with the subject's id alone.
	Subject canon.Value
	// Splits maps each name to its task ids, sorted.
	Splits map[string][]string

	doc            bundle.Document
	tasks, rewards map[string]bundle.Document // by id
	snapshot       bundle.Document
	root           string // of the subject
	unpacked       bool   // Dir is ours to remove
}

// envID covers what decides a score, and nothing that is only for people.
func envID(doc canon.Value) string {
	covered := canon.Object()
	for _, key := range []string{"environment_version", "substrate_profile", "subject", "tasks", "rewards", "profiles", "splits"} {
		if v, has := doc.Get(key); has {
			covered = covered.With(key, v)
		}
	}
	return covered.ID("env")
}

// subjectKey returns the key of the subject's id under a document's substrate.
func subjectKey(doc bundle.Document) (string, error) {
	key := map[string]string{bundle.Repository: "snapshot_id", worldSubstrate: "semantic_artifact_id"}[doc.Field("substrate_profile").Str()]
	if key == "" {
		return "", doc.Refuse(unknownSubstrate, "substrate_profile is %.100s", doc.Field("substrate_profile")).
			Then("use %q or %q", bundle.Repository, worldSubstrate)
	}
	return key, nil
}

// reopen reads the package in dir. malformed is the caller's code for an environment.json that cannot be read.
func reopen(ctx context.Context, dir string, engine Engine, malformed fault.Code) (*Package, error) {
	doc, err := bundle.Read(malformed, filepath.Join(dir, FileName))
	var fields struct {
		Tasks   []canon.Value       `json:"tasks"`
		Rewards []canon.Value       `json:"rewards"`
		Splits  map[string][]string `json:"splits"`
	}
	if err = cmp.Or(err, doc.Expect(envVersion, "environment_version", version), doc.Into(malformed, &fields)); err != nil {
		return nil, err
	}
	key, err := subjectKey(doc)
	if err != nil {
		return nil, err
	}
	p := &Package{
		Dir: dir, EnvID: envID(doc.Value), Substrate: doc.Field("substrate_profile").Str(),
		Subject: canon.Object().With(key, doc.Field("subject").Field(key)), Splits: fields.Splits, doc: doc,
	}
	lists := map[string][]string{"tasks": p.ids("tasks", bundle.TaskKind), "rewards": p.ids("rewards", bundle.RewardKind)}
	for name, ids := range p.Splits {
		lists["the split "+name] = ids
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if !slices.Equal(lists[name], slices.Compact(slices.Sorted(slices.Values(lists[name])))) {
			return nil, doc.Refuse(manifestNoncanonical, "%s is not sorted by id, or has a repeat", name).Then(repack)
		}
	}
	if err := sameID(reopenEnvID, doc, p.EnvID, doc.Field("env_id")); err != nil {
		return nil, err
	}
	if p.rewards, err = p.members(fields.Rewards, bundle.RewardKind, reopenReward, reopenRewardID); err != nil {
		return nil, err
	}
	if p.tasks, err = p.members(fields.Tasks, bundle.TaskKind, reopenTask, reopenTaskID); err != nil {
		return nil, err
	}
	if p.Substrate == worldSubstrate {
		err = p.reopenWorld(ctx, engine)
	} else {
		err = p.reopenRepository(ctx)
	}
	return p, cmp.Or(err, p.checkClosure(key))
}

// ids returns the ids in one of the environment's lists, in its order.
func (p *Package) ids(list string, kind bundle.Kind) []string {
	return xslices.Map(p.doc.Field(list).Items(), func(entry canon.Value) string { return entry.Field(kind.Key).Str() })
}

func sameID(code fault.Code, doc bundle.Document, computed string, named ...canon.Value) error {
	for _, id := range named {
		if id.Str() != computed {
			return doc.Refuse(code, "its contents give %q, but it is named %.100s", computed, id).Then(repack)
		}
	}
	return nil
}

// read reads a document that the environment refers to.
func (p *Package) read(code fault.Code, reference canon.Value) (bundle.Document, error) {
	path, err := bundle.Member(p.Dir, reference.Str())
	if err != nil {
		return bundle.Document{}, bundle.Recode(envMember, p.doc.Path, err)
	}
	return bundle.Read(code, path)
}

func (p *Package) members(entries []canon.Value, kind bundle.Kind, unreadable, wrongID fault.Code) (map[string]bundle.Document, error) {
	docs := map[string]bundle.Document{}
	for _, entry := range entries {
		doc, err := p.read(unreadable, entry.Field("path"))
		id := kind.ID(doc.Value)
		if err = cmp.Or(err, sameID(wrongID, doc, id, doc.Field(kind.Key), entry.Field(kind.Key))); err != nil {
			return nil, err
		}
		docs[id] = doc
	}
	return docs, nil
}

func (p *Package) reopenRepository(ctx context.Context) (err error) {
	subject := p.doc.Field("subject")
	if p.snapshot, err = p.read(reopenSubject, subject.Field("snapshot")); err != nil {
		return err
	}
	var sealed bundle.Snapshot
	id := bundle.SnapshotKind.ID(p.snapshot.Value)
	if err := cmp.Or(
		sameID(reopenSubjectID, p.snapshot, id, p.snapshot.Field("snapshot_id"), subject.Field("snapshot_id")),
		p.snapshot.Into(reopenSubject, &sealed),
	); err != nil {
		return err
	}
	if p.root, err = bundle.Member(p.Dir, subject.Field("root").Str()); err != nil {
		return bundle.Recode(envMember, p.doc.Path, err)
	}
	if err := checkModes(sealed, p.root, false); err != nil {
		return err
	}
	again, err := sealed.Build(p.root)
	if err != nil || bundle.SnapshotKind.ID(again) == id {
		return bundle.Recode(reopenSubjectBytes, p.snapshot.Path, err)
	}
	// Admission says which file differs, and how to mend a mode.
	if _, err := bundle.AdmitSubject(ctx, store.Discard{}, p.snapshot, p.root); err != nil {
		return bundle.Recode(reopenSubjectBytes, "the subject is not the one that was packed", err)
	}
	return p.snapshot.Refuse(reopenSubjectBytes, "it is not what sealing %s gives", p.root).Then(repack)
}

// checkModes refuses a snapshot that seals a mode which an archive or a checkout would not keep.
func checkModes(s bundle.Snapshot, root string, mendable bool) error {
	for _, path := range slices.Sorted(maps.Keys(s.Modes)) {
		mode := s.Modes[path]
		if mode == plain || mode == executable {
			continue
		}
		err := fault.New(subjectModeNoncanonical, "%s has the mode %.20s, and a package seals only 0644 and 0755", filepath.Join(root, path), mode)
		if mendable {
			return err.Then("chmod -R u=rwX,go=rX,a-st %s", text.Shell(root))
		}
		return err.Then(repack)
	}
	return nil
}

func (p *Package) reopenWorld(ctx context.Context, engine Engine) error {
	path, err := bundle.Member(p.Dir, p.doc.Field("subject").Field("path").Str())
	if err != nil {
		return bundle.Recode(envMember, p.doc.Path, err)
	}
	world, err := Lower(ctx, engine, path, reopenSubject)
	if err != nil {
		return err
	}
	if world.Refusal != nil {
		return bundle.Recode(subjectUnlowerable, path, world.Refusal)
	}
	return sameID(reopenSubjectID, bundle.Document{Path: path}, world.ID, p.Subject.Field("semantic_artifact_id"))
}

func (p *Package) checkClosure(subjectKey string) error {
	for _, id := range slices.Sorted(maps.Keys(p.tasks)) {
		t := p.tasks[id]
		reward, listed := p.rewards[t.Field("reward_id").Str()]
		if !listed {
			return t.Refuse(closureReward, "its reward_id is not one of the environment's").Then(repack)
		}
		if !t.Field("subject").Field(subjectKey).Equal(p.Subject.Field(subjectKey)) {
			return t.Refuse(closureSubjectBinding, "its subject is not the environment's").Then(repack)
		}
		if err := checkPlans(t, reward); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Splits)) {
		for _, id := range p.Splits[name] {
			if _, listed := p.tasks[id]; !listed {
				return p.doc.Refuse(closureSplit, "the split %.100q names %.100q, which is not one of its tasks", name, id).Then(repack)
			}
		}
	}
	return nil
}

// checkPlans refuses a task that its reward cannot score, or whose tests do not say how they run.
func checkPlans(t, reward bundle.Document) error {
	plan := t.Field("verifier_plan")
	excused, _ := bundle.Strings(plan.Field("not_applicable"))
	for _, signal := range plan.Field("required").Items() {
		if _, scored := reward.Field("signals").Get(signal.Str()); !scored {
			return t.Refuse(closureVerifier, "it requires %.100s, which is not a signal of %s", signal, reward.Path).Then("add the signal there, or do not require it")
		}
		if slices.Contains(excused, signal.Str()) {
			return t.Refuse(closureVerifier, "it lists %.100s as both required and not_applicable", signal).Then("keep one of them")
		}
	}
	if tests := t.Field("test_plan"); tests.Kind() == canon.KindObject && strings.TrimSpace(tests.Field("run_policy").Field("runner_profile").Str()) == "" {
		return t.Refuse(closureRunPolicy, "its test_plan names no run_policy.runner_profile").Then(`add "runner_profile": "residency.trusted-local.v1"`)
	}
	return nil
}
