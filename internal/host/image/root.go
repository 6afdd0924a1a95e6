package image

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ErrPastRange is wrapped when commands are to run as a user whom only an image with one user can have.
var ErrPastRange = errors.New("an id past the range that images get")

// Root is an image whose layers are in the cache, with its settings.
type Root struct {
	Key       digest.Digest // names what Layers hold
	Layers    stack.Stack   // topmost first
	Env       []string
	User, Dir string // as in USER and WORKDIR
	Shell     []string
	// Users says that its files have owners, and its commands real users.
	Users bool
	Startup
}

// Path returns the PATH of the image's commands.
func (r *Root) Path() string { return Getenv(append([]string{defaultPath}, r.Env...), "PATH") }

// Files is what the image holds.
func (r *Root) Files() (stack.Stack, error) {
	n, err := r.Layers.Child(runner.System)
	return n.Dir, err
}

// System returns the image as a box takes it, and the environment that Docker would give its commands.
func (r *Root) System(scope box.Scope) (*box.System, []string, error) {
	files, err := r.Files()
	if err != nil {
		return nil, nil, err
	}
	s := &box.System{Key: r.Key, Layers: r.Layers, Scope: scope, Users: r.Users}
	if err := findUser(s, files, r.User); err != nil {
		return nil, nil, err
	}
	if r.Users && !s.InRange() {
		return nil, nil, fault.New(Unsupported, "the user %q of the image has %w", r.User, ErrPastRange).Then("use a user and a group up to %d", owner.Last)
	}
	env := toolchain.Merge([]string{defaultPath, "HOME=" + s.Home}, r.Env)
	s.Home, s.Dir = cmp.Or(Getenv(env, "HOME"), s.Home), r.Dir
	for _, dir := range []*string{&s.Home, &s.Dir} {
		resolved, err := files.Resolve(*dir)
		if top, _, _ := strings.Cut(resolved, "/"); err != nil || slices.Contains(runner.MountPoints(), top) {
			return nil, nil, fault.New(Unsupported, "%s cannot be the home or the working folder in this image", *dir).
				Then("choose an ordinary folder, outside /dev, /proc, /sys and /trvs")
		}
		*dir = "/" + resolved
	}
	return s, env, nil
}

// Owner returns who gets files that are given to user, as in COPY --chown. Its group is by default the
// one with the user's own number. In an image with one user, that is always root.
func (r *Root) Owner(user string) (owner.ID, error) {
	files, err := r.Files()
	if err != nil {
		return owner.ID{}, err
	}
	var s box.System
	if err := findUser(&s, files, user); err != nil || !r.Users {
		return owner.ID{}, err
	}
	if !strings.Contains(user, ":") {
		s.GID = s.UID
	}
	return owner.ID{UID: min(s.UID, owner.Last), GID: min(s.GID, owner.Last)}, nil
}

// Getenv returns a variable of env, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// findUser fills in the ids, the other groups and the home of user, which is name[:group], either part a name or a number.
func findUser(s *box.System, files stack.Stack, user string) error {
	name, group, _ := strings.Cut(user, ":")
	name = cmp.Or(name, "root")
	uid, gid, home := name, "0", "/"
	if name == "root" || name == "0" {
		uid, home = "0", "/root"
	}
	if fields := account(files, "etc/passwd", name); len(fields) > 5 {
		name, uid, gid, home = fields[0], fields[2], fields[3], cmp.Or(fields[5], "/")
	}
	if fields := account(files, "etc/group", group); fields != nil {
		gid = fields[2]
	} else if group != "" {
		gid = group
	}
	u, noUser := strconv.ParseUint(uid, 10, 31)
	g, noGroup := strconv.ParseUint(gid, 10, 31)
	if noUser != nil || noGroup != nil {
		return fault.New(Unsupported, "the image has no user %q", user).Then("name one of its /etc/passwd, or a number")
	}
	s.UID, s.GID, s.Home = int(u), int(g), home
	if group != "" { // as with Docker, a group that is named is the only one
		return nil
	}
	for fields := range accounts(files, "etc/group") {
		if id, err := strconv.Atoi(fields[2]); err == nil && id >= 0 && id <= owner.Last && len(fields) > 3 && slices.Contains(strings.Split(fields[3], ","), name) {
			s.Groups = append(s.Groups, id)
		}
	}
	return nil
}

// account returns the fields of the line that has a name or a number.
func account(files stack.Stack, table, who string) []string {
	for fields := range accounts(files, table) {
		if who != "" && (fields[0] == who || fields[2] == who) {
			return fields
		}
	}
	return nil
}

// accounts gives the fields of each line that has at least three.
func accounts(files stack.Stack, table string) iter.Seq[[]string] {
	resolved, _ := files.Resolve(table)
	data, _ := files.ReadFile(resolved, 16<<20) // an image need not have the file
	return func(yield func([]string) bool) {
		for line := range strings.Lines(string(data)) {
			if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) > 2 && !yield(fields) {
				return
			}
		}
	}
}

// HasProgram reports whether a program can be found in files, by its path or on the PATH of env.
func HasProgram(files stack.Stack, env []string, program string) bool {
	dirs := []string{"/"}
	if !strings.Contains(program, "/") {
		dirs = strings.Split(Getenv(env, "PATH"), ":")
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		n, err := files.Follow(path.Join(dir, program))
		return err == nil && n.Kind == tree.Exec
	})
}
