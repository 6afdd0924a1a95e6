package view

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/study/run"
)

// MaxExport limits the size of an exported page, below the 25 MB that GitHub takes as an attachment.
const MaxExport = 20_000_000

// Contents says what an exported file holds.
type Contents struct {
	At       string `json:"at"`
	Episodes int    `json:"episodes"` // that the runs have
	Held     int    `json:"held"`     // of those
}

// file is an export in the making.
type file struct {
	bytes.Buffer
	site  *Site
	limit limits
	room  int
	// misfits counts what was left out for its size. After a few, the file is taken to be full.
	misfits int
	err     error
}

func (f *file) full() bool { return f.misfits >= 20 || f.err != nil }

func (f *file) write(key string, data []byte) {
	fmt.Fprintf(f, "<script type=\"application/json\" id=\"%s\">%s</script>\n", key, data)
}

// add adds a document if there is room for it.
func (f *file) add(ctx context.Context, format string, args ...any) bool {
	if f.err = cmp.Or(f.err, ctx.Err()); f.full() {
		return false
	}
	key, before := fmt.Sprintf(format, args...), f.Len()
	var data []byte
	if data, f.err = f.site.document(ctx, key, f.limit); f.err != nil {
		return false
	}
	if f.write(key, data); f.Len() > f.room {
		f.Truncate(before)
		f.misfits++
		return false
	}
	return true
}

// Export returns the site as one HTML file of at most size bytes.
//
// Every figure and the whole grid are always in it. Episodes follow while there
// is room, a round at a time: one of each task, failures first.
// It holds no reference fix.
func (s *Site) Export(ctx context.Context, size int) ([]byte, Contents, error) {
	return s.export(ctx, size, exported)
}

// ExportWithFixes is [Site.Export] with each task's reference fix.
func (s *Site) ExportWithFixes(ctx context.Context, size int) ([]byte, Contents, error) {
	limit := exported
	limit.fixes = true
	return s.export(ctx, size, limit)
}

// CheckExportFile refuses a file that an export would replace, unless it is empty or an export itself.
// What is no regular file, or a part of a run, is for whoever writes to refuse.
func (s *Site) CheckExportFile(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || slices.ContainsFunc(s.runs, func(r *shown) bool { return r.Owns(path) }) {
		return nil
	}
	data, _ := disk.ReadFile(disk.Real(path), 2*MaxExport)
	if bytes.HasPrefix(data, []byte("<!doctype html>")) && bytes.Contains(data, []byte("\n<title>trvs</title>\n")) &&
		bytes.Contains(data, []byte(`<script type="application/json" id="index">`)) {
		return nil
	}
	return fault.New(OutputExists, "%s exists, and is not a page that trvs exported", path).Then("give --export another name, or remove that file")
}

func (s *Site) export(ctx context.Context, size int, limit limits) ([]byte, Contents, error) {
	const forIndex = 32 << 10
	p, held := exportedPage(), Contents{At: moment(time.Now())}
	f := &file{site: s, limit: limit, room: size - len(p.end) - forIndex}
	f.WriteString(p.start)
	for i := range s.runs {
		f.add(ctx, "overview/%d", i)
		if f.add(ctx, "grid/%d", i); i > 0 {
			f.add(ctx, "pair/0/%d", i)
		}
	}
	if len(s.runs) > 2 {
		f.add(ctx, "ranking")
	}
	if f.misfits > 0 {
		return nil, held, fault.New(TooLarge, "the figures of these runs alone are over the limit of %s for an export", humanize.Bytes(uint64(size))).
			Then("export fewer runs, or write a table with trvs report")
	}
	for _, w := range s.wishes() {
		if w.round == 0 {
			f.add(ctx, "task/%d/%d", w.run, w.task)
			if s.firstWith(s.runs[w.run].Tasks[w.task].Name) == w.run {
				f.add(ctx, "attempts/%d/%d", w.run, w.task)
			}
		}
		if w.episode == "" {
			continue
		}
		if held.Episodes++; f.add(ctx, "episode/%d/%s", w.run, w.episode) {
			held.Held++
		}
	}
	for right := range s.runs {
		for left := 1; left < right; left++ {
			f.add(ctx, "pair/%d/%d", left, right)
		}
	}
	data, err := encode(s.index(&held))
	f.write("index", data)
	f.WriteString(p.end)
	return f.Bytes(), held, cmp.Or(f.err, err)
}

// firstWith returns the place of the first run that has a task of that name, to which the name leads.
func (s *Site) firstWith(task string) int {
	return slices.IndexFunc(s.runs, func(r *shown) bool {
		_, has := r.Index(task)
		return has
	})
}

// wish is an episode to export. A task that has none has one wish without, for its own page.
type wish struct {
	round, run, task int
	episode          string
}

// wishes lists each distinct episode. A task's first is a failure and its second a pass, where it has both.
func (s *Site) wishes() (all []wish) {
	for i, r := range s.runs {
		failures, passes, seen := map[string][]string{}, map[string][]string{}, map[string]bool{"": true}
		for _, e := range r.Entries {
			if seen[e.EpisodeID] || !current(r.Run, e) {
				continue
			}
			if seen[e.EpisodeID] = true; e.Passed {
				passes[e.Task] = append(passes[e.Task], e.EpisodeID)
			} else {
				failures[e.Task] = append(failures[e.Task], e.EpisodeID)
			}
		}
		for place, t := range r.Tasks {
			bad, good := failures[t.Name], passes[t.Name]
			b, g := min(1, len(bad)), min(1, len(good))
			ids := slices.Concat(bad[:b], good[:g], bad[b:], good[g:])
			if len(ids) == 0 {
				ids = []string{""}
			}
			for round, id := range ids {
				all = append(all, wish{round, i, place, id})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b wish) int { return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.task, b.task)) })
	return all
}

// current reports whether no later entry has taken e's place.
func current(r *run.Run, e run.Entry) bool {
	last := r.Entry(e.Task, e.Trial)
	return last != nil && last.Key == e.Key
}
