package agent

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
)

// Changed means that a file of the agent is no longer the one that its id covers.
const Changed fault.Code = "AGENT_CHANGED"

// coveredFile is a file of [Description.Files], as it was when it was read.
type coveredFile struct {
	path string
	info fs.FileInfo
	sum  digest.Digest
}

func readCovered(path string) (c coveredFile, err error) {
	f, err := os.Open(path)
	if err != nil {
		return c, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return c, err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return coveredFile{path, info, digest.Digest(sum.Sum(nil))}, err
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

// Unchanged refuses an agent whose files have been edited or removed, since
// commands run them where they lie, and another agent's work would count as this one's.
func (a *Agent) Unchanged() error {
	for _, was := range a.covered {
		if !was.stands() {
			return fault.New(Changed, "the agent's file %s has changed since this command began", was.path).
				Then("put it back to go on, or give the changed agent another folder with -o")
		}
	}
	return nil
}

func (c coveredFile) stands() bool {
	info, err := os.Stat(c.path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if os.SameFile(info, c.info) && info.Size() == c.info.Size() && info.ModTime().Equal(c.info.ModTime()) {
		return true
	}
	now, err := readCovered(c.path)
	return err == nil && now.sum == c.sum
}
