package verify

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// A build file of the agent's may name a new file among the tests, which is left out. So a failing trial is tried with it.
// A script or data gets an empty file in its place, since the fix must not lean on what its users may not be given.
// It is also tried with the agent's build settings, where the tests read a hidden copy of those.

// ownFiles gathers what of the agent's is to be laid with the hidden files.
type ownFiles struct {
	*Tests
	hidden tree.Changeset
	laid   map[string]tree.Entry
	// spare are the new files among the tests that may yet be laid.
	spare tree.Changeset
	fakes []fakeMethods
}

// tryOwnFiles returns a pass that stands in place of a failure, or nil. A replay tries only what the saved trial did.
func (t *Tests) tryOwnFiles(ctx context.Context, w *Work, run *Run, failure Tally, earlier *Tally) (*Run, Tally, error) {
	if failure.Met() || failure.Control != "" || !t.controls.HasDecoys() || w.Running != nil || earlier != nil && len(earlier.OwnFiles) == 0 {
		return nil, Tally{}, nil
	}
	if t.stage.Task.Scope() != box.OfSubject || t.stage.Task.Separate() || t.spec.Format == task.RewardFile || t.spec.Format == task.MarkedLog {
		return nil, Tally{}, nil // such tests arrange their own files
	}
	o, err := t.findOwnFiles(ctx, w.Changes, run.PutBack)
	if err != nil {
		return nil, Tally{}, err
	}
	r, putBack := t.referee(ctx), run.PutBack
	var with *Tests
	for tries, tried := 0, 0; !r.tally(run).Met() || with == nil; tries++ {
		if o.takeNamed(run); len(o.laid) == tried || tries == maxTries {
			return nil, Tally{}, nil
		}
		if with, err = o.tests(ctx); err == nil {
			t.stage.Say("running the tests with the agent's own files among them")
			run, err = with.trialRunner(ctx, w)()
		}
		if tried = len(o.laid); err != nil {
			return nil, Tally{}, err
		}
	}
	if sound, err := with.stillSound(ctx, r); err != nil || !sound {
		return nil, Tally{}, err
	}
	// A pass must recur, or adding a file would give flaky code a second chance.
	for p := new(pace); p.briefly(afterSetup); p.round(run) {
		if run, err = with.trialRunner(ctx, w)(); err != nil || !r.tally(run).Met() {
			return nil, Tally{}, err
		}
	}
	tally := r.tally(run)
	tally.SetupAgain, tally.OwnFiles = run.setup > 0, slices.Sorted(maps.Keys(o.laid))
	if saved, same := r.asBefore(run, w.Earlier); same {
		tally = saved
	}
	if _, err = with.control(ctx, w, run, &tally, false); fault.CodeOf(err) == Unproved || fault.CodeOf(err) == Inconclusive {
		return nil, Tally{}, nil
	} else if err != nil || tally.Control != ControlHeld {
		return nil, Tally{}, err
	}
	run.PutBack = slices.DeleteFunc(slices.Clone(putBack), func(file string) bool { return slices.Contains(tally.OwnFiles, file) })
	return run, tally, nil
}

// stillSound reports whether the tests of the fix all fail on the unchanged subject, and the solution passes.
func (t *Tests) stillSound(ctx context.Context, r *referee) (bool, error) {
	run, err := t.Run(ctx, nil)
	if err != nil {
		return false, err
	}
	outcome, flaky := t.required.outcomes(run.Report), t.history.get().Flaky
	if run.Exit.Stopped() || t.required.Tally(run).Met() ||
		slices.ContainsFunc(t.required.FailToPass, func(name string) bool { return outcome(name) == testreport.Passed && !has(flaky, name) }) {
		return false, nil
	} else if t.stage.Task.Solution == nil {
		return true, nil
	}
	solution, err := t.solutionWork(ctx)
	if err != nil {
		return false, err
	}
	run, err = t.runWork(ctx, solution)
	return err == nil && len(r.tally(run).NotPassed) == 0 && !run.Exit.Stopped(), err
}

