package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/exchange/harbor"
	"github.com/trvs/trvs/internal/exchange/swebench"
)

const importExits = "No image is read until a task runs. Exits 0 if every task was written, 1 if some were refused, and 2 on an error."

func importCommand(a *app) *cobra.Command {
	return parent("import", "Make a suite of SWE-bench rows or Harbor tasks", importSWEBenchCommand(a), importHarborCommand(a))
}

func importSWEBenchCommand(a *app) *cobra.Command {
	var o swebench.Options
	var output string
	cmd := &cobra.Command{
		Use: "swebench FILE -o SUITE", Short: "Make a suite of SWE-bench rows",
		Long: "Make a task of each row of a JSON, JSON Lines or Parquet file of up to 2 GiB. Rows of version 5 need no flags. " +
			"Classic rows need a test command, and those of SWE-bench Pro their scripts. A task that is there already is never overwritten.\n\n" + importExits,
		Example: "  trvs import swebench verified.parquet -o suite\n  trvs import swebench classic.json -o suite --commands commands.toml\n" +
			"  trvs import swebench pro.parquet -o suite --scripts SWE-bench_Pro-os",
		Args: operands("FILE"), DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := swebench.Import(cmd.Context(), args[0], output, o)
			return a.showConverted(result, err, "imported", output)
		},
	}
	requiredOutputFlag(cmd, &output, "the suite's `folder`")
	flags := cmd.Flags()
	flags.StringVar(&o.Command.Test, "test-command", "", "for classic rows: the `command` that is given the test patch's files, less data files (for Django, their modules)")
	flags.StringVar(&o.Command.Install, "install-command", "", "for classic rows: a `command` that runs before the tests")
	flags.StringVar(&o.Command.Parser, "parser", "", "for classic rows: the log parser's `name` (default: by repository)")
	flags.StringVar(&o.CommandsFile, "commands", "", "for classic rows: a TOML `file` of those three by repository and version")
	flags.StringVar(&o.Scripts, "scripts", "", "for SWE-bench Pro: the `folder` of its repository, which holds run_scripts")
	flags.StringVar(&o.Image, "image", "", "another name or path for each row's `image`, with {id} for its id in lower case")
	flags.BoolVar(&o.Offline, "offline", false, "give the tests no network, in place of the internet")
	a.jsonFlag(cmd)
	return cmd
}

func importHarborCommand(a *app) *cobra.Command {
	var o harbor.Options
	var output string
	cmd := &cobra.Command{
		Use: "harbor DIR -o SUITE", Short: "Make a suite of Harbor tasks",
		Long: "Make a task of each Harbor task at or below DIR.\n\n" + importExits,
		Args: operands("DIR"), ValidArgsFunction: folders, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := harbor.Import(cmd.Context(), args[0], output, o)
			return a.showConverted(result, err, "imported", output)
		},
	}
	requiredOutputFlag(cmd, &output, "the suite's `folder`")
	cmd.Flags().BoolVar(&o.Build, "build", false, "build a task's Dockerfile even if it names a docker_image")
	cmd.Flags().BoolVar(&o.Offline, "offline", false, "give the tests no network, and the agent only its model")
	a.jsonFlag(cmd)
	return cmd
}

// showConverted tells how many tasks were written, and groups the others by their reason.
func (a *app) showConverted(r *convert.Result, err error, verb, output string) error {
	if err != nil {
		return err
	}
	return a.showVerdict(len(r.Refused) == 0, r, func() {
		a.out.Line("%s %d of %s into %s", verb, len(r.Written), table.Count(r.Total, "task"), output)
		names := map[string][]string{}
		for _, refusal := range r.Refused {
			names[refusal.Reason] = append(names[refusal.Reason], refusal.Name)
		}
		t := new(table.Table)
		for _, refusal := range r.Refused {
			if same := names[refusal.Reason]; same != nil {
				t.Row(table.Cell{Text: fmt.Sprintf("%d refused", len(same)), Style: table.Yellow}, table.Some(same))
				t.Row("", refusal.Reason)
				if delete(names, refusal.Reason); refusal.Next != "" {
					t.Row("", label("next: "+refusal.Next))
				}
			}
		}
		a.out.Table(t)
	})
}
