package plan

import (
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/schema"
)

// Refusals.
const (
	// UnknownVersion means that an evaluator plan has a version other than 0.2, 0.3 or 0.4.
	UnknownVersion fault.Code = "PLAN_VERSION"
	// BadSchema means that an IDKMesh document does not fit its schema.
	BadSchema fault.Code = "SCHEMA"
)

// Decode checks doc, which is a what, against its schema and fills into.
func Decode(what string, doc canon.Value, fits schema.Schema, into any) error {
	if err := fits.Check(doc); err != nil {
		return fault.New(BadSchema, "not a valid %s: %w", what, err).Then("correct that field")
	}
	return doc.Decode(into)
}

// Binding names one version of a WorkUnit at one revision. Whole numbers are
// floats here and below, since these documents may write 1 as 1.0.
type Binding struct {
	ID       string        `json:"work_unit_id"`
	Version  float64       `json:"work_unit_version"`
	Digest   digest.Digest `json:"work_unit_digest"`
	Revision string        `json:"source_revision"`
}

// Evaluator is an EvaluatorPlan.
type Evaluator struct {
	Digest     digest.Digest `json:"-"`
	Version    Version       `json:"schema_version"`
	ID         string        `json:"id"`
	Binding    Binding       `json:"binding"`
	Visibility string        `json:"visibility"`
	Mode       string        `json:"execution_mode"`
	Verifier   Verifier      `json:"verifier"`
	Validators []string      `json:"required_validator_ids"`
	Artifact   string        `json:"candidate_artifact_id"`
	Backend    struct {
		Type              string   `json:"type"`
		MaxPatch          float64  `json:"max_candidate_bytes"`
		MaxLog            float64  `json:"max_log_bytes"`
		LogTypes          []string `json:"required_log_types"`
		AddedText         []string `json:"required_added_text"`
		AddedSubstrings   []string `json:"required_added_substrings"`
		RemovedSubstrings []string `json:"required_removed_substrings"`
	} `json:"backend"`
}

// Verifier is who a plan is for.
type Verifier struct {
	ID             string `json:"id"`
	Type           string `json:"type"`
	Adapter        string `json:"adapter"`
	AdapterVersion string `json:"adapter_version"`
}

// Rules returns what the plan asks of a patch's lines.
func (p *Evaluator) Rules() Rules {
	return Rules{p.Version, slices.Concat(p.Backend.AddedText, p.Backend.AddedSubstrings), p.Backend.RemovedSubstrings}
}

// Read checks a plan against the schema of the version that it declares.
func Read(doc canon.Value) (*Evaluator, error) {
	if declared, _ := doc.Field("schema_version").Text(); !slices.Contains([]Version{WholeLines, Substrings, Transitions}, Version(declared)) {
		return nil, fault.New(UnknownVersion, "unsupported EvaluatorPlan schema_version %.40s", doc.Field("schema_version")).
			Then(`write the plan as version "0.2", "0.3" or "0.4"`)
	}
	p := &Evaluator{Digest: doc.Digest()}
	return p, Decode("EvaluatorPlan", doc, schema.EvaluatorPlan, p)
}

// WorkUnit is what is read of the document that states a task.
type WorkUnit struct {
	Digest      digest.Digest `json:"-"`
	ID          string        `json:"id"`
	Version     float64       `json:"version"`
	Constraints Scope         `json:"constraints"`
	Permissions Scope         `json:"permissions"`
	Validators  []struct {
		ID       string `json:"id"`
		Required bool   `json:"required"`
	} `json:"validators"`
	Provenance struct {
		Revision *string `json:"source_revision"`
	} `json:"provenance"`
}

// ReadWorkUnit checks a WorkUnit against its schema.
func ReadWorkUnit(doc canon.Value) (*WorkUnit, error) {
	w := &WorkUnit{Digest: doc.Digest()}
	return w, Decode("WorkUnit", doc, schema.WorkUnit, w)
}

// Scope returns where the task's patch may write.
func (w *WorkUnit) Scope() Scope {
	return Scope{w.Constraints.Allowed, w.Constraints.Forbidden, w.Permissions.Writable}
}

// Required returns the ids of the required validators.
func (w *WorkUnit) Required() (ids []string) {
	for _, v := range w.Validators {
		if v.Required {
			ids = append(ids, v.ID)
		}
	}
	return ids
}

// At returns the binding to w at a revision.
func (w *WorkUnit) At(revision string) Binding { return Binding{w.ID, w.Version, w.Digest, revision} }