// findOwnFiles notes the spare files.
func (t *Tests) findOwnFiles(ctx context.Context, changes tree.Changeset, putBack []string) (o *ownFiles, err error) {
	o = &ownFiles{Tests: t, laid: map[string]tree.Entry{}}
	if o.hidden, err = tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden); err != nil {
		return nil, err
	}
	if err := o.takeBuildSettings(ctx, changes); err != nil {
		return nil, err
	}
	leftOut, removed := xslices.Set(putBack), xslices.Set(t.spec.Remove)
	if err := o.findFakes(ctx, changes, leftOut); err != nil {
		return nil, err
	}
	for _, e := range changes {
		clashes := func(h tree.Entry) bool {
			return strings.HasPrefix(h.Path+"/", e.Path+"/") || strings.HasPrefix(e.Path, h.Path+"/")
		}
		if !leftOut[e.Path] || e.Kind != tree.File && e.Kind != tree.Exec || lang.IsInstalled(e.Path) || !task.MayBeHelper(e.Path) || t.spec.AuthorProtects(e.Path) ||
			tree.Under(removed, e.Path) || tree.Under(leftOut, path.Dir(e.Path)) || slices.ContainsFunc(o.hidden, clashes) {
			continue
		}
		before, err := t.stage.Subject.Lookup(ctx, e.Path)
		if err == nil && !onlyBuildsRead().MatchString(e.Path) {
			e, err = t.withText(ctx, e, "")
		}
		if err != nil {
			return nil, err
		} else if before.Kind == tree.Gone {
			o.spare = append(o.spare, e)
		}
	}
	return o, nil
}

// takeBuildSettings takes each changed file in whose place the tests read a hidden one, less its part for tests.
func (o *ownFiles) takeBuildSettings(ctx context.Context, changes tree.Changeset) error {
	r, err := o.newRoles(ctx)
	if err != nil {
		return err
	}
	changed, hidden := r.reader(changes, absent), r.reader(o.hidden, absent)
	for _, e := range changes {
		if e.Kind != tree.File || o.spec.Protects(e.Path) {
			continue
		}
		for file, text := range lang.WithBuildSettings(e.Path, changed, hidden) {
			settings, err := o.withText(ctx, tree.Entry{Path: file, Kind: tree.File}, text)
			if r.fail(err); hidden.Has(file) {
				o.laid[e.Path] = settings
			}
			o.hidden = append(slices.DeleteFunc(o.hidden, func(h tree.Entry) bool { return h.Path == file }), settings)
		}
	}
	return r.err
}

// onlyBuildsRead matches compiled source and the files that describe a build.
var onlyBuildsRead = text.Regexp(`\.(go|rs|c|cc|cpp|cxx|h|hh|hpp|cmake|mk)$|(^|/)(CMakeLists\.txt|Makefile|Cargo\.toml|go\.mod)$`)

// takeNamed takes the spare files that a failed run's log names. A manifest brings the rest of its folder.
func (o *ownFiles) takeNamed(run *Run) {
	if len(o.spare)+len(o.fakes) == 0 {
		return
	}
	log, named := Readable(o.spec.Format, run.Log.Data), map[string]bool{}
	for _, e := range o.spare[:min(len(o.spare), maxSourceFiles)] {
		if dir, name := tree.Split(e.Path); namesFile(log, e.Path) || lang.IsCode(name) && namesModule(log, e.Path) {
			if named[e.Path] = true; lang.IsManifest(name) && dir != "" {
				named[dir] = true
			}
		}
	}
	for _, f := range o.fakes {
		if f.missedBy(log) {
			o.laid[f.from] = f.file
		}
	}
	for _, e := range o.spare {
		if tree.Under(named, e.Path) {
			o.laid[e.Path] = e
		}
	}
}

// namesModule reports whether a log has a file of code as compilers and interpreters name one that they miss.
func namesModule(log []byte, file string) bool {
	stem := moduleName(file)
	forms := []string{path.Base(file), "/" + stem + "'", "/" + stem + `"`, "/" + stem + " (LoadError", "." + stem + "'"}
	if path.Ext(file) == ".go" {
		forms = []string{"/" + path.Dir(file) + ";", "/" + path.Dir(file) + ":"}
	}
	return slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(log, []byte(form)) })
}

// tests returns a copy whose runs have what is taken so far.
func (o *ownFiles) tests(ctx context.Context) (_ *Tests, err error) {
	spec := *o.spec
	all := slices.AppendSeq(slices.Clone(o.hidden), maps.Values(o.laid)).Sorted()
	spec.Hidden, err = store.PutBytes(ctx, store.Passing(ctx, o.stage.Cache.Store), slices.Compact(all).Encode())
	with := o.with(&spec)
	with.history, with.hasOwnFiles = o.history, true
	return with, err
}
