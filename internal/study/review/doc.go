// Package review has a model go over what no experiment can settle: whether a
// task is fair, and whether a pass is good work.
//
// It changes no score. All that it finds is marked as model-judged, and what a
// model proposes for a task's tests is kept only if running it bears that out.
//
// # New tests
//
// The judge writes tests for the wrong fixes that passed, and for the survivors of --mutate. They are kept
// only if they are new files, pass three times with the solution, fail at least one of those, and pass with every
// distinct passing trial on record that no review has faulted. The record is the runs in the cache, beside the
// suite, and under each --run. The judge is told why its tests were refused, and tries once more.
//
// New instructions are taken unless they quote the solution or bring a new finding. The names, texts and examples that
// mining appended stay.
//
// # Reviews of a run
//
// Trials that give the same question share one answer, and a merge takes the answers along. The judge that was named
// last is the one that counts. Answers about a task are kept in the cache, so an unchanged task is not paid for again.
package review
