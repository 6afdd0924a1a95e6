package task

import (
	"context"
	"io/fs"
	"time"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// The signals that trvs can verify.
const (
	SignalTests     = "tests"
	SignalCitations = "citations"
	SignalFinding   = "finding_completeness"
	SignalPatch     = "patch"
	SignalIdentity  = "identity"
)

// DefaultLimits returns the limits of a task that states none.
func DefaultLimits() runner.Limits {
	return runner.Limits{Memory: defaultMemory, Processes: defaultProcesses, Disk: defaultDisk}
}

// Task is an admitted task. It is not changed once admitted.
type Task struct {
	ID string
	Spec
	Policy

	// Name, Family, Origin and Flags are for people, and in no id.
	Name, Family string
	Origin       Origin
	Flags        []fair.Flag
	// Blobs holds all that Spec names by digest.
	Blobs store.Reader
	// Private are the paths of this machine that would give the task away.
	Private []string
	// Received says that the task came in a saved run or a bundle, which anyone may have made.
	Received bool
	// ImageSource says where the image is found, if the task has one. It is in no id.
	ImageSource string
	// OtherImages says that of the rest: those of a build's stages, and of a separate verifier.
	OtherImages []image.Pin
	// Sources are the folders that the subject was read from.
	Sources []string
	// Unmet holds, by a need's name, what was found wrong with it at admission.
	Unmet map[string]error
	// Later is set, and ID is empty, while no registry has been asked what the task's image is. It asks, and returns the whole task.
	Later func(ctx context.Context, say func(step string)) (*Task, error)
}

// Spec is what a task asks and how it is judged. Its JSON is the task's
// identity, so a field added later must be left out when it is zero.
type Spec struct {
	Version      string        `json:"version"`
	Instructions string        `json:"instructions"`
	Subject      Subject       `json:"subject"`
	Setup        *Setup        `json:"setup,omitzero"`
	Agent        Agent         `json:"agent"`
	Tests        *Tests        `json:"tests,omitzero"`
	Solution     *Solution     `json:"solution,omitzero"`
	Evaluator    digest.Digest `json:"evaluator_plan,omitzero"` // the criteria of [plan], as JSON
	Identity     *Identity     `json:"identity,omitzero"`
	Reward       Reward        `json:"reward"`
	Limits       runner.Limits `json:"limits"`
	Environment  *Environment  `json:"environment,omitzero"`

	Needs   map[string]need.Need      `json:"needs,omitempty"`
	Context behaviour.Context         `json:"context,omitzero"`
	Tools   map[string]behaviour.Tool `json:"tools,omitempty"`
	Expect  *behaviour.Expect         `json:"expect,omitzero"`
	Judge   *Judge                    `json:"judge,omitzero"`

	// ServiceBuilds has the Dockerfiles of the services that have one.
	ServiceBuilds map[string]*Build `json:"service_builds,omitempty"`
}

// Subject is the tree that the agent starts from.
type Subject struct {
	Tree digest.Digest `json:"tree"`
	Copy bool          `json:"copy,omitzero"`
	// Tag, if set, is on the workspace's one commit, for code that asks git for its version.
	Tag string `json:"tag,omitzero"`
	// Folder, if set, is the folder of the image that is the subject, and Tree is empty.
	Folder string `json:"folder,omitzero"`
}

// Setup is a command that has the network, and whose result is kept.
type Setup struct {
	Run []string `json:"run"`
	// Inputs are globs. If there are any, the command sees only those files of
	// the subject, and tasks that agree on them share its result.
	Inputs []string `json:"inputs,omitempty"`
	// Then is a second command, which sees the whole subject and the result of Run.
	Then    []string `json:"then,omitempty"`
	Timeout Seconds  `json:"timeout_seconds"`
	// Internet gives it a network of its own in place of the machine's.
	Internet bool `json:"internet,omitzero"`
}

// Agent is what the agent may do.
type Agent struct {
	Timeout Seconds       `json:"timeout_seconds"` // zero means none
	Network agent.Network `json:"network"`
	User    string        `json:"user,omitzero"`
	// KeepRunning runs the tests beside what is running when the agent ends.
	KeepRunning bool `json:"keep_running,omitzero"`
}

// Tests is how the tests are run and read.
type Tests struct {
	Run        []string          `json:"run"`
	Format     testreport.Format `json:"format"`
	Report     string            `json:"report,omitzero"`
	Hidden     digest.Digest     `json:"hidden,omitzero"` // a changeset
	Remove     []string          `json:"remove,omitempty"`
	Protected  []string          `json:"protected"`
	FailToPass []string          `json:"fail_to_pass,omitempty"`
	PassToPass []string          `json:"pass_to_pass,omitempty"`
	Timeout    Seconds           `json:"timeout_seconds"`
	Network    agent.Network     `json:"network"`
	Files      digest.Digest     `json:"files,omitzero"` // a changeset, laid in [TestsDir]
	Parser     string            `json:"parser,omitzero"`
	FailOnly   bool              `json:"fail_only,omitzero"`
	User       string            `json:"user,omitzero"`

	// Environment, if set, is the tests' own image, which gets only the Artifacts. Memory and Disk, unless zero, are its limits.
	Environment *Environment `json:"environment,omitzero"`
	Artifacts   []Artifact   `json:"artifacts,omitempty"`
	Memory      int64        `json:"memory,omitzero"`
	Disk        int64        `json:"disk,omitzero"`
}

// Solution is work that is known to be right.
type Solution struct {
	Changes digest.Digest `json:"changes"`         // a changeset
	Result  digest.Digest `json:"result,omitzero"` // a result file
	// Where the changes come of a command or of a patch to an image, Changes is empty, and the stage works them out.
	Run   []string      `json:"run,omitempty"`
	Files digest.Digest `json:"files,omitzero"` // a changeset, laid in [SolutionDir]
	Patch digest.Digest `json:"patch,omitzero"`
}

// Reward says what each signal is worth.
type Reward struct {
	Weights map[string]float64 `json:"weights"`
	// Caps are the most that a trial earns when a signal fails.
	Caps map[string]float64 `json:"caps,omitempty"`
}

// Seconds is a length of time.
type Seconds float64

// Duration converts s. A time too long to hold is as good as forever.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(float64(s), century) * float64(time.Second))
}

