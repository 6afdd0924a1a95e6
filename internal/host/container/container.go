// Package container runs the Linux build of trvs in Podman or Docker, so that the sandbox can run inside.
//
// The engine is asked only for an image, mounts and one pair of pipes. The container's first process is a
// second trvs, the link, which speaks SSH on those pipes. It starts the command, and carries its variables,
// streams, terminal, signals, exit status and loopback ports. So no key reaches an argv or the engine's
// records, no port is published, the container ends when this process does, and all of that is the same
// whether the engine runs on this kernel or in a virtual machine.
//
// The container is no boundary of its own: seccomp and AppArmor are off, since the sandbox needs namespaces.
package container

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
)

// The variables that choose a container.
const (
	// Variable holds a [Setting].
	Variable = "TRVS_CONTAINER"
	// EngineVariable names the engine's program.
	EngineVariable = "TRVS_CONTAINER_ENGINE"
	// insideVariable is set for the command in the container, to the setting that led there.
	insideVariable = "TRVS_CONTAINER_INSIDE"
)

const (
	// NoEngine means that neither Podman nor Docker is installed and running.
	NoEngine fault.Code = "CONTAINER_ENGINE_MISSING"
	// NoImage means that the container's image could not be pulled or built, or a program not installed in it.
	NoImage fault.Code = "CONTAINER_IMAGE_FAILED"
	// NoBuild means that there is no Linux build of this trvs, and none could be made.
	NoBuild fault.Code = "CONTAINER_BUILD_MISSING"
	// Unshared means that a folder that the command names cannot be shared with the container.
	Unshared fault.Code = "CONTAINER_CANNOT_SHARE"
	// Failed means that the container did not start, or ended before its command did.
	Failed fault.Code = "CONTAINER_FAILED"
)

// Setting is what the user said: nothing, on, off, or an image.
type Setting string

// Off reports whether the user wants no container.
func (s Setting) Off() bool { return s.isOneOf("off", "false", "no", "0") }

// Image returns the image that the setting names, or "".
func (s Setting) Image() string {
	if s.Off() || s.isOneOf("on", "true", "yes", "1") {
		return ""
	}
	return string(s)
}

func (s Setting) isOneOf(words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(string(s), word) {
			return true
		}
	}
	return false
}

// Inside reports whether this process is the command in a container, and by what setting.
func Inside() (Setting, bool) {
	s, inside := os.LookupEnv(insideVariable)
	return Setting(s), inside
}

// HowToGet says how to come by an engine on a system.
func HowToGet(system string) string {
	if system == "darwin" {
		return "run `brew install podman && podman machine init --now`, or install Docker Desktop"
	}
	return "install Podman or Docker with your package manager"
}

// Installed returns the paths of the engines' programs, the preferred first. It starts none.
func Installed() (paths []string) {
	names := []string{"podman", "docker"}
	if chosen := os.Getenv(EngineVariable); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// Engine is Podman or Docker.
type Engine struct {
	Path string
	// Podman may be installed under Docker's name, or serve Docker's client.
	podmanClient, podmanServer bool
	// Dir is the cache's folder on this machine. In the container a volume takes its place.
	Dir string
	// Say is told of each long step.
	Say func(line string)
}

// Find returns the first engine that answers.
func Find(ctx context.Context, system string) (*Engine, error) {
	var first error
	for _, path := range Installed() {
		e := &Engine{Path: path, Say: func(string) {}}
		patient, cancel := context.WithTimeout(ctx, time.Minute)
		version, err := e.output(patient, "version")
		cancel()
		if err == nil {
			client, server, _ := strings.Cut(version, "Server:")
			e.podmanClient, e.podmanServer = strings.Contains(client, "Podman") || e.Name() == "podman", strings.Contains(server, "Podman")
			return e, nil
		}
		first = cmp.Or(first, error(fault.New(NoEngine, "%s is installed, but does not answer", e.Name()).WithLog(cmp.Or(fault.Of(err).Log, err.Error())).
			Then("start it, with `podman machine start` or by opening Docker Desktop; %s chooses between engines", EngineVariable)))
	}
	if chosen := os.Getenv(EngineVariable); chosen != "" && first == nil {
		first = fault.New(NoEngine, "%s names %q, which is not on PATH", EngineVariable, chosen).Then("set it to podman or docker, or unset it")
	}
	return nil, cmp.Or(ctx.Err(), first, error(fault.New(NoEngine, "a container needs Podman or Docker, and neither is on PATH").Then("%s", HowToGet(system))))
}

// Name returns the name of the engine's program.
func (e *Engine) Name() string { return filepath.Base(e.Path) }

// command returns the engine's program, in a group of its own so that Ctrl-C reaches it only through us.
func (e *Engine) command(ctx context.Context, args ...string) (*exec.Cmd, func() string) {
	cmd, log := exec.CommandContext(ctx, e.Path, args...), clip.New(0, 4<<10)
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = log, &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd, func() string { return log.Log().Ending() }
}

// output runs the engine's program and returns what it printed.
func (e *Engine) output(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	cmd, log := e.command(ctx, args...)
	cmd.Stdout = &out
	err := e.run(ctx, cmd, log)
	return strings.TrimSpace(out.String()), err
}

func (e *Engine) run(ctx context.Context, cmd *exec.Cmd, log func() string) error {
	if err := cmd.Run(); err != nil {
		return cmp.Or(ctx.Err(), error(fault.New(NoImage, "%s %s failed: %w", e.Name(), cmd.Args[1], err).WithLog(log())))
	}
	return nil
}

// failing gives an error of [Engine.output] its cause and next step.
func failing(err error, what, next string) error {
	if f := fault.Of(err); f.Code == NoImage {
		return fault.New(NoImage, "%s: %w", what, err).WithLog(f.Log).Then("%s", next)
	}
	return err
}

// join copies between two connections until both have ended.
func join(a, b io.ReadWriteCloser) {
	done := make(chan struct{})
	half := func(to, from io.ReadWriteCloser) {
		_, err := io.Copy(to, from)
		if w, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = w.CloseWrite()
		} else {
			_, _ = a.Close(), b.Close()
		}
		done <- struct{}{}
	}
	go half(a, b)
	go half(b, a)
	<-done
	<-done
	_, _ = a.Close(), b.Close()
}
