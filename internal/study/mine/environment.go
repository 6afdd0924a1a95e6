package mine

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/tree"
)

const dockerfilePath = "environment/Dockerfile"

// environment is the image of all tasks. The zero value is the machine.
type environment struct {
	// image is the name that tasks give, with its digest if a registry has it.
	image string
	// files are the Dockerfile and what it copies, as each task holds them.
	files tree.Changeset
	key   digest.Digest
}

func (m *miner) findEnvironment(ctx context.Context) (e environment, err error) {
	name := m.Image
	if m.Dockerfile != "" {
		if e.files, name, err = m.readDockerfile(ctx); err != nil || name == "" { // as for scratch
			e.key = digest.Of(e.files.Encode())
			return e, err
		}
	} else if name == "" {
		return e, nil
	} else if image.IsPath(name) {
		name = disk.Real(name)
	}
	pin, err := image.Store{Cache: m.Host.Cache}.Resolve(ctx, name)
	if e.key = digest.OfParts(pin.ID.String(), string(e.files.Encode())); m.Dockerfile == "" {
		e.image = pin.Source
	}
	return e, err
}

// readDockerfile returns the Dockerfile with the files that it copies, and the name of its base.
func (m *miner) readDockerfile(ctx context.Context) (files tree.Changeset, base string, err error) {
	source, err := disk.ReadText(m.Dockerfile, image.MaxDockerfile)
	if err != nil {
		return nil, "", fault.New(BadOption, "cannot read --dockerfile: %w", err).Then("name a Dockerfile")
	}
	parsed, err := image.ParseDockerfile(source)
	if err != nil {
		return nil, "", err
	}
	dir, size := disk.Real(filepath.Dir(m.Dockerfile)), int64(0)
	add := func(file, as string) error {
		f, info, err := disk.Open(file)
		if err != nil {
			return fault.New(BadOption, "cannot read what the Dockerfile copies: %w", err)
		}
		defer f.Close()
		if size += info.Size(); size > maxTaskBytes {
			return fault.New(BadOption, "the Dockerfile copies more than %d MiB, which each task would hold", maxTaskBytes>>20).Then("build the image, and give --image")
		}
		e := tree.Entry{Path: as, Kind: tree.KindOf(info.Mode())}
		if e.Digest, e.Size, err = m.Host.Cache.Store.Put(ctx, f); !slices.ContainsFunc(files, func(other tree.Entry) bool { return other.Path == as }) {
			files = append(files, e)
		}
		return err
	}
	err = add(m.Dockerfile, dockerfilePath)
	for _, pattern := range parsed.Sources() {
		matches, _ := filepath.Glob(filepath.Join(dir, filepath.Join("/", pattern))) // the build names what is missing
		for _, match := range matches {
			err = cmp.Or(err, filepath.WalkDir(match, func(file string, entry os.DirEntry, err error) error {
				rel, _ := disk.Within(dir, file)
				if err = cmp.Or(err, m.mayCopy(file, rel, entry)); err != nil || entry.IsDir() {
					return err
				}
				return add(file, tree.Join(filepath.Dir(dockerfilePath), rel))
			}))
		}
	}
	return files.Sorted(), parsed.From, err
}

// mayCopy refuses the project's present code, which holds every fix.
func (m *miner) mayCopy(file, rel string, entry fs.DirEntry) error {
	_, holdsProject := disk.Within(file, m.repo.Dir)
	_, inProject := disk.Within(m.repo.Dir, file)
	isCode := slices.ContainsFunc(lang.Minable(), func(l *lang.Language) bool { return l.Owns(file) })
	if holdsProject || inProject && (isCode || entry != nil && entry.Name() == ".git") {
		return fault.New(BadOption, "the Dockerfile copies %s, and the project's present code would give the fixes away", rel).
			Then("let it install only the toolchain: each task brings its own commit")
	}
	return nil
}

func (e environment) render(f *taskFile) {
	if e.image != "" || e.files != nil {
		f.table("environment", "All commands run in this image, and not with the machine's toolchains.")
		f.key("image", e.image)
	}
	if e.files != nil {
		f.key("dockerfile", dockerfilePath)
	}
}
