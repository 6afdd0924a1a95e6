package provider

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/trvs/trvs/internal/core/price"
)

// Limits on what is kept of a reply.
const (
	maxEvent = 32 << 20 // a larger event or document passes uncounted
	maxTools = 32
	// MaxTokens limits the tokens that are believed of one trial. A higher count is taken for a mistake, so the sum over the largest run fits
	// an int64.
	MaxTokens = 10_000_000_000
)

// Reply reads one reply with a successful status as it passes: server-sent events, or JSON documents.
type Reply struct {
	// Opaque says that the route is of no known wire, so that whatever it sends is taken for output.
	Opaque bool

	// Progress grows whenever the model produces something. Keep-alives and greetings do not move it.
	Progress int
	// Problem is the first error in the reply.
	Problem *Problem
	Model   string

	output, finished bool // the model has produced something, and has come to its end
	streamed         bool // the reply must say when it has ended
	counted          bool
	counts           counts
	anthropic        anthropicUsage
	tools, stated    map[string]int64 // uses that were seen one by one, and totals
	dollars          *float64
	tier             string

	sniffed, document, overflow bool
	bare                        bool // the stream has turned into a document
	line, data                  []byte
}

// counts are running totals. Input includes the cache, and output includes reasoning.
type counts struct{ input, cacheRead, cacheWrite, cacheWrite1h, output, reasoning int64 }

// Read takes the next bytes.
func (r *Reply) Read(p []byte) {
	if !r.sniffed {
		if p = bytes.TrimLeft(p, " \t\r\n"); len(p) == 0 {
			return
		}
		r.sniffed, r.document = true, p[0] == '{' || p[0] == '['
		r.streamed = !r.document
	}
	if r.document {
		if r.data = r.grow(r.data, p); len(bytes.TrimSpace(p)) > 0 {
			r.Progress++
		}
		return
	}
	for part := range bytes.Lines(p) {
		if r.line = r.grow(r.line, part); part[len(part)-1] == '\n' {
			r.endLine()
		}
	}
}

// End reads what the reply's end left unterminated.
func (r *Reply) End() {
	r.endLine()
	r.dispatch()
}

// Begun reports whether the model has produced anything.
func (r *Reply) Begun() bool { return r.output || r.overflow }

// Finished reports whether the reply has said that the model came to its end.
func (r *Reply) Finished() bool { return r.output && r.finished }

// Whole reports, after the reply's clean end, whether it held a model's whole answer.
func (r *Reply) Whole() bool {
	return r.overflow || r.Finished() || !r.streamed && (r.output || r.counted) || r.Opaque && r.output
}

// Usage returns what the reply used, or nil if nothing shows that it used any. whole says that it was read to its end.
func (r *Reply) Usage(whole bool) *price.ModelUsage {
	c := r.counts
	m := &price.ModelUsage{Model: r.Model, Replies: 1, ProviderDollars: r.dollars}
	switch {
	case r.counted && max(c.input, c.cacheRead, c.cacheWrite, c.output) <= MaxTokens:
		m.Input, m.CacheRead, m.CacheWrite = max(0, c.input-c.cacheRead-c.cacheWrite), c.cacheRead, c.cacheWrite
		m.Output, m.Reasoning, m.CacheWrite1h = c.output, min(c.reasoning, c.output), min(c.cacheWrite1h, c.cacheWrite)
	case whole || r.dollars != nil:
		m.Uncounted = 1
	case !r.output || r.Problem != nil:
		return nil
	}
	if slices.Contains([]string{"priority", "flex", "fast"}, r.tier) {
		m.Tier = r.tier
	}
	if !whole && r.dollars == nil && r.Problem == nil && r.output && (!r.finished || !r.counted) {
		m.CutOff = price.Estimate{Replies: 1, Output: max(0, int64(r.Progress)-m.Output)} // each piece has a token or more
	}
	for _, uses := range []map[string]int64{r.tools, r.stated} {
		for name, n := range uses {
			raise(&m.Tools, name, n)
		}
	}
	return m
}

func (r *Reply) grow(buf, more []byte) []byte {
	if len(buf)+len(more) > maxEvent {
		r.overflow = true
		return buf
	}
	return append(buf, more...)
}

func (r *Reply) endLine() {
	switch rest, ok := bytes.CutPrefix(r.line, []byte("data:")); {
	case r.bare:
		r.data = r.grow(r.data, r.line)
	case ok:
		r.data = r.grow(r.data, rest)
	case len(bytes.TrimSpace(r.line)) == 0:
		r.dispatch()
	case r.line[0] == '{': // a document after a comment that kept the connection alive
		r.bare, r.streamed, r.data = true, r.output, r.grow(r.data, r.line)
	case r.Opaque && r.line[0] != ':' && !bytes.HasPrefix(r.line, []byte("event:")):
		r.progress()
	}
	r.line = r.line[:0]
}

func (r *Reply) dispatch() {
	data := bytes.TrimSpace(r.data)
	r.data = r.data[:0]
	if string(data) == "[DONE]" {
		r.finished = true
		return
	}
	for values := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		if values.Decode(&value) != nil {
			return
		}
		events := []json.RawMessage{value}
		if value[0] == '[' {
			events = nil
			decode(value, &events)
		}
		for _, event := range events {
			r.event(event)
		}
	}
}

func (r *Reply) event(event []byte) {
	for _, provider := range all {
		if provider.read != nil {
			provider.read(event, r)
		}
	}
	if r.Opaque && r.Problem == nil && !isEmpty(event) {
		var e struct{ Type string }
		if decode(event, &e); !slices.Contains([]string{"ping", "keepalive", "message_start", "response.created", "response.in_progress"}, e.Type) {
			r.progress()
		}
	}
}

func (r *Reply) progress() { r.output, r.Progress = true, r.Progress+1 }

func (r *Reply) finish() {
	r.progress()
	r.finished = true
}

func (r *Reply) fail(p Problem) {
	if r.Problem == nil {
		r.Problem = &p
	}
}

func (r *Reply) name(model string) {
	if model != "" {
		r.Model = model
	}
}

func (r *Reply) count(c counts) {
	was := r.counts
	r.counts = counts{
		max(was.input, c.input), max(was.cacheRead, c.cacheRead), max(was.cacheWrite, c.cacheWrite),
		max(was.cacheWrite1h, c.cacheWrite1h), max(was.output, c.output), max(was.reasoning, c.reasoning),
	}
	r.counted = r.counts != counts{}
}

// ran notes one use of a tool that the provider ran, and ranAtLeast a total.
func (r *Reply) ran(tool string)                 { raise(&r.tools, tool, r.tools[tool]+1) }
func (r *Reply) ranAtLeast(tool string, n int64) { raise(&r.stated, tool, n) }

func raise(uses *map[string]int64, tool string, n int64) {
	if n <= (*uses)[tool] || n > MaxTokens || len(tool) > 64 || len(*uses) >= maxTools && (*uses)[tool] == 0 {
		return
	}
	if *uses == nil {
		*uses = map[string]int64{}
	}
	(*uses)[tool] = n
}

// decode fills in what fits. Unlike the stricter library that reads our own
// documents, it goes on past a field to which another provider gives another type.
func decode(data []byte, into any) { _ = json.Unmarshal(data, into) }

func isEmpty(value []byte) bool {
	return slices.Contains([]string{"", "null", `""`, "[]", "{}", "false"}, string(value))
}

func isError(value []byte) bool { return !isEmpty(value) && (value[0] == '{' || value[0] == '"') }
