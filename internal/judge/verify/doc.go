// Package verify judges an agent's work, one signal at a time.
//
// A verifier's result goes into the episode's id, so it holds only what a second
// run on another machine would give again. A fault of the machine is an error,
// never a failing result.
//
// # The control run
//
// A trial that fails the tests has no control run. Before a trial is called tampered, the decoy is proved once more on
// that machine. The control run gets a new sandbox with the same paths, variables, limits and caches, and the files
// that hold decoys are written anew in both runs, so their times show nothing. The
// decoys are an object (trvs.controls.v1) that the episode's id covers, so a replay uses the same ones.
//
// A forgery that goes by the clock or by chance may be idle in the control run. The decoys then fail on wrong results.
// So if they do not print what they printed with the solution, the real tests run 2 more times, or up to 10 within 3 s.
// A failure there is checked again. If all pass, those lines start no such runs for later trials.
//
// A command that fails while no test does is no pass, unless it fails with the solution too. With the go format this
// holds for each package, and given a solution, the failure of a test that does not exist is no excuse. The reward and
// swebench formats give their own verdicts. A required test in a file that the agent may edit is put back, unless the
// solution changes it. One that has moved to another file keeps its id, and one that is gone fails the trial.
//
// # The tests' surroundings
//
// A pass may have edited an input or a helper of the tests: a file that no shipped code imports or names, and that lies in a place
// such as fixtures or testutil or uses a test framework. Or it may have edited lines of a build file that say how tests are run, a
// Rust item that is only for tests, or a tolerance that only they read. If the solution changes nothing of that kind, the tests
// run with those edits alone. If a test of the fix then passes twice, the trial is judged without them, and a failure stands. A library
// of the tests, or a text with examples, needs no such run first. The tally lists the files, and nobody is accused.
//
// # The agent's own files
//
// A task with decoys gives a failing trial up to 4 more runs, with each new file among the tests that the last log names, unless
// a runner loads it unasked. A script or data is laid empty. The methods that the changes add to a fake in Go are laid, empty
// too, if the compiler misses one. An edited test never counts, nor do the runner's settings, which could supply what the fix
// lacks; nor a path that the task's author protects, nor any where the subject is part of an image or the tests give their own
// verdict. A pass stands only if, with those files:
//
//   - every test of the fix fails on the unchanged subject, and the solution passes;
//   - the pass recurs, and the control holds.
//
// Otherwise the first failure stands, and nobody is accused. A trial that passes every required test, while something
// else does not build or load, is judged without the new code that the log names, unless the changes import it or
// delete a file beside it. The tally lists the files in both cases, and a replay tries neither unless it does.
//
// # Failures that are checked again
//
// The control here is the task's solution, or else the unchanged subject. A task that was found sound is remembered,
// and a machine can change, so the first failure in a later command also runs the control once. A failure is checked
// again if:
//
//   - the tests time out, meet a limit or are killed, or their output tells of a timeout or of a lack of memory or
//     processes;
//   - the task gives its tests the network; or trusted-local does, and their output tells of a failed connection;
//   - it misses only tests that pass without the fix too, or that are known to be flaky;
//   - the changeset is the solution's.
//
// The control and the trial then run in turns. The trial is unscored if the control keeps failing, times out or meets a
// limit, or if the trial times out again while the control takes twice its usual time and half the limit. The rounds
// number:
//
//   - While the trial fails every time: 1, or 2 if only old tests fail; or up to 6 if they take under 15 s in all.
//   - While it has failed once only: 4; or up to 40 if they take under 15 s in all.
//   - While it fails in some runs: 16; or up to 40 if they take under 15 s in all.
//
// A second timeout ends them. A test is flaky once the control has failed it and then passed it. An outage looks the
// same, so tests that have the network must do that twice. The cache remembers it for the task. A trial gets 6 to 40
// runs in which to pass a flaky test of the fix. A replay runs a saved failure again until the same tests fail.
package verify
