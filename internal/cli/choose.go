package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/decide"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/mine"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/view"
)

type chooseFlags struct {
	batchFlags
	agents []string
	yes    bool
	mining mine.Options
	how    recipeFlags
}

func chooseCommand(a *app) *cobra.Command {
	f := chooseFlags{mining: mine.Options{Revision: "HEAD", MaxLines: defaultMaxLines}}
	f.output = engine.ChoiceDir
	cmd := &cobra.Command{
		Use:   "choose [REPO | SUITE] --agent PRESET[:MODEL] --agent … [--max-cost DOLLARS]",
		Short: "Find out which agent to use on a repository, in one command",
		Long: "Check each agent, turn the repository's past fixes into tasks, try a few to learn the price, and show a plan.\n" +
			"Then run it until the answer is known, and recommend an agent: by pass rate, or else by cost.\n\n" +
			"It asks before it spends, unless --yes. All is kept in one folder, so the same command again goes on\n" +
			"from wherever it was stopped, and pays for nothing twice.\n\n" +
			"Exits 0 with an answer, even if that is \"no ground to choose\"; 1 if it stopped before one; 2 when refused.",
		Example: "  trvs choose . --agent claude --agent codex --max-cost 50\n  trvs choose . --agent codex:gpt-5 --agent codex:gpt-5-mini --last 500\n  trvs choose suite --candidates agents.toml --yes --json",
		Args: func(cmd *cobra.Command, args []string) error {
			return operands([]string{"REPO"}[:min(1, len(args))]...)(cmd, args)
		},
		ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.mining.Recipe, f.mining.Since = f.how.recipe(cmd), f.Since
			if !cmd.Flags().Changed("last") && (!f.Since.IsZero() || f.mining.Max > 0) {
				f.mining.Last = 0
			}
			return a.choose(cmd.Context(), append(args, ".")[0], f)
		},
	}
	flags, sections := cmd.Flags(), flagSections(cmd)
	flags.StringArrayVar(&f.agents, "agent", nil, "an agent to compare: a `PRESET` such as claude or codex, or a preset's file, and then :MODEL if you like")
	flags.StringVar(&f.candidates, "candidates", "", "in place of --agent, the `file` that lists the agents, as for trvs batch")
	flags.Func("max-cost", "spend at most this many `dollars` over all commands on the folder, checks and pilot included", f.setMaxCost)
	flags.BoolVarP(&f.yes, "yes", "y", false, "ask nothing")
	flags.BoolVar(&f.dryRun, "dry-run", false, "start no agent: make the tasks, and show the plan")
	outputFlag(cmd, &f.output, "the `folder` for the tasks, the runs and the page")
	a.jsonFlag(cmd)
	sections("How the trials run")
	flags.FuncP("trials", "k", "the `number` of trials for each task (default: up to 5, if the money allows)", wholeNumber(&f.k, run.MaxTrials))
	flags.Func("budget", "stop the trials cleanly once this `time` has passed, such as 50m", f.setBudget)
	jobsFlag(cmd, &f.jobs)
	pricesFlag(cmd, &f.prices)
	seedFlag(cmd, &f.seed)
	a.runnerFlag(cmd)
	sections("Which tasks, and how they are made")
	f.addSplit(cmd)
	flags.IntVar(&f.mining.Last, "last", defaultLast, "make tasks from the newest `N` commits; 0 for all, as with --since or --max alone")
	flags.IntVar(&f.mining.Max, "max", 0, "make at most `N` tasks")
	flags.StringArrayVar(&f.mining.Paths, "path", nil, "make tasks only from fixes that change this `path` or glob")
	f.how.add(cmd)
	sections("For every agent")
	f.who.addSettings(cmd)
	sections("For tasks that a model judges")
	a.judgeFlags(cmd)
	sections("On many machines")
	f.cluster.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("agent", "candidates")
	return cmd
}

