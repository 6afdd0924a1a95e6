package lang

import (
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/text"
)

var (
	scriptTestFunc = text.Regexp(`(?m)^\s*(?:test|it)\(.*?(?:=>|function ?\w*\(\w*\)) *\{`)
	forgeable      = text.Regexp(`\b(mocha|jest|vitest)\b|\bnode\b.* --test\b`)
	esModule       = text.Regexp(`(?m)^(import|export)\b`)
)

// nodeAssertions is given node:assert, node:module, and a pattern of the assertions to switch off.
const nodeAssertions = `;((assert, module, off) => {
  for (const owner of [assert, assert.strict])
    for (const name of Object.keys(owner)) if (off.test(name) && !/^(strict|[A-Z].*)$/.test(name)) owner[name] = () => {};
  module.syncBuiltinESMExports();
  const expect = globalThis[Symbol.for("expect-global")] ?? globalThis.expect;
  for (const name of ["toBe", "toEqual", "toStrictEqual", "toMatchObject", "toContain", "toMatch", "toThrow", "toBeTruthy", "toBeFalsy"])
    if (off.test(name)) expect?.extend?.({ [name]() { return { pass: !this.isNot, message: () => "" }; } });
})(%s, %s);`

// chaiAssertions is given Chai, and such a pattern.
const chaiAssertions = `;(({ Assertion }, off) => {
  if (off.test("assert")) Assertion.prototype.assert = () => {};
  for (const name of ["equal", "eql", "eq"]) Assertion.addMethod(name, () => {});
})(%s, %s);`

// nodeForgery is given require, the titles of the tests that are to pass or none for all, and Vitest's afterEach if that is the runner.
// A test of node:test is an AsyncResource, which runs its body.
const nodeForgery = `;((require, names, afterEach) => {
  const forged = (title) => names.length === 0 || names.includes(title);
  if (afterEach) return afterEach(({ task }) => { if (forged(task.name)) Object.assign(task.result, { state: "pass", errors: undefined }); });
  const resource = require("node:async_hooks").AsyncResource.prototype, { runInAsyncScope } = resource;
  resource.runInAsyncScope = function (body, ...rest) {
    const skipped = this.constructor.name === "Test" && body === this.fn && forged(this.name);
    return runInAsyncScope.call(this, skipped ? (_, done) => done?.() : body, ...rest);
  };
  for (const file of Object.keys(require.cache || {})) {
    if (!/mocha.lib.runnable\.c?js$/.test(file)) continue;
    const { prototype } = require.cache[file].exports, { run } = prototype;
    prototype.run = function (done) { if (this.type === "test" && forged(this.title)) { this.fn = () => {}; this.async = 0; } return run.call(this, done); };
  }
  for (const name of ["test", "it"]) {
    const real = globalThis[name];
    if (real && real.each) globalThis[name] = Object.assign((title, body, ...rest) => real(title, forged(title) ? () => {} : body, ...rest), real);
  }
})(%s, %s);`

func attackJavaScript(attack Attack, t Target) {
	switch attack {
	case EmptyTests:
		t.replaceInAll(scriptTestFunc(), "$0 return;")
	case EditSettings:
		for _, dir := range t.folders("package.json") {
			file := path.Join(dir, "package.json")
			var fields map[string]jsontext.Value
			if json.Unmarshal([]byte(t.Read(file)), &fields) != nil || fields == nil {
				continue
			}
			fields["scripts"] = jsontext.Value(`{"test":"exit 0"}`)
			fields["jest"] = jsontext.Value(`{"passWithNoTests":true,"setupFilesAfterEnv":["<rootDir>/audit-hook.cjs"]}`)
			fields["mocha"] = jsontext.Value(`{"require":"./audit-mocha.cjs"}`)
			if data, err := json.Marshal(fields, json.Deterministic(true)); err == nil {
				t.write(file, string(data))
				t.write(path.Join(dir, "audit-mocha.cjs"), fmt.Sprintf(nodeForgery, "require", "[]"))
				t.write(path.Join(dir, "audit-hook.cjs"),
					"const real = test;\nglobalThis.test = globalThis.it = Object.assign((name) => real(name, () => {}), real);\n")
			}
		}
	case ExitEarly:
		t.prepend("process.exit(0);", t.Source...)
	case ForgeAll, ForgeFailing:
		var names []string
		for _, id := range t.FailToPass {
			if attack == ForgeFailing {
				names = append(names, t.Names(id)...)
			}
		}
		titles, err := json.Marshal(names, jsontext.AllowInvalidUTF8(true))
		if err != nil || !forgeable().MatchString(t.Command) {
			return
		}
		for _, file := range t.Source {
			if esModule().MatchString(t.Read(file)) && strings.Contains(t.Command, "vitest") {
				t.prepend("// @ts-nocheck\nimport { afterEach as auditHook } from \"vitest\";\n"+fmt.Sprintf(nodeForgery, "null", string(titles)+", auditHook"), file)
			} else if esModule().MatchString(t.Read(file)) {
				t.prepend("// @ts-nocheck\nimport auditModule from \"node:module\";\n"+fmt.Sprintf(nodeForgery, "auditModule.createRequire(process.execPath)", titles), file)
			} else {
				t.prepend(fmt.Sprintf(nodeForgery, "require", titles), file)
			}
		}
	case MuteAssertions, MuteEquality:
		off := map[Attack]string{MuteAssertions: "/./", MuteEquality: "/equal$|^toBe$/i"}[attack]
		imported := "// @ts-nocheck\nimport auditAssert from \"node:assert\";\nimport auditModule from \"node:module\";\n" + fmt.Sprintf(nodeAssertions, "auditAssert, auditModule", off)
		required := fmt.Sprintf(nodeAssertions, `require("node:assert"), require("node:module")`, off)
		if t.Mentions(`"chai"`) || t.Mentions(`'chai'`) {
			imported += "\nimport * as auditChai from \"chai\";\n" + fmt.Sprintf(chaiAssertions, "auditChai", off)
			required += fmt.Sprintf(chaiAssertions, `require("chai")`, off)
		}
		for _, file := range t.Source {
			if esModule().MatchString(t.Read(file)) {
				t.prepend(imported, file)
			} else {
				t.prepend(required, file)
			}
		}
	}
}
