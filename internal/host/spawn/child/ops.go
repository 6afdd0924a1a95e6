package child

// The steps that build a sandbox. Only Linux has them.
const (
	// Folder makes the folder Path. Anything else of that name is removed.
	Folder Op = iota + 1
	// File makes the file Path, holding Data, with mode N. Anything of that name is removed.
	File
	// Link makes Path a symbolic link to Source. Anything of that name is removed.
	Link
	// Mount mounts a file system of type Source on Path, with flags N and options Data.
	Mount
	// Overlay mounts an overlay on Path, with flags N and options Data.
	Overlay
	// Bind shows the tree Source at Path, with the mount attributes N.
	Bind
	// Attach puts at Path the detached mount that descriptor N holds.
	Attach
	// Restrict sets the attributes N on every mount from Path down.
	Restrict
	// Attributes sets the attributes N and clears M on the one mount at Path.
	Attributes
	// Pivot makes Path the root, and lets go of the old one.
	Pivot
	// Hostname names the machine Data.
	Hostname
	// Loopback brings the loopback interface up.
	Loopback
	// Setting writes Data to the kernel's setting at Path.
	Setting
	// Netlink sends the routing request Data. If it is optional, it may fail in any way.
	Netlink
	// Packets hands over a packet socket on the interface of index N.
	Packets
	// Listen hands over a listener on port N of 127.0.0.1.
	Listen
	// Terminal makes a new terminal of N rows and M columns the command's
	// streams, and hands over its master.
	Terminal
	// Share hands over the folder Path.
	Share
	// Serve forks children on request from the socket at descriptor N: the program Source, in the folder Path. See [Fork].
	// M is 1 where commands will see init's threads in /proc; Path must then hold one.
	Serve
	// Stay reports [Starting] and never ends. It starts commands on request from the socket at descriptor N, unless that is 0.
	Stay
	// Snapshot copies the overlay's upper folder Source to Path, less the contents of files of more than N bytes.
	Snapshot
	// Join enters the version 1 cgroup whose "tasks" file is descriptor N.
	Join
	// Unshare enters the new namespaces N.
	Unshare
	// Limit lowers the resource limit N to M.
	Limit
	// Become makes commands run as user N and group M, with the groups that Data lists.
	Become
	// Alarm names the pipe N, to which init writes when [Renames] holds a change of user.
	Alarm
	// Disarm gives up capabilities, except those in the bit set N. Unless [Become] came first, set-uid programs then gain nothing.
	Disarm
	// Ruleset starts a Landlock ruleset that handles the file rights N and the scopes M.
	Ruleset
	// Allow grants the rights N from Path down.
	Allow
	// Enforce applies the ruleset.
	Enforce
	// Filter installs the seccomp program Data.
	Filter
	// Renames installs the seccomp program Data, which holds renames for init to make possible.
	Renames
)
