package evidence

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Replayer is the [Verifier] of native episodes. Episodes of one task share the
// reading of its objects and its preparation. It is safe for concurrent use.
type Replayer struct {
	// Host is called only once the evidence has checked, since nothing may run before.
	Host func() (*stage.Host, error)
	// Supplied are the calling program's verifiers.
	Supplied verify.Table

	tasks sync.Map // replayKey → *replayTask
	read  sync.Map // objectKey → true, for each subject folder that was read whole
}

type (
	replayKey struct {
		run, task             string
		requirement, controls digest.Digest
		earlier               bool // a signal was judged by an earlier verifier
		oneUser               bool
	}
	objectKey struct {
		run    string
		digest digest.Digest
	}
	replayTask struct {
		objects func() error
		prepare func() (*episode.Prepared, error)
	}
)

// Verify implements [Verifier].
func (r *Replayer) Verify(ctx context.Context, dir string) (*Report, error) {
	report := &Report{Outcome: Closed}
	if check, err := r.verify(ctx, dir, report); err != nil {
		report.Fail(check, outcomeOf(err), err)
	}
	return report, ctx.Err()
}

// outcomeOf tells what is wrong with the evidence from what is wrong with this machine.
func outcomeOf(err error) Outcome {
	switch fault.CodeOf(err) {
	case Altered, store.Missing, store.Damaged, tree.Malformed, verify.AlreadyPasses:
		return Mismatch
	default:
		return Unavailable
	}
}

func (r *Replayer) verify(ctx context.Context, dir string, report *Report) (check string, err error) {
	s, err := Open(ctx, dir)
	if err != nil {
		return "files", err
	}
	report.Receipt = s.Receipt
	report.Hold("files", fmt.Sprintf("all %d files give their digests and ids", len(s.Manifest.Files)+1))
	shared := r.task(ctx, s)
	if err := shared.objects(); err != nil {
		return "objects", err
	}
	if err := s.checkObjects(ctx); err != nil {
		return "objects", err
	}
	report.Hold("objects", "the task, its subject and the changed files are whole")
	p, err := shared.prepare()
	if err != nil {
		return "signals", err
	}
	for name, saved := range s.Receipt.VerifierVersions {
		if v := p.Verifiers[name]; task.IsSupplied(name) && saved.Implementation != nil && (v == nil || v.Implementation() != *saved.Implementation) {
			return "verifier_versions", fault.New(NoEpisode, "%s was judged by a verifier that the calling program supplied (%s)", name, *saved.Implementation).
				Then("verify it through the Go API, with that version of that verifier")
		}
	}
	for name, v := range p.Verifiers {
		if !names(s.Receipt.VerifierVersions[name].Implementation, v.Implementation()) {
			return "verifier_versions", fault.New(NoEpisode, "%s was judged by another verifier than this trvs has (%s)", name, v.Implementation()).Then("upgrade trvs")
		}
	}
	var earlier *verify.Tally
	if s.Requirement != nil && s.Detail(task.SignalTests).Decode(&earlier) != nil {
		return "signals", altered(dir, SignalsFile, "holds no results of the tests")
	}
	ep, err := p.Replay(ctx, s.Attempt, earlier)
	if err != nil {
		return "signals", err
	}
	report.Passed, report.Notes = ep.Passed, differences(ctx, s, p)
	report.Cause, report.Failures = ep.Diagnose(), ep.Failures()
	if ep.Base.Root != s.Base().Root {
		report.Notes = append(report.Notes, "the image here holds other files at the changed paths than the diff starts from")
	}
	if ep.Passed && s.Requirement != nil && s.Controls == nil {
		report.Notes = append(report.Notes, "the pass was not checked against decoys; trvs rescore does that")
	}
	if earlier != nil && len(earlier.Flaky) > 0 {
		report.Notes = append(report.Notes, "luck cannot be replayed, so the evidence is believed that these tests are flaky: "+strings.Join(earlier.Flaky, ", "))
	}
	if judge := ep.Judge(); judge.ID != "" {
		report.Notes = append(report.Notes, "model-judged: the answers of "+judge.Name+" cannot be derived again, so they were read from the evidence")
	}
	if err := s.sameSignals(ep); err != nil {
		if image := s.Facts.Image; image != nil && image.Users && p.Users() == stage.OneUser {
			err = owner.Refusal("the episode had real users, and replays otherwise here")
		}
		return "signals", err
	}
	report.Hold("signals", "each verifier gives its saved result again")
	if !nativeReceipt(ep, s.trace, s.Receipt.ExecutionFacts).Document().Equal(s.receipt) {
		return "receipt", altered(dir, ReceiptFile, "does not follow from the evidence, which gives the reward %v", canon.MustFrom(ep.Score.Reward))
	}
	report.Hold("receipt", "the reward and the id follow from the evidence")
	return "", nil
}

