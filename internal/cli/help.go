package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// everyday lists the commands of the first help page, which must fit 24 lines of 80 columns.
var everyday = []struct{ title, names string }{
	{"Start here:", "demo doctor choose"},
	{"Or go step by step:", "mine new audit eval batch compare view report gate verify-run"},
}

// setHelp has trvs --help show the everyday commands, and trvs help --all show every one.
func setHelp(root *cobra.Command) {
	all, full := false, root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd != root || all {
			full(cmd, args)
			return
		}
		fmt.Fprint(root.OutOrStdout(), firstPage(root))
	})
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Use, help.Short, help.Long = "help [COMMAND | --all]", "Show a command's help, or list all commands", ""
	help.Flags().BoolVar(&all, "all", false, "list every command")
}

func firstPage(root *cobra.Command) string {
	page := root.Long + "\n"
	for _, g := range everyday {
		page += "\n" + g.title + "\n"
		for name := range strings.FieldsSeq(g.names) {
			cmd, _, _ := root.Find([]string{name})
			page += fmt.Sprintf("  %-11s %s\n", name, cmd.Short)
		}
	}
	return page + "\ntrvs COMMAND --help shows a command's flags and examples.\n" +
		"--container runs it in Podman or Docker, as macOS does by default.\n" +
		"trvs help --all lists every command, for benchmarks, sharing, servers and more.\n"
}

// Commands returns the tree of commands, for the generated reference. They cannot be run.
func Commands() *cobra.Command { return newApp(context.Background(), os.Stdout, os.Stderr).root() }
