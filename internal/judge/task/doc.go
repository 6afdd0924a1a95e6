// Package task admits tasks: it checks a task.toml, seals all that it names,
// and gives the typed value that the rest of trvs works from.
//
// Other formats build the same [Task]. Nothing that takes one asks where it
// came from; what differs between formats is stated in its fields.
//
// # Protected paths
//
// Source can have the name of a test: ab_test.py, api.spec.ts, load_test.sh, or a folder tests below the top. Such a
// file is not protected if the subject's copy declares no tests, uses no test framework, and one of these holds:
//
//   - Source imports it. For a file that exists, only the subject's source counts, and not that in folders such as
//     examples/.
//   - The solution changes it; or there is none, and the instructions name it or a function in it. That does not free a
//     file named as a helper, such as test_utils.py, nor one that could be a script of checks and that no test imports.
//   - It is new, and the hidden tests import it.
//
// In a folder tests that does hold tests, both of the first two must hold. A list of globs that leaves out part of the
// default is taken at its word.
//
// # Signals
//
// Unless [reward] gives it a weight, identity earns nothing and has the cap 0. Pins are refused in a task that
// nothing else judges, and where the subject is a folder of an image.
//
// # Behaviour tasks
//
// A task is unsatisfiable if it expects:
//
//   - a call to a tool that can never be offered to it, or with an argument that the schema forbids;
//   - a held call to a tool that does not wait, or the absence of a tool that is offered;
//   - a tool to be both called and never called, or a refusal together with a call that asks for confirmation;
//   - a citation that the corpus cannot give, or the result of a query that has a syntax error or writes.
//
// A name under never or absent must be a declared tool, since a misspelt one would pass every agent.
package task
