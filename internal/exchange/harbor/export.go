package harbor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// Exporter writes tasks in Harbor's form.
type Exporter struct {
	// Host works out which tests a task requires.
	Host *stage.Host
	// Image, if set, is the base for tasks that use this machine's toolchains.
	Image string
	// Grader is a build of trvs for the containers' platform.
	Grader string

	shipped string // the first copy of Grader, to which the others are links
}

// Export writes a folder in dir for each task.
func (x *Exporter) Export(ctx context.Context, tasks []*task.Task, dir string) (*convert.Result, error) {
	result := new(convert.Result)
	for _, t := range tasks {
		if err := result.Add(ctx, dir, t.Name, func(to stack.Stack) error { return x.export(ctx, t, to) }); err != nil {
			return nil, err
		}
		if grader := path.Join(dir, t.Name, graderFile); x.shipped == "" && slices.Contains(result.Written, t.Name) && t.Scope() == box.OfSubject {
			x.shipped = grader
		}
	}
	return result, nil
}

func (x *Exporter) export(ctx context.Context, t *task.Task, to stack.Stack) error {
	if err := exportable(t); err != nil {
		return err
	}
	c := configOf(t)
	write := x.exportSubject
	if t.Scope() == box.OfAll {
		write = exportWhole
	}
	if err := write(ctx, t, c, to); err != nil {
		return err
	}
	written, err := toml.Marshal(c)
	if err != nil {
		return err
	}
	return convert.WriteFiles(to, map[string]string{configFile: string(written), instructionFile: t.Instructions})
}

// exportable goes by the keys of the spec, so that one added later is refused until it is handled here.
func exportable(t *task.Task) error {
	known := strings.Fields("version instructions subject setup agent tests solution reward limits environment")
	for key := range t.Document().Members() {
		if !slices.Contains(known, key) {
			return convert.Refuse("trvs does not write its [%s] in Harbor's form", key)
		}
	}
	e := t.Environment
	switch signals := slices.Collect(maps.Keys(t.Signals)); {
	case !slices.Equal(signals, []string{task.SignalTests}) || len(t.Reward.Caps) > 0 || t.Reward.Weights[task.SignalTests] != 1:
		return convert.Refuse("it is judged by more than its tests")
	case t.Scope() == box.OfFolder:
		return convert.Refuse("its subject is a folder of an image, whose history Harbor would show")
	case e != nil && e.Build == nil && t.ImageReference() == "" || t.Separate() && t.Tests.Environment.Build == nil && t.Verifier().ImageReference() == "":
		return convert.Refuse("its image is a file of this machine").Then("push it to a registry, and name it by that")
	case t.Scope() == box.OfSubject && e != nil && (e.Build != nil || !t.Tests.Files.IsZero() || t.Solution != nil && !t.Solution.Files.IsZero()):
		return convert.Refuse("it has a subject of its own, and also a Dockerfile or files for the image")
	case t.Separate() && (t.Agent.KeepRunning || len(t.Tests.Environment.Ready) > 0):
		return convert.Refuse("Harbor's separate verifier has no healthcheck, and finds nothing that the agent left running")
	case t.Scope() == box.OfSubject && (t.Tests.Format == task.RewardFile || t.Tests.Format == task.MarkedLog):
		return convert.Refuse("it has a subject of its own, and tests of the format %q", t.Tests.Format)
	}
	return nil
}

func configOf(t *task.Task) *config {
	c := &config{SchemaVersion: "1.4", Metadata: map[string]string{"trvs_task_id": t.ID}}
	c.Agent.Timeout, c.Verifier.Timeout = float64(t.Agent.Timeout), float64(t.Tests.Timeout)
	// An agent that Harbor installs in the container reaches its model over the open network.
	if t.Agent.Network == agent.Disabled || t.Agent.Network == agent.Model && t.Scope() == box.OfAll {
		c.Agent.Network = noNetwork
	}
	if t.Tests.Network == agent.Disabled {
		c.Verifier.Network = noNetwork
	}
	c.Environment.MemoryMB, c.Environment.StorageMB = t.Limits.Memory>>20, t.Limits.Disk>>20
	if e := t.Environment; e != nil {
		c.Environment.Env = variablesOf(e.Env)
		if user := cmp.Or(t.Agent.User, e.User); user != "" {
			c.Agent.User = user
		}
		if user := cmp.Or(t.Tests.User, cmp.Or(t.Tests.Environment, e).User); user != "" {
			c.Verifier.User = user
		}
		if len(e.Ready) > 0 {
			c.Environment.Healthcheck = healthcheckOf(e)
		}
	}
	return c
}

