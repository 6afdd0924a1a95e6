// Package relpath holds the rules for paths and globs in TRAAVIIS documents.
//
// They are stricter than Unix, so that a path means one thing on every system.
// They look at text only: a safe path can still lead through a symlink.
package relpath

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/fault"
)

// Unsafe means that a path is not a plain relative one.
const Unsafe fault.Code = "PATH_UNSAFE"

// ErrEmpty is wrapped by the refusal of a path, such as "./", that names the root itself.
var ErrEmpty = errors.New("it names no file")

// Safe returns the normal form of a relative path: "./a\b//c/" gives "a/b/c".
// It refuses one that is absolute, has a drive letter or a NUL, climbs, or is empty.
func Safe(path string) (string, error) {
	refuse := func(why error) (string, error) {
		return "", fault.New(Unsafe, "the path %.200q is not safe: %w", path, why).
			Then("use a relative path that stays inside its folder")
	}
	slashed := strings.ReplaceAll(path, `\`, "/")
	_, first := utf8.DecodeRuneInString(slashed)
	switch {
	case strings.HasPrefix(slashed, "/"):
		return refuse(errors.New("it is absolute"))
	case strings.HasPrefix(slashed[first:], ":"):
		return refuse(errors.New("it starts with a drive letter"))
	case strings.Contains(slashed, "\x00"):
		return refuse(errors.New("it holds a NUL"))
	}
	var kept []string
	for segment := range strings.SplitSeq(slashed, "/") {
		switch segment {
		case "", ".":
		case "..":
			return refuse(errors.New(`it climbs with ".."`))
		default:
			kept = append(kept, segment)
		}
	}
	if len(kept) == 0 {
		return refuse(ErrEmpty)
	}
	return strings.Join(kept, "/"), nil
}