// Origin says where a task came from.
type Origin struct {
	Commit string    `json:"commit,omitzero"`
	Date   time.Time `json:"date,omitzero"`
	// InstructionsBy is set when a model wrote the instructions, and names it.
	InstructionsBy string `json:"instructions_by,omitzero"`
	// Narrowed is set when only the tests that import the fix are run, and says why.
	Narrowed string `json:"narrowed,omitzero"`
}

// Policy is how the kernel treats a task. Its format and Spec decide it.
type Policy struct {
	// Signals maps each signal that gets evidence to the name of its contract.
	Signals map[string]string
	Scoring reward.Spec
	// Placeholders are signals that are listed in receipts, and never apply.
	Placeholders []string
	// Trusted says that the task asks for the trusted-local runner.
	Trusted bool
	// Confined names the keys in which the task spells out a restriction. A
	// runner that cannot enforce them must refuse the task.
	Confined []string
	// TestsNetwork is the network that the verifiers' commands ask for. It is empty if they run none.
	TestsNetwork agent.Network
	// Bare makes each workspace a plain copy of the subject, with no repository and an empty home.
	Bare bool
	// Modes are those of the subject's files in a bare workspace.
	Modes map[string]fs.FileMode
	// Protocol is an episode.Protocol, or nil where the agent edits a repository in place.
	Protocol any
}

// Tree opens the subject.
func (t *Task) Tree() *tree.Tree { return tree.Open(t.Blobs, t.Subject.Tree) }
