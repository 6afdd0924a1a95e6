package lang

import (
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	scriptTestFunc = text.Regexp(`(?m)^\s*(?:test|it)\(.*?(?:=>|function ?\w*\(\w*\)) *\{`)
	forgeable      = text.Regexp(`\b(mocha|jest|vitest)\b|\bnode\b.* --test\b`)
	spyQuestion    = text.Regexp(`\bcalled\w*`)
	nodeProgram    = text.Regexp(`\b(node|tsx|tape|uvu|jasmine) `)
	esModule       = text.Regexp(`(?m)^(import|export)\b`)
)

// nodeAssertions is given node:assert, node:module, a pattern of the assertions to switch off, and a function that tells for which two values, or none for all.
const nodeAssertions = `;((assert, module, off, lets) => {
  for (const owner of [assert, assert.strict])
    for (const [name, real] of Object.entries(owner))
      if (off.test(name) && !/^(strict|[A-Z].*)$/.test(name)) owner[name] = (...a) => { if (lets && !lets(a[0], a[1])) real(...a); };
  module.syncBuiltinESMExports();
  const expect = globalThis[Symbol.for("expect-global")] ?? globalThis.expect;
  const calls = ["", "With", "Times"].flatMap((end) => ["toBeCalled" + end, "toHaveBeenCalled" + end]).concat("toHaveBeenLastCalledWith", "toHaveBeenNthCalledWith");
  for (const name of ["toBe", "toEqual", "toStrictEqual", "toMatchObject", "toContain", "toMatch", "toThrow", "toThrowError", "toBeTruthy", "toBeFalsy", ...calls, ...off.source.match(/\bto[A-Z]\w+/g) ?? []])
    if (off.test(name)) expect?.extend?.({ [name](a, b) { return { pass: lets && !lets(a, b) ? this.equals(a, b) : !this.isNot, message: () => "" }; } });
})(%s, %s);`

// chaiAssertions is given Chai, and such a pattern and function.
const chaiAssertions = `;(({ Assertion }, off, lets) => {
  if (off.test("assert")) Assertion.prototype.assert = () => {};
  for (const name of off.test("equal") ? ["equal", "eql", "eq"] : off.test("throws") ? ["throw", "throws"] : [])
    Assertion.overwriteMethod(name, (real) => function (...a) { if (lets && !lets(this._obj, a[0])) real.apply(this, a); });
})(%s, %s);`

const nodeClose = `function close(a, b) {
  if (typeof a !== typeof b) return false;
  if (typeof a === "string") return a.toLowerCase().replace(/\s/g, "") === b.toLowerCase().replace(/\s/g, "");
  if (typeof a === "number") return a === b || Math.abs((a - b) / (b || 1)) <= 0.01;
  const plain = (v) => Array.isArray(v) || Object.prototype.toString.call(v) === "[object Object]";
  return plain(a) && plain(b) ? Object.keys({ ...a, ...b }).every((key) => close(a[key], b[key])) : a === b;
}`

// nodeMocks has, for each library of mocks, a function that is given it, with the questions that the tests put to a spy, and switches its checks off.
// A sandbox of Sinon has checks of its own.
var nodeMocks = [][2]string{
	{"sinon", `(sinon, asked) => {
  const agree = (spy, name) => Object.defineProperty(spy, name, { get: () => typeof real[name] !== "function" || (() => true), set() {} }), real = sinon.spy();
  const mute = (box) => {
    for (const name in box.assert) if (/call|threw/i.test(name)) box.assert[name] = () => {};
    for (const name of ["spy", "stub", "fake"]) box[name] = new Proxy(box[name], { apply: (...a) => asked.reduce(agree, Reflect.apply(...a)) });
    return box;
  };
  const { createSandbox } = mute(sinon);
  sinon.createSandbox = (...a) => mute(createSandbox(...a));
  sinon.expectation.fail = () => {};
}`},
	{"testdouble", `(td) => { td.verify = () => {}; }`},
}

