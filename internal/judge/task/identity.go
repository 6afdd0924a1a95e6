package task

import (
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/tree"
)

// Identity is [identity]: what must stay as the subject has it.
type Identity struct {
	// Files are globs. A file that matches may not be changed, deleted or added, though its executable bit may change.
	Files []string `toml:"files" json:"files,omitempty"`
	// Go lists folders of Go packages that keep their exported API, such as "." or "pkg/parse". "./..." is all of them but internal,
	// testdata, vendor and commands.
	Go []string `toml:"go" json:"go,omitempty"`
}

// PinsPackage reports whether one of the patterns of [Identity.Go] takes in the folder dir, where "" is the top.
func PinsPackage(patterns []string, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		top, last := tree.Split(pattern)
		if last != "..." {
			return pattern == dir || pattern == "." && dir == ""
		}
		below, within := strings.CutPrefix(dir+"/", tree.Join(top, ""))
		return within && !slices.ContainsFunc(strings.Split(below, "/"), func(name string) bool {
			return name == "internal" || name == "testdata" || name == "vendor" || strings.IndexAny(name, "._") == 0
		})
	})
}

// TestsGuard reports whether the tests only have to keep passing, since the
// task is a refactoring and its plan tells work from none.
func (s Spec) TestsGuard() bool { return s.Identity != nil && s.Reward.Weights[SignalPlan] > 0 }

// identity adds the pins. Doing nothing keeps them, so by default they earn nothing, and breaking one costs all.
func (k Keys) identity(s *Spec) {
	if len(k.Identity.Files)+len(k.Identity.Go) == 0 {
		return
	}
	s.Identity = &Identity{Files: paths(k.Identity.Files), Go: paths(k.Identity.Go)}
	caps, weights := map[string]float64{}, s.Reward.Weights
	if weights[SignalIdentity] == 0 {
		caps[SignalIdentity] = 0
	}
	if len(k.Reward.Weights) == 0 && !s.Evaluator.IsZero() && weights[SignalPlan] == 0 {
		for signal := range weights {
			weights[signal], caps[signal] = weights[signal]/2, 0
		}
		weights[SignalPlan], caps[SignalPlan] = 0.5, 0
	}
	maps.Copy(caps, s.Reward.Caps)
	s.Reward.Caps = caps
}

func (s Spec) checkIdentity() error {
	_, weighted := s.Reward.Weights[SignalIdentity]
	_, capped := s.Reward.Caps[SignalIdentity]
	if (weighted || capped) != (s.Identity != nil) {
		return fault.New(Invalid, "[reward] names identity, but the task pins nothing").Then("add [identity] with files or go")
	} else if s.Identity == nil {
		return nil
	}
	others := 0.0
	for signal, weight := range s.Reward.Weights {
		if signal != SignalIdentity {
			others += weight
		}
	}
	switch {
	case others == 0:
		return fault.New(Invalid, "only [identity] judges the task, and doing nothing keeps every pin").
			Then("add [plan], or a test that fails until the work is done, and give it a weight")
	case s.Subject.Folder != "":
		return fault.New(Invalid, "[identity] cannot pin the files of an image").Then("give the task a subject with path or git")
	}
	for _, dir := range s.Identity.Go {
		if dir != "." && !tree.ValidPath(dir) {
			return outside("identity.go", dir)
		}
	}
	return checkGlobs("identity.files", s.Identity.Files...)
}
