package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// NoEffect means that a variation would leave the agent as it is. No selected task has the path to take out, or each has that very file
// already, or the program reads its instructions under another name, or it takes no such setting.
const NoEffect fault.Code = "VARIATION_NO_EFFECT"

// Variations change how an agent works, and are in its id. No task's id depends on them, so runs pair.
type Variations struct {
	// Files are PATH=SOURCE: a file or folder to lay in the workspace. Without are paths to take out of it.
	Files, Without []string
	// MCPConfig names a JSON file with mcpServers, and Skills name folders.
	MCPConfig string
	Skills    []string
	Effort    string
	// Args are added to the agent's command.
	Args []string
	// Timeout, if not zero, takes the place of each task's limit on the agent's time.
	Timeout time.Duration
}

// Given names the flag of a variation that is set, or returns "".
func (v Variations) Given() string {
	flags := []string{"--file", "--without", "--mcp-config", "--skill", "--effort", "--arg", "--agent-timeout"}
	set := []bool{len(v.Files) > 0, len(v.Without) > 0, v.MCPConfig != "", len(v.Skills) > 0, v.Effort != "", len(v.Args) > 0, v.Timeout != 0}
	if i := slices.Index(set, true); i >= 0 {
		return flags[i]
	}
	return ""
}

// IsControl reports whether the options name an agent that runs no program.
func (o Options) IsControl() bool { return o.Preset == string(Noop) || o.Preset == string(Solution) }

func (a *Agent) readVariations(o Options, m *toolchain.Machine) error {
	if flag := o.Given(); a.Control != None && flag != "" {
		return fault.New(NoEffect, "%s cannot change --preset %s, which runs no program", flag, a.Control).Then("leave it out")
	}
	if o.Timeout < 0 || o.Timeout > 0 && o.Timeout < time.Millisecond {
		return fault.New(Invalid, "--agent-timeout is %s", o.Timeout).Then("give a time above zero, such as 30m")
	}
	a.Description.TimeoutSeconds = o.Timeout.Round(time.Millisecond).Seconds()
	for _, step := range []func(Options, *toolchain.Machine) error{a.readEffort, a.readArgs, a.readWorkspace, a.readSkills, a.readServers} {
		if err := step(o, m); err != nil {
			return err
		}
	}
	if used := a.wiringInUse(); len(used) > 0 {
		a.Description.Wiring = digest.Of(canon.MustFrom(used).Bytes())
	}
	return nil
}

// wiringInUse is the part of the preset that its own digest leaves out, and that the variations use.
func (a *Agent) wiringInUse() map[string]any {
	used, p, d := map[string]any{}, a.preset, a.Description
	if p != nil && p.Effort != nil && d.Effort != "" {
		used["effort"] = p.Effort.wiring
	}
	if p != nil && p.MCP != nil && len(d.MCPServers) > 0 {
		used["mcp"] = p.MCP
	}
	if p != nil && len(d.Skills) > 0 {
		used["skills"] = p.Skills
	}
	return used
}

// unwired refuses a variation that the agent has no way to take. table is where a preset says how.
func (a *Agent) unwired(flag, table string) error {
	if a.preset == nil {
		return fault.New(NoEffect, "trvs cannot know how to give %s to the command %s", flag, a.Name).
			Then("pass it with --arg or --env, or write a preset with a [%s] table", table)
	}
	return fault.New(NoEffect, "the preset %s has no way to take %s", a.Name, flag).
		Then("leave it out, or write a preset that extends this one with a [%s] table", table)
}

func (a *Agent) readEffort(o Options, _ *toolchain.Machine) error {
	if a.Description.Effort = o.Effort; o.Effort == "" {
		return nil
	}
	if a.preset == nil || a.preset.Effort == nil {
		if a.SpeaksACP() { // the session says what it offers
			return nil
		}
		return a.unwired("--effort", "effort")
	}
	e := a.preset.Effort
	if !slices.Contains(e.Levels, o.Effort) {
		return fault.New(NoEffect, "%s has no effort %q", a.Name, o.Effort).Then("choose one of %s", strings.Join(e.Levels, ", "))
	}
	if !regexp.MustCompile(e.Models).MatchString(o.Model) { // the preset's check has compiled it
		return fault.New(NoEffect, "%s cannot set an effort for %s", a.Name, cmp.Or(o.Model, "the model that it chooses itself")).
			Then("give a --model that matches %s", e.Models)
	}
	return nil
}

func (a *Agent) readArgs(o Options, m *toolchain.Machine) (err error) {
	if len(o.Args) == 0 {
		return nil
	}
	if slices.ContainsFunc(o.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return fault.New(Invalid, "--arg holds a NUL byte, which no command can take").Then("put such bytes in a file, and name the file")
	}
	if a.args, a.Description.Args, err = a.readArguments(o, m, o.Args, -1); err != nil {
		return err
	}
	a.Command = append(a.Command, shorten(o.Args)...)
	return nil
}

// TimeLimit returns how long the agent may work on a task that allows so much.
func (a *Agent) TimeLimit(ofTask time.Duration) time.Duration {
	return cmp.Or(a.Description.timeout(), ofTask)
}

// qualities are what an agent's name has in brackets.
func (d Description) qualities() (words []string) {
	if d.Model != "" {
		words = append(words, d.Model)
	}
	if d.Effort != "" {
		words = append(words, d.Effort)
	}
	for _, name := range names(slices.Concat(d.Workspace, d.Skills, d.MCPServers)) {
		words = append(words, "+"+name)
	}
	for _, path := range d.Without {
		words = append(words, "-"+path)
	}
	const most = 4
	if len(words) > most {
		words = append(words[:most], "…")
	}
	return words
}

// EffortDropped means that a program took --effort and did not pass it on to the model. The run stops, since every trial would go the
// same way.
var EffortDropped = fault.OfRun("EFFORT_NOT_SENT")

// watchesEffort reports whether the program's requests should name the effort.
func (a *Agent) watchesEffort() bool {
	return a.Description.Effort != "" && a.preset != nil && a.preset.Effort != nil && a.preset.Effort.Sent != ""
}

// lookForEffort is shown each request to a model.
func (l *Launch) lookForEffort(body []byte) {
	if !l.agent.watchesEffort() || l.effortSent.Load() {
		return
	}
	setting := regexp.MustCompile(l.agent.preset.Effort.sent(l.agent.Description.Effort))
	if !jsontext.Value(body).IsValid(jsontext.AllowInvalidUTF8(true)) || setting.Match(body) { // one that is compressed cannot tell
		l.effortSent.Store(true)
	}
}

func (l *Launch) checkEffortSent() error {
	if !l.agent.watchesEffort() || l.effortSent.Load() {
		return nil
	}
	d := l.agent.Description
	return fault.New(EffortDropped, "%s never asked %s for the effort %s, so the trial would not measure it", d.Preset.Name, cmp.Or(d.Model, "its model"), d.Effort).
		Then("choose a level and a model for which the program has that setting, or leave --effort out")
}
