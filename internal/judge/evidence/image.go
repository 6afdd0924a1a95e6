package evidence

import (
	"context"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
)

// ImageRecord is what an episode keeps of its image, which is too large to keep whole.
type ImageRecord struct {
	// Source is where replay looks for the image if the cache lacks it.
	Source string `json:"source"`
	// Others says that of the task's other images.
	Others []image.Pin `json:"others,omitempty"`
	// Base is a tree of what the image held at the paths that the diff shows.
	Base digest.Digest `json:"base,omitzero"`
}

// keepImage returns the record of an episode's image, or nil, and saves the objects that it names.
func keepImage(ctx context.Context, batch *store.Batch, ep *episode.Episode) (*ImageRecord, error) {
	if ep.Task.Environment == nil && len(ep.Task.OtherImages) == 0 {
		return nil, nil
	}
	record := &ImageRecord{Source: ep.Task.ImageSource, Others: ep.Task.OtherImages}
	if ep.Task.Scope() == box.OfSubject {
		return record, nil
	}
	record.Base = ep.Base.Root
	if err := batch.Take(ctx, ep.Blobs, record.Base, -1); err != nil {
		return nil, err
	}
	return record, ep.Base.Walk(ctx, "", func(e tree.Entry) error { return batch.Take(ctx, ep.Blobs, e.Digest, e.Size) })
}

// Base returns the tree against which the episode's diff shows its changes.
func (s *Saved) Base() *tree.Tree {
	if image := s.Manifest.Image; image != nil && s.Task.Scope() != box.OfSubject {
		return tree.Open(s.Task.Blobs, image.Base)
	}
	return s.Task.Tree()
}
