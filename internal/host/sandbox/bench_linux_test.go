package sandbox

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/trvs/trvs/internal/host/local"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/runner/runnertest"
)

// BenchmarkLaunch times /bin/true from the call of Run to its return, teardown included.
func BenchmarkLaunch(b *testing.B) {
	s := open(b)
	plain := runner.Command{Argv: []string{"/bin/true"}, Dir: runner.Work}
	offline := plain
	offline.Offline = true
	private := offline
	private.Internet = true
	limited := offline
	limited.Limits = runner.Limits{Memory: 1 << 30, Processes: 1000, Disk: 1 << 30}
	large := layered(b)
	for i := range 10000 {
		runnertest.WriteFile(b, large.Below[0], fmt.Sprintf("work/%d/%d", i/100, i), "")
	}
	run := func(b *testing.B, r runner.Runner, site runner.Site, cmd runner.Command) {
		if exit, err := r.Run(b.Context(), site, cmd); err != nil || !exit.Succeeded() {
			b.Error(exit, err)
		}
	}
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			must(b, exec.Command("/bin/true").Run())
		}
	})
	for _, bb := range []struct {
		name   string
		runner runner.Runner
		site   runner.Site
		cmd    runner.Command
	}{
		{"trusted-local", local.New(), runnertest.NewSite(b), plain},
		{"no overlay", s, runnertest.NewSite(b), offline},
		{"online", s, layered(b), plain},
		{"internet", s, layered(b), private},
		{"1 file", s, layered(b), offline},
		{"10000 files", s, large, offline},
		{"limits", s, layered(b), limited},
	} {
		b.Run(bb.name, func(b *testing.B) {
			for b.Loop() {
				run(b, bb.runner, bb.site, bb.cmd)
			}
		})
	}
	b.Run("limits in parallel", func(b *testing.B) {
		b.RunParallel(func(pb *testing.PB) {
			for site := layered(b); pb.Next(); {
				run(b, s, site, limited)
			}
		})
	})
}