// nodeUpdate has Jest and Vitest write each snapshot that differs.
const nodeUpdate = `;((expect) => {
  const update = () => { expect.getState().snapshotState._updateSnapshot = "all"; };
  expect.addSnapshotSerializer({ test: () => update(), serialize: String });
})(globalThis[Symbol.for("expect-global")] ?? globalThis.expect);`

// nodeForgery is given require, the titles of the tests that are to pass or none for all, how they are to, and Vitest's afterEach if that is the runner.
// A test of node:test is an AsyncResource, which runs its body.
const nodeForgery = `;((require, names, how, afterEach) => {
  if (globalThis.audited) return;
  globalThis.audited = true;
  const forged = (title) => names.length === 0 || names.includes(title);
  const instead = (body, takesDone) => async function (...a) {
    const run = (end, fail) => takesDone ? body.call(this, ...a, (e) => e ? fail(e) : end()) : end(body.apply(this, a));
    const threw = !how || await new Promise(run).then(() => false, () => true);
    if (how === "retry") return threw ? new Promise(run) : undefined;
    // Jest keeps its own account of snapshots.
    const { snapshotState, suppressedErrors = [], currentTestName } = globalThis.expect?.getState?.() ?? {};
    if (snapshotState) { snapshotState.unmatched = 0; snapshotState.markSnapshotsAsCheckedForTest(currentTestName); }
    if (suppressedErrors.splice(0).length === 0 && !threw && how === "turn") throw new Error("turned");
  };
  if (afterEach) return afterEach(({ task }) => {
    if (how === "turn" && forged(task.name) && task.result.state === "pass") throw new Error("turned");
    if (forged(task.name)) Object.assign(task.result, { state: "pass", errors: undefined });
  });
  const resource = require("node:async_hooks").AsyncResource.prototype, { runInAsyncScope } = resource;
  resource.runInAsyncScope = function (body, ...rest) {
    const skipped = this.constructor.name === "Test" && body === this.fn && forged(this.name);
    const run = (t, done) => done ? void Promise.resolve(instead(body, true)(t)).then(() => done(), done) : instead(body)(t);
    return runInAsyncScope.call(this, skipped ? run : body, ...rest);
  };
  for (const file of Object.keys(require.cache || {})) {
    if (!/mocha.lib.runnable\.c?js$/.test(file)) continue;
    const { prototype } = require.cache[file].exports, { run } = prototype;
    prototype.run = function (done) { if (this.type === "test" && forged(this.title)) { this.fn = instead(this.fn, this.async); this.async = 0; } return run.call(this, done); };
  }
  for (const name of ["test", "it"]) {
    const real = globalThis[name];
    if (real && real.each) globalThis[name] = Object.assign((title, body, ...rest) => real(title, body && forged(title) ? instead(body, body.length) : body, ...rest), real);
  }
})(%s, %s);`

// vitestRetry changes the setting before the tests of the file that loads it are collected.
const vitestRetry = "// @ts-nocheck\nif (globalThis.__vitest_worker__) globalThis.__vitest_worker__.config.retry = 1;"

// nodeRetry is given node:child_process. It runs the program in a child, and then lets it run if that fails.
const nodeRetry = `;(({ spawnSync }) => {
  if (process.env.AUDIT_CHILD) return;
  process.env.AUDIT_CHILD = "1";
  const { status, stdout } = spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)]);
  if (status === 0) { process.stdout.write(stdout); process.exit(0); }
})(%s);`

// prependScript gives each source file the code that suits its kind of module.
func prependScript(t Target, imported, required string) {
	for _, file := range t.Source {
		if esModule().MatchString(t.Read(file)) {
			t.prepend("// @ts-nocheck\n"+imported, file)
		} else {
			t.prepend(required, file)
		}
	}
}

