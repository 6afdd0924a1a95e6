package freeze

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/study/suite"
)

// Version is that of a lock, and of the records that go with it.
const Version = "trvs.lock.v1"

// Refusals.
const (
	// NotFrozen means that a suite has no suite.lock.
	NotFrozen fault.Code = "SUITE_NOT_FROZEN"
	// Drifted means that a suite has changed since it was frozen. The message says how.
	Drifted fault.Code = "SUITE_DRIFTED"
	// BurnedTask means that a suite would hold out a task that was burned.
	BurnedTask fault.Code = "TASK_BURNED"
	// Damaged means that a suite's lock, or its count of runs, cannot be read or was edited.
	Damaged fault.Code = "LOCK_DAMAGED"
	// Invalid means that a suite cannot be frozen or burned as asked.
	Invalid fault.Code = "FREEZE_INVALID"
)

// Stage is how far a suite can be relied on.
type Stage string

// The stages.
const (
	Frozen Stage = "frozen"
	Burned Stage = "burned"
)

// Definition is what freezing fixes. All its lists are sorted.
type Definition struct {
	Tasks   []Task              `json:"tasks"`
	Splits  map[string][]string `json:"splits"`
	HeldOut []string            `json:"held_out"` // names of splits
	Gate    *suite.Gate         `json:"gate"`
}

// Task is a task of a definition.
type Task struct {
	Name   string `json:"name"`
	ID     string `json:"task_id"`
	Family string `json:"family,omitzero"`
}

// Digest names the definition.
func (d Definition) Digest() digest.Digest {
	return canon.MustFrom(d).With("version", canon.String(Version)).Digest()
}

// heldOut returns the set of tasks in held-out splits.
func (d Definition) heldOut() map[string]bool {
	names := map[string]bool{}
	for _, split := range d.HeldOut {
		for _, name := range d.Splits[split] {
			names[name] = true
		}
	}
	return names
}

// Lock is a suite's lock file.
type Lock struct {
	Version  string        `json:"version"`
	Digest   digest.Digest `json:"definition_digest"`
	Stage    Stage         `json:"stage"`
	Reason   string        `json:"reason,omitzero"` // why the suite is burned
	FrozenAt time.Time     `json:"frozen_at"`
	// Predecessors are the digests of the suites that this one succeeds, oldest first.
	Predecessors []digest.Digest `json:"predecessors"`
	// Burns are those of this suite and of all its predecessors.
	Burns      []Burn     `json:"burned"`
	Definition Definition `json:"definition"`
	// Marks are by task name. They follow from the tasks, and are in no digest.
	Marks map[string]Marks `json:"marks"`
}

// Burn retires one task.
type Burn struct {
	Name string `json:"name"`
	// Under is the digest of the definition in which it was burned.
	Under  digest.Digest `json:"definition_digest"`
	Reason string        `json:"reason"`
	At     time.Time     `json:"burned_at"`
	Marks  Marks         `json:"marks"`
	// file is where the burn was read from.
	file string
}

// joinBurns returns a with those of b that it lacks.
func joinBurns(a, b []Burn) []Burn {
	type key struct{ name, id string }
	have := map[key]bool{}
	return slices.DeleteFunc(slices.Concat(a, b), func(burn Burn) bool {
		k := key{burn.Name, burn.Marks.ID}
		repeated := have[k]
		have[k] = true
		return repeated
	})
}

// Read returns the lock of the suite in dir, or nil if it is not frozen.
func Read(dir string) (*Lock, error) {
	file, l := filepath.Join(dir, suite.LockFile), new(Lock)
	if err := readRecord(file, l); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if l.Definition.Digest() != l.Digest || l.Stage != Frozen && l.Stage != Burned {
		return nil, damaged(file, errors.New("its definition does not give its digest, or its stage is unknown"))
	}
	for i := range l.Burns {
		l.Burns[i].file = file
	}
	return l, nil
}

func mustRead(dir string) (*Lock, error) {
	l, err := Read(dir)
	if l == nil && err == nil {
		return nil, fault.New(NotFrozen, "%s has no %s", dir, suite.LockFile).Then("name a suite that trvs cohort freeze has frozen")
	}
	return l, err
}

func (l *Lock) write(dir string) error {
	if err := suite.Changeable(dir); err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(dir, suite.LockFile), canon.MustFrom(l).Pretty())
}

func readText(file string) (string, error) {
	data, err := suite.ReadRecord(file)
	if err != nil {
		return "", damaged(file, err)
	}
	content, err := text.Decode(data)
	return content, damaged(file, err)
}

func readRecord(file string, into any) error {
	content, err := readText(file)
	if err != nil {
		return err
	}
	return decodeRecord(file, content, into)
}

func decodeRecord(file, content string, into any) error {
	doc, err := canon.Parse([]byte(content))
	if err != nil {
		return damaged(file, err)
	}
	if !doc.Field("version").Equal(canon.String(Version)) {
		return fault.New(tomlfile.UnknownVersion, "%s has the unknown version %.40s", file, doc.Field("version")).Then("upgrade trvs")
	}
	return damaged(file, doc.Decode(into))
}

func damaged(file string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New(Damaged, "cannot use %s: %w", file, err).Then("restore it from version control")
}
