package cli

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/mine"
	"github.com/trvs/trvs/internal/study/report"
)

// How many commits mining looks at, and how large a fix it takes.
const defaultLast, defaultMaxLines = 200, 2000

// recipeFlags are the flags that override what mine and new detect.
type recipeFlags struct {
	mine.Recipe
	setup, network string
}

func (f *recipeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Language, "language", "", "the `name` of the language: "+strings.Join(mine.Languages(), ", "))
	flags.StringVar(&f.setup, "setup", "", "the `command` that fetches dependencies; '' for none")
	flags.StringArrayVar(&f.SetupInputs, "setup-input", nil, "a `glob` of the only files that setup needs, so that tasks share it")
	flags.StringVar(&f.Test, "test", "", "the `command` that runs the tests; "+mine.TestsWord+" in it stands for the changed test files")
	flags.StringVar(&f.Format, "format", "", "the `name` of its format: exit-code, go, junit, tap, cargo or unittest")
	flags.StringVar(&f.Report, "report", "", "the `file` or glob that it writes its results to")
	flags.StringArrayVar(&f.TestFiles, "test-files", nil, "a `glob` of tests or fixtures, besides the usual ones")
	flags.BoolVar(&f.AllTests, "all-tests", false, "run every test, however slow, not only those of the packages that the change can reach")
	flags.StringVar(&f.network, "test-network", "", "give the tests this `network`: internet, which is their own and does not reach this machine; unrestricted, which is this machine's; "+
		"or false, which keeps it even from the run that tells whether failing tests need it")
	flags.Lookup("test-network").NoOptDefVal = string(agent.Internet)
	choices(cmd, "test-network", string(agent.Internet), string(agent.Unrestricted), "false")
	flags.StringVar(&f.Image, "image", "", "take the toolchain from the image of this `name`, not from this machine")
	flags.StringVar(&f.Dockerfile, "dockerfile", "", "take the toolchain from the image that this `file` builds")
	flags.StringArrayVar(&f.Services, "service", nil, "a `server` that the tests need, as NAME:PORT=COMMAND, or a TOML file with [needs.NAME] tables of kind \"service\"")
	flags.DurationVar(&f.Timeout, "timeout", 5*time.Minute, "the `time` that one run of the tests may take")
	flags.IntVar(&f.Repeat, "repeat", 3, "tests must agree over at least `N` runs before the fix, and N after")
	flags.StringArrayVar(&f.Issues, "issues", nil, "a JSON `file` of issues or pull requests, for commits that say too little")
	flags.BoolVar(&f.GH, "gh", false, "ask GitHub for those, through the program gh")
	choices(cmd, "language", mine.Languages()...)
	choices(cmd, "format", xslices.Map(testreport.Formats(), func(f testreport.Format) string { return string(f) })...)
}

func (f *recipeFlags) recipe(cmd *cobra.Command) mine.Recipe {
	if cmd.Flags().Changed("setup") {
		f.Setup = &f.setup
	}
	f.Network = agent.Network(f.network)
	if on, err := strconv.ParseBool(f.network); on {
		f.Network = agent.Internet
	} else if err == nil {
		f.Network = agent.Disabled
	}
	return f.Recipe
}

