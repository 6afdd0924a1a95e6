package task

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// MaxNeeds limits the needs of one task.
const MaxNeeds = 64

// NeedNames returns the sorted names of the task's needs.
func (s Spec) NeedNames() []string { return slices.Sorted(maps.Keys(s.Needs)) }

func (c *converter) need(name string, k need.Keys) need.Need {
	at := "needs." + name
	n, err := k.Need(at, c.command(at+".build", k.Build), c.online(at, k.Network))
	n.Internet = k.Network == string(agent.Internet)
	if n.Kind == need.Service {
		n.Server = c.server(at, k)
	}
	c.err = cmp.Or(c.err, oneOf(at+".kind", n.Kind, need.Kinds()...), err)
	return n
}

func (c *converter) online(at, network string) bool {
	c.err = cmp.Or(c.err, oneOf(at+".network", cmp.Or(agent.Network(network), agent.Disabled), agent.Disabled, agent.Internet, agent.Unrestricted))
	return agent.Network(network).Online()
}

var plainName = text.Regexp(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`)

func checkNames(table string, names []string, most int) error {
	if len(names) > most {
		return fault.New(Invalid, "the task has %d %s, and may have %d", len(names), table, most).Then("split the task")
	}
	for _, name := range names {
		if !plainName().MatchString(name) {
			return fault.New(Invalid, "[%s] has the name %q", table, name).Then("use up to 48 letters, digits, _ and -, and start with a letter")
		}
	}
	return nil
}

func (s Spec) checkNeeds() error {
	for _, name := range s.NeedNames() {
		if err := oneOf("needs."+name+".kind", s.Needs[name].Kind, need.Kinds()...); err != nil {
			return err
		}
	}
	return cmp.Or(need.Check(s.Needs), checkNames("needs", s.NeedNames(), MaxNeeds))
}

// files seals a folder that is laid over the workspace of one of the task's own commands.
func (a *admission) files(ctx context.Context, key, rel string) (digest.Digest, error) {
	return a.sealFiles(ctx, key, rel, nil)
}

// CheckNeeds refuses [needs] tables that no task could have.
func CheckNeeds(tables map[string]need.Keys) error {
	s, err := Keys{Needs: tables}.spec()
	return cmp.Or(err, s.checkNeeds())
}
