package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/freeze"
	"github.com/trvs/trvs/internal/study/suite"
)

// Refusals.
const (
	// Unpackable means that a suite depends on something that a bundle cannot hold, such as an image in a local file.
	Unpackable fault.Code = "SUITE_UNPACKABLE"
	// OtherSuite means that a bundle is not the suite that the one given with --against promised.
	OtherSuite fault.Code = "BUNDLE_OTHER_SUITE"
)

// Summary tells of a bundle that was written or checked.
type Summary struct {
	BundleID string `json:"bundle_id"`
	SuiteID  string `json:"suite_id"`
	Public   bool   `json:"public"`
	Tasks    int    `json:"task_count"`
	Members  int    `json:"members"`
	Closed   bool   `json:"closed"`
	// SHA256 is the checksum of an archive that was written.
	SHA256 string   `json:"archive_sha256,omitzero"`
	Notes  []string `json:"notes"`
}

// Pack writes the suite at source to out: a ZIP if the name says so, and else a new or empty folder.
func Pack(ctx context.Context, c *cache.Cache, source, out string, public bool) (*Summary, error) {
	zipped, err := checkDestination(out)
	if err != nil {
		return nil, err
	}
	s, err := suite.Open(source)
	if err != nil {
		return nil, err
	}
	if err := outside(s, out); err != nil {
		return nil, err
	}
	if _, _, err := freeze.Admit(ctx, c, s, "", s.Names, out); err != nil {
		return nil, err
	}
	tasks, err := s.Admit(ctx, c, s.Names, out)
	if err != nil {
		return nil, err
	}
	b, objects := definition(s, public), suite.NewObjects()
	if _, err := os.Lstat(filepath.Join(source, task.FileName)); err != nil {
		if b.Records, err = records(s.Dir, public); err != nil {
			return nil, err
		}
	}
	answers, err := answersOf(ctx, tasks)
	if err != nil {
		return nil, err
	}
	for _, t := range tasks {
		bundled, err := describe(t)
		if err == nil && public {
			err = answers.withhold(ctx, t, &bundled)
		}
		if err == nil && !bundled.Withheld {
			_, err = store.PutBytes(ctx, c.Store, t.Document().Bytes())
			err = cmp.Or(err, objects.Add(ctx, t, public, bundled))
		}
		if err != nil {
			return nil, err
		}
		b.Tasks = append(b.Tasks, bundled)
	}
	done, err := write(ctx, b, objects, c.Store, out, zipped)
	if err != nil {
		return nil, err
	}
	done.Notes = cautions(b, tasks, out)
	return done, nil
}

func definition(s *suite.Suite, public bool) *suite.Bundle {
	b := &suite.Bundle{Public: public}
	b.Splits, b.Gate = s.Sorted()
	return b
}

func describe(t *task.Task) (suite.BundledTask, error) {
	b := suite.BundledTask{Name: t.Name, ID: t.ID, Family: t.Family, Origin: t.Origin, Flags: t.Flags, Confined: t.Confined, Image: t.ImageReference()}
	// A date that names no zone was read in this machine's, which must not move an id.
	if date := t.Origin.Date; date.Location() == time.Local {
		_, offset := date.Zone()
		b.Origin.Date = date.Add(time.Duration(offset) * time.Second)
	}
	b.Origin.Date = b.Origin.Date.UTC()
	for _, need := range t.NeedNames() {
		if err := t.Unmet[need]; err != nil {
			return b, fault.New(Unpackable, "the need %s of the task %s cannot be packed: %w", need, t.Name, err).Then("trvs needs says what it lacks")
		}
	}
	if b.OtherImages = t.OtherImages; b.HasLocalImage() || t.Environment != nil && !t.Environment.Image.IsZero() && b.Image == "" {
		return b, fault.New(Unpackable, "the image of the task %s is only on this machine, and a bundle holds no images", t.Name).
			Then("push it to a registry, and name that in [environment]")
	}
	return b, nil
}

// records returns a frozen suite's lock and count of runs.
func records(dir string, public bool) (map[string]string, error) {
	found := map[string]string{}
	lock, err := freeze.Read(dir)
	if lock == nil {
		return nil, err
	}
	if public {
		// Marks sample the lines of hidden tests and fixes, by digests short enough to guess.
		lock.Marks = nil
		for i := range lock.Burns {
			lock.Burns[i].Marks.Traits = nil
		}
	}
	found[suite.LockFile] = string(canon.MustFrom(lock).Bytes())
	runs, err := suite.ReadRecord(filepath.Join(dir, suite.RunsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	} else if err == nil {
		found[suite.RunsFile], err = text.Decode(runs)
	}
	return found, err
}

// cautions says where a bundle gives away more, or holds less, than its maker may think.
func cautions(b *suite.Bundle, tasks []*task.Task, out string) (notes []string) {
	var withheld, subjects, images, within int
	for i, t := range tasks {
		holdsOut := slices.ContainsFunc(t.Sources, func(dir string) bool {
			_, inside := disk.Within(dir, disk.Real(out))
			return inside
		})
		for count, applies := range map[*int]bool{&withheld: b.Tasks[i].Withheld, &subjects: b.Tasks[i].SubjectWithheld, &images: t.Environment != nil, &within: holdsOut && !b.Public} {
			if applies {
				*count++
			}
		}
	}
	note := func(n int, format string) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(format, table.Count(n, "task")))
		}
	}
	note(subjects, "the subject of %s is left out, since it could show a fix or a hidden test")
	note(withheld, "only the name and id of %s are shown, since its own keys or files hold the answer")
	note(images, "the image of %s stays in its registry, pinned by digest")
	note(within, "the bundle has hidden tests and lies in the source of %s: move it before agents work on that")
	return notes
}
