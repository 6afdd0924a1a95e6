package episode

import (
	"bytes"
	"context"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// CheckEffect refuses a variation of the workspace that would change nothing in any of the tasks. It looks at them in order
// until each variation has shown an effect, so it seldom needs more than one image. A task whose subject lies in an image is
// passed over if h is nil, or if it cannot be staged, which its own trials report.
func CheckEffect(ctx context.Context, h *stage.Host, a *agent.Agent, tasks []*task.Task) error {
	v := &variations{Agent: a}
	open, seen := slices.Concat(v.changesFiles(), v.isRead(), v.isMissed()), false
	for _, t := range tasks {
		if len(open) == 0 {
			break
		}
		inSubject(ctx, h, t, func(subject fileReader) {
			open, seen = slices.DeleteFunc(open, func(e effect) bool { return e.shows(subject) }), true
		})
	}
	if !seen { // only the names of laid instructions can be checked
		open = slices.DeleteFunc(v.isRead(), func(e effect) bool { return e.shows(noFiles) })
	}
	if ctx.Err() != nil || len(open) == 0 {
		return ctx.Err()
	}
	return open[0].refusal()
}

// effect is something that a variation must do in at least one subject.
type effect struct {
	shows   func(subject fileReader) bool
	refusal func() error
}

// fileReader returns the kind of a path in a workspace, and the bytes of a file or a link. What cannot be read is empty.
type fileReader func(name string) (tree.Kind, []byte)

func noFiles(string) (tree.Kind, []byte) { return tree.Gone, nil }

// inSubject shows visit the files that an agent with no variation starts from, if they can be had.
func inSubject(ctx context.Context, h *stage.Host, t *task.Task, visit func(fileReader)) {
	if t.Scope() == box.OfSubject {
		subject := t.Tree()
		visit(func(name string) (tree.Kind, []byte) {
			e, err := subject.Lookup(ctx, name)
			if err != nil || e.Kind == tree.Gone || e.Kind == tree.Dir {
				return e.Kind, nil
			}
			content, _ := store.Bytes(ctx, subject.Blobs, e.Digest, tree.MaxChangedFile)
			return e.Kind, content
		})
		return
	}
	if h == nil {
		return
	}
	s, err := h.Stage(ctx, t)
	if err != nil {
		return
	}
	b, err := s.Open(ctx)
	if err != nil {
		return
	}
	defer b.Close()
	visit(b.Peek)
}

// changesFiles demands that some subject has what --without takes out, and lacks what --file lays.
func (v *variations) changesFiles() (effects []effect) {
	for _, name := range v.Description.Without {
		effects = append(effects, effect{
			func(subject fileReader) bool { kind, _ := subject(name); return kind != tree.Gone },
			func() error {
				return fault.New(agent.NoEffect, "--without %s would change nothing: no selected task has that path", name).
					Then("check its spelling, from the top of the workspace, or leave the flag out")
			},
		})
		if slices.Contains(v.Brought.Workspace.Paths(), name) {
			effects = append(effects, effect{
				func(subject fileReader) bool { kind, _ := subject(name); return kind == tree.Dir },
				func() error {
					return fault.New(agent.NoEffect, "--without %s would change nothing: --file or the preset lays that file again", name).
						Then("give only one of them; in a matrix, make them two choices of one axis")
				},
			})
		}
	}
	for _, f := range v.Description.Workspace {
		if tree.Under(xslices.Set(v.Description.Without), f.Name) {
			continue
		}
		under := map[string]bool{f.Name: true}
		effects = append(effects, effect{
			func(subject fileReader) bool {
				return slices.ContainsFunc(v.Brought.Workspace, func(e tree.Entry) bool {
					if !tree.Under(under, e.Path) {
						return false
					}
					kind, content := subject(e.Path)
					return kind != e.Kind || digest.Of(content) != e.Digest
				})
			},
			func() error {
				return fault.New(agent.NoEffect, "--file %s would change nothing: every selected task has just that already", f.Name).
					Then("leave it out, and compare with --without %s", f.Name)
			},
		})
	}
	return effects
}

// isRead demands that the program reads laid instructions under their name, unless something leads it to them.
func (v *variations) isRead() []effect {
	laid := slices.DeleteFunc(v.Brought.Workspace.Paths(), func(name string) bool { return !agent.IsInstructions(name) })
	if len(v.Reads()) == 0 || len(laid) == 0 || slices.ContainsFunc(laid, v.Mentions) {
		return nil
	}
	var found instructions
	shows := func(subject fileReader) bool {
		return slices.ContainsFunc(v.Reads(), func(names []string) bool {
			found = v.vary(subject).firstThere(names)
			return slices.ContainsFunc(laid, func(name string) bool { return name == found.target || bytes.Contains(found.content, []byte(name)) })
		})
	}
	return []effect{{shows, func() error {
		return fault.New(agent.NoEffect, "%s reads %s and not %s, so its model would not be shown that", v.Description.Preset.Name, found.name, laid[0]).
			Then("lay it under the name that is read: --file %s=SOURCE", found.name)
	}}}
}

// isMissed demands that taking instructions out changes what the program is shown. It may not
// read that name, or may fall back on another that is a link or a copy.
func (v *variations) isMissed() []effect {
	gone := slices.DeleteFunc(slices.Clone(v.Description.Without), func(name string) bool { return !agent.IsInstructions(name) })
	if len(v.Reads()) == 0 || len(gone) == 0 || slices.ContainsFunc(gone, v.Mentions) {
		return nil
	}
	var after instructions
	shows := func(subject fileReader) bool {
		return slices.ContainsFunc(v.Reads(), func(names []string) bool {
			before := subject.firstThere(names)
			after = v.vary(subject).firstThere(names)
			leadsThere := func(name string) bool { return name != before.target && bytes.Contains(after.content, []byte(name)) }
			return !bytes.Equal(before.content, after.content) || slices.ContainsFunc(gone, leadsThere)
		})
	}
	return []effect{{shows, func() error {
		return fault.New(agent.NoEffect, "%s reads %s, so without %s its model would be shown the same instructions", v.Description.Preset.Name, after.name, gone[0]).
			Then("take out the file that is read, with --without %s", after.name)
	}}}
}

// vary returns a subject as the agent finds it.
func (v *variations) vary(subject fileReader) fileReader {
	return func(name string) (tree.Kind, []byte) {
		if i := slices.Index(v.Brought.Workspace.Paths(), name); i >= 0 {
			content, _ := v.Brought.Blobs.Get(v.Brought.Workspace[i].Digest)
			return tree.File, content
		}
		if tree.Under(xslices.Set(v.Description.Without), name) {
			return noFiles(name)
		}
		return subject(name)
	}
}

// instructions are a file that a program reads. target is where name leads, through links.
type instructions struct {
	name, target string
	content      []byte
}

// firstThere returns the first of some names that leads to a file, or else only the last name.
func (read fileReader) firstThere(names []string) (found instructions) {
	const mostLinks = 8
	for _, found.name = range names {
		target := found.name
		for range mostLinks {
			kind, content := read(target)
			if kind == tree.File || kind == tree.Exec {
				return instructions{found.name, target, content}
			} else if kind != tree.Link {
				break
			}
			target = path.Join(path.Dir(target), string(content))
		}
	}
	return found
}
