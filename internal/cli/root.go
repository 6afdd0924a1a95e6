// Package cli is the command line. It parses, calls and renders, and decides nothing.
//
// Each command has a file, and a line in [commands]. Results go to
// stdout, as one JSON document under --json; all else goes to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/engine"
)

// Usage is the code of a command line that cannot be understood.
const Usage = engine.Usage

// status is an error that only sets the exit status: all has been said already.
type status int

// The exit statuses besides 0.
const (
	verdictNo     status = 1 // a verdict of no, or trials left unscored
	couldNotJudge status = 2
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// version is set by the release build. Other builds go by the module's version.
var version string

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return cmp.Or(version, "0.1.0-dev")
}

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	ctx, grace := watchSignals()
	a := newApp(grace, os.Stdout, os.Stderr)
	defer a.close()
	root := a.root()
	root.SetArgs(spreadAgent(os.Args[1:]))
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[status](err); ok {
		return int(code)
	}
	if !a.began {
		err = fault.New(Usage, "%s", strings.Join(strings.Fields(err.Error()), " ")).Then("see %s --help", cmd.CommandPath())
	}
	if a.complain(err); a.resumes && errors.Is(err, context.Canceled) {
		a.err.explain("", "give the same command to go on from here")
	}
	return int(couldNotJudge)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "trvs",
		Short: "Evaluate coding agents on your own repository, with evidence that anyone can score again",
		Long: "trvs runs a coding agent on a task in a sandbox, scores what it did, and keeps\n" +
			"evidence that anyone can score again.",
		Version: Version(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			a.began, a.engine.NoTurns = true, cmd.Flags().Changed("jobs")
			return checkOutputs(cmd, args)
		},
	}
	root.SetVersionTemplate("trvs {{.Version}}\n")
	root.SetHelpCommandGroupID(machineGroup)
	root.SetCompletionCommandGroupID(machineGroup)
	for _, g := range commands(a) {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, cmd := range g.commands {
			cmd.GroupID, cmd.DisableFlagsInUseLine = g.title, true
			root.AddCommand(cmd)
		}
	}
	setHelp(root)
	a.containerFlag(root)
	return root
}

// watchSignals returns a context that the first interrupt ends. The second ends grace.
func watchSignals() (ctx, grace context.Context) {
	grace, giveUp := context.WithCancel(context.Background())
	ctx, stop := context.WithCancel(grace)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		// A terminal that closes may send it twice, so it never counts as a second interrupt.
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	go func() {
		<-signals
		stop()
		<-signals
		giveUp()
		signal.Stop(signals)
	}()
	return ctx, grace
}
