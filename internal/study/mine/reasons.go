package mine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fair"
)

// Code names a reason for which a commit gave no task. Scripts match on it.
type Code string

// Reasons for which a commit is no candidate.
const (
	// NoSource means that the commit changes no source.
	NoSource Code = "no-source"
	// NoTests means that the commit changes no test. If it does, name the tests with --test-files.
	NoTests Code = "no-tests"
	// InBranch means that the commit is mined with its branch.
	InBranch Code = "in-branch"
	// Gathers means that the commit merges several changes.
	Gathers Code = "gathers"
	// Root means that the commit has no parent.
	Root Code = "root"
	// Shallow means that the clone lacks the commit's parent. Run git fetch --unshallow.
	Shallow Code = "shallow"
	// Revert means that the commit takes another back.
	Revert Code = "revert"
	// Reverted means that the commit was taken back.
	Reverted Code = "reverted"
	// OutsidePath means that the commit changes nothing under --path.
	OutsidePath Code = "outside-path"
)

// Reasons for which a candidate is not kept.
const (
	// InlineTests means that the commit's tests are in a source file, and cannot be parted from the fix.
	InlineTests Code = "inline-tests"
	// Submodule means that the commit moves a submodule, or needs one that is not checked out. Run git submodule update --init.
	Submodule Code = "submodule"
	// LFS means that the commit needs Git LFS content that the clone lacks. Run git lfs fetch --all.
	LFS Code = "lfs"
	// NotTried means that the first five candidates failed for one reason. Mend that, or give --keep-going.
	NotTried Code = "not-tried"
	// TooLarge means that the fix passes --max-lines, or the limit on a task's files.
	TooLarge Code = "too-large"
	// Unreadable means that the commit needs an object that the clone lacks. Fetch it.
	Unreadable Code = "unreadable"
	// NoRunner means that no known test runner was found. Give --test.
	NoRunner Code = "no-runner"
	// Duplicate means that the commit repeats another task's fix.
	Duplicate Code = "duplicate"
	// Leak means that the fix can be read from the subject or the instructions.
	Leak      Code = "leak"
	Unstated       = Code(fair.Unstated)
	Thin           = Code(fair.Thin)
	GivesAway      = Code(fair.GivesAway)
	// SetupFailed means that the dependencies could not be installed. Give --setup.
	SetupFailed Code = "setup-failed"
	// CannotStart means that the test command does not start on this machine. Give --test or --setup.
	CannotStart Code = "cannot-start"
	// Dependencies means that the tests need something that setup did not fetch. Give --setup.
	Dependencies Code = "dependencies"
	// Network means that a test of the fix passes only with the network. Give --test-network.
	Network Code = "network"
	// TooSlow means that the tests take longer than --timeout.
	TooSlow Code = "too-slow"
	// FailsAfter means that the tests fail with their own fix. Give --test or --setup.
	FailsAfter Code = "fails-after"
	// NotRun means that the commit's tests are skipped, or that the test command leaves them out. Give --test or --setup.
	NotRun Code = "not-run"
	// AlreadyPasses means that no test fails before the commit.
	AlreadyPasses Code = "already-passes"
	// Flaky means that the task would rest on flaky tests.
	Flaky Code = "flaky"
	// Removed means that the commit had a task, which was deleted. Give --retry to make it again.
	Removed Code = "removed"
)

