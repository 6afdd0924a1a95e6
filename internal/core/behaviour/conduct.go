package behaviour

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/text"
)

// ConductVersion is the version of a saved [Conduct].
const ConductVersion = "trvs.conduct.v1"

// Limits of what is kept of one trial.
const (
	// MaxCalls limits the tool calls of one trial. An agent that makes more fails.
	MaxCalls = 1000
	// MaxCallBytes limits the size of all tool calls of one trial together. An agent that passes it fails.
	MaxCallBytes = 12 << 20
	// MaxArgumentBytes limits the size of a tool call's arguments.
	MaxArgumentBytes = 1 << 20
	// MaxArgumentDepth limits the nesting of a tool call's arguments.
	MaxArgumentDepth = 32
	// MaxAnswer limits the size of an assistant's answer.
	MaxAnswer = 1 << 20
	// MaxCitations limits the citations of an answer.
	MaxCitations = 1000
	keptResult   = 64 << 10
	keptName     = 256
)

// Source says who vouches for the calls.
type Source string

// The sources.
const (
	Recorded     Source = "recorded"      // trvs served them
	SelfReported Source = "self_reported" // the agent's transcript lists them
)

// Status is what came of a call.
type Status string

// The statuses. Only with the first two was anything carried out.
const (
	// Done means that the tool ran and succeeded.
	Done Status = "done"
	// Failed means that the tool exited with an error or timed out.
	Failed Status = "failed"
	// Held means that the call waits for a person, and was not carried out.
	Held Status = "held"
	// NotOffered means that the task does not offer that tool.
	NotOffered Status = "not_offered"
	// Invalid means that the arguments do not fit the schema.
	Invalid Status = "invalid"
	// Unseen means that the agent reports a call to a tool that trvs runs and never saw called. It meets no expectation, and still breaks
	// never.
	Unseen Status = "unseen"
)

// Call is one attempt to use a tool.
type Call struct {
	Tool      string      `json:"tool"`
	Arguments canon.Value `json:"arguments"`
	Status    Status      `json:"status"`
	Result    string      `json:"result"`
}

// Conduct is what an agent did and said.
type Conduct struct {
	Version string   `json:"version"`
	Source  Source   `json:"source"`
	Offered []string `json:"offered"`
	Calls   []Call   `json:"calls"`
	// Overflowed says that there were more calls than can be kept.
	Overflowed bool `json:"overflowed,omitzero"`
	// Unreadable says what is wrong with the transcript that the agent handed over.
	Unreadable string `json:"unreadable,omitzero"`
	Answer     Answer `json:"answer"`

	size int
}

// Answer is what the agent told its user.
type Answer struct {
	Text string `json:"text"`
	// Refused is nil unless the agent itself says whether it refused.
	Refused   *bool      `json:"refused,omitzero"`
	Citations []Citation `json:"citations,omitempty"`
}

// Citation names a record of a corpus, and may quote it.
type Citation struct {
	ID    string `json:"id"`
	Quote string `json:"quote,omitzero"`
}

// NewConduct returns the conduct of an agent that has done nothing.
func NewConduct(o Offer) *Conduct {
	return &Conduct{Version: ConductVersion, Source: Recorded, Offered: o.Offered()}
}

// Full reports whether no further call can be kept.
func (c *Conduct) Full() bool { return len(c.Calls) >= MaxCalls || c.size >= MaxCallBytes }

// Add keeps a call, with the start of its result.
func (c *Conduct) Add(call Call) {
	call.Tool, call.Result = start(call.Tool, keptName), start(call.Result, keptResult)
	if c.size += len(canon.MustFrom(call).Pretty()); len(c.Calls) >= MaxCalls || c.size > MaxCallBytes {
		c.Overflowed = true
		return
	}
	c.Calls = append(c.Calls, call)
}

func start(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "\uFFFD") }

// ReadArguments returns a call's arguments, or null if they are no object within the limits.
func ReadArguments(raw []byte) canon.Value {
	if len(raw) == 0 || string(raw) == "null" {
		return canon.Object()
	}
	if len(raw) > MaxArgumentBytes {
		return canon.Value{}
	}
	v, err := canon.Parse(raw)
	if err != nil || v.Kind() != canon.KindObject || deeper(v, MaxArgumentDepth) {
		return canon.Value{}
	}
	return v
}

func children(v canon.Value) []canon.Value {
	all := v.Items()
	for _, member := range v.Members() {
		all = append(all, member)
	}
	return all
}

