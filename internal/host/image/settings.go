package image

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/host/stack"
)

// Startup is what Docker would start in a container of an image.
type Startup struct {
	Entrypoint, Cmd []string
	health          *v1.HealthConfig
}

// Health is a HEALTHCHECK, with Docker's defaults filled in.
type Health struct {
	Argv                           []string
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
}

func (s Store) rootOf(id digest.Digest, layers stack.Stack, c v1.Config) *Root {
	return &Root{
		Key: s.withOwners(id), Users: s.users(), Layers: layers, Env: c.Env, User: c.User, Dir: cmp.Or(c.WorkingDir, "/"), Shell: c.Shell,
		Startup: Startup{program(c.Entrypoint), c.Cmd, c.Healthcheck},
	}
}

// program takes [""] for no entrypoint, as Docker does.
func program(argv []string) []string {
	if len(argv) == 1 && argv[0] == "" {
		return nil
	}
	return argv
}

func (r *Root) inShell(script string) []string {
	if len(r.Shell) == 0 {
		return []string{"/bin/sh", "-c", script}
	}
	return append(slices.Clone(r.Shell), script)
}

// Health returns the image's health check, or nil if it has none.
func (r *Root) Health() *Health {
	const usual, usualRetries = 30 * time.Second, 3
	c := r.health
	if c == nil || len(c.Test) < 2 || c.Test[0] == "NONE" {
		return nil
	}
	h := &Health{c.Test[1:], cmp.Or(c.Interval, usual), cmp.Or(c.Timeout, usual), c.StartPeriod, cmp.Or(c.Retries, usualRetries)}
	if c.Test[0] == "CMD-SHELL" {
		h.Argv = r.inShell(c.Test[1])
	}
	return h
}

// healthOf reads a HEALTHCHECK. It gives nil for NONE.
func healthOf(n *parser.Node) (c *v1.HealthConfig, err error) {
	switch args := arguments(n); {
	case strings.EqualFold(args[0], "NONE") && len(args) == 1:
		return nil, nil
	case !strings.EqualFold(args[0], "CMD") || len(args) == 1:
		return nil, malformed(n, "HEALTHCHECK takes NONE, or CMD and a command")
	case n.Attributes["json"]:
		c = &v1.HealthConfig{Test: append([]string{"CMD"}, args[1:]...)}
	default:
		c = &v1.HealthConfig{Test: []string{"CMD-SHELL", strings.Join(args[1:], " ")}}
	}
	for name, d := range map[string]*time.Duration{"--interval": &c.Interval, "--timeout": &c.Timeout, "--start-period": &c.StartPeriod} {
		if *d, err = time.ParseDuration(cmp.Or(flag(n, name), "0")); err != nil || *d < 0 {
			return nil, malformed(n, "a time of HEALTHCHECK is malformed; write one such as 30s")
		}
	}
	if c.Retries, err = strconv.Atoi(cmp.Or(flag(n, "--retries"), "0")); err != nil || c.Retries < 0 {
		return nil, malformed(n, "--retries must be a whole number")
	}
	return c, nil
}