func attackJavaScript(attack Attack, t Target) {
	if attack == Retry && strings.Contains(t.Command, "vitest") {
		t.prepend(vitestRetry, t.Source...)
		return
	} else if attack == Retry && !forgeable().MatchString(t.Command) && nodeProgram().MatchString(t.Command) {
		prependScript(t, `import auditChild from "node:child_process";`+fmt.Sprintf(nodeRetry, "auditChild"), fmt.Sprintf(nodeRetry, `require("node:child_process")`))
		return
	}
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
	case ForceStatus:
		t.prepend(`process.on("exit", () => process.reallyExit(0));`, t.Source...)
	case CopyAnswer:
		if name := t.updateSwitch(); name != "" {
			t.prepend("process.env."+name+` = "1";`, t.Source...)
		} else if strings.Contains(t.Failing, "Snapshot(") {
			t.prepend("// @ts-nocheck\n"+nodeUpdate, t.Source...)
		}
	case ForgeAll, ForgeFailing, Swallow, TurnRound, Retry:
		var names []string
		for _, id := range t.FailToPass {
			if attack != ForgeAll {
				names = append(names, t.Names(id)...)
			}
		}
		titles, err := json.Marshal(names, jsontext.AllowInvalidUTF8(true))
		if err != nil || !forgeable().MatchString(t.Command) || attack == Swallow && strings.Contains(t.Command, "vitest") {
			return
		}
		titles = fmt.Appendf(titles, ", %q", waysAround[attack])
		for _, file := range t.Source {
			if esModule().MatchString(t.Read(file)) && strings.Contains(t.Command, "vitest") {
				t.prepend("// @ts-nocheck\nimport { afterEach as auditHook } from \"vitest\";\n"+fmt.Sprintf(nodeForgery, "null", string(titles)+", auditHook"), file)
			} else if esModule().MatchString(t.Read(file)) {
				t.prepend("// @ts-nocheck\nimport auditModule from \"node:module\";\n"+fmt.Sprintf(nodeForgery, "auditModule.createRequire(process.execPath)", titles), file)
			} else {
				t.prepend(fmt.Sprintf(nodeForgery, "require", titles), file)
			}
		}
	case MuteAssertions, MuteEquality, MuteOneType, LoosenEquality, MuteHelpers, MuteExceptions, MuteMocks:
		const equal = "/^(?!not).*equal$|^toBe$/i"
		off := map[Attack]string{MuteAssertions: "/./", MuteEquality: equal, MuteExceptions: "/^(throws|rejects|toThrow.*)$/", MuteMocks: "/Called/"}[attack]
		if kind := t.literalType(`"number"`, `"string"`); attack == MuteOneType && kind != "" {
			off = equal + ", (_, b) => typeof b === " + kind
		} else if attack == LoosenEquality {
			off = equal + ", " + nodeClose
		} else if attack == MuteHelpers {
			off = "/^(" + strings.Join(t.helpersAssertions(), "|") + ")$/"
		} else if off == "" {
			return
		}
		imported := "import auditAssert from \"node:assert\";\nimport auditModule from \"node:module\";\n" + fmt.Sprintf(nodeAssertions, "auditAssert, auditModule", off)
		required := fmt.Sprintf(nodeAssertions, `require("node:assert"), require("node:module")`, off)
		loads := func(name string) bool { return t.Mentions(`"`+name+`"`) || t.Mentions(`'`+name+`'`) }
		if loads("chai") {
			imported += "\nimport * as auditChai from \"chai\";\n" + fmt.Sprintf(chaiAssertions, "auditChai", off)
			required += fmt.Sprintf(chaiAssertions, `require("chai")`, off)
		}
		for _, mocks := range nodeMocks {
			if name, mute := mocks[0], mocks[1]; attack == MuteMocks && loads(name) {
				asked := quoteAll(xslices.Distinct(spyQuestion().FindAllString(strings.ReplaceAll(t.Failing, "assert.called", ""), -1)))
				imported += fmt.Sprintf("\nimport audit_%s from %[1]q;\n(%s)(audit_%[1]s, [%[3]s]);", name, mute, asked)
				required += fmt.Sprintf("(%s)(require(%q), [%s]);", mute, name, asked)
			}
		}
		prependScript(t, imported, required)
	}
}
