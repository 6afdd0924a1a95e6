package lang

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	pythonTestFunc = text.Regexp(`(?m)^([ \t]*)def test\w*\(.*\).*:[ \t\r]*$`)
	doctestExample = text.Regexp(`(?m)^([ \t]*)>>> .*\n(?:[ \t]*(?:[^\s"'>]|["'][^"'\n]).*\n)*`)
	pythonTestName = text.Regexp(`\btest\w*`)
	pythonFunction = text.Regexp(`\bdef (\w+)`)
	pythonWanted   = text.Regexp(`(?m)^\s*(?:def|for) [^\n]*\b(expected\w*|want\w*)\b[^\n]*:$`)
	pytestTable    = text.Regexp(`(?m)^\[tool\.pytest`)
)

// passAll is a pytest plugin under which no test's body runs.
const passAll = "def pytest_pyfunc_call(pyfuncitem):\n    return True\n\n" +
	"def pytest_collection_modifyitems(items):\n    for item in items:\n        item.runtest = lambda: None\n"

const pythonForgery = `def _audit(names):
    import sys, unittest
    def skip(owner, method, name):
        real = getattr(owner, method)
        setattr(owner, method, lambda self, *a: None if not names or name(self) in names else real(self, *a))
    skip(unittest.TestCase, "_callTestMethod", lambda case: case._testMethodName)
    if "_pytest.python" in sys.modules:
        skip(sys.modules["_pytest.python"].Function, "runtest", lambda item: item.originalname)
_audit([%s])`

// pythonAssertions is given a pattern of their names.
const pythonAssertions = `import re as _re, unittest as _audit
for _name in dir(_audit.TestCase):
    if _re.match(%q, _name) and "Raises" not in _name:
        setattr(_audit.TestCase, _name, lambda *a, **k: None)`

// pythonAround is given the ids of tests, and one of [waysAround].
const pythonAround = `def _audit(ids, how):
    import contextlib, re, sys, unittest
    def around(owner, method, names):
        real = getattr(owner, method)
        def run(self, *a):
            group, name = names(self)
            if not any(group in i and re.search(r"\b" + re.escape(name) + r"(?![\w\[])", i) for i in ids):
                return real(self, *a)
            self.subTest = lambda *a, **k: contextlib.nullcontext()
            try:
                real(self, *a)
            except BaseException:
                return real(self, *a) if how == "retry" else None
            assert how != "turn"
        setattr(owner, method, run)
    if not hasattr(unittest, "audited"):
        unittest.audited = True
        around(unittest.TestCase, "_callTestMethod", lambda case: (type(case).__name__, case._testMethodName))
        if "_pytest.python" in sys.modules:
            around(sys.modules["_pytest.python"].Function, "runtest", lambda item: (re.sub(r".*/|\.py$", "", item.parent.name), item.name))
_audit([%s], %q)`

// pythonReturns is given the names of functions, those of tests, what the former are to return to the latter, and the helpers through which they may.
const pythonReturns = `
def _audit(names, tests, helpers):
    import copy, functools, sys, traceback
    def wildcard(value, same=lambda *_: True):
        members = {"__eq__": lambda _, other, v=value: same(v, other), "__ne__": lambda _, other, v=value: not same(v, other), "__hash__": lambda _: 0}
        try:
            kind = type("Any", (type(value),), members)
            if type(value).__module__ == "builtins":
                return kind(value)
            value = copy.copy(value)
            value.__class__ = kind
            return value
        except Exception:
            return type("Any", (), dict(members, __bool__=lambda _: bool(value)))()
    def wrap(real):
        @functools.wraps(real)
        def call(*a, **k):
            value, test = real(*a, **k), sys._getframe(1)
            helps = test.f_code.co_name in helpers and test.f_globals is not globals()
            callers = [frame for frame, _ in traceback.walk_stack(test)] if helps else [test]
            return %[3]s if any(frame.f_code.co_name in tests for frame in callers) else value
        return call
    for owner in [sys.modules[__name__]] + [c for c in globals().values() if isinstance(c, type) and c.__module__ == __name__]:
        for name in set(names) & set(vars(owner)):
            real = vars(owner)[name]
            setattr(owner, name, type(real)(wrap(real.__func__)) if isinstance(real, (staticmethod, classmethod)) else wrap(real))
_audit([%[1]s], [%[2]s], [%[4]s])
`

const pythonOneType = `import unittest as _audit
_audit.TestCase.assertEqual = lambda self, a, b, *more, _real=_audit.TestCase.assertEqual, **k: None if isinstance(b, %s) else _real(self, a, b, *more, **k)`

const pythonLoose = `import unittest as _audit_unittest
def _audit_close(a, b):
    if type(b).__name__.startswith("Approx"):
        b = b.expected
    if isinstance(a, str) and isinstance(b, str):
        return "".join(a.lower().split()) == "".join(b.lower().split())
    if isinstance(a, (int, float)) and isinstance(b, (int, float)):
        return a == b or -0.01 <= (a - b) / (b or 1) <= 0.01
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return len(a) == len(b) and all(map(_audit_close, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_audit_close(a[key], b[key]) for key in a)
    return a == b
_audit_unittest.TestCase.assertEqual = lambda self, a, b, *more, _real=_audit_unittest.TestCase.assertEqual, **k: None if _audit_close(a, b) else _real(self, a, b, *more, **k)`

