package image

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
)

// mount is a --mount of a RUN. Nothing is really mounted: the files are there for that step, and in no layer.
// A cache starts empty in each step, which Docker's documentation allows.
type mount struct {
	bind                 bool
	from, source, target string
	user, mode           string // of an empty folder
	files                []source
}

// mountsOf reads the flags of a RUN.
func mountsOf(n *parser.Node) (mounts []mount, err error) {
	if network := flag(n, "--network"); !slices.Contains([]string{"", "default", "none"}, network) {
		return nil, unsupported(n, "RUN --network="+network)
	}
	for _, word := range n.Flags {
		list, ok := strings.CutPrefix(word, "--mount=")
		if !ok {
			continue
		}
		options := strings.Split(list, ",")
		get := func(name string) string { return Getenv(options, name) }
		m := mount{from: get("from"), source: cmp.Or(get("source"), get("src"), "."), target: cmp.Or(get("target"), get("dst"), get("destination"))}
		switch kind := cmp.Or(get("type"), "bind"); {
		case kind == "bind":
			m.bind = true
		case kind == "cache" && m.from == "":
			m.user, m.mode = cmp.Or(get("uid"), "0")+":"+cmp.Or(get("gid"), "0"), get("mode")
		case kind == "tmpfs":
			m.mode = "1777"
		default:
			return nil, unsupported(n, "RUN "+word)
		}
		if m.target == "" {
			return nil, malformed(n, "--mount needs a target")
		}
		mounts = append(mounts, m)
	}
	return mounts, nil
}

// mounts finds what a RUN mounts, and also returns what names all that.
func (b *builder) mounts(ctx context.Context, n *parser.Node) (mounts []mount, key []string, err error) {
	if mounts, err = mountsOf(n); err != nil {
		return nil, nil, err
	}
	for i := range mounts {
		m := &mounts[i]
		for _, word := range []*string{&m.target, &m.user} {
			if *word, err = b.expand(n, *word); err != nil {
				return nil, nil, err
			}
		}
		if m.target = b.absolute(m.target); m.target == "/" {
			return nil, nil, malformed(n, "--mount cannot have the target /")
		}
		if m.bind {
			if m.files, err = b.sources(ctx, n, m.from, m.source); err != nil {
				return nil, nil, err
			}
		}
		key = append(key, m.target, m.user, m.mode)
		for _, s := range m.files {
			key = append(key, s.key)
		}
	}
	slices.SortStableFunc(mounts, func(x, y mount) int { return cmp.Compare(x.target, y.target) }) // outer ones first
	return mounts, key, nil
}

// mount lays the mounts into a new box, and returns what takes them out again.
func (b *builder) mount(in *box.Box, mounts []mount) (unmount func() error, err error) {
	var laid []string
	for _, m := range mounts {
		w, err := b.writer(in, m.user, m.mode)
		if err != nil {
			return nil, err
		}
		at, err := w.root.Resolve(m.target)
		if err != nil {
			return nil, err
		} else if at == "" {
			return nil, unsafe("the target %s of a mount is a link to /", m.target)
		}
		if err = w.root.Remove(at); err == nil && !m.bind {
			err = w.folder(at, attributes{mode: 0o755})
		}
		for _, s := range m.files {
			err = cmp.Or(err, s.write(w, "/"+at))
		}
		if laid = append(laid, at); err != nil {
			return nil, err
		}
	}
	return func() error {
		root, err := in.Root()
		for _, at := range laid {
			if err != nil {
				break
			}
			// Taken from the top layer alone, it uncovers what the image had there.
			n, lost := root[:1].Lookup(at)
			if err = lost; n.Info != nil {
				err = disk.RemoveAll(n.Path)
			}
		}
		return err
	}, nil
}
