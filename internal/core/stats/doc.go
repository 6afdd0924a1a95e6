// Package stats estimates pass rates and compares them.
//
// Intervals are 95%. No result is NaN, depends on the order of the tasks or
// varies between calls. Without data an interval is the whole range, and a task
// with no trials is left out.
//
// # Methods
//
//   - A suite's effective size comes from the spread of its tasks' rates.
//   - With c passes in n trials, pass@k is 1 − C(n−c,k)/C(n,k), and pass^k is C(c,k)/C(n,k), over the tasks that have k
//     trials.
//   - The sign-flip test is exact where that is cheap, and else seeded sampling. Where the sides have unequal trials,
//     the p-value is the greater of that and a permutation test's.
//   - A difference's interval. Student's, after adding differences of +1 and −1 at half weight. It is cut at 0 if the
//     verdict is a difference and extended to 0 if not, so the two never disagree.
//   - A ratio. That of the totals of the tasks' means, with Student's interval and test on its logarithm and the
//     jackknife's standard error. Money and time are of scored trials. Footprint is of passes, on the tasks that both
//     sides passed. Money's interval is extended to 1 where it shows no difference.
//   - Tasks to tell. The number that gives an 80% chance to show a difference of the observed size, or of 10 points if
//     that is 0, at the level that the pairs and looks leave.
//
// Intervals are rounded outwards when they are shown.
package stats
