package box

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// Scope says which files of a box with a [System] are its workspace.
type Scope int

// The scopes.
const (
	// OfSubject is the spec's subject, laid out and shown at [System.Dir].
	OfSubject Scope = iota
	// OfFolder is the image's own folder [System.Dir]. The spec's subject describes it, and is not laid out.
	OfFolder
	// OfAll is the whole image, with modes and empty folders.
	OfAll
)

// System is an image that a box's commands see as their root.
type System struct {
	Key    digest.Digest // names what Layers hold
	Layers stack.Stack   // topmost first; each has a [runner.System] folder
	// Users says that the layers have owners. Without it, the user of the commands owns every file.
	Users bool
	owner.ID
	Groups []int
	// Dir, where commands start, and Home are absolute paths of the image with no link in them.
	Dir, Home string
	Scope     Scope
	// Wanted are the paths whose changes are kept first, where a changeset has no room for all.
	Wanted []string
}

func (s *System) key() string {
	return digest.OfParts(s.Key.String(), s.Dir, s.Home, strconv.Itoa(s.UID), strconv.Itoa(s.GID), strconv.Itoa(int(s.Scope))).String()
}

func (s *System) layers() stack.Stack {
	if s == nil {
		return nil
	}
	return s.Layers
}

// image returns what a runner is told of s, which may be nil.
func (s *System) image() *runner.Image {
	if s == nil {
		return nil
	}
	return &runner.Image{Users: s.Users, UID: s.UID, GID: s.GID, Groups: s.Groups, Dir: s.Dir, Bind: s.Scope == OfSubject}
}

func (p Spec) scope() Scope {
	if p.System == nil {
		return OfSubject
	}
	return p.System.Scope
}

// Folder returns where [Box.Files] has one of [runner.Folders].
func (b *Box) Folder(name string) string {
	switch s := b.spec.System; {
	case s != nil && name == runner.Home && s.Home != SiteHome:
		return path.Join(runner.System, s.Home)
	case name == runner.Work && b.spec.scope() == OfFolder:
		return path.Join(runner.System, s.Dir)
	case name == runner.Work && b.spec.scope() == OfAll:
		return runner.System
	}
	return name
}

// imagePath is [Box.Path] for the folders that lie in the image.
func (b *Box) imagePath(elem []string) (string, bool) {
	s := b.spec.System
	if s == nil || len(elem) == 0 {
		return "", false
	}
	dir, ok := map[string]string{runner.Work: s.Dir, runner.Home: s.Home, runner.Temp: "/tmp"}[elem[0]]
	return path.Join(dir, path.Join(elem[1:]...)), ok
}

// Root is what commands see as /, in a box with a [System].
func (b *Box) Root() (stack.Stack, error) { return b.Files().Mkdirs(runner.System) }

const aptFile = "etc/apt/apt.conf.d/00trvs"

// fitImage makes the folder that commands start in, if an earlier one removed
// it, and with one user keeps apt from checking that it can become another.
func (b *Box) fitImage() error {
	if b.spec.System == nil {
		return nil
	}
	root, err := b.Root()
	if err != nil {
		return err
	}
	if n, err := root.Lookup(path.Dir(aptFile)); err == nil && n.Kind == tree.Dir && !b.spec.System.Users {
		if err := root.WriteFile(aptFile, []byte("APT::Sandbox::User \"root\";\n")); err != nil {
			return err
		}
	}
	if n, err := root.Follow(b.spec.System.Dir); err == nil && n.Kind == tree.Dir {
		return nil
	}
	_, err = root.MkdirsAs(b.spec.System.Dir[1:], b.User())
	return err
}

// KeepSystem moves what was written to the image into dir, which becomes a layer of one.
func (b *Box) KeepSystem(dir string) error {
	root, err := b.Root()
	if err != nil {
		return err
	}
	if err := tree.Mkdir(dir); err != nil {
		return err
	}
	return owner.Rename(root[0], filepath.Join(dir, runner.System))
}

// Underlay adds a layer of the cache below all the box's others.
func (b *Box) Underlay(dir string) {
	b.start = append(slices.Clone(b.start), dir)
	b.site.Below = b.start
}
