package box

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// ModesFile is the entry in which a changeset of a whole image holds what its
// other entries cannot: modes, owners, empty folders, removed folders and FIFOs. No
// command can write to that path. After a version line, each line is
//
//	<d, f, p or -> <mode, in octal> <quoted path>
//	o <user>:<group> <quoted path>
//
// A file with no line of the second kind is version 1. A path without one has the owner that [stack.Stack] gives it.
const ModesFile = "trvs/modes"

const (
	modesHeader  = "trvs.modes.v1\n"
	ownersHeader = "trvs.modes.v2\n"
	maxModesFile = 64 << 20
	fifo         = tree.Kind('p')
	owned        = tree.Kind('o')
)

type modeLine struct {
	kind tree.Kind
	mode uint32
	who  owner.ID
	path string
}

// Disregard keeps out of a whole image's changes every path that starts with prefix.
func (b *Box) Disregard(prefix string) { b.disregarded = append(b.disregarded, prefix) }

// skipping returns what tells the paths that are never part of the changes, and are not named as left out.
func (b *Box) skipping() func(path string) bool {
	if b.spec.scope() != OfAll {
		return func(path string) bool { return path == ".git" || strings.HasSuffix(path, "/.git") }
	}
	own := append(runner.MountPoints(), runner.HostsFile, runner.HostnameFile, runner.ResolvFile, aptFile)
	return func(path string) bool {
		return slices.Contains(own, path) || slices.ContainsFunc(b.disregarded, func(p string) bool { return strings.HasPrefix(path+"/", p) })
	}
}

// modes stores the [ModesFile], if there is anything to say in one. It must be
// called before the files are read, which may loosen their modes.
func (b *Box) modes(ctx context.Context, into store.Writer) (tree.Changeset, error) {
	if b.spec.scope() != OfAll {
		return nil, nil
	}
	before, err := b.start.Child(runner.System)
	if err != nil {
		return nil, err
	}
	after, err := b.Root()
	if err != nil {
		return nil, err
	}
	w := &modeWalk{scratch: b.site.Scratch + "/", skip: b.skipping(), header: modesHeader}
	if err := w.dir("", before.Dir, after, before.Owner() != owner.ID{}); err != nil || len(w.lines) == 0 {
		return nil, err
	}
	d, size, err := into.Put(ctx, strings.NewReader(w.header+string(w.lines)))
	return tree.Changeset{{Path: ModesFile, Kind: tree.File, Digest: d, Size: size}}, err
}

type modeWalk struct {
	scratch string
	skip    func(path string) bool
	header  string
	lines   []byte
}

// dir is told whether a folder on the way was not root's, so that what is new may inherit another owner.
func (w *modeWalk) dir(dir string, before, after stack.Stack, foreign bool) error {
	look := after[:1]
	if len(after) == 1 { // it hides all that was there
		look = slices.Concat(after, before)
	}
	names, err := look.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		path := tree.Join(dir, name)
		if w.skip(path) || len(path) > tree.MaxPath || len(w.lines) > maxModesFile/2 {
			continue
		}
		was, err := before.Child(name)
		if err != nil {
			return err
		}
		is, err := after.Child(name)
		if err != nil {
			return err
		}
		if kind := noted(was, is); kind != 0 {
			w.lines = fmt.Appendf(w.lines, "%c %o %+q\n", kind, unixMode(is.Info), path)
		}
		foreign := foreign || was.Owner() != owner.ID{}
		if needsOwner(was, is, foreign) {
			w.header, w.lines = ownersHeader, fmt.Appendf(w.lines, "%c %d:%d %+q\n", owned, is.Owner().UID, is.Owner().GID, path)
		}
		if is.Kind == tree.Dir && strings.HasPrefix(is.Path, w.scratch) {
			if err := w.dir(path, was.Dir, is.Dir, foreign); err != nil {
				return err
			}
		}
	}
	return nil
}

// noted returns the kind of line that a path needs, or 0 if the changeset says it all.
func noted(was, is stack.Node) tree.Kind {
	mode, moved := unixMode(is.Info), was.Kind != is.Kind || unixMode(was.Info) != unixMode(is.Info)
	switch {
	case is.Info == nil && was.Info != nil && (was.Kind == tree.Dir || was.Kind == tree.Gone):
		return tree.Gone
	case is.Kind == tree.Dir && moved:
		return tree.Dir
	case is.Regular() && (mode != 0o644 && mode != 0o755 || was.Kind == is.Kind && moved):
		return tree.File
	case is.Info != nil && is.Info.Mode()&fs.ModeNamedPipe != 0:
		return fifo
	}
	return 0
}

