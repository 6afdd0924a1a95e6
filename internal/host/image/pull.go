package image

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/stack"
)

// layerKind is what trvs cache calls a layer of an image.
const layerKind = "image"

// Open returns a pinned image, and first unpacks the layers that the cache
// lacks. If it lacks none, the source is not touched.
func (s Store) Open(ctx context.Context, pin Pin) (*Root, error) {
	r, known := s.recall(idKey(pin.ID))
	// The name that led to this image last is the likeliest to work again.
	p := &pull{Store: s, pin: Pin{pin.ID, cmp.Or(r.Source, pin.Source)}, blobs: r.Blobs}
	p.source = sync.OnceValues(func() (img v1.Image, err error) {
		img, r, err = s.pinned(ctx, pin.ID, p.pin.Source, pin.Source)
		return img, err
	})
	if !known {
		if _, err := p.source(); err != nil {
			return nil, err
		}
	}
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	layers, err := p.layers(ctx, config.RootFS.DiffIDs)
	return s.rootOf(pin.ID, layers, config.Config), err
}

// pull is the opening of one image.
type pull struct {
	Store
	pin    Pin
	source func() (v1.Image, error)
	blobs  map[string]string

	mu          sync.Mutex
	done, total int
	bytes       uint64
	said        time.Time
}

func (p *pull) name() string {
	name, _, _ := strings.Cut(p.pin.Source, "@")
	return strings.TrimPrefix(strings.TrimPrefix(name, "index.docker.io/"), "library/")
}

func (p *pull) layers(ctx context.Context, ids []v1.Hash) (stack.Stack, error) {
	const atOnce = 3
	p.total = len(ids)
	dirs, label := make([]string, len(ids)), cache.Label{Kind: layerKind, Of: p.name()}
	// A layer that fails does not stop the others, whose work is kept for the next try.
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			dirs[i], err = p.Cache.Layer(ctx, p.withOwners(digest.OfParts("image layer.v1", id.String())), label, func(dir string) error { return p.unpack(ctx, id, dir) })
			p.mu.Lock()
			defer p.mu.Unlock()
			p.done++
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var layers stack.Stack
	chain := []string{"image links.v1"}
	for i, dir := range dirs {
		// An overlay takes no folder twice, and the upper use hides all of the lower.
		layers = append(stack.Stack{dir}, slices.DeleteFunc(layers, func(d string) bool { return d == dir })...)
		chain = append(chain, ids[i].String())
		links, err := readLinks(dir)
		if err == nil && len(links) > 0 {
			dir, err = p.Cache.Layer(ctx, p.withOwners(digest.OfParts(chain...)), label, func(dir string) error { return copyLinks(links, layers, dir) })
			layers = append(stack.Stack{dir}, layers...)
		}
		if err != nil {
			return nil, explain(ctx, p.pin.Source, err)
		}
	}
	return layers, nil
}

func (p *pull) unpack(ctx context.Context, id v1.Hash, dir string) error {
	body, err := p.openLayer(ctx, id)
	if err != nil {
		return explain(ctx, p.pin.Source, err)
	}
	defer body.Close()
	archive, err := gunzipped(body)
	if err != nil {
		return explain(ctx, p.pin.Source, err)
	}
	sum := sha256.New()
	in := &watchedLayer{ctx: ctx, pull: p, r: io.TeeReader(archive, sum)}
	buffered := bufio.NewReaderSize(in, 256<<10)
	if err = unpack(buffered, dir, p.users()); err != nil && fault.CodeOf(err) != Unsafe && in.err == nil {
		return err
	}
	// The rest is read even after a bad entry, since damage on the way is the likelier cause.
	_, _ = io.Copy(io.Discard, buffered)
	switch got := (v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}); {
	case in.err != nil:
		return explain(ctx, p.pin.Source, in.err)
	case got != id:
		return mismatch(p.pin.Source, fmt.Errorf("the layer %s unpacks as %s", id, got))
	case err != nil:
		return fmt.Errorf("unpacking the layer %.19s of %s: %w", id, p.name(), err)
	}
	return nil
}

// gunzipped is for saved files, all of whose layers the library takes to be as compressed as the first.
func gunzipped(layer io.Reader) (io.Reader, error) {
	r := bufio.NewReader(layer)
	if magic, _ := r.Peek(3); string(magic) == "\x1f\x8b\x08" {
		return gzip.NewReader(r)
	}
	return r, nil
}

// watchedLayer reports progress, and keeps the source's errors apart from the disk's.
type watchedLayer struct {
	ctx  context.Context
	pull *pull
	r    io.Reader
	read int64
	err  error
}

func (w *watchedLayer) Read(b []byte) (int, error) {
	n, err := w.r.Read(b)
	if w.read += int64(n); w.read > MaxLayerBytes {
		err = unsafe("it unpacks to more than %d GiB", MaxLayerBytes>>30)
	}
	if err = cmp.Or(w.ctx.Err(), err); err != io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
		w.err = cmp.Or(w.err, err)
	}
	p := w.pull
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes += uint64(n); time.Since(p.said) > time.Second {
		p.said = time.Now()
		p.say(fmt.Sprintf("pulling %s: %d of %d layers, %s", p.name(), p.done, p.total, humanize.Bytes(p.bytes)))
	}
	return n, err
}
