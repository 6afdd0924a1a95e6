package price

import (
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
)

// Invalid means that the file that --prices names is written wrongly.
const Invalid fault.Code = "PRICES_INVALID"

// maxRate, a dollar for each token, is beyond any real price.
const maxRate = 1e6

// Parse reads data, the contents of the TOML file called name.
func Parse(name string, data []byte) (Table, error) {
	var t Table
	if err := tomlfile.Decode(name, data, &t); err != nil {
		if fault.CodeOf(err) == tomlfile.UnknownKey {
			return Table{}, fault.New(tomlfile.UnknownKey, "%w", err).
				Then(`write [models."NAME"], with the quotes, and under it input, cache_read, cache_write and output`)
		}
		return Table{}, err
	}
	if len(t.Models) == 0 {
		return Table{}, fault.New(Invalid, "%s prices no model", name).Then(`add [models."NAME"] with input and output, in dollars for a million tokens`)
	}
	for _, model := range slices.Sorted(maps.Keys(t.Models)) {
		r := t.Models[model]
		if r.Input == nil || r.Output == nil {
			return Table{}, fault.New(Invalid, "%s: [models.%q] needs both input and output", name, model).
				Then("give each in dollars for a million tokens; a free model has 0")
		}
		rates := []*float64{r.Input, r.CacheRead, r.CacheWrite, r.CacheWrite1h, r.Output}
		for _, fee := range r.Tools {
			rates = append(rates, &fee)
		}
		for _, rate := range rates {
			if rate != nil && !(*rate >= 0 && *rate <= maxRate) { // this form refuses nan too
				return Table{}, fault.New(Invalid, "%s: [models.%q] has the price %v", name, model, *rate).
					Then("give dollars for a million tokens, from 0 to %d", int(maxRate))
			}
		}
	}
	return t, nil
}
