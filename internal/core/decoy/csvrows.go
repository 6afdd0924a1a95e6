package decoy

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v2"

	"github.com/trvs/trvs/internal/core/text"
)

// csvRow matches a line of JUnit's @CsvSource that has no quotes and is no comment, and its last column.
var csvRow = text.Regexp(`(?m)^[ \t]*[^#\s'"\\][^'"\\\n]*,[ \t]*([^,'"\\\s][^,'"\\\n]*?)[ \t\r]*$`)

// csvSites returns the last column of each row that the test's @CsvSource gives it, the last row first.
func (d definition) csvSites(columns int) (found []site) {
	above := span{d.block(d.at).first, d.at}
	at := above.first + slices.IndexFunc(d.tokens[above.first:above.last], func(t token) bool { return t.is("CsvSource") })
	if at < above.first || d.has(above, "delimiter", "delimiterString", "useHeadersInDisplayName") {
		return nil
	}
	for i := at + 2; i < d.tok(at+1).mate; i++ {
		t := d.tok(i)
		content, from := t.content()
		if t.kind != chroma.String {
			continue
		}
		for _, m := range csvRow().FindAllStringSubmatchIndex(content, -1) {
			value := content[m[2]:m[3]]
			other, isTruth := map[string]string{"true": "false", "false": "true"}[value]
			if !isTruth {
				other = "7" + strings.TrimPrefix(value, "-")
			}
			e, line := Edit{d.path, t.at + from + m[2], t.at + from + m[3], other}, t.line+strings.Count(content[:m[2]], "\n")
			if strings.Count(content[m[0]:m[1]], ",") == columns-1 {
				found = append(found, site{edits: [2]Edit{e, e}, line: line, lines: [2]int{line, line}})
			}
		}
	}
	slices.Reverse(found)
	return found
}
