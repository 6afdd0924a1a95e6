package engine

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/exchange/attest"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/study/named"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/study/suite"
)

// What the command line needs of package container.
const (
	ContainerVariable = container.Variable
	ContainerLink     = container.LinkCommand
)

// ServeContainerLink is the first process of a container.
func ServeContainerLink() error { return container.ServeLink() }

// InContainer reports whether this process is the command in a container, and what the user said to lead there.
func InContainer() (setting string, inside bool) {
	s, inside := container.Inside()
	return string(s), inside
}

// ContainerListener returns, in a container, the clients of [Contained.Listen]. Elsewhere it returns nil.
func ContainerListener() (net.Listener, error) { return container.Listen() }

// Contained is a command line that may run in a container, with what it names.
type Contained struct {
	// Setting is that of --container or its variable, or "".
	Setting string
	Args    []string

	// Sources are suites, tasks and bundles; Saved are runs and episodes; Either may be a suite or a repository.
	Sources, Saved, Repositories, Either []string
	// Services are files that describe some, and Inputs other files and folders.
	Services, Inputs []string
	// Output is a folder to write in. Published is a file or a folder that is made beside its place and then moved there.
	Output, Published string
	// Temporary asks for a new folder as the Output, and adds it to Args.
	Temporary bool

	Agents []agent.Options
	// Candidates is a file of more agents, to which the first of Agents lends its options.
	Candidates string
	Language   string
	// Images, Dockerfiles and Commands are those that the sandbox will pull, build and run.
	Images, Dockerfiles, Commands []string
	// Cluster has the addresses of a Temporal server and a store.
	Cluster []string
	GitHub  bool

	// OfCache says that it only uses the cache, and Delegates that its trials run on other machines.
	OfCache, Delegates      bool
	ReadsInput, Interactive bool
	// Listen, if set, opens the port on which it serves.
	Listen func() (net.Listener, error)
}

// Contain runs the command in a container, if that is where it belongs, and returns its exit status.
func (e *Engine) Contain(ctx context.Context, c Contained) (ran bool, status int, err error) {
	found, err := e.containerFor(ctx, c, runtime.GOOS)
	if found == nil {
		return false, 0, err
	}
	e.Status("preparing the container…")
	found.Say = func(line string) { e.Say(line); e.Status("preparing the container…") }
	if c.Temporary {
		if c.Output, err = os.MkdirTemp("", "trvs-demo-"); err != nil {
			return true, 0, err
		}
		defer os.Remove(c.Output)
		c.Args = append(c.Args, "--output", c.Output)
	}
	things, err := e.name(ctx, c)
	if err != nil {
		return true, 0, err
	}
	job := container.Job{
		Access: things.Access, Fetching: things.Fetching(), Args: c.Args, Setting: container.Setting(c.Setting),
		ReadsInput: c.ReadsInput, Interactive: c.Interactive,
	}
	if c.Listen != nil {
		if job.Listener, err = c.Listen(); err != nil {
			return true, 0, err
		}
		defer job.Listener.Close()
	}
	// With no project to go by, a run is judged in the image that made it, and what names no task takes the last one.
	var recalled container.Base
	if !things.HasProject() && len(c.Saved) > 0 {
		recalled = found.Recall(c.Saved[0])
	} else if len(c.Sources)+len(c.Either)+len(c.Repositories) == 0 && c.Language == "" {
		recalled = found.Recall(found.Dir)
	}
	base, programs, err := things.Image(job.Setting.Image(), recalled)
	if err != nil {
		return true, 0, err
	}
	image, err := found.Prepare(ctx, base, programs, job.Fetching)
	if err != nil {
		return true, 0, err
	}
	if found.Remember(found.Dir, base); c.Output != "" {
		found.Remember(c.Output, base)
	}
	e.Status("")
	status, err = found.Run(ctx, image, job)
	return true, status, err
}

