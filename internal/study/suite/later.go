package suite

import (
	"context"
	"sync"

	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/judge/task"
)

// load admits one task. With [Suite.PinLater], one whose image no registry was asked about yet is
// checked and sealed with a stand-in for the image's id, and is read again when it is pinned.
func (s *Suite) load(ctx context.Context, loader task.Loader, name string) (*task.Task, error) {
	read := func(ctx context.Context, loader task.Loader) (*task.Task, error) {
		t, err := loader.Load(ctx, s.TaskDir(name))
		if err == nil {
			t.Name = name
		}
		return t, err
	}
	draft, unknown := loader, false
	if s.PinLater {
		draft.Images.Unknown = func() { unknown = true }
	}
	t, err := read(ctx, draft)
	switch {
	case err != nil || !unknown:
		return t, err
	case t.Scope() == box.OfSubject: // its files are the user's, and must be sealed as they are now
		return read(ctx, loader)
	}
	var mu sync.Mutex
	var pinned *task.Task
	t.ID, t.Later = "", func(ctx context.Context, say func(string)) (_ *task.Task, err error) {
		mu.Lock()
		defer mu.Unlock()
		if loader.Images.Say = say; pinned == nil {
			pinned, err = read(ctx, loader)
		}
		return pinned, err
	}
	return t, nil
}
