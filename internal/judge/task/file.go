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
	// Instructions are what the agent is told.
	Instructions string `toml:"instructions"`
	// InstructionsFile is the path of a text file, in place of instructions.
	InstructionsFile string `toml:"instructions_file"`
	// Family groups tasks in reports and gates.
	Family string `toml:"family"`
	// Flags are doubts about the task, such as "weak-tests", which reports show. They change no score and no id.
	Flags   []fair.Flag `toml:"flags"`
	Subject struct {
		// Path is the path of the folder that the agent starts from.
		Path string `toml:"path"`
		// Git is a repository on this machine, or a folder in one, in place of path.
		Git string `toml:"git"`
		// Revision is the commit of that repository.
		Revision string `toml:"revision"`
		// Checkout takes the commit's files as a checkout gives them, with their Git LFS content and the line ends and encodings of
		// .gitattributes. The default is false, which takes them as git stores them.
		Checkout *bool `toml:"checkout"`
		// Tag is a tag on the workspace's one commit, for code that runs git describe.
		Tag string `toml:"tag"`
		// Copy gives each command a plain copy in place of an overlay, which costs the size of the subject. The default is false.
		Copy *bool `toml:"copy"`
		// Folder makes a folder of the task's image the subject.
		Folder string `toml:"folder"`
	} `toml:"subject"`
	Environment EnvironmentKeys `toml:"environment"`
	Setup       struct {
		// Run is a command that fetches or builds what the task needs. "" turns a suite's default off.
		Run any `toml:"run"`
		// Inputs are globs of the only files that setup sees. Tasks that agree on those files share its result. The default is the whole subject.
		Inputs *[]string `toml:"inputs"`
		// Then is a second command, which sees the whole subject. It installs the project itself, over the dependencies that run shares.
		Then any `toml:"then"`
		// Timeout is the time that setup may take. The default is "30m".
		Timeout any `toml:"timeout"`
		// Network is "unrestricted" (the default: the network of this machine) or "internet".
		Network string `toml:"network"`
	} `toml:"setup"`
	Agent struct {
		// Timeout is the time after which the agent is stopped, and scored on what it left. The default is "15m".
		Timeout any `toml:"timeout"`
		// Network is "model" (the default: only the gateway to its model), "disabled", "internet" or "unrestricted" (the network of this
		// machine).
		Network string `toml:"network"`
		// KeepRunning, if true, runs the tests beside what the agent, the entrypoint and the services left running. It needs subject.folder = "/".
		KeepRunning *bool `toml:"keep_running"`
		// User is who the agent and the solution run as, in an image. The default is the environment's user.
		User string `toml:"user"`
	} `toml:"agent"`
	Tests struct {
		// Run is the command that runs the tests.
		Run any `toml:"run"`
		// Format says how to read the results: "exit-code" (the default), "go", "junit", "tap", "cargo", "unittest", "reward" (Harbor's) or
		// "swebench".
		Format string `toml:"format"`
		// Report is a glob of the files that hold the results. Whatever matches is deleted before the tests run. The default is to read the
		// command's output.
		Report *string `toml:"report"`
		// Hidden is the path of a folder that is laid over the tree, for the tests only.
		Hidden *string `toml:"hidden"`
		// Remove lists files and folders of the subject that are deleted, for the tests only.
		Remove *[]string `toml:"remove"`
		// Protected lists globs whose changes the tests do not see. A list replaces the default, which is the usual names of tests and of their
		// settings.
		Protected *[]string `toml:"protected"`
		// FailToPass names required tests that fail before the fix. Without this and pass_to_pass, the required tests are derived.
		FailToPass *[]string `toml:"fail_to_pass"`
		// PassToPass names required tests that pass before the fix too.
		PassToPass *[]string `toml:"pass_to_pass"`
		// Timeout is the time that one run of the tests may take. A longer run has passed no test. The default is "10m".
		Timeout any `toml:"timeout"`
		// Network is "disabled" (the default: only a private loopback), "internet" or "unrestricted" (the network of this machine).
		Network string `toml:"network"`
		// Files is the path of a folder that the tests alone find at /tests, in an image.
		Files *string `toml:"files"`
		// Parser names the parser of the log, for the format "swebench".
		Parser string `toml:"parser"`
		// FailOnly counts only an explicit FAILED as a failure, for the format "swebench".
		FailOnly *bool `toml:"fail_only"`
		// User is who the tests run as, in an image. The default is their environment's user.
		User string `toml:"user"`
		// Environment gives the tests an image of their own, in which they see only the artifacts. It needs subject.folder = "/".
		Environment EnvironmentKeys `toml:"environment"`
		// Artifacts lists the files and folders that are copied from the agent's image to the same paths in the tests' own. An item is an
		// absolute path, or a table with path and exclude, a list of patterns as for tar.
		Artifacts *[]any `toml:"artifacts"`
		// Memory takes the place of limits.memory, for tests with an image of their own.
		Memory any `toml:"memory"`
		// Disk takes the place of limits.disk, for tests with an image of their own.
		Disk any `toml:"disk"`
	} `toml:"tests"`
	Solution struct {
		// Patch is the path of a diff, from git diff --binary with any prefixes or none, or from diff -u. It must apply exactly.
		Patch *string `toml:"patch"`
		// Result is the path of a result file, for --preset solution.
		Result *string `toml:"result"`
		// Run is a command in place of a patch.
		Run any `toml:"run"`
		// Files is the path of a folder that this command finds at /solution.
		Files *string `toml:"files"`
	} `toml:"solution"`
	Evaluator EvaluatorKeys `toml:"plan"`
	Identity  Identity      `toml:"identity"`
	Reward    struct {
		// Weights are what each signal earns when it passes: tests, plan, identity, expect, judge, citations, finding_completeness, or one that a
		// Go program supplies. The default is { tests = 1 } where only tests judge.
		Weights map[string]float64 `toml:"weights"`
		// Caps are the most that a trial earns when that signal fails.
		Caps map[string]float64 `toml:"caps"`
	} `toml:"reward"`
	Limits struct {
		// Memory is the most that each command may use, from "1MiB" up. The default is "8GiB".
		Memory any `toml:"memory"`
		// Processes is the most processes and threads of each command, from 1 to 4,000,000. The default is 4096.
		Processes any `toml:"processes"`
		// Disk is the most that each command may add, from "1MiB" up. The default is "20GiB".
		Disk any `toml:"disk"`
	} `toml:"limits"`
	Origin struct {
		// Commit is the commit that the task was made from.
		Commit string `toml:"commit"`
		// Date is that commit's time, which --since goes by.
		Date *time.Time `toml:"date"`
		// InstructionsBy names the model that wrote the instructions, if one did.
		InstructionsBy string `toml:"instructions_by"`
		// Narrowed says why mining kept only the tests that import the fix, if it did.
		Narrowed string `toml:"narrowed"`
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
	defaults.Tests.Environment = k.Tests.Environment.over(defaults.Tests.Environment)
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
			Network: cmp.Or(agent.Network(k.Agent.Network), agent.Model), KeepRunning: value(k.Agent.KeepRunning),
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
