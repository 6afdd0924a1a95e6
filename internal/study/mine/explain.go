package mine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

var (
	missingDependency = text.Regexp(`(?m)` + lang.AnyOf(func(l *lang.Language) []string { return l.NoDependency }))
)

// explain turns a refusal of a task into the skip of its commit. Faults of the machine stay errors.
func explain(err error) error {
	f := fault.Of(err)
	switch f.Code {
	case stage.SetupFailed:
		if s := skip(SetupFailed, "setup failed").with(f.Log); s.firstError != "" {
			s.Log = f.Msg + "\n" + s.Log
			return s
		}
		return skip(SetupFailed, "%s", f.Msg).with(f.Log)
	case seal.LFSMissing:
		return skip(LFS, "%s", f.Msg)
	case verify.CannotRun:
		return skip(CannotStart, "%s", f.Msg).with(f.Log)
	case verify.SolutionFails, verify.AlreadyPasses, verify.NoTests:
		return skip(Flaky, "its tests are flaky: in the last run, %s", f.Msg).with(f.Log)
	case task.Invalid, git.Failed, seal.Unreadable, seal.UnknownRevision, tree.Malformed, tree.TooLarge:
		return skip(Unreadable, "%s", f.Msg).with(f.Log)
	}
	if patch.Refused(err) {
		return skip(Unreadable, "%s", f.Msg)
	}
	return err
}

func printed(d *draft, run *verify.Run) clip.Log {
	return clip.Log{Data: verify.Readable(d.plan.Format, run.Log.Data)}
}

// unrunnable says why a run with the fix shows nothing, or returns nil if a test passed.
func unrunnable(d *draft, run *verify.Run) *Skip {
	for _, outcome := range run.Report.Tests {
		if outcome == testreport.Passed && !run.Exit.Stopped() {
			return nil
		}
	}
	switch log := printed(d, run).Explanation(); {
	case run.Exit.Stopped():
		return skip(TooSlow, "with the fix, the test command %s", run.Exit.Ended()).with(log)
	case run.Exit.Code == 126 || run.Exit.Code == 127:
		return skip(CannotStart, "the test command cannot start").with(log)
	case len(run.Report.Tests)+len(run.Report.Broken) == 0 && run.Exit.Succeeded():
		return skip(NoRunner, "the test command gave no result that reads as format %q", d.plan.Format).with(log)
	}
	return failsAfter(d, printed(d, run), "no test passes even with the fix")
}

// failsAfter looks in the output for why tests fail with their own fix.
func failsAfter(d *draft, log clip.Log, what string) *Skip {
	s := skip(FailsAfter, "%s", what)
	if found := missingDependency().Find(log.Data); found != nil {
		s = skip(Dependencies, "a dependency is missing")
		if i := slices.IndexFunc(d.solution, func(e tree.Entry) bool { return lang.IsManifest(e.Path) }); i >= 0 {
			s.Reason += ", and the commit changes " + d.solution[i].Path
		}
		s.Reason, s.Log, s.firstError = s.Reason+": "+string(found), log.Explanation(), string(found)
	} else {
		s = s.with(log.Explanation())
	}
	if missing := missingSubmodule(d.before); missing != "" {
		s = skip(Submodule, "%s, and the submodule %s is not checked out", what, missing).with(log.Explanation())
	}
	return s
}

// orNetwork returns a draft's skip, unless trying shows that its tests would make a task if they had the network.
// Nobody has asked for that, so they get one of their own, which reaches none of this machine's services.
func (m *miner) orNetwork(ctx context.Context, d *draft, dir string, offline *trial, s *Skip) error {
	suspect := s.Code == FailsAfter || s.Code == Submodule || s.Code == NotRun || s.Code == AlreadyPasses && len(d.failing) > 0
	if !suspect || m.Network != "" || m.Host.Network(agent.Disabled) != agent.Disabled {
		return s
	}
	online := *d
	online.proof, online.online = proof{}, true
	tests, err := m.tests(ctx, &online, dir)
	if err != nil {
		return err
	}
	t := &trial{tests: tests, solution: d.solution}
	if err := t.runAfter(ctx); fault.CodeOf(err) == runner.Unavailable {
		return s // this machine has no such network
	} else if err != nil {
		return err
	}
	passed := func(name string) func(*verify.Run) bool {
		return func(run *verify.Run) bool { return run.Report.Tests[name] == testreport.Passed }
	}
	gained := slices.DeleteFunc(slices.Sorted(maps.Keys(t.after[0].Report.Tests)), func(name string) bool {
		return !passed(name)(t.after[0]) || slices.ContainsFunc(offline.after, passed(name))
	})
	if len(gained) == 0 {
		return s
	}
	if err := t.runBefore(ctx); err != nil {
		return err
	}
	if gained = slices.DeleteFunc(gained, func(name string) bool { return passed(name)(t.before[0]) }); len(gained) == 0 {
		return s
	}
	return skip(Network, "%s passes only with the network", few(gained)).with(printed(d, offline.after[0]).Explanation())
}

func few(names []string) string {
	const shown = 3
	if len(names) > shown {
		names = append(names[:shown:shown], "…")
	}
	return strings.Join(names, ", ")
}

var submodulePath = text.Regexp(`(?m)^\s*path\s*=\s*(.*\S)`)

// missingSubmodule returns a submodule of which the snapshot has no file, or "".
func missingSubmodule(s *tree.Index) string {
	for _, m := range submodulePath().FindAllStringSubmatch(s.Read(".gitmodules"), -1) {
		if !slices.ContainsFunc(s.Paths(), func(file string) bool { return strings.HasPrefix(file, m[1]+"/") }) {
			return m[1]
		}
	}
	return ""
}
