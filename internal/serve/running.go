package serve

import (
	"bytes"
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
)

// While processes run in a workspace its files cannot be touched from outside, so the file tools go through its shell.
const (
	// readScript prints a line with the size of the file $1, or with "folder", and then $3 bytes from the $2th on.
	readScript = `if [ -d "$1" ]; then echo folder; ls -Ap "$1" | head -c "$3"
elif [ -f "$1" ]; then wc -c <"$1" && tail -c "+$2" "$1" | head -c "$3"
else echo "There is no file $1." >&2; exit 1; fi`
	writeScript = `mkdir -p "${1%/*}/" && cat >"$1"`
)

func (e *Episode) fileByCommand(ctx context.Context, name string, arguments canon.Value) (Reply, error) {
	given, content := arguments.Field("path").Str(), arguments.Field("content").Str()
	file := given
	if strings.ContainsRune(file, 0) {
		return failed("A path cannot hold a NUL character.")
	} else if !strings.HasPrefix(file, "/") {
		file = "./" + file
	}
	if name != WriteFile {
		number, _ := arguments.Field("offset").Number()
		offset, most := int64(number), map[string]int{ReadFile: maxRead, EditFile: MaxRequest}[name]
		out, refusal, err := e.shell(ctx, "", readScript, file, strconv.FormatInt(offset+1, 10), strconv.Itoa(most))
		if err != nil || refusal != "" {
			return Reply{Text: refusal, Failed: true}, err
		}
		first, data, _ := bytes.Cut(out, []byte("\n"))
		size, notFile := strconv.ParseInt(string(bytes.TrimSpace(first)), 10, 64)
		switch {
		case name == ReadFile && notFile != nil:
			return Reply{Text: cmp.Or(string(data), "[the folder is empty]")}, nil
		case name == ReadFile:
			return page(given, data, offset, size)
		case notFile != nil:
			return failed("%s is a folder.", given)
		case size > MaxRequest:
			return failed(tooLargeToEdit)
		}
		if content, refusal = replaced(data, arguments); refusal != "" {
			return failed("%s", refusal)
		}
	}
	if _, refusal, err := e.shell(ctx, content, writeScript, file); err != nil || refusal != "" {
		return Reply{Text: refusal, Failed: true}, err
	}
	return Reply{Text: "Wrote " + given + "."}, nil
}

// shell runs a script in the workspace, and returns what it printed, or else what the agent is told of its failure.
func (e *Episode) shell(ctx context.Context, input, script string, args ...string) (out []byte, refusal string, err error) {
	cmd := e.workspace.Command(append([]string{"sh", "-c", script, "sh"}, args...))
	stdout, stderr := clip.New(MaxRequest+1<<10, 0), clip.New(1<<10, 0)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Timeout = strings.NewReader(input), stdout, stderr, time.Minute
	switch exit, err := e.workspace.Box.RunUntrusted(ctx, cmd); {
	case fault.CodeOf(err) == runner.CannotStart:
		return nil, "The shell could not be started.", nil
	case err != nil:
		return nil, "", err
	case !exit.Succeeded():
		return nil, cmp.Or(strings.TrimSpace(string(stderr.Log().Data)), "The shell "+exit.Ended()+"."), nil
	}
	return stdout.Log().Data, "", nil
}
