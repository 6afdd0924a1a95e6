// Package harbor takes Harbor's tasks in, and writes ours out in that form.
//
// An imported task is an ordinary one, whose subject is its whole image and
// whose tests write a reward file. What cannot be honoured is refused by name.
package harbor

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// The files of a Harbor task.
const (
	configFile      = "task.toml"
	instructionFile = "instruction.md"
	environmentDir  = "environment"
	dockerfile      = environmentDir + "/Dockerfile"
	testScript      = "tests/test.sh"
	testsDockerfile = "tests/Dockerfile"
	solveScript     = "solution/solve.sh"
)

// The network modes.
const (
	public    = "public"
	noNetwork = "no-network"
)

// config is Harbor's task.toml. A key of type any only describes the task, has
// several types, or is refused whatever it holds. An unknown key is refused too,
// since it may change what the task means.
type config struct {
	Version       any   `toml:"version,omitempty"`
	SchemaVersion any   `toml:"schema_version,omitempty"`
	Source        any   `toml:"source,omitempty"`
	Name          any   `toml:"name,omitempty"`
	Description   any   `toml:"description,omitempty"`
	Artifacts     []any `toml:"artifacts,omitempty"`
	Task          any   `toml:"task,omitempty"`
	Metadata      any   `toml:"metadata,omitempty"`
	Strategy      any   `toml:"multi_step_reward_strategy,omitempty"`
	Steps         any   `toml:"steps,omitempty"`

	Agent    phase `toml:"agent"`
	Verifier struct {
		phase
		Env         map[string]string `toml:"env,omitempty"`
		Mode        string            `toml:"environment_mode,omitempty"`
		Environment *environment      `toml:"environment,omitempty"`
		Collect     any               `toml:"collect,omitempty"`
	} `toml:"verifier"`
	Solution struct {
		Env map[string]string `toml:"env,omitempty"`
	} `toml:"solution,omitempty"`
	Environment environment `toml:"environment"`
}

type phase struct {
	Timeout      any      `toml:"timeout_sec,omitempty"`
	User         any      `toml:"user,omitempty"`
	Network      string   `toml:"network_mode,omitempty"`
	AllowedHosts []string `toml:"allowed_hosts,omitempty"`
}

type environment struct {
	Image         string            `toml:"docker_image,omitempty"`
	BuildTimeout  any               `toml:"build_timeout_sec,omitempty"`
	OS            string            `toml:"os,omitempty"`
	Workdir       string            `toml:"workdir,omitempty"`
	Env           map[string]string `toml:"env,omitempty"`
	CPUs          any               `toml:"cpus,omitempty"`
	MemoryMB      int64             `toml:"memory_mb,omitempty"`
	StorageMB     int64             `toml:"storage_mb,omitempty"`
	Memory        string            `toml:"memory,omitempty"`
	Storage       string            `toml:"storage,omitempty"`
	Network       string            `toml:"network_mode,omitempty"`
	AllowedHosts  []string          `toml:"allowed_hosts,omitempty"`
	AllowInternet *bool             `toml:"allow_internet,omitempty"`
	GPUs          int64             `toml:"gpus,omitempty"`
	GPUTypes      any               `toml:"gpu_types,omitempty"`
	TPU           any               `toml:"tpu,omitempty"`
	Healthcheck   *healthcheck      `toml:"healthcheck,omitempty"`
	ImageCommand  bool              `toml:"use_image_command,omitempty"`
	MCPServers    any               `toml:"mcp_servers,omitempty"`
	SkillsDir     any               `toml:"skills_dir,omitempty"`
}

type healthcheck struct {
	Command       string `toml:"command"`
	Interval      any    `toml:"interval_sec,omitempty"`
	Timeout       any    `toml:"timeout_sec,omitempty"`
	StartPeriod   any    `toml:"start_period_sec,omitempty"`
	StartInterval any    `toml:"start_interval_sec,omitempty"`
	Retries       int    `toml:"retries,omitempty"`
}

// Harbor's defaults for a healthcheck.
const (
	healthInterval = 5 * time.Second
	healthTimeout  = 30 * time.Second
	healthRetries  = 3
)

// patience is how long a health check may take to pass. A slow machine is never given less than two minutes.
func patience(startPeriod, interval, timeout time.Duration, retries int) string {
	seconds := startPeriod.Seconds() + float64(cmp.Or(retries, healthRetries))*(interval+timeout).Seconds()
	return fmt.Sprintf("%.0fs", min(max(seconds, 120), 24*60*60))
}

func given(v any) bool {
	list, isList := v.([]any)
	return v != nil && v != "" && (!isList || len(list) > 0)
}

// unsupported names what the task asks for that trvs cannot honour.
func (c *config) unsupported() (names []string) {
	note := func(asked bool, name string) {
		if asked {
			names = append(names, name)
		}
	}
	mode := c.Verifier.Mode
	note(given(c.Steps), "steps")
	note(given(c.Verifier.Collect), "verifier.collect")
	note(mode != "" && mode != separate && (mode != "shared" || c.Verifier.Environment != nil), "environment_mode "+mode)
	for e, p := range map[*environment]phase{&c.Environment: c.Agent, new(c.verifierEnvironment()): c.Verifier.phase} {
		note(e.GPUs > 0, "GPUs")
		note(given(e.TPU), "a TPU")
		note(e.OS != "" && !strings.EqualFold(e.OS, "linux"), "the system "+e.OS)
		note(given(e.MCPServers), "MCP servers")
		note(given(e.SkillsDir), "skills")
		note(e.ImageCommand, "use_image_command")
		note(e.network(p) != public && e.network(p) != noNetwork, "network_mode "+e.network(p))
	}
	return xslices.Distinct(names)
}

