package run

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/task"
)

// take is [Harness.Try] for a schedule, in which a task's image is asked for, and its layers are held, only when its turn comes.
func (h *Harness) take(ctx, grace context.Context, s *Side, t Trial) (Outcome, error) {
	if t.Task.Environment == nil {
		return h.Try(ctx, grace, s, t)
	}
	pinned, err := h.Host.Pin(ctx, t.Task)
	if err == nil && s.Writer != nil {
		err = s.Writer.learnTask(pinned)
	}
	if err == nil {
		t.Task = pinned
		known, _ := h.leases.LoadOrStore(pinned.Name, h.Host.Cache.NewLease())
		lease := known.(*cache.Lease)
		defer lease.Leave()
		if err = lease.Enter(ctx, func() { h.unprepare(pinned.Name) }); err == nil {
			return h.Try(lease.In(ctx), lease.In(grace), s, t)
		}
	}
	return (&trying{Harness: h, side: s, trial: t}).unscored(ctx, 0, nil, err)
}

func (h *Harness) unprepare(name string) {
	for key := range h.prepared.Range {
		if key.(preparedKey).name == name {
			h.prepared.Delete(key)
		}
	}
}

// learnTask writes into the header the id of a task that was admitted without one. It refuses a task that the run has scored under another.
func (w *Writer) learnTask(t *task.Task) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.run
	i, _ := r.Index(t.Name)
	switch was := r.Tasks[i].ID; {
	case was == t.ID:
		return nil
	case was != "" && r.tasks[i].Trials > 0:
		return fault.New(Differs, "the task %s has changed (%s against %s), or its image's tag has moved", t.Name, table.ShortID(was), table.ShortID(t.ID)).
			Then("choose another folder with -o, or undo the change")
	}
	learnt := r.Header
	learnt.Tasks = slices.Clone(r.Tasks)
	learnt.Tasks[i] = TaskOf(t)
	if err := disk.WriteFile(filepath.Join(r.Dir, HeaderFile), learnt.encode()); err != nil {
		return unwritable(r.Dir, err)
	}
	r.Tasks = learnt.Tasks
	return nil
}
