// Package mine turns a repository's history into tasks.
//
// A task is published only after the episode kernel has found it sound, whole or
// not at all, and the journal line that names it comes last. The repository is
// only ever read, and no file of a published task is written again unless it is
// exactly as mining left it.
//
// # Candidates
//
// A candidate's tests run at least three times on each side of its fix, up to ten while they take under two seconds in
// all, and four more once any test disagrees with itself. Its subject is the first parent as a checkout gives it, with
// the nearest earlier tag. Where a fix changes two languages that have tests, it is kept only if every test passes
// with it.
//
// A merged branch is one change. If it has more than 20 commits, holds merges of other branches, or is the main line
// being pulled in, its commits are mined one by one. A submodule is part of the subject if it is checked out.
//
// A test is not required if its id comes from the solution, as when an old test runs once for each entry of a table in
// the source: another right fix would name the entry otherwise. A changed file of data that tests name, and no other
// code does, joins the hidden files.
//
// A candidate is built once before the fix, once after it and once for each of two sets of decoys. Its other runs reuse
// those builds, and Go's dependencies are compiled once for all commits that agree on them. Nothing built from a fix or
// a hidden test lies under an agent. eval does not prove a mined task again on the same machine, and audit counts
// mining's runs of the solution toward its --repeat.
//
// # The suite
//
// mined.jsonl records each candidate as it ends. A candidate whose setup failed is always tried again. Tasks get their
// splits when mining has run to its end, and keep them: as the suite grows, newer tasks join test, and those older than
// a task of dev join dev. The rest of suite.toml is kept as the user writes it. In a suite inside the repository,
// tasks/go.mod and tasks/conftest.py keep the project's own test runs out of the hidden tests.
//
// # Other sources of instructions
//
// The issues that a commit or its pull request closes come first, and then the pull request. gh is asked only for the
// numbers that the exports lack. A number that is not found is passed over, and any other failure stops mining.
//
// An agent that describes a task runs in the sandbox on the subject, with the fix, the tests and the message on stdin.
// Its answer is the file $TRVS_RESULT, or else its last message or its output, and is refused if it gives the fix away.
// Tasks that were edited or described before are left alone.
package mine