const separate = "separate"

func (c *config) isSeparate() bool {
	return c.Verifier.Mode == separate || c.Verifier.Environment != nil
}

// verifierEnvironment returns the settings that the tests run under.
func (c *config) verifierEnvironment() environment {
	return *cmp.Or(c.Verifier.Environment, &c.Environment)
}

func (e environment) network(p phase) string {
	fallback := public
	if e.AllowInternet != nil && !*e.AllowInternet {
		fallback = noNetwork
	}
	return cmp.Or(p.Network, e.Network, fallback)
}

// networkOr returns the network of a phase. closed is what it gets with none.
func (e environment) networkOr(p phase, closed agent.Network) agent.Network {
	if e.network(p) == public {
		return agent.Internet
	}
	return closed
}

func (p phase) user() string {
	if p.User == nil {
		return ""
	}
	return fmt.Sprint(p.User)
}

func (e environment) convert(v *values) convert.Environment {
	return convert.Environment{
		Image: e.Image, Workdir: e.Workdir, Env: v.variables(e.Env), Entrypoint: true,
		BuildTimeout: v.duration("build_timeout_sec", e.BuildTimeout, "10m"),
	}
}

func (c *config) taskFile(v *values, o Options) *convert.TaskFile {
	f, e := new(convert.TaskFile), c.Environment
	f.Subject.Folder, f.Environment = "/", e.convert(v)
	if h := e.Healthcheck; h != nil {
		f.Environment.Ready, f.Environment.ReadyTimeout = []string{"bash", "-c", h.Command}, v.patience(h)
	}
	f.Agent.User, f.Tests.User, f.Agent.KeepRunning = c.Agent.user(), c.Verifier.user(), !c.isSeparate()
	// With no network an agent still reaches its model, which in Harbor runs outside.
	f.Agent.Timeout, f.Agent.Network = v.duration("agent.timeout_sec", c.Agent.Timeout, "24h"), e.networkOr(c.Agent, agent.Model)
	f.Tests.Timeout = v.duration("verifier.timeout_sec", c.Verifier.Timeout, "10m")
	if f.Tests.Network = c.verifierEnvironment().networkOr(c.Verifier.phase, agent.Disabled); o.Offline {
		f.Agent.Network, f.Tests.Network = agent.Model, agent.Disabled
	}
	f.Tests.Format, f.Tests.Protected = task.RewardFile, []string{task.TestsDir}
	f.Limits.Memory, f.Limits.Disk = v.size("memory", e.MemoryMB, e.Memory), v.size("storage", e.StorageMB, e.Storage)
	return f
}

// values converts the loose keys, and keeps the first refusal.
type values struct{ err error }

func (v *values) refuse(format string, args ...any) {
	if v.err == nil {
		v.err = convert.Refuse(format, args...).Then("edit its %s", configFile)
	}
}

func (v *values) duration(key string, seconds any, fallback string) string {
	if seconds == nil {
		return fallback
	}
	n, err := strconv.ParseFloat(fmt.Sprint(seconds), 64)
	if err != nil || !(n >= 0.001 && n < 1e9) {
		v.refuse("its %s is %v, and must be a number of seconds above zero", key, seconds)
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + "s"
}

// patience converts the times of a healthcheck.
func (v *values) patience(h *healthcheck) string {
	of := func(seconds any, fallback time.Duration) time.Duration {
		d, err := time.ParseDuration(fmt.Sprint(seconds) + "s")
		if seconds == nil {
			return fallback
		} else if err != nil || d < 0 {
			v.refuse("its healthcheck has the time %v, which must be a number of seconds", seconds)
		}
		return d
	}
	return patience(of(h.StartPeriod, 0), of(h.Interval, healthInterval), of(h.Timeout, healthTimeout), h.Retries)
}

// size prefers megabytes to the older spelling, such as "2G". Both count in powers of 1024.
func (v *values) size(key string, megabytes int64, older string) string {
	if megabytes > 0 {
		return fmt.Sprintf("%dMiB", megabytes)
	}
	m := regexp.MustCompile(`^([\d.]+) ?([KMG])I?B?$`).FindStringSubmatch(strings.ToUpper(older))
	if m != nil {
		return m[1] + m[2] + "iB"
	} else if older != "" {
		v.refuse("its %s is %q, which is no size", key, older)
	}
	return ""
}

// variables never reads this machine's environment: a task is a stranger's, and
// could ask for any secret. A reference gets its default, or is refused.
func (v *values) variables(env map[string]string) map[string]string {
	out, reference := map[string]string{}, regexp.MustCompile(`^\$\{([^}:]+)(:-(.*))?\}$`)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		m := reference.FindStringSubmatch(env[name])
		if out[name] = env[name]; m != nil && m[2] == "" {
			v.refuse("it needs the variable %s of the machine, which is never handed to a task", m[1])
		} else if m != nil {
			out[name] = m[3]
		}
	}
	return out
}
