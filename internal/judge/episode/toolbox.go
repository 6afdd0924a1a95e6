package episode

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// ToolBroken means that the command behind a tool cannot start. It is never the agent's zero.
const ToolBroken fault.Code = "TOOL_CANNOT_START"

// maxToolOutput limits the size of what one tool call gives back to the agent. The first 64 KiB are saved.
const maxToolOutput = 1 << 20

// toolbox runs one trial's tools, one at a time, in boxes that the agent cannot
// see. Tools with the same files share a box, and so what each writes there.
type toolbox struct {
	stage  *stage.Stage
	supply *need.Supply
	phase  *stage.Phase
	boxes  map[digest.Digest]*box.Box
	grants map[digest.Digest]need.Grant
}

func newToolbox(s *stage.Stage, supply *need.Supply, phase *stage.Phase) *toolbox {
	return &toolbox{s, supply, phase, map[digest.Digest]*box.Box{}, map[digest.Digest]need.Grant{}}
}

func (t *toolbox) close() {
	for _, b := range t.boxes {
		b.Close()
	}
}

func (t *toolbox) box(ctx context.Context, files digest.Digest) (*box.Box, error) {
	if b := t.boxes[files]; b != nil {
		return b, nil
	}
	b, err := t.stage.OpenWith(ctx, files)
	if err != nil {
		return nil, err
	}
	t.boxes[files] = b
	t.grants[files], err = t.supply.Grant(ctx, b, need.ToTools)
	return b, err
}

func (t *toolbox) run(ctx context.Context, name string, arguments canon.Value) (result string, ok bool, err error) {
	tool := t.stage.Task.Tools[name]
	b, err := t.box(ctx, tool.Files)
	if err != nil {
		return "", false, err
	}
	cmd := t.stage.Command(b, tool.Run, stage.OwnNetwork(tool.Online, tool.Internet), task.Seconds(tool.Timeout))
	t.grants[tool.Files].To(&cmd)
	if len(t.stage.Task.Services()) > 0 {
		t.phase.Join(&cmd)
	}
	cmd.Env = toolchain.Merge(cmd.Env, contextVariables(t.stage.Task.Context), []string{"TRVS_TOOL=" + name})
	stdout, stderr := clip.New(maxToolOutput, 1<<10), clip.New(0, 8<<10)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(arguments.Bytes(), '\n')), stdout, stderr
	exit, err := b.RunUntrusted(ctx, cmd)
	hide := scrub.New(t.stage.Needs.Secrets())
	said := func(out *clip.Buffer) string {
		return strings.ToValidUTF8(string(hide.Bytes(out.Log().Data)), "\uFFFD")
	}
	unstarted := fault.CodeOf(err) == runner.CannotStart
	if unstarted || err == nil && exit.Ending == runner.Exited && (exit.Code == 126 || exit.Code == 127) {
		if broken, err := t.broken(ctx, b, tool.Files, cmd, unstarted); err != nil {
			return "", false, err
		} else if broken {
			return "", false, fault.New(ToolBroken, "the tool %s cannot start: %s", name, stage.Shown(tool.Run)).
				WithLog(said(stderr)).Then("put the program on PATH and declare it under [needs], or correct the tool's run and files")
		}
	}
	switch {
	case unstarted:
		return "The tool could not be started.", false, nil
	case err != nil:
		return "", false, err
	case !exit.Succeeded():
		return cmp.Or(said(stdout)+said(stderr), "The tool "+exit.Ended()+"."), false, nil
	}
	return said(stdout), true, nil
}

// broken reports whether the task is at fault for a tool that did not start, or that exited as a shell does when a program
// is missing. A call can cause both, by its arguments or by removing files, so the program is looked for where none was made.
func (t *toolbox) broken(ctx context.Context, used *box.Box, files digest.Digest, cmd runner.Command, unstarted bool) (bool, error) {
	program := cmd.Argv[0]
	if len(cmd.Argv) == 3 && program == "sh" && cmd.Argv[1] == "-c" && !unstarted {
		words := strings.Fields(cmd.Argv[2])
		if len(words) == 0 || strings.ContainsAny(words[0], "=$`'\"\\(){}<>|&;*?~#!") {
			return false, nil // only the shell can tell what that starts
		}
		program = words[0]
	}
	fresh, err := t.stage.OpenWith(ctx, files)
	if err != nil {
		return false, err
	}
	defer fresh.Close()
	if found, err := t.finds(ctx, fresh, program); !found || !unstarted {
		return !found, err
	}
	// If it is still in place, then no call is why it does not start.
	return t.finds(ctx, used, program)
}

func (t *toolbox) finds(ctx context.Context, b *box.Box, program string) (bool, error) {
	const script = `path=$(command -v -- "$0") && case $path in */*) test -x "$path" ;; esac`
	exit, err := b.Run(ctx, t.stage.Command(b, []string{"/bin/sh", "-c", script, program}, agent.Disabled, 60))
	return exit.Succeeded(), err
}
