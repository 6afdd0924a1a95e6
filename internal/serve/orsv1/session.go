package orsv1

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/web"
)

const (
	submissionVersion = "traaviis.remote-submission.v1"
	example           = `{"submission_version": "` + submissionVersion + `",
 "finding": {"summary": "…", "citations": [{"path": "a/file", "start_line": 1, "end_line": 1, "quote": "the whole text of those lines"}]},
 "patch": "a diff as git writes it, or null"}`
)

// Refusals of a submission, in the order of their checks.
const (
	// malformed means that a submission is not a JSON object of the expected form.
	malformed fault.Code = "ORS_SUBMISSION_MALFORMED"
	// wrongVersion means that a submission has an unknown submission_version.
	wrongVersion fault.Code = "ORS_SUBMISSION_VERSION"
	// extraField means that a submission has a member other than submission_version, finding and patch.
	extraField fault.Code = "ORS_SUBMISSION_FIELD"
	// wrongType means that a submission's finding or patch has the wrong type.
	wrongType fault.Code = "ORS_SUBMISSION_TYPE"
)

var submitTool = sync.OnceValue(func() serve.Tool {
	return serve.Tool{
		Name: serve.SubmitCandidate, Description: "Hand in a finding and a patch, which ends the session, and get the reward.",
		Schema: serve.Schema(`"submission_version": {"const": "`+submissionVersion+`"}, "finding": {"type": ["object", "null"]}, "patch": {"type": ["string", "null"]}`,
			"submission_version", "finding", "patch"),
	}
})

func readSubmission(doc canon.Value) (sub serve.Submission, err error) {
	if doc.Kind() != canon.KindObject {
		return sub, fault.New(malformed, "arguments must be an object").Then("send %s", example)
	}
	if version, _ := doc.Field("submission_version").Text(); version != submissionVersion {
		return sub, fault.New(wrongVersion, "the submission_version is not %s", submissionVersion).Then("send that version")
	}
	for key := range doc.Members() {
		if !slices.Contains([]string{"submission_version", "finding", "patch"}, key) {
			return sub, fault.New(extraField, "a submission cannot have %.100q", key).Then("send only submission_version, finding and patch")
		}
	}
	finding, diff := doc.Field("finding"), doc.Field("patch")
	if !finding.IsNull() && finding.Kind() != canon.KindObject || !diff.IsNull() && diff.Kind() != canon.KindString {
		return sub, fault.New(wrongType, "finding must be an object or null, and patch a string or null").Then("send %s", example)
	}
	if sub.Patch, _ = diff.Text(); !finding.IsNull() {
		sub.Result = canon.Object().With("finding", finding)
	}
	return sub, nil
}

func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	body, err := web.Body(r)
	if err != nil {
		return err
	}
	id, _ := body.Field("task_id").Text()
	if id == "" {
		return fault.New(web.BadRequest, "the body has no task_id").Then("send one of those that %s/tasks lists", prefix)
	}
	e, err := s.Start(r.Context(), id)
	if err != nil {
		return err
	}
	web.Reply(w, http.StatusCreated, struct {
		ID       string `json:"session_id"`
		TaskID   string `json:"task_id"`
		Finished bool   `json:"finished"`
		Tool     string `json:"tool"`
	}{e.ID, e.Task.ID, false, serve.SubmitCandidate})
	return nil
}

func (s *server) call(w http.ResponseWriter, r *http.Request) error {
	body, err := web.Body(r)
	if err != nil {
		return err
	}
	tool, _ := body.Field("tool").Text()
	if tool != serve.SubmitCandidate && !s.Interactive {
		return fault.New(serve.UnknownTool, "there is no tool %.100q", tool).Then("call %s", serve.SubmitCandidate)
	}
	e, err := s.Episode(r.PathValue("id"))
	if err != nil {
		return err
	}
	arguments, key := body.Field("arguments"), strings.TrimSpace(r.Header.Get("Idempotency-Key"))
	var reply serve.Reply
	if tool == serve.SubmitCandidate {
		reply.Result, err = e.Submit(r.Context(), key, func() (serve.Submission, error) { return readSubmission(arguments) })
	} else {
		reply, err = e.Call(r.Context(), tool, arguments)
	}
	if fault.CodeOf(err) == serve.Scoring && key != "" {
		return fault.New(otherKey, "the session is being scored under another Idempotency-Key").Then("repeat that request to get its reply")
	} else if err != nil {
		return err
	}
	web.Reply(w, http.StatusOK, outputOf(e, reply))
	return nil
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type output struct {
	Blocks   []block  `json:"blocks"`
	Reward   *float64 `json:"reward"`
	Finished bool     `json:"finished"`
	Metadata struct {
		TaskID    string          `json:"task_id"`
		EpisodeID string          `json:"episode_id,omitzero"`
		Status    reward.Status   `json:"status,omitzero"`
		Validity  reward.Validity `json:"validity,omitzero"`
		Member    string          `json:"evidence_member,omitzero"`
		Failed    bool            `json:"failed,omitzero"`
	} `json:"metadata"`
}

func outputOf(e *serve.Episode, reply serve.Reply) (o output) {
	m := &o.Metadata
	m.TaskID, m.Failed = e.Task.ID, reply.Failed
	if r := reply.Result; r != nil {
		reply.Text, o.Reward, o.Finished = r.String(), r.Reward, true
		m.EpisodeID, m.Member, m.Status, m.Validity = r.EpisodeID, r.EpisodeID, r.Status, r.Validity
	}
	o.Blocks = []block{{"text", reply.Text}}
	return o
}

func (s *server) close(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if e, err := s.Episode(id); err == nil && e.Close(r.Context()) != nil {
		return fault.New(scoringNow, "the session is being scored").Then("close it after the reply")
	}
	web.Reply(w, http.StatusOK, canon.Object().With("session_id", canon.String(id)).With("closed", canon.Bool(true)))
	return nil
}
