package task

import (
	"context"
	"maps"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

const defaultBuildTimeout = time.Hour

// EnvironmentKeys is the [environment] table as it is written.
type EnvironmentKeys struct {
	// Image is a name in a registry, or a path that starts with ./, ../ or / and leads to an OCI layout or a file from docker save. #TAG
	// after a path picks one of several images.
	Image string `toml:"image"`
	// Dockerfile is the path of a Dockerfile, in place of image. Its folder is the context, less .dockerignore and the task's own files.
	Dockerfile string `toml:"dockerfile"`
	// BuildTimeout is the time for all its RUN steps together. The default is "1h".
	BuildTimeout any `toml:"build_timeout"`
	// User overrides the image's user. With none, it is root.
	User string `toml:"user"`
	// Workdir overrides the image's working folder.
	Workdir string `toml:"workdir"`
	// Env overrides the image's variables. In PATH, ${PATH} stands for the image's.
	Env map[string]string `toml:"env"`
	// Entrypoint, if true, starts the image's ENTRYPOINT before each phase, with the arguments sh -c "sleep infinity", and waits for its HEALTHCHECK.
	Entrypoint *bool `toml:"entrypoint"`
	// Ready is a command that must succeed in the image before a phase begins. It is tried until it does.
	Ready any `toml:"ready"`
	// ReadyTimeout is the time for both. The default is "2m".
	ReadyTimeout any `toml:"ready_timeout"`
}

// over is [Keys.over] for the two keys that exclude each other.
func (k EnvironmentKeys) over(defaults EnvironmentKeys) EnvironmentKeys {
	if k.Image != "" || k.Dockerfile != "" {
		defaults.Image, defaults.Dockerfile = "", ""
	}
	return defaults
}

// imageKeys converts the keys about images that name no file.
func (k Keys) imageKeys(c *converter, s *Spec) {
	if k.Subject.Folder != "" {
		s.Subject.Folder = path.Clean(k.Subject.Folder)
	}
	if t := s.Tests; t != nil {
		t.Parser, t.FailOnly, t.User = k.Tests.Parser, value(k.Tests.FailOnly), k.Tests.User
		k.verifierKeys(c, t)
		if s.Subject.Folder == "/" && k.Tests.Protected == nil {
			t.Protected = []string{TestsDir} // the usual globs would match all over a system
		}
	}
	s.Environment, s.Agent.User = k.Environment.convert(c, "environment"), k.Agent.User
}

// convert gives nil for a table that was left out. at is the table's name.
func (k EnvironmentKeys) convert(c *converter, at string) *Environment {
	if reflect.ValueOf(k).IsZero() {
		return nil
	}
	e := &Environment{User: k.User}
	k.startup(c, at, e)
	if k.Workdir != "" {
		e.Workdir = path.Clean(k.Workdir)
	}
	for _, name := range slices.Sorted(maps.Keys(k.Env)) {
		e.Env = append(e.Env, name+"="+k.Env[name])
	}
	if k.Dockerfile != "" {
		e.Build = &Build{Timeout: c.seconds(at+".build_timeout", k.BuildTimeout, defaultBuildTimeout)}
	}
	return e
}

// imageSubject stands in for a subject that is a folder of the image. That is
// read only when the task is staged, so admitting a suite pulls no layer.
func (a *admission) imageSubject(ctx context.Context) (*tree.Tree, string, error) {
	if s := a.keys.Subject; s.Path != "" || s.Git != "" || value(s.Copy) {
		return nil, "", fault.New(Invalid, "subject.folder excludes path, git and copy").Then("keep one way to name the subject")
	}
	root, err := tree.Build(ctx, a.Store, nil)
	return tree.Open(a.Store, root), a.dir, err
}

// sealFiles seals a folder as a changeset, less what leave, if not nil, names. An empty one gives zero.
func (a *admission) sealFiles(ctx context.Context, key, rel string, leave func(string) bool) (digest.Digest, error) {
	if rel == "" {
		return digest.Digest{}, nil
	}
	dir, err := a.folder(key, rel)
	if err != nil {
		return digest.Digest{}, err
	}
	files, err := a.Sealer.Overlay(ctx, dir)
	if leave != nil {
		files = slices.DeleteFunc(files, func(e tree.Entry) bool { return leave(e.Path) })
	}
	if err != nil || len(files) == 0 {
		return digest.Digest{}, err
	}
	return store.PutBytes(ctx, a.Store, files.Encode())
}

// lateSolution reads a solution whose changes are known only once the task is
// staged: a command, or a patch to a folder of the image. For others it gives nil.
func (a *admission) lateSolution(ctx context.Context) (s *Solution, err error) {
	keys, c := a.keys.Solution, new(converter)
	s = &Solution{Run: c.command("solution.run", keys.Run)}
	switch hasPatch := value(keys.Patch) != ""; {
	case c.err != nil:
		return nil, c.err
	case (len(s.Run) > 0 || hasPatch && a.keys.Subject.Folder != "") && value(keys.Result) != "":
		return nil, fault.New(Invalid, "solution.result cannot go with solution.run, nor with a patch to a folder of an image").Then("take it out")
	case len(s.Run) > 0 && hasPatch || len(s.Run) == 0 && value(keys.Files) != "":
		return nil, fault.New(Invalid, "solution.run excludes patch, and solution.files needs it").Then("keep either a patch or a command")
	case len(s.Run) > 0:
		err = checkRun("solution", s.Run, 1)
		if err == nil {
			s.Files, err = a.sealFiles(ctx, "solution.files", value(keys.Files), nil)
		}
	case !hasPatch || a.keys.Subject.Folder == "":
		return nil, nil
	default:
		var diff []byte
		if diff, err = a.read("solution.patch", *keys.Patch, MaxPatch); err == nil {
			s.Patch, err = store.PutBytes(ctx, a.Store, diff)
		}
	}
	if err != nil {
		return nil, err
	}
	s.Changes, err = store.PutBytes(ctx, a.Store, nil)
	return s, err
}