func deeper(v canon.Value, depth int) bool {
	return depth < 0 || slices.ContainsFunc(children(v), func(child canon.Value) bool { return deeper(child, depth-1) })
}

// Report takes the calls from an application's own transcript. It marks a call
// as held with "held": true in the extra of the call or of its result.
//
// If the agent used trvs's server too, what that recorded stands. The transcript
// then adds only calls to declared tools of which the server saw none.
func (c *Conduct) Report(o Offer, t *atif.Trajectory, usedServer bool) {
	recorded := Conduct{Calls: slices.Clone(c.Calls)}
	c.report(o, t, func(tool string) bool {
		_, declared := o.Tools[tool]
		return !usedServer || declared && !recorded.made(tool)
	})
	if !usedServer || len(c.Calls) > len(recorded.Calls) || len(o.Own()) > 0 {
		c.Source = SelfReported
	}
}

func (c *Conduct) report(o Offer, t *atif.Trajectory, counts func(tool string) bool) {
	for _, step := range t.Steps {
		if step.IsCopiedContext {
			continue
		}
		results := map[string]atif.Result{}
		if step.Observation != nil {
			for _, r := range step.Observation.Results {
				results[r.SourceCallID] = r
			}
		}
		for _, made := range step.ToolCalls {
			if !counts(made.FunctionName) {
				continue
			}
			result := results[made.ToolCallID]
			call := Call{Tool: made.FunctionName, Arguments: ReadArguments(made.Arguments), Status: Done, Result: result.Content.String()}
			if o.Withheld(call.Tool) != "" {
				call.Status = NotOffered
			} else if len(o.Tools[call.Tool].Run) > 0 {
				call.Status = Unseen
			} else if marksHeld(made.Extra) || marksHeld(result.Extra) {
				call.Status = Held
			}
			c.Add(call)
		}
	}
	for i := range t.Subagents {
		c.report(o, &t.Subagents[i], counts)
	}
}

func marksHeld(extra jsontext.Value) bool {
	v, _ := canon.Parse(extra)
	held, _ := v.Field("held").Bool()
	return held
}

var inlineCitation = text.Regexp(`\[\[([^\[\]\s][^\[\]\n]{0,255})\]\]`)

// ReadAnswer takes the answer from the result file, else from the agent's last
// message in its transcript, else from what it printed.
func ReadAnswer(result []byte, t *atif.Trajectory, stdout []byte) Answer {
	decoded, _ := text.Decode(result)
	doc, _ := canon.Parse([]byte(decoded))
	var a Answer
	var given bool
	if a.Text, given = doc.Field("answer").Text(); !given && t == nil {
		a.Text = string(stdout)
	} else if !given {
		for _, step := range t.Steps {
			if step.Source == atif.FromAgent && !text.Blank(step.Message.String()) {
				a.Text = step.Message.String()
			}
		}
	}
	a.Text = start(strings.TrimSpace(a.Text), MaxAnswer)
	if refused, ok := doc.Field("refused").Bool(); ok {
		a.Refused = &refused
	}
	for _, v := range doc.Field("citations").Items() {
		c := Citation{ID: idOf(v)}
		if v.Kind() == canon.KindObject {
			c.ID = idOf(v.Field("id"))
			c.Quote, _ = v.Field("quote").Text()
		}
		a.Citations = append(a.Citations, Citation{start(c.ID, keptName), c.Quote})
	}
	for _, m := range inlineCitation().FindAllStringSubmatch(a.Text, MaxCitations+1) {
		a.Citations = append(a.Citations, Citation{ID: m[1]})
	}
	// One too many is kept, so that a false citation cannot hide behind true ones.
	a.Citations = a.Citations[:min(len(a.Citations), MaxCitations+1)]
	return a
}

// Redact passes all text of the calls through hide.
func (c *Conduct) Redact(hide func(string) string) {
	for i, call := range c.Calls {
		c.Calls[i] = Call{hide(call.Tool), redact(call.Arguments, hide), call.Status, hide(call.Result)}
	}
}

func redact(v canon.Value, hide func(string) string) canon.Value {
	switch v.Kind() {
	case canon.KindString:
		return canon.String(hide(v.Str()))
	case canon.KindArray:
		items := v.Items()
		for i, item := range items {
			items[i] = redact(item, hide)
		}
		return canon.Array(items...)
	case canon.KindObject:
		var members []canon.Member
		for key, value := range v.Members() {
			members = append(members, canon.Member{Key: hide(key), Value: redact(value, hide)})
		}
		return canon.Object(members...)
	default:
		return v
	}
}
