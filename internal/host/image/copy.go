package image

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

// source is one file or folder that a step copies.
type source struct {
	name   string
	key    string // names what it holds
	folder bool   // its contents go into the destination
	// write copies it to an absolute path of the image.
	write func(w *writer, to string) error
}

// copy follows a COPY or an ADD.
func (b *builder) copy(ctx context.Context, n *parser.Node) error {
	args := arguments(n)
	words := []string{args[len(args)-1], flag(n, "--chown"), flag(n, "--chmod")}
	for i := range words {
		var err error
		if words[i], err = b.expand(n, words[i]); err != nil {
			return err
		}
	}
	dest, chown, chmod := words[0], words[1], words[2]
	if _, err := strconv.ParseUint(chmod, 8, 12); err != nil && chmod != "" {
		return unsupported(n, n.Value+" --chmod with no octal number")
	}
	var sources []source
	for _, word := range args[:len(args)-1] {
		found, err := b.sources(ctx, n, flag(n, "--from"), word)
		if err != nil {
			return err
		}
		sources = append(sources, found...)
	}
	for _, s := range sources {
		words = append(words, s.name, s.key)
	}
	return b.layer(ctx, append([]string{n.Value}, words...), func(in *box.Box, _ []string) error {
		w, err := b.writer(in, chown, chmod)
		if err != nil {
			return err
		}
		there, err := w.root.Follow(b.absolute(dest))
		intoFolder := strings.HasSuffix(dest, "/") || path.Base(dest) == "." || len(sources) > 1 || there.Kind == tree.Dir
		for _, s := range sources {
			to := b.absolute(dest)
			if intoFolder && !s.folder {
				to = path.Join(to, s.name)
			}
			if err == nil {
				err = s.write(w, to)
			}
		}
		return err
	})
}

// sources returns what one word of a step names: a here-document, or files of the context, a stage or an image.
func (b *builder) sources(ctx context.Context, n *parser.Node, from, word string) (found []source, err error) {
	if doc, _ := parser.ParseHeredoc(word); doc != nil {
		if i := slices.IndexFunc(n.Heredocs, func(h parser.Heredoc) bool { return h.Name == doc.Name }); i >= 0 {
			e, err := b.inline(ctx, n, n.Heredocs[i])
			return []source{b.stored(ctx, e.Path, tree.Changeset{e})}, err
		}
	}
	if word, err = b.expand(n, word); err != nil {
		return nil, err
	} else if n.Value == "ADD" && isRemote(word) {
		return nil, remoteAdd(n)
	}
	pattern := path.Clean("/" + word)[1:]
	lacking := fault.New(BuildFailed, "line %d of the Dockerfile copies %s, which its folder does not hold", n.StartLine, word).
		Then("put it beside the Dockerfile, and see that .dockerignore does not name it")
	if from == "" {
		found, err = b.inContext(ctx, n, pattern)
	} else {
		found, err = b.inImage(ctx, b.stage.from[from], pattern)
		lacking = fault.New(BuildFailed, "line %d of the Dockerfile copies %s, which %s does not hold", n.StartLine, word, from).Then("correct that line")
	}
	if err == nil && len(found) == 0 && !hasWildcard(pattern) {
		return nil, lacking
	}
	return found, err
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok || name == pattern
}

func (b *builder) inContext(ctx context.Context, n *parser.Node, pattern string) (found []source, err error) {
	if pattern == "" {
		return []source{b.stored(ctx, "", b.Context)}, nil
	}
	depth, named := strings.Count(pattern, "/")+1, map[string]tree.Changeset{}
	for _, e := range b.Context {
		parts := strings.SplitN(e.Path, "/", depth+1)
		head := strings.Join(parts[:min(depth, len(parts))], "/")
		if !matches(pattern, head) {
			continue
		} else if e.Kind == tree.Link && e.Path == head {
			return nil, unsupported(n, "a "+n.Value+" of the link "+e.Path)
		}
		named[head] = append(named[head], e)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		s := b.stored(ctx, name, named[name])
		if n.Value == "ADD" && !s.folder {
			if s, err = b.unpacked(ctx, n, s, named[name][0]); err != nil {
				return nil, err
			}
		}
		found = append(found, s)
	}
	return found, nil
}

// stored returns the file or the folder at name, which consists of files.
func (b *builder) stored(ctx context.Context, name string, files tree.Changeset) source {
	s := source{name: path.Base(name), key: digest.Of(files.Encode()).String(), folder: len(files) != 1 || files[0].Path != name}
	s.write = func(w *writer, to string) error {
		made := map[string]bool{}
		if s.folder {
			if err := w.top(to, attributes{mode: 0o755}); err != nil {
				return err
			}
		}
		for _, e := range files {
			rel := strings.TrimPrefix(strings.TrimPrefix(e.Path, name), "/")
			for i := range rel {
				if dir := rel[:i]; rel[i] == '/' && !made[dir] {
					if err := w.folder(path.Join(to, dir), attributes{mode: 0o755}); err != nil {
						return err
					}
					made[dir] = true
				}
			}
			mode := map[tree.Kind]fs.FileMode{tree.File: 0o644, tree.Exec: 0o755, tree.Link: fs.ModeSymlink}[e.Kind]
			err := w.file(path.Join(to, rel), attributes{mode: mode}, func(at string) error { return tree.Place(ctx, b.blobs(), e, at) })
			if err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

func (b *builder) blobs() store.Reader { return store.Chain{b.Blobs, b.Cache.Store} }

// inImage finds a pattern in a stage or an image. A link that it names is followed, within that image.
func (b *builder) inImage(ctx context.Context, o origin, pattern string) (found []source, err error) {
	root, err := b.open(ctx, o)
	if err != nil {
		return nil, err
	}
	files, err := root.Files()
	if err != nil {
		return nil, err
	}
	names, err := glob(files, pattern)
	for _, name := range names {
		n, failed := files.Follow(name)
		if err = cmp.Or(err, failed); n.Kind != tree.Gone {
			found = append(found, source{
				name: path.Base(name), key: root.Key.String() + name, folder: n.Kind == tree.Dir,
				write: func(w *writer, to string) error { return w.copy(ctx, n, to) },
			})
		}
	}
	return found, err
}

// glob returns the paths that may match a pattern.
func glob(files stack.Stack, pattern string) ([]string, error) {
	if !hasWildcard(pattern) {
		return []string{pattern}, nil
	}
	above, last := tree.Split(pattern)
	dirs, err := glob(files, above)
	var paths []string
	for _, dir := range dirs {
		n, lost := files.Follow(dir)
		names, unread := n.Dir.Names()
		err = cmp.Or(err, lost, unread)
		for _, name := range names {
			if matches(last, name) {
				paths = append(paths, tree.Join(dir, name))
			}
		}
	}
	return paths, err
}

// inline stores a here-document as a file.
func (b *builder) inline(ctx context.Context, n *parser.Node, doc parser.Heredoc) (e tree.Entry, err error) {
	text := content(doc)
	if doc.Expand {
		lex := shell.NewLex(b.Dockerfile.escape)
		lex.SkipProcessQuotes = true
		if text, _, err = lex.ProcessWord(text, shell.EnvsFromSlice(b.variables())); err != nil {
			return e, malformed(n, "%w", err)
		}
	}
	e = tree.Entry{Path: doc.Name, Kind: tree.File}
	e.Digest, e.Size, err = b.Cache.Store.Put(ctx, strings.NewReader(text))
	return e, err
}
