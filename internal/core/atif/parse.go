package atif

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/fault"
)

// Refusals.
const (
	// Invalid means that a transcript is not valid ATIF.
	Invalid fault.Code = "TRANSCRIPT_INVALID"
	// UnknownVersion means that a transcript has a version of ATIF that trvs does not read.
	UnknownVersion fault.Code = "TRANSCRIPT_VERSION_UNKNOWN"
)

// Limits of a transcript.
const (
	MaxBytes = 128 << 20
	// MaxSteps limits the steps that are kept of a transcript.
	MaxSteps = 100_000
	maxDepth = 16 // subagents within subagents
	// maxObjects keeps a file of empty objects from taking a hundred times its size in memory.
	maxObjects = 4_000_000
)

// Parse reads and checks a document of version 1.0 to 1.8. Unknown fields are dropped.
func Parse(data []byte) (*Trajectory, error) {
	if len(data) > MaxBytes || bytes.Count(data, []byte("{")) > maxObjects {
		return nil, fault.New(Invalid, "the transcript is over the limit of %d MiB or %d objects", MaxBytes>>20, maxObjects).
			Then("split it with continued_trajectory_ref")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var head struct {
		Version string `json:"schema_version"`
	}
	var t Trajectory
	err := json.Unmarshal(data, &head)
	if err == nil && !knownVersion(head.Version) {
		return nil, fault.New(UnknownVersion, "the transcript's schema_version is %.40q", head.Version).Then("write ATIF-v1.0 to %s", Version)
	}
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err == nil {
		err = t.check(0)
	}
	if err != nil {
		return nil, fault.New(Invalid, "the transcript is not ATIF: %w", err).Then("correct the program that wrote it")
	}
	tame(reflect.ValueOf(&t).Elem())
	return &t, nil
}

func knownVersion(v string) bool {
	minor, ok := strings.CutPrefix(v, "ATIF-v1.")
	return ok && len(minor) == 1 && minor >= "0" && minor <= "8"
}

func (t *Trajectory) check(depth int) error {
	switch {
	case depth > maxDepth:
		return fmt.Errorf("subagents nest more than %d deep", maxDepth)
	case t.Agent.Name == "" || t.Agent.Version == "":
		return errors.New("agent needs a name and a version")
	case t.SessionID == "" && depth == 0 && t.SchemaVersion <= "ATIF-v1.6":
		return errors.New("session_id is required up to version 1.6")
	case len(t.Steps) == 0 || len(t.Steps) > MaxSteps:
		return fmt.Errorf("there must be 1 to %d steps", MaxSteps)
	}
	for i := range t.Steps {
		if err := t.Steps[i].check(i + 1); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	for i := range t.Subagents {
		if err := t.Subagents[i].check(depth + 1); err != nil {
			return fmt.Errorf("subagent %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *Step) check(id int) error {
	switch {
	case s.StepID != id:
		return fmt.Errorf("its step_id is %d; ids count from 1 with no gap", s.StepID)
	case s.Source != FromSystem && s.Source != FromUser && s.Source != FromAgent:
		return fmt.Errorf("its source is %.40q, not system, user or agent", s.Source)
	case s.Source != FromAgent && (s.ModelName != "" || s.ReasoningContent != "" || len(s.ToolCalls) > 0 || s.Metrics != nil):
		return errors.New("only an agent's step has a model, reasoning, tool calls or metrics")
	case s.Timestamp != "" && !isTime(s.Timestamp):
		return fmt.Errorf("its timestamp %.40q is not ISO 8601", s.Timestamp)
	}
	calls := map[string]bool{"": true}
	for _, c := range s.ToolCalls {
		if c.ToolCallID == "" || c.FunctionName == "" || c.Arguments.Kind() != '{' {
			return errors.New("a tool call needs tool_call_id, function_name and an object of arguments")
		}
		calls[c.ToolCallID] = true
	}
	if s.Observation != nil {
		for _, r := range s.Observation.Results {
			if !calls[r.SourceCallID] {
				return fmt.Errorf("a result answers %.80q, which is no call of this step", r.SourceCallID)
			}
		}
	}
	return nil
}

func isTime(s string) bool {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", time.DateOnly} {
		if _, err := time.Parse(layout, strings.Replace(s, " ", "T", 1)); err == nil {
			return true
		}
	}
	return false
}
