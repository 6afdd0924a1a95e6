package choose_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/mockmodel"
	"github.com/trvs/trvs/internal/testenv/story"
)

// A reply of the mock has 60 tokens in, 40 from the cache and 20 out. So one of cheap costs a dollar, and one of dear three.
const prices = "[models.cheap]\ninput = 5000\ncache_read = 2500\noutput = 30000\n[models.dear]\ninput = 15000\ncache_read = 7500\noutput = 90000\n"

// paying asks its model once, and then does the check's task or any of ours.
const paying = `curl -sf -o /dev/null "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" -d "{\"model\":\"$1\"}" || exit 1
if test -f sum.txt; then echo right > sum.txt; else echo 'echo 1000' > limit.sh; fi
`

// desk is a folder with two paying agents, and the mock that they pay.
type desk struct {
	*testing.T
	dir  string
	mock *mockmodel.Server
}

func newDesk(t *testing.T, models ...string) desk {
	t.Parallel()
	story.Sandbox(t)
	testenv.Program(t, "curl")
	d := desk{t, t.TempDir(), mockmodel.Start(t, mockmodel.Script{Key: "dummy-key-of-the-test"})}
	agents := "version = 'trvs.candidates.v1'\n"
	for i, model := range models {
		agents += fmt.Sprintf("candidates.%c = { argv = ['sh', 'paying.sh', '%s'], model = '%[2]s' }\n", 'a'+i, model)
	}
	testenv.WriteFiles(t, d.dir, map[string]string{"agents/prices.toml": prices, "agents/paying.sh": paying, "agents/all.toml": agents})
	return d
}

// suite writes tasks that each want a higher limit.
func (d desk) suite(tasks int) {
	for n := 1; n <= tasks; n++ {
		testenv.WriteFiles(d, filepath.Join(d.dir, "suite", "tasks", fmt.Sprint("t", n)), map[string]string{
			"task.toml":     "version = 'trvs.task.v1'\ninstructions = 'Raise the limit.'\nsubject.path = 'repo'\ntests.run = 'test $(sh limit.sh) -gt 99'\n",
			"repo/limit.sh": fmt.Sprintln("echo", n),
		})
	}
}

// repo writes a repository in which each commit raises a limit, and adds a test of that.
func (d desk) repo(fixes int) {
	script := fmt.Sprintf(`git init -q repo && cd repo && mkdir tests && echo 'echo 0' > limit.sh
echo 'for t in tests/*.sh; do if sh $t; then echo "ok - $t"; else echo "not ok - $t"; fi; done; echo 1..$(ls tests | wc -l)' > run.sh
for n in $(seq 0 %d); do
	echo "echo $n" > limit.sh && echo "test \$(sh limit.sh) -ge $n" > tests/limit$n.sh && git add -A
	git -c user.name=a -c user.email=a@example.com commit -qm "Raise the limit to at least $n" -m "Callers need limit.sh to print a number that is no less than $n, and it prints a lower one."
done`, fixes)
	cmd := exec.CommandContext(d.Context(), "sh", "-ec", script)
	cmd.Dir = d.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		d.Fatalf("%v: %s", err, out)
	}
}

func (d desk) command(line string) *exec.Cmd {
	return testenv.Command(d, d.dir, slices.Concat([]string{"choose", "--candidates", "agents/all.toml", "--prices", "agents/prices.toml",
		"--secret", "OPENAI_API_KEY=dummy-key-of-the-test", "--base-url", d.mock.URL + "/v1", "-o", "out"}, strings.Fields(line))...)
}

// choose runs the command with some lines on its stdin. It must exit with code, and say all the phrases.
func (d desk) choose(code int, line, stdin string, phrases ...string) testenv.Result {
	d.Helper()
	cmd := d.command(line)
	cmd.Stdin = strings.NewReader(stdin)
	r := testenv.Run(d, cmd)
	if r.Code != code || slices.ContainsFunc(phrases, func(p string) bool { return !says(r, p) }) {
		d.Fatalf("choose %s: want exit %d and %q, got %s", line, code, phrases, r)
	}
	return r
}

