// Package patch applies and writes diffs in git's format.
//
// [Apply] takes what git diff, git format-patch and diff -u write, and gives
// git's result. It never guesses: a hunk ends where its counts say, and applies
// at the line that it names or not at all. A patch is applied whole or refused,
// and nothing is written: the result is a list of edits.
package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Limits of [Apply].
const (
	MaxBytes     = 256 << 20 // size of the patch
	MaxSections  = 100_000   // files changed, counting each time that one is
	MaxWorkBytes = 512 << 20 // files patched or copied, plus binary data once inflated
	MaxPathBytes = 4095
	MaxNameBytes = 255 // one segment of a path
	MaxPathDepth = 256
)

// Codes of the refusals. An error from a [Source] is passed on as it is.
const (
	// Malformed means that a patch cannot be read as a diff.
	Malformed fault.Code = "PATCH_MALFORMED"
	// Empty means that a patch holds no change.
	Empty fault.Code = "PATCH_EMPTY"
	// Unsafe means that a patch names a path outside the tree, or one that leads through a link.
	Unsafe fault.Code = "PATCH_UNSAFE"
	// Conflict means that a patch does not apply exactly, at the lines that it names.
	Conflict fault.Code = "PATCH_CONFLICT"
	// TooLarge means that a patch passes a limit on its size or its files.
	TooLarge fault.Code = "PATCH_TOO_LARGE"
)

// Refused reports whether err is a fault of the patch, and not of the [Source].
func Refused(err error) bool {
	return slices.Contains([]fault.Code{Malformed, Empty, Unsafe, Conflict, TooLarge}, fault.CodeOf(err))
}

// Mode is what git records of a file's type and permissions.
type Mode uint8

// The modes.
const (
	Regular Mode = iota
	Executable
	Symlink
)

// String returns the mode in git's octal.
func (m Mode) String() string { return [...]string{"100644", "100755", "120000"}[m] }

// File is a file's bytes, or a symlink's target.
type File struct {
	Data []byte
	Mode Mode
}

// Edit is the new state of one path. Its data may share memory with the source's.
type Edit struct {
	Path string
	File *File // nil deletes
}

// Source is the tree that a patch applies to. Paths are clean, relative and
// slash-separated. It is never asked about a path below a file or a symlink.
type Source interface {
	// File returns the file or symlink at path, or false for a folder or nothing.
	File(path string) (File, bool, error)
	// List returns the whole paths of the files at any depth under dir; none if it is no folder.
	List(dir string) ([]string, error)
}

// InMemory returns a Source over files, which must not change while it is in use.
func InMemory(files map[string]File) Source {
	paths := make([]string, 0, len(files))
	for path := range files {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return memory{files, paths}
}

type memory struct {
	files map[string]File
	paths []string
}

func (m memory) File(path string) (File, bool, error) {
	f, ok := m.files[path]
	return f, ok, nil
}

func (m memory) List(dir string) ([]string, error) {
	start, _ := slices.BinarySearch(m.paths, dir+"/")
	end := start
	for end < len(m.paths) && strings.HasPrefix(m.paths[end], dir+"/") {
		end++
	}
	return m.paths[start:end:end], nil
}

// ID returns the "patch-" id of a diff's text. Line ends play no part in it.
func ID(diff string) string {
	return canon.Object(
		canon.Member{Key: "patch_version", Value: canon.String("residency.patch.v1")},
		canon.Member{Key: "diff", Value: canon.String(string(text.LF([]byte(diff))))},
	).ID("patch")
}

// place is a position in a patch, as far as it is known.
type place struct {
	path string
	hunk int // from 1
	line int // of the patch, from 1
}

func (p place) refuse(code fault.Code, format string, args ...any) *fault.Error {
	where := ""
	if p.path != "" {
		where = fmt.Sprintf("%.200q, ", p.path)
	}
	if p.hunk > 0 {
		where += fmt.Sprintf("hunk %d, ", p.hunk)
	}
	err := fault.New(code, "%spatch line %d: %w", where, p.line, fmt.Errorf(format, args...))
	switch code {
	case Unsafe:
		return err.Then("change only files inside the subject, outside .git and not through a symlink")
	case TooLarge:
		return err.Then("leave large or generated files out of the patch")
	default:
		return err.Then("write the patch again from the subject as it is, with git diff --binary --output=FILE")
	}
}

func (p place) refuseLineEnds(code fault.Code, format string, args ...any) *fault.Error {
	return p.refuse(code, "line ends differ: "+format, args...).
		Then("write the patch with git diff --output=FILE, and keep editors and git's autocrlf from converting it")
}
