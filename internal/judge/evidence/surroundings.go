package evidence

import (
	"context"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/need"
)

// ConductFile holds an episode's tool calls and its answer.
const ConductFile = "conduct.json"

// DatabaseFile names the file that holds what the agent changed in a database.
func DatabaseFile(need string) string { return "database." + need + ".diff" }

// Surroundings is the part of a [Trace] that tells of tools and needs.
type Surroundings struct {
	Conduct digest.Digest        `json:"conduct_digest,omitzero"`
	Needs   map[string]NeedTrace `json:"needs,omitempty"`
	// LeftRunning says that processes were there for the tests when the agent ended.
	LeftRunning bool `json:"left_running,omitzero"`
}

// NeedTrace is a [need.State], with its diff by digest.
type NeedTrace struct {
	Start     digest.Digest `json:"start"` // an object
	Diff      digest.Digest `json:"diff_digest"`
	Oversized bool          `json:"oversized,omitzero"`
}

func surroundingsOf(a *episode.Attempt) (s Surroundings) {
	if s.LeftRunning = a.LeftRunning; a.Conduct != nil {
		s.Conduct = canon.MustFrom(a.Conduct).Digest()
	}
	if len(a.Left.States) > 0 {
		s.Needs = map[string]NeedTrace{}
	}
	for name, state := range a.Left.States {
		s.Needs[name] = NeedTrace{state.Start, digest.Of(state.Diff), state.Oversized}
	}
	return s
}

func addSurroundings(files map[string][]byte, a *episode.Attempt) {
	if a.Conduct != nil {
		files[ConductFile] = canon.MustFrom(a.Conduct).Pretty()
	}
	for name, state := range a.Left.States {
		files[DatabaseFile(name)] = state.Diff
	}
}

func (s *Saved) readSurroundings(context.Context) error {
	const uncovered = "is not the one that the episode's id covers"
	s.Attempt.LeftRunning = s.Trace.Surroundings.LeftRunning
	s.Attempt.Left = need.Left{States: map[string]need.State{}, Blobs: s.Task.Blobs}
	for name, n := range s.Trace.Surroundings.Needs {
		if !s.Task.Needs[name].Kind.LeavesState() {
			return altered(s.Dir, TraceFile, "names a need that the task lacks")
		}
		diff, err := s.File(DatabaseFile(name))
		if err != nil {
			return err
		}
		if digest.Of(diff) != n.Diff {
			return altered(s.Dir, DatabaseFile(name), uncovered)
		}
		s.Attempt.Left.States[name] = need.State{Start: n.Start, Diff: diff, Oversized: n.Oversized}
	}
	if s.Trace.Surroundings.Conduct.IsZero() && !s.Task.Behaves() {
		return nil
	}
	c := new(behaviour.Conduct)
	switch doc, err := s.document(ConductFile, c); {
	case err != nil:
		return err
	case doc.Digest() != s.Trace.Surroundings.Conduct:
		return altered(s.Dir, ConductFile, uncovered)
	case c.Version != behaviour.ConductVersion:
		return fault.New(tomlfile.UnknownVersion, "%s of %s has the unknown version %q", ConductFile, s.Dir, c.Version).Then("upgrade trvs")
	case c.Source != s.Facts.ToolCalls:
		return altered(s.Dir, ReceiptFile, "does not say truly who vouches for the calls")
	}
	s.Attempt.Conduct = c
	return nil
}
