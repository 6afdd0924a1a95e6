package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/study/run"
)

// Summary lays out the short form of a run's results. dir is its folder.
func Summary(e *run.Evaluation, dir string) (p Page) {
	if !e.Complete {
		p.warn(Partial(e))
	}
	t := new(table.Table)
	totals(t, e)
	t.Row(label("run"), dir)
	p.grid("Tasks", tasksTable(e))
	p.list("Totals", t)
	return p
}

func tasksTable(e *run.Evaluation) *table.Table {
	t := headed("task", "passed", "95% interval")
	pending := 0
	for _, r := range e.Tasks {
		passed, says := figure(Passed(r.Count())), warning("")
		switch {
		case r.State == run.Pending && r.Trials == 0:
			pending++
			continue
		case r.Trials == 0:
			t.Row(r.Name, figure("-"), warning(standing(&r)))
			continue
		case r.State != run.Scored:
			says.Text = standing(&r)
		case r.Passes == r.Trials:
			passed.Style = table.Green
		case r.Passes == 0:
			passed.Style = table.Red
		}
		if failures := Failures(r.Causes); says.Text == "" {
			says = label(failures)
		} else if failures != "" {
			says.Text = failures + "; " + says.Text
		}
		t.Row(r.Name, passed, Range(r.Low, r.High), says)
	}
	if pending > 0 {
		t.Row(label(table.Count(pending, "task") + " not run"))
	}
	return t
}

// totals adds the figures of a whole run to a list.
func totals(t *table.Table, e *run.Evaluation) {
	t.Row(label("agent"), e.Agent.Name)
	facts(t, "suite", Cohort(e.Cohort)...)
	if rate := e.PassRate; rate.Value != nil {
		t.Row(label("pass rate"), table.Cell{Style: table.Bold, Text: fmt.Sprintf("%s over %s; %d of %s passed",
			Rate(rate), table.Count(e.AtK[0].Tasks, "task"), e.Passes, table.Count(e.Trials, "trial"))})
		if at := e.AtK[len(e.AtK)-1]; at.K > 1 {
			t.Row(label(fmt.Sprintf("of %d trials", at.K)), fmt.Sprintf("any passes: %s; all pass: %s; over %s", Percent(at.PassAtK), Percent(at.PassAllK), table.Count(at.Tasks, "task")))
		}
		t.Row(label("mean reward"), fmt.Sprintf("%s over %d scored of %d; worst case %s",
			table.Number(*e.MeanReward), e.Trials, e.Trials+e.Aggregation.Unscored, table.Number(e.WorstCaseMean)))
	} else {
		t.Row(label("pass rate"), "none: no trial is scored")
	}
	flagRows(t, e)
	facts(t, "causes", Causes(e.Causes))
	facts(t, "retried", Retried(e.Figures))
	if causes := Unscored(e.Figures); causes != "" {
		t.Row(label("unscored"), warning(causes))
	}
	if cost := Spent(e.Cost); cost != "" {
		t.Row(label("cost"), cost)
	}
	facts(t, "dollars", Money(e.Cost))
	if e.Cost.Usage == nil && len(e.AnsweredBy) > 0 {
		facts(t, "dollars", e.Cost.String())
	}
	facts(t, "model-judged", Judged(e.Judging, e.Trials))
	facts(t, "footprint", Footprint(e.Footprint, e.Passes))
	facts(t, "answered by", some(e.AnsweredBy))
	facts(t, "provider ran", providerTools(e.Cost))
	warnings(t, Crashed("the agent", e.Causes, e.Trials))
	facts(t, "note", mixedToolchains(e.RuntimeContext)...)
	facts(t, "unvalidated", unproven(e))
	facts(t, "narrowed", narrowed(e))
	controlRows(t, e)
}

// unproven names the tasks whose zeros may be the fault of their tests, or is empty.
func unproven(e *run.Evaluation) string {
	var names []string
	for _, t := range e.Tasks {
		if t.Unvalidated && t.Trials > 0 && t.Passes == 0 {
			names = append(names, t.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "no solution and no trial shows that these can be passed: " + some(names)
}

// narrowed names the tasks that an agent may pass though it broke something elsewhere, or is empty.
func narrowed(e *run.Evaluation) string {
	var names []string
	for _, t := range e.Tasks {
		if t.Narrowed {
			names = append(names, t.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "only the tests that import the fix are run in: " + some(names)
}

// mixedToolchains has a note for each toolchain that trials had in several versions.
func mixedToolchains(contexts ...run.RuntimeContext) (notes []string) {
	all := map[string][]string{}
	for _, c := range contexts {
		for tool, versions := range c.Toolchains {
			all[tool] = append(all[tool], versions...)
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(all)) {
		if versions := slices.Compact(slices.Sorted(slices.Values(all[tool]))); len(versions) > 1 {
			notes = append(notes, "trials had different toolchains: "+strings.Join(versions, "; "))
		}
	}
	return notes
}

// controlRows names the tasks whose tests were defeated, and those whose passes no control run stands behind.
func controlRows(t *table.Table, e *run.Evaluation) {
	var tampered, trusted []string
	trials := 0
	for _, task := range e.Tasks {
		if trials += task.Causes[episode.Tampered]; task.Causes[episode.Tampered] > 0 {
			tampered = append(tampered, task.Name)
		}
		if task.NoControl && task.Passes > 0 {
			trusted = append(trusted, task.Name)
		}
	}
	if trials > 0 {
		t.Row(label("tampered"), warning(fmt.Sprintf("%d of %s defeated the tests and scored 0: %s", trials, table.Count(e.Trials, "trial"), some(tampered))))
	}
	if len(trusted) > 0 {
		facts(t, "no control", "a forged pass would not show in: "+some(trusted))
	}
}
