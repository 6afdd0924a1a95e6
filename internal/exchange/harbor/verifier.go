package harbor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// This file is about Harbor's separate verifier.

// published is the folder that is an artifact of every task.
const published = "/logs/artifacts"

// startInImage starts the script $0, which an image brought, as Harbor does. bash itself runs one that has no #! line.
const startInImage = `chmod +x "$0" 2>/dev/null || [ -x "$0" ] || exec bash "$0"; "$0"`

// addVerifier gives the tests an image of their own: the verifier's docker_image, or else tests/Dockerfile. Either
// holds the tests. With neither, they are laid into a fresh copy of the agent's image.
func (c *config) addVerifier(v *values, dir stack.Stack, f *convert.TaskFile, o Options) (err error) {
	settings, env := c.verifierEnvironment(), v.variables(c.Verifier.Env)
	e := settings.convert(v)
	f.Tests.Environment, f.Tests.Run = &e, append(withVariables(env), "bash", "-c", startInImage, "/"+testScript)
	if own := c.Verifier.Environment; own != nil {
		f.Tests.Memory = otherLimit(v.size("memory", own.MemoryMB, own.Memory), f.Limits.Memory, task.DefaultLimits().Memory)
		f.Tests.Disk = otherLimit(v.size("storage", own.StorageMB, own.Storage), f.Limits.Disk, task.DefaultLimits().Disk)
	} else {
		e.Image = ""
	}
	switch {
	case e.Image != "" && (!o.Build || !has(dir, testsDockerfile)):
		err = checkImage(e.Image)
	case has(dir, testsDockerfile):
		if err = useDockerfile(dir, testsDockerfile, &e); err == nil && has(dir, testScript) {
			_, err = script(dir, testScript, nil) // for its checks
		}
	default:
		e.Image, e.Dockerfile = f.Environment.Image, f.Environment.Dockerfile
		f.Tests.Script, err = script(dir, testScript, env)
	}
	if err != nil {
		return err
	}
	f.Tests.Artifacts, err = c.artifacts()
	return err
}

// otherLimit returns the verifier's limit, or "" if it is the agent's. One that is not given is the default.
func otherLimit(verifiers, agents string, fallback int64) string {
	usual := fmt.Sprintf("%dMiB", fallback>>20)
	if verifiers = cmp.Or(verifiers, usual); verifiers == cmp.Or(agents, usual) {
		return ""
	}
	return verifiers
}

func (c *config) artifacts() (artifacts []any, err error) {
	var paths []string
	for _, item := range slices.Concat(c.Artifacts, []any{published}) {
		if table, ok := item.(map[string]any); ok {
			if service := table["service"]; given(service) && service != mainService {
				return nil, convert.Refuse("it needs an artifact of the service %v", service).Then("run it with Harbor")
			}
			table = maps.Clone(table)
			delete(table, "service")
			delete(table, "destination") // where Harbor keeps its own copy
			item = table
		}
		switch a, ok := task.ArtifactOf(item, "source"); {
		case !ok:
			return nil, convert.Refuse("its artifact %v is neither a path nor a table with source and exclude", item).Then("edit its %s", configFile)
		case strings.HasPrefix(a.Path, "/logs/agent/trajectory"):
			return nil, convert.Refuse("its verifier reads %s, which only Harbor's agents write", a.Path).Then("run it with Harbor")
		case !slices.Contains(paths, a.Path):
			paths, artifacts = append(paths, a.Path), append(artifacts, artifactValue(a, "path"))
		}
	}
	return artifacts, nil
}

// artifactValue undoes [task.ArtifactOf].
func artifactValue(a task.Artifact, key string) any {
	if len(a.Exclude) == 0 {
		return a.Path
	}
	return map[string]any{key: a.Path, "exclude": a.Exclude}
}

// exportVerifier undoes [config.addVerifier].
func exportVerifier(ctx context.Context, t *task.Task, c *config, to stack.Stack) error {
	v := t.Verifier()
	e := &environment{Env: variablesOf(v.Environment.Env), MemoryMB: v.Limits.Memory >> 20, StorageMB: v.Limits.Disk >> 20, Workdir: v.Environment.Workdir}
	c.Verifier.Mode, c.Verifier.Environment = separate, e
	if t.Tests.Network == agent.Disabled {
		e.Network = noNetwork
	}
	for _, a := range t.Tests.Artifacts {
		c.Artifacts = append(c.Artifacts, artifactValue(a, "source"))
	}
	if !slices.ContainsFunc(t.Tests.Artifacts, func(a task.Artifact) bool { return a.Path == published }) {
		c.Artifacts = append(c.Artifacts, artifactValue(task.Artifact{Path: published, Exclude: []string{"*"}}, "source"))
	}
	if t.Tests.Files.IsZero() {
		return exportImage(ctx, v, e, to, task.TestsDir)
	}
	if v.Environment.Image != t.Environment.Image || !reflect.DeepEqual(v.Environment.Build, t.Environment.Build) || has(to, testsDockerfile) {
		return convert.Refuse("its tests have both files and an image other than the agent's, into which Harbor would lay none").
			Then("have the Dockerfile of [tests.environment] copy them to /tests")
	}
	e.BuildTimeout = c.Environment.BuildTimeout
	return nil
}
