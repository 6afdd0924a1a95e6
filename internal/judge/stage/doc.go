// Package stage sets a task up on this machine: the boxes that its agent and
// its tests run in, and the environment that they find there.
//
// # Tests
//
// Changed and hidden files have the present time, and Go answers no test from its cache. The tests get
// PYTHONHASHSEED=0, PERL_HASH_SEED=0 and PERL_PERTURB_KEYS=0, unless the image or the command sets its own. Go and Rust
// have no such setting. A test id that holds the workspace's path has /trvs/work there under every runner. A memory
// address in an id is written 0x….
//
// # Setup on an agent's changes
//
// Before a failure stands, setup runs again on the changeset, less its protected paths. A pass must then recur, and the
// decoys get the same setup. A solution that needs this gets it too.
//
//   - With inputs, only a change to one of them starts it. Without, trvs watches which changed files setup opens, and
//     does not run it again for a file that it never opened. That needs Linux 6.5; elsewhere it runs for each failing
//     trial.
//   - The tests run again only if setup made something new of the changes.
//   - It starts without its earlier output in the workspace, but with its installed packages and caches. If it fails
//     so, it runs over that output.
//
// That run executes the agent's code, so these of its changes are put back:
//
//   - The workspace: Protected paths and .git.
//   - node_modules, site-packages, .venv: Start-up hooks; and, if the agent had no network, changes to a package that
//     was installed already.
//   - $HOME: Runners' settings, and a program that replaces or shadows another.
//   - An image: All else outside the workspace.
//
// Under trusted-local, setup runs once for each trial that runs at the same time, and a file of its inputs that it
// deletes comes back.
package stage
