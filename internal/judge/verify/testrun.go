package verify

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

// How much of the tests' output is kept, from its start and from its end.
const (
	TestLogHead = 1 << 20
	TestLogTail = 1 << 20
)

// TheCommand is the name of the one test of the exit-code format.
const TheCommand = "the test command"

// Run is one run of a task's test command.
type Run struct {
	Exit   runner.Exit
	Report testreport.Report
	Log    clip.Log
	// PutBack lists the changes that the tests did not see, being to protected paths or under hidden files.
	PutBack []string
	// PutBackTests lists the edited tests in source files that were put back, and lostTests those that were not there to be.
	PutBackTests, lostTests []string
	// moves are those of such tests to other files, and renamed the names that both the agent and the tests had taken.
	moves   []move
	renamed []string
	// Earned is what a reward file held, or nil.
	Earned *float64
	// Overruled is how the trial's first run stood, where that failed and this one stands in its place.
	Overruled *Tally
	// setup is how long setup took on the changes, or 0 if it did not run again.
	setup time.Duration
	// solving is how long the solution took to run first, for the sake of its processes.
	solving time.Duration
	// beside says that it was made among what was left running, and lostService that something which it needs had ended or did not start.
	beside, lostService bool
}

// Run runs the tests on the subject with the given changes, in a box of their own.
func (t *Tests) Run(ctx context.Context, changes tree.Changeset) (*Run, error) {
	return t.runAfter(ctx, changes, need.Left{})
}

func (t *Tests) inNewBox(ctx context.Context, test func(*box.Box) (*Run, error), warm ...*box.Layer) (*Run, error) {
	return UntilUnsuspended(func() (*Run, error) {
		b, err := t.stage.Verifier().OpenForTests(ctx, warm...)
		if err != nil {
			return nil, err
		}
		defer b.Close()
		return test(b)
	})
}

// UntilUnsuspended runs tests again if trvs was suspended meanwhile, so that no agent's work is lost to that.
func UntilUnsuspended[T any](test func() (T, error)) (T, error) {
	for {
		if result, err := test(); fault.CodeOf(err) != runner.Suspended {
			return result, err
		}
	}
}

// Baseline runs the tests on the unchanged subject.
func (t *Tests) Baseline(ctx context.Context) (*Run, error) {
	t.stage.Say("running the tests on the unchanged subject")
	return t.inNewBox(ctx, func(b *box.Box) (*Run, error) {
		// If the warm layer was made just now, making it was this very run.
		if run := t.warming.Swap(nil); run != nil {
			return run, nil
		}
		return t.runIn(ctx, b, nil)
	}, t.warm)
}

func (t *Tests) runGranted(ctx context.Context, b *box.Box, changes tree.Changeset, needs need.Grant) (*Run, error) {
	counted, putBack, err := t.Counted(ctx, changes)
	if err != nil {
		return nil, err
	}
	run := &Run{PutBack: putBack}
	if run.moves, err = t.possibleMoves(ctx, counted); err != nil {
		return nil, err
	}
	if counted, err = t.restoreTests(ctx, counted, run); err != nil {
		return nil, err
	}
	if counted, err = t.renameClashes(ctx, counted, run); err != nil {
		return nil, err
	}
	if counted, err = t.withStandIns(ctx, changes, counted, putBack); err != nil {
		return nil, err
	}
	if err := t.stage.Verifier().EnterTests(b); err != nil {
		return nil, err
	}
	if err := t.arrange(ctx, b, counted, run); err != nil {
		return nil, err
	}
	log := clip.New(TestLogHead, TestLogTail)
	cmd := t.stage.Verifier().Command(b, t.spec.Run, t.spec.Network, t.spec.Timeout)
	cmd.Env = withFixedSeeds(lang.TestEnv(cmd.Env))
	needs.To(&cmd)
	cmd.Stdout, cmd.Stderr, cmd.Repeatable = log, log, true
	done, err := t.stage.TestTurn(ctx)
	if err != nil {
		return nil, err
	}
	parsed := t.parseOutput(&cmd)
	exit, err := t.start(ctx, b, cmd, changes, run)
	done()
	run.Report = parsed()
	if fault.CodeOf(err) == runner.CannotStart {
		// As a shell would say it. Whose fault this is, the baseline decides.
		_, _ = io.WriteString(log, err.Error())
		exit, err = runner.Exit{Ending: runner.Exited, Code: 127}, nil
	}
	if err != nil {
		return nil, err
	}
	run.Exit, run.Log = exit, log.Log()
	if !exit.Succeeded() && exit.Ending != runner.DiskLimit && bytes.Contains(run.Log.Data, []byte("o space left on device")) {
		// A tool that met a full disk has usually cleared its own files by now.
		if err := b.NeedRoom(1 << 30); err != nil {
			return nil, err
		}
	}
	switch {
	case t.spec.Format == testreport.ExitCode && exit.Succeeded():
		run.Report.Tests = map[string]testreport.Outcome{TheCommand: testreport.Passed}
	case t.spec.Format == testreport.ExitCode:
		run.Report.Tests = map[string]testreport.Outcome{TheCommand: testreport.Failed}
	case t.spec.Format == task.RewardFile:
		err = readReward(b, run)
	case t.spec.Report != "":
		run.Report, err = t.parseFiles(b)
	}
	run.Report = t.required.followMoves(t.plainIDs(t.stableIDs(b, run.Report)), run.moves)
	return run, err
}

