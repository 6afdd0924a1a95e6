// Package run is many trials of one agent on a suite: it schedules them, keeps
// their verdicts, and adds them up.
//
// A run is a folder of evidence with three more files. The header says what was
// asked. The journal says what came of it: a trial is finished when its line is
// on the disk, and that line is written after all that it names. The evaluation
// is derived from those two, and is absent while they may change.
package run

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/decide"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/freeze"
	"github.com/trvs/trvs/internal/study/suite"
)

// The files of a run, and the version of its header and journal.
const (
	Version        = "trvs.run.v1"
	HeaderFile     = suite.RunFile
	JournalFile    = "journal.jsonl"
	EvaluationFile = "evaluation.json"
)

// MaxTrials limits the trials of one run, over all its tasks.
const MaxTrials = 10_000_000

// Refusals.
const (
	// Missing means that a folder is not a run.
	Missing fault.Code = "RUN_MISSING"
	// Damaged means that a run's header or journal was edited, or cannot be read.
	Damaged fault.Code = "RUN_DAMAGED"
	// Differs means that a run has another agent, runner, split, judge or task than the command. Give -o a new folder.
	Differs fault.Code = "RUN_DIFFERS"
	// InUse means that another trvs is writing the run.
	InUse fault.Code = "RUN_IN_USE"
	// Invalid means that a run would have too many trials or none, or its header is not well formed.
	Invalid fault.Code = "RUN_INVALID"
)

// Header says what a run was asked to measure.
type Header struct {
	Version   string    `json:"version"`
	ID        string    `json:"run_id"` // random; it starts the journal's chain
	CreatedAt time.Time `json:"created_at"`

	Suite string `json:"suite"` // a name for people
	Split string `json:"split"`
	// Since, if set, narrows the split to tasks from that time on.
	Since  time.Time        `json:"since,omitzero"`
	Agent  episode.Identity `json:"agent"`
	Runner string           `json:"runner"`
	// K is how many trials each task should have.
	K int `json:"k"`
	// Tasks is the whole split, sorted by name, whatever part of it was selected.
	Tasks []Task      `json:"tasks"`
	Gate  *suite.Gate `json:"gate,omitzero"`
	// Cohort is set if the suite was frozen.
	Cohort *freeze.Standing `json:"cohort,omitzero"`
	// Verifiers has, by signal, the versions of those that the calling program supplied.
	Verifiers map[string]string `json:"verifiers,omitempty"`
	// RescoredFrom is the id of the run whose attempts this one judged again.
	RescoredFrom string `json:"rescored_from,omitzero"`
	// Design is set in the runs of a batch that stops once it is decided.
	Design *decide.Design `json:"design,omitzero"`
	// Prices has the user's prices, and the built-in ones that the run has used.
	Prices price.Table `json:"prices,omitzero"`
}

// NewID returns an id for a run.
func NewID() string { return "run-" + rand.Text() }

// Task is a task of a run. One that no command has selected yet may have only its name, and one whose image is not known yet has no id.
type Task struct {
	Name   string `json:"name"`
	ID     string `json:"task_id,omitzero"`
	Family string `json:"family,omitzero"`
	// Unvalidated says that the task has tests, and no solution to show that they can pass.
	Unvalidated bool `json:"unvalidated,omitzero"`
	// Flags are the doubts that the task records of itself.
	Flags []fair.Flag `json:"flags,omitempty"`
	// Narrowed says that only the tests that import the fix are run.
	Narrowed bool `json:"narrowed,omitzero"`
}

// TaskOf returns a run's record of t.
func TaskOf(t *task.Task) Task {
	return Task{t.Name, t.ID, t.Family, t.Tests != nil && t.Solution == nil, t.Flags, t.Origin.Narrowed != ""}
}

// Index returns the place in Tasks of the task of that name.
func (h *Header) Index(name string) (int, bool) {
	return slices.BinarySearchFunc(h.Tasks, name, func(t Task, name string) int { return strings.Compare(t.Name, name) })
}

