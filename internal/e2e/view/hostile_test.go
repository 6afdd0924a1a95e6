package view_test

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trvs/trvs/internal/testenv"
)

// planted is markup, script, a terminal's escapes and a change of direction, signed with where it was put.
// It can be a file's name; closers cannot.
func planted(where string) string {
	return where + "<img src=x onerror=window.ran=1><script>window.ran=1<!--\x1b[31m\x1b]0;t\x07\u202egpj.'"
}

const closers = `"</script></style></textarea></title><svg onload=window.ran=1><a href="javascript:window.ran=1">`

// spelt is what the page must show of planted.
func spelt(where string) string {
	return strings.NewReplacer("\x1b", `\x1b`, "\x07", `\x07`, "\u202e", `\u202e`).Replace(planted(where))
}

// hostile returns a file with each @where@ planted, escaped for a string of JSON or TOML if quoted is set.
func hostile(template string, quoted bool) string {
	parts := strings.Split(template, "@")
	for i := 1; i < len(parts); i += 2 {
		if parts[i] = planted(parts[i]) + closers; quoted {
			data, _ := json.Marshal(parts[i])
			parts[i] = string(data[1 : len(data)-1])
		}
	}
	return strings.Join(parts, "")
}

// The name of a task is a folder's, and has what an address must escape.
var codeTask = planted("task") + " #?%"

// hostileRuns makes three runs of a coding task, a behaviour task, a blocked task and a broken one.
func hostileRuns(t *testing.T) string {
	t.Helper()
	const version = "version = 'trvs.task.v1'\n"
	dir, code := t.TempDir(), "suite/tasks/"+codeTask
	testenv.WriteFiles(t, dir, map[string]string{
		"suite/suite.toml": hostile("version = 'trvs.suite.v1'\n[gate]\nfloor = 0.5\nfamily = { \"@family@\" = 0.5 }\n", true),
		code + "/task.toml": version + hostile(`instructions = "@instructions@"
family = "@family@"
subject.path = "repo"
tests = { run = ["sh", "test.sh", "@command@"], format = "tap", hidden = "hidden" }
reward = { weights = { tests = 0.8, citations = 0.2 }, caps = { tests = 0.1 } }
`, true),
		code + "/repo/answer":    hostile("@removed@\n", false),
		code + "/repo/test.sh":   "true\n",
		code + "/hidden/name":    planted("test"),
		code + "/hidden/noise":   hostile("# @testlog@\n", false),
		code + "/hidden/test.sh": `echo 1..2; cat noise; echo ok 1 - steady; grep -q 42 answer || printf 'not '; printf 'ok 2 - '; cat name; echo`,
		"suite/tasks/ask/task.toml": version + hostile(`instructions = "Ask."
tools.lookup = {}
tools.remove = { confirm = true }
[expect]
calls = [{ tool = "lookup" }]
never = ["remove"]
answer.contains = ["@expected@"]
`, true),
		"suite/tasks/blocked/task.toml": version + "instructions = 'Wait.'\nexpect.refusal = true\nneeds.tool = { kind = 'program', name = 'no-such-program' }\n",
		"suite/tasks/broken/task.toml":  version + "instructions = 'Wait.'\nexpect.refusal = true\nsubject.path = 'repo'\nsetup.run = 'cat noise; exit 3'\n",
		"suite/tasks/broken/repo/noise": hostile("@setuplog@\n", false),

		"agent.sh": `cat "$1"; cat "$2" >"$TRVS_RESULT"; cat "$3" >&2; test -f answer || exit 0
cp "$3" "$(cat "$4")"; echo exit >test.sh
if [ "$TRVS_TRIAL" -le "$SOLVES" ]; then echo 42 >answer; else echo 41 >answer; fi`,
		"name":   planted("path"),
		"noise":  hostile("@noise@\n", false),
		"result": hostile(`{"answer": "@answer@", "citations": [{"id": "@cited@", "quote": "@quote@"}]}`, true),
		"transcript": hostile(`{"schema_version": "ATIF-v1.8", "agent": {"name": "@program@", "version": "1"}, "steps": [
{"step_id": 1, "source": "user", "message": "@user@"},
{"step_id": 2, "source": "agent", "message": "@message@", "reasoning_content": "@reasoning@",
 "tool_calls": [{"tool_call_id": "a", "function_name": "@tool@", "arguments": {"@key@": "@argument@"}}, {"tool_call_id": "b", "function_name": "lookup", "arguments": {}}],
 "observation": {"results": [{"source_call_id": "a", "content": "@observed@"}]}}],
"final_metrics": {"total_prompt_tokens": 1200, "total_completion_tokens": 300}}`, true),
	})
	for name, solves := range map[string]string{"weak": "0", planted("run"): "1"} {
		testenv.Trvs(t, dir, 1, "eval", "suite", "-k", "2", "-o", name, "--runner", "trusted-local", "--env", "SOLVES="+solves, "--env", "NOTE="+planted("env"+solves),
			"--", "sh", "agent.sh", "transcript", "result", "noise", "name")
	}
	testenv.Trvs(t, dir, 1, "eval", "suite", "-o", "noop", "--runner", "trusted-local", "--preset", "noop")
	return dir
}

