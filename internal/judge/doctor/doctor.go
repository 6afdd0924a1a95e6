// Package doctor examines this machine: what an episode needs, what would make
// one safer, and which toolchains and agents are at hand.
//
// It tries things rather than reading of them, but it never starts an agent's
// program and never uses the network.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/sandbox"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
)

// ReportVersion is the version of a [Report] as JSON.
const ReportVersion = "trvs.doctor.v1"

// The groups of checks.
const (
	Basics     = "basics"
	Sandbox    = "sandbox"
	Toolchains = "toolchains"
	Agents     = "agents"
)

// Check is one thing that was tried. One that is needed and not OK keeps every
// sandboxed episode from running.
type Check struct {
	Group  string `json:"group"`
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Needed bool   `json:"needed"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// Report is what was found.
type Report struct {
	Version string `json:"version"`
	Trvs    string `json:"trvs"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
	// Ready says that all that is needed is there.
	Ready  bool    `json:"ready"`
	Checks []Check `json:"checks"`
}

// Add appends checks.
func (r *Report) Add(checks ...Check) {
	r.Checks = append(r.Checks, checks...)
	r.Ready = !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Needed && !c.OK })
}

// Examine checks this machine. build is the version of trvs.
func Examine(ctx context.Context, m *toolchain.Machine, build string) *Report {
	r := &Report{Version: ReportVersion, Trvs: build, OS: runtime.GOOS, Arch: runtime.GOARCH}
	tools := make(chan []Check, 1)
	go func() { tools <- toolchains(ctx, m) }()
	home, room := cacheCheck(ctx)
	r.Add(gitCheck(ctx), room)
	if home != "" {
		for _, f := range sandbox.Check(ctx, home) {
			r.Add(Check{Sandbox, f.Name, f.OK, f.Needed, f.Detail, f.Fix})
		}
	}
	r.Add(engineCheck(runtime.GOOS, r.Checks)...)
	r.Add(<-tools...)
	if _, inside := container.Inside(); inside {
		r.inContainer()
	} else {
		r.Add(agents(m)...)
	}
	return r
}

// failed returns c with the cause and the next step of err.
func (c Check) failed(err error) Check {
	c.OK, c.Detail, c.Fix = false, err.Error(), cmp.Or(fault.Of(err).Next, c.Fix)
	return c
}

func gitCheck(ctx context.Context) Check {
	c := Check{Group: Basics, Name: "git", OK: true, Needed: true}
	var err error
	if c.Detail, err = (git.Repo{Dir: "/", Ours: true}).Line(ctx, "--version"); err != nil {
		c = c.failed(err)
		c.Fix = "install git with your package manager"
	}
	return c
}

// littleRoom is about what the build caches of a few real tasks take.
const littleRoom = 2e9

// cacheCheck returns the cache's folder, or "" if it cannot be used.
func cacheCheck(ctx context.Context) (string, Check) {
	c := Check{Group: Basics, Name: "cache", OK: true, Needed: true}
	dir, err := cache.Home()
	if err != nil {
		return "", c.failed(err)
	}
	opened, err := cache.Open(ctx, dir)
	if err != nil {
		return "", c.failed(err)
	}
	opened.Close()
	c.Detail = dir
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return dir, c
	}
	free := fs.Bavail * uint64(fs.Bsize)
	c.Detail = fmt.Sprintf("%s, with %s free", dir, humanize.Bytes(free))
	if free < littleRoom {
		c.OK, c.Needed, c.Fix = false, false, "free some space (`trvs cache prune` can help), or set TRVS_HOME to a larger disk"
	}
	return dir, c
}

// toolchains lists those that are on PATH. None is needed, so none is missed.
func toolchains(ctx context.Context, m *toolchain.Machine) (checks []Check) {
	names := lang.Each(func(l *lang.Language) []string { return strings.Fields(l.Tool) })
	versions := m.Versions(ctx, names...)
	for _, name := range names {
		path, found := m.Find(name)
		if !found {
			continue
		}
		c := Check{Group: Toolchains, Name: name, OK: versions[name] != "", Detail: versions[name]}
		if !c.OK {
			c.Detail, c.Fix = path+" does not tell its version", "repair it or take it off PATH, if your tasks use it"
		}
		checks = append(checks, c)
	}
	return checks
}

// agents resolves each preset as a run would, which finds its program and its key.
func agents(m *toolchain.Machine) (checks []Check) {
	for _, name := range agent.Presets() {
		if name == string(agent.Noop) || name == string(agent.Solution) {
			continue
		}
		c := Check{Group: Agents, Name: name, OK: true, Detail: "ready for --preset " + name}
		if _, err := agent.Resolve(agent.Options{Preset: name, Model: "any"}, m); err != nil {
			c = c.failed(err)
		}
		checks = append(checks, c)
	}
	return checks
}