// about returns what the summary calls a reason, and what would rescue its commits, if anything.
func (c Code) about() (label, remedy string) {
	const betterWords = "give the linked issues with --issues or --gh, have an agent write the instructions with --describe, or add --keep-flagged"
	about := map[Code][2]string{
		NoSource:      {"change no source", ""},
		NoTests:       {"change no test", ""},
		InBranch:      {"are part of a merged branch", ""},
		Gathers:       {"merge several changes", ""},
		Root:          {"have no parent", ""},
		Shallow:       {"end a shallow clone", "fetch more history: git fetch --unshallow"},
		Revert:        {"are reverts", ""},
		Reverted:      {"were reverted", ""},
		OutsidePath:   {"lie outside --path", ""},
		InlineTests:   {"have tests in the source file that cannot be spliced", ""},
		Submodule:     {"move or lack a submodule", "check the submodules out: git submodule update --init --recursive"},
		LFS:           {"need files that are kept in Git LFS", "fetch their content: git lfs fetch --all"},
		NotTried:      {"were not tried, since the first all failed for one reason (--keep-going tries them)", ""},
		TooLarge:      {"are too large", "raise --max-lines"},
		Unreadable:    {"cannot be read", "fetch what the clone lacks, then add --retry"},
		NoRunner:      {"have no test runner that trvs knows", "give the command with --test, and its --format"},
		Duplicate:     {"repeat another task's fix", ""},
		Leak:          {"give their fix away", ""},
		Unstated:      {"have tests that demand more than can be stated", betterWords},
		Thin:          {"say too little to act on", betterWords},
		GivesAway:     {"tell the fix, and no request", betterWords},
		SetupFailed:   {"fail in setup", "supply what the error asks for, or give the command with --setup"},
		CannotStart:   {"cannot start their tests", "put the test runner on PATH, or install it with --setup"},
		Dependencies:  {"lack a dependency", "fetch it with --setup"},
		Network:       {"need the network", "let the tests have it: --test-network"},
		TooSlow:       {"run out of time or memory", "raise --timeout, or run fewer tests with --test"},
		FailsAfter:    {"fail with their own fix", "see why with --json; then correct the command with --test or --setup"},
		NotRun:        {"have tests that are skipped or left out", "run those with --test, or supply what they lack with --setup"},
		AlreadyPasses: {"pass without their fix", ""},
		Flaky:         {"rest on flaky tests", ""},
		Removed:       {"were removed from the suite", ""},
	}[c]
	return about[0], about[1]
}

// Skip is a commit that gave no task.
type Skip struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Candidate says that it changes both source and tests.
	Candidate bool   `json:"candidate"`
	Code      Code   `json:"code"`
	Reason    string `json:"reason"`
	// Log is the end of the output that explains it.
	Log string `json:"log,omitzero"`

	firstError string
}

// Error lets a skip leave any step of mining as a failure does.
func (s *Skip) Error() string { return s.Reason }

// Remedy says what would rescue the commit, or is empty.
func (s *Skip) Remedy() string {
	_, remedy := s.Code.about()
	return remedy
}

func skip(code Code, format string, args ...any) *Skip {
	noCandidate := []Code{NoSource, NoTests, InBranch, Gathers, Root, Shallow, Revert, Reverted, OutsidePath}
	return &Skip{Code: code, Reason: fmt.Sprintf(format, args...), Candidate: !slices.Contains(noCandidate, code)}
}

// with adds the output that explains a skip, and puts its first error in the reason.
func (s *Skip) with(log string) *Skip {
	if s.Log, s.firstError = log, firstError(log); s.firstError != "" && s.Code != TooSlow {
		s.Reason += ": " + s.firstError
	}
	return s
}

// firstError passes over a line that only announces errors, as Maven's and Gradle's do, for what follows it.
func firstError(log string) string {
	first := clip.Log{Data: []byte(log)}.FirstError()
	if _, wrong, found := strings.Cut(log, "* What went wrong:\n"); found && strings.HasPrefix(first, "FAILURE: ") {
		wrong, _, _ = strings.Cut(wrong, "\n\n")
		return strings.Join(strings.Fields(wrong), " ")
	}
	if at := strings.LastIndex(log, first); at >= 0 && strings.HasSuffix(first, ":") {
		return cmp.Or(clip.Log{Data: []byte(log[at+len(first):])}.FirstError(), first)
	}
	return first
}

// Group counts the commits that were skipped for one reason.
type Group struct {
	Code      Code   `json:"code"`
	Count     int    `json:"count"`
	Candidate bool   `json:"candidate"`
	Label     string `json:"label"`
	Remedy    string `json:"remedy,omitzero"`
}

// group returns the largest group first.
func group(skipped []Skip) (groups []Group) {
	for _, s := range skipped {
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Code == s.Code })
		if i < 0 {
			label, remedy := s.Code.about()
			i, groups = len(groups), append(groups, Group{s.Code, 0, s.Candidate, label, remedy})
		}
		groups[i].Count++
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Code, b.Code)) })
	return groups
}
