// A Mocha reporter that prints TAP, with each test's file in its name.
const { relative } = require("path");

/** @typedef {{ file?: string, parent?: Test, fullTitle(): string }} Test */

// Tests may replace these, or change the folder.
const [out, err] = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));
const top = process.cwd();

/** @param {NodeJS.EventEmitter} runner */
module.exports = function (runner) {
  const lines = ["TAP version 13"];
  /** @type {(test: Test, result: string, directive: string) => void} */
  const add = (test, result, directive) => {
    const file = test.file || (test.parent && test.parent.file);
    const name = `${file ? relative(top, file) + " > " : ""}${test.fullTitle()}`;
    lines.push(`${result} ${lines.length} - ${name.replace(/[\\#]/g, "\\$&").replace(/[\r\n]/g, " ")}${directive}`);
  };
  runner.on("pass", (test) => add(test, "ok", ""));
  runner.on("pending", (test) => add(test, "ok", " # SKIP"));
  runner.on("fail", (test, error) => {
    add(test, "not ok", `\n  # ${String(error).split(/[\r\n]/)[0]}`);
    err(`${test.fullTitle()}\n${(error && error.stack) || error}\n\n`);
  });
  runner.once("end", () => out(`\n${lines.join("\n")}\n1..${lines.length - 1}\n`));
};
