package agent

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// Changed means that a file of the agent, a mount or the preset's program changed during the run. Put it back to go on.
var Changed = fault.OfTask("AGENT_CHANGED")

// coveredFile is a file of [Description.Files], as it was when it was read.
type coveredFile struct {
	path string
	info fs.FileInfo
	sum  digest.Digest
}

func readCovered(path string) (coveredFile, error) {
	sum, info, err := disk.Hash(path)
	return coveredFile{path, info, sum}, err
}

// cover adds a file's bytes to the description.
func (a *Agent) cover(path string) error {
	c, err := readCovered(path)
	if err != nil {
		return fault.New(Invalid, "cannot read %s, which the agent's command names: %w", path, cause(err)).Then("make the file readable")
	}
	a.covered = append(a.covered, c)
	a.Description.Files = append(a.Description.Files, File{filepath.Base(path), c.sum})
	return nil
}

// lookEvery is less than anyone takes to edit a file and undo that.
const lookEvery = 200 * time.Millisecond

// WhileUnchanged calls work, and fails if the agent's files or its installation are edited or removed before
// or meanwhile, since commands run them where they lie, and another agent's work would count as this one's.
func (a *Agent) WhileUnchanged(work func()) error {
	files := slices.Clone(a.covered)
	for _, s := range a.servers {
		if s.Program != nil {
			files = append(files, s.Program.covered...)
		}
	}
	check := func() error {
		if err := unchanged(files); err != nil {
			return err
		}
		if found := a.Installation.Differences(a.installed.now()); found != nil {
			return fault.New(Changed, "the agent is another since this command began: %s", strings.Join(found, "; ")).
				Then("put it back to go on, or give the changed agent another folder with -o; keep files that change out of --mount")
		}
		return nil
	}
	if err := check(); err != nil {
		return err
	}
	if len(files)+len(a.installed.roots)+len(a.installed.program) == 0 {
		work()
		return nil
	}
	worked, found := make(chan struct{}), make(chan error)
	go func() { found <- watch(check, worked) }()
	work()
	close(worked)
	return <-found
}

// watch spends at most a fiftieth of its time in check.
func watch(check func() error, until <-chan struct{}) error {
	for pause := lookEvery; ; {
		select {
		case <-until:
			return check()
		case <-time.After(pause):
			started := time.Now()
			if err := check(); err != nil {
				return err
			}
			pause = max(lookEvery, 50*time.Since(started))
		}
	}
}

func unchanged(files []coveredFile) error {
	for i := range files {
		if !files[i].stands() {
			return fault.New(Changed, "the agent's file %s changed after this command began", files[i].path).
				Then("put it back to go on, or give the changed agent another folder with -o; if the agent itself writes the file, pass its path with --env")
		}
	}
	return nil
}

// stands remembers a file that was saved as it was, so that it is read only once more.
func (c *coveredFile) stands() bool {
	info, err := os.Stat(c.path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if same(info, c.info) {
		return true
	}
	now, err := readCovered(c.path)
	if err != nil || now.sum != c.sum {
		return false
	}
	*c = now
	return true
}