// choice is the result of choose as JSON. It has a ranking once the batch has run.
type choice struct {
	Version string `json:"choice_version"`
	*report.Ranking
	Plan   *report.Plan `json:"plan"`
	Spent  float64      `json:"spent"`
	Folder string       `json:"folder"`
	Page   string       `json:"page,omitzero"`
}

func (a *app) choose(ctx context.Context, path string, f chooseFlags) error {
	set, err := batch.Named(f.agents)
	if f.candidates != "" {
		set, err = batch.Read(f.candidates)
	}
	if err != nil {
		return err
	}
	if len(set) > view.MaxRuns || f.output == "" {
		return fault.New(Usage, "choose takes a folder and up to %d agents", view.MaxRuns).Then("give -o a name, and use trvs batch for more agents")
	}
	req, done, err := a.request(ctx, f.evalFlags, f.entrants(set))
	if err != nil {
		return err
	}
	defer done()
	choose := engine.ChooseRequest{Request: req, Path: path, Mining: f.mining, SetupProgress: a.showSetup, Ask: a.asker(ctx, f.yes), Show: func(p *report.Plan) {
		to := a.out
		if a.err.Status(""); a.json {
			to = a.err
		}
		fmt.Fprint(to.File, "\n"+p.Page().Text(to.Palette)+"\n")
	}}
	if !a.err.terminal { // which has the status line
		choose.Mining.Progress = a.showCandidate
		choose.AuditProgress = func(done, total int, v audit.Verdict) {
			a.err.Line("%s  %-7s  %s", outOf(done, total), v.State, v.Name)
		}
	}
	a.resumes = true
	c, err := a.engine.Choose(ctx, choose)
	if err != nil {
		if c.Mined != nil && c.Mined.Kept == 0 && !a.json {
			a.showMined(c.Mined, f.output)
		}
		return err
	}
	doc := choice{Version: "trvs.choice.v1", Plan: c.Plan, Spent: c.Spent, Folder: f.output}
	switch {
	case c.Result == nil && f.dryRun:
		return a.show(doc, func() {})
	case c.Result == nil:
		a.err.Line("trvs: stopped, as you asked; the same command goes on from here")
		return cmp.Or(a.show(doc, func() {}), error(verdictNo))
	case c.Pilot:
		a.err.Line("trvs: the pilot could not finish, so there is no plan yet")
		return cmp.Or(a.show(doc, func() {}), a.explainLeft(c.Result))
	}
	doc.Ranking, doc.Page = c.Result.Ranking, filepath.Join(f.output, engine.ChoicePage)
	pageErr := a.writeChoicePage(c.Result, doc.Page)
	if pageErr != nil {
		doc.Page = ""
	}
	if err := a.showPage(doc, doc.Brief()); err != nil {
		return err
	}
	if !a.json {
		a.showChoiceEnd(doc)
	}
	return cmp.Or(pageErr, a.explainLeft(c.Result))
}

func (a *app) writeChoicePage(r *engine.Result, file string) error {
	site, err := view.Open(xslices.Map(r.Runs, func(r engine.Run) string { return r.Dir })...)
	if err != nil {
		return err
	}
	a.err.Status("writing the page…")
	page, _, err := site.Export(a.engine.Grace, view.MaxExport)
	if err != nil {
		return err
	}
	return engine.SaveResult(file, page, site.Runs()...)
}

func (a *app) showChoiceEnd(c choice) {
	t := new(table.Table)
	if c.Recommendation.Basis == decide.None && c.Stopping != nil && c.Stopping.Ended {
		if unused := c.Plan.Usable - c.Plan.Tasks; unused > 0 {
			t.Row(label("more tasks"), fmt.Sprintf("%d are unused; the same command with a higher --max-cost adds them", unused))
		}
	}
	if c.Spent > 0 {
		t.Row(label("spent"), price.Dollars(c.Spent)+", checks and pilot included")
	}
	if c.Page != "" {
		t.Row(label("see why"), table.Cell{Text: c.Page, Style: table.Cyan})
	}
	a.out.Line("")
	a.out.Table(t)
}
