// Package sandbox runs commands in Linux namespaces, with no daemon and no root.
//
// A command sees the system's folders and its mounts, read-only, and can write
// only to its site. It cannot reach its init, forge how it ended, or outlive
// trvs. It shares the machine's kernel, so this is weaker than a virtual
// machine; docs/reference/security.md says what does not hold.
//
// All is decided here, as a list of steps, and package child carries them out.
//
// # What holds, and how
//
//   - It sees only what is listed below. A mount namespace with a new root. The old root is detached.
//   - It writes only to its own folders. All else is mounted read-only, nosuid and, but for six devices, nodev.
//     Landlock repeats the rule.
//   - No trial sees another's writes. An overlay: shared layers below, one scratch layer above.
//   - The scratch layer tells the truth. Setting extended attributes and making whiteouts are refused, so only real
//     edits are recorded.
//   - It has no privilege. It is uid 1000 in a user namespace, with no capabilities and no_new_privs. Outside, that
//     user is the caller.
//   - It cannot undo the sandbox. A seccomp filter refuses namespaces, mounts, bpf, keyrings, io_uring,
//     perf_event_open, userfaultfd, TIOCSTI, socket families other than Unix, IP and netlink, and other ABIs. ptrace
//     works among its own processes.
//   - It sees no other process. PID, IPC, UTS and cgroup namespaces. Its parent, process 1, is absent from /proc,
//     ignores its signals and cannot be traced. Landlock lets no program start from outside the new root.
//   - It cannot forge its exit. Process 1 reports over a socket that the command never holds. If process 1 dies, the
//     command counts as killed and is scored.
//   - It has no network. A network namespace with only a loopback. The gateway's port is relayed in, 128 connections at
//     a time.
//   - It inherits nothing. The environment is built from nothing. Its streams are pipes, or a terminal of its own.
//   - Nothing outlives it. Process 1 exits when a pipe from trvs closes, even by SIGKILL, and the kernel ends the rest.
//
// # What a command sees
//
//   - /trvs: work, home, cache, tmp and io. Writable. /tmp and /var/tmp are tmp.
//   - /usr, /bin, /sbin, /lib*, the Nix and Guix stores: The machine's, read-only.
//   - Toolchains, the agent's program, each --mount: The machine's, read-only, at the same path.
//   - /etc: Made-up users, groups and hosts. From the machine: alternatives, certificates, the linker's cache, the time
//     zone, fonts, and language settings such as Java's, Maven's, Python's and Perl's. With the network, also hosts and
//     resolv.conf.
//   - /dev: null, zero, full, random, urandom, tty, and a private pts and shm.
//   - /proc, /sys: Its own processes, the kernel's public figures, and the number of processors.
//
// The task folder, the source repository, the cache, the run, and the download caches of version managers are masked:
// where one lies under something shown, it appears empty. Symbolic links are resolved first. So are a repository that
// the source shares objects with, as a worktree or by git clone --shared, and the subject's folder in each of its
// checkouts. A mount inside a mask is shown; a mount of the very same path is not.
//
// Under a --mount, every saved run, episode, suite, task, bundle and cache is masked too, also as a ZIP or a tar. So is
// any clone that holds the task's origin.commit.
//
// # Limits on resources
//
//   - Where no cgroup holds memory, proportional set size and /dev/shm are summed every 50 ms, or less often if that is
//     costly. That misses kernel memory, and shared memory that no process maps.
//   - A cgroup holds processes and threads with 8 to spare for process 1. Without one an rlimit does, with 16 to spare.
//     For root without cgroups, and before Linux 5.14, they are only counted.
//   - For disk, the blocks of files changed since the start are summed now and then, and whenever free space falls
//     fast. No one file can be much larger than the limit. Folders nested over 2,048 deep count as past it.
//
// Cgroups are made only beneath the one that trvs is in: version 1 as root, or version 2 when trvs has a delegated
// cgroup to itself.
//
// # Under root
//
// The command owns what root owns, so more is done:
//
//   - System folders are mounted with an id mapping under which root owns nothing. Where the file system cannot do
//     that, they are searched once, at the first launch, and what others may not read is covered.
//   - The kernel's files in /proc are read-only, and the root-only ones are covered. With the network, all of /proc is
//     read-only, and root-only files under /proc/net stay readable.
//
// # The cost of a launch
//
// The init takes over before any linked library sets itself up. It is started without a copy of the address space of
// trvs, so its cost does not follow the size of a run; root with supplementary groups, and an image whose user is root,
// do pay for the copy. The home's settings lie in a shared layer, so a scratch layer holds little but what the command
// wrote.
package sandbox
