package mine

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/seal"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/ask"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/study/suite"
)

// Refusals.
const (
	// NoRepository means that a path is not in a git repository, or the repository has no commit.
	NoRepository fault.Code = "REPOSITORY_MISSING"
	// BadOption means that a command line or a request cannot be understood.
	BadOption fault.Code = "USAGE"
	// BadOutput means that tasks cannot be written to that folder.
	BadOutput fault.Code = "OUTPUT_UNUSABLE"
	// Busy means that another trvs mine is writing the suite.
	Busy fault.Code = "SUITE_BUSY"
	// NoChange means that the commit or the working tree makes no task.
	NoChange fault.Code = "NO_FIX"
)

// Options say what to mine, and where to.
type Options struct {
	Recipe
	Repo, Suite string
	// Revision is the newest commit to look at.
	Revision string
	// Last, Since and Max do not limit when they are zero.
	Last  int
	Since time.Time
	Max   int
	// Paths are folders, files or globs, of which a fix must change one.
	Paths    []string
	MaxLines int
	Jobs     int
	// Retry tries again the candidates that an earlier run skipped.
	Retry bool
	// KeepGoing tries every candidate, even after the first have all failed for one reason.
	KeepGoing bool
	// Describer, if set, rewrites the instructions.
	Describer *agent.Agent
	// Progress, if set, is told of each candidate that is done, one at a time.
	Progress func(Event)
}

// Event is one candidate's result: a task or a skip.
type Event struct {
	Done, Total int
	Task        *Kept
	Skip        *Skip
}

// Kept is a commit that became a task.
type Kept struct {
	Name       string    `json:"name"`
	Commit     string    `json:"commit"`
	Date       time.Time `json:"date"`
	FailToPass int       `json:"fail_to_pass"`
	PassToPass int       `json:"pass_to_pass"`
	// Flaky names the tests that were dropped as such.
	Flaky []string `json:"flaky,omitempty"`
	// Flags is what is wrong with the instructions, and Repaired what was wrong with the message and is no longer.
	Flags    []fair.Flag `json:"flags,omitempty"`
	Repaired []fair.Flag `json:"repaired,omitempty"`
	// Narrowed says why only the tests that import the fix are run, or is empty.
	Narrowed string `json:"narrowed,omitzero"`
	// InstructionsBy names the agent that rewrote the instructions, and NotDescribed says why one did not.
	InstructionsBy string `json:"instructions_by,omitzero"`
	NotDescribed   string `json:"not_described,omitzero"`
}

// Summary accounts for every commit that was looked at, in this run or an earlier one.
type Summary struct {
	Version    string `json:"version"`
	Commits    int    `json:"commits"`
	Candidates int    `json:"candidates"`
	Kept       int    `json:"kept"`
	// Added is how many of the tasks this run wrote.
	Added   int     `json:"added"`
	Tasks   []Kept  `json:"tasks"`
	Skipped []Skip  `json:"skipped"`
	Reasons []Group `json:"reasons"`
	// Rescue is the largest group that has a remedy.
	Rescue *Group `json:"rescue,omitzero"`
	// Described is set if an agent was asked for instructions.
	Described *Described `json:"described,omitzero"`
}

// miner makes tasks from one repository.
type miner struct {
	Recipe
	Host        *stage.Host
	repo        git.Repo
	head        string
	paths       []string
	languages   []*lang.Language
	sealer      *seal.Sealer
	leave       seal.Filter
	environment environment
	services    string // their tables
	issues      *issues
	// teach asks for comments that explain the format.
	teach bool

	// tooSlow holds, by test command, why it was narrowed.
	firsts, failedSetups, tooSlow sync.Map
}

