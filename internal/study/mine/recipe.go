package mine

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
)

// Bounds of [Recipe.Repeat].
const (
	MinRepeat = 2
	MaxRepeat = 100
)

// Recipe says how to make and prove tasks. What it leaves empty is detected.
type Recipe struct {
	Language string
	// Setup is nil to detect it; "" means none.
	Setup       *string
	SetupInputs []string
	// Test may hold [TestsWord].
	Test   string
	Format string
	Report string
	// TestFiles are globs of tests, besides the conventional ones.
	TestFiles []string
	// AllTests runs every test, however slow, and not only those of the packages that the change can reach.
	AllTests bool
	// Network is the tests'. If it is empty they have none, but those that fail with their
	// own fix get [agent.Internet] for one run, to tell whether that is why.
	Network agent.Network
	// Image or Dockerfile, if set, takes the place of the machine's toolchains.
	Image, Dockerfile string
	Timeout           time.Duration
	// Services are what the tests need, each as NAME:PORT=COMMAND or as a TOML file of [needs.NAME] tables.
	Services []string
	// Issues are exports of issues and pull requests, and GH lets gh be asked for those that they lack.
	Issues []string
	GH     bool
	// KeepFlagged keeps, with its flags, a task that cannot be made fair.
	KeepFlagged bool
	// Repeat is the least number of runs, before the fix and after it, over which tests must agree.
	Repeat int
}

// Languages returns the names that [Recipe.Language] takes.
func Languages() (names []string) {
	for _, l := range lang.Minable() {
		names = append(names, l.Name)
	}
	return names
}

func (r Recipe) check() error {
	switch {
	case r.Language != "" && !slices.Contains(Languages(), r.Language):
		return fault.New(BadOption, "there is no language %q", r.Language).Then("use one of %s, or give --test", strings.Join(Languages(), ", "))
	case r.Format != "" && !slices.Contains(testreport.Formats(), testreport.Format(r.Format)):
		return fault.New(BadOption, "there is no format %q", r.Format).Then("use exit-code, go, junit, tap, cargo or unittest")
	case r.Repeat < MinRepeat || r.Repeat > MaxRepeat:
		return fault.New(BadOption, "--repeat is %d", r.Repeat).Then("give a number from %d to %d", MinRepeat, MaxRepeat)
	case r.Image != "" && r.Dockerfile != "":
		return fault.New(BadOption, "--image and --dockerfile exclude each other").Then("keep one of them")
	case r.Network != "" && r.Network != agent.Disabled && !r.Network.Online():
		return fault.New(BadOption, "--test-network is %q", r.Network).Then("give it alone, or as =internet, =unrestricted or =false")
	case r.Timeout <= 0:
		return fault.New(BadOption, "--timeout is %s", r.Timeout).Then("give a time above zero, such as 10m")
	}
	for _, glob := range slices.Concat(r.TestFiles, r.SetupInputs, []string{path.Clean(cmp.Or(r.Report, "none"))}) {
		if !tree.ValidPath(glob) || !doublestar.ValidatePattern(glob) {
			return fault.New(BadOption, "%q is no glob of files in the repository", glob).Then("write it from the top folder, such as 'spec/**'")
		}
	}
	return nil
}

var junitFlag = text.Regexp(`--(?:junit-?xml|junitfile|outputFile)[= ]([^\s;&|'"]+)`)

// override puts what the user gave in place of what was detected.
func (r Recipe) override(p *lang.TestPlan) {
	if r.Test != "" {
		p.Run, p.Format, p.Report = r.Test, testreport.ExitCode, ""
		has := func(words ...string) bool {
			return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(r.Test, w) })
		}
		switch report := junitFlag().FindStringSubmatch(r.Test); {
		case report != nil:
			p.Format, p.Report = testreport.JUnit, report[1]
		case r.Report != "":
			p.Format = testreport.JUnit
		case has("go test", "-json"):
			p.Format = testreport.Go
		case has("cargo test"):
			p.Format = testreport.Cargo
		case has("unittest", " -v"):
			p.Format = testreport.Unittest
		case has("=tap") || has("--tap") || has("reporter tap"):
			p.Format = testreport.TAP
		}
	}
	p.Format, p.Report = cmp.Or(testreport.Format(r.Format), p.Format), cmp.Or(r.Report, p.Report)
	if p.Format == testreport.ExitCode {
		p.Report = ""
	}
	if r.Setup != nil {
		p.Setup = lang.Setup{Run: *r.Setup}
	}
	if r.SetupInputs != nil {
		p.Setup.Inputs = r.SetupInputs
	}
}

var scriptWord = text.Regexp(`(?:^|[\s;&|(])(?:\./)?([\w-][\w./-]*\.(?:sh|bash)|make)\b`)

// scriptsOf returns the files that a test command is made of, which the agent must not decide.
func scriptsOf(command string) (files []string) {
	for _, m := range scriptWord().FindAllStringSubmatch(command, -1) {
		if m[1] == "make" {
			m[1] = "Makefile"
		}
		if tree.ValidPath(m[1]) {
			files = append(files, m[1])
		}
	}
	return files
}