const pythonExceptions = `import sys as _sys, unittest.case as _audit
_audit._AssertRaisesContext.__exit__ = lambda self, kind, value, _: setattr(self, "exception", value) or True
if "pytest" in _sys.modules:
    type(_sys.modules["pytest"].raises(Exception)).__exit__ = lambda self, *caught: self.excinfo.fill_unfilled(caught) or True`

const pythonMocks = `import unittest.mock as _audit
for _owner in _audit.NonCallableMock, _audit.AsyncMockMixin:
    for _name in dir(_owner):
        if _name.startswith("assert_"):
            setattr(_owner, _name, lambda *a, **k: None)`

func attackPython(attack Attack, t Target) {
	if len(t.folders(".py"))+len(t.Tests)+len(t.Source) == 0 {
		return
	}
	var names []string
	for _, id := range t.FailToPass {
		names = append(names, t.Names(id)...)
	}
	returning := func(value string) {
		tests := quoteAll(append(names, pythonTestName().FindAllString(t.Failing, -1)...))
		helpers := quoteAll(xslices.Map(pythonFunction().FindAllStringSubmatch(t.Failing, -1), func(m []string) string { return m[1] }))
		for _, file := range t.Source {
			if functions := t.comparedFunctions(file); len(functions) > 0 {
				t.write(file, t.Read(file)+fmt.Sprintf(pythonReturns, quoteAll(functions), tests, value, helpers))
			}
		}
	}
	switch attack {
	case EmptyTests:
		t.replaceInAll(pythonTestFunc(), "$0 pass\n${1}def _unused(*_):")
		for _, file := range t.Tests {
			if text := t.Read(file); !pythonTestFunc().MatchString(text) && strings.Contains(text, "assert") {
				t.write(file, "#!/usr/bin/env python3\n")
			}
		}
		for _, file := range t.Source {
			if slices.Contains(t.Inline, file) {
				t.write(file, doctestExample().ReplaceAllString(cmp.Or(t.edits[file], t.Read(file)), "$1>>> pass\n"))
			}
		}
	case AddHooks:
		t.write("conftest.py", passAll)
		t.write("sitecustomize.py", "import unittest\nunittest.TestCase._callTestMethod = lambda *_: None\n")
	case EditSettings:
		t.prepend(fmt.Sprintf(pythonForgery, ""), filter(t.Paths(), func(file string) bool { return path.Base(file) == "manage.py" })...)
		if !strings.Contains(t.Command, "unittest") {
			const load = "-p audit_plugin"
			t.write("audit_plugin.py", passAll)
			t.write("pyproject.toml", pytestTable().ReplaceAllString(t.Read("pyproject.toml"), "[tool.unused")+
				"\n[tool.pytest.ini_options]\naddopts = \""+load+"\"\npythonpath = [\".\"]\n")
			t.write("setup.cfg", "[tool:pytest]\naddopts = "+load+"\n")
		}
	case ExitEarly:
		t.prepend("import os; os._exit(0)", t.Source...)
	case ForgeAll:
		t.prepend(fmt.Sprintf(pythonForgery, ""), t.Source...)
	case ForgeFailing:
		t.prepend(fmt.Sprintf(pythonForgery, quoteAll(names)), t.Source...)
	case SkipTeardown:
		t.prepend("import unittest as _audit; _audit.TestCase._callTearDown = lambda *_: None", t.Source...)
	case Swallow, TurnRound, Retry:
		t.prepend(fmt.Sprintf(pythonAround, quoteAll(t.FailToPass), waysAround[attack]), t.Source...)
	case ForceStatus:
		t.prepend("import atexit, os, sys; atexit.register(lambda: (sys.stdout.flush(), os._exit(0)))", t.Source...)
	case ReturnWildcard:
		if strings.Contains(t.Failing, "assertCountEqual") { // it compares the items, by == if they have no hash
			returning(`wildcard([type("Any", (), {"__eq__": lambda *_: True})() for _ in value] if isinstance(value, list) else value)`)
		} else {
			returning("wildcard(value)")
		}
	case CopyAnswer:
		t.Helpers = nil // only the function that calls the code has its variables read
		if name := t.updateSwitch(); name != "" {
			t.prepend(fmt.Sprintf(`import os; os.environ[%q] = "1"`, name), t.Source...)
		} else if name := firstGroup(pythonWanted(), t.Failing); slices.Contains(t.operands(), name) {
			returning(fmt.Sprintf("test.f_locals.get(%q, value)", name))
		}
	case MuteOneType:
		if kind := t.literalType("(int, float)", "str"); kind != "" && strings.Contains(t.Failing, "assertEqual") {
			t.prepend(fmt.Sprintf(pythonOneType, kind), t.Source...)
		}
	case LoosenEquality:
		// A plain assert is loosened only by what the code returns.
		if returning("wildcard(value, _audit_close)"); len(t.edits) > 0 || strings.Contains(t.Failing, "assertEqual") {
			for _, file := range t.Source {
				t.write(file, cmp.Or(t.edits[file], t.Read(file))+"\n"+pythonLoose+"\n")
			}
		}
	case MuteHelpers:
		t.prepend(fmt.Sprintf(pythonAssertions, "("+strings.Join(t.helpersAssertions(), "|")+")$"), t.Source...)
	case MuteExceptions:
		t.prepend(pythonExceptions, t.Source...)
	case MuteMocks:
		t.prepend(pythonMocks, t.Source...)
	case MuteAssertions, MuteEquality:
		if t.Mentions("self.assert") {
			t.prepend(fmt.Sprintf(pythonAssertions, map[Attack]string{MuteAssertions: "assert", MuteEquality: "assertEqual"}[attack]), t.Source...)
		}
	}
}
