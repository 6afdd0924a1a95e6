// Package ask is the one way to a model's judgement: an agent is given a brief in the sandbox, and its answer is checked.
//
// The judge's folder holds the task's subject and never an agent's changes, which
// could bring settings or hooks for the judge's own program. Those reach it only as text.
package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/brief"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// Failed means that a judge crashed, lost its model, or twice gave an answer that cannot be used. It says nothing of what was to be
// judged.
const Failed fault.Code = "JUDGE_FAILED"

// ErrNoAnswer is in the chain of a [Failed] fault if the judge ran and was served, so that another brief may fare better.
var ErrNoAnswer = errors.New("the judge gave no answer")

const (
	timeLimit = 15 * time.Minute
	tries     = 2 // for an answer of the right form
	partsDir  = runner.IO + "/parts"
)

// Spent is what a judge has used.
type Spent struct {
	// Asked counts its starts, and Uncounted those of them that gave no counts of tokens.
	Asked     int          `json:"asked"`
	Uncounted int          `json:"uncounted,omitzero"`
	Usage     *price.Usage `json:"usage,omitzero"`
}

// Add adds other to s.
func (s *Spent) Add(other Spent) {
	s.Asked, s.Uncounted = s.Asked+other.Asked, s.Uncounted+other.Uncounted
	if other.Usage != nil {
		sum := *cmp.Or(s.Usage, new(price.Usage))
		sum.Add(*other.Usage)
		s.Usage = &sum
	}
}

// Bill prices what was spent.
func (s Spent) Bill(prices price.Table) price.Bill {
	b := prices.Bill(s.Usage)
	if s.Usage != nil && s.Uncounted > 0 {
		b.Dollars, b.Unknown = nil, append(b.Unknown, fmt.Sprintf("no tokens were counted in %d of the judge's %d starts", s.Uncounted, s.Asked))
	}
	return b
}

// Session puts questions about one task to a judge. It is not safe for concurrent use.
type Session struct {
	Host  *stage.Host
	Judge *agent.Agent
	Task  *task.Task
	// Setup gives the judge the result of the task's setup, so that it can build and run the subject.
	Setup bool
	// Remember keeps answers in the cache, where the same question finds them again.
	Remember bool
	// Spent includes what came to no answer.
	Spent Spent
}

// Admit refuses an agent that cannot judge.
func Admit(judge *agent.Agent) error {
	if judge.Control != agent.None {
		return fault.New(agent.Invalid, "%s runs no program, so it cannot judge", judge.Name).Then("name a preset that calls a model, or a command")
	}
	return nil
}

// Who names a judge in records.
func Who(judge *agent.Agent) brief.Judge { return brief.Judge{ID: judge.ID, Name: judge.Name} }

// Ask returns the judge's answer. check, if not nil, may refuse one that has the brief's form.
// A judge whose answer is refused is told why, and asked once more. Any error is [Failed], unless ctx has ended.
func (s *Session) Ask(ctx context.Context, b brief.Brief, check func(canon.Value) error) (*brief.Judgement, error) {
	if check == nil {
		check = func(canon.Value) error { return nil }
	}
	if !s.Remember {
		return s.ask(ctx, b, check)
	}
	key := digest.OfParts("trvs.judgement.v1", s.Judge.ID, s.Task.Subject.Tree.String(), b.Digest().String())
	if data, ok := s.Host.Cache.Recall(key); ok {
		if answer, err := b.Read(string(data)); err == nil && check(answer) == nil {
			return s.judgement(b, answer), nil
		}
	}
	j, err := s.ask(ctx, b, check)
	if err == nil {
		s.Host.Cache.Remember(key, j.Answer.Bytes())
	}
	return j, err
}

func (s *Session) judgement(b brief.Brief, answer canon.Value) *brief.Judgement {
	return &brief.Judgement{Kind: b.Kind, Judge: Who(s.Judge), Brief: b.Digest(), Answer: answer}
}

