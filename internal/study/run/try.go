package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"syscall"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/stop"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/ask"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Try runs one trial and saves its episode. It tells the side's ledger of the attempt, but records no entry.
// The end of ctx abandons a trial whose agent has not ended. After that the work is paid for: it is kept,
// and only the end of grace keeps it from being judged and saved. Work that was kept earlier takes the agent's place.
//
// It returns an error only for an abandoned trial, for one that a budget stopped (see [Refusal]),
// or where no other trial could do better. The outcome then tells only what was spent.
func (h *Harness) Try(ctx, grace context.Context, s *Side, t Trial) (Outcome, error) {
	run := &trying{Harness: h, side: s, trial: t}
	o, err := run.try(ctx, grace)
	o.Judged = run.judged(&o)
	if a := run.attempt; a != nil {
		o.Attempt, o.Usage, o.Recovered = a.Key, a.Usage, run.recovered
		if err != nil || !o.Scored() {
			err = cmp.Or(err, run.giveUp(context.WithoutCancel(grace), &o))
		}
	}
	_, o.Answered = h.answered.Load(s.Agent)
	return o, err
}

// Refusal returns the reason to stop that an error of [Harness.Try] gives, if it is a budget's.
func Refusal(err error) stop.Reason {
	return map[fault.Code]stop.Reason{price.LimitReached: stop.OutOfMoney, price.Unknown: stop.Unpriced}[fault.CodeOf(err)]
}

// trying is a trial under way.
type trying struct {
	*Harness
	side  *Side
	trial Trial
	// attempt is set once the ledger knows of one. Its state is what it comes to if there is no verdict.
	attempt   *Attempt
	recovered bool
	asked     ask.Spent
}

func (r *trying) try(ctx, grace context.Context) (Outcome, error) {
	s, t := r.side, r.trial
	var objects store.Reader
	if s.Folder != nil {
		objects = s.Folder.Objects
	}
	p, err := r.Prepare(ctx, t, objects)
	if err != nil {
		return r.unscored(ctx, 0, nil, err)
	}
	ep := p.Unanswerable()
	if ep == nil {
		if s.Folder != nil {
			if err := s.Format.Provide(ctx, s.Folder, t.Task); err != nil {
				return r.unscored(ctx, 0, nil, err)
			}
		}
		work, err := r.work(ctx, context.WithoutCancel(grace), p)
		if err != nil {
			return r.unscored(ctx, t.Number, work, err)
		}
		defer work.Release()
		if err = r.consult(grace, p, work); err == nil {
			ep, err = p.Judge(grace, work)
		}
		if r.recovered && fault.CodeOf(err) == verify.ProcessesGone {
			r.attempt.State = Dropped // or each later command would fail on it again
		}
		if err != nil {
			return r.unscored(grace, t.Number, work, err)
		}
	}
	var receipt *evidence.Receipt
	if s.Folder == nil || ep.Attempt == nil {
		receipt, err = s.Format.Receipt(ep)
	} else {
		receipt, err = s.Format.Save(grace, s.Folder, ep)
	}
	if err != nil {
		o, err := r.unscored(grace, t.Number, ep.Attempt, err)
		o.Episode = ep
		return o, err
	}
	o := Outcome{Entry: Verdict(ep, receipt, t.Number), Receipt: receipt, Episode: ep}
	o.Footprint = p.Footprint(grace, ep)
	return o, nil
}

func (r *trying) unscored(ctx context.Context, trial int, a *episode.Attempt, err error) (Outcome, error) {
	if ctx.Err() != nil || fatal(err) || Refusal(err) != "" {
		return Outcome{}, cmp.Or(ctx.Err(), err)
	}
	if fault.ScopeOf(err) == fault.Task {
		trial = 0
	}
	return Outcome{Entry: Unscored(r.trial.Task.Name, trial, a, err), Err: err}, nil
}

// fatal reports whether every further trial would be paid for and lost.
func fatal(err error) bool {
	return fault.ScopeOf(err) == fault.Run || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// work returns what is to be judged: the work that was kept, or else that of a new attempt. always does not end.
func (r *trying) work(ctx, always context.Context, p *episode.Prepared) (*episode.Attempt, error) {
	s, t := r.side, r.trial
	if s.Ledger == nil {
		return s.Attempt(ctx, p, t.Number)
	}
	switch kept, work, err := s.Ledger.Recover(ctx, p, t); {
	case err != nil:
		return nil, err
	case work != nil:
		r.attempt, r.recovered, work.Trial = new(kept.with(Kept)), true, t.Number
		return work, nil
	case kept != nil:
		if err := s.Ledger.Note(ctx, kept.with(Dropped)); err != nil {
			return nil, err
		}
	}
	if s.Agent != nil && s.Agent.Budget != nil {
		if err := s.Agent.Budget.Err(); err != nil {
			return nil, err
		}
	}
	begun := Attempt{Task: t.Task.Name, Trial: t.Number, Key: rand.Text()}.with(Begun)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.Ledger.Note(ctx, begun); err != nil {
		return nil, err
	}
	work, err := s.Attempt(episode.WatchUsage(ctx, func(u agent.Usage) {
		so := begun
		so.Usage = &u
		if slices.ContainsFunc(u.Models, func(m price.ModelUsage) bool { return m.Output > m.Replies }) { // a greeting alone counts one token
			r.answered.Store(s.Agent, true)
		}
		s.Ledger.Spent(always, so)
	}), p, t.Number)
	a := begun.with(Idle)
	if r.attempt = &a; work == nil {
		return nil, err
	}
	spent := newEntry(a.Task, a.Trial, work)
	if a.Usage, a.AgentSeconds = spent.Usage, spent.AgentSeconds; work.Worked || err == nil {
		a.State = Dropped
	} else if errors.Is(err, agent.ErrNeverAsked) {
		a.State = Unasked
	}
	if err == nil && s.Ledger.Keep(always, a.with(Kept), p, work) {
		a.State = Kept
	}
	return work, err
}

// giveUp records what became of an attempt that got no verdict.
func (r *trying) giveUp(ctx context.Context, o *Outcome) error {
	if r.attempt.State == Kept && o.Fault != nil {
		o.Fault.Kept = true
	}
	return r.side.Ledger.Note(ctx, r.attempt.with(r.attempt.State))
}
