package pack

import (
	"cmp"
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/suite"
)

// answers are the files that a suite's solutions and hidden tests bring.
type answers struct {
	contents map[digest.Digest]bool
	// before has, for each path that they touch, what each task's own subject holds there.
	before map[string][]original
	// mined are the subjects that are commits.
	mined map[digest.Digest]bool
}

type original struct{ subject, file digest.Digest }

func answersOf(ctx context.Context, tasks []*task.Task) (*answers, error) {
	a := &answers{map[digest.Digest]bool{}, map[string][]original{}, map[digest.Digest]bool{}}
	for _, t := range tasks {
		if t.Origin.Commit != "" {
			a.mined[t.Subject.Tree] = true
		}
		tests, solution := cmp.Or(t.Tests, new(task.Tests)), cmp.Or(t.Solution, new(task.Solution))
		for _, list := range []digest.Digest{tests.Hidden, tests.Sources(), solution.Changes, solution.Files} {
			files, err := tree.ReadChangeset(ctx, t.Blobs, list)
			if err != nil {
				return nil, err
			}
			for _, e := range files {
				own, err := t.Tree().Lookup(ctx, e.Path)
				if err != nil {
					return nil, err
				}
				if own.Digest != e.Digest {
					a.before[e.Path] = append(a.before[e.Path], original{t.Subject.Tree, own.Digest})
					a.contents[e.Digest] = a.contents[e.Digest] || e.Size > 0
				}
			}
		}
	}
	return a, nil
}

// mayShow reports whether a task's subject could show an answer. Another state of a file that
// an answer touches could, and so could any other commit, in which that file may have moved.
func (a *answers) mayShow(ctx context.Context, t *task.Task) (bool, error) {
	if t.Origin.Commit != "" && len(a.mined) > 1 {
		return true, nil
	}
	files, err := t.Tree().Files(ctx, "", nil)
	return slices.ContainsFunc(files, func(e tree.Entry) bool {
		return a.contents[e.Digest] || slices.ContainsFunc(a.before[e.Path], func(o original) bool { return o.subject != t.Subject.Tree && o.file != e.Digest })
	}), err
}

// withhold marks what a public bundle must leave out of a task.
func (a *answers) withhold(ctx context.Context, t *task.Task, b *suite.BundledTask) (err error) {
	rest := suite.NewObjects()
	if err := rest.Add(ctx, t, true, suite.BundledTask{SubjectWithheld: true}); err != nil {
		return err
	}
	// A separate verifier's Dockerfile and image are in the task's own document, and they are its tests.
	b.Withheld = t.JudgesAnswer() || t.Separate() || t.Solution != nil && len(t.Solution.Run) > 0 && t.Solution.Files.IsZero() ||
		slices.ContainsFunc(rest.Sorted(), func(d digest.Digest) bool { return a.contents[d] })
	if b.Withheld {
		b.OtherImages = nil
	} else {
		b.SubjectWithheld, err = a.mayShow(ctx, t)
	}
	return err
}
