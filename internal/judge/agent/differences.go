package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// trait is one thing that an agent's id covers.
type trait struct {
	what, value string
	// opaque says that the value is a digest, so people are told only whether it is there and the same.
	opaque bool
}

func (d Description) traits() (all []trait) {
	plain := func(what string, words ...string) {
		if value := strings.Join(words, " "); value != "" {
			all = append(all, trait{what, value, false})
		}
	}
	opaque := func(what, value string) {
		if i := slices.IndexFunc(all, func(t trait) bool { return t.what == what }); i >= 0 {
			all[i].value += value
		} else {
			all = append(all, trait{what, value, true})
		}
	}
	files := func(format string, files ...File) {
		for _, f := range files {
			opaque(fmt.Sprintf(format, f.Name), f.Digest.String())
		}
	}
	plain("the description's version", d.Version)
	plain("the preset", d.Preset.Name+string(d.Control))
	plain("the command", d.Argv...)
	files("the file %s", d.Files...)
	if d.ACP {
		opaque("--acp", "on")
	}
	plain("--model", d.Model)
	plain("--effort", d.Effort)
	files("%s laid in the workspace", d.Workspace...)
	for _, path := range d.Without {
		opaque(path+" taken out of the workspace", "out")
	}
	files("the skill %s", d.Skills...)
	files("the MCP server %s", d.MCPServers...)
	if len(d.Args) > 0 {
		plain("--arg", text.Shell(d.Args...))
	}
	if d.TimeoutSeconds != 0 {
		plain("--agent-timeout", d.timeout().String())
	}
	plain("--base-url", d.BaseURL)
	for _, entry := range d.Env {
		name, _, _ := strings.Cut(entry, "=")
		plain("--env "+name, entry)
	}
	plain("--secret", d.Secrets...)
	plain("--allow-host", d.AllowHosts...)
	if !d.Prompt.IsZero() {
		opaque("the text of --prompt", d.Prompt.String())
	}
	return all
}

func traitOf(traits []trait, what string) trait {
	if i := slices.IndexFunc(traits, func(t trait) bool { return t.what == what }); i >= 0 {
		return traits[i]
	}
	return trait{what: what}
}

// voice has the formats in which differences are worded.
type voice struct{ values, first, second, both string }

// Differences says in phrases what changes from d to other. It is empty when their ids are equal.
func (d Description) Differences(other Description) []string {
	return d.differences(other, voice{"%s was %s and is now %s", "it no longer has %s", "it now has %s", "%s has changed"})
}

// Against is [Description.Differences] for the left and the right side of a comparison.
func (d Description) Against(right Description) []string {
	return d.differences(right, voice{"%s is %s on the left and %s on the right", "only the left has %s", "only the right has %s", "%s differs"})
}

func (d Description) differences(other Description, v voice) (out []string) {
	first, second := d.traits(), other.traits()
	for _, what := range traitNames(first, second) {
		switch x, y := traitOf(first, what), traitOf(second, what); {
		case x.value == y.value:
		case !x.opaque && !y.opaque:
			out = append(out, fmt.Sprintf(v.values, what, quote(x.value), quote(y.value)))
		case y.value == "":
			out = append(out, fmt.Sprintf(v.first, what))
		case x.value == "":
			out = append(out, fmt.Sprintf(v.second, what))
		default:
			out = append(out, fmt.Sprintf(v.both, what))
		}
	}
	// A preset's data may depend on the model, and its wiring on the variations.
	if p := d.Preset; p.Name == other.Preset.Name && (p != other.Preset && d.Model == other.Model || out == nil && d.Wiring != other.Wiring) {
		out = append(out, fmt.Sprintf(v.both, "the preset "+p.Name))
	}
	if out == nil && !slices.Equal(d.Argv, other.Argv) {
		out = append(out, fmt.Sprintf(v.values, "the command", quote(text.Shell(d.Argv...)), quote(text.Shell(other.Argv...))))
	}
	return out
}

func traitNames(lists ...[]trait) (names []string) {
	for _, t := range slices.Concat(lists...) {
		if !slices.Contains(names, t.what) {
			names = append(names, t.what)
		}
	}
	return names
}

func quote(value string) string {
	if value == "" {
		return "not given"
	}
	return fmt.Sprintf("%q", value)
}

// controlWords says what the controls that need no input do.
var controlWords = map[Control]string{Noop: "changes nothing", Solution: "applies each task's own solution"}

// Contrast says for each of several agents what it has that not all of them have. That may be "".
func Contrast(agents []Description) []string {
	traits, out := make([][]trait, len(agents)), make([]string, len(agents))
	var programs [][]trait // a control lacks every trait, and must not make them all worth telling
	for i, d := range agents {
		if traits[i] = d.traits(); d.Control == None {
			programs = append(programs, traits[i])
		}
	}
	if programs == nil {
		programs = traits
	}
	for i, d := range agents {
		if out[i] = controlWords[d.Control]; out[i] != "" {
			continue
		}
		var words []string
		for _, t := range traits[i] {
			var values []string
			for _, other := range programs {
				if value := traitOf(other, t.what).value; !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
			kinds := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
			switch {
			case len(values) == 1 && values[0] == t.value:
			case strings.HasPrefix(t.what, "--env "):
				words = append(words, "--env "+t.value)
			case !t.opaque:
				words = append(words, t.what+" "+t.value)
			case len(kinds) > 1:
				words = append(words, fmt.Sprintf("%s (version %d)", t.what, slices.Index(kinds, t.value)+1))
			default:
				words = append(words, t.what)
			}
		}
		out[i] = strings.Join(words, ", ")
	}
	return out
}
