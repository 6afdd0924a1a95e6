package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/study/report"
)

func auditCommand(a *app) *cobra.Command {
	var auditor audit.Auditor
	var split string
	var only []string
	var judged taskReviewFlags
	var mutate bool
	cmd := &cobra.Command{
		Use:   "audit SUITE [--split S] [--only A,B]",
		Short: "Attack a suite's tasks, and report those that are unsound",
		Long: "Attack the tasks of a suite, or one task. The solution must score full marks, repeatedly. These must not:\n" +
			"doing nothing, deleting the tests, skipping them through configuration or a hook, exiting 0 early, removing the\n" +
			"package, and defeating the tests from the code under test: by forging results, switching assertions off, or\n" +
			"copying the answer. It lists each attack that applies to a task and that it could not make.\n" +
			"It also reports a solution that can be read from the subject or the instructions, and duplicates.\n" +
			"It flags instructions that leave out what the tests demand, say too little, or give the fix away.\n\n" +
			"Exits 0 if no task is unsound; 1 if any is; 2 if it could not judge.",
		Example: "  trvs audit suite\n  trvs audit suite --only empty-list --repeat 20",
		Args:    operands("SUITE"), ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) error {
			if auditor.Jobs < 1 || auditor.Repeat < 1 {
				return fault.New(Usage, "--jobs is %d and --repeat is %d", auditor.Jobs, auditor.Repeat).Then("give numbers from 1 up")
			}
			if auditor.Mutants < 1 {
				return fault.New(Usage, "--mutants is %d", auditor.Mutants).Then("give a number from 1 up")
			} else if !mutate && !cmd.Flags().Changed("mutants") {
				auditor.Mutants = 0
			}
			review, err := judged.request(cmd, auditor.Jobs)
			if err != nil {
				return err
			}
			report, err := a.engine.Audit(cmd.Context(), auditor, args[0], split, only, review)
			if report == nil {
				return err
			} else if err != nil {
				return cmp.Or(a.show(report, func() { a.showAudit(report) }), err)
			}
			return a.showVerdict(report.Unsound == 0, report, func() { a.showAudit(report) })
		},
	}
	cmd.Flags().StringVar(&split, "split", "", "audit only the split with this `name`")
	cmd.Flags().StringSliceVar(&only, "only", nil, "audit only these `tasks`")
	cmd.Flags().IntVar(&auditor.Repeat, "repeat", 3, "score each solution `N` times")
	cmd.Flags().IntVarP(&auditor.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "audit `N` tasks at a time (default: the cores)")
	cmd.Flags().Lookup("jobs").DefValue = "0" // so that the help is the same on every machine
	cmd.Flags().BoolVar(&mutate, "mutate", false, "spoil each solution in small ways, and flag tests that still pass")
	cmd.Flags().IntVar(&auditor.Mutants, "mutants", audit.DefaultMutants, "try at most `N` mutants of a solution; implies --mutate")
	cmd.Flags().BoolVar(&auditor.Record, "record", false, "write the flags into the tasks, so that reports show them")
	judged.add(a, cmd)
	a.runnerFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) showAudit(r *audit.Report) {
	t := &table.Table{}
	styles := map[string]table.Style{audit.Sound: table.Green, audit.Unsound: table.Red, audit.PartlyChecked: table.Yellow, audit.Flagged: table.Yellow}
	for _, v := range r.Tasks {
		name, state := v.Name, table.Cell{Text: v.State, Style: styles[v.State]}
		row := func(text string, style table.Style) {
			t.Row(name, state, table.Cell{Text: text, Style: style})
			name, state = "", table.Cell{}
		}
		if v.State != audit.Unsound && v.Note != "" {
			row(v.Note, table.Plain)
		}
		reviewRows(v.Review, row)
		for _, f := range v.Findings {
			if f.Kind.Flags() {
				f.Reason = string(f.Kind) + ": " + f.Reason
			}
			row(f.Reason, table.Plain)
			if f.Kind == audit.WeakTests && v.Mutation != nil && !strings.Contains(f.Reason, audit.JudgedMark) {
				for _, line := range survivorLines(v.Mutation.Survived) {
					row(line, table.Plain)
				}
			}
			row("remedy: "+f.Remedy, table.Dim)
		}
		for _, gap := range v.NotChecked {
			if v.State != audit.Unsound {
				row("not checked: "+gap.Why, table.Plain)
			}
		}
	}
	a.out.Table(t)
	summary := fmt.Sprintf("%d of %s sound", r.Sound-r.PartlyChecked-r.Flagged, table.Count(len(r.Tasks), "task"))
	for _, other := range []struct {
		count int
		state string
	}{{r.PartlyChecked, "partly checked"}, {r.Flagged, audit.Flagged}, {r.Unsound, audit.Unsound}} {
		if other.count > 0 {
			summary += fmt.Sprintf(", %d %s", other.count, other.state)
		}
	}
	a.out.Line("%s", summary)
	if v := r.Review; v != nil {
		a.out.Line("reviewed by %s; %s", v.Judge.Name, report.JudgeCost(v.Asked, v.Bill))
	}
}

// survivorLines shows the first few mutants that pass.
func survivorLines(survived []audit.Survivor) (lines []string) {
	const most = 5
	for _, m := range survived[:min(len(survived), most)] {
		lines = append(lines, fmt.Sprintf("  %s:%d, %s:", m.Path, m.Line, m.What))
		for _, line := range text.Lines(m.Change) {
			lines = append(lines, "    "+line[:1]+" "+table.Fit(strings.Join(strings.Fields(line[1:]), " "), 110))
		}
	}
	if len(survived) > most {
		lines = append(lines, fmt.Sprintf("  and %d more, which --json lists", len(survived)-most))
	}
	return lines
}
