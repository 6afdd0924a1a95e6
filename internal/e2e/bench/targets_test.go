// Package bench_test measures the targets of docs/reference/performance.md:
//
//	go test ./internal/e2e/bench -run '^$' -bench Targets -benchtime 1x -timeout 20m
package bench_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/testenv"
)

// results is the table that the benchmark prints.
type results struct {
	table.Table
	missed int
}

func (r *results) add(measure, target string, met bool, got, detail string) {
	verdict := "met"
	if !met {
		verdict, r.missed = "MISSED", r.missed+1
	}
	r.Row(measure, target, table.Cell{Text: got, Right: true}, verdict, detail)
}

func (r *results) atMost(measure string, target float64, ours, theirs time.Duration) {
	ratio := ours.Seconds() / theirs.Seconds()
	r.add(measure, fmt.Sprintf("at most %g×", target), ratio <= target, fmt.Sprintf("%.2f×", ratio), against(ours, theirs))
}

func (r *results) faster(measure string, target float64, ours, theirs time.Duration) {
	ratio := theirs.Seconds() / ours.Seconds()
	r.add(measure, fmt.Sprintf("at least %g× faster", target), ratio >= target, fmt.Sprintf("%.2f×", ratio), against(ours, theirs))
}

func against(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.1f ms against %.1f ms", 1000*ours.Seconds(), 1000*theirs.Seconds())
}

// BenchmarkTargets prints each target with what was measured, and fails if one is missed.
func BenchmarkTargets(b *testing.B) {
	r := new(results)
	r.Row("measure", "target", table.Cell{Text: "measured", Right: true})
	for _, part := range []struct {
		name    string
		measure func(*testing.B, *results)
	}{
		// First, since a child's peak memory starts from its parent's.
		{"memory", peakMemory},
		{"flat", flatCost}, {"seal", sealing}, {"go", realGoTask},
	} {
		measured := false
		b.Run(part.name, func(b *testing.B) {
			if !measured {
				measured = true
				part.measure(b, r)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
	fmt.Printf("\n%s\n", r.Render(false))
	if r.missed > 0 {
		b.Errorf("%s missed", table.Count(r.missed, "target"))
	}
}

func peakMemory(b *testing.B, r *results) {
	cmd := testenv.Command(b, trivialTask(b, 100_000), "eval-one", ".", "-o", b.TempDir(), "--", "sh", "-c", oneLineEdit)
	cmd.Env = append(cmd.Env, "TRVS_HOME="+b.TempDir())
	started := time.Now()
	run(b, cmd)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
	r.add("peak memory at 100,000 files", "under 200 MB", peak < 200, fmt.Sprintf("%.0f MB", peak),
		fmt.Sprintf("a whole eval-one from an empty cache, in %.1f s", time.Since(started).Seconds()))
}

func flatCost(b *testing.B, r *results) {
	const batch = 20
	home := b.TempDir()
	small, large := newRig(b, home, trivialTask(b, 10), oneLineEdit), newRig(b, home, trivialTask(b, 10_000), oneLineEdit)
	episodes := func(r *rig) func() {
		return func() {
			for range batch {
				r.episode()
			}
		}
	}
	t := medians(7, episodes(small), episodes(large))
	r.atMost("one more episode at 10,000 files, against 10 files", 1.5, t[1]/batch, t[0]/batch)

	few, many := evidenceAdded(small), evidenceAdded(large)
	r.add("evidence added by one more episode, less its logs", "under 64 KB", max(few, many) < 64_000,
		fmt.Sprintf("%.1f KB", float64(max(few, many))/1000), fmt.Sprintf("%d bytes at 10 files, %d at 10,000", few, many))
}

func evidenceAdded(r *rig) int64 {
	noLog := func(name string) bool { return !strings.HasSuffix(name, ".log") }
	before := bytesUnder(r.folder.Dir, noLog)
	r.episode()
	return bytesUnder(r.folder.Dir, noLog) - before
}

func goOutput(b *testing.B, args ...string) string {
	return strings.TrimSpace(string(must(exec.CommandContext(b.Context(), "go", args...).Output())))
}

func sealing(b *testing.B, r *results) {
	source := must(filepath.EvalSymlinks(filepath.Join(goOutput(b, "env", "GOROOT"), "src")))
	seal := func() {
		c := must(cache.Open(b.Context(), b.TempDir()))
		defer c.Close()
		must(seal.New(c.Store, c).Folder(b.Context(), source, seal.Filter{}))
	}
	seal() // so that both read from memory
	t := medians(3, seal, func() {
		shell(b, source, fmt.Sprintf("export GIT_CONFIG_GLOBAL=/dev/null GIT_DIR='%s' GIT_WORK_TREE=.; git init -q; git add -A", b.TempDir()))
	})
	r.faster("sealing $GOROOT/src, against git init && git add -A", 3, t[0], t[1])
}

// realGoTask puts a bug into spf13/pflag, which the module cache has since trvs is built on it.
func realGoTask(b *testing.B, r *results) {
	const tests = "go test -json -count=1 ./..."
	// Each edit is new to the build cache, as an agent's is.
	const fix = `sed -i "s|= boolValue(!*v).*|= boolValue(v) // $TRVS_TRIAL|" bool.go`
	const miss = `sed -i "s|= boolValue(!v).*|= boolValue(!v) // $TRVS_TRIAL|" bool.go`
	dir := b.TempDir()
	testenv.WriteFiles(b, dir, map[string]string{"task.toml": header + "tests = { run = '" + tests + "', format = 'go' }\nsolution.patch = 'fix.patch'\n"})
	shell(b, dir, fmt.Sprintf(`cp -R '%s' bare; chmod -R u+w bare; cp -R bare repo
		sed -i 's|= boolValue(v)|= boolValue(!v)|' repo/bool.go
		diff -u --label a/bool.go --label b/bool.go repo/bool.go bare/bool.go > fix.patch || test $? = 1`,
		goOutput(b, "list", "-m", "-f", "{{.Dir}}", "github.com/spf13/pflag")))
	rig := newRig(b, testenv.Home(b), dir, fix)
	if !rig.prepared.Tests().Controls().HasDecoys() {
		b.Fatal("the task has no decoys, so a pass would be measured without its control run")
	}
	wrong := rig.failing(miss)
	bare := func(edit, exits string) func() {
		return func() {
			shell(b, dir+"/bare", fmt.Sprintf("TRVS_TRIAL=%d; cp ../repo/bool.go .; %s; %s > /dev/null || test $? = %s", time.Now().UnixNano(), edit, tests, exits))
		}
	}
	bare(fix, "0")()
	wrong.episode() // the first failure of a command may check the task again
	t := medians(9, rig.episode, bare(fix, "0"), wrong.episode, bare(miss, "1"))
	r.atMost("a passing episode of spf13/pflag, against its bare test command", 2.4, t[0], t[1])
	r.atMost("a wrong answer, against the same", 1.25, t[2], t[3])
}

// BenchmarkEpisode is one trivial episode, saved. It is the one to profile.
func BenchmarkEpisode(b *testing.B) {
	rig := newRig(b, b.TempDir(), trivialTask(b, 10), oneLineEdit)
	before := processorTime()
	for b.Loop() {
		rig.episode()
	}
	b.ReportMetric(float64(processorTime()-before)/float64(b.N), "cpu-ns/op")
}

// processorTime is that of this process and of the children that it has waited for.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