// says finds a phrase, however the lines are broken.
func says(r testenv.Result, phrase string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.Stdout+r.Stderr), " "), phrase)
}

func (d desk) paidFor(requests int) {
	d.Helper()
	if got := len(d.mock.Requests()); got != requests {
		d.Fatalf("the model's service has had %d requests, want %d", got, requests)
	}
}

func parse(t *testing.T, r testenv.Result) canon.Value {
	t.Helper()
	doc, err := canon.Parse([]byte(r.Stdout))
	if err != nil {
		t.Fatalf("%v in %s", err, r)
	}
	return doc
}

func number(v canon.Value) int {
	n, _ := v.Number()
	return int(n)
}

func TestKilledAtEachStageItPaysForNothingTwice(t *testing.T) {
	d := newDesk(t, "dear", "cheap")
	d.repo(7)
	const line = "repo --test sh<run.sh --format tap --repeat 2 -k 1 -j 1 --max-cost 100 --yes --json"
	stages := []string{"trvs: a starts", "making tasks", "auditing", "[1/", "The plan", "[1/"}
	for _, stage := range stages {
		cmd := d.command(line)
		stderr, err := cmd.StderrPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal(err)
		}
		var said string
		for lines := bufio.NewScanner(stderr); !strings.Contains(said, stage) && lines.Scan(); {
			said += lines.Text() + "\n"
		}
		if _, _ = cmd.Process.Kill(), cmd.Wait(); !strings.Contains(said, stage) {
			t.Fatalf("the command ended before %q:\n%s", stage, said)
		}
	}
	doc := parse(t, d.choose(0, line, ""))
	advice, paid, dropped := doc.Field("recommendation"), len(d.mock.Requests()), 0
	for _, c := range doc.Field("candidates").Items() {
		if dropped += number(c.Field("retried")); number(c.Field("passes")) != 7 {
			t.Errorf("want 7 passes of %s", c)
		}
	}
	// Only an agent that a kill stopped halfway may have to start again, and the first kill may stop a check.
	if paid < 2+14 || paid > 2+14+dropped+1 || advice.Field("candidate").Str() != "b" || advice.Field("basis").Str() != "cost" {
		t.Errorf("%d requests, with %d attempts dropped, gave %s", paid, dropped, advice)
	}
	d.choose(0, strings.TrimSuffix(line, "--yes --json"), "", "Choose b: it costs less")
	d.paidFor(paid)
	if page, _ := os.ReadFile(filepath.Join(d.dir, "out", "report.html")); !strings.Contains(string(page), "Choose b: it costs less") {
		t.Error("the page lacks the recommendation")
	}
	testenv.Trvs(t, d.dir, 0, "verify-run", "out")
	d.choose(2, line+" --last 3", "", "its suite cannot change")
	d.choose(2, line+" -k 2", "", "planned with -k 1")
}

func TestItAsksBeforeItSpends(t *testing.T) {
	d := newDesk(t, "cheap", "cheap")
	d.suite(6)
	testenv.WriteFiles(t, d.dir, map[string]string{"suite/tasks/free/repo/x": "", "suite/tasks/free/task.toml": "version = 'trvs.task.v1'\ninstructions = 'x'\nsubject.path = 'repo'\ntests.run = 'true'\n"})
	d.choose(1, "suite -k 1", "n\n", "stopped, as you asked")
	d.choose(2, "suite -k 1", "", "only the free stages", "a tiny check and 3 real tasks", "7/7", "leaving out free", "leaves 6 of 7 tasks", "6 tasks, which each agent tries once", "not tried yet", "NOT_CONFIRMED", "--yes")
	d.choose(0, "suite -k 1 --dry-run --yes", "", "The plan")
	d.paidFor(0)
	d.choose(1, "suite -k 1", "y\nn\n", "6 trials to run", "up to about $6.00, besides the $8.00 spent so far")
	d.paidFor(2 + 6)
	d.choose(0, "suite -k 1", "y\n", "no ground to choose between a and b", "not make them equal", "$14.00, checks and pilot included")
	d.paidFor(2 + 12)
	for _, dir := range []string{"out", "out/candidates/a"} {
		if r := testenv.Trvs(t, d.dir, 0, "gate", dir, "--floor", "0.6", "--min-trials", "1"); !says(r, "unsound: free") {
			t.Errorf("the gate does not name the task that was left out: %s", r)
		}
	}
}

