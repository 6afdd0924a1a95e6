package task

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// SignalExpect is the signal of [expect].
const SignalExpect = "expect"

// MaxTools limits the tools of one task.
const MaxTools = 512

const defaultToolTimeout = time.Minute

// ToolKeys is a [tools.NAME] table as it is written.
type ToolKeys struct {
	// Description is what the model reads about the tool.
	Description string `toml:"description"`
	// Schema is a JSON Schema for the arguments, as a table or as JSON in quotes. The default is any object.
	Schema any `toml:"schema"`
	// Run is the command. It reads the arguments as JSON on stdin, and prints the result. Leave it out for a tool that the agent's own
	// application runs.
	Run any `toml:"run"`
	// Files is the path of a folder that is laid over the tool's workspace. The agent does not see it.
	Files string `toml:"files"`
	// Timeout is the time that one call may take. The default is "1m".
	Timeout any `toml:"timeout"`
	// Network is "disabled" (the default), "internet" or "unrestricted".
	Network string `toml:"network"`
	// Scope offers the tool only if context.scopes has this scope.
	Scope string `toml:"scope"`
	// Capability offers the tool only if context.capabilities has this capability.
	Capability string `toml:"capability"`
	// Need offers the tool only if the task has the need of this name.
	Need string `toml:"need"`
	// Confirm makes a call wait for a person. It is held, and never carried out. The default is false.
	Confirm bool `toml:"confirm"`
}

// Offer returns the task's tools, with what decides which of them the agent gets.
func (s Spec) Offer() behaviour.Offer {
	return behaviour.Offer{Context: s.Context, Tools: s.Tools, Needs: s.NeedNames()}
}

// Behaves reports whether the agent's calls and answer are kept.
func (s Spec) Behaves() bool { return s.JudgesAnswer() || len(s.Tools) > 0 }

// Surroundings names all that the agent is given, besides the subject and the instructions.
func (s Spec) Surroundings() digest.Digest {
	return canon.MustFrom(s.Offer()).With("Needs", canon.MustFrom(s.Needs)).Digest()
}

// overlays returns the changesets that only the task's own commands see.
func (s Spec) overlays() (all []digest.Digest) {
	for _, n := range s.Needs {
		all = append(all, n.Files)
	}
	for _, t := range s.Tools {
		all = append(all, t.Files)
	}
	return slices.DeleteFunc(all, digest.Digest.IsZero)
}

// withTools adds to a task's tools those of the defaults that have other names.
func withTools(own, defaults map[string]ToolKeys) map[string]ToolKeys {
	all := map[string]ToolKeys{}
	maps.Copy(all, defaults)
	maps.Copy(all, own)
	return all
}

// behaviour converts the keys of needs, tools and expectations that name no file.
func (k Keys) behaviour(c *converter, s *Spec) {
	s.Context = behaviour.Context{Scopes: xslices.Distinct(k.Context.Scopes), Capabilities: xslices.Distinct(k.Context.Capabilities)}
	s.Needs, s.Tools = map[string]need.Need{}, map[string]behaviour.Tool{}
	for _, name := range slices.Sorted(maps.Keys(k.Needs)) {
		s.Needs[name] = c.need(name, k.Needs[name])
	}
	for _, name := range slices.Sorted(maps.Keys(k.Tools)) {
		t, at := k.Tools[name], "tools."+name
		schema := c.object(at+".schema", t.Schema)
		if _, typed := schema.Get("type"); !typed {
			schema = schema.With("type", canon.String("object"))
		}
		s.Tools[name] = behaviour.Tool{
			Description: t.Description, Schema: schema, Run: c.command(at+".run", t.Run), Online: c.online(at, t.Network),
			Timeout: float64(c.seconds(at+".timeout", t.Timeout, defaultToolTimeout)), Internet: t.Network == string(agent.Internet),
			Scope: t.Scope, Capability: t.Capability, Need: t.Need, Confirm: t.Confirm,
		}
	}
	if s.Expect = k.Expect.expect(c, s.Needs); s.Expect != nil && len(k.Reward.Weights) == 0 {
		s.Reward.Weights = map[string]float64{SignalExpect: 1}
		if s.Tests != nil {
			s.Reward.Weights = map[string]float64{SignalExpect: 0.5, SignalTests: 0.5}
		}
	}
}

