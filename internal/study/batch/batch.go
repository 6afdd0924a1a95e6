// Package batch runs several agents on one suite.
//
// A batch is a folder with an ordinary run for each candidate under candidates/,
// so it resumes as they do, and every command that reads a run reads each of
// them. batch.json is derived from those runs, and is absent while they may change.
package batch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// The layout of a batch.
const (
	File          = "batch.json"
	CandidatesDir = report.CandidatesDir
	// ChoiceFile is there if trvs choose made the batch, whose folder then holds more.
	ChoiceFile = "trvs-choose.json"
)

// Refusals of a batch's folder.
const (
	// OutputRequired means that a batch needs a folder. Give -o.
	OutputRequired fault.Code = "OUTPUT_REQUIRED"
	// OutputExists means that the output is there already, and is not something that this command may replace or resume.
	OutputExists fault.Code = "OUTPUT_EXISTS"
)

// MaxCandidates limits the candidates of a batch, which compares every pair.
const MaxCandidates = 100

// Entrant is a candidate whose agent has been checked.
type Entrant struct {
	Key   string
	Agent *agent.Agent
}

// RunDir returns the folder of a candidate's run in the batch in dir.
func RunDir(dir, key string) string { return filepath.Join(dir, CandidatesDir, key) }

// Admit checks that dir can take a batch of that many candidates, and returns the K of their runs.
// For a k of 0 it is that of the largest run there, so that a candidate that joins later catches up.
func Admit(dir string, candidates, k int) (int, error) {
	if candidates > MaxCandidates {
		return 0, fault.New(Malformed, "a batch holds at most %d candidates, not %d", MaxCandidates, candidates).Then("split the set")
	}
	most := 0
	for _, key := range Keys(dir) {
		if h, err := run.ReadHeader(RunDir(dir, key)); err == nil {
			most = max(most, h.K)
		}
	}
	return cmp.Or(k, most), checkOutput(dir)
}

// checkOutput refuses a folder that holds anything, unless it is a native batch.
func checkOutput(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	// A run has its journal first, and a kill may come before even that.
	runs, err := os.ReadDir(filepath.Join(dir, CandidatesDir))
	if ours := err == nil && len(entries) == 1 && len(runs) <= 1; !ours && !Is(dir) && !disk.Has(dir, ChoiceFile) {
		return fault.New(OutputExists, "%s exists and is no batch", dir).Then("give -o a folder of its own")
	}
	return nil
}

// Unrank removes the ranking of a batch whose runs are about to change.
func Unrank(dir string) error {
	if err := os.Remove(filepath.Join(dir, File)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Rank ranks the sides' runs, in which nothing more is recorded, and writes that. The ranking is returned even with an error.
func Rank(dir string, sides []*run.Side) (*report.Ranking, error) {
	runs := map[string]*run.Run{}
	for _, s := range sides {
		s.Writer.View(func(r *run.Run) { runs[s.Name] = r })
	}
	ranking := report.Rank(runs)
	if err := disk.WriteFile(filepath.Join(dir, File), canon.MustFrom(ranking).Pretty()); err != nil {
		return ranking, fault.New(evidence.Unwritable, "cannot write %s: %w", File, err).Then("correct that, then give the command again; the runs are intact")
	}
	return ranking, nil
}