// differences says what keeps trials asked for by other from being pooled with h's.
func (h *Header) differences(other *Header) (found []string) {
	if h.Agent.ID != other.Agent.ID {
		how := strings.Join(h.Agent.Description.Differences(other.Agent.Description), "; ")
		found = append(found, "the agent differs: "+cmp.Or(how, h.Agent.Name+" against "+other.Agent.Name))
	} else if how := h.Agent.Installation.Differences(other.Agent.Installation); how != nil {
		found = append(found, "the agent differs: "+firstFew(how))
	}
	if h.Runner != other.Runner {
		found = append(found, fmt.Sprintf("the runner differs: %s against %s", h.Runner, other.Runner))
	}
	if !maps.Equal(h.Verifiers, other.Verifiers) {
		found = append(found, fmt.Sprintf("the supplied verifiers differ: %s against %s", canon.MustFrom(h.Verifiers), canon.MustFrom(other.Verifiers)))
	}
	if h.Cohort.Definition() != other.Cohort.Definition() {
		found = append(found, "the suite has been frozen as another definition, or on one side only")
	}
	if h.Split != other.Split {
		return append(found, fmt.Sprintf("the split differs: %s against %s", h.Split, other.Split))
	}
	if !h.Since.Equal(other.Since) {
		return append(found, "--since differs")
	}
	for _, t := range h.Tasks {
		switch i, ok := other.Index(t.Name); {
		case !ok:
			found = append(found, fmt.Sprintf("the task %s is gone", t.Name))
		case t.ID != "" && other.Tasks[i].ID != "" && t.ID != other.Tasks[i].ID:
			found = append(found, fmt.Sprintf("the task %s has changed (%s against %s)", t.Name, table.ShortID(t.ID), table.ShortID(other.Tasks[i].ID)))
		}
	}
	for _, t := range other.Tasks {
		if _, ok := h.Index(t.Name); !ok {
			found = append(found, fmt.Sprintf("the task %s is new", t.Name))
		}
	}
	return found
}

// learn takes from other, which does not differ from h, what it knows of the tasks.
func (h *Header) learn(other *Header) {
	h.Tasks, h.Cohort = slices.Clone(h.Tasks), h.Cohort.Join(other.Cohort)
	h.Agent.Installation = h.Agent.Installation.Or(other.Agent.Installation)
	h.Reprice(other.Prices)
	for i, t := range other.Tasks {
		if t.ID != "" {
			h.Tasks[i] = t
		}
	}
}

func firstFew(phrases []string) string { return table.Few(phrases, 5, "; ", "; ") }

func (h *Header) check() error {
	if h.K < 1 || h.K > MaxTrials/max(1, len(h.Tasks)) {
		return fault.New(Invalid, "a run holds from 1 to %d trials, not %d for each of %s", MaxTrials, h.K, table.Count(len(h.Tasks), "task")).Then("give another -k")
	}
	for i := 1; i < len(h.Tasks); i++ {
		if h.Tasks[i-1].Name >= h.Tasks[i].Name {
			return fault.New(Invalid, "the run's tasks are not in the order of their names")
		}
	}
	return nil
}

func (h *Header) encode() []byte { return canon.MustFrom(h).Sealed().Pretty() }

func damaged(file, format string, args ...any) *fault.Error {
	return fault.New(Damaged, "%s "+format, append([]any{file}, args...)...).Then("restore that file from another copy of the run")
}

func notARun(dir string, err error) error {
	refusal := fault.New(Missing, "%s is not a run: %w", dir, err)
	if inside, _ := filepath.Glob(filepath.Join(dir, "*", "*", HeaderFile)); len(inside) > 0 {
		return refusal.Then("name a run inside it, such as %s", filepath.Dir(inside[0]))
	}
	if ids, _ := episodesIn(dir); len(ids) > 0 {
		return refusal.Then("only trvs eval on a native suite and trvs serve write runs; read these episodes with trvs verify-episode %s", filepath.Join(dir, ids[0]))
	}
	return refusal.Then("name the folder that trvs eval was given with -o")
}

// ReadHeader reads the header of the run in dir.
func ReadHeader(dir string) (*Header, error) {
	file := filepath.Join(dir, HeaderFile)
	data, err := disk.ReadFile(file, canon.MaxBytes)
	if err != nil {
		return nil, notARun(dir, err)
	}
	return ParseHeader(file, data)
}

// ParseHeader reads a header's bytes. file names them for people.
func ParseHeader(file string, data []byte) (*Header, error) {
	doc, err := canon.Parse(data)
	if err != nil {
		return nil, damaged(file, "was changed: %v", err)
	}
	if !doc.IsSealed() {
		return nil, damaged(file, "was changed: it does not give its own digest")
	}
	if version, _ := doc.Field("version").Text(); version != Version {
		return nil, fault.New(tomlfile.UnknownVersion, "%s has the unknown version %q", file, version).Then("upgrade trvs")
	}
	h := new(Header)
	if err = doc.Decode(h); err == nil {
		err = cmp.Or(h.check(), h.checkDesign())
	}
	if err != nil {
		return nil, damaged(file, "is malformed: %v", err)
	}
	return h, nil
}
