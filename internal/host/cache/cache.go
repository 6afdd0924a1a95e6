// Package cache keeps what trvs can make again: sealed files, layers, and the
// folders that commands work in. No saved run refers to it.
//
// Processes share it through file locks. Whatever a live process uses stays
// locked until that process or its [Lease] ends, and
// only what is unlocked is ever removed.
package cache

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/store"
)

// Faults of the cache.
const (
	// Unusable means that the cache cannot be written. Set TRVS_HOME to another folder.
	Unusable fault.Code = "CACHE_UNUSABLE"
	// Lost means that the cache was deleted while it was in use.
	Lost fault.Code = "CACHE_LOST"
)

// The cache's own names in its folder. Nothing else there is ever touched.
const (
	objectsDir = "objects"
	memoDir    = "memo"
	sharedDir  = "shared"
	layersDir  = "layers"
	slotsDir   = "slots"
	useLock    = "use.lock"
)

const maxMemo = 256 << 20

// Cache is an open cache. It is safe for concurrent use.
type Cache struct {
	Dir   string
	Store *store.Dir

	use    *disk.Lock
	mu     sync.Mutex
	layers map[digest.Digest]*disk.Lock
	idle   []digest.Digest // layers that leases have let go, the least recently used first
	taken  sync.Map        // slots that this process holds

	keepFree int64
}

// Home returns $TRVS_HOME, or else trvs in the user's cache folder.
func Home() (string, error) {
	if dir := os.Getenv("TRVS_HOME"); dir != "" {
		return disk.Real(dir), nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", unusable(err)
	}
	return disk.Real(filepath.Join(dir, "trvs")), nil
}

// Open opens the cache in dir, and clears what killed processes left there.
func Open(ctx context.Context, dir string) (*Cache, error) {
	keepFree, err := keepFree()
	if err != nil {
		return nil, err
	}
	for _, sub := range []string{layersDir, slotsDir} {
		// The cache holds hidden tests and private source, so it is the user's alone.
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return nil, unusable(err)
		}
	}
	use, err := disk.WaitLock(ctx, filepath.Join(dir, useLock), disk.Shared)
	if err != nil {
		return nil, unusable(err)
	}
	c := &Cache{
		Dir: dir, Store: store.NewDir(filepath.Join(dir, objectsDir)),
		use: use, keepFree: keepFree, layers: map[digest.Digest]*disk.Lock{}}
	c.Store.Repair = c.repair
	sweepSlots(dir)
	return c, nil
}

func unusable(err error) error {
	return fault.New(Unusable, "cannot use the cache: %w", err).Then("set TRVS_HOME to a folder that you can write")
}

// Close releases all that the cache holds.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, lock := range c.layers {
		lock.Release()
	}
	clear(c.layers)
	c.use.Release()
}

// repair drops a bad blob, and the memos that vouch for it.
func (c *Cache) repair(file string) string {
	_ = disk.RemoveAll(file)
	_ = disk.RemoveAll(filepath.Join(c.Dir, memoDir))
	return "give the command again: the cache has dropped that file and will make it anew"
}

// Shared is a folder for toolchains' content-addressed caches, where no layer can hold them.
func (c *Cache) Shared() string { return filepath.Join(c.Dir, sharedDir) }

func (c *Cache) memoFile(key digest.Digest) string { return filepath.Join(c.Dir, memoDir, key.Hex()) }

// Recall returns what was remembered under key.
func (c *Cache) Recall(key digest.Digest) ([]byte, bool) {
	data, err := disk.ReadFile(c.memoFile(key), maxMemo)
	return data, err == nil
}

// Remember keeps data under key, if it can: a memo only saves work.
func (c *Cache) Remember(key digest.Digest, data []byte) {
	if os.MkdirAll(filepath.Join(c.Dir, memoDir), 0o700) == nil {
		_ = disk.WriteFile(c.memoFile(key), data)
	}
}

// Forget drops what was remembered under key.
func (c *Cache) Forget(key digest.Digest) { _ = os.Remove(c.memoFile(key)) }
