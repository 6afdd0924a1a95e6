package task

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/swelog"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/tree"
)

// Formats of tests that grade themselves.
const (
	// RewardFile is a script that writes a number into [RewardDir].
	RewardFile testreport.Format = "reward"
	// MarkedLog is a script whose log is graded by [Tests.Rules].
	MarkedLog testreport.Format = "swebench"
)

// Folders of an image, relative to its root.
const (
	TestsDir    = "tests"    // holds [Tests.Files]
	SolutionDir = "solution" // holds [Solution.Files]
	RewardDir   = "logs/verifier"
)

// ImagePath stands, in the PATH of [Environment.Env], for the image's own.
const ImagePath = "${PATH}"

// Environment is an image that takes the place of the machine's system.
type Environment struct {
	// Image is the id of the image, or of a build's base. It is zero for a build on scratch.
	Image digest.Digest `json:"image"`
	Build *Build        `json:"build,omitzero"`
	// User, Workdir and Env override the image's own.
	User    string   `json:"user,omitzero"`
	Workdir string   `json:"workdir,omitzero"`
	Env     []string `json:"env,omitempty"`
	// Entrypoint starts the image's own before each phase, which waits for its health check and for Ready to succeed.
	Entrypoint   bool     `json:"entrypoint,omitzero"`
	Ready        []string `json:"ready,omitempty"`
	ReadyTimeout Seconds  `json:"ready_timeout_seconds,omitzero"`
}

// Build is a Dockerfile. What it builds is in no id, since no two builds give the same bytes.
type Build struct {
	Dockerfile string        `json:"dockerfile"`
	Context    digest.Digest `json:"context,omitzero"` // a changeset
	Timeout    Seconds       `json:"timeout_seconds"`
	// Images has the ids of the images that it names besides its base.
	Images map[string]digest.Digest `json:"images,omitempty"`
}

// Scope says which files are the agent's work.
func (s Spec) Scope() box.Scope {
	switch s.Subject.Folder {
	case "":
		return box.OfSubject
	case "/":
		return box.OfAll
	}
	return box.OfFolder
}

// Protects reports whether the tests never see a change to path.
func (t *Tests) Protects(path string) bool { return Matches(t.Protected, path) }

// Rules returns how a [MarkedLog] is graded.
func (t *Tests) Rules() swelog.Rules {
	return swelog.Rules{Parser: t.Parser, FailOnly: t.FailOnly, FailToPass: t.FailToPass, PassToPass: t.PassToPass}
}

// SameStart reports whether agents start from the same files under both specs.
func (s Spec) SameStart(other Spec) bool {
	return s.Subject.Tree == other.Subject.Tree && s.Subject.Folder == other.Subject.Folder && reflect.DeepEqual(s.Environment, other.Environment)
}

// Shown returns the changes that a diff for people shows. Those of a whole
// image can hold all that a package manager installed, so there the smallest
// of the shallowest files are shown, up to a bound.
func (s Spec) Shown(changes tree.Changeset) (shown tree.Changeset) {
	if s.Scope() != box.OfAll {
		return changes
	}
	const maxFiles, maxFile = 500, 256 << 10
	for _, e := range changes {
		if e.Size <= maxFile && e.Path != box.ModesFile && !slices.Contains(strings.Split(e.Path, "/"), ".git") {
			shown = append(shown, e)
		}
	}
	slices.SortStableFunc(shown, func(a, b tree.Entry) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	return shown[:min(len(shown), maxFiles)].Sorted()
}

// imageLists returns the changesets that only a task with an image names.
func (s Spec) imageLists() (lists []digest.Digest) {
	if e := s.Environment; e != nil && e.Build != nil {
		lists = append(lists, e.Build.Context)
	}
	if s.Tests != nil {
		lists = append(lists, s.Tests.Files)
		if e := s.Tests.Environment; e != nil && e.Build != nil {
			lists = append(lists, e.Build.Context)
		}
	}
	for _, name := range s.Services() {
		if b := s.ServiceBuilds[name]; b != nil {
			lists = append(lists, b.Context)
		}
	}
	if s.Solution != nil {
		lists = append(lists, s.Solution.Files)
	}
	return slices.DeleteFunc(lists, digest.Digest.IsZero)
}

func (s Spec) checkEnvironment() error {
	if err := cmp.Or(s.checkGraded(), s.checkVerifier()); err != nil {
		return err
	}
	e := s.Environment
	if e == nil {
		s.ServiceBuilds = nil // a service may have an image where the task has none
		if s.Subject.Folder != "" || len(s.imageLists()) > 0 || s.Agent.User != "" || s.Tests != nil && (s.Tests.Format == RewardFile || s.Tests.User != "") {
			return needsImage()
		}
		return nil
	}
	if s.Scope() == box.OfFolder && e.Workdir != "" || s.Scope() == box.OfSubject && e.Workdir == "/" {
		return fault.New(Invalid, "environment.workdir cannot be %q with this subject", e.Workdir).
			Then("leave it out: commands start in the subject")
	}
	return cmp.Or(checkFolder("subject.folder", s.Subject.Folder), e.check("environment"))
}

func (e *Environment) check(at string) error {
	if slices.ContainsFunc(e.Env, func(v string) bool { return strings.Index(v, "=") < 1 || strings.Contains(v, "\x00") }) {
		return fault.New(Invalid, "%s.env has a variable with no name, or with a NUL", at)
	}
	return checkFolder(at+".workdir", e.Workdir)
}

func checkFolder(key, dir string) error {
	if dir != "" && dir != "/" && (!path.IsAbs(dir) || !tree.ValidPath(dir[1:])) {
		return fault.New(Invalid, "%s is %q, which is no absolute path", key, dir).Then(`write a folder of the image, such as "/app"`)
	}
	return nil
}

func needsImage() error {
	return fault.New(Invalid, `subject.folder, tests.files, solution.files, a user and format = "reward" need an image`).
		Then(`add [environment] with image = "…" or dockerfile = "…"`)
}

func (s Spec) checkGraded() error {
	t := s.Tests
	switch {
	case t == nil:
	case t.Format == MarkedLog && (t.Report != "" || len(t.FailToPass)+len(t.PassToPass) == 0):
		return fault.New(Invalid, "format = %q needs fail_to_pass or pass_to_pass, and takes no report", MarkedLog).Then("list the tests")
	case t.Format == MarkedLog:
		return oneOf("tests.parser", t.Parser, swelog.Parsers()...)
	case t.Parser != "" || t.FailOnly:
		return fault.New(Invalid, "tests.parser and fail_only are for format = %q", MarkedLog).Then("take them out")
	case t.Format == RewardFile && (t.Report != "" || len(t.FailToPass)+len(t.PassToPass)+len(s.Reward.Caps) > 0 || len(s.Reward.Weights) > 1):
		return fault.New(Invalid, "with format = %q the script alone gives the reward", RewardFile).Then("take out [reward], tests.report and the lists of tests")
	}
	return nil
}

// Ships reports whether a file is the project's own code: not protected, and
// not in one of the folders whose code often borrows the tests' helpers.
func (t *Tests) Ships(path string) bool {
	return !t.Protects(path) && !Matches([]string{"**/{bench,benches,benchmark,benchmarks,doc,docs,e2e,example,examples,script,scripts,spec,test,testing,tools}/**"}, path)
}
