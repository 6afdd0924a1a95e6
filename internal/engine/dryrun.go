package engine

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// maxSamples limits the past trials of an agent from which --dry-run estimates.
const maxSamples = 500

// forecast says what the entrants' runs lack, and what that may cost.
func (ev *evaluation) forecast(admitted *run.Admitted, entrants []batch.Entrant, runs []*run.Run) *report.Forecast {
	f := report.NewForecast(Jobs(ev.Jobs), ev.Limits.MaxCost)
	for i, r := range runs {
		f.Add(entrants[i].Key, r, r.Lacking(admitted.Tasks, cmp.Or(ev.Trials, r.K)), ev.samples(r))
	}
	return f
}

func samplesKey(r *run.Run) digest.Digest {
	return digest.OfParts("trvs.samples.v1", r.Agent.Name, r.Agent.Description.Model)
}

// samples returns the latest trials that this machine has seen of agents with the name and model of r's, r's own among them.
func (e *Engine) samples(r *run.Run) (all []report.Sample) {
	if data, ok := e.opened.Recall(samplesKey(r)); ok && json.Unmarshal(data, &all) != nil {
		all = nil
	}
	own := report.Samples(r, maxSamples)
	known := map[string]bool{}
	for _, s := range own {
		known[s.Key] = true
	}
	all = append(slices.DeleteFunc(all, func(s report.Sample) bool { return known[s.Key] }), own...)
	return all[max(0, len(all)-maxSamples):]
}

// remember keeps what a run's trials took, for later forecasts.
func (e *Engine) remember(r *run.Run) {
	if samples := e.samples(r); len(samples) > 0 {
		if data, err := json.Marshal(samples); err == nil {
			e.opened.Remember(samplesKey(r), data)
		}
	}
}
