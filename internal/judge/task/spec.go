package task

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
)

// Version is the version of task.toml, and of a [Spec].
const Version = "trvs.task.v1"

// Refusals.
const (
	// Missing means that a task's file is missing or cannot be read.
	Missing fault.Code = "TASK_MISSING"
	// Invalid means that a task is written wrongly. The message names the key.
	Invalid fault.Code = "TASK_INVALID"
)

// contracts names what each signal of a native task means.
func contracts() map[string]string {
	return map[string]string{
		SignalTests: "trvs.tests.v1", SignalCitations: "residency.citations.v1", SignalFinding: "residency.finding.v1",
		SignalPlan:     "trvs.plan.v1",
		SignalExpect:   "trvs.expect.v1",
		SignalIdentity: "trvs.pins.v1",
	}
}

// suppliedContract is that of a signal whose verifier the calling program supplies.
const suppliedContract = "trvs.supplied.v1"

// IsSupplied reports whether a native task's signal of that name needs a verifier from the calling program.
func IsSupplied(signal string) bool { return contracts()[signal] == "" }

// signals returns the names that have a weight or a cap, sorted.
func (r Reward) signals() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Weights)), maps.Keys(r.Caps))
	slices.Sort(names)
	return slices.Compact(names)
}

// knownSignals refuses a signal that is neither built in nor supplied.
func (s Spec) knownSignals(supplied []string) error {
	for _, signal := range s.Reward.signals() {
		if signal == SignalJudge && s.Judge != nil {
			continue
		} else if signal == SignalJudge && !slices.Contains(supplied, signal) {
			return fault.New(Invalid, "[reward] names judge, but the task has no rubric").Then(`add [judge] with rubric = "…"`)
		}
		if err := oneOf("a signal in [reward]", signal, append(slices.Sorted(maps.Keys(contracts())), supplied...)...); err != nil {
			return err
		}
	}
	return nil
}

// Document returns the value that a task's id is the digest of.
func (s Spec) Document() canon.Value { return canon.MustFrom(s) }

// New checks a spec and returns its task. blobs holds what the spec names.
func New(spec Spec, blobs store.Reader) (*Task, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	t := &Task{ID: spec.Document().ID("task"), Spec: spec, Blobs: blobs}
	t.Signals, t.Scoring.Weights = map[string]string{}, spec.Reward.Weights
	if spec.Tests != nil {
		t.Signals[SignalTests], t.TestsNetwork = contracts()[SignalTests], spec.Tests.Network
		if spec.Tests.Format == RewardFile {
			t.Scoring.Weights = map[string]float64{SignalTests: 1} // the script's number is never scaled
		}
	}
	for _, signal := range spec.Reward.signals() {
		if t.Signals[signal] = contracts()[signal]; signal == SignalJudge && spec.Judge != nil {
			t.Signals[signal] = rubricContract
		} else if t.Signals[signal] == "" {
			t.Signals[signal], t.Scoring.Required = suppliedContract, append(t.Scoring.Required, signal)
		}
		if limit, capped := spec.Reward.Caps[signal]; capped {
			t.Scoring.Caps = append(t.Scoring.Caps, reward.Cap{Signal: signal, State: reward.Fail, Max: limit})
		}
	}
	return t, nil
}

// Read returns the task whose document is stored under d.
func Read(ctx context.Context, blobs store.Reader, d digest.Digest) (*Task, error) {
	data, err := store.Bytes(ctx, blobs, d, canon.MaxBytes)
	if err != nil {
		return nil, err
	}
	doc, err := canon.Parse(data)
	if err != nil {
		return nil, err
	}
	var spec Spec
	if version, _ := doc.Field("version").Text(); version == Version {
		err = doc.Decode(&spec)
	}
	if err != nil {
		return nil, err
	}
	if !spec.Document().Equal(doc) {
		return nil, fault.New(tomlfile.UnknownVersion, "the saved task has a version or a key that this trvs does not know").Then("upgrade trvs")
	}
	t, err := New(spec, blobs)
	if err == nil {
		t.Received = true
	}
	return t, err
}

// Closure visits every blob that the spec names, directly or not. A size of -1
// is unknown. A visit to a folder may return [fs.SkipDir].
func (t *Task) Closure(ctx context.Context, visit func(tree.Entry) error) error {
	if err := visit(tree.Entry{Digest: t.Subject.Tree, Size: -1}); err != nil {
		return err
	}
	if err := t.Tree().Walk(ctx, "", visit); err != nil {
		return err
	}
	return t.Attachments(ctx, visit)
}

