package swebench

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/swelog"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
)

// applyScript applies the patch on its input as SWE-bench does. It exits with 127 if that needs a program that is missing.
const applyScript = `command -v git >/dev/null || { echo 'git is missing' >&2; exit 127; }
file=$(mktemp) && cat >"$file" || exit 127
start_over() { git checkout -- .; git clean -fd; }
git apply --verbose "$file" && exit 0
start_over
git apply --verbose --3way "$file" && exit 0
start_over
git apply --verbose --reject "$file" && exit 0
start_over
command -v patch >/dev/null || { echo 'patch is missing' >&2; exit 127; }
patch --batch --forward --fuzz=5 -p1 -i "$file" && exit 0
git apply --check --reverse "$file" || exit 1
`

// CommandsVersion is the version of a table of commands.
const CommandsVersion = "trvs.swebench-commands.v1"

// Command says how the tests of classic rows are run, which those rows do not.
type Command struct {
	Repo     string   `toml:"repo"`
	Versions []string `toml:"versions"` // none means all
	Install  string   `toml:"install"`  // runs before the tests are put in place
	Test     string   `toml:"test"`     // is given the files that the row's test patch touches
	Parser   string   `toml:"parser"`
}

func readCommands(name string) ([]Command, error) {
	if name == "" {
		return nil, nil
	}
	data, err := disk.ReadFile(name, tomlfile.MaxBytes)
	if err != nil {
		return nil, fault.New(convert.Unreadable, "cannot read the table of commands: %w", err).Then("see docs/reference/swebench.md for its form")
	}
	var file struct {
		Version  string    `toml:"version"`
		Commands []Command `toml:"commands"`
	}
	err = tomlfile.DecodeVersion(name, data, CommandsVersion, &file)
	return file.Commands, err
}

// command returns the first of the table that fits a classic row, or else the fallback.
func (r *row) command(table []Command, fallback Command) (Command, error) {
	c := fallback
	if i := slices.IndexFunc(table, func(c Command) bool {
		return c.Repo == r.Repo && (len(c.Versions) == 0 || slices.Contains(c.Versions, string(r.Version)))
	}); i >= 0 {
		c = table[i]
	}
	project, _, _ := strings.Cut(strings.ToLower(path.Base(r.Repo)), "-")
	if usual := "parse_log_" + project; slices.Contains(swelog.Parsers(), usual) {
		c.Parser = cmp.Or(c.Parser, usual)
	}
	switch ownRunner := c.Parser == swelog.Django || c.Parser == swelog.SymPy; {
	case r.BaseCommit == "" || r.TestPatch == "":
		return c, convert.Refuse("it has neither an eval_script, nor a base_commit with a test_patch")
	case c.Test == "":
		return c, convert.Refuse("it is a classic row, which has no test command, and none was given that fits it").
			Then("import the data set's version 5, whose rows have one, or add --commands with a table by repo and version")
	case ownRunner && strings.HasPrefix(strings.TrimPrefix(c.Test, "python -m "), "pytest"):
		return c, convert.Refuse("its tests are named as the runner of %s names them, and pytest gives other names", r.Repo).
			Then("add --commands with that runner; docs/reference/swebench.md has the table")
	case c.Parser == "":
		return c, convert.Refuse("it is a classic row, and no log parser is known for %s", r.Repo).Then("add --parser, such as parse_log_pytest")
	}
	return c, nil
}

// classicScript puts the test patch in place over whatever the agent did to its files, and runs them.
func (r *row) classicScript(c Command) string {
	_, after := touched(r.TestPatch)
	var s strings.Builder
	s.WriteString("#!/bin/bash\nset -uxo pipefail\n" +
		"if [ -f /opt/miniconda3/bin/activate ]; then\n  set +u\n  source /opt/miniconda3/bin/activate\n  conda activate testbed\nfi\ncd /testbed\n")
	if c.Install != "" {
		s.WriteString(c.Install + "\n")
	}
	fmt.Fprintf(&s, "%s\n: '%s'\n%s %s\n: '%s'\n",
		r.applyTests(), swelog.StartMark, strings.TrimSpace(c.Test), text.Shell(r.directives(after)...), swelog.EndMark)
	return s.String()
}

