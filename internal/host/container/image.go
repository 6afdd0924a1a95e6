package container

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
)

// Image is what the engine says of one.
type Image struct {
	ID     string `json:"Id"`
	Arch   string `json:"Architecture"`
	Config struct {
		Env    []string
		Labels map[string]string
	}
	program string // trvs for it
}

// repository holds the images that trvs makes.
const repository = "localhost/trvs"

// programsLabel lists the programs that an image is known to have.
const programsLabel = "trvs.programs"

// Prepare returns an image that starts from base and has the programs. Each base has one such
// image, to which a program is added when it is first wanted, so its version stays from then on.
func (e *Engine) Prepare(ctx context.Context, base Base, programs []lang.Install, fetching Access) (*Image, error) {
	if err := os.MkdirAll(filepath.Join(e.Dir, keptDir), 0o700); err != nil {
		return nil, fault.New(cache.Unusable, "cannot use the cache: %w", err).Then("set TRVS_HOME to a folder that you can write")
	}
	image, err := e.base(ctx, base)
	if err != nil {
		return nil, err
	}
	program, err := e.program(ctx, image.Arch)
	if err != nil {
		return nil, err
	}
	tag := fmt.Sprintf("%s:%.12s", repository, strings.TrimPrefix(image.ID, "sha256:"))
	unknown := func() []lang.Install {
		if grown := e.inspect(ctx, tag); grown != nil {
			image = grown
		}
		image.program = program
		return slices.DeleteFunc(slices.Clone(programs), func(p lang.Install) bool { return slices.Contains(image.programs(), p.Program) })
	}
	if len(unknown()) == 0 {
		return image, nil
	}
	lock, err := disk.WaitLock(ctx, filepath.Join(e.Dir, keptDir, "images.lock"), disk.Exclusive)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if wanted := unknown(); len(wanted) > 0 {
		if err := e.grow(ctx, image, wanted, fetching, tag); err != nil {
			return nil, err
		}
		unknown()
	}
	return image, ctx.Err()
}

func (i *Image) programs() []string { return strings.Fields(i.Config.Labels[programsLabel]) }

// inspect returns nil for an image that the engine lacks.
func (e *Engine) inspect(ctx context.Context, reference string) *Image {
	var found []*Image
	out, err := e.output(ctx, "image", "inspect", "--", reference)
	if err != nil || json.Unmarshal([]byte(out), &found) != nil || len(found) == 0 {
		return nil
	}
	return found[0]
}

// get returns an image, which it pulls if the engine lacks it. A short name is Docker Hub's, for Podman too.
func (e *Engine) get(ctx context.Context, reference string) (*Image, error) {
	if image := e.inspect(ctx, reference); image != nil {
		return image, nil
	}
	parsed, err := name.ParseReference(reference)
	if err != nil || strings.HasPrefix(reference, "-") {
		return nil, fault.New(NoImage, "%q is not the name of an image", reference).Then("write it as in --container=golang:1.26")
	}
	full := strings.Replace(parsed.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
	e.Say("pulling " + full + ", once")
	if _, err := e.output(ctx, "pull", "--quiet", full); err != nil {
		return nil, failing(err, "cannot get the image "+reference, "check its name and the network, or name another with --container=IMAGE")
	}
	return e.made(ctx, full)
}

func (e *Engine) made(ctx context.Context, reference string) (*Image, error) {
	if image := e.inspect(ctx, reference); image != nil || ctx.Err() != nil {
		return image, ctx.Err()
	}
	return nil, fault.New(NoImage, "%s does not have the image %s that it has just made", e.Name(), reference).Then("give the command again")
}

func (e *Engine) base(ctx context.Context, b Base) (*Image, error) {
	if b.Dockerfile == "" {
		return e.get(ctx, b.Image)
	}
	text, err := disk.ReadFile(b.Dockerfile, 1<<20)
	if err != nil {
		return nil, fault.New(BadDevContainer, "cannot read the dev container's Dockerfile: %w", err).Then("correct it, or name an image with --container=IMAGE")
	}
	file, _ := filepath.Rel(b.Context, b.Dockerfile) // Podman would split the folders above at a comma
	flags := []string{"--file=" + file}
	if b.Target != "" {
		flags = append(flags, "--target="+b.Target)
	}
	for _, arg := range slices.Sorted(maps.Keys(b.Args)) {
		flags = append(flags, "--build-arg="+arg+"="+b.Args[arg])
	}
	tag := fmt.Sprintf("%s:dev-%.12s", repository, digest.OfParts(append(flags, b.Context, string(text))...).Hex())
	if image := e.inspect(ctx, tag); image != nil {
		return image, nil
	}
	// With a name alone, the engine takes the value from its environment.
	for _, proxy := range strings.Fields("HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy") {
		if value := os.Getenv(proxy); value != "" {
			flags = append(flags, "--build-arg="+proxy)
			if _, local := endpoints([]string{value}); len(local) > 0 && !slices.Contains(flags, "--network=host") {
				flags = append(flags, "--network=host")
			}
		}
	}
	e.Say("building the dev container from " + b.Dockerfile + ", once")
	if err := e.build(ctx, tag, b.Context, flags...); err != nil {
		return nil, failing(err, "cannot build "+b.Dockerfile, "correct it, or name an image with --container=IMAGE")
	}
	return e.made(ctx, tag)
}

func (e *Engine) build(ctx context.Context, tag, dir string, flags ...string) error {
	cmd, log := e.command(ctx, slices.Concat([]string{"build", "--tag=" + tag}, flags, []string{"."})...)
	cmd.Dir, cmd.Stdout = dir, cmd.Stderr // Podman prints the steps' output there
	return e.run(ctx, cmd, log)
}

// Remember records the base that made what lies at a path, so that it is judged again in the same.
func (e *Engine) Remember(path string, b Base) {
	if data, err := json.Marshal(b); err == nil {
		_ = disk.WriteFile(e.memoFile(path), data) // without it, the languages choose
	}
}

// Recall returns what was remembered for a path or a folder above it, or else the zero base.
func (e *Engine) Recall(path string) (b Base) {
	for at := disk.Real(path); ; at = filepath.Dir(at) {
		data, err := disk.ReadFile(e.memoFile(at), 1<<20)
		if err == nil && json.Unmarshal(data, &b) == nil && (b.Dockerfile == "" || disk.Has(b.Dockerfile)) {
			return b
		} else if at == "/" {
			return Base{}
		}
	}
}

func (e *Engine) memoFile(path string) string {
	return filepath.Join(e.Dir, keptDir, "base-"+digest.OfParts(disk.Real(path)).Hex()[:24])
}
