package run

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/suite"
)

// Writer adds to a run. A run has one writer at a time, which is safe for concurrent use.
type Writer struct {
	// Folder takes the run's episodes.
	Folder *evidence.Folder

	mu      sync.Mutex
	run     *Run
	lock    *disk.Lock
	journal *os.File
}

// Begin starts the run that want describes in dir, or resumes it. A run there
// that was asked to measure something else is refused and left as it is. A K of
// 0 keeps the run's own, and is 1 in a new run.
func Begin(dir string, want Header) (*Writer, error) {
	if want.K != 0 {
		if err := want.check(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(checkOutput(dir), evidence.OutsideCorpus(dir)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, unwritable(dir, err)
	}
	lock, err := disk.TryLock(filepath.Join(dir, JournalFile), disk.Exclusive)
	if errors.Is(err, disk.ErrLocked) {
		return nil, fault.New(InUse, "another trvs is writing to %s", dir).Then("wait for it to end, or choose another folder with -o")
	} else if err != nil {
		return nil, unwritable(dir, err)
	}
	w := &Writer{lock: lock}
	if w.run, err = resume(dir, want); err == nil {
		w.run.Cohort, err = w.run.Cohort.Count(w.run.ID, want.Agent.ID, want.Agent.Description.Control != "")
	}
	if err == nil {
		err = unwritable(dir, w.open())
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	return w, nil
}

// checkOutput refuses a folder that is no run, and that a run would spoil.
func checkOutput(dir string) error {
	if strings.HasPrefix(dir, "s3:/") {
		return fault.New(Invalid, "a run is written to a folder of this machine, and not to an s3:// address").
			Then("give -o a folder; with --temporal and --store, the run is kept in the store too")
	}
	for _, name := range []string{JournalFile, EvaluationFile, task.FileName, suite.FileName, suite.TasksDir, ".git"} {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && (info.Size() > 0 || info.IsDir()) && !Is(dir) {
			return fault.New(Invalid, "%s has no %s, so it is no run, but it holds %s", dir, HeaderFile, name).Then("give -o a folder of its own")
		}
	}
	return nil
}

func resume(dir string, want Header) (*Run, error) {
	if !Is(dir) {
		want.Version, want.K = Version, max(1, want.K)
		want.ID, want.CreatedAt = cmp.Or(want.ID, NewID()), time.Now().UTC().Truncate(time.Second)
		return newRun(dir, &want), want.check()
	}
	r, err := Open(dir)
	if err != nil {
		return nil, err
	}
	r.forgetBroken(&want)
	found := r.differences(&want)
	if want.RescoredFrom != "" && want.RescoredFrom != r.RescoredFrom {
		found = append(found, "it was not rescored from this run")
	}
	if len(found) > 0 {
		return nil, fault.New(Differs, "%s holds another run: %s", dir, firstFew(found)).
			Then("choose another folder with -o, or undo the change; trvs rescore judges saved trials under changed tests")
	}
	r.learn(&want)
	r.Gate, r.Design = want.Gate, cmp.Or(want.Design, r.Design)
	if want.K != 0 {
		// A smaller K gives up only the rounds that were never begun.
		begun := 0
		for _, h := range r.tasks {
			begun = max(begun, h.highest)
		}
		r.K = max(want.K, min(r.K, begun))
	}
	return r, nil
}

// forgetBroken lets want replace a task that was at fault and has no score, since mending it changes no result.
func (r *Run) forgetBroken(want *Header) {
	for _, t := range want.Tasks {
		if i, ok := r.Index(t.Name); ok && t.ID != "" && r.tasks[i].Trials == 0 && r.Entry(t.Name, 0) != nil {
			r.Tasks[i].ID = ""
		}
	}
}

func (w *Writer) open() (err error) {
	r := w.run
	if w.Folder, err = evidence.NewFolder(r.Dir); err != nil {
		return err
	}
	if Is(r.Dir) {
		disk.RemoveTemps(r.Dir)
		w.Folder.Objects.Sweep()
	}
	if err := os.Remove(filepath.Join(r.Dir, EvaluationFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := disk.WriteFile(filepath.Join(r.Dir, HeaderFile), r.encode()); err != nil {
		return err
	}
	if w.journal, err = os.OpenFile(filepath.Join(r.Dir, JournalFile), os.O_WRONLY, 0); err != nil {
		return err
	}
	if err := w.journal.Truncate(r.size); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(r.Dir, AttemptsDir), 0o755); err != nil {
		return err
	}
	return w.settle()
}

func unwritable(dir string, err error) error {
	if err == nil || fault.CodeOf(err) != "" {
		return err
	}
	return fault.New(evidence.Unwritable, "cannot write the run in %s: %w", dir, err).
		Then("free some space there or correct that, then give the command again; what was finished is intact")
}

// Record appends entries to the journal, and returns once they are on the disk.
// It refuses, with [Finished], an entry for a trial that is scored already.
func (w *Writer) Record(entries ...Entry) error {
	if err := w.append(entries); err != nil {
		return err
	}
	// Outside the lock, so that trials that end together share a flush.
	if err := w.journal.Sync(); err != nil {
		return unwritable(w.Folder.Dir, err)
	}
	for _, e := range entries {
		if e.Scored() && e.Attempt != "" {
			w.forget(e.Attempt)
		}
	}
	return nil
}

func (w *Writer) append(entries []Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.run
	for _, e := range entries {
		if err := r.admit(&e); err != nil {
			return err
		}
		e = r.withoutOldLines(e)
		if err := w.write(&e); err != nil {
			return err
		}
		r.add(e)
	}
	return nil
}

// write adds a line to the journal, whole or not at all. The caller holds the lock.
func (w *Writer) write(content any) error {
	r := w.run
	line, check, err := encodeLine(r.check, content)
	if err != nil {
		return err
	}
	if r.unended {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := w.journal.WriteAt(line, r.size); err != nil {
		_ = w.journal.Truncate(r.size)
		return unwritable(r.Dir, err)
	}
	r.check, r.size, r.unended, r.lines = check, r.size+int64(len(line)), false, r.lines+1
	return nil
}

// View calls look with the run as it stands. Nothing is recorded meanwhile.
func (w *Writer) View(look func(*Run)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	look(w.run)
}

// Close writes the evaluation and gives the run up. The evaluation is returned even with an error.
func (w *Writer) Close() (*Evaluation, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.lock.Release()
	r := w.run
	e, err := r.Evaluate(), w.journal.Close()
	_ = os.Remove(filepath.Join(r.Dir, AttemptsDir)) // if it is empty
	if pinned := r.Prices.Pin(r.Spent().Usage); err == nil && len(pinned.Pinned) > len(r.Prices.Pinned) {
		r.Prices = pinned
		err = disk.WriteFile(filepath.Join(r.Dir, HeaderFile), r.encode())
	}
	if err == nil {
		err = disk.WriteFile(filepath.Join(r.Dir, EvaluationFile), canon.MustFrom(e).Pretty())
	}
	return e, unwritable(r.Dir, err)
}

// Unfinished means that a served episode was open when its server stopped. Each such trial begins with this cause, so no other can take
// its place.
const Unfinished fault.Code = "EPISODE_UNFINISHED"

// countBegun grows K to the most trials that remote agents began of any task,
// so that one run's scored trial never stands in for another's unfinished one.
func (w *Writer) countBegun() error {
	most, begun := 0, map[string]int{}
	w.View(func(r *Run) {
		for _, e := range r.Entries {
			if e.Fault != nil && e.Fault.Cause == Unfinished {
				begun[e.Task]++
				most = max(most, begun[e.Task])
			}
		}
	})
	return w.Grow(most)
}

// Grow raises the run's K to k, for a run whose trials are not known in advance.
// A trial past K that has no score is in no figure, so grow before it begins.
func (w *Writer) Grow(k int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if k <= w.run.K {
		return nil
	}
	grown := w.run.Header
	grown.K = k
	if err := grown.check(); err != nil {
		return err
	}
	if err := disk.WriteFile(filepath.Join(w.run.Dir, HeaderFile), grown.encode()); err != nil {
		return unwritable(w.run.Dir, err)
	}
	w.run.K = k
	return nil
}
