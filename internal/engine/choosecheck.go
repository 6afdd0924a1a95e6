package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/judge/episode"
)

// checkAgents has each agent that calls a model do one tiny trial, so that a wrong key shows before the long stages.
// Workers have their own programs and keys, so there the pilot is the check.
func (c *chooser) checkAgents(ctx context.Context) error {
	if err := c.folder.save(); err != nil || !c.agreed || c.Executor != nil {
		return err
	}
	for i, a := range c.agents {
		if !a.Agent.CallsModel() {
			continue
		}
		// An agent that has changed gets a run of its own.
		dir := filepath.Join(c.Output, checksDir, a.Key, digest.Of(canon.MustFrom(episode.Identify(a.Agent)).Bytes()).Hex()[:8])
		limits := c.Limits
		if limits.MaxCost > 0 {
			spent := c.folder.spent(nil, c.Prices)
			if spent >= limits.MaxCost {
				return fault.New(price.LimitReached, "%s is spent, and the limit is %s", price.Dollars(spent), price.Dollars(limits.MaxCost)).Then("give the command again with a higher --max-cost")
			}
			limits.MaxCost -= spent - spentIn(dir, c.Prices)
		}
		c.Status("checking " + a.Key + "…")
		check, err := c.CheckAgent(ctx, CheckRequest{Agent: c.Entrants[i].Agent, Prices: c.Prices, Limits: limits, Output: dir})
		if err != nil {
			return fmt.Errorf("the check of %s: %w", a.Key, err)
		}
		if err := c.report(a.Key, check); err != nil {
			return err
		}
	}
	return nil
}

// report refuses an agent that cannot work at all. One that only failed the check's task may still do the real ones.
func (c *chooser) report(key string, check *AgentCheck) error {
	var good []string
	for _, f := range check.Checks {
		switch {
		case f.OK:
			good = append(good, f.Name)
		case f.Needed && (!check.Starts || !check.ReachesModel):
			return fault.New(AgentNotReady, "%s is not ready: %s", key, f.Detail).Then("%s", f.Fix).WithLog(check.Log)
		case f.Fix != "":
			c.say("warning: in the check of %s, %s; %s", key, f.Detail, f.Fix)
		}
	}
	c.say("%s %s", key, strings.Join(good, ", "))
	return nil
}
