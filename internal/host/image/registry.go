package image

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/trvs/trvs/internal/core/fault"
)

// MirrorVariable names a registry that is asked in place of Docker Hub.
const MirrorVariable = "TRVS_REGISTRY_MIRROR"

// reference returns an image's full name, and the name to ask for.
func reference(image string) (ref, asked name.Reference, err error) {
	if ref, err = name.ParseReference(image); err != nil {
		return nil, nil, CheckName(image)
	}
	mirror := os.Getenv(MirrorVariable)
	if mirror == "" || ref.Context().RegistryStr() != name.DefaultRegistry {
		return ref, ref, nil
	}
	if asked, err = name.ParseReference(strings.TrimSuffix(mirror, "/")+strings.TrimPrefix(ref.Name(), name.DefaultRegistry), name.StrictValidation); err != nil {
		return nil, nil, fault.New(Unavailable, "%s is %q, which is no registry", MirrorVariable, mirror).Then("write host or host:port, with no https://")
	}
	return ref, asked, nil
}

func (s Store) remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(platform()),
		remote.WithTransport(limited{patient{remote.DefaultTransport}, s.say}),
		// The library would try a 429 again too, whatever the registry asked.
		remote.WithRetryStatusCodes(http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout),
	}
}

func (s Store) openRemote(ctx context.Context, image string) (v1.Image, string, error) {
	ref, asked, err := reference(image)
	if err != nil {
		return nil, "", err
	}
	img, err := remote.Image(asked, s.remoteOptions(ctx)...)
	if err != nil {
		return nil, "", err
	}
	d, err := img.Digest()
	return img, ref.Context().Name() + "@" + d.String(), err
}

// blobsOf returns the digests under which a registry has an image's layers, by the ids of their contents.
func blobsOf(img v1.Image, ids []v1.Hash) map[string]string {
	manifest, err := img.Manifest()
	if err != nil || len(manifest.Layers) != len(ids) || slices.ContainsFunc(manifest.Layers, func(d v1.Descriptor) bool { return len(d.URLs) > 0 }) {
		return nil
	}
	blobs := map[string]string{}
	for i, id := range ids {
		blobs[id.String()] = manifest.Layers[i].Digest.String()
	}
	return blobs
}

// openLayer reads a layer's archive. Registries count requests for manifests,
// so the image's is asked for again only if the blob is not where it said.
func (p *pull) openLayer(ctx context.Context, id v1.Hash) (io.ReadCloser, error) {
	if blob := p.blobs[id.String()]; blob != "" {
		if body, err := p.openBlob(ctx, blob); err == nil || isLimited(err) {
			return body, err
		}
	}
	img, err := p.source()
	if err != nil {
		return nil, err
	}
	layer, err := img.LayerByDiffID(id)
	if err != nil {
		return nil, err
	}
	return layer.Uncompressed()
}

func (p *pull) openBlob(ctx context.Context, blob string) (io.ReadCloser, error) {
	_, asked, err := reference(p.pin.Source)
	if err != nil {
		return nil, err
	}
	layer, err := remote.Layer(asked.Context().Digest(blob), p.remoteOptions(ctx)...)
	if err != nil {
		return nil, err
	}
	return layer.Uncompressed()
}

func isLimited(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusTooManyRequests
}
