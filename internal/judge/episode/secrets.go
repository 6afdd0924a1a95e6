package episode

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// SecretNeeded means that an attempt holds a secret, and no copy without it earns the same. It cannot be saved, so it stays unscored.
const SecretNeeded fault.Code = "SECRET_CHANGES_SCORE"

// wordMark stands for a secret where [scrub.Mark] would break the code, as inside a name.
const wordMark = "redacted"

// unredacted is an attempt as it was before secrets were taken out. It lives only in memory.
type unredacted struct {
	original *Attempt
	withWord *Attempt      // with [wordMark] for each secret
	blobs    *store.Memory // the files that hold a secret
}

// Collect records in attempt the result file, the changes, the calls and the
// databases, less the secrets that the task itself does not hold.
func (w *Workspace) Collect(ctx context.Context, attempt *Attempt, scrubber *scrub.Scrubber) (err error) {
	if attempt.LeftRunning, err = w.phase.Leave(ctx); err != nil {
		return err
	}
	if attempt.LeftRunning {
		w.phase.Hold()
		attempt.running = &verify.Running{Phase: w.phase, Hide: scrubber}
	}
	if err = w.collect(ctx, attempt, scrubber); err != nil {
		attempt.Release()
	}
	return err
}

func (w *Workspace) collect(ctx context.Context, attempt *Attempt, scrubber *scrub.Scrubber) (err error) {
	p, original := w.prepared, *attempt
	if original.Result, err = ReadOutput(w.Box.Files(), resultFile, task.MaxResult); err != nil {
		return err
	}
	sorter := secretSorter{p.Cache.Store, scrubber, new(store.Memory)}
	if original.Changes, original.LeftOut, err = w.Box.Changes(ctx, sorter); err != nil {
		return err
	}
	w.dropBrought(&original)
	without := func(scrubber *scrub.Scrubber) (*Attempt, error) {
		a, err := redact(ctx, original, sorter.held, scrubber, p.Cache.Store)
		if err != nil {
			return nil, err
		}
		return a, w.observe(ctx, a, scrubber)
	}
	clean, err := without(scrubber)
	if err == nil && !scrubber.Empty() && clean.redacted() {
		if scrubber, err = p.unknownSecrets(ctx, scrubber); err == nil {
			clean, err = without(scrubber)
		}
	}
	if err != nil {
		return err
	}
	if *attempt = *clean; scrubber.Empty() || !clean.redacted() {
		return nil
	}
	attempt.unredacted = &unredacted{original: &original, blobs: sorter.held}
	if attempt.unredacted.withWord, err = without(scrubber.WithMark(wordMark)); err != nil {
		return err
	}
	original.Finding = verify.ReadResult(original.Result)
	return w.observe(ctx, &original, scrub.New(nil))
}

// redact returns an attempt with no secret in its result, its files or their names.
func redact(ctx context.Context, a Attempt, held *store.Memory, scrubber *scrub.Scrubber, into store.Writer) (_ *Attempt, err error) {
	rename := func(path string) string { return string(scrubber.Bytes([]byte(path))) }
	a.Result = scrubber.Bytes(a.Result)
	a.Finding, a.LeftOut = verify.ReadResult(a.Result), a.LeftOut.Renamed(rename)
	var changes tree.Changeset
	for _, was := range a.Changes {
		e := was
		if data, ok := held.Get(e.Digest); ok {
			if e.Digest, e.Size, err = into.Put(ctx, bytes.NewReader(scrubber.Bytes(data))); err != nil {
				return nil, err
			}
		}
		if e.Path = rename(e.Path); e != was {
			a.LeftOut.Redacted.Add(e.Path)
		}
		if tree.ValidPath(e.Path) {
			changes = append(changes, e)
		}
	}
	a.Changes = slices.CompactFunc(changes.Sorted(), func(x, y tree.Entry) bool { return x.Path == y.Path })
	return &a, nil
}

