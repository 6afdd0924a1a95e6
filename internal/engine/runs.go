package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/exchange/swebench"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/study/suite"
)

func (n native) eval(ctx context.Context, ev *evaluation) (*Result, error) {
	admitted, entrants, err := n.admitEntrants(ctx, ev)
	if err != nil {
		return nil, err
	}
	if len(admitted.Tasks) == 0 {
		n.say("this shard has none of the selected tasks, so nothing runs")
	}
	runner, err := ev.executor().Admit(ctx, admitted.Tasks)
	if err != nil {
		return nil, err
	}
	admitted.Header.Runner = cmp.Or(admitted.Header.Runner, runner) // a rescored run keeps its attempts' own
	admitted.Header.Verifiers = n.versions
	if err := n.checkSupplied(admitted); err != nil {
		return nil, err
	}
	if ev.judge, err = n.judgeFor(ctx, ev.executor(), admitted.Tasks); err != nil {
		return nil, err
	}
	headers, runs, err := ev.preview(n.path, admitted, entrants)
	if err != nil {
		return nil, err
	}
	if ev.DryRun {
		return &Result{Forecast: ev.forecast(admitted, entrants, runs)}, nil
	}
	sides, err := ev.begin(ctx, admitted, entrants, headers)
	if err != nil {
		return nil, err
	}
	failure := ev.execute(ctx, Work{Sides: sides, Jobs: ev.Jobs, Output: ev.Output})
	return &ev.result, cmp.Or(failure, ev.end(sides))
}

// admitEntrants admits the tasks and those who attempt them. A rescored run has no agent.
func (n native) admitEntrants(ctx context.Context, ev *evaluation) (*run.Admitted, []batch.Entrant, error) {
	first := ev.Entrants[0]
	if first.Predictions != "" && (first.Agent.Preset != "" || len(first.Agent.Argv) > 0 || first.Agent.Given() != "") {
		return nil, nil, fault.New(Usage, "--predictions takes the place of an agent").Then("leave out --preset, the command and any variation")
	}
	s, c, err := n.open(suite.Open)
	if err != nil {
		return nil, nil, err
	}
	// Workers elsewhere are sent tasks by their ids.
	s.PinLater = ev.Executor == nil && first.Rescore == nil
	switch {
	case first.Rescore != nil:
		if _, inside := disk.Within(disk.Real(first.Rescore.Dir), disk.Real(ev.Output)); inside {
			return nil, nil, fault.New(Usage, "rescore leaves %s as it is, so it cannot write there", first.Rescore.Dir).Then("give -o a new folder")
		}
		admitted, gone, err := first.Rescore.Rescoring(ctx, s, c, ev.Output)
		if err == nil && len(gone) > 0 {
			n.say("the suite no longer has %s, so the new run leaves that out", table.Some(gone))
		}
		return admitted, []batch.Entrant{{}}, err
	case first.Predictions != "":
		who, err := swebench.Predictions(first.Predictions, s, &ev.Selection)
		if err != nil {
			return nil, nil, err
		}
		admitted, err := ev.Selection.Admit(ctx, s, c, ev.Output)
		return admitted, []batch.Entrant{{Agent: who}}, err
	}
	admitted, err := ev.Selection.Admit(ctx, s, c, ev.Output)
	if err != nil {
		return nil, nil, err
	}
	entrants, err := ev.candidates(func(o agent.Options) (*agent.Agent, error) {
		who, err := ev.executor().Agent(ctx, o, admitted.Tasks)
		if err != nil {
			return nil, err
		}
		return who, n.admitVariations(ctx, who, admitted, ev.Output, ev.DryRun)
	})
	return admitted, entrants, err
}

// runDir returns the folder of an entrant's run.
func (ev *evaluation) runDir(e batch.Entrant) string {
	if ev.isBatch() {
		return batch.RunDir(ev.Output, e.Key)
	}
	return ev.Output
}

