// Package convert writes folders of tasks from another format's, one task at a
// time. A task that cannot be converted is refused with its reason, and the
// others go on. Each folder appears whole, and none is ever overwritten.
package convert

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// Refusals.
const (
	// Unreadable means that what is to be imported is missing, or is not in that format.
	Unreadable fault.Code = "IMPORT_UNREADABLE"
	// Unsupported means that a task asks for something that cannot be carried into the other format.
	Unsupported fault.Code = "TASK_UNSUPPORTED"
	// Exists means that a task's folder is there already, with other contents.
	Exists fault.Code = "TASK_EXISTS"
)

// Result says what became of each task.
type Result struct {
	Total   int       `json:"total"`
	Written []string  `json:"written"`
	Refused []Refusal `json:"refused"`
}

// Refusal is a task that was not written.
type Refusal struct {
	Name   string     `json:"name"`
	Code   fault.Code `json:"code"`
	Reason string     `json:"reason"`
	Next   string     `json:"next,omitzero"`
}

// Add makes the folder dir/name by fill, which is given an empty one. A fault
// refuses the task. Any other error is the machine's, and is returned.
func (r *Result) Add(ctx context.Context, dir, name string, fill func(stack.Stack) error) error {
	r.Total++
	err := write(ctx, dir, name, fill)
	if f, ok := errors.AsType[*fault.Error](err); ok && ctx.Err() == nil {
		r.Refused = append(r.Refused, Refusal{name, f.Code, f.Msg, f.Next})
		return nil
	} else if err == nil {
		r.Written = append(r.Written, name)
	}
	return errors.Join(err, ctx.Err())
}

func write(ctx context.Context, dir, name string, fill func(stack.Stack) error) error {
	if ok, _ := regexp.MatchString(`^[\pL\pN_][\pL\pN_.+@= -]{0,200}$`, name); !ok {
		return fault.New(Unsupported, "its name cannot be a folder's").Then("use letters, digits, _, . and -")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, final := disk.TempName(dir), filepath.Join(dir, name)
	defer func() { _ = disk.RemoveAll(temp) }()
	if err := tree.Mkdir(temp); err != nil {
		return err
	}
	if err := fill(stack.Stack{temp}); err != nil {
		return err
	}
	if err := disk.Publish(temp, final); !errors.Is(err, fs.ErrExist) {
		return err
	}
	differs := ""
	note := func(path string) { differs = path }
	err := stack.Comparison{
		Skip: func(string, bool) (bool, error) { return differs != "", nil }, TooLong: note,
		Found: func(d stack.Difference) { note(d.Path) },
	}.Run(ctx, stack.Stack{final}, stack.Stack{temp})
	if err != nil || differs == "" {
		return err
	}
	return fault.New(Exists, "its folder is there already, with another %s", differs).Then("remove that folder to write it anew, or choose another -o")
}

// Refuse returns the refusal of a task that needs what cannot be given.
func Refuse(format string, args ...any) *fault.Error { return fault.New(Unsupported, format, args...) }

// WriteFiles writes files by their paths. One that starts with #! is executable.
func WriteFiles(dir stack.Stack, files map[string]string) error {
	for path, content := range files {
		at, err := dir.Clear(path)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := disk.Create(at, mode, disk.Data([]byte(content))); err != nil {
			return err
		}
	}
	return nil
}