// object converts a table, or a JSON object in quotes.
func (c *converter) object(key string, v any) canon.Value {
	doc, err := canon.From(v)
	if s, isText := v.(string); isText {
		doc, err = canon.Parse([]byte(s))
	}
	switch {
	case v == nil:
		return canon.Object()
	case err != nil:
		c.err = cmp.Or[error](c.err, fault.New(Invalid, "%s: %w", key, err).Then("correct it"))
	case doc.Kind() != canon.KindObject:
		c.refuse(key, v, "a table, or a JSON object in quotes")
	}
	return doc
}

// offline names the tools and builds that spell out that they lack the machine's network.
func (k Keys) offline() (keys []string) {
	for name, t := range k.Tools {
		if restricts(t.Network) {
			keys = append(keys, fmt.Sprintf("tools.%s.network = %q", name, t.Network))
		}
	}
	for name, n := range k.Needs {
		if restricts(n.Network) {
			keys = append(keys, fmt.Sprintf("needs.%s.network = %q", name, n.Network))
		}
	}
	return keys
}

func (s Spec) checkBehaviour() error {
	names := slices.Sorted(maps.Keys(s.Tools))
	if err := cmp.Or(s.checkNeeds(), checkNames("tools", names, MaxTools)); err != nil {
		return err
	}
	for _, word := range slices.Concat(s.Context.Scopes, s.Context.Capabilities) {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
			return fault.New(Invalid, "[context] has %q", word).Then("make each scope and capability one word with no comma")
		}
	}
	for _, name := range names {
		t := s.Tools[name]
		if _, err := t.Validator(); err != nil {
			return fault.New(Invalid, "tools.%s.schema: %w", name, err).Then("write a JSON Schema for the object of arguments, with no reference to another file")
		}
		if len(t.Run) > 0 {
			if err := checkRun("tools."+name, t.Run, Seconds(t.Timeout)); err != nil {
				return err
			}
		}
	}
	_, weighted := s.Reward.Weights[SignalExpect]
	_, capped := s.Reward.Caps[SignalExpect]
	switch {
	case s.Expect == nil && (weighted || capped):
		return fault.New(Invalid, "[reward] names expect, but the task expects nothing").Then("add [expect]")
	case s.Expect == nil:
		return nil
	case !weighted && !capped:
		return fault.New(Invalid, "the task has [expect], but [reward] gives it no weight").Then("add expect to the weights")
	}
	return s.checkExpect(names)
}

func (a *admission) sealTools(ctx context.Context, spec *Spec) (err error) {
	sealed := map[string]digest.Digest{}
	for _, name := range slices.Sorted(maps.Keys(spec.Tools)) {
		t, rel := spec.Tools[name], a.keys.Tools[name].Files
		if _, done := sealed[rel]; !done {
			if sealed[rel], err = a.files(ctx, "tools."+name+".files", rel); err != nil {
				return err
			}
		}
		t.Files = sealed[rel]
		spec.Tools[name] = t
	}
	return nil
}

// fixturePaths returns the machine's paths that needs and tools are read from.
func (a *admission) fixturePaths() (paths []string) {
	for _, n := range a.keys.Needs {
		paths = append(paths, n.Paths()...)
	}
	for _, t := range a.keys.Tools {
		paths = append(paths, t.Files)
	}
	paths = slices.DeleteFunc(paths, func(rel string) bool { return rel == "" })
	for i, rel := range paths {
		paths[i] = a.path(rel)
	}
	return paths
}
