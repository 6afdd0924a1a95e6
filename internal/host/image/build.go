package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
)

// stepKind is what trvs cache calls the layer of a step.
const stepKind = "image step"

// Recipe is a Dockerfile with all that it needs.
type Recipe struct {
	Name       string // for people who list the cache
	Dockerfile *Dockerfile
	Images     map[string]Pin // by the names that the Dockerfile has for them
	Context    tree.Changeset
	Blobs      store.Reader
	Runner     runner.Runner
	Timeout    time.Duration // for all steps together
	// Credentials leaves the password in the address of the user's proxy.
	Credentials bool
	// Confine, if set, narrows what each step may reach.
	Confine func(*runner.Command)
}

// Build follows a Dockerfile in the sandbox, with the network. Each step that
// writes is a layer, shared by all Dockerfiles that begin alike.
func (s Store) Build(ctx context.Context, recipe Recipe) (*Root, error) {
	all, stages := &build{Store: s, Recipe: recipe, left: recipe.Timeout, built: map[*stage]*builder{}}, recipe.Dockerfile.stages
	var b *builder
	for i, stage := range stages {
		if !stage.used {
			continue
		}
		base, err := all.open(ctx, stage.base)
		if err != nil {
			return nil, err
		}
		b = &builder{build: all, stage: stage, root: *base}
		b.root.Env = toolchain.Merge([]string{defaultPath}, base.Env)
		if parent := all.built[stage.base.stage]; parent != nil {
			b.args = slices.Clone(parent.args)
		}
		where := ""
		if len(stages) > 1 {
			where = fmt.Sprintf("stage %d of %d, ", i+1, len(stages))
		}
		for j, n := range stage.steps {
			b.doing = fmt.Sprintf("building the image: %sstep %d of %d, %s", where, j+1, len(stage.steps), n.Value)
			if err := b.step(ctx, n); err != nil {
				return nil, err
			}
		}
		all.built[stage] = b
	}
	return &b.root, nil
}

// build is the following of one Dockerfile.
type build struct {
	Store
	Recipe
	left  time.Duration
	built map[*stage]*builder
}

func (b *build) open(ctx context.Context, o origin) (*Root, error) {
	if o.stage != nil {
		return &b.built[o.stage].root, nil
	} else if o.image != "" {
		return b.Open(ctx, b.Images[o.image])
	}
	key := digest.OfParts("image scratch.v1")
	dir, err := b.Cache.Layer(ctx, key, cache.Label{Kind: layerKind, Of: "scratch"}, func(dir string) error {
		return errors.Join(tree.Mkdir(dir), tree.Mkdir(path.Join(dir, runner.System)))
	})
	return &Root{Key: b.withOwners(key), Users: b.users(), Layers: stack.Stack{dir}, Dir: "/"}, err
}

// builder follows one stage.
type builder struct {
	*build
	stage  *stage
	root   Root
	args   []string
	hasCmd bool
	doing  string
}

func (b *builder) variables() []string { return toolchain.Merge(b.args, b.root.Env) }

func (b *builder) expand(n *parser.Node, word string) (string, error) {
	return b.Dockerfile.expand(n, word, b.variables())
}

func (b *builder) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", b.root.Dir, name)
}

func (b *builder) step(ctx context.Context, n *parser.Node) (err error) {
	switch args := arguments(n); n.Value {
	case "ARG":
		b.args, err = b.Dockerfile.declare(n, b.args, b.root.Env)
	case "ENV":
		var set []string
		for triple := range slices.Chunk(args, 3) { // name, value and the sign between them
			name, err := b.expand(n, triple[0])
			if err != nil {
				return err
			}
			value, err := b.expand(n, triple[1])
			if err != nil {
				return err
			}
			set = append(set, name+"="+value)
		}
		b.root.Env = toolchain.Merge(b.root.Env, set)
	case "USER":
		b.root.User, err = b.expand(n, args[0])
	case "SHELL":
		b.root.Shell = args
	case "WORKDIR":
		dir, err := b.expand(n, args[0])
		if err != nil {
			return err
		}
		b.root.Dir = b.absolute(dir)
		return b.mkdirs(ctx, n, true, b.root.Dir)
	case "VOLUME": // a trial's files are its own already
		for i := range args {
			if args[i], err = b.expand(n, args[i]); err != nil {
				return err
			}
		}
		return b.mkdirs(ctx, n, false, args...)
	case "CMD":
		b.root.Cmd, b.hasCmd = b.command(n), true
	case "ENTRYPOINT":
		if b.root.Entrypoint = program(b.command(n)); !b.hasCmd {
			b.root.Cmd = nil
		}
	case "HEALTHCHECK":
		b.root.health, err = healthOf(n)
	case "COPY", "ADD":
		return b.copy(ctx, n)
	case "RUN":
		return b.run(ctx, n)
	}
	return err
}

