package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/engine"
)

// app is what the commands of one process share.
type app struct {
	out, err *screen
	engine   *engine.Engine
	// began is set once the command line has been understood.
	began bool
	// resumes is set by a command that goes on after an interrupt, when it is given again.
	resumes bool
	// placed is set once it is settled whether the command runs here or in a container.
	placed bool
	json   bool
}

// newApp returns the app of a process. grace outlives its first interrupt.
func newApp(grace context.Context, stdout, stderr *os.File) *app {
	a := &app{out: newScreen(stdout), err: newScreen(stderr), engine: engine.New(grace)}
	a.engine.Say = func(line string) { a.err.Line("trvs: %s", line) }
	a.engine.Status = func(line string) { a.err.Status(line) }
	return a
}

func (a *app) close() {
	a.err.Status("")
	a.engine.Close()
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON document")
}

func (a *app) runnerFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.engine.Runner, "runner", "", "run commands in the sandbox (default), or trusted-local on a copy with no isolation")
	choices(cmd, "runner", engine.Sandbox, engine.TrustedLocal)
	cmd.Flags().BoolVar(&a.engine.Trust, "trust", false, "give the task of a saved run or a bundle your credentials, variables and network, as your own tasks have")
}

// labelFlags adds the flags that only TRAAVIIS tasks take.
func labelFlags(cmd *cobra.Command, l *engine.Labels) {
	cmd.Flags().StringVar(&l.Platform, "platform", "", "for TRAAVIIS tasks: the `label` that receipts give the platform, such as linux-x86_64")
	cmd.Flags().StringVar(&l.Toolchain, "toolchain", "", "for TRAAVIIS tasks: a JSON `file` that receipts give as the toolchain")
}
