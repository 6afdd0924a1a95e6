package container

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
)

const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const installNext = "check the network and your package mirrors, or name an image that has it with --container=IMAGE"

// grow installs those of the programs that an image lacks, and gives the result the tag.
// The commands run through the link, so they have the user's mirrors and credentials, and the image keeps none.
func (e *Engine) grow(ctx context.Context, image *Image, programs []lang.Install, fetching Access, tag string) error {
	names := xslices.Map(programs, func(p lang.Install) string { return p.Program })
	probe := append([]string{"run", "--rm", "--network=none", "--user=0:0", "--entrypoint=/bin/sh", image.ID, "-c", `for p; do command -v "$p" >/dev/null || echo "$p"; done`, "sh"}, names...)
	out, err := e.output(ctx, probe...)
	if err != nil {
		return failing(err, "cannot start a shell in the image", "check that `"+e.Name()+" run` works, or name another image with --container=IMAGE")
	}
	missing := strings.Fields(out)
	programs = slices.DeleteFunc(slices.Clone(programs), func(p lang.Install) bool { return !slices.Contains(missing, p.Program) })
	if len(missing) > 0 {
		e.Say("installing " + strings.Join(missing, ", ") + " in the container's image, once")
	}
	for i, p := range programs {
		if p.Image == "" {
			continue
		}
		if _, err := e.get(ctx, p.Image); err != nil && (len(p.Packages) == 0 || ctx.Err() != nil) {
			return err
		} else if err != nil {
			e.Say(p.Image + " cannot be pulled, so " + p.Program + " comes from the image's own packages, and may be older")
			programs[i].Image = ""
		}
	}
	scratch := "trvs-install-" + strings.ToLower(rand.Text()[:12])
	copied, err := e.copyFolders(ctx, image, programs, repository+":"+scratch)
	if copied != image {
		defer func() { _, _ = e.output(context.WithoutCancel(ctx), "rmi", repository+":"+scratch) }()
	}
	if err != nil {
		return err
	}

	defer func() { _, _ = e.output(context.WithoutCancel(ctx), "rm", "--force", "--volumes", scratch) }()
	log := clip.New(0, 4<<10)
	s := &spec{Argv: []string{"/bin/sh", "-ec", installScript(programs)}, Dir: "/", Env: fetching.Env, Files: fetching.Files, Merged: true, Umask: 0o022}
	s.Hosts, s.Endpoints = endpoints(fetching.Addresses)
	if code, err := e.start(ctx, copied, fetching.Shares, s, &streams{stdout: log}, "--name="+scratch); err != nil {
		return err
	} else if code != 0 {
		return fault.New(NoImage, "cannot install %s in the container's image", strings.Join(missing, ", ")).WithLog(log.Log().Ending()).Then(installNext)
	}
	label := fmt.Sprintf("--change=LABEL %s=%q", programsLabel, strings.Join(xslices.Distinct(image.programs(), names), " "))
	_, err = e.output(ctx, "commit", label, scratch, tag)
	return failing(err, "cannot save the container's image", "free some space for "+e.Name())
}

// copyFolders returns the image with the programs that come from other images.
func (e *Engine) copyFolders(ctx context.Context, image *Image, programs []lang.Install, tag string) (*Image, error) {
	path := usualPath
	for _, entry := range image.Config.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	var steps strings.Builder
	for _, p := range programs {
		if p.Image == "" {
			continue
		}
		for _, from := range slices.Sorted(maps.Keys(p.Folders)) {
			fmt.Fprintf(&steps, "COPY --from=%s %s %s\n", p.Image, from, p.Folders[from])
		}
		if p.Bin != "" {
			path += ":" + p.Bin
		}
		fmt.Fprintf(&steps, "ENV %s\n", strings.Join(append([]string{fmt.Sprintf("PATH=%q", path)}, p.Env...), " "))
	}
	if steps.Len() == 0 {
		return image, nil
	}
	dir := disk.TempName(filepath.Join(e.Dir, keptDir))
	defer func() { _ = disk.RemoveAll(dir) }()
	// BuildKit takes no id after FROM.
	_, err := e.output(ctx, "tag", image.ID, tag)
	if err = cmp.Or(err, disk.CreateAll(filepath.Join(dir, "Dockerfile"), 0o644, disk.Data([]byte("FROM "+tag+"\n"+steps.String())))); err == nil {
		err = e.build(ctx, tag, dir)
	}
	if err != nil {
		return nil, failing(err, "cannot add a toolchain to the container's image", installNext)
	}
	copied, err := e.made(ctx, tag)
	if err == nil {
		copied.program = image.program
	}
	return copied, err
}

// installScript installs packages, runs commands, and checks the result. Packages have Debian's names, which others often share.
func installScript(programs []lang.Install) string {
	var packages, commands []string
	for _, p := range programs {
		if p.Image == "" {
			packages = append(packages, p.Packages...)
		}
		if p.Command != "" {
			commands = append(commands, p.Command)
		}
		commands = append(commands, fmt.Sprintf(`command -v %[1]s >/dev/null || { echo %[1]s is still not on PATH; exit 1; }`, text.Shell(p.Program)))
	}
	if len(packages) > 0 {
		commands = slices.Insert(commands, 0, "packages "+text.Shell(xslices.Distinct(packages)...))
	}
	// npm's logs and cache may hold a registry's credentials.
	return `export DEBIAN_FRONTEND=noninteractive npm_config_cache=$TMPDIR/npm PIP_NO_CACHE_DIR=1
packages() {
  if command -v apt-get >/dev/null; then apt-get update -qq && apt-get install -qqy --no-install-recommends "$@" && apt-get clean
  elif command -v apk >/dev/null; then apk add --no-cache "$@"
  else dnf install -qy "$@"; fi
}
` + strings.Join(commands, "\n") + "\nrm -rf \"$TMPDIR\"\n"
}