// command returns what an instruction runs, in its exec or its shell form.
func (b *builder) command(n *parser.Node) []string {
	if n.Attributes["json"] {
		return arguments(n)
	}
	return b.root.inShell(shellText(n))
}

func (b *builder) mkdirs(ctx context.Context, n *parser.Node, asUser bool, dirs ...string) error {
	return b.layer(ctx, append([]string{n.Value}, dirs...), func(in *box.Box, _ []string) error {
		w, err := b.writer(in, "", "")
		if asUser {
			w.chown = new(in.User())
		}
		for _, dir := range dirs {
			if err == nil {
				_, err = w.mkdirs(dir)
			}
		}
		return err
	})
}

// layer adds what write does to the image. parts name all that it depends on, besides the image so far.
func (b *builder) layer(ctx context.Context, parts []string, write func(in *box.Box, env []string) error) error {
	key := digest.OfParts(append([]string{"image step.v1", b.root.Key.String(), b.root.User, b.root.Dir}, parts...)...)
	dir, err := b.Cache.Layer(ctx, key, cache.Label{Kind: stepKind, Of: b.Name}, func(dir string) error {
		b.say(b.doing)
		system, env, err := b.root.System(box.OfAll)
		if err != nil {
			return err
		}
		in, err := box.Open(ctx, b.Runner, b.Cache, box.Spec{System: system})
		if err != nil {
			return err
		}
		defer in.Close()
		if err := write(in, env); err != nil {
			return err
		}
		return in.KeepSystem(dir)
	})
	b.root.Key, b.root.Layers = key, append([]string{dir}, b.root.Layers...)
	return err
}

func (b *builder) run(ctx context.Context, n *parser.Node) error {
	const scriptFile = runner.IO + "/script"
	argv, script, offline := b.command(n), shellText(n), flag(n, "--network") == "none"
	mounts, key, err := b.mounts(ctx, n)
	if err != nil {
		return err
	} else if offline {
		key = append(key, "offline")
	}
	return b.layer(ctx, slices.Concat([]string{n.Value, digest.OfParts(slices.Concat(b.variables(), key)...).String()}, argv), func(in *box.Box, env []string) error {
		unmount, err := b.mount(in, mounts)
		if err != nil {
			return err
		}
		if len(n.Heredocs) > 0 && strings.HasPrefix(script, "#!") {
			err := in.Files().Put(scriptFile, func(at string) error { return disk.Create(at, 0o755, disk.Data([]byte(script))) })
			if argv = []string{in.Path(scriptFile)}; err != nil {
				return err
			}
		}
		log := clip.New(0, 8<<10)
		cmd := runner.Command{
			Argv: argv, Dir: runner.Work, Env: toolchain.Merge(Proxies(b.Credentials), b.args, env), Stdout: log, Stderr: log, Timeout: max(b.left, time.Millisecond),
		}
		if cmd.Offline = offline; b.Confine != nil && !offline {
			b.Confine(&cmd)
		}
		exit, err := in.Run(ctx, cmd)
		b.left -= exit.Duration
		switch {
		case fault.CodeOf(err) == runner.CannotStart:
			return fault.New(BuildFailed, "line %d of the Dockerfile could not start: %s", n.StartLine, err.Error()).Then("use a base image that has that program")
		case err != nil:
			return err
		case exit.Ending == runner.TimedOut:
			return fault.New(BuildFailed, "the build ran out of time at line %d of the Dockerfile", n.StartLine).
				WithLog(log.Log().Ending()).Then("give the command again, since finished steps are kept, or raise [environment] build_timeout")
		case !exit.Succeeded():
			return fault.New(BuildFailed, "line %d of the Dockerfile failed with status %d: %.200s", n.StartLine, exit.Code, n.Original).
				WithLog(log.Log().Ending()).Then("correct that line, or what it needs from the network")
		}
		return unmount()
	})
}

// shellText returns what the shell is given for a RUN. A lone here-document is the script itself.
func shellText(n *parser.Node) string {
	text := strings.Join(arguments(n), " ")
	if lone, _ := parser.ParseHeredoc(text); lone != nil && len(n.Heredocs) == 1 && len(strings.Fields(text)) == 1 {
		return content(n.Heredocs[0])
	}
	for _, doc := range n.Heredocs {
		text += "\n" + doc.Content + doc.Name
	}
	return text
}

func content(doc parser.Heredoc) string {
	if doc.Chomp {
		return parser.ChompHeredocContent(doc.Content)
	}
	return doc.Content
}

// Proxies returns the user's proxy settings, which a build and a setup get and no key covers.
func Proxies(credentials bool) (env []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"} {
		for _, name := range []string{name, strings.ToLower(name)} {
			if value := os.Getenv(name); value != "" && credentials {
				env = append(env, name+"="+value)
			} else if value != "" {
				env = append(env, name+"="+credential.Strip(value))
			}
		}
	}
	return env
}