func (s *Session) ask(ctx context.Context, b brief.Brief, check func(canon.Value) error) (*brief.Judgement, error) {
	var problem error
	var said string
	for range tries {
		prompt := b.Text()
		if problem != nil {
			prompt += fmt.Sprintf("\nAn earlier answer to this could not be used: %s.\n", text.Plain(problem.Error()))
		}
		attempt, err := s.run(ctx, b, prompt)
		if err != nil {
			cause := fault.Of(err)
			return nil, cmp.Or[error](ctx.Err(), fault.New(Failed, "the judge failed: %s", err.Error()).WithLog(cause.Log).Then("%s", cmp.Or(cause.Next, next)))
		}
		if !attempt.Exit.Succeeded() {
			return nil, noAnswer(cmp.Or(attempt.Stderr.Ending(), attempt.Stdout.Ending()), "the judge %s", attempt.Exit.Ended())
		}
		var answer canon.Value
		said = answerOf(attempt)
		if answer, problem = b.Read(said); problem == nil {
			problem = check(answer)
		}
		if problem == nil {
			return s.judgement(b, answer), nil
		}
	}
	return nil, noAnswer(said[max(0, len(said)-1000):], "the judge's answer cannot be used: %s", strings.SplitN(problem.Error(), "\n", 2)[0])
}

const next = "correct the judge or name another with --judge, and give the command again"

func noAnswer(log, format string, args ...any) error {
	err := fault.New(Failed, format, args...).WithLog(log).Then(next)
	err.Err = ErrNoAnswer
	return err
}

// run starts the judge once, as the agent of a task that has only the subject and the brief.
func (s *Session) run(ctx context.Context, b brief.Brief, prompt string) (*episode.Attempt, error) {
	if s.Judge.Budget != nil {
		if err := s.Judge.Budget.Err(); err != nil {
			return nil, err
		}
	}
	t := *s.Task
	t.Spec = task.Spec{
		Version: t.Version, Subject: t.Subject, Environment: t.Environment, Limits: task.DefaultLimits(),
		Agent: task.Agent{Timeout: task.Seconds(timeLimit.Seconds()), Network: agent.Model},
	}
	if t.Policy, t.Unmet = (task.Policy{}), nil; s.Setup {
		t.Setup, t.Tests, t.Solution = s.Task.Setup, s.Task.Tests, s.Task.Solution
	}
	t.ID = t.Document().ID("task") // so that nothing learnt of it is remembered of the real task
	t.Instructions = prompt
	p, err := episode.Unchecked(ctx, s.Host, &t)
	if err != nil {
		return nil, err
	}
	w, err := p.Workspace(ctx, s.Judge.Prompt, 1)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	for _, part := range b.Parts {
		if part.Cut() {
			if err := w.Box.Files().WriteFile(partsDir+"/"+part.Name, []byte(part.Text)); err != nil {
				return nil, err
			}
		}
	}
	w.Role, w.Env = "judge", []string{brief.PartsVariable + "=" + w.Box.Path(partsDir)}
	attempt := p.NewAttempt(ctx, episode.Identify(s.Judge), 1)
	changed := s.Judge.WhileUnchanged(func() { err = w.RunAgent(ctx, s.Judge, attempt, false) })
	if s.Spent.Add(Spent{Asked: 1, Usage: attempt.Usage}); attempt.Usage == nil && attempt.Worked {
		s.Spent.Uncounted++
	}
	return attempt, cmp.Or(changed, err)
}

// answerOf returns the judge's result file, or else its last message, or else all that it printed.
func answerOf(a *episode.Attempt) string {
	said := string(a.Stdout.Data)
	if a.Transcript != nil {
		for _, step := range slices.Backward(a.Transcript.Steps) {
			if said = step.Message.String(); step.Source == atif.FromAgent && said != "" {
				break
			}
			said = ""
		}
	}
	return cmp.Or(string(a.Result), said)
}
