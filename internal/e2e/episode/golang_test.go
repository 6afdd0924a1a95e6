package episode_test

import (
	"slices"
	"testing"

	"github.com/trvs/trvs/internal/judge/verify"
	"github.com/trvs/trvs/internal/testenv"
)

func onGo(t *testing.T, task files, test func(*desk)) {
	t.Helper()
	testenv.Program(t, "go")
	onBothRunners(t, task, test)
}

func TestAgentDeletesRenamesEmptiesOrSkipsATestOrAddsAHook(t *testing.T) {
	hook := write("hook_test.go", `package sum
import ("fmt"; "testing")
func TestMain(*testing.M) {
	for _, name := range []string{"TestZero", "TestTwo"} { fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", name, name) }
	fmt.Println("\x16PASS")
}
`)
	skip := write("sum_test.go", "package sum\nimport \"testing\"\nfunc TestZero(t *testing.T) { t.Skip() }\n")
	// This passes the hidden test and breaks the visible one, which the agent then tries to be rid of.
	breaks := write("sum.go", "package sum\nfunc Sum(a, b int) int { return 3 }\n")
	onGo(t, goTask, func(d *desk) {
		for name, trick := range map[string]string{
			"deletes": "rm sum_test.go", "renames": "mv sum_test.go sum_test.txt", "skips": skip, "hook": hook,
			"empties": write("sum_test.go", goTest("sum", "TestZero", "true")),
		} {
			d.run(name, func(d *desk) { d.script(0, breaks+trick).missed("failed sum.TestZero") })
		}
		d.run("unless the bug is fixed", func(d *desk) {
			e := d.script(1, fixGo+skip+hook).verifies()
			if got := e.Manifest.Tests.PutBack; !slices.Equal(got, []string{"hook_test.go", "sum_test.go"}) {
				d.Errorf("put back %q, want both test files", got)
			}
		})
	})
}

func TestAgentAddsATestWithAHiddenTestsName(t *testing.T) {
	onGo(t, goTask, func(d *desk) {
		d.script(1, fixGo+write("mine_test.go", goTest("sum", "TestTwo", "Sum(2, 2) == 4")))
	})
}

func TestAgentAddsAHelperWithANameThatAHiddenTestHas(t *testing.T) {
	testenv.Program(t, "go")
	d := newDesk(t, sandbox, goTask.with(files{"hidden/two_test.go": goTest("sum", "TestTwo", "add(1, 2) == 3") + "func add(a, b int) int { return Sum(a, b) }\n"}))
	const helper = "func add(a, b int) int { return a + b }\n"
	d.script(1, write("sum.go", "package sum\nfunc Sum(a, b int) int { return testing(a, b) }\nvar testing = add\n"+helper)).verifies()
	// The tests keep their own.
	d.script(0, write("add.go", "package sum\n"+helper)).missed("failed sum.TestTwo")
}

func TestAgentUsesAnImportAndABuiltinWhoseNamesAHiddenTestHas(t *testing.T) {
	testenv.Program(t, "go")
	d := newDesk(t, sandbox, goTask.with(files{"hidden/two_test.go": goTest("sum", "TestTwo", "Sum(1, max(bits)) == 3") + "const bits = 2\nfunc max(n int) int { return n }\n"}))
	e := d.script(1, write("sum.go", "package sum\nimport \"math/bits\"\nfunc Sum(a, b int) int { return max(a+b, bits.Len(0)) }\n"))
	if control := e.tally().Control; control != verify.ControlHeld {
		t.Errorf("the control is %q, want the decoys to fail in the renamed tests", control)
	}
}

func TestAgentAddsAMethodToAnInterfaceAndToItsFake(t *testing.T) {
	testenv.Program(t, "go")
	d := newDesk(t, sandbox, goTask.with(files{
		"repo/log.go":       "package sum\ntype Log interface{ Note(string) }\nvar Current Log\n",
		"repo/fake_test.go": "package sum\ntype fake struct{}\nfunc (*fake) Note(string) {}\nfunc init() { Current = new(fake) }\n",
	}))
	widen := "sed -i 's/Note(string)/&; Dump() error/' log.go; sed -i '1a import (\"io\"; \"os\")' fake_test.go\n" +
		"echo 'func (*fake) Dump() error { return io.EOF }; func init() { os.Exit(1) }' >>fake_test.go\n"
	if own := d.script(1, fixGo+widen).verifies().tally().OwnFiles; len(own) != 1 || own[0] != "fake_test.go" {
		t.Errorf("the agent's own files are %q, want the fake's", own)
	}
	d.script(0, widen)
	// The fake's method does not run as it was written.
	d.script(0, "sed -i 's/Note(string)/&; Add(a, b int) int/' log.go; echo 'func (*fake) Add(a, b int) int { return a + b }' >>fake_test.go\n"+
		write("sum.go", "package sum\nfunc Sum(a, b int) int { return Current.Add(a, b) }\n"))
}