// newMiner returns a miner that leaves the given outputs out of every subject.
func newMiner(ctx context.Context, h *stage.Host, r Recipe, repo, revision string, outputs ...string) (*miner, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	m := &miner{
		Recipe: r, Host: h, repo: git.Repo{Dir: disk.Real(repo)},
		sealer: seal.New(h.Cache.Store, h.Cache), leave: seal.Filter{Paths: append(outputs, h.Cache.Dir)},
		languages: slices.DeleteFunc(lang.Minable(), func(l *lang.Language) bool { return r.Language != "" && l.Name != r.Language }),
	}
	var err error
	if m.issues, err = openIssues(r, m.repo.Dir); err != nil {
		return nil, err
	}
	if m.services, err = r.serviceTables(h); err != nil {
		return nil, err
	}
	if m.head, err = resolve(ctx, m.repo, revision); err == nil {
		m.environment, err = m.findEnvironment(ctx)
	}
	return m, err
}

// ours reports whether a path of the repository belongs to the output, which may have been committed.
func (m *miner) ours(file string) bool {
	return slices.ContainsFunc(m.leave.Paths, func(dir string) bool {
		_, within := disk.Within(dir, filepath.Join(m.repo.Dir, file))
		_, holdsRepo := disk.Within(dir, m.repo.Dir)
		return within && !holdsRepo
	})
}

// Check refuses options that are out of range.
func (o Options) Check() error {
	for flag, n := range map[string]int{"--last": o.Last, "--max": o.Max} {
		if n < 0 {
			return fault.New(BadOption, "%s is %d", flag, n).Then("give a number from 1 up, or 0 for no limit")
		}
	}
	for flag, n := range map[string]int{"--jobs": o.Jobs, "--max-lines": o.MaxLines} {
		if n < 1 {
			return fault.New(BadOption, "%s is %d", flag, n).Then("give a number from 1 up")
		}
	}
	for _, p := range o.Paths {
		if !filepath.IsLocal(p) || !doublestar.ValidatePattern(p) {
			return fault.New(BadOption, "--path %q is no path or glob inside the repository", p).Then("write it from the top folder, such as src/parser")
		}
	}
	if disk.Real(o.Suite) == disk.Real(o.Repo) {
		return fault.New(BadOutput, "the suite would be the repository itself").Then("give it a folder of its own, such as -o suite")
	}
	return o.check()
}

// Mine adds to a suite a task for each commit that makes a sound one. After an
// error, what was finished is kept, and the same call goes on from there.
func Mine(ctx context.Context, h *stage.Host, o Options) (*Summary, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.KeepFlagged = o.KeepFlagged || o.Describer != nil // its text may mend them
	dir := disk.Real(o.Suite)
	m, err := newMiner(ctx, h, o.Recipe, o.Repo, o.Revision,
		filepath.Join(dir, suite.TasksDir), filepath.Join(dir, suite.FileName), filepath.Join(dir, JournalFile))
	if err != nil {
		return nil, err
	}
	for _, p := range o.Paths {
		if p = path.Clean(p); p == "." {
			p = "**"
		}
		m.paths = append(m.paths, p)
	}
	commits, err := history(ctx, m.repo, m.head, o.Last, o.Since)
	if err != nil {
		return nil, err
	}
	out, err := openOutput(dir, m.fingerprint(o))
	if err != nil {
		return nil, err
	}
	defer out.close()
	r := &run{miner: m, o: o, out: out, results: map[string]record{}}
	err = r.all(ctx, commits)
	var spent ask.Spent
	if err == nil && o.Describer != nil {
		spent, err = r.describeAll(ctx, commits)
	}
	if err = r.finish(ctx, err); err != nil {
		return nil, err
	}
	s := r.summary(commits)
	if spent.Asked > 0 {
		s.Described = &Described{spent, spent.Bill(price.Table{})}
	}
	return s, nil
}

// staging makes a folder beside a task's place, where its relative paths already hold.
func staging(parent string) (string, error) {
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", fault.New(BadOutput, "cannot make the folder for tasks: %w", err).Then("choose another with -o")
	}
	dir := disk.TempName(parent)
	return dir, os.Mkdir(dir, 0o755)
}
