// Package demo writes the files of trvs demo: a Go task, a suite of shell
// tasks, and scripted agents. They need only Go, git and a POSIX shell.
package demo

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/evidence"
)

// Faults of the demo.
const (
	// Unfit means that the demo cannot be written in that folder.
	Unfit fault.Code = "DEMO_FOLDER_UNFIT"
	// NeedsGo means that the demo needs Go, which is not on PATH.
	NeedsGo fault.Code = "DEMO_NEEDS_GO"
	// Unexpected means that a step of the demo did not end as it should.
	Unexpected fault.Code = "DEMO_UNEXPECTED"
)

// Write writes the demo into dir, which must be new or empty, or into a new
// temporary folder if dir is "". It returns the folder.
func Write(dir string) (_ string, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "trvs-demo-")
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		err = errors.New("it is not empty")
	}
	files := goTask()
	maps.Copy(files, shellSuite())
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
	}
	if err != nil {
		return "", fault.New(Unfit, "cannot write the demo in %s: %w", dir, err).Then("name a new folder with -o")
	}
	return filepath.Abs(dir)
}

// Forge copies a folder of evidence that has one episode. In the copy it is
// called episode, and its reward of 0 is changed to 1.
func Forge(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	names, _ := fs.Glob(os.DirFS(to), "episode-*")
	if len(names) != 1 {
		return fault.New(Unexpected, "%s does not hold one episode", from)
	}
	dir := filepath.Join(to, "episode")
	if err := os.Rename(filepath.Join(to, names[0]), dir); err != nil {
		return err
	}
	path := filepath.Join(dir, evidence.ReceiptFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.Replace(data, []byte(`"reward": 0`), []byte(`"reward": 1`), 1), 0o644)
}
