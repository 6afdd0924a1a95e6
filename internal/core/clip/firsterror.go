package clip

import (
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

var (
	// telling is a line that names a cause: a compiler's, an exception's or a tool's own.
	telling = text.Regexp(`^(E +)?([\w.$:]*(Error|Exception)( \[\w+\])?: \S|panic: )|^\S+\.\w+:\d+:\d+: \S|: (command )?not found$|No such file or directory|` +
		`^(?i:(\S+: )?(error|fatal)(\[\w+\])?:) \S|^\[ERROR\] \S|^npm (error|ERR!) \S|\bERR_[A-Z_]+ +\S|^(go: .*: |CMake Error|java\.lang\.\w+Error$)`)
	// vague is one that only says that something failed.
	vague = text.Regexp(`(?i)\b(error|cannot|can't|could not|unable to|failed|not found|denied)\b|^\S+\.\w+:\d+: \S`)
	noise = text.Regexp(`(?i)\bwarn(ing)?\b|\bdeprecat|^npm (error|ERR!) (code|errno|syscall) |^(ok|--- PASS|PASS)\b|\.\.\. ok$|^error: (test|\d+ targets?) failed|^test result: `)
)

// FirstError returns the first line that seems to say what went wrong, or "". It is for people, and decides nothing.
func (l Log) FirstError() string {
	const longest = 300
	found := ""
	for line := range strings.Lines(text.Plain(string(text.Colour().ReplaceAll(l.Data, nil)))) {
		line = strings.TrimSpace(strings.TrimLeft(line, "#| "))
		if line = strings.ToValidUTF8(line[:min(len(line), longest)], ""); noise().MatchString(line) {
			continue
		} else if telling().MatchString(line) {
			return line
		} else if found == "" && vague().MatchString(line) {
			found = line
		}
	}
	return found
}

// Explanation returns [Log.Ending], after the first error if that lies further up.
func (l Log) Explanation() string {
	if first, ending := l.FirstError(), l.Ending(); !strings.Contains(text.Plain(ending), first) {
		return first + "\n…\n" + ending
	}
	return l.Ending()
}
