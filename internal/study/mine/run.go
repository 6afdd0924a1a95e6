package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/study/suite"
)

// run is one call of [Mine]. Only proofs are concurrent: all choices are made
// in the order of the history, so that the suite does not depend on timing.
type run struct {
	*miner
	o   Options
	out *output

	results     map[string]record // by commit
	kept, added int
	done, total int
	proving     map[digest.Digest]bool // by fix
	proved      chan outcome
	begun       []string // the commits whose proofs were begun, in order
	firstErr    error
}

type outcome struct {
	*draft
	dir string
	err error
}

// fingerprint covers all that could change a candidate's result, besides the commit.
func (m *miner) fingerprint(o Options) digest.Digest {
	recipe, setup := o.Recipe, "detected"
	if recipe.Setup != nil {
		setup, recipe.Setup = "given "+*recipe.Setup, nil
	}
	return digest.OfParts(fmt.Sprintf("%#v", recipe), setup, m.Host.Runner.Name(), m.Host.Machine.Fingerprint().String(), m.environment.key.String(), m.issues.key.String()+m.services)
}

func (r *run) all(ctx context.Context, commits []*commit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.proving, r.proved = map[digest.Digest]bool{}, make(chan outcome)
	paths, screened := map[string][]string{}, map[string]error{}
	for _, c := range commits {
		if _, known := r.out.recall(c, r.o.Retry); known {
			continue
		}
		if paths[c.id], screened[c.id] = r.screen(ctx, c); screened[c.id] == nil {
			r.total++
		}
	}
	for _, c := range commits {
		// No more are begun than could still be wanted, so --max always picks the newest.
		r.await(func() bool { return len(r.proving) < r.o.Jobs && (r.o.Max == 0 || r.kept+len(r.proving) < r.o.Max) })
		if r.firstErr = cmp.Or(r.firstErr, ctx.Err()); r.firstErr != nil || r.o.Max > 0 && r.kept >= r.o.Max {
			break
		}
		if known, ok := r.out.recall(c, r.o.Retry); ok {
			r.count(known)
		} else if screened[c.id] != nil {
			r.pass(c, screened[c.id], false)
		} else if r.hopeless() {
			r.pass(c, skip(NotTried, "it was not tried: the first %d candidates all failed for one reason", stopAfter), false)
		} else if err := r.begin(ctx, c, paths[c.id]); err != nil {
			r.pass(c, err, true)
		}
	}
	if r.firstErr != nil {
		cancel()
	}
	r.await(func() bool { return false })
	return r.firstErr
}

// await takes in finished proofs until ready holds, or none is left.
func (r *run) await(ready func() bool) {
	for len(r.proving) > 0 && !ready() {
		o := <-r.proved
		delete(r.proving, o.fix.Identity())
		if o.err == nil {
			o.err = r.keep(o.draft, o.dir)
		}
		if o.err != nil {
			_ = disk.RemoveAll(o.dir) // or else the next run does
			r.pass(o.commit, o.err, true)
		}
	}
}

// begin drafts a commit's task, and starts its proof.
func (r *run) begin(ctx context.Context, c *commit, paths []string) error {
	d, err := r.candidate(ctx, c, paths)
	if err == nil {
		err = r.vet(ctx, d, r.o.MaxLines)
	}
	if err != nil {
		return err
	}
	fix := d.fix.Identity()
	r.await(func() bool { return !r.proving[fix] })
	if other := r.out.fixes[fix]; other != "" {
		return skip(Duplicate, "it is a duplicate: the task %s has the same fix", other)
	}
	dir, err := staging(filepath.Join(r.out.dir, suite.TasksDir))
	if err != nil {
		return err
	}
	r.proving[fix], r.begun = true, append(r.begun, c.id)
	go func() { r.proved <- outcome{d, dir, r.prove(ctx, d, dir)} }()
	return nil
}

func (r *run) keep(d *draft, dir string) error {
	rec, err := r.out.publish(d, dir)
	if err == nil {
		r.added++
		r.count(rec)
		r.tell(rec)
	}
	return err
}

// pass records a commit that gave no task. tried says that it counts toward the progress.
func (r *run) pass(c *commit, err error, tried bool) {
	s, ok := errors.AsType[*Skip](explain(err))
	if !ok {
		r.firstErr = cmp.Or(r.firstErr, err)
		return
	}
	s.Commit, s.Subject = c.id, c.subject()
	rec := record{Commit: c.id, Skip: s}
	r.count(rec)
	if tried && s.Candidate {
		r.firstErr = cmp.Or(r.firstErr, r.out.write(rec))
		r.tell(rec)
	} else if tried {
		r.done++
	}
}

func (r *run) count(rec record) {
	if r.results[rec.Commit] = rec; rec.Task != nil {
		r.kept++
	}
}

func (r *run) tell(rec record) {
	if r.done++; r.o.Progress != nil {
		r.o.Progress(Event{r.done, r.total, rec.Task, rec.Skip})
	}
}

func (r *run) summary(commits []*commit) *Summary {
	s := &Summary{Version: Version, Commits: len(r.results), Kept: r.kept, Candidates: r.kept, Added: r.added}
	for _, c := range commits {
		if rec := r.results[c.id]; rec.Task != nil {
			s.Tasks = append(s.Tasks, *rec.Task)
		} else if rec.Skip != nil {
			if s.Skipped = append(s.Skipped, *rec.Skip); rec.Skip.Candidate {
				s.Candidates++
			}
		}
	}
	s.Reasons = group(s.Skipped)
	for _, g := range s.Reasons {
		if g.Remedy != "" && s.Rescue == nil {
			s.Rescue = &g
		}
	}
	return s
}
