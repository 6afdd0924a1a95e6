package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
)

// Item is a part of the cache that is kept or removed whole.
type Item struct {
	Label
	Bytes    int64     `json:"bytes"`
	LastUsed time.Time `json:"last_used"`
	InUse    bool      `json:"in_use"`
	Removed  bool      `json:"removed"`

	lock  string
	paths []string // in the order of removal
}

// Survey lists the cache in dir, the least recently used first, and removes
// each item that remove, if not nil, chooses and that no live process holds.
func Survey(dir string, remove func(Item) bool) ([]Item, error) {
	sweepSlots(dir)
	items := layerItems(dir)
	// Memos vouch for objects, and a setup layer may rely on what it fetched
	// into the shared folder, so these are pruned last and together.
	files := Item{Label: Label{Kind: "files", Of: "all tasks"}, lock: filepath.Join(dir, useLock)}
	for _, sub := range []string{memoDir, objectsDir, sharedDir} {
		files.paths = append(files.paths, filepath.Join(dir, sub))
	}
	if _, err := os.Stat(files.lock); err == nil {
		items = append(items, files)
	}
	var newest time.Time
	for i := range items {
		item := &items[i]
		if info, err := os.Stat(item.lock); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
		item.LastUsed = newest
		for _, path := range item.paths {
			item.Bytes += size(path)
		}
		if err := item.visit(remove); errors.Is(err, fs.ErrPermission) && strings.HasPrefix(item.Kind, "image") {
			return nil, fault.New(Unusable, "cannot remove a layer whose files belong to an image's users: %w", err).
				Then("give this user the range in /etc/subuid and /etc/subgid that it had, and newuidmap, or remove %s as root", item.paths[1])
		} else if err != nil {
			return nil, unusable(err)
		}
	}
	return slices.DeleteFunc(items, func(item Item) bool { return item.Bytes == 0 }), nil
}

func (item *Item) visit(remove func(Item) bool) error {
	lock, err := disk.TryLock(item.lock, disk.Exclusive)
	if item.InUse = errors.Is(err, disk.ErrLocked); item.InUse {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Release()
	if remove == nil || !remove(*item) {
		return nil
	}
	for _, path := range append(item.paths, item.lock) {
		if err := disk.RemoveAll(path); err != nil {
			return err
		}
	}
	item.Removed = true
	return nil
}

func layerItems(dir string) (items []Item) {
	entries, _ := os.ReadDir(filepath.Join(dir, layersDir))
	for _, e := range entries {
		name, isLock := strings.CutSuffix(e.Name(), lockSuffix)
		info, err := e.Info()
		if !isLock || err != nil {
			continue
		}
		item := layerItem(filepath.Join(dir, layersDir, name))
		item.LastUsed = info.ModTime()
		if data, err := disk.ReadFile(item.paths[0], 1<<20); err == nil {
			_ = json.Unmarshal(data, &item.Label)
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return a.LastUsed.Compare(b.LastUsed) })
	return items
}

func layerItem(base string) Item {
	// The label goes first: without it, a half-removed layer is not used.
	return Item{Label: Label{Kind: "unfinished"}, lock: base + lockSuffix, paths: []string{filepath.Join(base, labelFile), base, base + partSuffix, base + makeSuffix}}
}

func size(path string) (total int64) {
	_ = owner.WalkDir(path, func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := owner.Lstat(file); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// Policy chooses what [Prune] removes. The zero policy chooses everything.
type Policy struct {
	// OlderThan spares what was used more recently than this.
	OlderThan time.Duration
	// Keep stops the pruning once the cache holds no more than this many bytes.
	Keep int64
	// DryRun marks items as removed and leaves them.
	DryRun bool
}

// Prune removes what the policy chooses, the least recently used first, and
// returns every item. What a live process holds is never chosen.
func Prune(dir string, p Policy) ([]Item, error) {
	items, err := Survey(dir, nil)
	if err != nil {
		return nil, err
	}
	left, cutoff := Total(items), time.Now().Add(-p.OlderThan)
	choose := func(item Item) bool {
		if item.InUse || p.Keep > 0 && left <= p.Keep || p.OlderThan > 0 && item.LastUsed.After(cutoff) {
			return false
		}
		left -= item.Bytes
		return true
	}
	if !p.DryRun {
		return Survey(dir, choose)
	}
	for i := range items {
		items[i].Removed = choose(items[i])
	}
	return items, nil
}

// Total returns the bytes of the items that were not removed.
func Total(items []Item) (bytes int64) {
	for _, item := range items {
		if !item.Removed {
			bytes += item.Bytes
		}
	}
	return bytes
}

// RunsDir holds the runs that were given no folder. They cannot be made again, so they are never pruned.
const RunsDir = "runs"

// Runs tells what lies in [RunsDir].
type Runs struct {
	Dir   string `json:"dir"`
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
}

// SurveyRuns measures the runs of the cache in dir.
func SurveyRuns(dir string) Runs {
	r := Runs{Dir: filepath.Join(dir, RunsDir)}
	entries, _ := os.ReadDir(r.Dir)
	for _, e := range entries {
		if e.IsDir() {
			r.Count, r.Bytes = r.Count+1, r.Bytes+size(filepath.Join(r.Dir, e.Name()))
		}
	}
	return r
}
