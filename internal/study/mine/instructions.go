package mine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
	"github.com/trvs/trvs/internal/study/audit"
)

var mergeLine = text.Regexp(`^Merged? (pull request|PR|(remote-tracking )?branch|tag|commit|in) .*`)

// story returns what a change's messages say, each paragraph once. inputs are as for [fair.Clean].
func (c *commit) story(inputs ...string) string {
	messages := []string{c.message}
	if len(c.parents) > 1 {
		messages[0] = mergeLine().ReplaceAllString(c.message, "")
	}
	for _, b := range c.branch {
		if len(b.parents) == 1 && (len(c.branch) == 1 || !fair.Chore(b.subject())) {
			messages = append(messages, b.message)
		}
	}
	var paragraphs []string
	for _, message := range messages {
		for p := range strings.SplitSeq(fair.Clean(message, inputs...), "\n\n") {
			if p != "" && !slices.ContainsFunc(paragraphs, func(have string) bool { return strings.EqualFold(strings.Trim(have, "* ."), strings.Trim(p, "* .")) }) {
				paragraphs = append(paragraphs, p)
			}
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

// testData returns the changed files of data that only the tests read, if their paths can serve as globs.
func (d *draft) testData(globs []string) (more []string) {
	for _, file := range fair.OnlyTestsRead(d.after, d.source, func(p string) bool { return task.Matches(globs, p) }) {
		if !strings.ContainsAny(file, `*?[]{}\`) {
			more = append(more, file)
		}
	}
	return more
}

// instruct writes what the agent is told, from what is known so far.
func (d *draft) instruct(linked []string, failures fair.Failures) {
	if d.reading == nil {
		docs := slices.DeleteFunc(d.solution.Paths(), func(file string) bool { return !audit.Prose(file) || !decoy.IsProse(file) })
		d.reading = fair.Read(fair.Change{Before: d.before, After: d.after, Source: d.source, Tests: d.tests, Docs: docs})
	}
	if d.request != "" {
		d.brief = d.reading.Complete(d.request, failures)
	} else {
		d.brief = d.reading.Repair(d.story(d.reading.Inputs()...), linked, failures)
	}
}

// makeFair settles the instructions and the required tests, now that it is known what fails on the baseline.
// It skips a draft that cannot be made fair.
func (m *miner) makeFair(ctx context.Context, d *draft, baseline *verify.Run) error {
	var linked []string
	if d.request == "" && d.reading.Terse(d.story(d.reading.Inputs()...)) {
		var err error
		if linked, err = m.issues.behind(ctx, d.commit, d.reading.Inputs()); err != nil {
			return err
		}
	}
	d.generated = d.reading.FromSolution(d.failToPass, slices.Collect(maps.Keys(baseline.Report.Tests)), d.brief.String())
	if len(d.generated) == len(d.failToPass) {
		return skip(Unstated, "its only failing tests take their names from the fix itself, as %s does", d.generated[0])
	}
	d.failToPass = slices.DeleteFunc(d.failToPass, func(id string) bool { return slices.Contains(d.generated, id) })
	d.instruct(linked, fair.Failures{Tests: d.failToPass, Output: func(id string) string {
		return testreport.Quote(d.plan.Format, baseline.Log.Data, id)
	}})
	if d.fix.StandsIn(d.brief.String()) {
		return skip(Leak, "the solution can be read from the instructions")
	}
	if doubts := d.brief.Findings; len(doubts) > 0 && !m.KeepFlagged {
		return skip(Code(doubts[0].Flag), "%s", doubts[0].Reason)
	}
	return d.before.Err
}
