package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// node is a decision about one path of the machine, which has no link above it.
type node struct {
	path   string
	kind   nodeKind
	isDir  bool
	target string   // of a link
	text   string   // of a stand-in
	veil   *os.File // show it through this user namespace; see [system.guardFromRoot]
	copy   string   // is shown in its place; see [launch.openMounts]
	anew   bool     // bind it even if it is already shown, because it is veiled or closed there
}

// nodeKind is ordered: of two nodes at one path, the later kind wins.
type nodeKind int

const (
	passageNode nodeKind = iota // an empty folder that a link's ".." passes through
	linkNode
	secretNode // only root may read it
	mountNode
	systemNode
	maskNode
	standinNode
	tempNode // the site's temporary folder
)

func (k nodeKind) shows() bool { return k == mountNode || k == systemNode }

// view returns all that is decided about the machine's paths, each after those above it.
func (s *system) view(cmd runner.Command) ([]node, error) {
	mounts, masks := cmd.Mounts, cmd.Masks
	nodes := append(slices.Clone(s.nodes), node{path: "/tmp", kind: tempNode}, node{path: "/var/tmp", kind: tempNode})
	for _, name := range slices.Concat(mounts, masks) {
		if !path.IsAbs(name) {
			return nil, fault.New(BadMount, "the path %q is not absolute", name).Then("give its whole path")
		}
	}
	for _, mount := range mounts {
		way, ok := resolve(mount)
		if !ok {
			continue
		}
		if err := refuseReserved(mount, way); err != nil {
			return nil, err
		}
		nodes = append(nodes, s.unveil(way)...)
	}
	for _, mask := range masks {
		if way, ok := resolve(mask); ok {
			last := way[len(way)-1]
			last.kind = maskNode
			nodes = append(nodes, last)
		}
	}
	for _, standin := range cmd.Standins {
		if way, ok := resolve(path.Dir(standin.Path)); ok {
			nodes = append(nodes, node{path: path.Join(way[len(way)-1].path, path.Base(standin.Path)), kind: standinNode, text: standin.Text, target: standin.Link})
		}
	}
	return inOrder(nodes), nil
}

// inOrder sorts nodes, and keeps one for each path.
func inOrder(nodes []node) []node {
	slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Or(comparePaths(a.path, b.path), cmp.Compare(b.kind, a.kind)) })
	return slices.CompactFunc(nodes, func(a, b node) bool { return a.path == b.path })
}

func refuseReserved(mount string, way []node) error {
	for _, n := range way {
		covers := n.kind == mountNode && slices.Contains([]string{"/", "/etc", "/dev", "/dev/shm", "/tmp", "/var/tmp"}, n.path)
		if covers || within(n.path, "/proc") || within(n.path, "/dev/pts") || within(n.path, Root) {
			return fault.New(BadMount, "cannot mount %s: the sandbox has its own %s", mount, n.path).
				Then("mount only the file or folder that is needed, from outside /proc and %s", Root)
		}
	}
	return nil
}

// comparePaths puts a folder's contents straight after it: "/a", "/a/b", "/a-b".
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// resolve follows name as the kernel would. It returns the links on the way,
// and last a mount of what they lead to, or false if that cannot be reached.
func resolve(name string) ([]node, bool) {
	const maxLinks = 40
	var way []node
	at, isDir, links := "/", true, 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if part == "" || part == "." {
			continue
		}
		if part == ".." && isDir {
			way = append(way, node{path: at, kind: passageNode})
			at = path.Dir(at)
			continue
		}
		next := strings.TrimSuffix(at, "/") + "/" + part
		info, err := os.Lstat(next)
		if err != nil {
			return nil, false
		}
		if info.Mode()&os.ModeSymlink == 0 {
			at, isDir = next, info.IsDir()
			continue
		}
		target, err := os.Readlink(next)
		if links++; err != nil || links > maxLinks {
			return nil, false
		}
		way = append(way, node{path: next, kind: linkNode, target: target})
		if rest = target + "/" + rest; path.IsAbs(target) {
			at = "/"
		}
	}
	return append(way, node{path: at, kind: mountNode, isDir: isDir}), true
}

// mountView turns a view into steps. Nothing is ever made under a node that
// shows the machine's files, and whatever is shown is read-only from the start.
func (l *launch) mountView(view []node) error {
	var above []node
	for _, n := range view {
		for len(above) > 0 && !within(n.path, above[len(above)-1].path) {
			above = above[:len(above)-1]
		}
		shown := len(above) > 0 && above[len(above)-1].kind.shows()
		if err := l.place(n, shown); err != nil {
			return fmt.Errorf("showing %s: %w", n.path, err)
		}
		if n.kind > linkNode {
			above = append(above, n)
		}
	}
	return nil
}

// place plans one node. shown says that the machine's file is already visible at its path.
func (l *launch) place(n node, shown bool) error {
	switch n.kind {
	case passageNode:
		if !shown {
			l.folder(n.path)
		}
	case linkNode:
		if !shown {
			l.link(n.path, n.target)
		}
	case maskNode, secretNode:
		if shown {
			l.cover(n.path, n.isDir)
		}
	case standinNode:
		l.standIn(n, shown)
	case tempNode:
		if !shown {
			l.folder(n.path)
		}
		l.made[n.path] = true
		l.add(child.Step{Op: child.Bind, Source: newRoot + Root + "/" + runner.Temp, Path: newRoot + n.path, Optional: shown})
	case mountNode, systemNode:
		return l.show(n, shown)
	}
	return nil
}

func (l *launch) show(n node, shown bool) error {
	switch {
	case shown && !n.anew:
		return nil
	case shown:
	case n.isDir:
		l.folder(n.path)
	default:
		l.file(n.path, "")
	}
	if n.veil == nil {
		l.add(child.Step{Op: child.Bind, Source: cmp.Or(n.copy, n.path), Path: newRoot + n.path, N: readOnly, Optional: true})
		return nil
	}
	tree, err := veiled(n.path, n.veil)
	if err == nil {
		l.add(child.Step{Op: child.Attach, Path: newRoot + n.path, N: l.pass(tree)})
	}
	return err
}
