// Package view shows saved runs as a web page, served on loopback or exported as one file.
//
// The page is the same in both: it asks for JSON documents by key, and finds them
// on the server or inside the file. Every figure in them comes from package run
// or report, already worded. The page draws them, and works out none.
//
// Nearly all text in a document is a task's or an agent's. It reaches the page
// only as text nodes, under a policy that lets no other script or style run.
package view

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// MaxRuns limits the runs of one page, since every pair of them is tested.
const MaxRuns = 32

// Refusals.
const (
	// TooLarge means that there are too many runs for one page, or their figures alone pass the limit of an export.
	TooLarge fault.Code = "VIEW_TOO_LARGE"
	// OutputExists means that the output is there already, and is not something that this command may replace or resume.
	OutputExists fault.Code = "OUTPUT_EXISTS"
	// NotFound means that a server has no such route or document.
	NotFound fault.Code = "NOT_FOUND"
)

// Site is some runs, as documents. It is safe for concurrent use, and writes nothing.
type Site struct {
	mu   sync.Mutex
	runs []*shown
}

// shown is a run that is being followed.
type shown struct {
	*run.Run
	name    string // unique in the site, and in links
	short   string // the name, where there is little room
	stamp   string // of its files, when they were last read
	problem *problem
	// These are nil until asked for, and after a change.
	figures *report.Report
	grid    []byte
	last    map[string]int // each task's highest trial
}

// Open reads the runs in dirs. A folder of runs, such as a batch, stands for them all.
func Open(dirs ...string) (*Site, error) {
	var found, paths []string
	for _, dir := range dirs {
		for _, dir := range runsIn(dir) {
			if path := disk.Real(dir); !slices.Contains(paths, path) {
				found, paths = append(found, dir), append(paths, path)
			}
		}
	}
	if len(found) > MaxRuns {
		return nil, fault.New(TooLarge, "a page shows at most %d runs, not %d", MaxRuns, len(found)).Then("name fewer")
	}
	s, names := new(Site), namesOf(paths)
	for i, short := range shortNames(names) {
		stamp := stampOf(found[i])
		r, err := run.Open(found[i])
		if err != nil {
			return nil, err
		}
		s.runs = append(s.runs, &shown{Run: r, name: names[i], short: short, stamp: stamp})
	}
	return s, nil
}

func runsIn(dir string) (dirs []string) {
	if run.Is(dir) {
		return []string{dir}
	}
	for _, pattern := range []string{"*", "*/*"} {
		headers, _ := fs.Glob(os.DirFS(dir), path.Join(pattern, run.HeaderFile))
		for _, header := range headers {
			dirs = append(dirs, filepath.Join(dir, path.Dir(header)))
		}
		if len(dirs) > 0 {
			return dirs
		}
	}
	return []string{dir}
}

// Runs returns the runs. Do not use them while the site is served.
func (s *Site) Runs() (runs []*run.Run) {
	for _, r := range s.runs {
		runs = append(runs, r.Run)
	}
	return runs
}

// stampOf changes whenever the run in dir does.
func stampOf(dir string) (stamp string) {
	for _, name := range []string{run.HeaderFile, run.JournalFile, run.EvaluationFile, run.ReviewFile} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			stamp += fmt.Sprintf("%x.%x", info.Size(), info.ModTime().UnixNano())
		}
		stamp += "/"
	}
	return stamp
}

// refresh reads what has been added to the runs. One that can no longer be read stays as it was, with its problem.
func (s *Site) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runs {
		if stamp := stampOf(r.Dir); stamp != r.stamp {
			r.stamp, r.problem, r.figures, r.grid, r.last = stamp, problemOf(r.Refresh()), nil, nil, nil
		}
	}
}

// figure works out what the first view needs before it is asked for.
func (s *Site) figure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runs {
		r.report()
	}
	if len(s.runs) == 1 {
		_, _ = s.runs[0].encodedGrid() // a request meets any error again
	}
}

func (r *shown) encodedGrid() (_ []byte, err error) {
	if r.grid == nil {
		r.grid, err = encode(gridOf(r))
	}
	return r.grid, err
}

func (r *shown) report() *report.Report {
	if r.figures == nil {
		r.figures = report.New(r.Run)
	}
	return r.figures
}

// index is the document that the page starts from, and asks for again to learn of changes.
type index struct {
	Runs []listing `json:"runs"`
	// Page changes with the page itself, which a newer trvs may serve to a tab that is open.
	Page string `json:"page"`
	// Export is set in an exported file.
	Export *Contents `json:"export,omitzero"`
}

type listing struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Short string `json:"short"`
	// Folder is the run's folder as a word of a command.
	Folder  string   `json:"folder"`
	Stamp   string   `json:"stamp"`
	Problem *problem `json:"problem,omitzero"`
}

func (s *Site) index(export *Contents) index {
	doc := index{Page: servedPage().version, Export: export}
	for _, r := range s.runs {
		folder := r.Dir
		if export != nil {
			folder = filepath.Base(disk.Real(r.Dir))
		}
		doc.Runs = append(doc.Runs, listing{r.ID, r.name, r.short, shellWord(folder), r.stamp, r.problem})
	}
	return doc
}

// document returns the JSON of a key. Runs and tasks go by their places:
//
//	index, ranking, overview/RUN, grid/RUN, task/RUN/TASK, attempts/RUN/TASK, episode/RUN/ID, pair/RUN/RUN
func (s *Site) document(ctx context.Context, key string, limit limits) ([]byte, error) {
	kind, rest, _ := strings.Cut(key, "/")
	first, second, _ := strings.Cut(rest, "/")
	r := at(s.runs, first)
	s.mu.Lock()
	if kind == "episode" && r != nil {
		dir := (*r).Dir
		s.mu.Unlock() // an episode never changes, and may take long to check
		return encode(readEpisode(ctx, dir, second, limit))
	}
	if kind == "attempts" && r != nil && at((*r).Tasks, second) != nil {
		doc := attemptsAt(s.runs, *at((*r).Tasks, second))
		s.mu.Unlock()
		return encode(doc.withTask(ctx, limit))
	}
	defer s.mu.Unlock()
	switch {
	case key == "index":
		return encode(s.index(nil))
	case key == "ranking":
		return encode(rankingOf(s.runs))
	case r == nil:
	case kind == "overview":
		return encode(overviewOf(*r))
	case kind == "grid":
		return (*r).encodedGrid()
	case kind == "task":
		if t := at((*r).report().Tasks, second); t != nil {
			return encode(taskOf(*r, t, limit))
		}
	case kind == "pair":
		if other := at(s.runs, second); other != nil {
			return encode(pairOf(*r, *other))
		}
	}
	return nil, fault.New(NotFound, "there is no document %.200q", key)
}

func at[T any](list []T, place string) *T {
	if i, err := strconv.Atoi(place); err == nil && i >= 0 && i < len(list) {
		return &list[i]
	}
	return nil
}

// encode writes no <, so that a document cannot end the element that holds it in a file.
func encode[T any](doc T) ([]byte, error) {
	return json.Marshal(doc, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), json.Deterministic(true))
}

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }
