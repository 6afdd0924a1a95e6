package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trvs/trvs/internal/cli"
)

func commandsPage() string {
	root := cli.Commands()
	page := "# Commands and flags\n\n`trvs COMMAND --help` prints the same. Results go to stdout, as one JSON document under `--json`, and all else goes to\n" +
		"stderr. Unless a command says otherwise, it exits 0 on success and 2 with an [error code](errors.md) when it is refused.\n"
	var details string
	for _, group := range root.Groups() {
		var rows [][]string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
				rows = append(rows, []string{fmt.Sprintf("[`%s`](#trvs-%[1]s)", cmd.Name()), prose(cmd.Short)})
				details += section(cmd)
			}
		}
		page += table([]string{strings.TrimSuffix(group.Title, ":"), ""}, rows)
	}
	if root.HasAvailablePersistentFlags() {
		page += "\nEvery command takes these flags:\n" + flagTable(root.PersistentFlags())
	}
	return page + details
}

// section describes a command, and then those under it.
func section(cmd *cobra.Command) string {
	cmd.DisableFlagsInUseLine = true
	text := fmt.Sprintf("\n## %s\n\n```text\n%s\n```\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), prose(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.Example != "" {
		text += "\n```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```\n"
	}
	if cmd.HasAvailableLocalFlags() {
		text += flagTable(cmd.LocalFlags())
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			text += section(child)
		}
	}
	return text
}

func flagTable(flags *pflag.FlagSet) string {
	var rows [][]string
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		operand, usage := pflag.UnquoteUsage(f)
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch {
		case operand != "" && f.NoOptDefVal != "":
			name += "[=" + strings.ToUpper(operand) + "]"
		case operand != "":
			name += " " + strings.ToUpper(operand)
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		if f.Value.Type() == "stringArray" && !strings.Contains(usage, "repeated") {
			usage += "; may be repeated"
		}
		rows = append(rows, []string{code(name), prose(usage)})
	})
	return table([]string{"Flag", "Meaning"}, rows)
}
