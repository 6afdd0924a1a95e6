// Package owner gives the files and processes of an image real users.
//
// An image's root is the user who runs trvs. Its other ids stand for a range of
// the machine's that no account has, and files carry those on disk. An ordinary
// user may not touch such files, so each file function here tries its call
// directly, and then through a process that is root of a namespace with the range.
// That process can reach only what the user and the range own.
package owner

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/trvs/trvs/internal/core/fault"
)

// NoRange means that a task needs real users in its image, and this machine has no range of ids to give them.
const NoRange fault.Code = "USERS_UNAVAILABLE"

// Last is the highest id that an image can have, which is nobody's.
const Last = 65534

// ID is a user and a group, as an image numbers them. The zero value is root.
type ID struct{ UID, GID int }

// InRange reports whether an image can have both ids.
func (id ID) InRange() bool { return id.UID >= 0 && id.UID <= Last && id.GID >= 0 && id.GID <= Last }

// Lack is why a machine has no range, and what would give it one.
type Lack struct{ What, Fix string }

// Refusal is the fault of something that needs real users where an image has only one, such as "the tests change their user".
func Refusal(need string) error {
	_, lack := Range()
	if lack == nil {
		lack = &Lack{fmt.Sprintf("the task's user has an id past %d", Last), "use a user and a group with lower ids"}
	}
	return fault.New(NoRange, "%s, but the image has only one user: %s", need, lack.What).Then("%s", lack.Fix)
}

// Range returns the ids that images get on this machine, or else what it lacks. The first call tries them out.
func Range() (*Map, *Lack) { return findOnce() }

var findOnce = sync.OnceValues(func() (*Map, *Lack) {
	m, lack := find()
	found.Store(m)
	return m, lack
})

// found is nil until [Range] has given a map. No image with owners can be open before that.
var found atomic.Pointer[Map]

// InUse reports whether this process may have met files with owners.
func InUse() bool { return found.Load() != nil }

// Of returns the owner of a file of an image. That of any other file, and of nil, is root.
func Of(info fs.FileInfo) ID {
	m := found.Load()
	if m == nil || info == nil {
		return ID{}
	}
	st, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return ID{}
	}
	return ID{inside(m.UIDs, int(st.Uid)), inside(m.GIDs, int(st.Gid))}
}

var self = os.Geteuid()
