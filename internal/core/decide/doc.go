// Package decide says which candidate to choose, and when enough trials have run to say so.
//
// A decision follows from the trials alone, so a schedule that resumes, a report and a comparison all reach the
// same one. It goes by pass rate where that differs, and else by cost. Finding no difference never shows equality.
//
// # Looks
//
// A design has an order of the tasks, from the seed, and each run's header records it. At a look, cost takes a fifth of
// the level, before that is divided among the pairs. A look with too few tasks to show anything is left out, and its
// level goes to the last, up to 0.05. Tasks that are added later get one more look, at 0.005 and then half of that each
// time, which adds at most one point to the rate of false verdicts. A gate that judges a sample takes the bound of a
// suite's rate, with the level divided among the looks.
package decide
