// Package serve holds the episodes of remote agents open, and records them in a run. It knows no protocol.
//
// A trial is in the journal, unscored, before its agent can act, and its number
// is never given out again. An episode that its agent leaves is judged on what
// it left; one that the server loses stays unscored, and keeps the run partial.
// So no attempt can vanish from the figures.
//
// A reward is returned only after its evidence and its journal line are on the
// disk. Every error that this package returns to a surface is safe to send: the
// causes, which may quote hidden tests, go to the log and the journal.
package serve

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/run"
)

// Refusals and failures.
const (
	// Unwritable means that the folder of a served run cannot be written.
	Unwritable fault.Code = "ORS_OUTPUT_UNWRITABLE"
	// UnknownTask means that no task has that name.
	UnknownTask fault.Code = "TASK_UNKNOWN"
	// UnknownSession means that a server has no session with that id, or has forgotten it.
	UnknownSession fault.Code = "SESSION_UNKNOWN"
	// UnknownTool means that a session has no tool with that name.
	UnknownTool fault.Code = "TOOL_UNKNOWN"
	// BadArguments means that a call's arguments do not fit its tool.
	BadArguments fault.Code = "TOOL_ARGUMENTS_INVALID"
	// SessionInUse means that another session has that id.
	SessionInUse fault.Code = "SESSION_ID_IN_USE"
	// Closed means that the session was closed while the request waited.
	Closed fault.Code = "SESSION_CLOSED"
	// Finished means that the session has ended, and takes no more calls.
	Finished fault.Code = "SESSION_FINISHED"
	// Scoring means that the session is being scored.
	Scoring fault.Code = "SESSION_SCORING"
	// NoTrialsLeft means that a served task has had the trials that -k allows. The reply is 409.
	NoTrialsLeft fault.Code = "TRIALS_EXHAUSTED"
	// Full means that a server has as many episodes or requests as it takes. The reply is 429, with Retry-After.
	Full fault.Code = "SERVER_FULL"
	// Stopping means that a server was interrupted, and starts no more episodes.
	Stopping fault.Code = "SERVER_STOPPING"
	// NotServed means that a task cannot be served. The server's log has the cause.
	NotServed fault.Code = "TASK_NOT_SERVED"
	// NotSaved means that a served episode's evidence could not be saved. The episode is still open.
	NotSaved fault.Code = "EVIDENCE_NOT_SAVED"
	// NotScored means that a fault of the machine or the task left a served episode unscored.
	NotScored fault.Code = "EPISODE_NOT_SCORED"
)

// maxEnded limits the ended sessions that a server remembers, so that a lost reply can be asked for again. The oldest then gives 404.
const maxEnded = 20_000

// Config is what a service serves, and within what bounds. Its header's K bounds each task's trials, unless it is 0.
type Config struct {
	*engine.Served
	// MaxOpen bounds the open episodes, and Jobs the tasks that are prepared and episodes that are judged at once.
	MaxOpen, Jobs int
	// Idle is how long an episode may go without a request.
	Idle time.Duration
	Log  *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	Config
	Metrics *Metrics

	writer  *run.Writer
	harness *run.Harness
	tasks   []*task.Task
	byName  map[string]*served // by id too
	jobs    chan struct{}
	// life bounds judging, and serving all else.
	life, serving context.Context
	stopServing   context.CancelFunc
	unretired     sync.WaitGroup

	mu       sync.Mutex
	episodes map[string]*Episode // open or ended
	open     map[*Episode]bool
	ended    []*Episode // oldest first
}

// Run begins or resumes the run in the folder output, serves until answer returns, and closes the run.
// The end of life gives up even the judging of what was submitted.
func Run(life context.Context, output string, c Config, answer func(*Service) error) (*run.Evaluation, error) {
	w, err := run.Begin(output, c.Header)
	if fault.CodeOf(err) == evidence.Unwritable {
		return nil, fault.New(Unwritable, "%w", err).Then("choose another folder with -o")
	} else if err != nil {
		return nil, err
	}
	s := &Service{
		Config: c, Metrics: newMetrics(), writer: w, harness: &run.Harness{Host: c.Host}, life: life, jobs: make(chan struct{}, c.Jobs),
		byName: map[string]*served{}, episodes: map[string]*Episode{}, open: map[*Episode]bool{},
	}
	var failure error
	if w.View(func(r *run.Run) { failure = r.AdmitJudge(c.Judge) }); failure == nil {
		failure = s.admit()
	}
	if failure == nil {
		s.serving, s.stopServing = context.WithCancel(life)
		var kept []run.Trial
		w.View(func(r *run.Run) { kept = r.Waiting(s.tasks) })
		s.unretired.Go(func() { s.judgeKept(kept) })
		go s.watch()
		failure = answer(s)
		s.Stop()
	}
	e, err := w.Close()
	return e, cmp.Or(failure, err)
}

// Tasks returns the tasks that can be started, sorted by name.
func (s *Service) Tasks() []*task.Task { return s.tasks }

