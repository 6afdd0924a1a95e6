// Package text reads what people write, and makes what agents write safe to show.
//
// It is not for a subject's files, whose bytes are never touched.
package text

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trvs/trvs/internal/core/fault"
)

// BadEncoding means that a file is not text in UTF-8, or in UTF-16 with a byte-order mark.
const BadEncoding fault.Code = "TEXT_ENCODING"

// Decode reads UTF-8, or UTF-16 that starts with a byte-order mark. It drops
// the mark and turns line ends into LF. Nothing is replaced: bytes that do not
// decode are an error that names their line.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fault.New(BadEncoding, "the text does not decode: %w", err).Then("save the file as UTF-8")
	}
	transcoded := !bytes.HasSuffix(data, decoded)
	s := string(LF(decoded))
	for i, r := range s {
		var problem string
		switch {
		case r == 0:
			problem = "holds a NUL byte, as binary files and UTF-16 without a byte-order mark do"
		case r == utf8.RuneError && transcoded:
			problem = "holds a character that is not valid UTF-16"
		case r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)):
			problem = "is not valid UTF-8: it holds the byte " + Line(s[i:i+1])
		default:
			continue
		}
		return "", fault.New(BadEncoding, "line %d %s", 1+strings.Count(s[:i], "\n"), problem).Then("save the file as UTF-8")
	}
	return s, nil
}

// LF turns each CR LF, and then each other CR, into LF. Without a CR it returns data itself.
func LF(data []byte) []byte {
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// Lines splits s at LF. A final LF starts no line, and "" is one empty line.
func Lines(s string) []string { return strings.Split(strings.TrimSuffix(s, "\n"), "\n") }

// IsSpace reports whether r is Unicode white space or one of the separators U+001C to U+001F.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// Blank reports whether s holds nothing but [IsSpace] characters.
func Blank(s string) bool { return strings.TrimLeftFunc(s, IsSpace) == "" }

// Regexp returns a pattern that is compiled on first use, since the sandbox starts this program again for each command.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// Shell joins words so that sh reads them back, and quotes only those that need it.
func Shell(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
