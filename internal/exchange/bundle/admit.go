package bundle

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/forge"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/task"
)

// The manifest of an eval bundle.
const (
	FileName = "bundle.json"
	Version  = "traaviis.eval-bundle.v1"
)

// Repository is the substrate of every task.
const Repository = "residency.repository.v1"

// placeholders are listed in every receipt, and never verified.
var placeholders = []string{"native", "oracle"}

// Format admits TRAAVIIS tasks, and is the [evidence.Format] of those that it
// has admitted. It is safe for concurrent use.
type Format struct {
	Store store.Store
	// Engine lowers pinned worlds. With none, identity is not wired.
	Engine *forge.Engine
	// Platform is the label for receipts; it is never taken from the machine.
	Platform string
	// Toolchain, if not null, stands in receipts for the tools that were found.
	Toolchain canon.Value

	tools toolbox
}

// admitted is a task's protocol, with what evidence needs of the task beyond what the kernel has.
type admitted struct {
	*task.Task
	*handover
	taskDoc, rewardDoc   Document
	subject              *Subject
	rewardID, snapshotID string
	substrate            string
}

// Bundle is an admitted eval bundle.
type Bundle struct {
	Task      *task.Task
	agentFile string
}

// Is reports whether dir claims to be an eval bundle.
func Is(dir string) bool { return disk.Has(dir, FileName) }

// Open admits the eval bundle in dir. It starts no process.
func (f *Format) Open(ctx context.Context, dir string) (*Bundle, error) {
	path, err := Member(dir, FileName)
	if err != nil {
		return nil, Recode(BadReference, dir, err)
	}
	manifest, err := Read(Unreadable, path)
	if err = cmp.Or(err, manifest.Expect(UnknownVersion, "eval_bundle_version", Version)); err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, standard := range []string{"task.json", "reward.json", "snapshot.json", "subject", "agent.json"} {
		key, reference := standard[:len(standard)-len(filepath.Ext(standard))], standard
		if given, ok := manifest.Get(key); ok {
			reference = given.Str()
		}
		if paths[key], err = Member(dir, reference); err != nil {
			return nil, Recode(BadReference, path+", "+key, err)
		}
	}
	docs := map[string]Document{}
	for _, key := range []string{"task", "reward", "snapshot"} {
		if docs[key], err = Read(Unreadable, paths[key]); err != nil {
			return nil, err
		}
	}
	subject, err := AdmitSubject(ctx, f.Store, docs["snapshot"], paths["subject"])
	if err != nil {
		return nil, err
	}
	t, err := f.Admit(docs["task"], docs["reward"], subject)
	if err != nil {
		return nil, err
	}
	t.Name, t.Private = filepath.Base(disk.Real(dir)), []string{disk.Real(dir)}
	return &Bundle{t, paths["agent"]}, nil
}

// Agent returns the command in the bundle's agent file, or nil if it has none.
func (b *Bundle) Agent() ([]string, error) {
	if !disk.Has(filepath.Split(b.agentFile)) {
		return nil, nil
	}
	doc, err := ReadTyped(Unreadable, b.agentFile)
	if err != nil {
		return nil, err
	}
	argv, _ := Strings(doc.Field("command"))
	if len(argv) == 0 {
		return nil, doc.Refuse(Malformed, "command must be a list of strings that is not empty")
	}
	return argv, nil
}

// Admit checks a task against its reward and its subject, whose content is in f.Store.
func (f *Format) Admit(taskDoc, rewardDoc Document, subject *Subject) (*task.Task, error) {
	a, err := f.read(taskDoc, rewardDoc, subject)
	if err != nil {
		return nil, err
	}
	if err := a.bind(); err != nil {
		return nil, err
	}
	return a.Task, nil
}

