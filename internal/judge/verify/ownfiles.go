package verify

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// A fix may need something that is put back: a setting of the test runner, or a new file among the tests that a
// build file names. So a failing trial is tried with those. They could also stand in for the fix, or switch
// the tests off, so the pass is believed only if the task is still sound with them.

// ownFiles gathers what of the agent's is to be laid with the hidden files.
type ownFiles struct {
	*Tests
	hidden tree.Changeset
	// laid is by its place in the workspace, and from holds the changed paths that it comes of.
	laid map[string]tree.Entry
	from []string
	// spare are the new files among the tests that may yet be laid.
	spare tree.Changeset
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
			t.stage.Say("running the tests with the agent's own settings and helpers")
			run, err = with.trialRunner(ctx, w)()
		}
		if tried = len(o.laid); err != nil {
			return nil, Tally{}, err
		}
	}
	if sound, err := with.stillSound(ctx, r, w); err != nil || !sound {
		return nil, Tally{}, err
	}
	// A pass must recur, or touching a setting would give flaky code a second chance.
	for p := new(pace); p.briefly(afterSetup); p.round(run) {
		if run, err = with.trialRunner(ctx, w)(); err != nil || !r.tally(run).Met() {
			return nil, Tally{}, err
		}
	}
	tally := r.tally(run)
	tally.SetupAgain, tally.OwnFiles = run.setup > 0, union(o.from)
	if saved, same := r.asBefore(run, w.Earlier); same {
		tally = saved
	}
	if _, err = with.control(ctx, w, run, &tally, false); fault.CodeOf(err) == Unproved || fault.CodeOf(err) == Inconclusive {
		return nil, Tally{}, nil
	} else if err != nil || tally.Control != ControlHeld {
		return nil, Tally{}, err
	}
	run.PutBack = slices.DeleteFunc(slices.Clone(putBack), func(file string) bool { return slices.Contains(o.from, file) })
	return run, tally, nil
}

// stillSound reports whether the tests of the fix all fail on the unchanged subject, and the solution passes.
// Both get the agent's new files, to which a setting may lead the tests, but for those that the solution writes too.
func (t *Tests) stillSound(ctx context.Context, r *referee, w *Work) (bool, error) {
	solution, err := t.solutionWork(ctx)
	if err != nil {
		return false, err
	}
	counted, _, err := t.Counted(ctx, w.Changes)
	if err != nil {
		return false, err
	}
	var added tree.Changeset
	for _, e := range counted {
		// In Go and on the JVM a new file is built unasked, and would clash with the solution's code or miss the agent's.
		if before, err := t.stage.Subject.Lookup(ctx, e.Path); err != nil {
			return false, err
		} else if before.Kind == tree.Gone && indexOf(solution.Changes, e.Path) < 0 && !slices.Contains([]string{".go", ".java", ".kt"}, path.Ext(e.Path)) {
			added = append(added, e)
		}
	}
	run, err := t.Run(ctx, added)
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
	solution.Changes = slices.Concat(solution.Changes, added).Sorted()
	run, err = t.runWork(ctx, solution)
	return err == nil && len(r.tally(run).NotPassed) == 0 && !run.Exit.Stopped(), err
}

// findOwnFiles takes the settings that the agent has changed, and notes the spare files.
func (t *Tests) findOwnFiles(ctx context.Context, changes tree.Changeset, putBack []string) (o *ownFiles, err error) {
	o = &ownFiles{Tests: t, laid: map[string]tree.Entry{}}
	if o.hidden, err = tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden); err != nil {
		return nil, err
	}
	sealed := func(file string) (e tree.Entry) {
		if err == nil {
			e, err = t.stage.Subject.Lookup(ctx, file)
		}
		return e
	}
	read := func(e tree.Entry) (text string) {
		if err == nil {
			text, err = t.readText(ctx, e)
		}
		return text
	}
	before := func(file string) string { return read(sealed(file)) }
	changed := map[string]tree.Entry{}
	for _, e := range changes {
		changed[e.Path] = e
	}
	after := func(file string) string {
		if e, ok := changed[file]; ok {
			return read(e)
		}
		return before(file)
	}
	leftOut, removed := xslices.Set(putBack), xslices.Set(t.spec.Remove)
	hasDecoy := xslices.Set(xslices.Map(slices.Concat(t.controls.Decoys[:]...), func(d decoy.Decoy) string { return d.Path }))
	for _, file := range xslices.Distinct(putBack, o.hidden.Paths()) {
		if lang.IsInstalled(file) || hasDecoy[file] || tree.Under(removed, file) || tree.Under(leftOut, path.Dir(file)) {
			continue
		}
		theirs, _ := lang.TestSettings(file, before)
		ours, from := lang.TestSettings(file, after)
		hidden := slices.IndexFunc(o.hidden, func(h tree.Entry) bool {
			return strings.HasPrefix(h.Path+"/", file+"/") || strings.HasPrefix(file, h.Path+"/")
		})
		switch {
		case from == "" && hidden >= 0, from != "" && (ours == theirs || ours == ""), t.spec.AuthorProtects(file):
		case from == "":
			if sealed(file).Kind == tree.Gone && task.MayBeHelper(file) {
				o.spare = append(o.spare, changed[file])
			}
		// Hidden settings are part of what the task asks, unless they are only a copy of the subject's.
		case hidden >= 0 && (o.hidden[hidden].Path != file || sealed(file).Kind != tree.Gone || strings.TrimSpace(read(o.hidden[hidden])) != strings.TrimSpace(theirs)):
		case sealed(file).Kind != tree.Dir && err == nil:
			o.laid[file], err = t.withText(ctx, tree.Entry{Path: file, Kind: tree.File}, ours)
			o.from = append(o.from, from)
		}
	}
	return o, err
}

// takeNamed takes the spare files that a failed run's log names. A manifest brings the rest of its folder.
func (o *ownFiles) takeNamed(run *Run) {
	if len(o.spare) == 0 {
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
	for _, e := range o.spare {
		if tree.Under(named, e.Path) && (e.Kind == tree.File || e.Kind == tree.Exec) {
			o.laid[e.Path], o.from = e, append(o.from, e.Path)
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
	files := slices.DeleteFunc(slices.Clone(o.hidden), func(e tree.Entry) bool { _, replaced := o.laid[e.Path]; return replaced })
	spec := *o.spec
	spec.Hidden, err = store.PutBytes(ctx, store.Passing(ctx, o.stage.Cache.Store), slices.AppendSeq(files, maps.Values(o.laid)).Sorted().Encode())
	with := o.with(&spec)
	with.history, with.hasOwnFiles = o.history, true
	return with, err
}
