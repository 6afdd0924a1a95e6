package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/exchange/packet"
	"github.com/trvs/trvs/internal/study/battery"
)

func batteryCommand(a *app) *cobra.Command {
	var lines []string
	var format, report string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "battery [FILE|DIR]… [--run COMMAND]… [-- ARGV…]",
		Short: "Run tests and count their single results, whatever summary they print",
		Long: "Run self-running test files or test commands, and count their single results. With none\n" +
			"given, run the tests of " + packet.ConfigFile + ". A non-zero exit with no failed test is a crash, and so is\n" +
			"a command that cannot start, times out, breaks off its report or gives no result.\n\n" +
			"In a folder it takes test_*, test-*, *_test.*, *.test.* and *.t, and runs each by its #! line or its ending.\n" +
			"The format lines counts lines that start with PASS, FAIL or SKIP. The default, auto, takes the format with the most results.\n\n" +
			"Exits 0 if nothing failed or crashed, and 1 otherwise.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if timeout < 0 {
				return fault.New(Usage, "--timeout cannot be %s", timeout).Then("give a time such as 10m")
			}
			b, err := chosenBattery(args, cmd.ArgsLenAtDash(), lines)
			if err != nil {
				return err
			}
			b.Format, b.Report, b.Timeout = cmp.Or(testreport.Format(format), b.Format), cmp.Or(report, b.Report), cmp.Or(timeout, b.Timeout)
			b.Starting = func(c battery.Command) { a.err.Status(c.Name + "…") }
			result, err := b.Run(cmd.Context())
			if err != nil {
				return err
			}
			if err := a.show(result, func() { a.out.Table(batteryTable(result)); a.out.Line("%s", result) }); err != nil || result.OK {
				return err
			}
			a.explainBattery(result)
			return verdictNo
		},
	}
	cmd.Flags().StringArrayVar(&lines, "run", nil, "a shell `COMMAND` that runs tests; may be repeated")
	cmd.Flags().StringVar(&format, "format", "", fmt.Sprintf("the `FORMAT` of results: %s", strings.Trim(fmt.Sprint(battery.Formats()), "[]")))
	cmd.Flags().StringVar(&report, "report", "", "read the files that a `GLOB` matches in place of the output")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "the `TIME` that each command may take (default 30m)")
	a.jsonFlag(cmd)
	return cmd
}

func chosenBattery(args []string, dash int, lines []string) (b battery.Battery, err error) {
	if len(args)+len(lines) == 0 {
		c, err := packet.ReadConfig(packet.ConfigFile)
		if fault.CodeOf(err) == packet.Missing {
			return b, fault.New(Usage, "no tests are named, and there is no %s here", packet.ConfigFile).Then("name test files, or give a command after --")
		} else if err != nil {
			return b, err
		}
		return c.Battery(battery.Here(), os.Environ())
	}
	if dash < 0 {
		dash = len(args)
	}
	b = battery.Battery{Dir: battery.Here(), Env: os.Environ()}
	b.Commands, err = battery.Files(b.Dir, args[:dash])
	for _, line := range lines {
		b.Commands = append(b.Commands, battery.Shell(line))
	}
	if argv := args[dash:]; len(argv) > 0 {
		b.Commands = append(b.Commands, battery.Command{Name: strings.Join(argv, " "), Argv: argv})
	}
	return b, err
}

func batteryTable(r *battery.Result) *table.Table {
	t := new(table.Table)
	count := func(n int, word string) table.Cell { return table.Cell{Text: fmt.Sprint(n, " ", word), Right: true} }
	for _, o := range r.Commands {
		state := table.Cell{Text: "ok", Style: table.Green}
		if o.Crash != "" {
			state = table.Cell{Text: "crash", Style: table.Yellow}
		} else if o.Failed > 0 {
			state = table.Cell{Text: "fail", Style: table.Red}
		}
		t.Row(state, count(o.Passed, "passed"), count(o.Failed, "failed"), count(o.Skipped, "skipped"), table.Fit(o.Name, 80))
	}
	return t
}

// explainBattery names what failed and what crashed.
func (a *app) explainBattery(r *battery.Result) {
	const most = 20
	for _, o := range r.Commands {
		for _, name := range o.Failures[:min(most, len(o.Failures))] {
			a.err.Line("failed: %s", cmp.Or(table.Fit(name, 200), o.Name))
		}
		if o.Failed > most {
			a.err.Line("failed: %d more", o.Failed-most)
		}
		if o.Crash != "" {
			a.err.Line("crashed: %s: %s", table.Fit(o.Name, 80), o.Crash)
			a.err.explain(o.Log, "")
		}
	}
}