// healthcheckOf tries for as long as e would.
func healthcheckOf(e *task.Environment) *healthcheck {
	h := &healthcheck{Command: text.Shell(e.Ready...), Retries: 1}
	if len(e.Ready) == 3 && e.Ready[0] == "bash" && e.Ready[1] == "-c" {
		h.Command = e.Ready[2]
	}
	h.StartPeriod = max(0, e.ReadyTimeout.Duration()-healthInterval-healthTimeout).Seconds()
	return h
}

func variablesOf(entries []string) map[string]string {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// lay writes a stored changeset into a folder.
func lay(ctx context.Context, t *task.Task, list digest.Digest, to stack.Stack, dir string) error {
	files, err := tree.ReadChangeset(ctx, t.Blobs, list)
	if err != nil || len(files) == 0 {
		return err
	}
	return layFiles(ctx, t.Blobs, files, to, dir)
}

func layFiles(ctx context.Context, blobs store.Reader, files tree.Changeset, to stack.Stack, dir string) error {
	into, err := to.Mkdirs(dir)
	if err != nil {
		return err
	}
	return into.Apply(ctx, blobs, files)
}

// exportWhole writes a task that has Harbor's shape already.
func exportWhole(ctx context.Context, t *task.Task, c *config, to stack.Stack) (err error) {
	solution := cmp.Or(t.Solution, &task.Solution{Run: []string{"/" + solveScript}})
	var fits, solves bool
	c.Verifier.Env, fits = scriptVariables(t.Tests.Run, testScript)
	c.Solution.Env, solves = scriptVariables(solution.Run, solveScript)
	if !fits || !solves || t.Tests.Format != task.RewardFile || !t.Tests.Hidden.IsZero() || len(t.Tests.Remove) > 0 || t.Setup != nil && stage.Shown(t.Setup.Run) != logFolders {
		return convert.Refuse("its subject is a whole image, but it has a setup, or other scripts than /%s and /%s", testScript, solveScript)
	}
	for dir, list := range map[string]digest.Digest{task.TestsDir: t.Tests.Files, task.SolutionDir: solution.Files} {
		if err := lay(ctx, t, list, to, dir); err != nil {
			return err
		}
	}
	if err := exportImage(ctx, t, &c.Environment, to, environmentDir); err != nil || !t.Separate() {
		return err
	}
	return exportVerifier(ctx, t, c, to)
}

// exportImage names a task's image in e, or writes its Dockerfile and context into dir.
func exportImage(ctx context.Context, t *task.Task, e *environment, to stack.Stack, dir string) error {
	own := t.Environment
	if e.Workdir = own.Workdir; own.Build == nil {
		e.Image = t.ImageReference()
		_, err := to.Mkdirs(dir)
		return err
	}
	if d, err := image.ParseDockerfile(own.Build.Dockerfile); err != nil || d.Starts() && !own.Entrypoint {
		return cmp.Or(err, error(convert.Refuse("Harbor would follow its Dockerfile's ENTRYPOINT or HEALTHCHECK, and the task does not").
			Then("set entrypoint = true, or take those lines out")))
	}
	e.BuildTimeout = float64(own.Build.Timeout)
	return cmp.Or(lay(ctx, t, own.Build.Context, to, dir), to.WriteFile(dir+"/Dockerfile", []byte(own.Build.Dockerfile)))
}

// scriptVariables undoes [script], and reports whether argv has that form.
func scriptVariables(argv []string, name string) (map[string]string, bool) {
	if len(argv) == 0 || argv[len(argv)-1] != "/"+name {
		return nil, false
	}
	words := slices.DeleteFunc(slices.Clone(argv[:len(argv)-1]), func(w string) bool { return w == "env" || w == "bash" || w == "-c" || w == startInImage })
	return variablesOf(words), !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(w, "=") })
}

// ship puts the grader into a task.
func (x *Exporter) ship(to stack.Stack) error {
	at, err := to.Clear(graderFile)
	if err != nil || x.shipped != "" && os.Link(x.shipped, at) == nil {
		return err
	}
	info, err := os.Stat(x.Grader)
	if err == nil {
		err = stack.Node{Kind: tree.Exec, Info: info, Path: x.Grader}.CopyFile(at)
	}
	if err != nil {
		return fmt.Errorf("copying the grader: %w", err)
	}
	return nil
}
