package audit

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// overlay is a subject with changes on it.
type overlay struct {
	*tree.Index
	changes map[string]tree.Entry
}

func (o overlay) Read(path string) string {
	if e, ok := o.changes[path]; ok {
		return o.Text(e)
	}
	return o.Index.Read(path)
}

// Unfair returns what is wrong with instructions for a task, given its hidden tests and its solution.
func Unfair(ctx context.Context, t *task.Task, instructions string) (found []Finding, err error) {
	subject, err := t.Tree().Index(ctx)
	if err != nil {
		return nil, err
	}
	after := overlay{subject, map[string]tree.Entry{}}
	lay := func(list digest.Digest) (paths []string) {
		changes, errRead := tree.ReadChangeset(ctx, t.Blobs, list)
		err = errors.Join(err, errRead)
		for _, e := range changes {
			// A copy of the runner's settings demands nothing.
			settings := strings.HasPrefix(e.Path, ".trvs/") && !decoy.IsCode(e.Path)
			if after.changes[e.Path] = e; !Prose(e.Path) && !settings || strings.HasSuffix(e.Path, ".tests") {
				paths = append(paths, e.Path)
			}
		}
		return paths
	}
	change := fair.Change{Before: subject, After: after}
	if t.Solution != nil {
		change.Source = lay(t.Solution.Changes)
	}
	if t.Tests != nil {
		change.Tests = append(lay(t.Tests.Hidden), lay(t.Tests.Sources())...)
	}
	for _, f := range fair.Read(change).Check(instructions) {
		found = append(found, Finding{Kind(f.Flag), f.Reason, map[fair.Flag]string{
			fair.Unstated:  "state it in the instructions, or quote a failing expectation as an example",
			fair.Thin:      "say what is wrong or wanted, with an example",
			fair.GivesAway: "cut the cause, the fix and the tests' names, and leave the request",
		}[f.Flag]})
	}
	return found, cmp.Or(err, subject.Err)
}

// Record writes a verdict's flags into the task in dir, beside those that it has.
func Record(dir string, v Verdict) error {
	keys, err := task.ReadKeys(dir)
	flags := fair.Sorted(slices.Concat(keys.Flags, v.Flags()))
	if err != nil || slices.Equal(flags, fair.Sorted(keys.Flags)) {
		return err
	}
	name := filepath.Join(dir, task.FileName)
	data, err := disk.ReadFile(name, tomlfile.MaxBytes)
	if err != nil {
		return err
	}
	content, _ := text.Decode(data) // it has just been decoded
	if content, err = task.WithFlags(content, flags); err != nil {
		return fault.At(name, err)
	}
	return disk.WriteFile(name, []byte(content))
}

// recorded returns a finding for each flag of the task that the audit did not find again.
func recorded(t *task.Task, found []Finding) (more []Finding) {
	kinds := xslices.Map(found, func(f Finding) Kind { return f.Kind })
	for _, flag := range t.Flags {
		if !slices.Contains(kinds, Kind(flag)) {
			more = append(more, Finding{Kind(flag), "the task records that " + flag.Explain(), "mend that, and take the flag out of its " + task.FileName})
		}
	}
	return more
}
