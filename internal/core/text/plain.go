package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Colour matches what sets a terminal's colour or style, which programs print even to a file.
var Colour = Regexp(`\x1b(\[[0-9;]*[mK]|\(B)`)

// Plain makes s safe to print on a terminal. Control characters other than LF
// and tab, controls of text direction, Unicode's line separators and bytes that
// are not UTF-8 are shown as Go escapes.
func Plain(s string) string { return escape(s, "\n\t") }

// Line is [Plain] for one line or one cell of a table: LF and tab are escaped too.
func Line(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var out strings.Builder
	out.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		invalid := r == utf8.RuneError && size == 1
		if invalid || steers(r) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteToASCII(char)
			char = quoted[1 : len(quoted)-1]
		}
		out.WriteString(char)
		s = s[size:]
	}
	return out.String()
}

// steers reports whether r can move the cursor or reorder what is shown.
func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