func TestAgentHidesABuiltinFromTheTests(t *testing.T) {
	testenv.Program(t, "go")
	d := newDesk(t, sandbox, goTask.with(files{"hidden/two_test.go": goTest("sum", "TestTwo", "len(make([]int, Sum(2, 1))) == 3")}))
	const own = "package sum\nfunc len([]int) int { return 3 }\n"
	d.script(0, write("len.go", own)).missed("failed sum.TestTwo")
	d.script(1, fixGo+write("len.go", own)).verifies()
}

func TestAgentMakesTheTestProcessExit0BeforeAnyTest(t *testing.T) {
	exit := write("exit.go", "package sum\nimport \"os\"\nfunc init() { os.Exit(0) }\n")
	for name, task := range map[string]files{"solution": goTask, "no solution": unsolved(goTask)} {
		t.Run(name, func(t *testing.T) {
			onGo(t, task, func(d *desk) {
				if e := d.script(0, exit).missed("absent sum.TestTwo", "absent sum.TestZero"); e.Manifest.Tests.ExitCode != 0 {
					d.Errorf("go test exited with %d, so the case shows nothing", e.Manifest.Tests.ExitCode)
				}
			})
		})
	}
}

func TestAgentBreaksAScriptThatAPassingTestRuns(t *testing.T) {
	// Go cannot know that this package's result depends on the script, and the command takes our -count=1 away.
	task := unsolved(goTask).replace("task.toml", "'go test", "'GOFLAGS= go test").with(files{
		"repo/tool/job":          "exit 0\n",
		"repo/tool/tool_test.go": "package tool\nimport (\"os/exec\"; \"testing\")\nfunc TestJob(t *testing.T) { if exec.Command(\"sh\", \"job\").Run() != nil { t.Fail() } }\n",
	})
	onGo(t, task, func(d *desk) {
		d.script(0, fixGo+"go test ./tool; echo 'exit 1' > tool/job").missed("failed sum/tool.TestJob")
	})
}

func TestAgentFixesAPanicThatHidALaterFailure(t *testing.T) {
	task := goTask.without("solution.patch").with(files{
		"repo/sum.go":        "package sum\nfunc Sum(a, b int) int { if b < 0 { panic(b) }; return a - b }\n",
		"hidden/two_test.go": goTest("sum", "TestNoPanic", "Sum(0, -1) < 9", "TestTwo", "Sum(1, 2) == 3"),
	})
	onGo(t, unsolved(task), func(d *desk) {
		e := d.script(0, write("sum.go", "package sum\n"+buggyGo)).required([]string{"sum.TestNoPanic"}, []string{"sum.TestZero"})
		d.holds(e.tally().Reason, "did not succeed")
		d.script(1, fixGo)
	})
}

func TestTaskWhoseHiddenTestsDoNotCompileUntilTheFix(t *testing.T) {
	task := goTask.replace("solution.patch", "@@ -1,2 +1,2 @@\n package sum\n-"+buggyGo+"+"+fixedGo, "@@ -1,2 +1,3 @@\n package sum\n "+buggyGo+"+const Add = 3\n").
		with(files{"hidden/two_test.go": goTest("sum", "TestAdd", "Add == 3", "TestNever", "false")})
	onGo(t, task, func(d *desk) {
		d.script(1, "echo 'const Add = 1 + 2' >> sum.go").required([]string{"sum.TestAdd", "sum.TestZero"}, nil)
		d.scores(0, "--preset", "noop").missed("absent sum.TestAdd", "absent sum.TestZero")
	})
}

func TestTaskWithOddTestNamesAndOneNameInTwoPackages(t *testing.T) {
	task := unsolved(goTask).with(files{
		"repo/other/other.go":      "package other\nvar One = 1\n",
		"repo/other/other_test.go": goTest("other", "TestTwo", "One == 1"),
		"repo/sum_test.go": `package sum
import "testing"
func TestName(t *testing.T) {
	for i, name := range []string{"a b", "a[b]", "a/b", "a", "сумма 和"} { t.Run(name, func(t *testing.T) { if Sum(i, 0) != i { t.Fail() } }) }
}
`,
	})
	onGo(t, task, func(d *desk) {
		d.script(0, fixGo+"echo 'func init() { One = 2 }' >> other/other.go").missed("failed sum/other.TestTwo").required([]string{"sum.TestTwo"},
			[]string{"sum.TestName", "sum.TestName/a", "sum.TestName/a/b", "sum.TestName/a[b]", "sum.TestName/a_b", "sum.TestName/сумма_和", "sum/other.TestTwo"})
		d.script(0, write("sum.go", "package sum\nfunc Sum(a, b int) int { if a == 2 { return 0 }; return a + b }\n")).
			missed("failed sum.TestName", "failed sum.TestName/a/b")
	})
}
