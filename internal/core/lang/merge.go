package lang

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/trvs/trvs/internal/core/text"
)

// keepBoth has git keep the agent's lines and the commit's, each whole, where both add some in one place.
// Margins and line ends go first: they mean nothing in these files, and a formatter changes them all.
func keepBoth(file, before, merged string) string {
	filter := func(command, files string) string {
		return "for f in " + files + `; do text=$(` + command + ` <"$f") && printf '%s\n' "$text" >"$f"; done`
	}
	all := text.Shell(file, before, merged)
	command := filter(`sed 's/^[[:space:]]*//; s/[[:space:]]*$//'`, all) + "; git merge-file --diff3 --union " + all
	if path.Ext(file) == ".toml" { // which refuses a key that both have added
		command += " && " + filter(`awk -F '[ =]' '/^\[/ { table = $0 } !/^[A-Za-z0-9_.-]+ *=.*[]}"]$/ || !seen[table, $1]++'`, text.Shell(file))
	}
	return "{ " + command + "; }"
}

// merge has the test command bring a part of the commit into the build files that match glob, which the agent may edit too.
// That part is the runs of changed lines that match forTests, and join gives the command that brings it in.
// A file that holds the word done is left as it is.
func (p *TestPlan) merge(c Change, glob string, forTests *regexp.Regexp, join func(file, before, merged string) string, done string) {
	script := ""
	for _, file := range c.Source {
		if !doublestar.MatchUnvalidated(glob, file) || !c.Before.Has(file) || !c.After.Has(file) {
			continue
		}
		before, saved := c.Before.Read(file), path.Join(own, file)
		tests := withChanges(before, c.After.Read(file), forTests.MatchString)
		if tests == before {
			continue
		}
		if p.Files[saved+".before"], p.Files[saved+".merged"] = before, tests; done != "" {
			script += "grep -qwF -e " + text.Shell(done, operand(file)) + " || "
		}
		script += join(operand(file), saved+".before", saved+".merged") + "\n"
	}
	if script != "" {
		p.addMerge(script)
	}
}

func (p *TestPlan) addMerge(commands string) {
	const script = own + "/merge.sh"
	p.Files[script] = cmp.Or(p.Files[script], "# Adds what the task's tests need to files that the agent may have edited.\n") + commands
	// The script is absent only where the agent's build cache is warmed.
	p.Prepare = "test ! -f " + script + " || sh " + script
}

// withChanges returns before with those runs of changed lines for which keep holds.
func withChanges(before, after string, keep func(lines string) bool) string {
	old := slices.Collect(strings.Lines(strings.TrimSuffix(before, "\n") + "\n"))
	var out, removed, added []string
	at := 0
	flush := func() {
		if keep(strings.Join(slices.Concat(removed, added), "")) {
			out = append(out, added...)
		} else {
			out = append(out, removed...)
		}
		removed, added = nil, nil
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(strings.Join(old, "")), "b", []byte(strings.TrimSuffix(after, "\n")+"\n"))), "+++ b\n")
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '-':
			removed, at = append(removed, line[1:]), at+1
		case '+':
			added = append(added, line[1:])
		case ' ':
			flush()
			out, at = append(out, line[1:]), at+1
		case '@':
			flush()
			start := 0
			_, _ = fmt.Sscanf(line, "@@ -%d", &start) // diff wrote it
			for ; at < start-1; at++ {
				out = append(out, old[at])
			}
		}
	}
	flush()
	if result := strings.Join(append(out, old[at:]...), ""); result != strings.Join(old, "") {
		return result
	}
	return before
}
