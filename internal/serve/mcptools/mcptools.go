// Package mcptools serves tasks as tools of the Model Context Protocol.
//
// An episode is named by an argument and not by the protocol's session, so it
// outlives a connection, and one client can hold several.
package mcptools

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/web"
)

// Path is where the tools are served over HTTP.
const Path = "/mcp"

const (
	sessionKey = "session_id"
	// patience is less than the minute after which clients give a request up. A trial
	// that began after that would be scored as abandoned, though its agent never saw it.
	patience = 40 * time.Second
)

// SettingUp means that a task's setup is still running. No trial is spent, so start the task again later.
const SettingUp fault.Code = "TASK_SETTING_UP"

// connectionFailed means that the MCP connection on standard input broke, or carried a request that is too large.
const connectionFailed fault.Code = "MCP_CONNECTION_FAILED"

type tools struct{ *serve.Service }

type handler func(ctx context.Context, arguments canon.Value) (*mcp.CallToolResult, error)

func newServer(service *serve.Service, version string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "trvs", Version: version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		Instructions: "Choose a task with list_tasks and begin it with start_task. Work on it with the other tools, " +
			"giving each the session_id, and then call submit. A task that is started is scored, submitted or not.",
	})
	add := func(tool serve.Tool, answer handler) {
		server.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: jsontext.Value(tool.Schema.Bytes())}, answering(answer))
	}
	s, ownTools := tools{service}, false
	add(serve.Tool{Name: "list_tasks", Description: "List the tasks that can be started.", Schema: serve.Schema("")}, s.list)
	add(serve.Tool{
		Name: "start_task", Description: "Begin a trial of a task in a workspace of its own, and get its instructions and session_id.",
		Schema: serve.Schema(`"task": {"type": "string", "description": "a name or a task_id from list_tasks"}`, "task"),
	}, s.start)
	for _, tool := range service.Tools(nil) {
		add(inSession(tool), func(ctx context.Context, arguments canon.Value) (*mcp.CallToolResult, error) {
			return s.call(ctx, arguments, tool.Name, arguments.Without(sessionKey))
		})
	}
	for _, t := range service.Tasks() {
		ownTools = ownTools || t.Behaves()
	}
	if ownTools {
		add(inSession(serve.Tool{
			Name: "call_tool", Description: "Call one of the task's own tools, which start_task lists.",
			Schema: serve.Schema(`"name": {"type": "string"}, "arguments": {"type": "object"}`, "name"),
		}), func(ctx context.Context, arguments canon.Value) (*mcp.CallToolResult, error) {
			return s.call(ctx, arguments, arguments.Field("name").Str(), arguments.Field("arguments"))
		})
	}
	return server
}

// inSession adds the session's id to a tool's arguments.
func inSession(tool serve.Tool) serve.Tool {
	id := canon.Object().With("type", canon.String("string")).With("description", canon.String("from start_task"))
	tool.Schema = tool.Schema.With("properties", tool.Schema.Field("properties").With(sessionKey, id)).
		With("required", canon.Array(append(tool.Schema.Field("required").Items(), canon.String(sessionKey))...))
	return tool
}

// answering gives every error as a tool's result, which is what a model gets to read.
func answering(answer handler) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		defer reportProgress(ctx, request)()
		arguments := canon.Object()
		if raw := request.Params.Arguments; len(raw) > 0 {
			arguments, err = canon.Parse(raw)
		}
		if err == nil {
			result, err = answer(ctx, arguments)
		}
		if err != nil {
			result = said(serve.Explain(err), true)
		}
		return result, nil
	}
}

func said(text string, failed bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: failed}
}

// structured gives a document as text too, for clients that show a model only that.
func structured(doc any) *mcp.CallToolResult {
	value := canon.MustFrom(doc)
	result := said(string(value.Pretty()), false)
	result.StructuredContent = jsontext.Value(value.Bytes())
	return result
}

func (s tools) list(context.Context, canon.Value) (*mcp.CallToolResult, error) {
	return structured(struct {
		Tasks  []serve.Listed `json:"tasks"`
		Trials int            `json:"trials_of_each,omitzero"`
	}{serve.List(s.Tasks()), s.Header.K}), nil
}

func (s tools) start(ctx context.Context, arguments canon.Value) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e, err := s.Start(ctx, arguments.Field("task").Str())
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(SettingUp, "the task is still being set up, and no trial was spent").Then("call start_task again")
	} else if err != nil {
		return nil, err
	}
	return structured(struct {
		ID           string       `json:"session_id"`
		Task         string       `json:"task"`
		Trial        int          `json:"trial"`
		Instructions string       `json:"instructions"`
		Tools        []serve.Tool `json:"tools_for_call_tool,omitempty"`
	}{e.ID, e.Task.Name, e.Trial, s.Prompt(e.Task), serve.TaskTools(e.Task)}), nil
}

func (s tools) call(ctx context.Context, outer canon.Value, name string, arguments canon.Value) (*mcp.CallToolResult, error) {
	id, given := outer.Field(sessionKey).Text()
	if !given {
		return nil, fault.New(serve.BadArguments, "there is no %s", sessionKey).Then("give the one that start_task returned")
	}
	e, err := s.Episode(id)
	if err != nil {
		return nil, err
	}
	reply, err := e.Call(ctx, name, arguments)
	if err != nil {
		return nil, err
	}
	result := said(reply.Text, reply.Failed)
	if reply.Result != nil {
		result.StructuredContent = jsontext.Value(canon.MustFrom(reply.Result).Bytes())
	}
	return result, nil
}

// Surface returns the streamable HTTP transport. version is that of trvs.
func Surface(service *serve.Service, version string) web.Surface {
	server := newServer(service, version)
	handler := func(plain bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			// Package web has checked Host already, and knows when --allow-remote lifts that.
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: plain, MaxRequestBodyBytes: serve.MaxRequest, DisableLocalhostProtection: true})
	}
	return web.Surface{Patterns: []string{Path}, Handler: streamIfAsked(handler(true), handler(false))}
}

// Stdio serves one client on standard input and output, until it goes or ctx ends.
// A client that goes has abandoned its open episodes.
func Stdio(ctx context.Context, service *serve.Service, version string) error {
	// The connection outlasts ctx, so that what was submitted still gets its reward.
	connected, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		service.Stop()
		hangUp()
	})()
	err := newServer(service, version).Run(connected, &mcp.StdioTransport{MaxLineLength: serve.MaxRequest})
	if ctx.Err() != nil {
		return nil
	}
	service.Desert()
	if err != nil {
		return fault.New(connectionFailed, "the connection on standard input failed: %w", err).
			Then("start trvs from an MCP client, or add --port to serve over HTTP")
	}
	return nil
}
