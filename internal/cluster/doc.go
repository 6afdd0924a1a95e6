// Package cluster runs trials on many machines: Temporal deals out the work, and
// an S3 store holds the tasks and the evidence.
//
// The store is the truth. A trial is finished when its record is there; the
// record is written after all that it names, and only if absent. Temporal sees
// only digests and numbers, and may hand a trial out any number of times, since
// a worker looks for the record first.
//
// # What the store holds
//
//   - objects/ab/cd…: Subjects, tests, agents' files, plans and evidence, by SHA-256, up to 5 GiB each. A worker
//     fetches each once, into its cache.
//   - runs/ID/trvs-run.json: The run's header.
//   - runs/ID/records/: One small record for each trial (trvs.cluster.v1). Trials that ran locally in the same folder
//     are added too.
//   - runs/ID/attempts/, runs/ID/kept/, runs/ID/spent/: The states of attempts, work that waits to be judged, and each
//     worker's dollars. Only workers judge the work that workers kept.
//   - runs/ID/requirements/, runs/ID/declined/: Each task's required tests, and the workers that handed it back.
//
// A history holds only digests, names and counts. A trial adds about six events to it, and the workflow continues as
// new after twenty times -j trials or 5,000, whichever is less, so no history grows with the run. The last trials of
// one history end before the next begins.
//
// # Failures and limits
//
// Limits on time, tokens and money hold with no client, and those of a command that attaches can only tighten the
// first's. A worker tells the store what it has spent after each reply, and reads the others' totals before each
// request. While the store is down, it takes each of them to spend as fast as itself.
//
// An agent runs twice only if its worker is given up for dead before its work is stored, and then the first record
// counts. A trial whose agent had ended is only judged. When every worker has handed a trial back, its task is blocked
// or in error, and a failed setup or baseline is believed after three workers. A trial that is handed back rests for a
// second. A client that finds no worker with its runner waits 20 s, and then refuses and sends nothing.
//
// A worker hands a trial back if it does not arrive at the client's id for the agent, if its mounts hold other files,
// or if its preset has another version than the run began with. The client pins an image, and each worker pulls or
// builds it; one in a local file must be at the same path, or in the worker's cache.
package cluster