// Attachments is [Task.Closure] without the subject.
func (t *Task) Attachments(ctx context.Context, visit func(tree.Entry) error) error {
	for _, n := range t.Needs {
		if n.Contents.IsZero() {
			continue
		}
		if err := visit(tree.Entry{Digest: n.Contents, Size: -1}); err != nil {
			return err
		}
	}
	if !t.Evaluator.IsZero() {
		if err := visit(tree.Entry{Digest: t.Evaluator, Size: -1}); err != nil {
			return err
		}
	}
	lists := t.overlays()
	lists = append(lists, t.imageLists()...)
	if t.Tests != nil && !t.Tests.Hidden.IsZero() {
		lists = append(lists, t.Tests.Hidden)
	}
	if t.Solution != nil {
		lists = append(lists, t.Solution.Changes)
	}
	for _, list := range lists {
		files, err := tree.ReadChangeset(ctx, t.Blobs, list)
		if err != nil {
			return err
		}
		for _, e := range append(files, tree.Entry{Digest: list, Size: -1}) {
			if e.Kind == tree.Gone {
				continue
			}
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	if t.Solution != nil && !t.Solution.Patch.IsZero() {
		return visit(tree.Entry{Digest: t.Solution.Patch, Size: -1})
	}
	if t.Solution == nil || t.Solution.Result.IsZero() {
		return nil
	}
	return visit(tree.Entry{Digest: t.Solution.Result, Size: -1})
}

func (s Spec) check() error {
	if text.Blank(s.Instructions) {
		return fault.New(Invalid, "the task has no instructions").Then(`add instructions = "…", or instructions_file`)
	}
	if err := oneOf("agent.network", s.Agent.Network, agent.Disabled, agent.Model, agent.Internet, agent.Unrestricted); err != nil {
		return err
	}
	if err := s.checkEnvironment(); err != nil {
		return err
	}
	if tag := s.Subject.Tag; tag != "" && (!git.ValidTag(tag) || s.Subject.Folder != "") {
		return fault.New(Invalid, "subject.tag cannot be %.100q", tag).Then(`give a subject with path or git a name such as "v1.2.0"`)
	}
	if s.Setup != nil {
		if err := checkRun("setup", s.Setup.Run, s.Setup.Timeout); err != nil {
			return err
		}
		if err := checkRun("setup", s.Setup.Then, s.Setup.Timeout); err != nil && s.Setup.Then != nil {
			return err
		}
		if err := checkGlobs("setup.inputs", s.Setup.Inputs...); err != nil {
			return err
		}
	}
	if s.Tests != nil {
		if err := s.Tests.check(); err != nil {
			return err
		}
	}
	return cmp.Or(s.checkBehaviour(), s.checkRunning(), s.checkRubric(), s.checkEvaluator(), s.checkIdentity(), s.Reward.check(s.Tests != nil))
}

func (t *Tests) check() error {
	if err := checkRun("tests", t.Run, t.Timeout); err != nil {
		return err
	}
	if err := oneOf("tests.format", t.Format, append(testreport.Formats(), RewardFile, MarkedLog)...); err != nil {
		return err
	}
	if err := oneOf("tests.network", t.Network, agent.Disabled, agent.Internet, agent.Unrestricted); err != nil {
		return err
	}
	if t.Format == testreport.ExitCode && (t.Report != "" || len(t.FailToPass)+len(t.PassToPass) > 0) {
		return fault.New(Invalid, "tests.report, fail_to_pass and pass_to_pass need results for single tests, but the format is exit-code").
			Then("set tests.format to go, junit, tap, cargo or unittest")
	}
	for _, path := range t.Remove {
		if !tree.ValidPath(path) {
			return outside("tests.remove", path)
		}
	}
	if t.Report != "" {
		if err := checkGlobs("tests.report", t.Report); err != nil {
			return err
		}
	}
	return checkGlobs("tests.protected", t.Protected...)
}

func (r Reward) check(hasTests bool) error {
	total := 0.0
	for _, table := range []map[string]float64{r.Weights, r.Caps} {
		for _, signal := range slices.Sorted(maps.Keys(table)) {
			if !reward.ValidSignal(signal) {
				return fault.New(Invalid, "%.100q cannot name a signal", signal).Then("use up to 64 of a-z, 0-9 and _, starting with a letter")
			}
			if signal == SignalTests && !hasTests {
				return fault.New(Invalid, "[reward] names tests, but the task has none").Then("add [tests] with a run command")
			}
			const most = 1e9
			if v := table[signal]; math.IsNaN(v) || v < 0 || v > most {
				return fault.New(Invalid, "[reward] gives %s the value %v", signal, v).Then("use a number from 0 up, such as 0.5")
			}
		}
	}
	for _, weight := range r.Weights {
		total += weight
	}
	if total == 0 {
		return fault.New(Invalid, "the task has no way to judge an agent").Then("add [tests] with a run command or [expect], or give a signal a weight in [reward]")
	}
	return nil
}

func checkRun(table string, argv []string, timeout Seconds) error {
	if len(argv) == 0 || argv[0] == "" || strings.Contains(strings.Join(argv, ""), "\x00") {
		return fault.New(Invalid, "[%s] has no command that can be run", table).Then(`add run = "…" to it`)
	}
	if timeout <= 0 {
		return fault.New(Invalid, "%s.timeout must be above zero", table)
	}
	return nil
}

func checkGlobs(key string, globs ...string) error {
	for _, glob := range globs {
		if !tree.ValidPath(glob) {
			return outside(key, glob)
		}
		if !doublestar.ValidatePattern(glob) {
			return fault.New(Invalid, "%s has the malformed glob %q", key, glob).Then(`close each [ and {, or escape it with \`)
		}
	}
	return nil
}

func outside(key, path string) error {
	return fault.New(Invalid, "%s has %q, which is not a path inside the subject", key, path).
		Then("write it relative to the subject's top folder, with no ..")
}

func oneOf[T ~string](key string, value T, known ...T) error {
	if slices.Contains(known, value) {
		return nil
	}
	names := xslices.Map(known, func(k T) string { return string(k) })
	err := fault.New(Invalid, "%s is %q, but must be one of: %s", key, value, strings.Join(names, ", "))
	if near, ok := text.Nearest(string(value), names); ok {
		return err.Then("did you mean %q?", near)
	}
	return err.Then("use one of those")
}
