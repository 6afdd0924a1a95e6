package container

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// keptDir is the folder of the cache that holds the Linux builds, and the images that were chosen.
const keptDir = "container"

// program returns this trvs for Linux on a processor. It is a file in the cache, since an
// engine's virtual machine shares the user's home, and not the places where programs are installed.
func (e *Engine) program(ctx context.Context, arch string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	self = disk.Real(self)
	info, err := os.Stat(self)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(e.Dir, keptDir)
	kept := filepath.Join(dir, fmt.Sprintf("trvs-linux-%s-%.12s", arch, digest.OfParts(self, fmt.Sprint(info.Size(), info.ModTime().UnixNano())).Hex()))
	if os.Chtimes(kept, time.Now(), time.Now()) == nil {
		return kept, nil
	}
	older, _ := filepath.Glob(filepath.Join(dir, "trvs-linux-*"))
	for _, file := range older {
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > 7*24*time.Hour {
			_ = os.Remove(file)
		}
	}
	// A release for macOS has the second.
	for _, file := range []string{self, filepath.Join(filepath.Dir(self), "trvs-linux-"+arch)} {
		if runsAnywhere(file, arch) {
			return kept, keep(file, kept)
		}
	}
	e.Say("building trvs for Linux, once; this can take some minutes")
	work := disk.TempName(dir)
	defer func() { _ = disk.RemoveAll(work) }()
	built, err := buildFrom(ctx, ownSource(), arch, work)
	if err != nil {
		return "", err
	}
	return kept, keep(built, kept)
}

func keep(from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return disk.Write(to, 0o755, disk.From(f))
}

// runsAnywhere reports whether a file is a Linux program for a processor that needs no library of the image's.
func runsAnywhere(file, arch string) bool {
	f, err := elf.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	return f.Machine == map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch] &&
		!slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// source is where a program came from: a version of its module, or else a checkout.
type source struct{ main, version, checkout string }

func ownSource() (s source) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return s
	}
	// Only a module that was downloaded has a sum.
	if s.main = info.Path; info.Main.Sum != "" {
		s.version = info.Main.Version
	} else if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) && disk.Has(file) {
		s.checkout = filepath.Dir(file)
	}
	return s
}

// buildFrom builds a program for Linux under the new folder work, and returns its path.
func buildFrom(ctx context.Context, s source, arch, work string) (string, error) {
	refuse := func(why error) *fault.Error {
		return fault.New(NoBuild, "the container needs trvs for linux/%s, and %w", arch, why).
			Then("put a release's Linux build beside this program, under the name trvs-linux-%s", arch)
	}
	if s.version == "" && s.checkout == "" {
		return "", refuse(errors.New("this one has neither that beside it nor its source"))
	}
	modules, err := exec.CommandContext(ctx, "go", "env", "GOMODCACHE").Output()
	if err != nil {
		return "", cmp.Or(ctx.Err(), error(refuse(fmt.Errorf("go cannot be run to build it: %w", err))))
	}
	// go install puts a build for another system nowhere but under GOPATH, and an empty GOBIN would not outweigh `go env -w`.
	settings, _ := exec.CommandContext(ctx, "go", "env", "GOENV").Output()
	saved, _ := os.ReadFile(strings.TrimSpace(string(settings)))
	kept := slices.DeleteFunc(strings.Split(string(saved), "\n"), func(line string) bool { return strings.HasPrefix(line, "GOBIN=") })
	if err := disk.CreateAll(filepath.Join(work, "env"), 0o600, disk.Data([]byte(strings.Join(kept, "\n")))); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "install", "-ldflags=-s -w", strings.TrimSuffix(s.main+"@"+s.version, "@"))
	cmd.Dir = cmp.Or(s.checkout, work)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOBIN=", "GOPATH="+work,
		"GOENV="+filepath.Join(work, "env"), "GOMODCACHE="+strings.TrimSpace(string(modules)))
	if log, err := cmd.CombinedOutput(); err != nil {
		return "", cmp.Or(ctx.Err(), error(refuse(fmt.Errorf("go could not build it: %w", err)).WithLog(string(log[max(0, len(log)-4<<10):]))))
	}
	built := filepath.Join(work, "bin", "linux_"+arch, filepath.Base(s.main))
	if !disk.Has(built) {
		built = filepath.Join(work, "bin", filepath.Base(s.main))
	}
	return built, nil
}
