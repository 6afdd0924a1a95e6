package task

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/tree"
)

// images pins the task's images, and seals what is laid into them.
func (a *admission) images(ctx context.Context, spec *Spec, own []string) (err error) {
	if err := a.serviceBuilds(ctx, spec, own); err != nil {
		return err
	}
	if err := a.environment(ctx, "environment", a.keys.Environment, spec.Environment, own); err != nil || spec.Tests == nil {
		return err
	}
	if spec.Tests.Files, err = a.sealFiles(ctx, "tests.files", value(a.keys.Tests.Files), nil); err != nil {
		return err
	}
	keys := a.keys.Tests.Environment
	if agents := a.keys.Environment.Dockerfile; keys.Dockerfile != "" && agents != "" && keys.Dockerfile != agents {
		if _, holds := disk.Within(a.path(filepath.Dir(keys.Dockerfile)), a.path(filepath.Dir(agents))); holds {
			return fault.New(Invalid, "the folder of tests.environment.dockerfile holds the agent's Dockerfile, which could copy the tests").
				Then(`give the tests a folder of their own, as in dockerfile = "tests/Dockerfile"`)
		}
	}
	return a.environment(ctx, "tests.environment", keys, spec.Tests.Environment, own)
}

func (a *admission) serviceBuilds(ctx context.Context, spec *Spec, own []string) (err error) {
	for _, name := range spec.Services() {
		file, b := a.keys.Needs[name].Dockerfile, &Build{Timeout: Seconds(defaultBuildTimeout.Seconds())}
		if file == "" {
			continue
		} else if spec.ServiceBuilds == nil {
			spec.ServiceBuilds = map[string]*Build{}
		}
		spec.ServiceBuilds[name] = b
		if spec.Needs[name].Server.Image, err = a.build(ctx, "needs."+name+".dockerfile", file, b, own); err != nil {
			return err
		}
	}
	return nil
}

// environment completes e, which may be nil, from the table at.
func (a *admission) environment(ctx context.Context, at string, keys EnvironmentKeys, e *Environment, own []string) (err error) {
	switch {
	case e == nil:
	case (keys.Image == "") == (keys.Dockerfile == ""):
		err = fault.New(Invalid, "[%s] must have either image or dockerfile", at).Then(`write image = "debian:12", or dockerfile = "environment/Dockerfile"`)
	case e.Build != nil:
		e.Image, err = a.build(ctx, at+".dockerfile", keys.Dockerfile, e.Build, own)
	default:
		e.Image, err = a.pin(ctx, keys.Image)
	}
	return err
}

// pin returns the id of the image that name means, and notes where it is found.
func (a *admission) pin(ctx context.Context, name string) (digest.Digest, error) {
	if a.Images.Cache == nil {
		return digest.Digest{}, fault.New(Invalid, "this command does not take tasks that have an image")
	}
	if image.IsPath(name) && !filepath.IsAbs(name) {
		name = a.dir + "/" + name
	}
	pin, err := a.Images.Resolve(ctx, name)
	a.pins = append(a.pins, pin)
	return pin.ID, err
}

// build seals a Dockerfile with the files beside it, pins its images, and returns the id of its base.
func (a *admission) build(ctx context.Context, key, file string, b *Build, own []string) (base digest.Digest, err error) {
	if b.Dockerfile, err = a.readText(key, file, image.MaxDockerfile); err != nil {
		return base, err
	}
	parsed, err := image.ParseDockerfile(b.Dockerfile)
	if err != nil {
		return base, err
	}
	if b.Context, err = a.sealContext(ctx, key, a.path(filepath.Dir(file)), own); err != nil {
		return base, err
	}
	b.Images = map[string]digest.Digest{}
	for _, name := range parsed.Others {
		if b.Images[name], err = a.pin(ctx, name); err != nil {
			return base, err
		}
	}
	if len(b.Images) == 0 {
		b.Images = nil // as it is read back
	}
	if parsed.From == "" {
		return base, nil
	}
	return a.pin(ctx, parsed.From)
}

func (a *admission) sealContext(ctx context.Context, key, dir string, own []string) (digest.Digest, error) {
	rules, err := disk.ReadFile(filepath.Join(dir, ".dockerignore"), image.MaxDockerfile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return digest.Digest{}, fault.New(Invalid, "%s: %w", key, err)
	}
	ignored, err := image.Ignoring(rules)
	if err != nil {
		return digest.Digest{}, err
	}
	private := map[string]bool{}
	for _, p := range slices.Concat(own, a.Leave.Paths) {
		if rel, ok := disk.Within(dir, p); ok {
			private[rel] = true
		}
	}
	return a.sealFiles(ctx, key, dir, func(path string) bool { return ignored(path) || tree.Under(private, path) })
}

func (t *Task) notePins(pins []image.Pin) {
	for _, pin := range pins {
		if t.Environment != nil && pin.ID == t.Environment.Image {
			t.ImageSource = cmp.Or(t.ImageSource, pin.Source)
		} else if t.Pin(pin.ID).Source == "" {
			t.OtherImages = append(t.OtherImages, pin)
		}
	}
}

// Pin says where one of the task's images is found.
func (t *Task) Pin(id digest.Digest) image.Pin {
	if i := slices.IndexFunc(t.OtherImages, func(p image.Pin) bool { return p.ID == id }); i >= 0 {
		return t.OtherImages[i]
	} else if t.Environment != nil && t.Environment.Image == id {
		return image.Pin{ID: id, Source: t.ImageSource}
	}
	return image.Pin{ID: id}
}

// In returns a copy of the task that runs in another of its environments.
func (t *Task) In(e *Environment) *Task {
	other := *t
	if t.Environment != nil {
		other.OtherImages = append(slices.Clone(t.OtherImages), t.Pin(t.Environment.Image))
	}
	other.Environment, other.ImageSource = e, t.Pin(e.Image).Source
	return &other
}

// ImageReference returns the name, with its digest, under which a registry has the task's image, or "".
func (t *Task) ImageReference() string {
	if image.IsPath(cmp.Or(t.ImageSource, "/")) || !strings.Contains(t.ImageSource, "@") {
		return ""
	}
	return t.ImageSource
}
