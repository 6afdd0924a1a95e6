// Package git is the one way to run the git program on the machine itself.
package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Faults of git.
const (
	// Missing means that git is not installed.
	Missing fault.Code = "GIT_MISSING"
	// Failed means that a git command failed. The message quotes it.
	Failed fault.Code = "GIT_FAILED"
)

// Repo runs git in a folder.
type Repo struct {
	Dir string
	// Ours marks a repository that trvs made: the user's settings are not read.
	Ours bool
}

// Output runs git and returns what it printed.
func (r Repo) Output(ctx context.Context, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := r.Run(ctx, nil, &out, args...)
	return out.Bytes(), err
}

// Line runs git and returns its one line of output.
func (r Repo) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Records runs git and splits its output at NUL bytes.
func (r Repo) Records(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Output(ctx, args...)
	if err != nil || len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), nil
}

// Run runs git on the given streams, either of which may be nil. It takes no
// optional lock and starts no hook, so reading never changes a repository.
func (r Repo) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	safe := []string{"-C", r.Dir, "--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", append(safe, args...)...)
	stderr := clip.New(0, 4<<10)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.environ(), stdin, stdout, stderr
	// In its own group, git does not take a Ctrl-C that trvs means to handle.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(Missing, "git is not on PATH").Then("install git")
	default:
		return fault.New(Failed, "git failed in %s: %w", r.Dir, err).WithLog(stderr.Log().Ending())
	}
}

// environ drops the variables with which a hook or a CI job points git at another repository.
func (r Repo) environ() []string {
	elsewhere := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE"}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(elsewhere, name) || r.Ours && strings.HasPrefix(name, "GIT_")
	})
	if r.Ours {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	return append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0")
}

// Blobs streams the named objects to each, in order, through one process.
func (r Repo) Blobs(ctx context.Context, ids []string, each func(i int, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	pr, pw := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		pw.CloseWithError(r.Run(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), pw, "cat-file", "--batch", "--buffer"))
	}()
	defer func() {
		_ = pr.Close()
		<-done
	}()
	out := bufio.NewReaderSize(pr, 64<<10)
	for i := range ids {
		header, err := out.ReadString('\n')
		if err != nil {
			return err
		}
		var id, kind string
		var size int64
		if _, err := fmt.Sscan(header, &id, &kind, &size); err != nil {
			return fault.New(Failed, "the repository %s lacks the object %s", r.Dir, ids[i]).Then("fetch it whole: git fetch --refetch")
		}
		content := io.LimitReader(out, size)
		if err := each(i, content); err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, content)
		if _, end := out.ReadByte(); errors.Join(err, end) != nil {
			return errors.Join(err, end)
		}
	}
	return nil
}

var (
	tagName  = text.Regexp(`^[\w@][\w@.+/-]{0,199}$`)
	badInRef = text.Regexp(`\.\.|//|/\.|\.lock(/|$)|[./]$|^(@|HEAD|main)$`)
)

// ValidTag reports whether a workspace's commit can have a tag of that name.
func ValidTag(name string) bool { return tagName().MatchString(name) && !badInRef().MatchString(name) }
