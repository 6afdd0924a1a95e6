// Package manual_test runs the commands of the README and the tutorial, as the pages have them.
// The agents are the real programs, and their model is a mock.
package manual_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/mockmodel"
	"github.com/trvs/trvs/internal/testenv/story"
)

// history makes a repository with one fix, in a language that mining knows.
const history = `git init -q your-repository && cd your-repository && mkdir test
commit() { git add -A && git -c user.name=a -c user.email=a@example.com commit -q "$@"; }
echo '{"name": "sums", "scripts": {"test": "node --test"}}' > package.json
echo 'exports.sum = (a, b) => a - b;' > sum.js
commit -m Start
sed -i 's/ - / + /' sum.js
cat > test/sum.test.js <<'END'
const test = require('node:test');
const assert = require('node:assert');
const { sum } = require('../sum.js');
test('adds', () => { assert.strictEqual(sum(2, 3), 5); });
END
commit -m 'sum returns the wrong total' -m 'Calling sum with 2 and 3 returns -1, and callers expect it to return 5.'`

// solve does the task of that repository, or the one with which an agent is checked.
const solve = "if test -f sum.js; then sed -i 's/ - / + /' sum.js; else echo right > sum.txt; fi"

// A reader types what a page says, and remembers what each command printed.
type reader struct {
	*testing.T
	page, tmp, dir string
	path           string // goes before the rest of PATH
	env            []string
	printed        map[string]string // by command line
}

func newReader(t *testing.T, page string) *reader {
	t.Parallel()
	story.Sandbox(t)
	r := &reader{T: t, page: read(t, page), tmp: t.TempDir(), dir: testenv.Checkout(), printed: map[string]string{}}
	mock := mockmodel.Start(t, mockmodel.Script{Commands: []string{solve}})
	r.path = filepath.Join(r.tmp, "bin")
	r.env = append(os.Environ(), "TRVS_HOME="+testenv.Home(t), "GOBIN="+r.path, "CGO_ENABLED=0", "GIT_CONFIG_GLOBAL=/dev/null",
		"OPENAI_BASE_URL="+mock.URL+"/v1", "ANTHROPIC_BASE_URL="+mock.URL, "OPENAI_API_KEY=dummy-key", "ANTHROPIC_API_KEY=dummy-key")
	return r
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Checkout(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// blocks returns the page's code blocks in a language.
func (r *reader) blocks(language string) (all []string) {
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(r.page, -1) {
		all = append(all, m[1])
	}
	return all
}

// typeAll types each line of each block of shell. All must succeed.
func (r *reader) typeAll() {
	for line := range strings.Lines(strings.Join(r.blocks("sh"), "")) {
		line, _, _ = strings.Cut(line, " #")
		line = strings.TrimSpace(line)
		switch {
		case line == "cd /path/to/your-repository":
			r.enterRepository()
		case strings.HasPrefix(line, "export "):
			r.env = append(r.env, strings.TrimPrefix(line, "export "))
		case strings.HasPrefix(line, "go test "):
			// It would run this test again. CI is what runs it.
			if !strings.Contains(read(r.T, ".ci/run"), " "+line+"\n") {
				r.Errorf(".ci/run does not run %s", line)
			}
		case strings.HasPrefix(line, "trvs view "):
			r.printed[line] = r.browse(line)
		default:
			r.printed[line] = r.run(line)
		}
	}
}

// enterRepository is also when the agents come on PATH, so that a machine without them has run all before it.
func (r *reader) enterRepository() {
	testenv.AgentPath(r, "claude")
	r.path += ":" + testenv.AgentPath(r, "codex")
	r.dir, r.env = r.tmp, append(r.env, "XDG_CONFIG_HOME="+r.tmp)
	r.run("set -e; " + history)
	r.dir = filepath.Join(r.tmp, "your-repository")
}

func (r *reader) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env, cmd.Stdin = r.dir, append(r.env, "PATH="+r.path+":"+os.Getenv("PATH")), strings.NewReader("y\ny\n")
	return cmd
}

func (r *reader) run(line string) string {
	r.Helper()
	result := testenv.Run(r, r.command(line))
	if result.Code != 0 {
		r.Fatalf("%s: %s", line, result)
	}
	return result.Stdout + result.Stderr
}

// browse starts a viewer, returns its page, and presses Ctrl-C.
func (r *reader) browse(line string) string {
	cmd := r.command("exec " + line)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		r.Fatalf("%s cannot start: %v", line, err)
	}
	address, _ := bufio.NewReader(out).ReadString('\n')
	reply, err := http.Get(strings.TrimSpace(address))
	if err != nil {
		r.Fatalf("%s printed %q: %v", line, address, err)
	}
	defer reply.Body.Close()
	page, _ := io.ReadAll(reply.Body)
	if _ = cmd.Process.Signal(os.Interrupt); cmd.Wait() != nil || reply.StatusCode != http.StatusOK {
		r.Errorf("%s answered %s, and ended with %s", line, reply.Status, cmd.ProcessState)
	}
	return string(page)
}

var times = regexp.MustCompile(`\b[\d.]+m?s\b`)

func plain(text string) string {
	return strings.Join(strings.Fields(times.ReplaceAllString(text, "TIME")), " ")
}

// saw checks that a command which starts with prefix has printed the phrases, but for times and spacing.
func (r *reader) saw(prefix string, phrases ...string) {
	r.Helper()
	var all string
	for line, text := range r.printed {
		if strings.HasPrefix(line, prefix) {
			all += text
		}
	}
	for _, phrase := range phrases {
		if !strings.Contains(plain(all), plain(phrase)) {
			r.Errorf("%s: want %q, got:\n%s", prefix, phrase, all)
		}
	}
}

func TestReadme(t *testing.T) {
	r := newReader(t, "README.md")
	r.env = append(r.env, "TMPDIR="+r.tmp) // where the demo leaves its files
	const demo = "go run ./cmd/trvs demo"
	// This is checked even if the test is then skipped for lack of the agents.
	defer func() {
		r.saw(demo, "3 of 3 required tests passed control held", "put back sum_test.go", "cause tests_failed reward 0",
			"closed, with reward 1", "receipt.json was changed", "The plan", r.blocks("text")[0], "Try next")
		if out := r.printed[demo]; strings.Contains(out, "trusted-local") || strings.Contains(out, "\x1b") {
			t.Errorf("want the demo in the sandbox and in plain text, got:\n%s", out)
		}
	}()
	r.typeAll()
	r.saw("trvs choose", "codex starts, reaches its model, edits a file, is priced", "the tasks are too few", "claude passed 100% and codex 100%", "trvs-choice/report.html")
}

func TestTutorial(t *testing.T) {
	r := newReader(t, "docs/tutorial.md")
	r.path = filepath.Dir(testenv.Binary(t))
	r.typeAll()
	r.saw("trvs doctor", "This machine is ready", "edits")
	r.saw("trvs mine", "1 candidate, 1 kept (1 new)")
	r.saw("trvs audit", "1 of 1 task")
	r.saw("trvs choose", "The plan", "claude passed 100% and codex-gpt-5 100%", "no ground to choose", "choice/report.html")
	r.saw("trvs view", "<title>")
	r.saw("trvs verify-run", "closed")
	texts := r.blocks("text")
	if answer := texts[len(texts)-1]; !strings.Contains(read(t, "README.md"), answer) {
		t.Errorf("the README, whose output is checked against the demo, lacks this:\n%s", answer)
	}
}
