package task

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// FileName is the file that makes a folder a task.
const FileName = "task.toml"

// Defaults of task.toml. They enter a task's id, so they never change within a version.
const (
	defaultAgentTimeout = 15 * time.Minute
	defaultTestsTimeout = 10 * time.Minute
	defaultSetupTimeout = 30 * time.Minute
	defaultMemory       = 8 << 30
	defaultProcesses    = 4096
	defaultDisk         = 20 << 30
)

// Keys is task.toml as it is written, less its version. A zero field was left
// out. Fields of type any take more than one TOML type, or need a better message.
type Keys struct {
	Instructions     string      `toml:"instructions"`
	InstructionsFile string      `toml:"instructions_file"`
	Family           string      `toml:"family"`
	Flags            []fair.Flag `toml:"flags"`
	Subject          struct {
		Path     string `toml:"path"`
		Git      string `toml:"git"`
		Revision string `toml:"revision"`
		Checkout *bool  `toml:"checkout"`
		Tag      string `toml:"tag"`
		Copy     *bool  `toml:"copy"`
		Folder   string `toml:"folder"`
	} `toml:"subject"`
	Environment EnvironmentKeys `toml:"environment"`
	Setup       struct {
		Run     any       `toml:"run"`
		Inputs  *[]string `toml:"inputs"`
		Then    any       `toml:"then"`
		Timeout any       `toml:"timeout"`
		// Network is "unrestricted", the default, or "internet".
		Network string `toml:"network"`
	} `toml:"setup"`
	Agent struct {
		Timeout any    `toml:"timeout"`
		Network string `toml:"network"`
	} `toml:"agent"`
	Tests struct {
		Run        any       `toml:"run"`
		Format     string    `toml:"format"`
		Report     *string   `toml:"report"`
		Hidden     *string   `toml:"hidden"`
		Remove     *[]string `toml:"remove"`
		Protected  *[]string `toml:"protected"`
		FailToPass *[]string `toml:"fail_to_pass"`
		PassToPass *[]string `toml:"pass_to_pass"`
		Timeout    any       `toml:"timeout"`
		Network    string    `toml:"network"`
		Files      *string   `toml:"files"`
		Parser     string    `toml:"parser"`
		FailOnly   *bool     `toml:"fail_only"`
	} `toml:"tests"`
	Solution struct {
		Patch  *string `toml:"patch"`
		Result *string `toml:"result"`
		Run    any     `toml:"run"`
		Files  *string `toml:"files"`
	} `toml:"solution"`
	Evaluator EvaluatorKeys `toml:"plan"`
	Identity  Identity      `toml:"identity"`
	Reward    struct {
		Weights map[string]float64 `toml:"weights"`
		Caps    map[string]float64 `toml:"caps"`
	} `toml:"reward"`
	Limits struct {
		Memory    any `toml:"memory"`
		Processes any `toml:"processes"`
		Disk      any `toml:"disk"`
	} `toml:"limits"`
	Origin struct {
		Commit         string     `toml:"commit"`
		Date           *time.Time `toml:"date"`
		InstructionsBy string     `toml:"instructions_by"`
		Narrowed       string     `toml:"narrowed"`
	} `toml:"origin"`
	Needs   map[string]need.Keys `toml:"needs"`
	Context behaviour.Context    `toml:"context"`
	Tools   map[string]ToolKeys  `toml:"tools"`
	Expect  ExpectKeys           `toml:"expect"`
	Judge   JudgeKeys            `toml:"judge"`
}

// over fills what k leaves out from defaults. Of two keys that exclude each
// other, the one that k has wins.
func (k Keys) over(defaults Keys) Keys {
	if k.Instructions != "" || k.InstructionsFile != "" {
		defaults.Instructions, defaults.InstructionsFile = "", ""
	}
	if k.Subject.Path != "" {
		defaults.Subject.Git, defaults.Subject.Revision = "", ""
	} else if k.Subject.Git != "" {
		defaults.Subject.Path = ""
	}
	k.Tools = withTools(k.Tools, defaults.Tools)
	if k.Subject.Folder != "" {
		defaults.Subject.Path, defaults.Subject.Git, defaults.Subject.Revision = "", "", ""
	} else if k.Subject.Path != "" || k.Subject.Git != "" {
		defaults.Subject.Folder = ""
	}
	defaults.Environment = k.Environment.over(defaults.Environment)
	fillZeros(reflect.ValueOf(&k).Elem(), reflect.ValueOf(defaults))
	return k
}

func fillZeros(v, defaults reflect.Value) {
	if v.IsZero() {
		v.Set(defaults)
	} else if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			fillZeros(v.Field(i), defaults.Field(i))
		}
	}
}

