package need

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/fixture"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Shared is what the tasks of one process share. It starts nothing until a task needs it.
type Shared struct {
	postgres *fixture.Postgres
	corpora  sync.Map // digest → *behaviour.Corpus
}

// NewShared takes the servers' addresses from the environment. The caller must Close it.
func NewShared() *Shared { return &Shared{postgres: fixture.FromEnvironment()} }

// Close drops the databases, and stops a private cluster.
func (s *Shared) Close() { s.postgres.Close() }

// Set is one task's needs on this machine. It is safe for concurrent use.
type Set struct {
	Needs map[string]Need
	// Unmet holds what was found wrong at admission.
	Unmet map[string]error
	// Shared may be nil, and a task that needs a server is then blocked.
	Shared  *Shared
	Machine *toolchain.Machine
	Cache   *cache.Cache
	Blobs   store.Reader
	// CanMount says that a command can be shown a file of the cache without being able to write to it.
	CanMount bool
	// Trusted says that the task may have the user's variables, and TestsOnline that its tests have the network.
	Trusted, TestsOnline bool
	// Build runs a need's own command on the subject, with more variables.
	Build func(ctx context.Context, n Need, env []string, stdout, stderr io.Writer) (runner.Exit, error)
	// TryService starts a service, and stops it again.
	TryService func(context.Context, *Server) error
	// Say reports that a long step begins.
	Say func(step string)

	mu   sync.Mutex
	met  map[string]Met
	live atomic.Bool
}

// Met is a need that was probed.
type Met struct {
	// Err says why the need is not met.
	Err error
	// Start is the corpus, or the dump of the seeded database. The set's Blobs hold it.
	Start    digest.Digest
	Corpus   *behaviour.Corpus
	template *fixture.Template
}

func (s *Set) names() []string { return slices.Sorted(maps.Keys(s.Needs)) }

// Probe tries one need. Success is remembered.
func (s *Set) Probe(ctx context.Context, name string) Met {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, known := s.met[name]
	if known {
		return m
	}
	n, err := s.Needs[name], s.Unmet[name]
	if err == nil {
		m, err = kinds()[n.Kind].probe(ctx, s, n)
	}
	if err != nil {
		return Met{Err: failed(name, err)}
	}
	if s.met == nil {
		s.met = map[string]Met{}
	}
	s.met[name] = m
	return m
}

// failed names the need. A fault of the machine's own, such as a full disk, is no failure of it.
func failed(name string, err error) error {
	if f := fault.Of(err); slices.Contains([]fault.Code{Failed, Invalid, fixture.Unavailable, fixture.Held, fixture.TooLarge}, f.Code) {
		return &fault.Error{Code: Failed, Msg: fmt.Sprintf("needs.%s: %s", name, err), Next: f.Next, Log: f.Log, Err: err}
	}
	return err
}

func unread() error {
	return fault.New(Failed, "its contents could not be read when the task was admitted").Then("see why with trvs needs")
}

// GoLive says that the task is to be attempted and not only replayed.
func (s *Set) GoLive() { s.live.Store(true) }

// Ready probes every need, as must be done before an agent runs. It returns the first failure.
func (s *Set) Ready(ctx context.Context) error {
	s.GoLive()
	for _, name := range s.names() {
		if err := s.Probe(ctx, name).Err; err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return nil
}
