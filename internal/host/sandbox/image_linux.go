package sandbox

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

const (
	imageRoot = stage + "/image"
	imageSite = stage + "/site"
)

// dir returns the folder that the command starts in.
func (l *launch) dir() string {
	if rest, ok := strings.CutPrefix(l.cmd.Dir+"/", runner.Work+"/"); ok && l.image != nil {
		return path.Join(l.image.Dir, rest)
	}
	return path.Join(Root, l.cmd.Dir)
}

// writable returns the folders that the command may write to, given those of a sandbox with no image.
// A grant covers the mounts below it too, so in an image only their being read-only protects them.
func (l *launch) writable(folders ...string) []string {
	if l.image != nil {
		return []string{"/"}
	}
	return folders
}

// enterImage pivots into the image, and takes along the parts of the ordinary
// root that are wanted there, with their masks. Before the pivot no path leads
// deeper into the image than its top folder, since a link there could lead out.
func (l *launch) enterImage() {
	const site = newRoot + Root + "/"
	l.add(child.Step{Op: child.Folder, Path: imageRoot}, child.Step{Op: child.Folder, Path: imageSite},
		child.Step{Op: child.Bind, Source: l.sharedWithHost(Root + "/" + runner.System), Path: imageRoot})
	if l.hasUsers() {
		l.add(child.Step{Op: child.Attributes, Path: imageRoot, M: unix.MOUNT_ATTR_NOSUID})
	}
	for _, name := range append(runner.Folders(), runner.Lib) {
		l.add(child.Step{Op: child.Folder, Path: imageSite + "/" + name},
			child.Step{Op: child.Bind, Source: site + name, Path: imageSite + "/" + name, Optional: name == runner.Lib})
	}
	l.carryMounts()
	l.reserveFolders()
	for _, name := range runner.MountPoints() {
		from := newRoot + "/" + name
		if "/"+name == Root {
			from = imageSite
		} else if name == "dev" {
			from = l.sharedWithHost("/dev")
		}
		l.add(child.Step{Op: child.Folder, Path: imageRoot + "/" + name},
			child.Step{Op: child.Bind, Source: from, Path: imageRoot + "/" + name, Optional: name == "sys"})
	}
	l.add(child.Step{Op: child.Attributes, Path: imageRoot + Root, N: readOnly}, child.Step{Op: child.Pivot, Path: imageRoot})
	if l.image.Bind {
		l.add(child.Step{Op: child.Bind, Source: Root + "/" + runner.Work, Path: l.image.Dir})
	}
	for _, name := range l.networkFiles() {
		l.add(child.Step{Op: child.File, Path: "/" + name, Data: l.planned("/" + name), N: 0o644})
	}
}

// planned returns what a file of the ordinary root is to hold.
func (l *launch) planned(name string) string {
	if i := slices.IndexFunc(l.steps, func(s child.Step) bool { return s.Op == child.File && s.Path == newRoot+name }); i >= 0 {
		return l.steps[i].Data
	}
	return ""
}

// carryMounts shows each mount under [runner.HostRoot], at its path with links resolved.
func (l *launch) carryMounts() {
	top := imageSite + strings.TrimPrefix(runner.HostRoot, Root)
	for _, n := range outermost(l.cmd.Mounts) {
		for i, c := range n.path {
			if c == '/' {
				l.add(child.Step{Op: child.Folder, Path: top + n.path[:i]})
			}
		}
		point := child.Step{Op: child.File, Path: top + n.path, N: 0o644}
		if n.isDir {
			point.Op = child.Folder
		}
		l.add(point, child.Step{Op: child.Bind, Source: newRoot + n.path, Path: point.Path, N: readOnly, Optional: true})
	}
}

// outermost resolves paths of the machine, and leaves out those that lie within another.
func outermost(paths []string) (nodes []node) {
	var all []node
	for _, path := range paths {
		if way, ok := resolve(path); ok {
			all = append(all, way[len(way)-1])
		}
	}
	slices.SortFunc(all, func(a, b node) int { return comparePaths(a.path, b.path) })
	for _, n := range all {
		if len(nodes) == 0 || !within(n.path, nodes[len(nodes)-1].path) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
