package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/need"
)

// The lock's version, and its name in a suite's folder.
const (
	LockVersion = "trvs.needs-lock.v1"
	LockFile    = "needs.lock"
)

// BadLock means that a needs.lock cannot be read, written or compared.
const BadLock fault.Code = "NEEDS_LOCK_UNUSABLE"

// lock holds what tasks declare, and nothing of a machine's state.
type lock struct {
	Version string                `json:"version"`
	Tasks   map[string]lockedTask `json:"tasks"`
}

type lockedTask struct {
	Needs   map[string]need.Need `json:"needs"`
	Offered []string             `json:"offered"`
}

func (inv *Inventory) lock() lock {
	l := lock{LockVersion, map[string]lockedTask{}}
	for _, t := range inv.Tasks {
		l.Tasks[t.Name] = lockedTask{map[string]need.Need{}, t.Offered}
		for _, n := range t.Needs {
			l.Tasks[t.Name].Needs[n.Name] = n.declared
		}
	}
	return l
}

// failed lists the needs that failed and that pick chooses.
func (inv *Inventory) failed(pick func(need.Need) bool) (all []string) {
	for _, t := range inv.Tasks {
		for _, n := range t.Needs {
			if n.Reason != nil && pick(n.declared) {
				all = append(all, t.Name+": "+*n.Reason)
			}
		}
	}
	return all
}

func isCorpus(n need.Need) bool { return n.Kind == need.Corpus }

// Lock writes the inventory to a file, in place of an earlier lock and of nothing else.
func (inv *Inventory) Lock(path string) error {
	unknown := inv.failed(func(n need.Need) bool { return isCorpus(n) || n.Kind == need.Postgres && n.Contents.IsZero() })
	if len(unknown) > 0 {
		return fault.New(BadLock, "nothing was locked: %s", unknown[0]).Then("mend that, then give the command again")
	}
	if old, err := disk.ReadFile(path, canon.MaxBytes); !errors.Is(err, fs.ErrNotExist) {
		// A lock with the marks of a merge in it is still a lock.
		if decoded, _ := text.Decode(old); err != nil || len(old) > 0 && !strings.Contains(decoded, "trvs.needs-lock.") {
			return fault.New(BadLock, "%s is there already, and is no lock", path).Then("name another file")
		}
	}
	if err := disk.WriteFile(path, canon.MustFrom(inv.lock()).Pretty()); err != nil {
		return fault.New(BadLock, "cannot write the lock: %w", err).Then("name a file in a folder that you can write")
	}
	return nil
}

func readLock(path string) (l lock, err error) {
	decoded, err := disk.ReadText(path, canon.MaxBytes)
	var doc canon.Value
	if err == nil {
		doc, err = canon.Parse([]byte(decoded))
	}
	if version, _ := doc.Field("version").Text(); err == nil && version != LockVersion {
		return l, fault.New(tomlfile.UnknownVersion, "%s has the unknown version %q", path, version).Then("upgrade trvs, or name a file that --lock wrote")
	}
	if err == nil {
		err = doc.Decode(&l)
	}
	if err != nil {
		return l, fault.New(BadLock, "cannot read the lock %s: %w", path, err).Then("write it with trvs needs --lock")
	}
	return l, nil
}

// Check lists how the inventory differs from the lock at path, and each corpus that is not as declared.
func (inv *Inventory) Check(path string) ([]string, error) {
	was, err := readLock(path)
	if err != nil {
		return nil, err
	}
	if unread := inv.failed(func(n need.Need) bool { return n.Template != "" && n.Contents.IsZero() }); len(unread) > 0 {
		return nil, fault.New(BadLock, "cannot tell whether a template has changed: %s", unread[0]).Then("mend that, then give the command again")
	}
	now := inv.lock()
	found, both := compare("the task ", slices.Collect(maps.Keys(was.Tasks)), slices.Collect(maps.Keys(now.Tasks)))
	for _, name := range both {
		a, b := was.Tasks[name], now.Tasks[name]
		tools, _ := compare(name+": the offered tool ", a.Offered, b.Offered)
		needs, kept := compare(name+": the need ", slices.Collect(maps.Keys(a.Needs)), slices.Collect(maps.Keys(b.Needs)))
		found = slices.Concat(found, needs, tools)
		for _, need := range kept {
			if keys := changedKeys(a.Needs[need], b.Needs[need]); len(keys) > 0 {
				found = append(found, fmt.Sprintf("%s: the need %s has changed in its %s", name, need, strings.Join(keys, ", ")))
			}
		}
	}
	return append(found, inv.failed(isCorpus)...), nil
}

// compare tells of the names that only one side has, and returns those that both have.
func compare(what string, was, now []string) (changes, both []string) {
	sides := map[string]int{}
	for side, names := range [][]string{was, now} {
		for _, name := range names {
			sides[name] |= 1 << side
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sides)) {
		switch sides[name] {
		case 1:
			changes = append(changes, what+name+" has gone")
		case 2:
			changes = append(changes, what+name+" has appeared")
		default:
			both = append(both, name)
		}
	}
	return changes, both
}

func changedKeys(was, now need.Need) (keys []string) {
	a, b := canon.MustFrom(was), canon.MustFrom(now)
	for _, side := range []canon.Value{a, b} {
		for key := range side.Members() {
			if !a.Field(key).Equal(b.Field(key)) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
