package serve_test

import (
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/trvs/trvs/internal/testenv"
)

func TestACommandWaitsForTestsThatSharePortsAtNoCostToItsTime(t *testing.T) {
	dir, port := newSuite(t, nil), testenv.NewSharedPort(t)
	for name, more := range map[string]string{
		"tested": "tests = {network = 'unrestricted', run = '''test -e answer && " + port.Visit + " && sleep 5'''}\n",
		"waits":  "agent = {network = 'unrestricted', timeout = '6s'}\ntests.run = 'test -e answer'\n",
	} {
		testenv.WriteFiles(t, dir, map[string]string{
			"Sums/tasks/" + name + "/repo/" + name: "",
			"Sums/tasks/" + name + "/task.toml":    "version = 'trvs.task.v1'\ninstructions = 'Answer.'\nsubject.path = 'repo'\n" + more,
		})
	}
	s := start(t, dir)
	tested := s.open("tested")
	s.call(tested, "run_command", "command", "touch answer")
	var judging sync.WaitGroup
	defer judging.Wait()
	judging.Go(func() { _, _ = s.try(t.Context(), "POST", tested+"/call_tool", submission()) })
	for deadline := time.Now().Add(time.Minute); port.MostAtOnce() == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the tests never began")
		}
	}
	waits := s.open("waits")
	s.call(waits, "run_command", "command", port.Visit+"; touch answer")
	equal(t, "visitors at the port at once", port.MostAtOnce(), 1)
	s.do(200, "POST", waits+"/call_tool", submission())
	equal(t, "the ending", s.scored("waits", 1).Ending, "submitted")
	equal(t, "passed", s.scored("waits", 1).Passed, true)
}

func TestAPackagesTestsTakeTurnsAtPorts(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), testenv.NewSharedPort(t)
	testenv.RepairPackage(t, dir, port.Visit)
	s := startWith(t, dir, nil, "package", "--ors", "--split", "all")
	task := regexp.MustCompile(`task-[0-9a-f]{64}`).FindString(s.do(200, "GET", "/ors/v1/tasks", "").body)
	body := `{"tool": "submit_candidate", "arguments": {"submission_version": "traaviis.remote-submission.v1",
		"finding": {"summary": "Two.", "citations": []}, "patch": ` + strconv.Quote(testenv.RepairPatch) + `}}`
	var judging sync.WaitGroup
	for _, session := range []string{s.open(task), s.open(task)} {
		judging.Go(func() { _, _ = s.try(t.Context(), "POST", session+"/call_tool", body) })
	}
	judging.Wait()
	equal(t, "visitors at the port at once", port.MostAtOnce(), 1)
	equal(t, "scored trials", s.stop().Evaluate().Trials, 2)
}