// preview returns the header that each entrant asks for, or what would refuse any of them. It writes nothing.
// It also returns their runs as they stand, unless [run.Begin] can do all the checking. source is the path of the tasks.
func (ev *evaluation) preview(source string, admitted *run.Admitted, entrants []batch.Entrant) (headers []run.Header, runs []*run.Run, err error) {
	k := ev.Trials
	if ev.isBatch() {
		if k, err = batch.Admit(ev.Output, len(entrants), k); err != nil {
			return nil, nil, err
		}
	}
	if ev.UntilDecided && ev.design == nil {
		if ev.design, err = ev.designFor(admitted, k); err != nil {
			return nil, nil, err
		}
	}
	if ev.design != nil {
		admitted.Header.Design = ev.design
	}
	for _, e := range entrants {
		h := admitted.Header
		if h.Reprice(ev.Prices); e.Agent != nil {
			h.Agent, h.K = episode.Identify(e.Agent), k
		}
		headers = append(headers, h)
	}
	given := ev.Output != "" || ev.isBatch()
	if !given {
		ev.Output = ev.defaultOutput(source, headers[0])
	}
	for i, e := range entrants {
		if len(entrants) == 1 && !ev.DryRun && ev.Limits.MaxCost == 0 && ev.judge == nil {
			break
		}
		r, err := run.Preview(ev.runDir(e), headers[i])
		if err != nil {
			return nil, nil, err
		}
		runs = append(runs, r)
	}
	switch err = cmp.Or(ev.admitMaxCost(entrants, runs), ev.admitJudge(runs)); {
	case given || err != nil:
	case run.Is(ev.Output):
		ev.say("there is no -o, so this goes on with the run in the cache, at %s; give -o for a new one", ev.Output)
	case !ev.DryRun:
		ev.say("there is no -o, so the run is kept in the cache, at %s", ev.Output)
	}
	return headers, runs, err
}

// begin starts or resumes a run for each entrant.
func (ev *evaluation) begin(ctx context.Context, admitted *run.Admitted, entrants []batch.Entrant, headers []run.Header) (sides []*run.Side, err error) {
	for i, e := range entrants {
		var w *run.Writer
		if w, err = run.Begin(ev.runDir(e), headers[i]); err != nil {
			break
		}
		var side *run.Side
		if e.Agent == nil {
			side, err = w.Rescore(ctx, ev.Entrants[i].Rescore, admitted.Tasks)
		} else if side = w.Side(admitted.Tasks, ev.Trials, run.By(e.Agent)); e.Agent.Control == agent.None {
			side.Ledger = w
		}
		side.Name, side.Agent, side.Judge = e.Key, e.Agent, ev.judge
		if sides = append(sides, side); err != nil {
			break
		}
	}
	if err == nil && ev.isBatch() {
		err = batch.Unrank(ev.Output)
	}
	if err != nil {
		_ = ev.closeRuns(sides)
	}
	return sides, err
}

// end ranks a batch, and closes the runs.
func (ev *evaluation) end(sides []*run.Side) (ranking error) {
	if ev.isBatch() {
		ev.result.Ranking, ranking = batch.Rank(ev.Output, sides)
	}
	return cmp.Or(ev.closeRuns(sides), ranking)
}

func (ev *evaluation) closeRuns(sides []*run.Side) (first error) {
	for _, s := range sides {
		ev.result.Left += s.Writer.Left(s)
		s.Writer.View(ev.remember)
		e, err := s.Writer.Close()
		if err != nil && s.Name != "" {
			err = fmt.Errorf("%s: %w", s.Name, err)
		}
		ev.result.Runs, first = append(ev.result.Runs, Run{s.Folder.Dir, e}), cmp.Or(first, err)
	}
	return first
}

// defaultOutput returns the folder in the cache of a run that was given none: the newest that the
// same command made from the source at path, unless its tasks or its agent have changed since.
func (ev *evaluation) defaultOutput(path string, want run.Header) string {
	command := canon.MustFrom([]any{disk.Real(path), want.Agent.ID, want.Runner, want.Split, want.Since, want.Verifiers, ev.Selection.Shard})
	runs, suffix := filepath.Join(ev.opened.Dir, cache.RunsDir), "-"+digest.Of(command.Bytes()).Hex()[:8]
	there, _ := os.ReadDir(runs)
	for _, e := range slices.Backward(there) {
		if dir := filepath.Join(runs, e.Name()); strings.HasSuffix(e.Name(), suffix) {
			if _, err := run.Preview(dir, want); err == nil {
				return dir
			}
		}
	}
	for at := time.Now(); ; at = at.Add(time.Second) {
		if dir := filepath.Join(runs, at.Format("20060102-150405")+suffix); !run.Is(dir) {
			return dir
		}
	}
}
