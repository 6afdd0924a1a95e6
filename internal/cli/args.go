package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trvs/trvs/internal/judge/evidence"
)

// spreadAgent rewrites "--agent a b", which takes words up to the next flag, as "--agent=a --agent=b".
// In choose, each --agent is one word.
func spreadAgent(args []string) []string {
	if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 && args[i] == "choose" {
		return args
	}
	out := make([]string, 0, len(args))
	spreading := false
	for i, arg := range args {
		switch {
		case arg == "--":
			return append(out, args[i:]...)
		case arg == "--agent" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && args[0] != cobra.ShellCompRequestCmd:
			spreading = true
		case spreading && !strings.HasPrefix(arg, "-"):
			out = append(out, "--agent="+arg)
		default:
			spreading, out = false, append(out, arg)
		}
	}
	return out
}

// operands checks that a command has the named operands, not counting an agent's argv after --.
func operands(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		takesAgent := cmd.Flags().Lookup("preset") != nil
		if dash := cmd.ArgsLenAtDash(); dash >= 0 && takesAgent {
			args = args[:dash]
		}
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && takesAgent:
			return fmt.Errorf("unexpected %q: an agent's command goes after --", args[len(names)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected %q", args[len(names)])
		}
		return nil
	}
}

// folders completes an operand with the names of folders.
func folders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// choices completes a flag with fixed words.
func choices(cmd *cobra.Command, flag string, words ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// parent returns a command that only holds others.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name + " COMMAND", Short: short, Args: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs a command", name)
		}
		return fmt.Errorf("%s has no command %q", name, args[0])
	}, Run: func(*cobra.Command, []string) {}}
	cmd.AddCommand(children...)
	return cmd
}

func requiredFlag(cmd *cobra.Command, into *string, name, usage string) {
	cmd.Flags().StringVar(into, name, "", usage)
	_ = cmd.MarkFlagRequired(name)
}

// nonEmpty sets a flag that refuses "", so that an unset variable in a script drops nothing unseen.
func nonEmpty(into *string, refusal string) func(string) error {
	return func(s string) error {
		if *into = s; s == "" {
			return errors.New(refusal)
		}
		return nil
	}
}

// writes is the annotation of a flag that names a destination, or of a command whose last operand does.
const writes = "trvs.writes"

// writesLastOperand is the Annotations of a command that takes its destination without -o.
var writesLastOperand = map[string]string{writes: "last"}

// outputFlag adds -o, the command's destination.
func outputFlag(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVarP(into, "output", "o", *into, usage)
	writesFlag(cmd, "output")
}

func requiredOutputFlag(cmd *cobra.Command, into *string, usage string) {
	outputFlag(cmd, into, usage)
	_ = cmd.MarkFlagRequired("output")
}

// writesFlag declares that a flag names a destination.
func writesFlag(cmd *cobra.Command, name string) { _ = cmd.Flags().SetAnnotation(name, writes, nil) }

// checkOutputs refuses a declared destination that lies in a corpus of people's labels.
func checkOutputs(cmd *cobra.Command, args []string) (err error) {
	if cmd.Annotations[writes] != "" && len(args) > 0 {
		err = evidence.OutsideCorpus(args[len(args)-1])
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, declared := f.Annotations[writes]; declared && f.Value.String() != "" {
			err = cmp.Or(err, evidence.OutsideCorpus(f.Value.String()))
		}
	})
	return err
}
