// Package tree describes folders of files by digest, and changes to them.
//
// A tree keeps bytes, executable bits and symlinks, and nothing else: no empty
// folders, times or owners. Each folder is one blob that lists its entries, so
// equal folders are stored once and one path is found without reading the rest.
//
// A listing has one line for each entry, sorted by name in byte order:
//
//	<kind> <sha256 hex> <size> <name>
//
// The kind is f, x, l or d. The name is a double-quoted Go string in ASCII, so
// any legal file name survives. A changeset is the same with whole paths for
// names, and the kind "-" for a deletion.
package tree

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
)

// Limits of a tree.
const (
	// MaxFiles limits the files of a subject.
	MaxFiles = 2_000_000
	// MaxPath limits the bytes of a path in a subject or a changeset. The rest of the system's 4096 is for the folder above.
	MaxPath      = 3000
	MaxName      = 255
	maxListBytes = 512 << 20
)

// Faults of trees.
const (
	// Malformed means that a saved listing of a folder or a changeset cannot be read.
	Malformed fault.Code = "TREE_MALFORMED"
	// TooLarge means that a subject has too many files, or a path that is too long.
	TooLarge fault.Code = "TREE_TOO_LARGE"
)

// Kind says what lies at a path.
type Kind byte

// The kinds.
const (
	File Kind = 'f'
	Exec Kind = 'x' // a file with the executable bit
	Link Kind = 'l' // the blob is the link's target
	Dir  Kind = 'd' // the blob is a listing
	Gone Kind = '-' // in a changeset only
)

// Entry is one path and what lies there.
type Entry struct {
	Path   string
	Kind   Kind
	Digest digest.Digest
	Size   int64
}

func encode(entries []Entry) []byte {
	var out []byte
	for _, e := range entries {
		out = fmt.Appendf(out, "%c %s %d ", e.Kind, e.Digest.Hex(), e.Size)
		out = append(strconv.AppendQuoteToASCII(out, e.Path), '\n')
	}
	return out
}

// decode reads a list whose entries have the given kinds. Evidence comes from
// strangers, so no path that it accepts can leave the folder that it is laid in.
func decode(data []byte, kinds string) ([]Entry, error) {
	var entries []Entry
	for line := range bytes.Lines(data) {
		e, ok := decodeLine(string(line))
		if !ok || !strings.Contains(kinds, string(e.Kind)) || len(entries) > 0 && entries[len(entries)-1].Path >= e.Path {
			return nil, fault.New(Malformed, "line %d of a file list is malformed: %.200q", len(entries)+1, line)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func decodeLine(line string) (Entry, bool) {
	line, whole := strings.CutSuffix(line, "\n")
	fields := strings.SplitN(line, " ", 4)
	if !whole || len(fields) != 4 || len(fields[0]) != 1 {
		return Entry{}, false
	}
	d, badDigest := digest.ParseHex(fields[1])
	size, badSize := strconv.ParseInt(fields[2], 10, 64)
	path, badPath := strconv.Unquote(fields[3])
	ok := badDigest == nil && badSize == nil && badPath == nil && size >= 0 && ValidPath(path)
	return Entry{Path: strings.Clone(path), Kind: Kind(fields[0][0]), Digest: d, Size: size}, ok
}

// ValidPath reports whether path is clean, relative and short enough for a tree.
func ValidPath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || len(name) > MaxName {
			return false
		}
	}
	return len(path) <= MaxPath && !strings.Contains(path, "\x00")
}

// Join is [path.Join] for a clean folder, which may be "", and a name.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Split undoes [Join].
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Under reports whether path, or a folder above it, is in set.
func Under(set map[string]bool, path string) bool {
	for ; path != ""; path, _ = Split(path) {
		if set[path] {
			return true
		}
	}
	return false
}

func byPath(a, b Entry) int { return strings.Compare(a.Path, b.Path) }
