// Package price turns the use of models into dollars.
//
// A price comes first from the user's file, then from the provider's own figure
// in its replies, and last from a built-in list. What has no price costs null,
// never 0, and is named. So is a tier of service, or a tool of the provider's, that has none.
package price

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Source says where a price came from.
type Source string

// The sources, in order of precedence.
const (
	FromFile     Source = "file"
	FromProvider Source = "provider"
	BuiltIn      Source = "built-in"
)

// Rates are dollars for a million tokens. Nil is unknown.
type Rates struct {
	// Input is the dollars for a million tokens of input. It is required.
	Input *float64 `toml:"input" json:"input"`
	// CacheRead is the dollars for a million tokens that are read from the cache.
	CacheRead *float64 `toml:"cache_read" json:"cache_read"`
	// CacheWrite is the dollars for a million tokens that are written to the cache.
	CacheWrite *float64 `toml:"cache_write" json:"cache_write"`
	// CacheWrite1h is the same for writes that are kept for an hour, if they differ.
	CacheWrite1h *float64 `toml:"cache_write_1h" json:"cache_write_1h,omitzero"`
	// Output is the dollars for a million tokens of output. It is required.
	Output *float64 `toml:"output" json:"output"`
	// Tools gives the dollars for one use of a tool that the provider runs, such as web_search.
	Tools map[string]float64 `toml:"tools" json:"tools,omitempty"`
}

// Table holds the prices that go before the built-in ones. Its zero value has none. It can be saved as JSON.
type Table struct {
	// Models holds the user's own prices, by the model's name in replies, with or without its date, or in requests.
	Models map[string]Rates `toml:"models" json:"models,omitempty"`
	// Pinned are built-in prices as an earlier command had them. See [Table.Pin].
	Pinned map[string]Rates `json:"pinned,omitempty" toml:"-"`
	// NoBuiltIn leaves out the built-in prices that are not pinned.
	NoBuiltIn bool `json:"-" toml:"-"`
}

// Bill is what some usage cost.
type Bill struct {
	// Dollars is null if any part is unknown. KnownDollars is the sum of the other parts.
	Dollars      *float64    `json:"dollars"`
	KnownDollars float64     `json:"known_dollars"`
	Models       []ModelCost `json:"models"`
	// Estimated says that the dollars include an [Estimate].
	Estimated bool `json:"estimated,omitzero"`
	// Unknown says what could not be priced, as in "my-model has no price".
	Unknown []string `json:"unknown,omitempty"`
}

// ModelCost is one model's usage, with its cost and the prices that gave it.
type ModelCost struct {
	ModelUsage
	Dollars *float64 `json:"dollars"`
	Source  Source   `json:"price_source,omitzero"`
	Rates   *Rates   `json:"prices,omitzero"`

	known float64 // the part that has a price
}

// Bill prices usage, which is nil if nothing was counted.
func (t Table) Bill(u *Usage) Bill {
	if u == nil {
		return Bill{Unknown: []string{"no tokens were counted"}}
	}
	var b Bill
	unsplit := u.InputTokens + u.OutputTokens
	for _, m := range u.Models {
		cost, unknown := t.cost(m)
		b.Models = append(b.Models, cost)
		unsplit -= m.Input + m.CacheRead + m.CacheWrite + m.Output
		b.KnownDollars, b.Estimated = round(b.KnownDollars+cost.known), b.Estimated || m.CutOff.Replies > 0
		if cost.Dollars == nil && !slices.Contains(b.Unknown, unknown) {
			b.Unknown = append(b.Unknown, unknown)
		}
	}
	if unsplit > 0 || len(u.Models) == 0 {
		b.Unknown = append(b.Unknown, "tokens were not recorded by model")
	}
	if len(b.Unknown) == 0 {
		b.Dollars = new(b.KnownDollars)
	}
	return b
}

// Covers reports whether a model's replies will have a price at a provider, which may be "".
func (t Table) Covers(provider, model string) bool {
	_, _, listed := t.rates(ModelUsage{Provider: provider, Model: model})
	return listed || provider == "openrouter" || provider == "xai" // these give their own figure
}

