package serve

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// maxRead limits the size of what one read_file returns. The reply gives the next offset.
const maxRead = 128 << 10

// folder is a workspace, as the file tools see it. They work outside the
// sandbox, so they follow no link; and no command runs meanwhile to plant one.
type folder struct {
	files stack.Stack
	// top is the path at which commands see it, and start the folder in it that they start in.
	top, start string
}

// find returns a path made relative and what lies there, or else why it cannot be used.
func (f folder) find(given string) (rel string, n stack.Node, refusal string, err error) {
	if rel = path.Clean(given); !path.IsAbs(rel) {
		rel = path.Join(f.start, rel)
	}
	if rel == f.top {
		return ".", stack.Node{Kind: tree.Dir, Dir: f.files}, "", nil
	}
	if rel = strings.TrimPrefix(rel, strings.TrimSuffix(f.top, "/")+"/"); !tree.ValidPath(rel) {
		return "", n, "That is no path inside the workspace. Give one from its top, such as src/main.go.", nil
	}
	in, at := f.files, ""
	for name := range strings.SplitSeq(rel, "/") {
		if n.Info != nil && n.Kind != tree.Dir {
			return "", n, at + " is not a folder.", nil
		}
		if n, err = in.Child(name); err != nil {
			return "", n, "", err
		}
		if in, at = n.Dir, tree.Join(at, name); n.Kind == tree.Link {
			return "", n, at + " is a symbolic link, which the file tools do not follow. Give the path that it leads to, or run a command.", nil
		}
	}
	return rel, n, "", nil
}

func read(rel string, n stack.Node, offset int64) (Reply, error) {
	switch {
	case n.Kind == tree.Dir:
		return list(n.Dir)
	case !n.Regular():
		return failed("There is no file %s.", rel)
	}
	file, err := n.Open()
	if err != nil {
		return Reply{}, err
	}
	defer file.Close()
	size := n.Info.Size()
	data, err := io.ReadAll(io.NewSectionReader(file.(io.ReaderAt), min(offset, size), maxRead))
	if err != nil {
		return Reply{}, err
	}
	return page(rel, data, offset, size)
}

// page shows the data that a file of some size has at an offset.
func page(rel string, data []byte, offset, size int64) (Reply, error) {
	more := offset+int64(len(data)) < size
	for cut := 1; more && cut < utf8.UTFMax && !utf8.Valid(data); cut++ {
		data = data[:len(data)-1]
	}
	if !utf8.Valid(data) {
		return failed("%s is not UTF-8 text at that offset. Read it with a command, such as base64.", rel)
	}
	if !more {
		return Reply{Text: string(data)}, nil
	}
	return Reply{Text: fmt.Sprintf("%s\n[the file has %d bytes; go on at offset %d]", data, size, offset+int64(len(data)))}, nil
}

func list(dir stack.Stack) (Reply, error) {
	names, err := dir.Names()
	if err != nil {
		return Reply{}, err
	}
	var listing strings.Builder
	for _, name := range names {
		if listing.Len() > maxRead {
			listing.WriteString("[and more]\n")
			break
		}
		// A name too long to look at is no failure of the machine.
		if n, err := dir.Child(name); err == nil && n.Info != nil {
			listing.WriteString(name + map[tree.Kind]string{tree.Dir: "/", tree.Link: "@"}[n.Kind] + "\n")
		}
	}
	return Reply{Text: cmp.Or(listing.String(), "[the folder is empty]")}, nil
}

func (f folder) write(rel string, n stack.Node, content string) (Reply, error) {
	if n.Kind == tree.Dir {
		return failed("%s is a folder.", rel)
	}
	mode := fs.FileMode(0o644)
	if n.Kind == tree.Exec {
		mode = 0o755
	}
	return Reply{Text: "Wrote " + rel + "."}, f.files.Put(rel, func(at string) error { return disk.Create(at, mode, disk.Data([]byte(content))) })
}
