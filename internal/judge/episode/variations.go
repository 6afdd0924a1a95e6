package episode

import (
	"cmp"
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/leak"
	"github.com/trvs/trvs/internal/judge/task"
)

// Refusals of the files that an agent brings, or goes without.
var (
	// HoldsFix means that a laid file or a skill has over two thirds of the text that a task's solution or hidden tests add, or over half of
	// a long addition to one file. A fix in other words is not found.
	HoldsFix = fault.OfTask("VARIATION_HOLDS_FIX")
	// InTheWay means that the solution changes a path that a variation lays or takes out, or a file would stand in the place of a folder or
	// below a link.
	InTheWay = fault.OfTask("VARIATION_CONFLICT")
)

// AdmitVariations refuses an agent whose files would spoil one of the tasks.
func AdmitVariations(ctx context.Context, a *agent.Agent, tasks []*task.Task) error {
	if !a.VariesFiles() {
		return nil
	}
	v := newVariations(a)
	for _, t := range tasks {
		// What an image holds is known only once it is staged.
		if t.Scope() != box.OfSubject {
			continue
		}
		if err := v.admit(ctx, t, t.Tree(), t.Blobs, cmp.Or(t.Solution, new(task.Solution)).Changes); err != nil {
			return err
		}
	}
	return nil
}

// admitStaged is [AdmitVariations] for a task whose subject or solution is known only now.
func (w *Workspace) admitStaged(ctx context.Context) error {
	p, a := w.prepared, w.agent
	if p.Task.Environment == nil && cmp.Or(p.Task.Solution, new(task.Solution)).Run == nil || !a.VariesFiles() {
		return nil
	}
	var solution digest.Digest
	if p.Task.Solution != nil {
		changes, err := p.Solution(ctx)
		if err != nil {
			return err
		}
		if solution, err = store.PutBytes(ctx, p.Cache.Store, changes.Encode()); err != nil {
			return err
		}
	}
	v := newVariations(a)
	v.inChanges = w.Box.InChanges
	return v.admit(ctx, p.Task, p.Subject, p.Blobs, solution)
}

// variations are an agent's files, by the words in which a refusal names them.
type variations struct {
	*agent.Agent
	names []string
	texts []leak.Text
	// inChanges returns the path that a changeset has for one in the workspace.
	inChanges func(string) string
}

func newVariations(a *agent.Agent) *variations {
	v := &variations{Agent: a, inChanges: func(name string) string { return name }}
	for i, e := range slices.Concat(a.Brought.Workspace, a.Brought.Skills) {
		name := "--file " + e.Path
		if i >= len(a.Brought.Workspace) {
			name = "the skill's file " + e.Path
		}
		data, _ := a.Brought.Blobs.Get(e.Digest)
		v.names, v.texts = append(v.names, name), append(v.texts, leak.NewText(e.Path, data))
	}
	return v
}

func (v *variations) admit(ctx context.Context, t *task.Task, subject *tree.Tree, blobs store.Reader, solution digest.Digest) error {
	for i, part := range []digest.Digest{solution, cmp.Or(t.Tests, new(task.Tests)).Hidden} {
		answer, err := leak.AnswerOf(ctx, subject, blobs, part)
		if err != nil {
			return err
		}
		for j, text := range v.texts {
			if shown := answer.In(text); shown != "" {
				return fault.New(HoldsFix, "%s holds the %s of the task %s, as in %s", v.names[j], []string{"fix", "hidden tests"}[i], t.Name, shown).
					Then("take that out of the file, or leave the task out")
			}
		}
	}
	fix, err := tree.ReadChangeset(ctx, blobs, solution)
	if err != nil {
		return err
	}
	needed := slices.DeleteFunc(fix.Paths(), leak.IsProse)
	if len(needed) == 0 {
		needed = fix.Paths()
	}
	varied := xslices.Set(xslices.Map(slices.Concat(v.Brought.Workspace.Paths(), v.Description.Without), v.inChanges))
	for _, name := range needed {
		if tree.Under(varied, name) {
			return fault.New(InTheWay, "the fix of the task %s changes %s, which --file or --without would keep the agent from doing", t.Name, name).
				Then("vary other paths, or leave the task out")
		}
	}
	return v.checkRoom(ctx, t, subject)
}

// checkRoom refuses a file that would take the place of a folder, or lie below a file or a link.
func (v *variations) checkRoom(ctx context.Context, t *task.Task, subject *tree.Tree) error {
	without := xslices.Set(v.Description.Without)
	for _, e := range v.Brought.Workspace {
		for name := e.Path; name != "" && !tree.Under(without, name); name, _ = tree.Split(name) {
			there, err := subject.Lookup(ctx, name)
			if err != nil {
				return err
			}
			if there.Kind != tree.Gone && (there.Kind == tree.Dir) == (name == e.Path) {
				return fault.New(InTheWay, "--file %s has no room in the task %s, where %s is of another kind", e.Path, t.Name, name).
					Then("choose another path, or add --without %s", name)
			}
		}
	}
	return nil
}

// dropBrought takes the agent's edits of the files that it brought out of its changes, and also prose
// that it only moved, as with its folder. Code that it put elsewhere may be a part of its fix.
func (w *Workspace) dropBrought(attempt *Attempt) {
	if w.agent == nil {
		return
	}
	laid, moved := map[string]digest.Digest{}, map[digest.Digest]bool{}
	for _, e := range w.agent.Brought.Workspace {
		laid[w.Box.InChanges(e.Path)] = e.Digest
	}
	for _, e := range attempt.Changes {
		if was, ok := laid[e.Path]; ok && e.Kind == tree.Gone && leak.IsProse(e.Path) {
			moved[was] = true
		}
	}
	attempt.Changes = slices.DeleteFunc(attempt.Changes, func(e tree.Entry) bool {
		_, brought := laid[e.Path]
		if brought = brought || e.Size > 0 && moved[e.Digest]; brought {
			attempt.LeftOut.Brought.Add(e.Path)
		}
		return brought
	})
}
