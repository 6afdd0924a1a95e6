package openreward

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/serve"
)

const (
	// keepFor is how long a client that lost its connection has to ask for a call's result again.
	keepFor = 60 * time.Second
	// maxKept limits the size of the calls that a server runs or keeps for a lost connection. Past it, the reply is 429.
	maxKept  = 512 << 20
	callSize = 16 << 10
)

// call is one use of a tool, which outlives the request that made it.
type call struct {
	id string
	// done is closed once document or else err is set.
	done     chan struct{}
	document []byte
	err      error
}

type callKey struct{ session, id string }

type calls struct {
	mu   sync.Mutex
	all  map[callKey]*call
	size int
}

func (cs *calls) find(session, id string) *call {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.all[callKey{session, id}]
}

func (cs *calls) start(session string, size int, run func() ([]byte, error)) (*call, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if size += callSize; cs.size+size > maxKept {
		return nil, fault.New(serve.Full, "too many calls were made in the last minute").Then("try again shortly")
	}
	if cs.all == nil {
		cs.all = map[callKey]*call{}
	}
	c := &call{id: rand.Text(), done: make(chan struct{})}
	key := callKey{session, c.id}
	cs.all[key], cs.size = c, cs.size+size
	go func() {
		c.document, c.err = run()
		close(c.done)
		kept := callSize + len(c.document)
		cs.change(func() { cs.size += kept - size })
		time.AfterFunc(keepFor, func() {
			cs.change(func() {
				delete(cs.all, key)
				cs.size -= kept
			})
		})
	}()
	return c, nil
}

func (cs *calls) change(do func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	do()
}

func (s *server) call(w http.ResponseWriter, r *http.Request) error {
	e, err := s.episode(r)
	if err != nil {
		return err
	}
	var body struct {
		Name  string      `json:"name"`
		Input canon.Value `json:"input"`
		Again string      `json:"task_id"`
	}
	if err := read(r, &body, []string{"name", "input"}, "task_id"); err != nil {
		return err
	}
	c := s.calls.find(e.ID, body.Again)
	if body.Again == "" {
		ctx := context.WithoutCancel(r.Context())
		c, err = s.calls.start(e.ID, max(0, int(r.ContentLength)), func() ([]byte, error) { return documentOf(e.Call(ctx, body.Name, body.Input)) })
		if err != nil {
			return err
		}
	}
	// From here on the stream must close with end or error, or the client retries without limit.
	out := newStream(w)
	if c == nil {
		out.event("error", "unknown task_id")
		return nil
	}
	out.event("task_id", c.id)
	switch {
	case !out.await(r.Context(), c.done):
	case c.err != nil:
		out.event("error", serve.Explain(c.err))
	default:
		out.document(c.document)
	}
	return nil
}

// documentOf returns a call's result. What the agent can correct is one too, and not an error.
func documentOf(reply serve.Reply, err error) ([]byte, error) {
	switch fault.CodeOf(err) {
	case serve.UnknownTool, serve.BadArguments, serve.Finished, serve.Scoring, episode.PatchRefused:
		return canon.Object().With("ok", canon.Bool(false)).With("error", canon.String(serve.Explain(err))).Bytes(), nil
	}
	if err != nil {
		return nil, err
	}
	output := struct {
		Blocks   []block     `json:"blocks"`
		Metadata canon.Value `json:"metadata"`
		Reward   *float64    `json:"reward"`
		Finished bool        `json:"finished"`
	}{Blocks: blocks(reply.Text)}
	if r := reply.Result; r != nil {
		output.Metadata, output.Reward, output.Finished = canon.MustFrom(r), r.Reward, true
	} else if reply.Failed {
		output.Metadata = canon.Object().With("failed", canon.Bool(true))
	}
	return canon.Object().With("ok", canon.Bool(true)).With("output", canon.MustFrom(output)).Bytes(), nil
}
