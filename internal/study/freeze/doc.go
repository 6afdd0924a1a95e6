// Package freeze fixes a suite's definition before anyone measures with it, and
// remembers which tasks are burned and how often held-out ones have run.
//
// It keeps honest people from fooling themselves. Its files can be edited or
// deleted; committing them is what shows others when a suite was frozen.
//
// # Counting runs
//
// The definition's digest covers each task's name, id and family, the splits, which of them are held out, and the gate.
//
// Runs are counted in suite.runs, or in the cache if the suite cannot be written to. A split's count is the most runs
// that any one of its tasks was in, so shards and resumed runs count once, and a run of the whole suite counts too.
// Each eval-one counts as a run of its task. shell, rescore and the presets noop and solution do not count. Lines of
// suite.runs merge by union. A bundle never changes, so its runs are counted in the cache, and its tasks are burned in
// the suite that it came from.
//
// # Burns
//
// A burn keeps the digest, and works on a suite that has drifted. To freeze a successor, freeze the same folder again
// after a burn. Burned tasks may then have changed, and new ones may have joined; any other change needs the suite
// burned. Or freeze another folder, with --after OLD. Either way the lock inherits every burn, and the runs of
// unchanged tasks still count. The cache also remembers this machine's burns, in cohorts/, so they hold for a successor
// that names no predecessor.
//
// A task is a burned one if either of these holds:
//
//   - it has the same id, or the same [origin] commit, or the same name in a line of successors;
//   - it is alike in two of four traits: the word pairs of its instructions, the lines of its hidden tests, the lines
//     of its solution, and its subject's files. Alike means that it has 60% of a sample of what set the burned task
//     apart in its suite; where only one trait did, that one is enough. Paths and white space play no part.
package freeze