// Task finds a task by its name or id.
func (s *Service) Task(name string) (*task.Task, error) {
	t, ok := s.byName[name]
	if !ok {
		return nil, fault.New(UnknownTask, "no task %.100q is served", name).Then("list the tasks, and give one's name or id")
	}
	return t.Task, t.refusal
}

// Split returns the tasks of each split that is offered, by its name: the run's own, and those that lie wholly within it.
func (s *Service) Split() map[string][]*task.Task {
	splits := map[string][]*task.Task{s.Header.Split: s.tasks}
	for split, names := range s.Splits {
		if _, own := splits[split]; own || slices.ContainsFunc(names, func(name string) bool { return s.byName[name] == nil }) {
			continue
		}
		for _, name := range slices.Sorted(slices.Values(names)) {
			if t := s.byName[name]; t.refusal == nil {
				splits[split] = append(splits[split], t.Task)
			}
		}
	}
	return splits
}

// NewID returns an id that nobody can guess. Knowing an episode's id is what gives the right to use it.
func NewID() string {
	var random [16]byte
	_, _ = rand.Read(random[:])
	return "session-" + hex.EncodeToString(random[:])
}

// Open starts to set an episode up, and returns at once. It is no trial until [Episode.Begin].
func (s *Service) Open(id string, t *task.Task) (*Episode, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Stopped():
		return nil, stopping()
	case s.episodes[id] != nil:
		return nil, fault.New(SessionInUse, "that session id is in use").Then("ask for a new one")
	case len(s.open) >= s.MaxOpen:
		return nil, fault.New(Full, "%d episodes are open, which is the most that this server allows", len(s.open)).
			Then("submit one and try again, or serve with a larger --max-open")
	}
	from := s.byName[t.Name]
	trial, err := s.reserve(from)
	if err != nil {
		return nil, err
	}
	e := &Episode{ID: id, Task: t, Trial: trial, service: s, from: from, ready: make(chan struct{}), touched: time.Now()}
	e.acting, e.interrupt = context.WithCancel(s.serving)
	s.episodes[id], s.open[e] = e, true
	s.unretired.Add(1)
	s.Metrics.open.Inc()
	go e.setUp()
	return e, nil
}

// Start opens an episode under a new id, and begins it. If ctx ends first, no trial is spent.
func (s *Service) Start(ctx context.Context, name string) (*Episode, error) {
	t, err := s.Task(name)
	if err != nil {
		return nil, err
	}
	e, err := s.Open(NewID(), t)
	if err != nil {
		return nil, err
	}
	if err := e.Begin(ctx); err != nil {
		_ = e.Close(ctx)
		return nil, err
	}
	return e, nil
}

// Episode finds an episode, and keeps it from going idle.
func (s *Service) Episode(id string) (*Episode, error) {
	s.mu.Lock()
	e := s.episodes[id]
	s.mu.Unlock()
	if e == nil {
		return nil, fault.New(UnknownSession, "there is no session %.100q: it was closed, or the server has restarted", id).Then("start the task again")
	}
	e.use(0)
	return e, nil
}

// Stopped reports whether the service takes no more episodes.
func (s *Service) Stopped() bool { return s.serving.Err() != nil }

func stopping() error {
	return fault.New(Stopping, "the server is stopping").Then("start the task again when it is back")
}

// Desert ends every open episode as one that its agent has left, for a server whose only client has gone.
func (s *Service) Desert() {
	for _, e := range s.opened() {
		e.leave(Abandoned)
	}
}

// Stop returns when all that was submitted or abandoned is recorded. The other
// episodes stay unscored, since their agents did nothing wrong.
func (s *Service) Stop() {
	s.mu.Lock()
	s.stopServing()
	s.mu.Unlock()
	s.unretired.Wait()
}

func (s *Service) opened() []*Episode {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

// watch ends the episodes whose time is up and, once the service is stopped, all the others.
func (s *Service) watch() {
	tick := time.NewTicker(max(time.Millisecond, min(s.Idle/4, time.Second)))
	defer tick.Stop()
	stop := s.serving.Done()
	for {
		select {
		case <-tick.C:
		case <-stop:
			stop = nil
		}
		stopped, open := s.Stopped(), s.opened()
		if stopped && len(open) == 0 {
			return
		}
		for _, e := range open {
			if how := e.overdue(); how != "" || stopped {
				e.leave(cmp.Or(how, lost))
			}
		}
	}
}

// retire gives up an episode's place. It may be called once.
func (s *Service) retire(e *Episode, begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, e)
	if e.from.release(e.Trial, begun); len(s.ended) >= maxEnded {
		s.forgetLocked(s.ended[0])
		s.ended = s.ended[1:]
	}
	s.ended = append(s.ended, e)
	s.Metrics.open.Dec()
	s.unretired.Done()
}

func (s *Service) forgetLocked(e *Episode) {
	if s.episodes[e.ID] == e {
		delete(s.episodes, e.ID)
	}
}

// job runs work when fewer than Jobs others run.
func (s *Service) job(ctx context.Context, work func() error) error {
	select {
	case s.jobs <- struct{}{}:
		defer func() { <-s.jobs }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
