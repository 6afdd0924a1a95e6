package testrole

import (
	"regexp"

	"github.com/trvs/trvs/internal/core/text"
)

// constant matches a line that gives a number to a name with a capital, and that name.
var constant = text.Regexp(`(?m)^[ \t]*(?:#[ \t]*define[ \t]+([A-Z]\w*)|(?:[a-z][\w()]*[ \t]+)*(?:exports\.)?([A-Z]\w*)(?::?[ \t]*[a-z]\w*)?[ \t]*=)[ \t]*-?\.?\d[\w.+-]*;?[ \t]*(?:(?://|#|/\*).*)?\r?$`)

// Constants returns, by name, the start and the end of the line of each numeric constant in some code.
func Constants(code string) map[string][]int {
	found := map[string][]int{}
	for _, m := range constant().FindAllStringSubmatchIndex(code, -1) {
		found[code[max(m[2], m[4]):max(m[3], m[5])]] = m[:2]
	}
	return found
}

// Word returns a pattern of a name as a whole word.
func Word(name string) *regexp.Regexp { return regexp.MustCompile(word(name)) }
