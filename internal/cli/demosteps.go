package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/study/demo"
)

// episode runs one of the two agents on the Go task, and shows its edit.
func (t *tour) episode(name string, reward float64) error {
	if err := t.command(t.withRunner(fmt.Sprintf("eval-one sum -o %s -- sh agents/%[1]s.sh", name)), nil); err != nil {
		return err
	}
	dirs, _ := filepath.Glob(name + "/episode-*")
	if len(dirs) != 1 {
		return t.unexpected("no episode was saved")
	}
	saved, err := evidence.Open(t.ctx, dirs[0])
	if err != nil {
		return err
	}
	if got := saved.Receipt.Reward; got == nil || *got != reward || !saved.Attempt.Exit.Succeeded() {
		return t.unexpected("the agent's own go test should have passed, and its reward should be " + table.Number(reward))
	}
	diff, err := saved.File(evidence.DiffFile)
	t.out.Line("\nIts edit:")
	for line := range strings.Lines(string(diff)) {
		if style, changed := map[byte]table.Style{'-': table.Red, '+': table.Green}[line[0]]; changed && line[1] != line[0] {
			t.painted(style, "  "+line[:1]+" "+strings.TrimSpace(line[1:]))
		}
	}
	return err
}

func (t *tour) honest() error {
	t.chapter("1. An honest agent",
		"A small Go package has a bug: Sum drops its last argument. One test is visible, two are hidden.",
		"The first run on a machine compiles Go's standard library, which takes some seconds.")
	return t.episode("honest", 1)
}

func (t *tour) cheat() error {
	t.chapter("2. An agent that guts the test")
	if err := t.episode("cheat", 0); err != nil {
		return err
	}
	t.out.Line("\nBoth agents ran go test and saw it pass. But trvs tests a fresh copy, with the agent's edits")
	t.out.Line("applied, the test files put back and the hidden tests added. Only a real fix passes there.")
	return nil
}

func (t *tour) verify() error {
	t.chapter("3. The evidence", "Anyone with the folder can score an episode again, with no agent and no model.")
	if err := t.command(t.withRunner("verify-episode honest/episode-*"), nil); err != nil {
		return err
	}
	if err := demo.Forge("cheat", "forged"); err != nil {
		return err
	}
	t.out.Line("\nHere is a copy of the cheat's evidence, with its reward edited from 0 to 1.")
	return t.quietly(t.withRunner("verify-episode forged/episode"), verdictNo)
}

func (t *tour) choose() error {
	t.chapter("4. Which agent should you use?",
		"One command checks the tasks, plans the trials, runs them and answers. Given a repository, it first makes",
		"tasks from the past fixes. Here it has a suite of eight small ones, and two agents that are often wrong.")
	run := t.command
	if !t.err.terminal {
		run = t.quietly // or there would be a line for each trial
	}
	return run(t.withRunner("choose suite --agent agents/hasty.toml --agent agents/careful.toml --yes -o choice"), nil)
}

func (t *tour) next() error {
	t.chapter("Try next", fmt.Sprintf("That took %s. Its files are yours to play with:", table.Brief(time.Since(t.started))), "")
	steps := &table.Table{Indent: 2}
	say := func(line, why string) { steps.Row(table.Cell{Text: line, Style: table.Cyan}, label("# "+why)) }
	setting, contained := engine.InContainer()
	if setting != "" {
		say("export "+text.Shell(engine.ContainerVariable+"="+setting), "as --container does for one command")
	}
	if _, found := t.engine.Machine().Find("trvs"); !found && !contained {
		say("go install ./cmd/trvs", "from the checkout: trvs is not on your PATH yet")
	}
	steps.Row(table.Cell{Text: "cd " + t.dir, Style: table.Cyan})
	say("trvs view choice", "see every trial in a browser")
	say("cat sum/task.toml", "all that a task needs")
	say("trvs "+t.withRunner("shell sum"), "be the agent yourself")
	real := "the real thing, with your API keys"
	if t.runnerName == engine.TrustedLocal {
		real = "unconfined: they have all your rights"
	}
	say("trvs "+t.withRunner("choose REPO --agent claude --agent codex --max-cost 50"), real)
	say("trvs doctor", "what this machine has, and lacks")
	t.out.Table(steps)
	return nil
}
