package stage

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// AgentAccess is what setup gets when it runs on an agent's changes: no
// credential, and the network that an agent with these allowed hosts had.
func (s *Stage) AgentAccess(allowed []string) (access Access) {
	switch network := s.Task.Agent.Network; {
	case network == agent.Disabled || network == agent.Model && len(allowed) == 0:
	case !s.Trusted():
		return s.PublicAccess()
	case network.Online():
		access.Network, access.Internet = true, network == agent.Internet
	default:
		for _, name := range allowed {
			if host, err := egress.ParseHost(name); err == nil {
				access.Hosts = append(access.Hosts, host)
			}
		}
	}
	return access
}

func (a Access) online() bool { return a.Network || len(a.Hosts) > 0 }

// SetUpAgain opens a box with the changes made and the task's setup run on them. It returns nil if setup
// makes nothing of those changes. No hidden test is in the box, nor anything that was built from one.
func (s *Stage) SetUpAgain(ctx context.Context, changes tree.Changeset, access Access) (*box.Box, error) {
	// The changes to a whole image hold all that the agent's own run of setup made.
	if s.Task.Setup == nil || s.Task.Scope() == box.OfAll {
		return nil, nil
	}
	inputs := s.Task.Setup.Inputs
	if !slices.ContainsFunc(changes, func(e tree.Entry) bool {
		_, unread := s.Cache.Recall(s.unreadKey(e.Path, access))
		return (len(inputs) == 0 || task.Matches(inputs, e.Path)) && (!unread || e.Kind != tree.File)
	}) {
		return nil, nil
	}
	// Setup may refuse to start over its own output, or skip what it finds. If it fails
	// without that output, it may need what it downloaded, so it is then run over it.
	for _, afresh := range []bool{true, false} {
		if afresh && s.Task.Scope() != box.OfSubject {
			continue
		}
		b, err := s.Open(ctx, nil)
		if err != nil {
			return nil, err
		}
		r := &setupRerun{Stage: s, box: b, changes: changes, access: access}
		if err = r.run(ctx, afresh); err == nil && r.matters && (!r.failed || !afresh) {
			return b, nil
		}
		if b.Close(); err != nil || !r.failed {
			return nil, err
		}
	}
	return nil, nil
}

// unreadKey names the memo that setup succeeded without reading a file of the subject. No edit of that file can then matter.
func (s *Stage) unreadKey(file string, access Access) digest.Digest {
	return digest.OfParts("unread by setup", s.Task.ID, s.Runner.Name(), s.Machine.Fingerprint().String(), fmt.Sprint(access), file)
}

// setupRerun is one run of setup on an agent's changes.
type setupRerun struct {
	*Stage
	box     *box.Box
	changes tree.Changeset
	access  Access

	failed bool
	// matters says that the tests could now give another result.
	matters bool
}

func (r *setupRerun) run(ctx context.Context, afresh bool) error {
	if afresh {
		if err := r.clearOutput(ctx); err != nil {
			return err
		}
	}
	laid, err := r.lay(ctx)
	if err != nil {
		return err
	}
	opened, stop := disk.WatchOpens(laid...)
	defer stop()
	if err := r.RunSetup(ctx, r.box, r.access); fault.CodeOf(err) == SetupFailed {
		r.failed = true
	} else if err != nil {
		return err
	}
	read := len(laid) < len(r.changes) || opened() || !r.showsOpens(ctx, opened)
	inWorkspace, elsewhere, err := r.keepAllowed(ctx)
	if r.matters = inWorkspace || read && elsewhere; err != nil || r.matters || read || r.failed {
		return err
	}
	for _, e := range r.changes {
		if before, err := r.Subject.Lookup(ctx, e.Path); err != nil || before.Kind != e.Kind {
			return err // a new name or a lost one can change what setup reads
		}
	}
	for _, e := range r.changes {
		r.Cache.Remember(r.unreadKey(e.Path, r.access), []byte("unread"))
	}
	return nil
}

// clearOutput takes out of the workspace what the first setup did there, but for the packages that it installed.
func (r *setupRerun) clearOutput(ctx context.Context) error {
	bare, err := box.Open(ctx, r.Runner, r.Cache, box.Spec{Name: r.spec.Name, Subject: r.spec.Subject, Git: r.spec.Git, Tag: r.spec.Tag})
	if err != nil {
		return err
	}
	defer bare.Close()
	subject, err := bare.Start().Child(runner.Work)
	if err != nil {
		return err
	}
	work, err := r.box.Work()
	if err != nil {
		return err
	}
	return box.Reset(ctx, subject.Dir, work, func(file string) bool {
		return path.Base(file) == ".git" || slices.Contains(packageFolders, path.Base(file))
	})
}

// lay makes the changes, and returns where on the machine the regular files among them are.
func (r *setupRerun) lay(ctx context.Context) (laid []string, err error) {
	work, err := r.box.Work()
	if err != nil {
		return nil, err
	}
	if err := work.Apply(ctx, r.Blobs, r.changes); err != nil {
		return nil, err
	}
	for _, e := range r.changes {
		if n, err := work[:1].Lookup(e.Path); err == nil && n.Regular() {
			laid = append(laid, n.Path)
		}
	}
	return laid, nil
}

// showsOpens is the control of a watch that saw nothing: it must see a command read a changed file.
func (r *setupRerun) showsOpens(ctx context.Context, opened func() bool) bool {
	const seconds = 60
	_, err := r.box.Run(ctx, r.Command(r.box, []string{"cat", "--", r.changes[0].Path}, agent.Disabled, seconds))
	return err == nil && opened()
}

// keepAllowed puts back what setup may not change for the tests, and reports where it changed anything else.
func (r *setupRerun) keepAllowed(ctx context.Context) (inWorkspace, elsewhere bool, err error) {
	work := r.box.Folder(runner.Work) + "/"
	found, err := box.Differences(ctx, r.box.Start(), r.box.Files(), func(file string) bool {
		return slices.Contains(touched(), file) // their compilers check entries by content
	})
	if err != nil {
		return false, false, err
	}
	byAgent := xslices.Set(xslices.Map(r.changes, func(e tree.Entry) string { return work + e.Path }))
	var refused []stack.Difference
	for _, d := range found {
		switch {
		case byAgent[d.Path]:
		case !r.allowed(d):
			refused = append(refused, d)
		case strings.HasPrefix(d.Path, work):
			inWorkspace = true
		default:
			elsewhere = true
		}
	}
	return inWorkspace, elsewhere, box.Revert(ctx, r.box.Files(), refused)
}