// arrange lays the changes and then the task's own files over the workspace, so
// that the task's always win, and leaves no report that the tests did not write.
func (t *Tests) arrange(ctx context.Context, b *box.Box, changes tree.Changeset, run *Run) error {
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return err
	}
	var removed tree.Changeset
	for _, path := range t.spec.Remove {
		removed = append(removed, tree.Entry{Path: path, Kind: tree.Gone})
	}
	work, err := b.Work()
	if err != nil {
		return err
	}
	if err := t.stage.Deliver(ctx, b, changes); err != nil {
		return err
	}
	if err := t.addTestFiles(ctx, b); err != nil {
		return err
	}
	for _, layer := range []tree.Changeset{removed, hidden} {
		if err := work.Apply(ctx, t.stage.Blobs, layer); err != nil {
			return err
		}
	}
	decoyed, err := t.layDecoys(ctx, b, changes)
	if err != nil {
		return err
	}
	renamed, err := t.renameInTests(ctx, changes, hidden, decoyed, run)
	if err != nil {
		return err
	}
	if err := work.Apply(ctx, t.stage.Blobs, renamed); err != nil {
		return err
	}
	if err := t.date(ctx, work, changes, slices.Concat(hidden, decoyed, renamed), run.PutBack); err != nil || t.spec.Report == "" {
		return err
	}
	if dir, _ := doublestar.SplitPattern(t.spec.Report); dir != "." {
		if slices.ContainsFunc(changes, func(e tree.Entry) bool { return e.Kind != tree.Gone && strings.HasPrefix(dir+"/", e.Path+"/") }) {
			if _, err := work.Mkdirs(dir); err != nil {
				return err
			}
		}
	}
	return t.reports(work, func(path string, _ stack.Node) error { return work.Remove(path) })
}

// reports visits whatever matches the task's report glob.
func (t *Tests) reports(work stack.Stack, visit func(path string, n stack.Node) error) error {
	base, rest := doublestar.SplitPattern(t.spec.Report)
	if base == "." {
		base = ""
	} else if n, err := work.Lookup(base); err != nil {
		return err
	} else {
		work = n.Dir
	}
	deep := strings.Contains(rest, "**") || strings.Contains(rest, "/")
	return work.Walk(base, func(path string, n stack.Node) error {
		_, name := tree.Split(path)
		if doublestar.MatchUnvalidated(t.spec.Report, path) && (n.Kind != tree.Dir || !strings.HasSuffix(rest, "*")) {
			if err := visit(path, n); err != nil {
				return err
			}
		} else if deep && name != ".git" && name != "node_modules" {
			return nil
		}
		return fs.SkipDir
	})
}

func (t *Tests) parseFiles(b *box.Box) (testreport.Report, error) {
	work, err := b.Work()
	if err != nil {
		return testreport.Report{Format: t.spec.Format}, err
	}
	return t.parseFilesIn(work)
}

func (t *Tests) parseFilesIn(work stack.Stack) (testreport.Report, error) {
	all := testreport.Report{Format: t.spec.Format}
	err := t.reports(work, func(_ string, n stack.Node) error {
		if !n.Regular() {
			return nil
		}
		f, err := n.Open()
		if err != nil {
			return err
		}
		defer f.Close()
		// A sparse file can be any size at no cost to its maker.
		const maxReport = 1 << 30
		report, err := parse(t.spec.Format, io.LimitReader(f, maxReport))
		all.Merge(report)
		return err
	})
	return all, err
}

// parseOutput reads results from cmd's output as it is printed, since the log
// keeps only a part. The function returned is called when cmd has ended.
func (t *Tests) parseOutput(cmd *runner.Command) func() testreport.Report {
	if parsed := t.parseGraded(cmd); parsed != nil {
		return parsed
	}
	if t.spec.Format == testreport.ExitCode || t.spec.Report != "" {
		return func() testreport.Report { return testreport.Report{Format: t.spec.Format} }
	}
	pr, pw := io.Pipe()
	out, errs := &clip.Lines{To: cmd.Stdout}, &clip.Lines{To: cmd.Stderr}
	if cmd.Stdout, cmd.Stderr = io.MultiWriter(out, pw), errs; t.spec.Format.Merged() {
		cmd.Stderr = cmd.Stdout
	}
	done := make(chan testreport.Report)
	go func() {
		report, _ := parse(t.spec.Format, pr) // this pipe has no error to give
		done <- report
	}()
	return func() testreport.Report {
		out.Flush()
		errs.Flush()
		_ = pw.Close()
		return <-done
	}
}

// parse takes a report past the limits for an empty one: the code under test
// can cause that, and must not get an unscored trial for it.
func parse(format testreport.Format, r io.Reader) (testreport.Report, error) {
	report, err := testreport.Parse(format, r)
	if fault.CodeOf(err) == testreport.TooLarge {
		return testreport.Report{Format: format, Incomplete: err.Error()}, nil
	}
	return report, err
}

func (r *Run) took() time.Duration { return r.setup + r.Exit.Duration }
