package testrole

import (
	"regexp"

	"github.com/trvs/trvs/internal/core/text"
)

// constant matches a line that gives a number to a name with a capital, and that name.
var constant = text.Regexp(`(?m)^[ \t]*(?:#[ \t]*define[ \t]+([A-Z]\w*)|(?:[a-z][\w()]*[ \t]+)*(?:exports\.)?([A-Z]\w*)(?::?[ \t]*[a-z]\w*)?[ \t]*=)[ \t]*-?\.?\d[\w.+-]*;?[ \t]*(?:(?://|#|/\*).*)?\r?$`)

// tolerance matches the name of one. Code may read any other constant without naming it, as it does a setting or a member of an enum.
var tolerance = text.Regexp(`(?i:(^|_)(eps|[ar]?tol|delta|slack)($|_)|epsilon|tolerance)`)

// Tolerances returns, by name, the start and the end of the line of each in some code.
func Tolerances(code string) map[string][]int {
	found := map[string][]int{}
	for _, m := range constant().FindAllStringSubmatchIndex(code, -1) {
		if name := code[max(m[2], m[4]):max(m[3], m[5])]; tolerance().MatchString(name) {
			found[name] = m[:2]
		}
	}
	return found
}

// Word returns a pattern of a name as a whole word.
func Word(name string) *regexp.Regexp { return regexp.MustCompile(word(name)) }
