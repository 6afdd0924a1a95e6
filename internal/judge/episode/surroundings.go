package episode

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/toolserver"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// ToolsUnseen means that a preset's program never loaded the task's tools, so its model was not offered them.
const ToolsUnseen fault.Code = "TOOLS_NOT_LOADED"

const transcriptFile = runner.IO + "/transcript.json"

// surroundings are a workspace's own databases and tools.
type surroundings struct {
	supply *need.Supply
	grant  need.Grant
	// server and tools are nil unless the task has tools or [expect].
	server *toolserver.Server
	tools  *toolbox
}

// surround gives the workspace its needs, as left has them, and starts to serve its tools.
func (w *Workspace) surround(ctx context.Context, left need.Left) (err error) {
	p := w.prepared
	if err := p.Needs.Ready(ctx); err != nil {
		return err
	}
	if w.supply, err = p.Needs.Supply(ctx, left); err != nil {
		return err
	}
	if w.grant, err = w.supply.Grant(ctx, w.Box, need.ToAgent); err != nil || !p.Task.Behaves() {
		return err
	}
	w.tools = newToolbox(p.Stage, w.supply, w.phase)
	w.server, err = toolserver.Start(p.Task.Offer(), w.tools.run)
	return err
}

func (s *surroundings) release() {
	if s.server != nil {
		s.server.Close()
		s.tools.close()
	}
	if s.supply != nil {
		s.supply.Close()
	}
	*s = surroundings{}
}

// contextVariables forward a task's [context].
func contextVariables(c behaviour.Context) []string {
	return []string{"TRVS_SCOPES=" + strings.Join(c.Scopes, ","), "TRVS_CAPABILITIES=" + strings.Join(c.Capabilities, ",")}
}

// connect tells one of the agent's commands where its surroundings are.
func (w *Workspace) connect(cmd *runner.Command) {
	w.grant.To(cmd)
	w.phase.Join(cmd)
	if c := w.prepared.Task.Context; w.server != nil || len(c.Scopes)+len(c.Capabilities) > 0 {
		cmd.Env = toolchain.Merge(cmd.Env, contextVariables(c))
	}
	if w.server != nil {
		cmd.Ports = append(cmd.Ports, w.server.Port)
		cmd.Env = toolchain.Merge(cmd.Env, []string{"TRVS_MCP_URL=" + w.server.URL, "TRVS_TRANSCRIPT=" + w.Box.Path(transcriptFile)})
	}
}

// ToolsURL is where the workspace's tools are served over MCP, or "" if none is.
func (w *Workspace) ToolsURL() string {
	if offer := w.prepared.Task.Offer(); w.server == nil || len(offer.Own()) == len(offer.Offered()) {
		return ""
	}
	return w.server.URL
}

// brief puts the context into the instructions of a preset, whose model sees no variable.
func (w *Workspace) brief(a *agent.Agent) error {
	note := ContextNote(w.prepared.Task.Context)
	if a.Description.Preset.Name == "" && !a.SpeaksACP() || note == "" {
		return nil
	}
	w.Instructions = strings.TrimRight(strings.TrimSuffix(w.Instructions, note), "\n") + note
	return w.Box.Files().WriteFile(instructionsFile, []byte(w.Instructions))
}

// ContextNote words a task's [context] as a paragraph to follow its instructions. It is empty if there is none.
func ContextNote(c behaviour.Context) string {
	if len(c.Scopes)+len(c.Capabilities) == 0 {
		return ""
	}
	list := func(words []string) string { return cmp.Or(strings.Join(words, ", "), "none") }
	return fmt.Sprintf("\n\nThe user's scopes: %s. The user's capabilities: %s.\n", list(c.Scopes), list(c.Capabilities))
}

// observe records in attempt its calls and answer, and what became of the needs.
func (w *Workspace) observe(ctx context.Context, attempt *Attempt, scrubber *scrub.Scrubber) error {
	collect := func() (err error) {
		attempt.Left, err = w.supply.Collect(ctx, scrubber)
		return err
	}
	if w.server == nil {
		return collect()
	}
	return w.server.Pause(func(c *behaviour.Conduct) error {
		if err := w.complete(c, attempt, scrubber); err != nil {
			return err
		}
		attempt.Conduct = c
		return collect()
	})
}

// complete adds to the recorded calls what the agent itself hands over.
func (w *Workspace) complete(c *behaviour.Conduct, attempt *Attempt, scrubber *scrub.Scrubber) error {
	handed, err := ReadOutput(w.Box.Files(), transcriptFile, atif.MaxBytes)
	if err != nil {
		return err
	}
	if handed == nil && atif.Detect(attempt.Stdout.Data) == atif.Native {
		handed = attempt.Stdout.Data
	}
	if handed != nil {
		decoded, err := text.Decode(scrubber.Bytes(handed))
		var t *atif.Trajectory
		if err == nil {
			t, err = atif.Parse([]byte(decoded))
		}
		if err != nil {
			c.Source, c.Unreadable = behaviour.SelfReported, table.Fit(err.Error(), 300)
		} else {
			attempt.Transcript = t
			c.Report(w.prepared.Task.Offer(), t, w.server.Used())
		}
	} else if name := attempt.Agent.Description.Preset.Name; name != "" && w.ToolsURL() != "" && !w.server.Used() {
		return fault.New(ToolsUnseen, "%s never asked for the task's tools, so its model was not offered them", name).
			WithLog(attempt.Stderr.Ending()).Then("give the preset an [mcp] or [tools] table that suits the installed version of the program")
	}
	c.Redact(func(s string) string { return string(scrubber.Bytes([]byte(s))) })
	c.Answer = behaviour.ReadAnswer(attempt.Result, attempt.Transcript, attempt.Stdout.Data)
	return nil
}

// callAsSolution makes the calls that the solution's result file lists. They
// go to the server that an agent's would, so the tools really run.
func (p *Prepared) callAsSolution(ctx context.Context, attempt *Attempt) error {
	decoded, _ := text.Decode(attempt.Result)
	doc, _ := canon.Parse([]byte(decoded)) // an unreadable result is judged as an agent's would be
	calls := doc.Field("calls").Items()
	if len(calls) == 0 {
		return nil
	}
	w, err := p.Workspace(ctx, "", attempt.Trial)
	if err != nil {
		return err
	}
	defer w.Close()
	stop := context.AfterFunc(ctx, w.server.Close)
	defer stop()
	for _, call := range calls {
		tool, _ := call.Field("tool").Text()
		arguments := call.Field("arguments")
		if arguments.IsNull() {
			arguments = canon.Object()
		}
		w.server.Call(tool, arguments.Bytes())
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.observe(ctx, attempt, scrub.New(p.Needs.Secrets()))
}
