// Package bundle reads and writes TRAAVIIS eval bundles and episode bundles.
//
// A bundle becomes a [task.Task] for the one episode kernel. Every id is the
// original's, byte for byte, except an episode's: that covers the names of the
// verifiers, and ours have their own.
//
// # Signals
//
//   - citations (trvs.citations-impl.v1) passes when every quote is at its lines in the subject.
//   - finding_completeness (trvs.finding-completeness-impl.v1) passes when the finding has a summary and well-formed
//     citations.
//   - patch (trvs.patch-impl.v1) passes when the patch applies, with no fuzz and no offset.
//   - tests (trvs.test-plan-impl.v1) passes when each command of test_plan exits as declared, before and after the
//     patch.
//   - identity (trvs.identity-impl.v1) passes when each pinned WRL world lowers to the id that it had.
//
// A patch may set executable bits, and add symlinks and binary files, as with git apply. A pinned world that it turns
// into a symlink counts as missing. The agent is the argv after --, else --agent, else the bundle's agent.json. A bare
// name is looked up in /bin:/usr/bin, and a relative path in the workspace. The sandbox takes the network unrestricted
// or disabled (also written none, deny, denied or offline), and is named trvs.sandbox.v1 in the receipt.
//
// verify-episode first makes every check that runs nothing. Only if all hold does it run the verifiers again, in the
// sandbox; otherwise each signal's replayed is null. An episode by the original's verifiers is replayed by ours, and
// notes says so. A tool or program that this machine lacks gives unavailable, not mismatch. Saving makes the same
// checks, and does not run the tests a second time.
//
// # Differences from the original
//
// docs/reference/traaviis.md has those that change a conformance vector. These are the others.
//
//   - D9. Checks all ids before it runs anything, replays in the sandbox, and refuses keys that no id covers.
//   - D10. Judges states and exit codes on replay, and only notes output that differs.
//   - D11. Gives files their sealed modes in workspaces. Admission stays exact, and its message gives the chmod.
//   - D12. Refuses bad input with a code. Citing a declared binary fails, and patching one works as in git. serve
//     answers a body over 8 MiB with 413, not 400.
//   - D14. Gives the agent the objective on stdin. serve has a route to the subject, and shows citations as objects.
//   - D15. Hashes its own prose in an error's reason, and ignores the prose on replay.
//   - D16. Checks TRAAVIIS_BUNDLE.json, if there is one, before it evaluates a package. An excluded file need not be
//     listed in include, and is shipped only if it is.
//   - D17. Writes a snapshot's paths sorted.
//   - D18. Bounds output as it is printed, and ends the agent's whole process tree. In serve, a refused submission
//     claims no idempotency key, and a repeat with the same key waits for the reply.
//   - W4. Refuses two wires with one name, of which the original gives a wrong film. Runs a door or relay with a name
//     such as c_p, which the original confuses with the state of p.
//   - W5. Runs worlds with no engine, so a wrong TRVS_FORGE_DIR stops none of the four commands. Refuses a run that
//     passes a limit.
//
// A served session that is closed or left with no submission is judged too, so that it shows in the run.
package bundle
