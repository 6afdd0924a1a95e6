package verify

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/tree"
)

// maxTries bounds the runs that may each show another file to be missing, or to be broken.
const maxTries = 4

// withoutScratch is for a trial that passes every required test, and fails because something else does not build or load.
// If it passes without the new files that the log names, it takes those out of w. Otherwise it returns what it was given.
func (t *Tests) withoutScratch(ctx context.Context, w *Work, first *Run, failure Tally) (_ *Run, _ Tally, err error) {
	if failure.Met() || failure.Passed < failure.Required || w.Running != nil || w.Earlier != nil && len(w.Earlier.Scratch) == 0 {
		return first, failure, nil
	}
	var scratch []string
	needed, err := t.partOfWork(ctx, w.Changes)
	if err != nil {
		return first, failure, err
	}
	less, run, tally := *w, first, failure
	for range maxTries {
		if tally.Passed < tally.Required || len(run.Report.Broken) == 0 ||
			slices.ContainsFunc(t.required.Groups, func(group string) bool { return !run.Report.Ran(group) }) {
			break
		}
		log, before := Readable(t.spec.Format, run.Log.Data), len(scratch)
		less.Changes = slices.DeleteFunc(slices.Clone(less.Changes), func(e tree.Entry) bool {
			if err != nil || !lang.IsCode(e.Path) || t.spec.Protects(e.Path) || needed(e.Path) || !namesFile(log, e.Path) && !inBrokenFolder(run, e.Path) {
				return false
			}
			var sealed tree.Entry
			if sealed, err = t.stage.Subject.Lookup(ctx, e.Path); sealed.Kind == tree.Gone {
				scratch = append(scratch, e.Path)
			}
			return sealed.Kind == tree.Gone
		})
		if err != nil || len(scratch) == before {
			break
		}
		if run, tally, err = t.judge(ctx, &less); err != nil {
			break
		} else if tally.Met() {
			*w, tally.Scratch = less, union(scratch)
			return run, tally, nil
		}
	}
	return first, failure, err
}

// partOfWork returns a test for the files that the changed source imports, or that may take the place of a deleted one.
func (t *Tests) partOfWork(ctx context.Context, changes tree.Changeset) (func(file string) bool, error) {
	r, imported, lostFile := &roles{Tests: t, ctx: ctx}, map[string]bool{}, map[string]bool{}
	for _, e := range changes {
		if e.Kind == tree.Gone {
			lostFile[path.Dir(e.Path)] = true
		} else if !t.spec.Protects(e.Path) && r.sealed(e.Path).Kind != tree.Gone {
			r.addImports(imported, tree.Changeset{e})
		}
	}
	return func(file string) bool { return lostFile[path.Dir(file)] || importsAny(imported, file) }, r.err
}

// inBrokenFolder reports whether a file's folder is a package that did not build.
func inBrokenFolder(run *Run, file string) bool {
	return slices.ContainsFunc(run.Report.Broken, func(group string) bool { return strings.HasSuffix("/"+group, "/"+path.Dir(file)) })
}

// namesFile reports whether a log has a file's name with that of its folder, which is as much as every tool prints.
func namesFile(log []byte, file string) bool {
	name := []byte(path.Join(path.Base(path.Dir(file)), path.Base(file)))
	for {
		before, after, found := bytes.Cut(log, name)
		if last, _ := utf8.DecodeLastRune(before); !found || !unicode.IsLetter(last) && !unicode.IsDigit(last) && last != '_' {
			return found
		}
		log = after
	}
}
