// Package suite reads folders of tasks.
package suite

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/task"
)

// The layout of a suite.
const (
	Version  = "trvs.suite.v1"
	FileName = "suite.toml"
	TasksDir = "tasks"
	// LockFile and RunsFile are there once the suite is frozen.
	LockFile = "suite.lock"
	RunsFile = "suite.runs"
)

// Refusals.
const (
	// Missing means that a path is not a suite, or the suite has no task.
	Missing fault.Code = "SUITE_MISSING"
	// Invalid means that suite.toml is written wrongly, or a folder under tasks/ has no task.toml.
	Invalid fault.Code = "SUITE_INVALID"
	// UnknownSplit means that no split has that name.
	UnknownSplit fault.Code = "SPLIT_UNKNOWN"
	// EmptySplit means that the split has no tasks.
	EmptySplit fault.Code = "SPLIT_EMPTY"
	// UnknownTask means that no task has that name.
	UnknownTask fault.Code = "TASK_UNKNOWN"
)

// File is suite.toml.
type File struct {
	// Version is "trvs.suite.v1".
	Version string `toml:"version"`
	// Defaults holds any keys of task.toml, for the tasks that leave them out. Paths are relative to each task's folder.
	Defaults task.Keys `toml:"defaults"`
	// Splits names parts of the suite, each with a list of tasks.
	Splits map[string][]string `toml:"splits"`
	Gate   *Gate               `toml:"gate"`
}

// Suite is a folder of tasks. Opening it admits none of them.
type Suite struct {
	File
	Dir string
	// Names are the tasks' names, sorted.
	Names []string
	// Signals are those for which the calling program supplies verifiers. Its tasks may name them.
	Signals []string
	// PinLater lets [Suite.Admit] leave images to be asked for when their tasks' turns come; see [task.Task.Later].
	PinLater bool
	// lone is set where Dir is a single task that is in no suite.
	lone bool
	// Bundle is set where Dir is a bundle, and unpacked once a cache has its objects.
	Bundle   *Bundle
	unpacked atomic.Pointer[cache.Cache]
}

// Open reads the suite in dir, which may be a bundle. A folder with a task.toml is a suite of that one task.
func Open(dir string) (*Suite, error) {
	if isTask(dir) {
		return Around(dir)
	}
	if IsBundle(dir) {
		return openBundle(dir)
	} else if isFile(dir) {
		return nil, fault.New(Missing, "%s is a file, and no whole archive with a %s at its top", dir, BundleFile).
			Then("name a suite's folder, or a ZIP that trvs pack wrote")
	}
	s := &Suite{Dir: dir}
	entries, err := os.ReadDir(filepath.Join(dir, TasksDir))
	if err != nil {
		return nil, fault.New(Missing, "%s is not a suite: %w", dir, err).
			Then("name a folder that holds %s/<name>/%s; trvs mine writes one", TasksDir, task.FileName)
	}
	for _, e := range entries {
		info, err := os.Stat(s.TaskDir(e.Name()))
		if strings.HasPrefix(e.Name(), ".") || err == nil && !info.IsDir() {
			continue
		}
		// Passing over such a folder would grade a narrower suite and tell nobody.
		if !isTask(s.TaskDir(e.Name())) {
			return nil, fault.New(Invalid, "%s has no %s", s.TaskDir(e.Name()), task.FileName).
				Then("add one, or move the folder out of %s, or start its name with a dot", TasksDir)
		}
		if !utf8.ValidString(e.Name()) {
			return nil, fault.New(Invalid, "the name of the task %q is not UTF-8", e.Name()).Then("rename its folder")
		}
		s.Names = append(s.Names, e.Name())
	}
	if len(s.Names) == 0 {
		return nil, fault.New(Missing, "%s holds no task", filepath.Join(dir, TasksDir)).Then("add %s/<name>/%s", TasksDir, task.FileName)
	}
	if err := s.read(); err != nil {
		return nil, err
	}
	return s, s.check()
}

// Around returns a suite of just the task in dir. If that task lies in a suite
// it has that suite's defaults, and so the same id as in a run of the whole.
func Around(dir string) (*Suite, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Suite{Dir: dir, Names: []string{filepath.Base(abs)}, lone: filepath.Base(filepath.Dir(abs)) != TasksDir || !isTask(dir)}
	if s.lone {
		return s, nil
	}
	s.Dir = filepath.Join(dir, "..", "..")
	err = s.read()
	s.Splits, s.Gate = nil, nil
	return s, err
}

func isTask(dir string) bool { return disk.Has(dir, task.FileName) }

