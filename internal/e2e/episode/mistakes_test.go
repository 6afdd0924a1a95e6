package episode_test

import (
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestTaskWhoseTestScriptIsMissing(t *testing.T) {
	testenv.Program(t, "python3")
	running := func(command string) files {
		return unsolved(shellTask).replace("task.toml", "sh tests/run", command).replace("task.toml", "'tap'", "'exit-code'")
	}
	for _, command := range []string{"sh tset.sh", "sh ./tests/gone", "python3 test_gone.py"} {
		newDesk(t, local, running(command)).faults(sh(fix), "TESTS_CANNOT_START")
	}
	t.Run("and the agent is to write it", func(t *testing.T) {
		newDesk(t, local, running("python3 hello.py")).script(1, ": > hello.py")
		newDesk(t, local, running("sh hello.sh | grep -q hello")).script(1, "echo echo hello > hello.sh")
	})
}

func TestTaskWhoseReportIsNeverWritten(t *testing.T) {
	newDesk(t, local, shellTask.keys("tests.report = 'out.tap'")).faults(noop, "TESTS_NOT_FOUND", `writes "out.tap"`)
}

func TestASharedCloneHidesItsLenders(t *testing.T) {
	d := newDesk(t, sandbox, shellTask.replace("task.toml", "'repo'", "'../code/old'"))
	d.shell(`mkdir ../code; mv repo ../code/main; cd ../code; echo shown > note; cd main
git init -q; git add .; git commit -qm bug; git clone -q --shared --bare . ../between; git clone -q --shared ../between ../old
` + fix + `git commit -qam fix`)
	d.script(1, "cd "+d.path("code")+`; test "$(find . -type f)" = ./note; cd -; `+fix, "--mount", d.path("code"))
}

func TestAWorktreeHidesItsRepository(t *testing.T) {
	d := newDesk(t, sandbox, shellTask.replace("task.toml", "'repo'", "'../code/old'"))
	d.shell(`mkdir ../code; mv repo ../code/main; cd ../code; echo shown > note; cd main
git init -q; git add .; git commit -qm bug; git worktree add -q --detach ../old
` + fix + `git commit -qam fix; git worktree add -q --detach ../new`)
	d.script(1, "cd "+d.path("code")+`; test "$(find . -type f)" = ./note; cd -; `+fix, "--mount", d.path("code"))
}