// needsOwner reports whether a path may get another owner than it has, if nothing is said.
func needsOwner(was, is stack.Node, foreign bool) bool {
	switch {
	case is.Info == nil || is.Info.Mode()&fs.ModeSocket != 0:
		return false
	case was.Kind == is.Kind && is.Kind != tree.Gone:
		return was.Owner() != is.Owner()
	}
	return foreign || is.Owner() != owner.ID{}
}

func unixMode(info fs.FileInfo) uint32 {
	if info == nil {
		return 0
	}
	return owner.Bits(info.Mode())
}

func decodeModes(data []byte) (lines []modeLine, err error) {
	data, ok := bytes.CutPrefix(data, []byte(modesHeader))
	kinds := []tree.Kind{tree.Dir, tree.File, tree.Gone, fifo}
	if !ok {
		data, ok = bytes.CutPrefix(data, []byte(ownersHeader))
		kinds = append(kinds, owned)
	}
	if !ok {
		return nil, fault.New(tree.Malformed, "a changeset's list of modes has an unknown version").Then("upgrade trvs")
	}
	for line := range bytes.Lines(data) {
		var l modeLine
		if tree.Kind(line[0]) == owned {
			_, err = fmt.Sscanf(string(line), "%c %d:%d %q\n", &l.kind, &l.who.UID, &l.who.GID, &l.path)
		} else {
			_, err = fmt.Sscanf(string(line), "%c %o %q\n", &l.kind, &l.mode, &l.path)
		}
		if err != nil || l.mode > 0o7777 || !l.who.InRange() || !tree.ValidPath(l.path) || !slices.Contains(kinds, l.kind) {
			return nil, fault.New(tree.Malformed, "a changeset's list of modes has the malformed line %.200q", line)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

// Apply makes changes, such as those that [Box.Changes] found, to the workspace.
// In a whole image, a path for which keep holds also keeps its mode and its owner.
func (b *Box) Apply(ctx context.Context, blobs store.Reader, changes tree.Changeset, keep func(path string) bool) error {
	work, err := b.Work()
	if err != nil {
		return err
	}
	if b.spec.scope() != OfAll {
		return work.Apply(ctx, blobs, changes)
	}
	var files tree.Changeset
	var lines []modeLine
	for _, e := range changes {
		switch {
		case e.Kind == tree.Gone: // one by one, so that the folders that are emptied stay
			err = work.Remove(e.Path)
		case e.Path == ModesFile:
			var data []byte
			if data, err = store.Bytes(ctx, blobs, e.Digest, maxModesFile); err == nil {
				lines, err = decodeModes(data)
			}
		default:
			files = append(files, e)
		}
		if err != nil {
			return err
		}
	}
	if err := work.Apply(ctx, blobs, files); err != nil {
		return err
	}
	lines = slices.DeleteFunc(lines, func(l modeLine) bool { return keep(l.path) })
	if !b.spec.System.Users && slices.ContainsFunc(lines, func(l modeLine) bool { return l.kind == owned }) {
		return owner.Refusal("the changes give files to other users")
	}
	// Contents come before their folder, which may be closed to its owner.
	for _, l := range slices.Backward(lines) {
		if err := l.apply(work); err != nil {
			return err
		}
	}
	// Owners come last, so that no folder passes its new one on.
	for _, l := range lines {
		if l.kind == owned {
			if err := work.Chown(l.path, l.who); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l modeLine) apply(root stack.Stack) error {
	var err error
	switch l.kind {
	case owned:
		return nil
	case tree.Gone:
		return root.Remove(l.path)
	case tree.Dir:
		_, err = root.Mkdirs(l.path)
	case fifo:
		err = root.Put(l.path, func(at string) error { return owner.Mknod(at, unix.S_IFIFO|0o600) })
	default:
		var n stack.Node
		if n, err = root.Lookup(l.path); err != nil || !n.Regular() {
			return err // the changeset had no room for it
		}
		_, err = root.Raise(l.path)
	}
	if err != nil {
		return err
	}
	return owner.Chmod(root[0]+"/"+l.path, owner.Mode(l.mode))
}