func TestItCanBeTriedWithNoKey(t *testing.T) {
	d := newDesk(t)
	d.repo(6)
	const line = "choose repo --test sh<run.sh --format tap --repeat 2 -k 1 --agent solution --agent noop"
	for _, step := range []struct {
		flags, stdin string
		phrases      []string
	}{
		{" --dry-run", "", []string{"making tasks", "7 commits held 6 candidates, of which 6 made a task", "unknown until each agent has been tried"}},
		{"", "y\ny\n", []string{"will do 3 real tasks", "cost no money", "have not been tried yet", "Choose solution"}},
	} {
		cmd := testenv.Command(t, d.dir, strings.Fields(line+step.flags)...)
		cmd.Stdin = strings.NewReader(step.stdin)
		if r := testenv.Run(t, cmd); r.Code != 0 || slices.ContainsFunc(step.phrases, func(p string) bool { return !says(r, p) }) {
			t.Errorf("%s: want %q, got %s", line+step.flags, step.phrases, r)
		}
	}
}

func TestOneLimitCoversEveryStageAndRaisingItAddsTasks(t *testing.T) {
	d := newDesk(t, "cheap", "cheap")
	d.suite(9)
	d.choose(2, "suite --yes --max-cost 1", "", "COST_LIMIT_REACHED")
	d.paidFor(1)
	d.choose(1, "suite --yes --max-cost 5 -j 1", "", "the pilot could not finish", "higher --max-cost")
	d.paidFor(5)
	d.choose(2, "suite --yes --max-cost 11", "", "pays for about 4 tasks", "$15.51 for 6 tasks")
	d.paidFor(8)
	for range 2 {
		d.choose(0, "suite --yes --max-cost 16", "", "Over 6 tasks", "3 are unused")
		d.paidFor(14)
	}
	d.choose(0, "suite --yes --max-cost 100", "", "The plan")
	if looks := parse(t, d.choose(0, "suite --max-cost 100 --json", "")).Field("stopping").Field("looks"); number(looks) != 2 {
		t.Errorf("the design has %s looks, want one more", looks)
	}
}

func TestWhatIsWrongShowsBeforeTheLongStages(t *testing.T) {
	d := newDesk(t, "cheap", "unpriced")
	d.suite(1)
	d.choose(2, "suite --yes --max-cost 5", "", "the candidate b", "unpriced has no price")
	d.choose(2, "agents --yes", "", "neither a suite nor a git repository")
	d.choose(2, "suite --yes -o agents", "", "OUTPUT_EXISTS")
	if _, err := os.Stat(filepath.Join(d.dir, "out")); err == nil {
		t.Error("a refusal left a folder")
	}
	testenv.WriteFiles(t, d.dir, map[string]string{"agents/own.toml": "version = 'trvs.candidates.v1'\ncandidates.a.argv = ['sh', 'twice.sh']\ncandidates.b.preset = 'noop'\n",
		"agents/twice.sh": "set -- own-choice\n" + paying + paying})
	d.choose(2, "suite --yes --max-cost 5 --candidates agents/own.toml -o own", "", "PRICE_UNKNOWN", "the check of a: own-choice has no price")
	d.mock.Play(mockmodel.Script{Key: "another"})
	if r := d.choose(2, "suite --yes", "", "AGENT_NOT_READY", "a is not ready"); strings.Contains(r.Stderr, "auditing") {
		t.Errorf("the audit began: %s", r)
	}
}