// read turns the documents into a task, whatever ids they declare.
func (f *Format) read(taskDoc, rewardDoc Document, subject *Subject) (*admitted, error) {
	var doc struct {
		Substrate string `json:"substrate_profile"`
		Plan      struct {
			Required      []string `json:"required"`
			NotApplicable []string `json:"not_applicable"`
		} `json:"verifier_plan"`
		Policy agentPolicy `json:"agent_run_policy"`
	}
	if err := taskDoc.Into(Malformed, &doc); err != nil {
		return nil, err
	}
	t := &task.Task{ID: TaskKind.ID(taskDoc.Value), Blobs: f.Store}
	t.Version, t.Subject.Tree, t.Limits = taskDoc.Field("task_spec_version").Str(), subject.tree, task.DefaultLimits()
	t.Instructions = cmp.Or(taskDoc.Field("instructions").Field("objective").Str(), taskDoc.Field("instructions").Str())
	t.Trusted, t.Placeholders, t.Scoring.Required = true, placeholders, doc.Plan.Required
	if err := readReward(rewardDoc, t); err != nil {
		return nil, err
	}
	for _, signal := range slices.Concat(doc.Plan.Required, doc.Plan.NotApplicable) {
		if !reward.ValidSignal(signal) {
			return nil, badSignal(taskDoc, signal)
		}
		t.Signals[signal] += ""
	}
	maps.DeleteFunc(t.Signals, func(signal, _ string) bool { return slices.Contains(placeholders, signal) })
	h := &handover{Binary: subject.binary}
	t.Bare, t.Modes = true, subject.modes
	if err := doc.Policy.apply(t, h); err != nil {
		return nil, Recode(cmp.Or(fault.CodeOf(err), Malformed), taskDoc.Path+", agent_run_policy", err)
	}
	var err error
	if h.Plan, err = readPlan(taskDoc.Field("test_plan"), &f.tools); err != nil {
		return nil, Recode(Malformed, taskDoc.Path+", test_plan", err)
	} else if h.Plan != nil {
		t.TestsNetwork = h.Plan.Network
	}
	if policy := taskDoc.Field("identity_policy"); policy.Kind() == canon.KindObject && f.Engine != nil {
		h.Worlds = &pinnedWorlds{Engine: f.Engine, Pins: readPins(policy)}
	}
	a := &admitted{
		Task: t, handover: h, taskDoc: taskDoc, rewardDoc: rewardDoc, subject: subject, substrate: cmp.Or(doc.Substrate, Repository),
		rewardID: RewardKind.ID(rewardDoc.Value), snapshotID: SnapshotKind.ID(subject.snapshot.Value),
	}
	t.Protocol = a
	return a, nil
}

// bind checks the declared ids, and that the task names this reward and this snapshot.
func (a *admitted) bind() error {
	if err := cmp.Or(RewardKind.check(a.rewardDoc), TaskKind.check(a.taskDoc), SnapshotKind.check(a.subject.snapshot)); err != nil {
		return err
	}
	binds := func(key string, named canon.Value, id string, doc Document) error {
		if named.Str() == id {
			return nil
		}
		return a.taskDoc.Refuse(Unbound, "its %s is %.100s, but %s gives %q", key, named, doc.Path, id).
			Then("restore the file that the task was made for, or pack the source again")
	}
	return cmp.Or(
		binds("reward_id", a.taskDoc.Field("reward_id"), a.rewardID, a.rewardDoc),
		binds("subject.snapshot_id", a.taskDoc.Field("subject").Field("snapshot_id"), a.snapshotID, a.subject.snapshot),
	)
}

// BadSignal means that a name cannot be a signal's.
const BadSignal fault.Code = "SIGNAL_ID_INVALID"

func badSignal(d Document, signal string) error {
	return d.Refuse(BadSignal, "%.100q is not a signal id", signal).Then("use up to 64 of a-z, 0-9 and _, starting with a letter")
}

// MaxWeight limits a weight or a cap, on either side of zero, so that no sum of rewards can overflow.
const MaxWeight = 1e100

func usable(weight *float64) bool { return weight != nil && math.Abs(*weight) <= MaxWeight }

func readReward(d Document, t *task.Task) error {
	var spec struct {
		Signals map[string]struct {
			Verifier string   `json:"verifier"`
			Weight   *float64 `json:"weight"`
		} `json:"signals"`
		Caps []struct {
			When struct {
				Signal string       `json:"signal"`
				State  reward.State `json:"state"`
			} `json:"when"`
			Max *float64 `json:"reward_max"`
		} `json:"caps"`
	}
	if err := d.Into(Malformed, &spec); err != nil {
		return err
	}
	t.Signals, t.Scoring.Weights = map[string]string{}, map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(spec.Signals)) {
		signal := spec.Signals[name]
		if !reward.ValidSignal(name) {
			return badSignal(d, name)
		}
		if !usable(signal.Weight) {
			return d.Refuse(Malformed, "the signal %s needs a weight, a number within ±%g", name, MaxWeight)
		}
		t.Signals[name], t.Scoring.Weights[name] = signal.Verifier, *signal.Weight
	}
	for i, c := range spec.Caps {
		if !usable(c.Max) {
			return d.Refuse(Malformed, "cap %d needs a reward_max, a number within ±%g", i+1, MaxWeight)
		}
		t.Scoring.Caps = append(t.Scoring.Caps, reward.Cap{Signal: c.When.Signal, State: c.When.State, Max: *c.Max})
	}
	t.Reward.Weights = t.Scoring.Weights
	return nil
}

func readPins(policy canon.Value) (pins []pin) {
	for label, binding := range policy.Field("must_remain").Members() {
		path, hasPath := binding.Field("path").Text()
		id, hasID := binding.Field("before_id").Text()
		pins = append(pins, pin{Label: label, Path: path, ID: id, Malformed: !hasPath || !hasID})
	}
	return pins
}
