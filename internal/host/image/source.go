package image

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// IsPath reports whether an image's name is that of a layout or a saved file.
// After a # may come the tag of one of several images there.
func IsPath(name string) bool { return strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".") }

// Typed returns the name of an image that was typed on a command line, where a path need not start with ./ .
func Typed(name string) string {
	if _, err := os.Stat(name); err == nil && (strings.Contains(name, "/") || strings.Contains(name, ".t")) {
		return disk.Real(name)
	}
	return name
}

// CheckName refuses what can be neither a path nor a name in a registry.
func CheckName(image string) error {
	if _, err := name.ParseReference(image); err != nil && !IsPath(image) {
		return fault.New(Unsupported, "%q is not the name of an image", image).
			Then("write one such as debian:12 or host/repo@sha256:…, in lower case, or a path that starts with ./")
	}
	return nil
}

// open returns an image, and the name by which to find the same one again.
func (s Store) open(ctx context.Context, image string) (v1.Image, string, error) {
	if !IsPath(image) {
		return s.openRemote(ctx, image)
	}
	path, tag := image, ""
	if _, err := os.Stat(image); err != nil && strings.Contains(image, "#") {
		i := strings.LastIndex(image, "#")
		path, tag = image[:i], image[i+1:]
	}
	read, source := openSaved, disk.Real(path)+image[len(path):]
	if info, err := os.Stat(path); err != nil {
		return nil, "", err
	} else if info.IsDir() {
		read = openLayout
	}
	img, err := read(path, tag)
	return img, source, err
}

func platform() v1.Platform { return v1.Platform{OS: "linux", Architecture: runtime.GOARCH} }

func openLayout(dir, tag string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	const maxNesting = 4
	for range maxNesting {
		var list *v1.IndexManifest
		if err == nil {
			list, err = index.IndexManifest()
		}
		if err != nil {
			return nil, err
		}
		fit := slices.DeleteFunc(slices.Clone(list.Manifests), func(d v1.Descriptor) bool {
			return tag != "" && d.Annotations["org.opencontainers.image.ref.name"] != tag || d.Platform != nil && !d.Platform.Satisfies(platform())
		})
		if len(fit) != 1 {
			return nil, fault.New(Unavailable, "the layout %s has %d images that fit, and one is needed", dir, len(fit)).
				Then("name one for %s by its tag, as %s#TAG", platform(), dir)
		}
		if !fit[0].MediaType.IsIndex() {
			return index.Image(fit[0].Digest)
		}
		index, err = index.ImageIndex(fit[0].Digest)
		tag = ""
	}
	return nil, errors.New("its indexes nest too deeply")
}

func openSaved(file, tag string) (v1.Image, error) {
	opener := func() (io.ReadCloser, error) {
		f, _, err := disk.Open(file)
		if err != nil || !strings.HasSuffix(file, "gz") {
			return f, err
		}
		plain, err := gzip.NewReader(f)
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return readCloser{plain, f}, nil
	}
	if tag == "" {
		return tarball.Image(opener, nil)
	}
	chosen, err := name.NewTag(tag)
	if err != nil {
		return nil, err
	}
	return tarball.Image(opener, &chosen)
}

type readCloser struct {
	io.Reader
	io.Closer
}

// explain turns what went wrong with an image's source into a fault.
func explain(ctx context.Context, image string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if fault.CodeOf(err) != "" {
		return err
	}
	// The library has no type for these two.
	if said := err.Error(); strings.Contains(said, "error verifying") || strings.Contains(said, "does not match requested digest") {
		return mismatch(image, err)
	}
	if isLimited(err) {
		return fault.New(Unavailable, "the registry limits pulls, and refused %s with status 429", image).
			Then("give the command again later, log in with docker login for a higher limit, or set %s", MirrorVariable)
	}
	f := fault.New(Unavailable, "cannot read the image %s: %w", image, err)
	refusal, _ := errors.AsType[*transport.Error](err)
	switch {
	case IsPath(image):
		return f.Then("name an OCI layout's folder, or a file from docker save; if it has moved, run trvs pull on it")
	case refusal == nil:
		return f.Then("check the network and give the command again; finished layers are kept")
	case refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden:
		return f.Then("check the name, and log in with docker login; trvs reads $DOCKER_CONFIG or ~/.docker")
	case refusal.StatusCode == http.StatusNotFound:
		return f.Then("check the name and its tag or digest")
	}
	return f.Then("try again later, or set %s", MirrorVariable)
}

func mismatch(image string, cause error) error {
	return fault.New(Mismatch, "%s did not give the bytes that its digest names: %w", image, cause).
		Then("fetch or save the image again; nothing of the bad part was kept")
}
