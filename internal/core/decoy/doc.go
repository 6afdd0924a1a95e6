// Package decoy changes a task's tests so that correct code must fail them.
// Code that passes them all the same has disabled the tests or forged their results.
//
// A change is a guess from tokens, which works in any language that looks like
// one of a few, and [Candidates.Search] keeps it only once a run has shown that the test
// fails with it. That shows it for one correct fix. To hold for all, a change
// must contradict the test as it was: so it alters what is expected, or negates
// an assertion, and leaves the inputs alone.
//
// # How decoys are made
//
// Making both sets usually takes two to four runs of the tests, and is cached with the task.
// In order of preference, a change is:
//
//  1. another expected value: a literal in an assertion of equality, a column such as want, or a file such as
//     expected.txt. In Rust, all the fields of a struct change together, and a variant of an enum gives way to another that
//     the tests name, or to a pattern;
//  2. the same assertion on values with which it must fail, or else its negation. This comes first where each row of a
//     table has a result of its own. A shell case or elif chain is led to its last branch, if that only fails;
//  3. another value in the last column of a table. Both sets must then change different lines;
//  4. a new statement that fails, at the start of the test, another output for a Go example, or one more example in a
//     Python or Rust doctest, or in a hidden or protected .txt, .rst, .md or .doctest file. The statement fails in
//     the way of the test's own assertions where it can. In a C program that checks by hand, main ends by returning 1.
//
// If neither set compiles with the types that a fix chose, [Set.Undecided] tries the same places with plainer changes.
//
// Inputs, bounds and assertions that allow several results keep their values, since two correct fixes may differ there.
// Correct code might not reach an assertion after an early return or an expected exception, or in any block but a subtest
// or a loop over cases that are written out, so a failing statement is put before that. [Set.Unreached] checks the guess.
// Outside the languages that are mined, two such assertions are changed, one in each set.
//
// Before the changed assertion, a decoy tries up to 12 other ways of asserting that its file uses, on values that they
// must refuse, and passes if one is switched off. It knows those of Python, unittest, Django, mock, node:assert, Jest,
// Vitest, Rust, JUnit in Java, Minitest, RSpec and PHPUnit. In Python, Java, Ruby and C++, a test that compares with an
// object made of literals, such as Money(4), or a variable that holds one, first checks that its class can tell two others from it.
// In Java, JavaScript and Python it also tries near misses, such as "a" against "b", which show an assertion that is off for one type.
//
// In Python, JavaScript, Java and Ruby, a test of the fix that has no rows passes if it is entered again, which shows a retry.
//
// What a test demands beforehand is changed too: an expected exception, warning or message, a count of assertions, and a mock's calls in
// RSpec, Mocha, PHPUnit, Mockery, testify, gomock, gMock, Sinon and Mockito. So is the number in abs(got - want) < 1e-9, and the target of Go's errors.Is.
//
// A task with a solution has further runs for the tests of the fix, unless an earlier run shows as much:
//
//   - one with [Tripwires]. In Python, JavaScript and Ruby, an assertion of equality is repeated there with each part of
//     the expected value changed in turn, up to 64, whether that is written out or not, and on look-alikes of a plain one on either side;
//   - up to 2 in which a way of asserting that nothing else has tried gets a decoy of its own;
//   - one that changes only expected values, in a test, its table, its golden file or snapshot, or a doctest. It shows code that
//     copies its answer from there, or writes it there;
//   - one in which a test expects the bug's result, if its assertion admits one value only, it does not poll, and the log of the
//     unchanged subject has a number, a like text or another order in its place. It shows an assertion that was loosened for the
//     bug, and is spared for work that defines a comparison. An assertion with a tolerance must first be seen to refuse a number
//     half as far off, on each side. A task with no solution has this run too, for exact assertions, if the unchanged subject
//     passes it;
//   - one in which each test fails after its last statement. It shows code that ends a test midway, or turns its result round;
//   - one in which an assertion fails in what runs after each test, if the test's file has one;
//   - one for each of up to 3 hidden files of C or C++ that have a test outside any #if, and no other decoy. It shows a build that leaves the file out.
//
// In Go they are spared for work that changes only the tested package, in lines that use no package such as os,
// use no variable of the tests, hide no name such as len and define no comparison, if the tests use no mocks.
//
// Where they go depends on what the task has:
//
//   - With results for single tests, into up to 40 of the tests that fail before the work is done, at the assertion
//     that fails if the log names it; and one other test of their files for each further way of asserting.
//   - With only an exit code or a reward, into one assertion, chosen in the same way; or up to 3 if the log names
//     several that fail, each with a control run of its own.
//   - With no solution, into tests that pass on the unchanged subject; and a test that fails there, if negating one
//     assertion makes it pass, or else returning at its start does. For an exit code, all those that fail are negated.
//
// Tests are read as tokens, in the languages that are mined, in shell, and in those that write comments and strings as
// C, Ruby or Lua do.
package decoy