// applyTests returns commands that undo all changes to the test patch's files, and end by applying it.
func (r *row) applyTests() string {
	var s strings.Builder
	before, after := touched(r.TestPatch)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after)))) {
		fmt.Fprintf(&s, "git checkout %s -- %s || rm -rf -- %[2]s\n", text.Shell(r.BaseCommit), text.Shell(file))
	}
	return s.String() + "git apply -v /" + testPatch
}

// parserFor settles the two names that stand for one parser or another, by the runner that the script starts.
func parserFor(name, script string) string {
	_, tests, _ := strings.Cut(script, swelog.StartMark)
	switch {
	case name == "parse_log_jekyll" && strings.Contains(tests, " cucumber "):
		return swelog.Cucumber
	case name == "parse_log_jekyll":
		return swelog.Minitest
	case name == "parse_log_immutable_js" && strings.Contains(tests, " --json"):
		return swelog.JestJSON
	case name == "parse_log_immutable_js":
		return swelog.Jest
	}
	return name
}

// touched returns the paths that a patch reads, and those that it leaves.
func touched(diff string) (before, after []string) {
	lines := strings.Split(diff, "\n")
	for i, line := range lines {
		if from, ok := strings.CutPrefix(line, "rename from "); ok && i+1 < len(lines) {
			before, after = append(before, headerPath(from, "")...), append(after, headerPath(strings.TrimPrefix(lines[i+1], "rename to "), "")...)
		} else if strings.HasPrefix(line, "new file mode ") && i > 0 { // an empty one has no other line that names it
			if _, to, ok := strings.Cut(lines[i-1], " b/"); ok {
				before = append(before, headerPath(to, "")...)
			}
		} else if strings.HasPrefix(line, "--- ") && i+2 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && strings.HasPrefix(lines[i+2], "@@") {
			before, after = append(before, headerPath(line[4:], "a/")...), append(after, headerPath(lines[i+1][4:], "b/")...)
		}
	}
	return before, slices.Compact(after)
}

// headerPath returns the one path of a header, or none for /dev/null.
func headerPath(written, prefix string) []string {
	written, _, _ = strings.Cut(strings.TrimSuffix(written, "\r"), "\t")
	if unquoted, err := strconv.Unquote(written); err == nil {
		written = unquoted
	}
	if name, ok := strings.CutPrefix(written, prefix); ok && name != "" {
		return []string{name}
	}
	return nil
}

// directives returns the test command's arguments: the files that are no data, or for Django their modules.
func (r *row) directives(files []string) (args []string) {
	data := strings.Fields(".json .png .csv .txt .md .jpg .jpeg .pkl .yml .yaml .toml")
	for _, file := range files {
		if slices.Contains(data, path.Ext(file)) {
			continue
		}
		if r.Repo == "django/django" {
			file = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSuffix(file, ".py"), "tests/"), "/", ".")
		}
		args = append(args, file)
	}
	return args
}

// withExitCode has a script print the test command's status, since its own is that of its last line.
func withExitCode(script string) string {
	lines := strings.Split(script, "\n")
	if !slices.Contains(lines, "set -uxo pipefail") {
		lines = slices.Insert(lines, 0, "#!/bin/bash", "set -uxo pipefail")
	}
	if i := slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, swelog.EndMark) }); i >= 0 && !strings.Contains(script, swelog.ExitMark) {
		lines = slices.Replace(lines, i, i+1, "tests_status=$?", lines[i], `echo "`+swelog.ExitMark+`: $tests_status"`)
	}
	return strings.Join(lines, "\n")
}
