// Package leak finds what would give a task's answer away: other copies of its
// project, and any file that shows its fix or its hidden tests.
//
// A copy is known by its name, as its language installs it, and gives way to a
// stand-in that loads the workspace's code. So a tool that depends on the project
// still works, and a test cannot pass on code that the agent did not leave.
//
// # What is hidden
//
//   - Toolchains, virtualenvs, /usr, the agent's mounts: Python, Node, Go, Rust and Ruby packages that have the name of
//     one in the subject.
//   - What [setup] left, and an image that runs the task's subject: The same; archives named as a release; any file, loose or
//     in an archive, that has the name and most of the lines of a solved or hidden one; and download caches that may
//     hold a copy.
//
// An earlier release stays where the workspace could not serve for it: a Go module that a go.mod requires, a crate, and
// an npm package of another major version or one that needs a build. A release that the subject's lock file names
// counts as earlier.
package leak