func (r *Replayer) task(ctx context.Context, s *Saved) *replayTask {
	t, required, controls := s.Task, s.Requirement, s.Controls
	earlier := verify.Earlier(s.Receipt.VerifierVersions[task.SignalExpect].Implementation)
	oneUser := s.Facts.Image != nil && !s.Facts.Image.Users
	if oneUser {
		ctx = stage.AsWithOneUser(ctx)
	}
	key := replayKey{run: t.Private[0], task: t.ID + t.Name, earlier: earlier != nil, oneUser: oneUser} // a supplied verifier is told the name
	if required != nil {
		key.requirement, key.controls = s.Manifest.Tests.Requirement, s.Manifest.Tests.Controls
	}
	shared, _ := r.tasks.LoadOrStore(key, &replayTask{
		objects: sync.OnceValue(func() error { return r.readClosure(ctx, key.run, t) }),
		prepare: sync.OnceValues(func() (*episode.Prepared, error) {
			host, err := r.Host()
			if err != nil {
				return nil, err
			}
			return episode.PrepareReplay(ctx, host, t, required, controls, earlier, r.Supplied)
		}),
	})
	return shared.(*replayTask)
}

// readClosure reads every object of a task, whatever the cache already holds.
func (r *Replayer) readClosure(ctx context.Context, run string, t *task.Task) error {
	var folders []objectKey
	err := t.Closure(ctx, func(e tree.Entry) error {
		if e.Kind != tree.Dir {
			return store.Copy(ctx, io.Discard, t.Blobs, e.Digest)
		}
		key := objectKey{run, e.Digest}
		if _, done := r.read.Load(key); done {
			return fs.SkipDir
		}
		folders = append(folders, key)
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range folders {
		r.read.Store(key, true)
	}
	return nil
}

// checkObjects reads the episode's own objects, and checks that the diff that
// people read shows the changes that were scored.
func (s *Saved) checkObjects(ctx context.Context) error {
	blobs, changes := s.Task.Blobs, s.Attempt.Changes
	if err := s.Attempt.EachBlob(blobs, func(from store.Reader, d digest.Digest, _ int64) error { return store.Copy(ctx, io.Discard, from, d) }); err != nil {
		return err
	}
	if s.Manifest.Tests != nil {
		if err := store.Copy(ctx, io.Discard, blobs, s.Manifest.Tests.Results); err != nil {
			return err
		}
	}
	derived, err := writeDiff(ctx, io.Discard, s.Base(), s.Task.Shown(changes), blobs)
	if err != nil || derived == cmp.Or(s.Manifest.Files[DiffFile], digest.Of(nil)) {
		return err
	}
	// Another version of trvs may have chosen other hunks, so go by the effect.
	diff, err := s.File(DiffFile)
	if err != nil {
		return err
	}
	if edits, err := patch.Apply(s.Base().Source(ctx), diff); err == nil {
		if changes, err = tree.FromEdits(ctx, store.Discard{}, edits); err != nil {
			return err
		}
		if again, err := writeDiff(ctx, io.Discard, s.Base(), changes, blobs); err == nil && again == derived {
			return nil
		}
	}
	return altered(s.Dir, DiffFile, "does not show the changes that were scored")
}

func (s *Saved) sameSignals(ep *episode.Episode) error {
	for _, name := range slices.Sorted(maps.Keys(ep.Signals)) {
		now := ep.Signals[name]
		if Statement(statementVersion, name, now).Equal(s.signals.Field(name)) {
			continue
		}
		err := fault.New(Altered, "%s was saved as %s, and replays as %s", name, s.Receipt.Verification[name], now.State)
		if now.State == s.Receipt.Verification[name] {
			err.Msg += " with other results"
		}
		if now.Tests != nil {
			err.Msg += s.firstOtherOutcome(now.Tests.Tally)
			err.Log = clip.Log{Data: verify.Readable(s.Task.Tests.Format, now.Tests.Log.Data)}.Ending()
		}
		return err.Then("the evidence was rewritten, or a required test depends on chance or on the machine")
	}
	return nil
}

func (s *Saved) firstOtherOutcome(now verify.Tally) string {
	var then verify.Tally
	if s.Detail(task.SignalTests).Decode(&then) != nil || now.Reason != "" {
		return ": " + now.Reason
	}
	for _, miss := range now.NotPassed {
		if !slices.Contains(then.NotPassed, miss) {
			return fmt.Sprintf(": %s is now %s", miss.Name, miss.Outcome)
		}
	}
	for _, miss := range then.NotPassed {
		if !slices.Contains(now.NotPassed, miss) {
			return fmt.Sprintf(": %s now passes", miss.Name)
		}
	}
	return ""
}

// differences notes how this machine differs from the episode's.
func differences(ctx context.Context, s *Saved, p *episode.Prepared) (notes []string) {
	then, now := s.Attempt.Place, p.NewAttempt(ctx, s.Attempt.Agent, 0).Place
	if then.Runner != now.Runner {
		notes = append(notes, fmt.Sprintf("the episode was made by the %s runner, and replayed by the %s runner", then.Runner, now.Runner))
	}
	for _, tool := range slices.Sorted(maps.Keys(then.Toolchains)) {
		if then.Toolchains[tool] != now.Toolchains[tool] {
			notes = append(notes, fmt.Sprintf("%s was %q, and is %q here", tool, then.Toolchains[tool], cmp.Or(now.Toolchains[tool], "missing")))
		}
	}
	return notes
}