// spec converts the keys that name no file.
func (k Keys) spec() (Spec, error) {
	var c converter
	s := Spec{
		Version: Version, Instructions: k.Instructions,
		Subject: Subject{Copy: value(k.Subject.Copy), Tag: k.Subject.Tag},
		Agent: Agent{
			Timeout: c.seconds("agent.timeout", k.Agent.Timeout, defaultAgentTimeout),
			Network: cmp.Or(agent.Network(k.Agent.Network), agent.Model),
		},
		Reward: Reward{Weights: k.Reward.Weights, Caps: k.Reward.Caps},
		Limits: runner.Limits{
			Memory:    c.bytes("limits.memory", k.Limits.Memory, defaultMemory),
			Processes: c.count("limits.processes", k.Limits.Processes, defaultProcesses),
			Disk:      c.bytes("limits.disk", k.Limits.Disk, defaultDisk),
		},
	}
	if !reflect.ValueOf(k.Setup).IsZero() && k.Setup.Run != "" {
		s.Setup = &Setup{
			Run: c.command("setup.run", k.Setup.Run), Inputs: paths(value(k.Setup.Inputs)), Then: c.command("setup.then", k.Setup.Then),
			Timeout: c.seconds("setup.timeout", k.Setup.Timeout, defaultSetupTimeout), Internet: k.Setup.Network == string(agent.Internet),
		}
		c.err = cmp.Or(c.err, oneOf("setup.network", cmp.Or(agent.Network(k.Setup.Network), agent.Unrestricted), agent.Internet, agent.Unrestricted))
	}
	if !reflect.ValueOf(k.Tests).IsZero() {
		s.Tests = k.tests(&c)
		if len(s.Reward.Weights) == 0 {
			s.Reward.Weights = map[string]float64{SignalTests: 1}
		}
	}
	k.behaviour(&c, &s)
	k.rubric(&s)
	k.imageKeys(&c, &s)
	return s, c.err
}

func (k Keys) tests(c *converter) *Tests {
	t := &Tests{
		Run:        c.command("tests.run", k.Tests.Run),
		Format:     cmp.Or(testreport.Format(k.Tests.Format), testreport.ExitCode),
		Remove:     paths(value(k.Tests.Remove)),
		FailToPass: xslices.Distinct(value(k.Tests.FailToPass)),
		PassToPass: xslices.Distinct(value(k.Tests.PassToPass)),
		Timeout:    c.seconds("tests.timeout", k.Tests.Timeout, defaultTestsTimeout),
		Network:    cmp.Or(agent.Network(k.Tests.Network), agent.Disabled),
	}
	if report := value(k.Tests.Report); report != "" {
		t.Report = path.Clean(report)
	}
	if t.Protected = paths(append(DefaultProtected(), drivers(t.Run)...)); k.Tests.Protected != nil {
		t.Protected = paths(*k.Tests.Protected)
	}
	return t
}

// confined names the restrictions that the keys spell out.
func (k Keys) confined() (keys []string) {
	for key, network := range map[string]string{"agent.network": k.Agent.Network, "tests.network": k.Tests.Network, "setup.network": k.Setup.Network} {
		if restricts(network) {
			keys = append(keys, fmt.Sprintf("%s = %q", key, network))
		}
	}
	if !reflect.ValueOf(k.Limits).IsZero() {
		keys = append(keys, "[limits]")
	}
	return xslices.Distinct(append(keys, k.offline()...))
}

// restricts reports whether a network key spells out less than the machine's network.
func restricts(network string) bool { return network != "" && network != string(agent.Unrestricted) }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func paths(list []string) []string { return xslices.Distinct(xslices.Map(list, path.Clean)) }

// converter types the loose keys, and keeps the first refusal.
type converter struct{ err error }

func (c *converter) refuse(key string, got any, want string) {
	if c.err == nil {
		c.err = fault.New(Invalid, "%s cannot be %#v", key, got).Then("write %s", want)
	}
}

func (c *converter) command(key string, v any) (argv []string) {
	const want = `a shell command in quotes, or a list of words such as ["make", "test"]`
	switch v := v.(type) {
	case nil:
	case string:
		if strings.TrimSpace(v) != "" {
			argv = []string{"sh", "-c", v}
		}
	case []any:
		for _, word := range v {
			s, ok := word.(string)
			if !ok {
				c.refuse("a word of "+key, word, want)
			}
			argv = append(argv, s)
		}
	default:
		c.refuse(key, v, want)
	}
	return argv
}

func (c *converter) seconds(key string, v any, fallback time.Duration) Seconds {
	if v == nil {
		return Seconds(fallback.Seconds())
	}
	s, _ := v.(string)
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	if err != nil || d <= 0 {
		c.refuse(key, v, `a time above zero with its unit, in quotes, such as "90s", "15m" or "1h30m"`)
	}
	return Seconds(d.Seconds())
}

func (c *converter) bytes(key string, v any, fallback int64) int64 {
	if v == nil {
		return fallback
	}
	s, _ := v.(string)
	n, err := humanize.ParseBytes(s)
	if err != nil || strings.Contains(s, ",") || n < 1<<20 || n > 1<<50 {
		c.refuse(key, v, `a size of at least 1 MiB with its unit, in quotes, such as "512MiB" or "4GiB"`)
		return 0
	}
	return int64(n)
}

func (c *converter) count(key string, v any, fallback int64) int64 {
	if v == nil {
		return fallback
	}
	n, _ := v.(int64)
	if n < 1 || n > 4_000_000 {
		c.refuse(key, v, "a whole number from 1 to 4000000")
	}
	return n
}
