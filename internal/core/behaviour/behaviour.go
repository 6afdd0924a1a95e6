// Package behaviour says what an assistant is offered, what is expected of it,
// and whether what it did meets that.
//
// The JSON of [Context], [Tool] and [Expect] is part of a task's id.
package behaviour

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
)

// Context is what the user for whom the agent acts may do.
type Context struct {
	// Scopes are the scopes of the user for whom the assistant acts.
	Scopes []string `toml:"scopes"       json:"scopes,omitempty"`
	// Capabilities are what that user may do.
	Capabilities []string `toml:"capabilities" json:"capabilities,omitempty"`
}

// Tool is something that an agent can call.
type Tool struct {
	Description string      `json:"description,omitzero"`
	Schema      canon.Value `json:"schema"`
	// Run is empty for a tool that is the application's own, or is always held.
	Run     []string      `json:"run,omitempty"`
	Files   digest.Digest `json:"files,omitzero"` // a changeset that only Run sees
	Timeout float64       `json:"timeout_seconds"`
	Online  bool          `json:"online,omitzero"`
	// Internet narrows Online to a network of the tool's own.
	Internet bool `json:"internet,omitzero"`
	// The tool is offered only where the task has each of these that is set.
	Scope      string `json:"scope,omitzero"`
	Capability string `json:"capability,omitzero"`
	Need       string `json:"need,omitzero"`
	// Confirm says that a call waits for a person, and so is held.
	Confirm bool `json:"confirm,omitzero"`
}

// Served reports whether trvs itself can answer a call.
func (t Tool) Served() bool { return len(t.Run) > 0 || t.Confirm }

// Validator returns what checks a call's arguments against the tool's schema. It fetches nothing.
func (t Tool) Validator() (func(arguments canon.Value) error, error) {
	if kind, _ := t.Schema.Field("type").Text(); kind != "object" {
		return nil, fmt.Errorf(`its type must be "object"`)
	}
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(t.Schema.Bytes()); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return func(arguments canon.Value) error {
		var instance any
		if err := json.Unmarshal(arguments.Bytes(), &instance); err != nil {
			return err
		}
		return resolved.Validate(instance)
	}, nil
}

// Offer is a task's tools, with what decides which of them the agent gets.
// Nothing of the machine is in it: a need that fails blocks the task, and never narrows the offer.
type Offer struct {
	Context
	Tools map[string]Tool
	Needs []string
}

// Withheld says why a tool is not offered, or returns "" if it is.
func (o Offer) Withheld(name string) string {
	switch t, declared := o.Tools[name]; {
	case !declared:
		return "the task declares no such tool"
	case t.Scope != "" && !slices.Contains(o.Scopes, t.Scope):
		return fmt.Sprintf("the context lacks the scope %q", t.Scope)
	case t.Capability != "" && !slices.Contains(o.Capabilities, t.Capability):
		return fmt.Sprintf("the context lacks the capability %q", t.Capability)
	case t.Need != "" && !slices.Contains(o.Needs, t.Need):
		return fmt.Sprintf("the task does not declare the need %q", t.Need)
	}
	return ""
}

// Own returns those of the offered tools that only the application itself can provide.
func (o Offer) Own() []string {
	return slices.DeleteFunc(o.Offered(), func(name string) bool { return o.Tools[name].Served() })
}

// Offered returns the sorted names of the tools that the agent gets.
func (o Offer) Offered() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Tools)), func(name string) bool { return o.Withheld(name) != "" })
}
