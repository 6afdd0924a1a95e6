package task

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/tree"
)

// This file is about a separate verifier: tests that run in an image of their own, and get only the artifacts.

const maxArtifacts = 1000

// Artifact is a file or a folder that is copied from the agent's image to the same path in the tests'.
type Artifact struct {
	Path    string   `json:"path"`
	Exclude []string `json:"exclude,omitempty"`
}

// Excludes reports whether a path below the artifact is left out. As with tar --exclude, a
// pattern may start at any folder, and its wildcards match slashes too.
func (a Artifact) Excludes(name string) bool {
	flat := strings.NewReplacer("/", "\x00", "[!", "[^")
	for name, more := "./"+name, true; more; _, name, more = strings.Cut(name, "/") {
		if slices.ContainsFunc(a.Exclude, func(pattern string) bool {
			ok, _ := path.Match(flat.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
			return ok || pattern == name
		}) {
			return true
		}
	}
	return false
}

// Separate reports whether the tests run in an image of their own.
func (s Spec) Separate() bool { return s.Tests != nil && s.Tests.Environment != nil }

// Sources returns the changeset with the files of tests that run in an image: their own, or else their Dockerfile's.
func (t *Tests) Sources() digest.Digest {
	if e := t.Environment; t.Files.IsZero() && e != nil && e.Build != nil {
		return e.Build.Context
	}
	return t.Files
}

// Verifier returns the task as its separate verifier sees it.
func (t *Task) Verifier() *Task {
	v, tests := t.In(t.Tests.Environment), *t.Tests
	tests.Environment, tests.Artifacts = nil, nil
	v.Tests, v.Setup, v.Solution, v.Agent = &tests, nil, nil, Agent{Network: tests.Network}
	v.Limits.Memory, v.Limits.Disk = cmp.Or(tests.Memory, v.Limits.Memory), cmp.Or(tests.Disk, v.Limits.Disk)
	return v
}

func (k Keys) verifierKeys(c *converter, t *Tests) {
	t.Environment = k.Tests.Environment.convert(c, "tests.environment")
	t.Memory, t.Disk = c.bytes("tests.memory", k.Tests.Memory, 0), c.bytes("tests.disk", k.Tests.Disk, 0)
	for _, item := range value(k.Tests.Artifacts) {
		a, ok := ArtifactOf(item, "path")
		if !ok {
			c.refuse("an item of tests.artifacts", item, `a path in quotes, or a table such as { path = "/app", exclude = ["*.pyc"] }`)
		}
		t.Artifacts = append(t.Artifacts, a)
	}
}

// ArtifactOf reads a TOML value: a path, or a table with one under key, and perhaps exclude.
func ArtifactOf(item any, key string) (a Artifact, ok bool) {
	table, ok := item.(map[string]any)
	if !ok {
		table = map[string]any{key: item}
	}
	patterns, excludes := table["exclude"].([]any)
	if a.Path, ok = table[key].(string); len(table) > 2 || len(table) == 2 && !excludes {
		return a, false
	}
	for _, item := range patterns {
		pattern, isText := item.(string)
		a.Exclude, ok = append(a.Exclude, pattern), ok && isText
	}
	a.Path = path.Clean(a.Path)
	return a, ok
}

func (s Spec) checkVerifier() error {
	switch t := s.Tests; {
	case t == nil:
		return nil
	case t.Environment == nil && (len(t.Artifacts) > 0 || t.Memory != 0 || t.Disk != 0):
		return fault.New(Invalid, "tests.artifacts, memory and disk are for tests with an image of their own").Then("add [tests.environment], or take them out")
	case t.Environment == nil:
		return nil
	case s.Scope() != box.OfAll:
		return fault.New(Invalid, `[tests.environment] needs subject.folder = "/"`).Then("add that, or let the tests run in the agent's image")
	case len(t.Artifacts) == 0 || len(t.Artifacts) > maxArtifacts:
		return fault.New(Invalid, "tests with an image of their own need 1 to %d artifacts, which are all that they see of the agent's work", maxArtifacts).
			Then(`add artifacts = ["/app"] to [tests]`)
	}
	for _, a := range s.Tests.Artifacts {
		name, absolute := strings.CutPrefix(a.Path, "/")
		if top, _, _ := strings.Cut(name, "/"); !absolute || !tree.ValidPath(name) || slices.Contains(runner.MountPoints(), top) {
			return fault.New(Invalid, "tests.artifacts cannot hold %.200q", a.Path).Then("write an absolute path below /, outside /dev, /proc, /sys and /trvs")
		}
	}
	return s.Tests.Environment.check("tests.environment")
}
