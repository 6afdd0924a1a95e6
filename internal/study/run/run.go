package run

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/evidence"
)

// Run is a run as it was read. It is not safe for concurrent use.
type Run struct {
	Dir string
	Header
	// Entries is the journal, less the lines of attempts. A trial has any number of unscored entries, then at most one scored.
	Entries []Entry

	tasks []history // in the order of Header.Tasks
	// unjudged has, by key, the attempts that have no verdict.
	unjudged map[string]Attempt
	reviews  reviews
	// The journal so far: its last check, its length in bytes and lines, and whether it lacks its last newline.
	check   string
	size    int64
	lines   int
	unended bool
}

// history indexes one task's entries.
type history struct {
	stats.Count
	Precedent
	// last has, for each trial, the place of its last entry. Trial 0 is the
	// task's fault, for as long as no trial has run since.
	last    map[int]int
	highest int // of the scored trials
	context *Context
	quoted  map[string]bool // the tests of whose failure some entry has lines
}

func newRun(dir string, h *Header) *Run {
	return &Run{Dir: dir, Header: *h, tasks: make([]history, len(h.Tasks)), unjudged: map[string]Attempt{}, check: h.ID}
}

// Is reports whether dir has a run's header.
func Is(dir string) bool { return disk.Has(dir, HeaderFile) }

// Open reads the run in dir, and checks its header and journal but no episode.
// It takes no lock and writes nothing, so the run may be in progress.
func Open(dir string) (*Run, error) {
	h, err := ReadHeader(dir)
	if err != nil {
		return nil, err
	}
	r := newRun(dir, h)
	if err := r.readMore(); err != nil {
		return nil, err
	}
	r.readBegun()
	return r, nil
}

// OpenStopped is [Open] for a run that no command is writing. What a killed one had spent on its last attempts is counted.
func OpenStopped(dir string) (*Run, error) {
	r, err := Open(dir)
	if err == nil {
		r.endLeftOpen()
	}
	return r, err
}

// Refresh reads what has been added to a run in progress.
func (r *Run) Refresh() error {
	h, err := ReadHeader(r.Dir)
	if err != nil {
		return err
	}
	if h.ID != r.ID || len(h.Tasks) != len(r.Tasks) {
		*r = *newRun(r.Dir, h)
	}
	r.Header = *h
	return r.readMore()
}

func (r *Run) readMore() error {
	file := filepath.Join(r.Dir, JournalFile)
	f, _, err := disk.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return damaged(file, "is missing")
	} else if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Seek(r.size, io.SeekStart); err != nil {
		return err
	}
	return cmp.Or(r.readJournal(file, f), r.readReviews())
}

// admit refuses an entry that would make the journal say something impossible.
func (r *Run) admit(e *Entry) error {
	i, known := r.Index(e.Task)
	switch {
	case !known:
		return fmt.Errorf("the run has no task %q", e.Task)
	case e.Trial < 0 || e.Trial > MaxTrials || e.Trial == 0 && e.Scored():
		return fmt.Errorf("%d is no trial's number", e.Trial)
	case e.Scored() == (e.Fault != nil) || e.Passed && !e.Scored():
		return errors.New("an entry has either a reward or a fault")
	case (e.Scored() || e.EpisodeID != "") && !evidence.IsEpisodeID(e.EpisodeID):
		return fmt.Errorf("%q is no episode's id", e.EpisodeID)
	case e.Attempt != "" && !attemptKey().MatchString(e.Attempt):
		return fmt.Errorf("%.40q is no attempt's key", e.Attempt)
	case r.scored(i, e.Trial):
		return fault.New(Finished, "trial %d of %s is scored already", e.Trial, e.Task)
	}
	return nil
}

// Finished means that a trial already has its verdict.
const Finished fault.Code = "TRIAL_FINISHED"

func (r *Run) scored(task, trial int) bool {
	at, ok := r.tasks[task].last[trial]
	return ok && r.Entries[at].Scored()
}

func (r *Run) add(e Entry) {
	i, _ := r.Index(e.Task)
	h := &r.tasks[i]
	if h.last == nil {
		h.last, h.quoted = map[int]int{}, map[string]bool{}
	}
	if e.Context.equal(h.context) {
		e.Context = h.context
	} else if e.Context != nil {
		h.context = e.Context
	}
	delete(h.last, 0)
	h.last[e.Trial], e.Task = len(r.Entries), r.Tasks[i].Name
	r.Entries = append(r.Entries, e)
	if !e.Scored() {
		return
	}
	delete(r.unjudged, e.Attempt)
	for _, f := range e.Failures {
		h.quoted[f.Test] = h.quoted[f.Test] || f.Lines != ""
	}
	if h.Trials++; e.Passed {
		h.Passes++
	}
	h.highest, h.Requirement, h.Built = max(h.highest, e.Trial), cmp.Or(h.Requirement, e.Requirement), cmp.Or(h.Built, e.Built)
}

// Entry returns the last word on a trial of a task, or nil if there is none.
// Trial 0 gives the fault that keeps the whole task from running.
func (r *Run) Entry(task string, trial int) *Entry {
	if i, ok := r.Index(task); ok {
		if at, ok := r.tasks[i].last[trial]; ok {
			return &r.Entries[at]
		}
	}
	return nil
}

// Count returns a task's passes and scored trials.
func (r *Run) Count(task string) stats.Count {
	if i, ok := r.Index(task); ok {
		return r.tasks[i].Count
	}
	return stats.Count{}
}

// EpisodeDir returns the folder of an entry's episode.
func (r *Run) EpisodeDir(e *Entry) string { return filepath.Join(r.Dir, e.EpisodeID) }

// lacking returns the numbers of the trials that would give a task k scored ones.
func (r *Run) lacking(task, k int) (numbers []int) {
	for trial := 1; len(numbers) < k-r.tasks[task].Trials; trial++ {
		if !r.scored(task, trial) {
			numbers = append(numbers, trial)
		}
	}
	return numbers
}

// Owns reports whether path is, or lies in, a file or folder that makes up the run.
func (r *Run) Owns(path string) bool {
	rel, inside := disk.Within(disk.Real(r.Dir), disk.Real(path))
	first, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
	return inside && (evidence.IsEpisodeID(first) || slices.Contains([]string{HeaderFile, JournalFile, EvaluationFile, ReviewFile, AttemptsDir, evidence.ObjectsDir}, first))
}

// Preview returns the run as [Begin] would find it, or the refusal that it would give. It writes nothing.
func Preview(dir string, want Header) (*Run, error) {
	if err := checkOutput(dir); err != nil {
		return nil, err
	}
	r, err := resume(dir, want)
	if err != nil {
		return nil, err
	}
	r.endLeftOpen()
	return r, r.Header.check()
}

// Left counts the trials of one of the writer's sides that have no score.
func (w *Writer) Left(s *Side) (n int) {
	w.View(func(r *Run) {
		for _, t := range s.Trials {
			if e := r.Entry(t.Task.Name, t.Number); e == nil || !e.Scored() {
				n++
			}
		}
	})
	return n
}