func fragment(parts ...string) string {
	for i := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(parts[i]), "+", "%20")
	}
	return "#/" + strings.Join(parts, "/")
}

// inert checks that nothing planted ran, became an element, or is on the page unseen, and that the page fits its window.
func (b *tab) inert() {
	b.Helper()
	if wrong := value[[]string](b, `Object.entries({
		'a script ran': window.ran,
		'there is markup': document.querySelector('body img, body style, iframe, [onload], [onerror], main script, a:not([href^="#/"])'),
		'a control character is not spelt out': /[\x00-\x08\x1b\u202e]/.test(document.title + [...document.querySelectorAll('body > :not(script)')].map((e) => e.outerHTML)),
		'it scrolls sideways': document.documentElement.scrollWidth > innerWidth,
	}).filter(([, found]) => found).map(([what]) => what)`); len(wrong) > 0 {
		b.Errorf("at %s: %q", value[string](b, "location.hash"), wrong)
	}
}

func TestEveryViewKeepsTextAsText(t *testing.T) {
	t.Parallel()
	var b *tab
	dir, evil := hostileRuns(t), planted("run")
	runs := []string{"weak", evil, "noop"}
	views := map[string]struct{ places, phrases []string }{
		"#/compare": {[]string{"run", "task"}, []string{"3 runs", "No detectable difference", "Pass rate against tokens", "Partial runs.", "Not compared", "SOLVES"}},
		fragment("run", evil): {[]string{"run", "task", "family"}, []string{
			"Partial run. 4 of 8 trials scored", "0 of 4 scored trials passed, over 2 tasks", "cannot judge", "⊘ blocked", "! unscored", "no-such-program"}},
		fragment("run", evil, codeTask):       {[]string{"task", "family", "test"}, []string{"Trial 2 ✕ failed 0", "1.5k unknown citations, tests failed"}},
		fragment("run", evil, "broken"):       {[]string{"setuplog"}, []string{"Not every trial could be scored."}},
		fragment("run", evil, "blocked", "1"): {nil, []string{"This task is blocked.", "TASK_BLOCKED"}},
		fragment("run", evil, codeTask, "1"): {
			[]string{"run", "task", "instructions", "command", "removed", "path", "noise", "test", "testlog", "program", "user", "message", "reasoning", "tool", "key", "argument", "observed"},
			[]string{"tests ✓ passed 2 of 2 required tests passed 0.8 0.8", "Reward 0.8", "not passing ✓ passed", "steady ✓ passed ✓ passed", "protected: the tests did not see this", "trvs verify-episode '"}},
		fragment("run", evil, codeTask, "2"): {[]string{"test"}, []string{"Since tests failed, the reward is at most 0.1.", "not passing ✕ failed"}},
		fragment("run", evil, "ask", "1"): {[]string{"expected", "answer", "cited", "quote", "tool", "key", "argument", "observed"},
			[]string{"2 of 3 met", "A call to lookup ✓ met", "No call to remove ✓ met", "But the answer lacks", "as the agent reports them"}},
		fragment("run", "noop", codeTask, "1"): {nil, []string{"The agent changed nothing."}},
		fragment("task", codeTask):             {[]string{"run", "task", "instructions", "removed", "path", "test"}, []string{"SOLVES=1", "What failed", "This task has no solution."}},
		fragment("task", "ask"):                {[]string{"answer"}, []string{`the answer lacks "expected<img src=x`}},
		fragment("task", "broken"):             {[]string{"setuplog"}, []string{"no score"}},
		fragment("run", planted("link")):       {[]string{"link"}, []string{"Nothing to show."}},
	}
	walk := func(url string) map[string]string {
		seen := map[string]string{}
		b = newTab(t)
		b.open(url)
		for _, link := range slices.Sorted(maps.Keys(views)) {
			b.visit(link)
			for _, place := range views[link].places {
				want := spelt(place)
				if place == "test" || place == "setuplog" { // colours are no part of a test's name, nor of an error
					want = strings.Replace(want, `\x1b[31m`, "", 1)
				}
				b.shows("main", want)
			}
			b.shows("main", views[link].phrases...)
			b.inert()
			seen[link] = b.text("main")
		}
		b.do(chromedp.EmulateViewport(380, 800))
		for link := range views {
			b.visit(link)
			b.inert()
		}
		b.keptTo(url)
		if got := value[string](b, `(() => { try { document.body.innerHTML = '<i>'; } catch (e) { return e.name; } return 'markup'; })()`); got != "TypeError" {
			t.Errorf("giving the page a string as HTML: %s", got)
		}
		return seen
	}

	served := walk(serve(t, dir, runs...))
	file := filepath.Join(dir, "out.html")
	testenv.Trvs(t, dir, 0, append([]string{"view", "--export", file}, runs...)...)
	if exported := walk("file://" + file); !maps.Equal(served, exported) {
		t.Errorf("the served and the exported page differ:\n%q\n%q", served, exported)
	}
	if data, err := os.ReadFile(file); err != nil || strings.Contains(string(data), dir) {
		t.Errorf("the export names the folder %s (%v)", dir, err)
	}

	// The command on the page is one that works.
	b.visit(fragment("run", "weak", codeTask, "1"))
	testenv.Trvs(t, dir, 0, append(strings.Fields(b.text(".command code"))[1:], "--runner", "trusted-local")...)
}
