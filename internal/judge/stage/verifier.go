package stage

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// Verifier returns the stage in whose boxes the tests run. That is s, unless they have an image of their own.
func (s *Stage) Verifier() *Stage {
	if s.verifier != nil {
		return s.verifier
	}
	return s
}

// stageVerifier builds the tests' own image now, so that a fault of it costs no agent's work.
func (s *Stage) stageVerifier(ctx context.Context) error {
	if !s.Task.Separate() {
		return nil
	}
	system := s.spec.System
	root, err := system.Layers.Child(runner.System)
	if err != nil {
		return err
	}
	for _, a := range s.Task.Tests.Artifacts {
		resolved, _ := root.Dir.Resolve(a.Path) // a loop of links is no artifact
		system.Wanted = append(system.Wanted, a.Path[1:], resolved)
	}
	s.verifier = &Stage{Host: s.Host, Task: s.Task.Verifier(), Subject: s.Subject, Blobs: s.Blobs, Needs: s.Needs, tools: s.tools, masks: s.masks, standins: s.standins, proxy: s.proxy, isVerifier: true}
	s.verifier.spec, s.verifier.copies.Stage = box.Spec{Name: s.Task.Name, Subject: s.Subject}, s.verifier
	return inImage(ctx, s.verifier)
}

// Deliver gives b, a box of [Stage.Verifier], an agent's changes: all of them, or only the artifacts.
func (s *Stage) Deliver(ctx context.Context, b *box.Box, changes tree.Changeset) error {
	if s.verifier == nil {
		return b.Apply(ctx, s.Blobs, changes, s.Task.Tests.Protects)
	}
	left, err := s.Open(ctx)
	if err != nil {
		return err
	}
	defer left.Close()
	if err := left.Apply(ctx, s.Blobs, changes, s.Task.Tests.Protects); err != nil {
		return err
	}
	from, err := left.Root()
	if err != nil {
		return err
	}
	to, err := b.Root()
	for _, a := range s.Task.Tests.Artifacts {
		if err == nil {
			err = copyArtifact(ctx, a, from, to)
		}
	}
	return err
}

// copyArtifact does as Harbor does. What is missing is passed over, a folder takes the place of the
// one that was there, and no link is copied that could lead to a file of the tests.
func copyArtifact(ctx context.Context, a task.Artifact, from, to stack.Stack) error {
	source, ok, err := findArtifact(from, a.Path)
	if err != nil || !ok {
		return err
	}
	dir, name := a.Path, ""
	if source.Kind != tree.Dir {
		dir, name = path.Split(a.Path)
	}
	if dir, err = to.Resolve(dir); err != nil {
		return nil //nolint:nilerr // an earlier artifact put a loop of links there
	}
	if source.Kind == tree.Dir && dir != "" {
		if err := to.Remove(dir); err != nil {
			return err
		}
	}
	into, err := openFolder(to, dir)
	if err != nil {
		return err
	} else if source.Kind != tree.Dir {
		return copyPlain(source, into, name)
	}
	return source.Dir.Walk("", func(name string, n stack.Node) error {
		if err := ctx.Err(); err != nil {
			return err
		} else if a.Excludes(name) || len(dir+name) >= tree.MaxPath {
			return fs.SkipDir
		}
		return copyPlain(n, into, name)
	})
}

// findArtifact follows links to folders, within the agent's image, but none to a file.
func findArtifact(root stack.Stack, name string) (n stack.Node, ok bool, err error) {
	resolved, loop := root.Resolve(name)
	if loop != nil || resolved == "" {
		return n, false, nil
	}
	if n, err = root.Lookup(resolved); err != nil || !n.Regular() {
		return n, n.Kind == tree.Dir, err
	}
	parent, err := root.Follow(path.Dir(name))
	if err != nil {
		return n, false, err
	}
	n, err = parent.Dir.Child(path.Base(name))
	return n, n.Regular(), err
}

// openFolder makes a folder that any user may write to.
func openFolder(root stack.Stack, dir string) (stack.Stack, error) {
	into, err := root.MkdirsAs(dir, owner.ID{})
	if err != nil || dir == "" {
		return into, err
	}
	n, err := root.Lookup(dir)
	if err != nil {
		return nil, err
	}
	return into, owner.Chmod(n.Path, n.Info.Mode()&fs.ModeSticky|0o777)
}

// copyPlain leaves out special files, set-id bits, and the right of others to write.
func copyPlain(n stack.Node, into stack.Stack, name string) error {
	switch n.Kind {
	case tree.Gone:
		return nil
	case tree.Dir:
		_, err := into.Mkdirs(name)
		return err
	case tree.Link:
		target, err := owner.Readlink(n.Path)
		if err != nil || !staysInside(name, target) {
			return err
		}
		return into.Put(name, func(at string) error { return owner.Symlink(target, at) })
	}
	content, err := n.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return into.Put(name, func(at string) error { return disk.Create(at, n.Info.Mode()&0o755|0o600, disk.From(content)) })
}

// staysInside reports whether a link cannot leave its artifact, wherever the other links lead.
func staysInside(name, target string) bool {
	parts := slices.DeleteFunc(strings.Split(target, "/"), func(part string) bool { return part == "." || part == "" })
	for depth := strings.Count(name, "/"); depth > 0 && len(parts) > 0 && parts[0] == ".."; depth-- {
		parts = parts[1:]
	}
	return !path.IsAbs(target) && !slices.Contains(parts, "..")
}

type testFiles struct {
	sync.Mutex
	files tree.Changeset
	known bool
}

// TestFiles returns the files that the tests find in [task.TestsDir], and that the task holds.
// Of a Dockerfile's context, those are the ones that the build left there as they were.
func (s *Stage) TestFiles(ctx context.Context) (tree.Changeset, error) {
	s.testFiles.Lock()
	defer s.testFiles.Unlock()
	if s.testFiles.known {
		return slices.Clone(s.testFiles.files), nil
	}
	tests := s.Task.Tests
	files, err := tree.ReadChangeset(ctx, s.Blobs, tests.Sources())
	if err != nil || tests.Sources() == tests.Files {
		return files, err
	}
	built, err := s.verifier.spec.System.Layers.Lookup(runner.System + "/" + task.TestsDir)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(e tree.Entry) bool {
		const most = 16 << 20
		data, err := built.Dir.ReadFile(e.Path, most)
		return err != nil || digest.Of(data) != e.Digest
	})
	s.testFiles.files, s.testFiles.known = files, true
	return slices.Clone(files), nil
}

// RewriteTestFiles gives files in b's [task.TestsDir] other contents. Each keeps its owner and its mode, which may be what hides it from the agent's code.
func (s *Stage) RewriteTestFiles(ctx context.Context, b *box.Box, files tree.Changeset) error {
	for _, e := range files {
		was, err := b.Files().Lookup(e.Path)
		if err == nil {
			err = b.Files().Apply(ctx, s.Blobs, tree.Changeset{e})
		}
		if err == nil && was.Regular() {
			err = owner.Chmod(b.Files()[0]+"/"+e.Path, was.Info.Mode()&stack.Permissions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
