package swelog

import (
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// This file has the parsers of SWE-bench Verified and Lite.

func pytest(r *results) func(string) {
	return func(line string) { summaryLine(r, line, strings.Clone) }
}

func pytestOptions(r *results) func(string) {
	return func(line string) { summaryLine(r, line, shortenPath) }
}

func matplotlib(r *results) func(string) {
	buttons := strings.NewReplacer("MouseButton.LEFT", "1", "MouseButton.RIGHT", "3")
	return func(line string) { summaryLine(r, line, buttons.Replace) }
}

func hasStatus(line string, has func(s, affix string) bool) bool {
	return has(line, passed) || has(line, failed) || has(line, skipped) || has(line, errored) || has(line, xfail)
}

// countsSkips tells pytest's "SKIPPED [2] file:line: reason", which names no test.
func countsSkips(words []string) bool {
	count, opens := strings.CutPrefix(words[1], "[")
	count, closes := strings.CutSuffix(count, "]")
	return words[0] == skipped && opens && closes && count != "" && strings.Trim(count, "0123456789") == ""
}

// summaryLine reads a line of pytest -rA. The id ends at its first space.
func summaryLine(r *results, line string, rename func(string) string) {
	if !hasStatus(line, strings.HasPrefix) {
		return
	}
	if strings.HasPrefix(line, failed) {
		line = strings.ReplaceAll(line, " - ", " ")
	}
	if words := strings.Fields(line); len(words) > 1 && !countsSkips(words) {
		r.set(rename(words[1]), words[0])
	}
}

// shortenPath cuts a parameter that is an absolute path to its last part, and drops what follows the brackets.
func shortenPath(id string) string {
	from, to := strings.Index(id, "["), strings.LastIndex(id, "]")
	if from < 0 || to < from {
		return id
	}
	option := id[from+1 : to]
	if strings.HasPrefix(option, "/") && !strings.HasPrefix(option, "//") && !strings.Contains(option, "*") {
		option = option[strings.LastIndex(option, "/"):]
	}
	return id[:from+1] + option + "]"
}

var colour = text.Regexp(`\[\d+m|[\x01-\x1f]`)

// wholeIDLine reads pytest's lines with or without colour, the status first or last, and keeps an id's spaces.
func wholeIDLine(r *results, line string) {
	line = colour().ReplaceAllString(line, "")
	if strings.HasPrefix(line, failed) {
		line, _, _ = strings.Cut(line, " - ")
	}
	switch words := strings.Fields(line); {
	case len(words) < 2:
	case hasStatus(line, strings.HasPrefix):
		if !countsSkips(words) {
			r.set(strings.Join(words[1:], " "), words[0])
		}
	case hasStatus(line, strings.HasSuffix):
		r.set(strings.Join(words[:len(words)-1], " "), words[len(words)-1])
	}
}

func seabornLine(r *results, line string) {
	switch words := strings.Fields(line); {
	case len(words) < 2:
	case strings.HasPrefix(line, failed):
		r.set(words[1], failed)
	case strings.Contains(line, " "+passed+" "):
		if words[1] == passed {
			r.set(words[0], passed)
		}
	case strings.HasPrefix(line, passed):
		r.set(words[1], passed)
	}
}

// sympyLine reads bin/test --verbose. The heading of a failure names it a second time, with its file.
func sympyLine(r *results, line string) {
	if from, to := strings.Index(line, " "), strings.LastIndex(line, " "); from < to && strings.Contains(line[from:to], ".py:") {
		r.set(line[from+1:to], failed)
	}
	if line = strings.TrimSpace(line); !strings.HasPrefix(line, "test_") {
		return
	}
	if status := (words{"ok": passed, "F": failed, "E": errored})[line[strings.LastIndex(line, " ")+1:]]; status != "" {
		r.set(strings.Fields(line)[0], status)
	}
}

// django reads runtests.py --verbosity 2. Where a test has a docstring, that line is its id.
type django struct {
	*results
	// waiting is the last test that began. What it prints may push its "ok" onto a later line.
	waiting string
	// banner is a test whose line the runner's own greeting broke into, and silenced says that the greeting has just ended.
	banner   string
	silenced bool
}

func (d *django) line(line string) {
	const dots, versionTest = " ... ", "--version is equivalent to version"
	if d.banner != "" && d.silenced && line == "ok" {
		d.set(d.banner, passed)
		d.banner = ""
	}
	line = strings.TrimSpace(line)
	d.silenced = strings.HasSuffix(line, " silenced).")
	if strings.Contains(line, versionTest) {
		d.set(versionTest, passed)
	}
	if id, rest, began := strings.Cut(line, dots); began {
		if d.waiting = id; strings.HasPrefix(rest, "Testing against Django installed in ") {
			d.banner = id
		}
	}
	for _, word := range []string{"ok", "OK", " OK"} {
		if id, ok := strings.CutSuffix(line, dots+word); ok {
			if strings.HasPrefix(id, "Applying sites.0002_alter_domain_unique...test_no_migrations") {
				_, id, _ = strings.Cut(id, "...")
			}
			d.set(id, passed)
		}
	}
	if id, _, ok := strings.Cut(line, dots+"skipped"); ok {
		d.set(id, skipped)
	}
	d.failure(line, "FAIL", failed)
	d.failure(line, "ERROR", errored)
	if strings.HasPrefix(line, "ok") && d.waiting != "" {
		d.set(d.waiting, passed)
	}
}

func (d *django) failure(line, word, status string) {
	if id, _, _ := strings.Cut(line, " ... "+word); strings.HasSuffix(line, " ... "+word) {
		d.set(id, status)
	}
	if words := strings.Fields(line); strings.HasPrefix(line, word+":") && len(words) > 1 {
		d.set(words[1], status)
	}
}