func mineCommand(a *app) *cobra.Command {
	var o mine.Options
	var how recipeFlags
	var who agentFlags
	var when runFlags
	var describe bool
	cmd := &cobra.Command{
		Use:   "mine REPO -o SUITE [--last N] [--describe (--preset NAME | -- ARGV…)]",
		Short: "Turn a repository's past fixes into validated tasks",
		Long: "Turn a repository's past fixes into validated tasks. A commit or a merged branch that changes both source\n" +
			"and tests is kept if, in the sandbox, some test fails before it and passes after. Run it again to resume,\n" +
			"or to add new commits.\n\nExits 0 if there is a task; 1 if no commit made one; 2 if it could not mine.",
		Example: "  trvs mine . -o suite\n  trvs mine ../lib -o suite --since 2025-06-01 --path src/parser\n  trvs mine . -o suite --describe --preset codex",
		Args:    operands("REPO"), ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.Repo, o.Recipe = args[0], how.recipe(cmd)
			if o.Since = when.Since; !cmd.Flags().Changed("last") && (!o.Since.IsZero() || o.Max > 0) {
				o.Last = 0
			}
			who.take(cmd, args)
			if o.Describer, err = a.describer(describe, who.Options); err != nil {
				return err
			}
			host, err := a.engine.Host(false, o.Suite)
			if err != nil {
				return err
			}
			host.Notify = func(t *task.Task, step string) { a.err.Step(t.Name + ": " + step + "…") }
			host.SetupProgress = a.showSetup
			o.Progress, a.resumes = a.showCandidate, true
			a.err.Status("reading the history…")
			summary, err := mine.Mine(cmd.Context(), host, o)
			if err != nil {
				return err
			}
			return a.showVerdict(summary.Kept > 0, summary, func() { a.showMined(summary, o.Suite) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	requiredOutputFlag(cmd, &o.Suite, "the suite's `folder`")
	flags.IntVar(&o.Last, "last", defaultLast, "look at the newest `N` commits; 0 for all, as with --since or --max alone")
	flags.Func("since", "look only at commits from this `date` on, such as 2025-06-01", when.setSince)
	flags.StringArrayVar(&o.Paths, "path", nil, "look only at fixes that change this `path` or glob")
	flags.IntVar(&o.Max, "max", 0, "stop at the newest `N` tasks")
	flags.StringVar(&o.Revision, "rev", "HEAD", "the branch or `commit` whose history is mined")
	flags.IntVar(&o.MaxLines, "max-lines", defaultMaxLines, "skip a fix that changes more than `N` lines")
	flags.IntVarP(&o.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "try `N` candidates at a time; the suite does not depend on it (default: the cores)")
	flags.Lookup("jobs").DefValue = "0" // so that the help is the same on every machine
	flags.BoolVar(&o.Retry, "retry", false, "try again the candidates that an earlier run skipped")
	flags.BoolVar(&o.KeepGoing, "keep-going", false, "try every candidate, even if the first all fail for one reason")
	flags.BoolVar(&how.KeepFlagged, "keep-flagged", false, "keep, with their flags, the tasks that cannot be made fair")
	how.add(cmd)
	a.runnerFlag(cmd)
	a.jsonFlag(cmd)
	flags.BoolVar(&describe, "describe", false, "let an agent rewrite the instructions; the flags below say which")
	who.add(cmd)
	return cmd
}

// describer returns the agent that rewrites instructions, or nil.
func (a *app) describer(describe bool, o agent.Options) (*agent.Agent, error) {
	if !describe && (o.Preset != "" || len(o.Argv) > 0) {
		return nil, fault.New(Usage, "an agent is named, but mining needs none").Then("add --describe to let it rewrite the instructions")
	} else if !describe {
		return nil, nil
	}
	who, err := a.engine.Resolve(o)
	if err == nil && who.Control != agent.None {
		err = fault.New(Usage, "--preset %s writes nothing", o.Preset).Then("name an agent that answers in words")
	}
	return who, err
}

// showSetup keeps a long setup in sight: on the status line, or else in a line now and then.
func (a *app) showSetup(t *task.Task, took time.Duration, printed string) {
	const every = 10
	took = took.Round(time.Second)
	if line := fmt.Sprintf("%s: running setup (%s)  %s", t.Name, took, table.Fit(text.Line(printed), 80)); a.err.terminal {
		a.err.Status(line)
	} else if int(took.Seconds())%every == 0 {
		a.err.Line("%s", strings.TrimSpace(line))
	}
}

func (a *app) showCandidate(e mine.Event) {
	count := outOf(e.Done, e.Total)
	if e.Task != nil {
		a.err.Line("%s  kept     %s", count, e.Task.Name)
	} else {
		a.err.Line("%s  skipped  %.8s  %s", count, e.Skip.Commit, table.Fit(e.Skip.Reason, 200))
	}
}

// outOf words progress at one width from the first step to the last.
func outOf(done, total int) string {
	return fmt.Sprintf("%*d/%d", len(fmt.Sprint(total)), done, total)
}

func (a *app) showMined(s *mine.Summary, dir string) {
	a.out.Line("%s, %s, %d kept (%d new)", table.Count(s.Commits, "commit"), table.Count(s.Candidates, "candidate"), s.Kept, s.Added)
	if d := s.Described; d != nil {
		a.out.Line("the describing agent was %s", report.JudgeCost(d.Asked, d.Bill))
	}
	for _, part := range []struct {
		heading   string
		candidate bool
	}{{"Candidates that were skipped:", true}, {"Commits that are no candidates:", false}} {
		rows := &table.Table{Indent: 2}
		for _, g := range s.Reasons {
			if g.Candidate == part.candidate {
				rows.Row(table.Cell{Text: fmt.Sprint(g.Count), Right: true}, g.Label)
			}
		}
		if !rows.Empty() {
			a.out.Line("\n%s", part.heading)
			a.out.Table(rows)
		}
	}
	doubts := &table.Table{Indent: 2}
	for _, t := range s.Tasks {
		for _, doubt := range doubtsOf(t) {
			doubts.Row(t.Name, doubt)
		}
	}
	if !doubts.Empty() {
		a.out.Line("\nTasks to look at:")
		a.out.Table(doubts)
	}
	if g := s.Rescue; g != nil {
		a.out.Line("\nTo rescue the most (%d that %s): %s", g.Count, g.Label, g.Remedy)
		for _, skipped := range s.Skipped {
			if skipped.Code == g.Code && s.Kept == 0 {
				a.out.explain(skipped.Log, "")
				break
			}
		}
	}
	if s.Kept > 0 {
		a.out.Line("\nNext: trvs audit %s", dir)
	} else if s.Candidates == 0 {
		a.out.Line("\nNo commit changes both source and tests. Look further back with --last, or name the tests with --test-files.")
	}
}

func doubtsOf(t mine.Kept) (doubts []string) {
	for _, flag := range t.Flags {
		doubts = append(doubts, flag.Explain())
	}
	for _, name := range t.Flaky {
		doubts = append(doubts, "flaky, so dropped: "+name)
	}
	if t.Narrowed != "" {
		doubts = append(doubts, "narrowed to the tests that import the fix: "+t.Narrowed)
	}
	if t.NotDescribed != "" {
		doubts = append(doubts, "not described: "+t.NotDescribed)
	}
	return doubts
}
