package cache

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// A layer is the folder layers/<name>, beside <name>.lock, which its users
// share, and <name>.make, which its maker holds.
const (
	lockSuffix = ".lock"
	makeSuffix = ".make"
	partSuffix = ".part"
	filesDir   = "files"
	labelFile  = "label.json"
)

// Label tells people what a layer is.
type Label struct {
	Kind string `json:"kind"` // such as "subject" or "setup"
	Of   string `json:"of"`   // the task that first needed it
}

// layerName is short because an overlay's options, which list its layers, must fit one page.
func layerName(key digest.Digest) string { return key.Hex()[:32] }

func (c *Cache) layerBase(key digest.Digest) string {
	return filepath.Join(c.Dir, layersDir, layerName(key))
}

// Layer returns the folder that key names. If there is none, fill is called to
// put one at the path that it is given; of all processes, one does so at a time.
func (c *Cache) Layer(ctx context.Context, key digest.Digest, label Label, fill func(dir string) error) (string, error) {
	base := c.layerBase(key)
	files := filepath.Join(base, filesDir)
	if err := c.hold(ctx, key, base+lockSuffix); err != nil {
		return "", err
	}
	if c.Intact(files) == nil {
		return files, nil
	}
	making, err := disk.WaitLock(ctx, base+makeSuffix, disk.Exclusive)
	if err != nil {
		return "", err
	}
	defer making.Release()
	if c.Intact(files) == nil {
		return files, nil
	}
	c.makeRoom()
	return files, makeLayer(base, label, fill)
}

// HasLayer reports whether the folder that key names has been made.
func (c *Cache) HasLayer(key digest.Digest) bool {
	return c.Intact(filepath.Join(c.layerBase(key), filesDir)) == nil
}

func makeLayer(base string, label Label, fill func(dir string) error) error {
	part := base + partSuffix
	for _, stale := range []string{part, base} {
		if err := disk.RemoveAll(stale); err != nil {
			return err
		}
	}
	defer func() { _ = disk.RemoveAll(part) }()
	if err := os.Mkdir(part, 0o700); err != nil {
		return err
	}
	if err := fill(filepath.Join(part, filesDir)); err != nil {
		return err
	}
	data, err := json.Marshal(label, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := disk.Create(filepath.Join(part, labelFile), 0o644, disk.Data(data)); err != nil {
		return err
	}
	// Nothing checks a layer's bytes when it is used, so it must survive a power cut.
	return disk.Publish(part, base)
}

// hold locks a layer against pruning until the cache is closed, or by the lease in ctx.
func (c *Cache) hold(ctx context.Context, key digest.Digest, path string) error {
	if l, ok := ctx.Value(leaseKey{}).(*Lease); ok {
		return l.hold(ctx, key)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.layers[key] != nil {
		return nil
	}
	lock, err := disk.WaitLock(ctx, path, disk.Shared)
	if err != nil {
		return err
	}
	c.layers[key] = lock
	now := time.Now()
	return os.Chtimes(path, now, now)
}

// Intact reports an error if any of these layers was deleted by hand. What ran
// on them meanwhile saw files vanish, and must not be scored.
func (c *Cache) Intact(layers ...string) error {
	for _, files := range layers {
		for _, path := range []string{files, filepath.Join(filepath.Dir(files), labelFile)} {
			if _, err := os.Lstat(path); err != nil {
				return fault.New(Lost, "the cache %s was deleted while in use", c.Dir).
					Then("give the command again; trvs cache prune is safe beside a run")
			}
		}
	}
	return nil
}