func (t Table) rates(m ModelUsage) (Rates, Source, bool) {
	for _, name := range []string{m.Model, Undated(m.Model)} {
		if r, ok := t.Models[name]; ok {
			return r, FromFile, true
		}
	}
	// The name in the request may be a deployment's or an alias. It does not price another known model.
	if r, ok := t.Models[m.Requested]; ok && m.Requested != "" && !Distinct(m.Requested, m.Model) {
		return r, FromFile, true
	}
	if r, ok := t.Pinned[m.pin()]; ok || t.NoBuiltIn {
		return r, BuiltIn, ok
	}
	r, ok := builtIn(m.Provider, m.Model)
	if m.Tier == LongContext {
		r = r.forLongContext()
	}
	return r, BuiltIn, ok && (m.Tier == "" || m.Tier == LongContext)
}

func (m ModelUsage) pin() string { return strings.TrimSpace(m.Provider + " " + m.Model + " " + m.Tier) }

// Pin returns t with the built-in prices of u's models written in. Saved with a
// run, it gives the same dollars after the built-in list has changed.
func (t Table) Pin(u *Usage) Table {
	pinned := map[string]Rates{}
	for name, r := range t.Pinned {
		pinned[name] = r
	}
	for _, m := range t.Bill(u).Models {
		if m.Source == BuiltIn {
			pinned[m.pin()] = *m.Rates
		}
	}
	return Table{Models: t.Models, Pinned: pinned}
}

// cost prices one model, or says why it cannot.
func (t Table) cost(m ModelUsage) (c ModelCost, unknown string) {
	c.ModelUsage = m
	name := m.Model
	if name == "" {
		name = "a model with no name"
	}
	r, source, ok := t.rates(m)
	switch {
	case m.ProviderDollars != nil && (source != FromFile || m.Uncounted > 0):
		c.known = round(*m.ProviderDollars + m.CutOff.Dollars)
		c.Dollars, c.Source = new(c.known), FromProvider
		return c, ""
	case !ok && m.Tier != "":
		return c, name + " has no price for the " + m.Tier + " tier"
	case !ok:
		return c, name + " has no price"
	}
	c.Source, c.Rates = source, &r
	if m.Uncounted > 0 {
		unknown = name + " gave replies with no token counts"
	}
	if r.CacheWrite1h == nil {
		m.CacheWrite1h = 0
	}
	sum := 0.0
	for _, part := range []struct {
		key    string
		tokens int64
		rate   *float64
	}{
		{"input", m.Input + m.CutOff.Input, r.Input}, {"cache_read", m.CacheRead + m.CutOff.CacheRead, r.CacheRead}, {"output", m.Output + m.CutOff.Output, r.Output},
		{"cache_write", m.CacheWrite - m.CacheWrite1h, r.CacheWrite}, {"cache_write_1h", m.CacheWrite1h, r.CacheWrite1h},
	} {
		if part.tokens == 0 {
			continue
		}
		if part.rate == nil {
			unknown = cmp.Or(unknown, name+" has no price for "+part.key)
			continue
		}
		sum += float64(float64(part.tokens) * *part.rate) // converted, so that no machine fuses the two operations
	}
	c.known = round(sum / 1e6)
	for _, tool := range slices.Sorted(maps.Keys(m.Tools)) {
		if fee, ok := r.Tools[tool]; ok {
			c.known = round(c.known + float64(float64(m.Tools[tool])*fee))
		} else if slices.Contains(toolsWithFees, tool) {
			unknown = cmp.Or(unknown, name+" has no price for "+tool)
		}
	}
	if unknown == "" {
		c.Dollars = new(c.known)
	}
	return c, unknown
}

// Dollars writes an amount for people: in cents from a dollar up, and with three figures below that.
func Dollars(amount float64) string {
	if amount >= 1 || amount <= 0 {
		return fmt.Sprintf("$%.2f", amount)
	}
	places := 2 - int(math.Floor(math.Log10(amount)))
	s := fmt.Sprintf("$%.*f", places, amount)
	for ; places > 2 && strings.HasSuffix(s, "0"); places-- {
		s = s[:len(s)-1]
	}
	return s
}

// String gives the dollars, or says why they are unknown.
func (b Bill) String() string {
	switch why := strings.Join(b.Unknown, "; "); {
	case b.Dollars != nil && b.Estimated:
		return "about " + Dollars(*b.Dollars)
	case b.Dollars != nil:
		return Dollars(*b.Dollars)
	case b.KnownDollars > 0:
		return fmt.Sprintf("at least %s (%s)", Dollars(b.KnownDollars), why)
	default:
		return fmt.Sprintf("unknown (%s)", why)
	}
}
