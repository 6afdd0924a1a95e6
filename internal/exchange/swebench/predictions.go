package swebench

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/study/suite"
)

// Gold, in place of a file of predictions, means each row's own patch.
const Gold = "gold"

type prediction struct {
	ID    string `json:"instance_id"`
	Model string `json:"model_name_or_path"`
	// Patch is nil if the key is missing, which is likelier a slip than an empty patch.
	Patch jsontext.Value `json:"model_patch"`
}

// anyPrediction also has SWE-bench Pro's names. A row has a patch too, its gold one, and is told by its statement.
type anyPrediction struct {
	prediction
	Prefix   string         `json:"prefix"`
	ProPatch jsontext.Value `json:"patch"`
	Problem  jsontext.Value `json:"problem_statement"`
}

// Predictions returns the agent that hands in the patches of a file, and
// narrows the selection to the tasks that have one.
func Predictions(file string, s *suite.Suite, sel *run.Selection) (*agent.Agent, error) {
	record := &agent.Record{Argv: []string{"sh", "-c", applyScript}, Inputs: map[string][]byte{}}
	model, err := Gold, error(nil)
	if file == Gold {
		err = readGold(s, record.Inputs)
	} else {
		model, err = readPredictions(file, record.Inputs)
	}
	if err != nil {
		return nil, err
	}
	if err := suite.Known(slices.Sorted(maps.Keys(record.Inputs)), s.Names, file); err != nil {
		return nil, err
	}
	names, err := s.Split(sel.Split)
	if err != nil {
		return nil, err
	}
	predicted := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, ok := record.Inputs[name]
		return !ok
	})
	if len(predicted) == 0 {
		return nil, fault.New(suite.EmptySplit, "%s has no patch for any of the selected tasks", file).Then("choose another --split, or other predictions")
	}
	if len(sel.Only) == 0 && len(predicted) < len(names) {
		sel.Only = predicted
	}
	return agent.FromRecord(cmp.Or(model, "predictions"), record), nil
}

// readPredictions fills in patches by id, of which the last wins, and returns the first model's name.
func readPredictions(file string, patches map[string][]byte) (model string, err error) {
	records, err := readRecords(file)
	if err != nil {
		return "", err
	}
	for _, record := range records {
		var p anyPrediction
		var patch string
		err := json.Unmarshal(record, &p, lenient())
		if p.Patch == nil && p.Problem == nil {
			p.Patch = p.ProPatch
		}
		if err != nil || json.Unmarshal(p.Patch, &patch, lenient()) != nil || len(patch) > task.MaxPatch {
			return "", fault.New(convert.Unreadable, "%s: the prediction for %s needs a model_patch, which is null or a string of at most %d MiB", file, idOf(record), task.MaxPatch>>20).
				Then("give each prediction instance_id, model_name_or_path and model_patch")
		}
		model, patches[p.ID] = cmp.Or(model, p.Model, p.Prefix), []byte(patch)
	}
	return model, nil
}

func readGold(s *suite.Suite, patches map[string][]byte) (err error) {
	for _, name := range s.Names {
		if patches[name], err = disk.ReadFile(filepath.Join(s.TaskDir(name), goldPatch), task.MaxPatch); err != nil {
			return fault.New(convert.Unreadable, "the task %s has no gold patch: %w", name, err).Then("use --preset solution")
		}
	}
	return nil
}
