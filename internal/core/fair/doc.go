// Package fair holds a task's instructions against its hidden tests and its fix.
// It finds what the tests demand and the instructions leave out, instructions
// that say too little, and instructions that tell the fix; and it repairs them.
//
// It goes by tokens and words, not by meaning, so it decides no score: only
// what an agent is told, and whether a task is kept or flagged.
//
// # Repairs
//
//  1. It cuts. Trailers go, and the hashes and links that no test takes as input. So do sections such as "Cause" and
//     "Fix", quoted code of the fix, the hidden tests' names, test reports and disclosures. A sentence of the body
//     stays only if it tells a symptom, a result, or something that the changed tests try. Once the message gives a
//     cause or an order, or names the code around the fix, the rest goes too, up to a heading such as "Expected". A
//     title that is the edit, or names a private part, is cut down to its symptom or purpose. If it has neither, the
//     examples stand in for it.
//  2. It reads the linked issue, if it has a source and fewer than 20 words are left. That text is cut in the same
//     way.
//  3. It states the signatures of the new names that the tests use, with the start of their documentation, and the
//     texts, keys and classes that the tests share with the fix.
//  4. It quotes failing expectations where the request is short, lost a sentence, or does not touch a test's topic,
//     where a test is long, and where an old test now expects something else. It quotes up to 8 tests and 8 rows of a
//     table, with the rows that were seen to fail first, and without the tests' names.
//
// # What cannot be repaired
//
//   - A commit is gives-fix-away if its title plainly tells the fix, and no request is left after the cuts.
//   - A commit is thin if it has under 3 words of its own and examples cannot cover its tests, or under 20 for a fix of
//     more than 150 lines.
//   - A commit is unstated if more than 2 failing tests are touched by neither the request nor an example, or all take
//     their ids from the solution.
//
// An audit reports only what is plain, where mining acts on a doubt: instructions may say where a fault is, and tests
// that the agent can read count as part of the request.
package fair
