package runner

// More folders under the root of a site that has an [Image].
const (
	System = "system" // the image's files, which commands see as /
	Lib    = "lib"    // programs of the machine, made to run in any image
)

// HostRoot is where, in an image, a command finds its [Command.Mounts]. At
// their own paths they would cover the image's files.
const HostRoot = "/trvs/host"

// Image makes the site's [System] folder the root that commands see, writable,
// in place of the machine's system. Only a runner that isolates can do so.
type Image struct {
	// Users gives commands the machine's range of ids, whose root is the caller. The layers must have been made for that.
	// Without it only the command's user exists, who owns every file. If that is 0, it is told that changes of owner and user succeed.
	Users bool
	// UID, GID and Groups are who commands run as.
	UID, GID int
	Groups   []int
	// NoPretence stops a command, with [NeedsUsers], as soon as it tries to become a user who does not exist.
	NoPretence bool
	// Dir is the folder of the image that [Command.Dir] means by [Work].
	Dir string
	// Bind shows the site's [Work] folder at Dir.
	Bind bool
}

// NeedsUsers is how a command ends under [Image.NoPretence].
const NeedsUsers Ending = "needs_users"

// The files that a runner writes into an image for each command, relative to its root.
const (
	HostsFile    = "etc/hosts"
	HostnameFile = "etc/hostname"
	ResolvFile   = "etc/resolv.conf"
)

// MountPoints lists the folders of an image that a runner covers with its own.
func MountPoints() []string { return []string{"dev", "proc", "sys", "trvs"} }
