// Package orsv1 serves /ors/v1, the HTTP profile of TRAAVIIS: one submission of a finding and a patch for each session.
//
// On a native suite, a session also takes calls to the tools of its workspace.
package orsv1

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/exchange/bundle"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/web"
)

const prefix = "/ors/v1"

type server struct {
	*serve.Service
	ids []string
}

// Surface returns the profile's routes.
func Surface(service *serve.Service) web.Surface {
	s, routes := &server{Service: service}, http.NewServeMux()
	for _, t := range service.Tasks() {
		s.ids = append(s.ids, t.ID)
	}
	slices.Sort(s.ids)
	s.ids = slices.Compact(s.ids)
	for pattern, answer := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET @": s.describe, "GET @/{$}": s.describe, "GET @/describe": s.describe,
		"GET @/tasks":                    func(w http.ResponseWriter, _ *http.Request) error { return web.OK(w, "tasks", s.ids) },
		"GET @/tasks/{id}":               s.task,
		"GET @/tasks/{id}/subject":       s.subject,
		"POST @/sessions":                s.start,
		"POST @/sessions/{id}/call_tool": s.call,
		"POST @/sessions/{id}/observe":   unsupported, "POST @/sessions/{id}/step": unsupported, "POST @/sessions/{id}/reset": unsupported,
		"DELETE @/sessions/{id}": s.close,
		"@":                      web.NoRoute, "@/": web.NoRoute,
	} {
		routes.Handle(strings.Replace(pattern, "@", prefix, 1), web.Route(refuse, answer))
	}
	return web.Surface{Patterns: []string{prefix, prefix + "/"}, Handler: routes, Refuse: refuse}
}

// The profile's own refusals.
const (
	// notSupported means that a client tried to observe, step or reset a session of /ors/v1.
	notSupported fault.Code = "KERNEL_OPERATION_UNSUPPORTED"
	// scoringNow means that a session cannot be closed while it is scored.
	scoringNow fault.Code = "KERNEL_SESSION_BUSY"
	// scoringBegun means that a session takes no more calls, since its scoring has begun.
	scoringBegun fault.Code = "KERNEL_SESSION_STATE"
	// otherKey means that a session is being scored under another Idempotency-Key.
	otherKey fault.Code = "ORS_SESSION_BUSY"
)

var renamed = map[fault.Code]fault.Code{
	web.BadRequest: orsBadRequest, web.TooLarge: orsBodyTooLarge, web.NotFound: orsNotFound,
	serve.UnknownTask: kernelTaskUnknown, serve.UnknownSession: orsSessionUnknown, serve.UnknownTool: orsToolUnknown,
	serve.Finished: orsSessionFinished, serve.Scoring: scoringBegun,
	serve.NotSaved: orsPublishFailed, serve.NotScored: orsNoEvidence, episode.PatchRefused: orsSubmissionPatch,
}

func refuse(w http.ResponseWriter, err error) {
	var doc struct {
		Error struct {
			Code    fault.Code `json:"code"`
			Message string     `json:"message"`
			Detail  struct {
				Next string `json:"next,omitzero"`
			} `json:"detail"`
		} `json:"error"`
	}
	code, status := fault.CodeOf(err), web.Status(err)
	switch code {
	case notSupported:
		status = http.StatusNotImplemented
	case scoringNow, otherKey:
		status = http.StatusConflict
	case malformed, wrongVersion, extraField, wrongType:
		status = http.StatusBadRequest
	}
	doc.Error.Code, doc.Error.Message = cmp.Or(renamed[code], code, orsInternal), err.Error()
	doc.Error.Detail.Next = fault.Of(err).Next
	web.Reply(w, status, doc)
}

func unsupported(http.ResponseWriter, *http.Request) error {
	return fault.New(notSupported, "a session cannot be observed, stepped or reset").Then("use call_tool")
}

// tools returns the tools of a task, or with nil, those that all share.
func (s *server) tools(t *task.Task) []serve.Tool {
	tools := []serve.Tool{submitTool()}
	if s.Interactive {
		tools = append(tools, slices.DeleteFunc(s.Tools(t), func(tool serve.Tool) bool { return tool.Name == serve.Submit && (t == nil || !t.JudgesAnswer()) })...)
	}
	return tools
}

func (s *server) describe(w http.ResponseWriter, _ *http.Request) error {
	web.Reply(w, http.StatusOK, struct {
		Profile     string          `json:"ors_profile_version"`
		Kernel      string          `json:"kernel_version"`
		Substrate   string          `json:"substrate_profile"`
		EnvID       string          `json:"env_id"`
		Runner      string          `json:"runner_profile"`
		Submission  string          `json:"submission_version"`
		Interactive bool            `json:"interactive"`
		Tasks       []string        `json:"tasks"`
		Tools       []serve.Tool    `json:"tools"`
		Operations  map[string]bool `json:"operations"`
	}{
		"traaviis.ors-profile.v1", "traaviis.episode-kernel.v1", s.Substrate, s.EnvID, s.runnerProfile(), submissionVersion,
		s.Interactive, s.ids, s.tools(nil),
		map[string]bool{"list_tasks": true, "start": true, "finalize": true, "close": true, "observe": false, "step": false, "reset": false},
	})
	return nil
}

// runnerProfile is what receipts give.
func (s *server) runnerProfile() string {
	if s.Interactive {
		return s.Host.Runner.Name()
	}
	return bundle.SubmissionProfile
}

func (s *server) task(w http.ResponseWriter, r *http.Request) error {
	t, err := s.Task(r.PathValue("id"))
	if err != nil {
		return err
	}
	doc := struct {
		ID          string       `json:"task_id"`
		EnvID       string       `json:"env_id"`
		Substrate   string       `json:"substrate_profile"`
		Termination canon.Value  `json:"termination"`
		Required    []string     `json:"required_signals"`
		Prompt      string       `json:"prompt"`
		Schema      canon.Value  `json:"submission_schema"`
		Name        string       `json:"name,omitzero"`
		Tools       []serve.Tool `json:"tools,omitempty"`
	}{ID: t.ID, EnvID: s.EnvID, Substrate: s.Substrate, Required: slices.Sorted(slices.Values(t.Scoring.Required)), Schema: submitTool().Schema}
	if doc.Termination = s.Termination[t.ID]; doc.Termination.IsNull() {
		doc.Termination = canon.Object().With("mode", canon.String("one_shot"))
	}
	if s.Interactive {
		doc.Required = slices.Sorted(maps.Keys(t.Scoring.Weights))
	}
	doc.Prompt = fmt.Sprintf("%s\n\nRequired signals: %s.\nGET %s/tasks/%s/subject gives the files, as a tar archive.\n"+
		"A session takes one submission. Call %s with:\n%s\n",
		serve.Brief(t), strings.Join(doc.Required, ", "), prefix, t.ID, serve.SubmitCandidate, example)
	if s.Interactive {
		doc.Name, doc.Tools = t.Name, s.tools(t)
		doc.Prompt += "Or work in the session's workspace with the other tools, and leave the patch out.\n"
	}
	if t.JudgesAnswer() {
		doc.Prompt = s.Prompt(t)
	}
	web.Reply(w, http.StatusOK, doc)
	return nil
}
