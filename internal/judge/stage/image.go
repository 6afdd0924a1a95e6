package stage

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

// ImageFacts says, in a receipt, which image an episode ran in.
type ImageFacts struct {
	ID        digest.Digest `json:"id"`
	Reference string        `json:"reference,omitzero"` // in a registry, with its digest
	Built     bool          `json:"built,omitzero"`     // the task's Dockerfile was built on it
	UID       int           `json:"uid"`
	Users     bool          `json:"users,omitzero"`    // it had real users, and not just one
	Changes   string        `json:"changes"`           // the folder whose changes count
	Verifier  digest.Digest `json:"verifier,omitzero"` // the tests' own image, or its base
}

// imageSystem runs a task's commands in its image.
type imageSystem struct {
	*Stage
	env     []string
	image   *image.Root
	oneUser bool
}

func (*imageSystem) prepare(*box.Box) error { return nil }

func (s *imageSystem) environment(b *box.Box) (env, mounts []string) {
	if home := b.Path(runner.Home); home == box.SiteHome || home != s.spec.System.Home {
		return toolchain.Merge(s.env, []string{"HOME=" + home}), nil
	}
	return slices.Clone(s.env), nil
}

func (s *imageSystem) hasProgram(b *box.Box, name string) bool {
	root, err := b.Start().Child(runner.System)
	return err != nil || image.HasProgram(root.Dir, s.env, name)
}

func (s *imageSystem) facts(context.Context) (map[string]string, *ImageFacts) {
	e, system := s.Task.Environment, s.spec.System
	facts := &ImageFacts{ID: e.Image, Reference: s.Task.ImageReference(), Built: e.Build != nil, UID: s.agent.of(s.spec).System.UID, Users: system.Users, Changes: cmp.Or(s.Task.Subject.Folder, system.Dir)}
	if s.Task.Separate() {
		facts.Verifier = s.Task.Tests.Environment.Image
	}
	return nil, facts
}

func (s *imageSystem) images() image.Store {
	return image.Store{Cache: s.Cache, Say: s.Say, OneUser: s.oneUser}
}

// plan plans the layers of a task that has an image, which it pulls and builds if the cache lacks it.
func (s *imageSystem) plan(ctx context.Context) error {
	s.system = s
	t, e := s.Task, s.Task.Environment
	root, err := s.root(ctx)
	if err == nil && t.Tests != nil && t.Tests.Format == task.RewardFile {
		root, err = s.images().WithOpenFolders(ctx, root, "logs/agent", "logs/artifacts", task.RewardDir) // as Harbor's scripts expect
	}
	if err != nil {
		return err
	}
	root.User, root.Dir = cmp.Or(e.User, root.User), cmp.Or(e.Workdir, root.Dir)
	root.Env, root.Key = withVariables(root, e.Env), digest.OfParts(append([]string{root.Key.String()}, e.Env...)...)
	if t.Scope() == box.OfFolder {
		root.Dir = t.Subject.Folder
	}
	s.image = root
	if s.spec.System, s.env, err = root.System(t.Scope()); err != nil {
		return err
	}
	if t.Scope() == box.OfSubject && e.Workdir == "" {
		s.spec.System.Dir = path.Join(s.Runner.Root(runner.Site{}), runner.Work)
	}
	if t.Scope() == box.OfFolder {
		err = s.sealFolder(ctx)
	}
	if err != nil {
		return err
	}
	if s.spec.Layers, err = homeLayers(t.Name, s.spec.System); err != nil {
		return err
	}
	if err := s.stageVerifier(ctx); err != nil {
		return err
	}
	if err := s.planSetup(ctx); err != nil {
		return err
	}
	s.planReserved()
	return s.planUsers(*root)
}

func withVariables(root *image.Root, env []string) []string {
	if own := image.Getenv(env, "PATH"); own != "" {
		env = append(slices.Clone(env), "PATH="+strings.ReplaceAll(own, task.ImagePath, root.Path()))
	}
	return toolchain.Merge(root.Env, env)
}

// root pulls or builds the task's image.
func (s *imageSystem) root(ctx context.Context) (*image.Root, error) {
	base, b := s.Task.Pin(s.Task.Environment.Image), s.Task.Environment.Build
	if b == nil {
		return s.images().Open(ctx, base)
	}
	dockerfile, err := image.ParseDockerfile(b.Dockerfile)
	if err != nil {
		return nil, err
	}
	files, err := tree.ReadChangeset(ctx, s.Blobs, b.Context)
	if err != nil {
		return nil, err
	}
	pins := map[string]image.Pin{dockerfile.From: base}
	for name, id := range b.Images {
		pins[name] = s.Task.Pin(id)
	}
	return s.images().Build(ctx, image.Recipe{
		Name: s.Task.Name, Dockerfile: dockerfile, Images: pins, Context: files, Blobs: s.Blobs, Runner: s.Runner, Timeout: b.Timeout.Duration(),
		Credentials: s.Trusted(), Confine: s.confineBuild,
	})
}

func (s *imageSystem) sealFolder(ctx context.Context) error {
	system := s.spec.System
	n, err := system.Layers.Lookup(runner.System + system.Dir)
	if err != nil {
		return err
	}
	if n.Kind != tree.Dir {
		return fault.New(task.Invalid, "subject.folder is %s, and the image has no such folder", s.Task.Subject.Folder).Then("name a folder of the image")
	}
	s.Subject, err = box.SealFolder(ctx, s.Cache, system)
	s.spec.Subject = s.Subject
	return err
}

// agentLayer hides a folder's history from the agent. The tests keep it,
// since their scripts may check files out.
func (s *imageSystem) agentLayer() *box.Layer {
	if s.Task.Scope() != box.OfFolder {
		return nil
	}
	return &box.Layer{Kind: "repository", Over: s.agent.of(s.spec), Make: func(ctx context.Context, b *box.Box) error {
		s.Say("hiding the subject's history")
		if err := b.ForgetHistory(ctx); err != nil {
			return err
		}
		return tryRun(ctx, b, s.Command(b, []string{"git", "update-index", "-q", "--refresh"}, agent.Disabled, tenMinutes))
	}}
}

// fetching leaves out the package managers' settings, which name files that an image lacks.
func (*imageSystem) fetching(credentials bool) toolchain.Fetch {
	env := image.Proxies(credentials)
	return toolchain.Fetch{Env: env, Secrets: credential.Find(strings.Join(env, "\n"))}
}

// Lay puts the files of a stored changeset into a folder of b's image.
func (s *Stage) Lay(ctx context.Context, b *box.Box, dir string, list digest.Digest) error {
	files, err := tree.ReadChangeset(ctx, s.Blobs, list)
	if err != nil || len(files) == 0 {
		return err
	}
	into, err := b.Files().Mkdirs(runner.System + "/" + dir)
	if err != nil {
		return err
	}
	return into.Apply(ctx, s.Blobs, files)
}

// Base returns the tree against which a diff shows changes. Of an image it
// holds only the changed paths, so that evidence costs what the agent changed.
func (s *Stage) Base(ctx context.Context, changes tree.Changeset) (*tree.Tree, error) {
	if s.Task.Scope() == box.OfSubject {
		return s.Subject, nil
	}
	b, err := s.Open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	files, err := b.Before(ctx, s.Task.Shown(changes), s.Cache.Store)
	if err != nil {
		return nil, err
	}
	root, err := tree.Build(ctx, s.Cache.Store, files)
	return tree.Open(s.Blobs, root), err
}