// redacted reports whether a secret may have been taken out of what is judged.
func (a *Attempt) redacted() bool {
	texts := [][]byte{a.Result}
	if a.Conduct != nil {
		texts = append(texts, canon.MustFrom(a.Conduct).Bytes())
	}
	for _, state := range a.Left.States {
		texts = append(texts, state.Diff)
	}
	return a.LeftOut.Redacted.Count > 0 || slices.ContainsFunc(texts, func(text []byte) bool { return bytes.Contains(text, []byte(scrub.Mark)) })
}

// judgeRedacted judges the attempt as the agent left it, and returns the episode
// of a form without secrets that earns the same. So the score is the agent's,
// and the evidence gives it again. Nothing of the original's judging is kept.
func (p *Prepared) judgeRedacted(ctx context.Context, attempt *Attempt) (*Episode, error) {
	u := attempt.unredacted
	u.original.Judgements, u.withWord.Judgements = attempt.Judgements, attempt.Judgements // a judge sees no secret
	truth, err := p.Replay(store.WithMemory(ctx, u.blobs), u.original, nil)
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return nil, f.WithLog("") // it may show a secret
	} else if err != nil {
		return nil, err
	}
	for _, form := range []*Attempt{attempt, u.withWord} {
		ep, err := p.Replay(ctx, form, nil)
		if err != nil || ep.Passed == truth.Passed && canon.MustFrom(ep.Score.Reward).Equal(canon.MustFrom(truth.Score.Reward)) {
			return ep, err
		}
	}
	where := "its answer"
	if paths := attempt.LeftOut.Redacted.Paths; len(paths) > 0 {
		where = strings.Join(paths[:min(3, len(paths))], ", ")
	}
	return nil, fault.New(SecretNeeded, "the agent's work earns %v, but only with a secret's value in %q, and that cannot be saved", canon.MustFrom(truth.Score.Reward), where).
		Then("if the value is an ordinary word, give it with --env; if not, give the secret a value that no code would hold")
}

// unknownSecrets returns a scrubber for the secrets that the task does not hold.
// One that it does, such as the password "postgres", is saved with the task in any case.
func (p *Prepared) unknownSecrets(ctx context.Context, all *scrub.Scrubber) (*scrub.Scrubber, error) {
	var unknown []string
	for _, secret := range all.Secrets() {
		one := scrub.New([]string{secret})
		if one.Finds(p.Task.Document().Bytes()) {
			continue
		}
		search := func(e tree.Entry) error {
			if one.Finds([]byte(e.Path)) {
				return fs.SkipAll
			}
			if e.Kind == tree.Dir {
				return nil
			}
			sum := sha256.New()
			w := one.Writer(sum)
			err := errors.Join(store.Copy(ctx, w, p.Blobs, e.Digest), w.Close())
			if err == nil && digest.Digest(sum.Sum(nil)) != e.Digest {
				return fs.SkipAll
			}
			return err
		}
		err := p.Task.Closure(ctx, search)
		if err == nil && p.Subject.Root != p.Task.Subject.Tree { // a folder of an image
			err = p.Subject.Walk(ctx, "", search)
		}
		if err == nil {
			unknown = append(unknown, secret)
		} else if !errors.Is(err, fs.SkipAll) {
			return nil, err
		}
	}
	return scrub.New(unknown), nil
}

// secretSorter stores the blobs that hold no secret, and holds the others back.
type secretSorter struct {
	store.Writer
	scrubber *scrub.Scrubber
	held     *store.Memory
}

func (s secretSorter) Put(ctx context.Context, r io.Reader) (digest.Digest, int64, error) {
	if s.scrubber.Empty() {
		return s.Writer.Put(ctx, r)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return digest.Digest{}, 0, err
	}
	if s.scrubber.Finds(data) {
		return s.held.Put(ctx, bytes.NewReader(data))
	}
	return s.Writer.Put(ctx, bytes.NewReader(data))
}
