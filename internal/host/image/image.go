// Package image turns OCI images and Dockerfiles into layers of the cache.
//
// An image is known by its id, the digest of its configuration, which is the
// same from a registry, a layout or a saved file, and covers every layer. Each
// layer is checked against it while it is unpacked, and is whole or absent.
// Nothing in a layer can write outside that layer's folder.
package image

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/singleflight"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
)

// Faults of images. None is ever an agent's zero.
const (
	// Unavailable means that an image cannot be found or pulled.
	Unavailable fault.Code = "IMAGE_UNAVAILABLE"
	// Mismatch means that an image or a layer does not have the digest that names it.
	Mismatch fault.Code = "IMAGE_DIGEST_MISMATCH"
	// Unsafe means that a layer would write outside its folder, or passes a limit.
	Unsafe fault.Code = "IMAGE_UNSAFE"
	// Unsupported means that an image or a Dockerfile uses something that trvs does not run or build.
	Unsupported fault.Code = "IMAGE_UNSUPPORTED"
	// BuildFailed means that a step of a Dockerfile failed.
	BuildFailed fault.Code = "IMAGE_BUILD_FAILED"
)

// Limits of an image. An overlay's list of layers must fit one page.
const (
	MaxLayers     = 150 // of an image, and again of the steps built on it
	MaxLayerFiles = 5_000_000
	MaxLayerBytes = 200 << 30
)

// Store reads images into a cache. It is safe for concurrent use.
type Store struct {
	Cache *cache.Cache
	// Say, if set, is told how a long step is going.
	Say func(step string)
	// OneUser opens images without owners, as where the machine has no range of ids.
	OneUser bool
	// Unknown, if set, keeps [Store.Resolve] from asking a registry. It is called instead, and the pin is a stand-in.
	Unknown func()
}

func (s Store) say(step string) {
	if s.Say != nil {
		s.Say(step)
	}
}

// Pin names one image for good.
type Pin struct {
	ID digest.Digest `json:"id"`
	// Source is a registry's name with a digest, or an absolute path. It may be empty.
	Source string `json:"source"`
}

// record is what the cache remembers of an image.
type record struct {
	Pin
	Config []byte `json:"config"`
	// Blobs is the result of [blobsOf], for an image in a registry.
	Blobs map[string]string `json:"blobs,omitempty"`
}

func (s Store) recall(key digest.Digest) (r record, ok bool) {
	data, ok := s.Cache.Recall(key)
	return r, ok && json.Unmarshal(data, &r) == nil && digest.Of(r.Config) == r.ID
}

func idKey(id digest.Digest) digest.Digest { return digest.OfParts("image.v1", id.String()) }

func nameKey(name string) digest.Digest {
	return digest.OfParts("image name.v1", name, os.Getenv(MirrorVariable))
}

// Resolve pins the image that name means, and reads none of its layers. As with
// Docker, a registry is asked about a name only once; [Store.Refresh] asks again.
func (s Store) Resolve(ctx context.Context, name string) (Pin, error) {
	switch r, known := s.recall(nameKey(name)); {
	case IsPath(name):
		return s.Refresh(ctx, name)
	case known:
		return r.Pin, nil
	case s.Unknown != nil:
		s.Unknown()
		return Pin{ID: nameKey(name), Source: name}, CheckName(name)
	}
	// Tasks that share an image share the request.
	pin, err, _ := resolving.Do(s.Cache.Dir+"\x00"+name, func() (any, error) {
		if r, known := s.recall(nameKey(name)); known {
			return r.Pin, nil
		}
		return s.Refresh(ctx, name)
	})
	return pin.(Pin), err
}

var resolving singleflight.Group

// Refresh pins the image that name means now.
func (s Store) Refresh(ctx context.Context, name string) (Pin, error) {
	_, r, err := s.fetch(ctx, name)
	return r.Pin, err
}

func (s Store) fetch(ctx context.Context, name string) (v1.Image, record, error) {
	var r record
	img, source, err := s.open(ctx, name)
	if err == nil {
		r.Config, err = img.RawConfigFile()
	}
	if err != nil {
		return nil, r, explain(ctx, name, err)
	}
	r.Pin = Pin{digest.Of(r.Config), source}
	config, err := r.config()
	if err != nil {
		return nil, r, err
	}
	if !IsPath(name) {
		r.Blobs = blobsOf(img, config.RootFS.DiffIDs)
	}
	if data, err := json.Marshal(r, json.Deterministic(true)); err == nil {
		for _, key := range []digest.Digest{idKey(r.ID), nameKey(name)} {
			if known, _ := s.Cache.Recall(key); !bytes.Equal(known, data) {
				s.Cache.Remember(key, data)
			}
		}
	}
	return img, r, nil
}

func (r record) config() (*v1.ConfigFile, error) {
	c, err := v1.ParseConfigFile(bytes.NewReader(r.Config))
	switch {
	case err != nil:
		return nil, fault.New(Unsupported, "%s is not a container image: %w", r.Source, err).Then("name an image that docker run would start")
	case c.OS != "linux" || c.Architecture != runtime.GOARCH:
		return nil, fault.New(Unsupported, "%s is for %s/%s, and the sandbox runs linux/%s", r.Source, c.OS, c.Architecture, runtime.GOARCH).
			Then("use a machine of that kind, or an image for this one")
	case len(c.RootFS.DiffIDs) == 0 || len(c.RootFS.DiffIDs) > MaxLayers:
		return nil, fault.New(Unsupported, "%s has %d layers", r.Source, len(c.RootFS.DiffIDs)).Then("use an image with 1 to %d", MaxLayers)
	}
	return c, nil
}

// pinned reads an image from the first of some sources that still holds it.
func (s Store) pinned(ctx context.Context, id digest.Digest, sources ...string) (v1.Image, record, error) {
	var err error = fault.New(Unavailable, "the image %s is not in the cache, and nothing says where it came from", id).
		Then("run trvs pull with its name or file")
	for _, source := range slices.Compact(sources) {
		if source == "" {
			continue
		}
		img, r, failed := s.fetch(ctx, source)
		if err = failed; err == nil && r.ID == id {
			return img, r, nil
		} else if err == nil {
			err = fault.New(Mismatch, "%s now holds the image %s, and the task needs %s", source, r.ID, id).
				Then("run trvs pull with a name or file that has that image")
		}
	}
	return nil, record{}, err
}