// containerFor returns the engine in which the command is to run, or nil.
// Unasked, a container takes only what could not run on the system without it.
func (e *Engine) containerFor(ctx context.Context, c Contained, system string) (*container.Engine, error) {
	_, inside := container.Inside()
	asked := c.Setting != ""
	if inside || container.Setting(c.Setting).Off() ||
		!asked && (system == "linux" || !e.needsSandbox(ctx, c) || len(container.Installed()) == 0) {
		return nil, nil
	}
	found, err := container.Find(ctx, system)
	if err != nil && !asked && ctx.Err() == nil {
		e.say("%s, so there is no container and no sandbox; %s", err, fault.Of(err).Next)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if found.Dir, err = e.home(); err != nil || !asked && c.OfCache && len(c.Images) == 0 && !found.HasVolume(ctx) {
		return nil, err
	}
	return found, nil
}

func (e *Engine) needsSandbox(ctx context.Context, c Contained) bool {
	runner, err := e.RunnerName(slices.ContainsFunc(c.Sources, func(path string) bool { return e.asksTrust(ctx, path) }))
	return err == nil && runner == Sandbox && !c.Delegates
}

// asksTrust reports whether a path is in a TRAAVIIS format, whose tasks ask for the trusted-local runner.
func (e *Engine) asksTrust(ctx context.Context, path string) bool {
	switch e.Open(ctx, path, Labels{}).(type) {
	case envPackage, evalBundle:
		return true
	}
	return false
}

// name works out all that the command names.
func (e *Engine) name(ctx context.Context, c Contained) (*named.Things, error) {
	t := named.New(ctx, e.Machine())
	for _, path := range c.Either {
		if t.Source(ctx, path) || suite.IsBundle(path) {
			c.Sources = append(c.Sources, path)
		} else {
			c.Repositories = append(c.Repositories, path)
		}
	}
	for _, path := range c.Repositories {
		t.Repository(ctx, path)
	}
	for _, path := range slices.Concat(c.Sources, c.Saved) {
		t.Read(attest.Target{Path: path}.File())
		switch {
		case t.Source(ctx, path):
		case e.asksTrust(ctx, path):
			t.Language(lang.OfProgram("python3"))
			if len(c.Agents) > 0 && c.Candidates != "" { // such a batch's folder must be new
				c.Output, c.Published = "", c.Output
			}
		case suite.IsBundle(path):
			if admitted, err := e.Admit(ctx, path, run.Selection{}); err == nil {
				for _, one := range admitted.Tasks {
					t.Admitted(one)
				}
			}
		default:
			t.Saved(ctx, path)
		}
	}
	for _, l := range lang.All() {
		if l.Name == c.Language {
			t.Language(l)
		}
	}
	t.Language(lang.OfCommand(strings.Join(c.Commands, " "))...)
	for _, file := range c.Services {
		t.Services(file)
	}
	for _, path := range c.Inputs {
		t.Read(path)
	}
	for _, o := range append(c.Agents, e.Judge) {
		t.Agent(o)
	}
	if c.Candidates != "" {
		t.Candidates(c.Candidates, c.Agents[0])
	}
	for _, image := range c.Images {
		t.TaskImage(image)
	}
	for _, file := range c.Dockerfiles {
		t.Dockerfile(file)
	}
	if len(c.Cluster) > 0 {
		t.Cluster(c.Cluster...)
	}
	if c.GitHub {
		// The token may be in the system's key chain.
		if token, err := exec.CommandContext(ctx, "gh", "auth", "token").Output(); err == nil {
			t.Env = append(t.Env, "GH_TOKEN="+strings.TrimSpace(string(token)))
		}
		t.Settings("GH_", "GITHUB_TOKEN")
		t.Program(lang.FromDebian("gh", "gh"))
	}
	return t, cmp.Or(nameOutputs(t, c), ctx.Err())
}

func nameOutputs(t *named.Things, c Contained) error {
	dir := c.Output
	switch around := filepath.Dir(filepath.Clean(c.Published)); {
	case c.Published == "" && dir == "":
		return nil
	case c.Published == "":
	case filepath.Base(disk.Real(around)) == suite.TasksDir:
		// A new task's id and place depend on the suite around it.
		dir = filepath.Join(around, "..")
		t.Use(c.Published)
	default:
		t.Publish(c.Published)
		return evidence.Writable(around)
	}
	t.Output(dir)
	return evidence.Writable(dir)
}
