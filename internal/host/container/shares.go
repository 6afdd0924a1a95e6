package container

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Shares are the files and folders that a container sees, each at the path that it has here.
// What does not exist is left out, for the command to report. The zero value has none.
type Shares struct {
	writable map[string]bool // by real path
	outputs  []string
	links    []Link
	handover handover
	pipes    map[int][]byte
	input    bool
	refusal  error
}

// maxPipe bounds what is read from a shell's <(…).
const maxPipe = 64 << 20

// Read shares a path read-only, if it is not a part of the system: /bin/sh means the image's.
func (s *Shares) Read(path string) {
	if real := disk.Real(path); !isSystem(real) && !isSystem(filepath.Clean(path)) || toolchain.Within(path, "/dev") {
		s.add(path, false)
	}
}

// Use shares a path that the command may change.
func (s *Shares) Use(path string) { s.add(path, true) }

// Output shares a folder for results. If it is missing it is made, and removed again if it stays empty.
func (s *Shares) Output(dir string) {
	if abs, err := filepath.Abs(dir); err == nil && dir != "" {
		s.outputs = append(s.outputs, abs)
	}
}

func (s *Shares) add(path string, writable bool) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if fd, err := strconv.Atoi(strings.TrimPrefix(path, "/dev/fd/")); path == "/dev/stdin" || path == "/dev/fd/0" {
		s.input = true
		return
	} else if err == nil && fd > 2 && filepath.IsAbs(path) {
		s.readPipe(path, fd)
		return
	}
	switch real := disk.Real(path); {
	case !info.IsDir() && !info.Mode().IsRegular() || toolchain.Within(real, "/proc", "/sys") || filepath.Dir(real) == "/dev":
	case coversSystem(real):
		s.refusal = fault.New(Unshared, "%s cannot be shared with the container, which has its own", real).Then("name a folder of your own")
	default:
		if s.link(path); s.writable == nil {
			s.writable = map[string]bool{}
		}
		s.writable[real] = s.writable[real] || writable
	}
}

func (s *Shares) readPipe(path string, fd int) {
	f, err := os.Open(path)
	if _, read := s.pipes[fd]; err != nil || read {
		return
	}
	defer f.Close()
	if s.pipes == nil {
		s.pipes = map[int][]byte{}
	}
	if s.pipes[fd], err = io.ReadAll(io.LimitReader(f, maxPipe+1)); err != nil || len(s.pipes[fd]) > maxPipe {
		s.refusal = fault.New(Unshared, "%s cannot be read, or gives over %d MiB", path, maxPipe>>20).Then("save it as a file, and name that")
	}
}

// link makes a path lead where it does here, as /tmp does to /private/tmp on macOS.
func (s *Shares) link(path string) {
	abs, err := filepath.Abs(path)
	if l := (Link{abs, disk.Real(path)}); err == nil && l.Path != l.Real && !slices.Contains(s.links, l) {
		s.links = append(s.links, l)
		slices.SortStableFunc(s.links, func(a, b Link) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	}
}

var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/private/etc", "/System", "/proc", "/sys", "/dev", ownDir}

func isSystem(path string) bool {
	return coversSystem(path) || toolchain.Within(path, systemDirs...) && !toolchain.Within(path, "/usr/src", "/usr/local/src", "/dev/shm")
}

// coversSystem reports whether a mount there would hide what an image needs.
func coversSystem(path string) bool {
	return slices.Contains(systemDirs, path) ||
		slices.Contains([]string{"/", "/var", "/run", "/opt", "/usr/local", "/usr/bin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib"}, path)
}

// with returns a copy that also has what other lets be read.
func (s Shares) with(other Shares) Shares {
	s.writable, s.outputs, s.links = maps.Clone(s.writable), slices.Clone(s.outputs), slices.Clone(s.links)
	for path := range other.writable {
		s.Read(path)
	}
	for _, l := range other.links {
		s.link(l.Path)
	}
	return s
}

// prepare makes the outputs, and returns a marker in each. tidy removes what was made and not used.
func (s *Shares) prepare() (markers []string, tidy func(), err error) {
	var made []string
	tidy = func() {
		for _, path := range slices.Backward(made) {
			_ = os.Remove(path)
		}
	}
	for i, dir := range s.outputs {
		var missing []string
		for at := follow(dir); !disk.Has(at) && at != "/"; at = filepath.Dir(at) {
			missing = append(missing, at)
		}
		// Other commands may have the last one, the cache's runs, mounted.
		if slices.Reverse(missing); i < len(s.outputs)-1 {
			made = append(made, missing...)
		}
		marker := disk.TempName(dir)
		err := os.MkdirAll(follow(dir), 0o755)
		if s.Use(dir); err == nil && s.refusal == nil {
			err = os.WriteFile(marker, nil, 0o600)
		}
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, tidy, fault.New(Unshared, "cannot write in %s: %w", dir, failed.Err).Then("choose another folder with -o")
		}
		markers, made = append(markers, marker), append(made, marker)
	}
	return markers, tidy, s.refusal
}

type mount struct {
	path     string
	writable bool
}

// mounts returns the fewest that show all, the outer ones first. At volume, something else is mounted.
func (s *Shares) mounts(volume string) (all []mount) {
	for _, path := range slices.Sorted(maps.Keys(s.writable)) {
		if path != volume && !slices.ContainsFunc(all, func(m mount) bool {
			hidden := toolchain.Within(path, volume) && !toolchain.Within(m.path, volume)
			return toolchain.Within(path, m.path) && (m.writable || !s.writable[path]) && !hidden
		}) {
			all = append(all, mount{path, s.writable[path]})
		}
	}
	return all
}

// List returns the shared paths, sorted, each followed by " (read-only)" if it is. Outputs are not among them.
func (s *Shares) List() (paths []string) {
	for _, m := range s.mounts("") {
		paths = append(paths, m.path+map[bool]string{false: " (read-only)"}[m.writable])
	}
	return paths
}
