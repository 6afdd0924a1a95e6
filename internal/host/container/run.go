package container

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
)

// Access is what of this machine a container is given.
type Access struct {
	Shares
	Env   []string
	Files []File
	// Addresses are texts that may name services on this machine's loopback.
	Addresses []string
}

// Job is a command of trvs.
type Job struct {
	Access
	// Fetching is what installing a program takes. The command has it too.
	Fetching Access
	Args     []string
	Setting  Setting
	// ReadsInput says that the command may read stdin, which is otherwise left to whoever else does.
	// Interactive says that it may take over the terminal.
	ReadsInput, Interactive bool
	// Listener, if set, has the command's clients.
	Listener net.Listener
}

// Volume returns the name of the volume that holds the cache.
func (e *Engine) Volume() string { return "trvs-cache-" + digest.OfParts(e.Dir).Hex()[:12] }

// HasVolume reports whether a command has used the cache in a container.
func (e *Engine) HasVolume(ctx context.Context) bool {
	_, err := e.output(ctx, "volume", "inspect", e.Volume())
	return err == nil
}

// Run runs the job in an image that [Engine.Prepare] gave, on this process's streams, and returns its exit status.
// Once the command has started, ctx no longer counts: this process's signals go to the command.
func (e *Engine) Run(ctx context.Context, image *Image, job Job) (int, error) {
	s := &spec{
		Argv: append([]string{programPath}, job.Args...), Cache: e.Dir, UID: os.Getuid(), Pipes: job.pipes, Handover: job.handover,
		Files: slices.Concat(job.Fetching.Files, job.Files),
		Env:   slices.Concat(job.Fetching.Env, job.Env, []string{"TRVS_HOME=" + e.Dir, insideVariable + "=" + string(job.Setting)}),
	}
	if job.Listener != nil {
		s.Env = append(s.Env, listenerVariable+"="+job.Listener.Addr().String())
	}
	s.Groups, _ = os.Getgroups()
	s.Umask = syscall.Umask(0)
	syscall.Umask(s.Umask)
	s.Hosts, s.Endpoints = endpoints(slices.Concat(job.Fetching.Addresses, job.Addresses))
	work, err := os.Getwd()
	if err != nil {
		return 0, fault.New(Unshared, "cannot find the working directory: %w", err).Then("change to a folder that exists")
	}
	s.Dir, s.Env = disk.Real(work), append(s.Env, "PWD="+work)

	shares := job.with(job.Fetching.Shares)
	shares.link(work)
	// Runs that were given no folder are results too.
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return 0, fault.New(cache.Unusable, "cannot use the cache: %w", err).Then("set TRVS_HOME to a folder that you can write")
	}
	shares.Output(filepath.Join(e.Dir, cache.RunsDir))
	markers, tidy, err := shares.prepare()
	defer tidy()
	if err != nil {
		return 0, err
	}
	s.Markers = markers
	streams := &streams{stdout: os.Stdout, stderr: os.Stderr, listener: job.Listener, signals: true}
	streams.describe(s, job.ReadsInput || job.input, job.Interactive)
	status, err := e.start(ctx, image, shares, s, streams, "--rm", "--mount", mountOption("volume", e.Volume(), e.Dir, true))
	if err != nil && job.handover.Path != "" {
		_ = disk.RemoveAll(job.handover.copy()) // it may be a part
	}
	return status, cmp.Or(err, job.handover.receive())
}

// start runs a container with the link in it, and has that carry out the spec.
func (e *Engine) start(ctx context.Context, image *Image, shares Shares, s *spec, streams *streams, flags ...string) (int, error) {
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		s.Home, s.Env = home, append(s.Env, "HOME="+home)
		shares.link(home)
	}
	for _, m := range shares.mounts(s.Cache) {
		s.Shared, flags = append(s.Shared, m.path), append(flags, "--mount", mountOption("bind", m.path, m.path, m.writable))
	}
	s.Links = shares.links
	cmd, log := e.command(context.WithoutCancel(ctx), e.runArguments(image, flags)...)
	// These are not cmd's own pipes, which Wait would close before all was read.
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return 0, err
	}
	defer func() { _, _ = in.Close(), out.Close() }()
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	err := cmd.Start()
	_, _ = theirIn.Close(), theirOut.Close()
	if err != nil {
		return 0, fault.New(Failed, "cannot start %s: %w", e.Name(), err).Then("check it with `%s version`", e.Name())
	}
	// The link ends with its stdin, and the container with the link. The engine's last output is still read.
	detach := context.AfterFunc(ctx, func() {
		_, _ = in.Close(), cmd.Process.Signal(syscall.SIGTERM)
	})
	defer detach()
	code, err := streams.carry(outerEnd(in, out), s, detach)
	_ = in.Close()
	go func() { _, _ = io.Copy(io.Discard, out) }()
	ended := cmd.Wait()
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	} else if err != nil && fault.CodeOf(err) == "" {
		err = fault.New(Failed, "the container of %s ended before its command did: %w", e.Name(), cmp.Or(ended, err)).WithLog(log()).
			Then("check that `%s run` works, with enough memory and the named folders shared; what was saved is kept", e.Name())
	}
	return code, err
}

// runArguments starts the link as the container's root, with what the sandbox needs and no more capabilities than usual.
func (e *Engine) runArguments(image *Image, flags []string) []string {
	args := []string{
		"run", "--interactive", "--init=false", "--sig-proxy=false", "--log-driver=none", "--pids-limit=-1", "--user=0:0", "--workdir=/",
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=label=disable",
	}
	// A new /proc can be mounted only where no part of the old one is covered.
	switch {
	case e.podmanClient:
		args = append(args, "--security-opt=unmask=ALL", "--http-proxy=false")
	case e.podmanServer:
		args = append(args, "--security-opt=unmask=ALL")
	default:
		args = append(args, "--security-opt=systempaths=unconfined", "--userns=host")
	}
	if name, err := os.Hostname(); err == nil && name != "" && len(name) < 64 {
		args = append(args, "--hostname="+name)
	}
	return slices.Concat(args, flags, []string{"--mount", mountOption("bind", image.program, programPath, false), "--entrypoint=" + programPath, image.ID, LinkCommand})
}

// mountOption returns the value of --mount, which is a line of CSV. Unlike --volume, it takes any name, and makes no missing folder.
func mountOption(kind, source, target string, writable bool) string {
	fields := []string{"type=" + kind, "source=" + source, "target=" + target}
	if !writable {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields})
	return strings.TrimSuffix(line.String(), "\n")
}
