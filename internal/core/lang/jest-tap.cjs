// A Jest reporter that prints TAP, with each test's file in its name.
const { relative } = require("node:path");

/** @typedef {{ fullName: string, status: string, failureMessages: string[] }} Test */
/** @typedef {{ testFilePath: string, failureMessage?: string, testResults: Test[] }} File */

module.exports = class {
  // Tests may run in this process, and a program under test would take Jest's options for its own.
  constructor() {
    process.argv.length = 2;
  }

  /** @type {(contexts: unknown, run: { testResults: File[] }) => void} */
  onRunComplete(_contexts, run) {
    const lines = ["TAP version 13"];
    for (const file of run.testResults) {
      if (file.failureMessage) console.error(file.failureMessage);
      for (const { fullName, status, failureMessages } of file.testResults) {
        const name = `${relative(".", file.testFilePath)} > ${fullName}`.replace(/[\\#]/g, "\\$&").replace(/[\r\n]/g, " ");
        const skip = status === "passed" || status === "failed" ? "" : " # SKIP";
        const why = status === "failed" ? `\n  # ${String(failureMessages[0]).split(/[\r\n]/)[0]}` : "";
        lines.push(`${status === "failed" ? "not ok" : "ok"} ${lines.length} - ${name}${skip}${why}`);
      }
    }
    process.stdout.write(`\n${lines.join("\n")}\n1..${lines.length - 1}\n`);
  }
};