// TaskDir returns the folder of a task.
func (s *Suite) TaskDir(name string) string {
	if s.lone {
		return s.Dir
	}
	return filepath.Join(s.Dir, TasksDir, name)
}

func (s *Suite) read() error {
	name := filepath.Join(s.Dir, FileName)
	data, err := disk.ReadFile(name, tomlfile.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fault.New(Invalid, "cannot read the suite: %w", err)
	}
	return tomlfile.DecodeVersion(name, data, Version, &s.File)
}

func (s *Suite) check() error {
	in := filepath.Join(s.Dir, FileName)
	for _, split := range slices.Sorted(maps.Keys(s.Splits)) {
		if err := Known(s.Splits[split], s.Names, in+": the split "+split); err != nil {
			return err
		}
	}
	if s.Gate == nil {
		return nil
	}
	if err := s.Gate.Check(in); err != nil {
		return err
	}
	return Known(s.Gate.Advisory, s.Names, in+": gate.advisory")
}

// Known refuses a name that is not among the sorted known ones. where says who gave it.
func Known(names, known []string, where string) error {
	for _, name := range names {
		if _, ok := slices.BinarySearch(known, name); ok {
			continue
		}
		err := fault.New(UnknownTask, "%s names %q, which is none of the tasks", where, name)
		if near, ok := text.Nearest(name, known); ok {
			return err.Then("did you mean %q?", near)
		}
		return err.Then("a task's name is that of its folder, such as %q", known[0])
	}
	return nil
}

// Split returns the sorted names in a split. "" is the whole suite, and so is "all" unless a split has that name.
func (s *Suite) Split(name string) ([]string, error) {
	names, ok := s.Splits[name]
	switch {
	case !ok && (name == "" || name == "all"):
		return s.Names, nil
	case !ok && len(s.Splits) == 0:
		return nil, fault.New(UnknownSplit, "the suite has no split %q, nor any other", name).Then("leave --split out, or add [splits] to %s", FileName)
	case !ok:
		return nil, fault.New(UnknownSplit, "the suite has no split %q", name).Then("its splits are: %s", strings.Join(slices.Sorted(maps.Keys(s.Splits)), ", "))
	case len(names) == 0:
		return nil, fault.New(EmptySplit, "the split %q has no task", name).Then("list some under [splits] in %s", FileName)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// DefaultMinTrials is how many trials a gating task needs unless the gate says otherwise.
const DefaultMinTrials = 10

// Gate is the [gate] table: floors for the lower bounds of pass rates.
type Gate struct {
	// Floor is the least pass rate over all gating tasks. Like the other floors, it is held against the lower bound of the rate.
	Floor *float64 `toml:"floor"      json:"floor,omitzero"`
	// TaskFloor is the least pass rate of each gating task.
	TaskFloor *float64 `toml:"task_floor" json:"task_floor,omitzero"`
	// Family gives the least pass rate of each family, as in { docs = 0.8 }.
	Family map[string]float64 `toml:"family"     json:"family,omitempty"`
	// MinTrials is the number of trials that each gating task needs. The default is 10 where there is a floor.
	MinTrials *int `toml:"min_trials" json:"min_trials,omitzero"`
	// Advisory lists tasks that are run and shown, and never gate.
	Advisory []string `toml:"advisory"   json:"advisory,omitempty"`
}

// Check refuses a floor that is no rate. where says who gave the gate.
func (g *Gate) Check(where string) error {
	floors := map[string]*float64{"floor": g.Floor, "task_floor": g.TaskFloor}
	for family, floor := range g.Family {
		floors["family."+family] = &floor
	}
	for _, key := range slices.Sorted(maps.Keys(floors)) {
		if floor := floors[key]; floor != nil && (math.IsNaN(*floor) || *floor < 0 || *floor > 1) {
			return fault.New(Invalid, "%s: gate.%s is %v", where, key, *floor).Then("write a rate from 0 to 1, such as 0.6 for 60%%")
		}
	}
	if g.MinTrials != nil && *g.MinTrials < 1 {
		return fault.New(Invalid, "%s: gate.min_trials is %d", where, *g.MinTrials).Then("write 1 or more")
	}
	return nil
}

// Sorted returns the splits and the gate with each list of tasks sorted, as they go into a digest.
func (s *Suite) Sorted() (splits map[string][]string, gate *Gate) {
	splits = map[string][]string{}
	for split, names := range s.Splits {
		splits[split] = xslices.Distinct(names)
	}
	if s.Gate != nil {
		gate = new(*s.Gate)
		gate.Advisory = xslices.Distinct(gate.Advisory)
	}
	return splits, gate
}
