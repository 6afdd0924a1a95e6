package engine

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/study/run"
)

// admitVariations refuses an agent whose files would spoil a task, or would change nothing in any shard's tasks.
// A dry run looks into no image, and nor does a machine that only hands out trials and has no sandbox.
func (e *Engine) admitVariations(ctx context.Context, who *agent.Agent, admitted *run.Admitted, output string, dryRun bool) error {
	if err := episode.AdmitVariations(ctx, who, admitted.Tasks); err != nil || !who.VariesFiles() {
		return err
	}
	var host *stage.Host
	if h, err := e.HostFor(admitted.Tasks, output); err == nil && !dryRun {
		host = h
	}
	return episode.CheckEffect(ctx, host, who, slices.Concat(admitted.Tasks, admitted.OtherShards))
}
