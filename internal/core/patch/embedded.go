package patch

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// Span is where a text holds the hunks of one file, with the two lines that name it.
type Span struct {
	Path       string
	Start, End int
}

var (
	spanHead = text.Regexp(`(?m)^--- (?:/dev/null|a/([^\t\n]+))\t?\n\+\+\+ b/([^\t\n]+)\t?\n`)
	hunkHead = text.Regexp(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@.*\n`)
)

// Embedded finds the files that are added or edited by the patches in any text, such as a script's here-documents.
func Embedded(text string) (spans []Span) {
	for at := 0; ; {
		m := spanHead().FindStringSubmatchIndex(text[at:])
		if m == nil {
			return spans
		}
		s := Span{Path: text[at+m[4] : at+m[5]], Start: at + m[0], End: at + m[1]}
		renamed, head := m[2] >= 0 && text[at+m[2]:at+m[3]] != s.Path, s.End
		for n := 1; n > 0; s.End += n {
			n = hunkLength(text[s.End:])
		}
		if at = s.End; s.End > head && !renamed {
			spans = append(spans, s)
		}
	}
}

// hunkLength returns the length of the hunk that starts text, or 0.
func hunkLength(text string) int {
	m := hunkHead().FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	before, _ := strconv.Atoi(cmp.Or(m[1], "1"))
	after, _ := strconv.Atoi(cmp.Or(m[2], "1"))
	n := len(m[0])
	for line := range strings.Lines(text[n:]) {
		if line[0] != '\\' && before <= 0 && after <= 0 {
			break
		}
		if n += len(line); line[0] != '\\' && line[0] != '+' {
			before--
		}
		if line[0] != '\\' && line[0] != '-' {
			after--
		}
	}
	return n
}

// Hunks returns what may stand in a [Span] to turn before, which is nil for a new file, into after.
// It is empty if they are equal, or no text.
func Hunks(path string, before *File, after string) (string, error) {
	var diff bytes.Buffer
	file := &File{Data: []byte(after)}
	if before != nil {
		file.Mode = before.Mode
	}
	err := Write(&diff, path, before, file)
	if spans := Embedded(diff.String()); len(spans) == 1 {
		return diff.String()[spans[0].Start:spans[0].End], err
	}
	return "", err
}
