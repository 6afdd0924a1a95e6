package cache

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// KeepFreeVariable names the space that a run keeps free on the cache's disk, by removing the layers of tasks that are not running.
const KeepFreeVariable = "TRVS_KEEP_FREE"

// defaultKeepFree has room for a few large images. On a small disk, a quarter of it is kept.
const defaultKeepFree = 20e9

// Lease holds the layers of one task only while some trial of it runs, so that a suite need not fit the disk.
// Between trials they may be pruned: by any process, or by this one when it is short of space for a new layer.
type Lease struct {
	cache *Cache

	mu    sync.Mutex
	users int
	keys  []digest.Digest // in the order of first use, so each is after those that it was built on
	locks map[digest.Digest]*disk.Lock
}

type leaseKey struct{}

// NewLease returns a lease that holds nothing yet.
func (c *Cache) NewLease() *Lease { return &Lease{cache: c, locks: map[digest.Digest]*disk.Lock{}} }

// In returns a context under which [Cache.Layer] holds layers by l, and not until the cache is closed.
func (l *Lease) In(ctx context.Context) context.Context { return context.WithValue(ctx, leaseKey{}, l) }

// Enter begins a use, which Leave must end even after an error. If a layer has gone since
// the last use, lost is called before any user goes on, to drop all that names its folder.
func (l *Lease) Enter(ctx context.Context, lost func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users++; l.users > 1 {
		return nil
	}
	for _, key := range l.keys {
		if err := l.lock(ctx, key); err != nil {
			lost()
			return err
		}
	}
	if slices.ContainsFunc(l.keys, func(key digest.Digest) bool { return !l.cache.HasLayer(key) }) {
		lost()
	}
	return nil
}

// Leave ends a use.
func (l *Lease) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users--; l.users > 0 {
		return
	}
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	l.keys = slices.DeleteFunc(l.keys, func(key digest.Digest) bool { return !c.HasLayer(key) }) // it could not be made
	c.idle = slices.DeleteFunc(c.idle, func(key digest.Digest) bool { return l.locks[key] != nil })
	// A layer counts as used later than those built on it, so that none of them outlives it.
	for _, key := range slices.Backward(l.keys) {
		now := time.Now()
		_ = os.Chtimes(c.layerBase(key)+lockSuffix, now, now)
		c.idle = append(c.idle, key)
	}
	for _, lock := range l.locks {
		lock.Release()
	}
	clear(l.locks)
}

func (l *Lease) hold(ctx context.Context, key digest.Digest) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.keys, key) {
		l.keys = append(l.keys, key)
	}
	return l.lock(ctx, key)
}

func (l *Lease) lock(ctx context.Context, key digest.Digest) error {
	if l.locks[key] != nil {
		return nil
	}
	lock, err := disk.WaitLock(ctx, l.cache.layerBase(key)+lockSuffix, disk.Shared)
	if err == nil {
		l.locks[key] = lock
	}
	return err
}

// keepFree returns the bytes that [KeepFreeVariable] asks for, or -1 if it is not set.
func keepFree() (int64, error) {
	value := os.Getenv(KeepFreeVariable)
	if value == "" {
		return -1, nil
	}
	bytes, err := humanize.ParseBytes(value)
	if err != nil || int64(bytes) < 0 {
		return 0, fault.New(Unusable, "%s is %.40q, which is not a size", KeepFreeVariable, value).Then("write it as 50GB, or as 0 to prune nothing during a run")
	}
	return int64(bytes), nil
}

// makeRoom removes layers that this process's leases have let go, the least recently used first, while the disk is short.
// It spares all others, which may have been pulled for tasks that are yet to run.
func (c *Cache) makeRoom() {
	c.mu.Lock()
	idle := slices.Clone(c.idle)
	c.mu.Unlock()
	for _, key := range idle {
		if !c.isShort() {
			return
		}
		if item := layerItem(c.layerBase(key)); c.HasLayer(key) {
			_ = item.visit(func(Item) bool { return true }) // one that is held stays
		}
	}
}

func (c *Cache) isShort() bool {
	var fs unix.Statfs_t
	if unix.Statfs(filepath.Join(c.Dir, layersDir), &fs) != nil {
		return false
	}
	block, want := float64(fs.Bsize), float64(c.keepFree)
	if want < 0 {
		want = min(defaultKeepFree, float64(fs.Blocks)*block/4)
	}
	return float64(fs.Bavail)*block < want
}
