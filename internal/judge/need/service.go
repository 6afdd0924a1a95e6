package need

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Service is a server on the trial's private loopback. Each phase of each trial gets a fresh one.
const Service Kind = "service"

// DefaultServiceTimeout is how long a service may take to get ready, unless the task says.
const DefaultServiceTimeout = time.Minute

// Server is how a [Service] is run. Its JSON is in the task's id.
type Server struct {
	// Run is the command or, in an image of its own, what takes the place of that image's CMD.
	Run []string `json:"run,omitempty"`
	// It is ready when Ready succeeds, and Port takes connections.
	Ready   []string `json:"ready,omitempty"`
	Port    int      `json:"port,omitzero"`
	Timeout float64  `json:"timeout_seconds"`
	// Variables are for those who use the service, and RunEnv is for its own commands.
	Variables []string `json:"variables,omitempty"`
	RunEnv    []string `json:"run_env,omitempty"`
	// After names the services that must be ready before this one starts.
	After   []string `json:"after,omitempty"`
	Aliases []string `json:"aliases,omitempty"`

	// Image is the id of its own image, if it has one, or of the base that its Dockerfile builds on.
	Image digest.Digest `json:"image,omitzero"`
	// Entrypoint, User and Workdir override the image's own. An empty Entrypoint clears it.
	Entrypoint *[]string `json:"entrypoint,omitzero"`
	User       string    `json:"user,omitzero"`
	Workdir    string    `json:"workdir,omitzero"`
}

// Command returns what starts a service in an image with that ENTRYPOINT and CMD. As in Docker, to override the first drops the second.
func (s *Server) Command(entrypoint, cmd []string) []string {
	if s.Entrypoint != nil {
		entrypoint, cmd = *s.Entrypoint, nil
	}
	if len(s.Run) > 0 {
		cmd = s.Run
	}
	return slices.Concat(entrypoint, cmd)
}

func serviceKind() kind {
	return kind{
		keys:      []string{"run", "ready", "port", "timeout", "variables", "run_env", "after", "aliases", "image", "dockerfile", "entrypoint", "user", "workdir"},
		checkKeys: checkServiceKeys, check: checkServer, seal: pinImage,
		probe: func(ctx context.Context, s *Set, n Need) (Met, error) { return Met{}, s.TryService(ctx, n.Server) },
	}
}

func checkServiceKeys(at string, k Keys) error {
	switch {
	case k.Image != "" && k.Dockerfile != "":
		return fault.New(Invalid, "[%s] has both image and dockerfile", at).Then("keep one of them")
	case k.Image != "" || k.Dockerfile != "":
	case k.Entrypoint != nil || k.User != "" || k.Workdir != "":
		return fault.New(Invalid, "[%s] has entrypoint, user or workdir, but no image", at).Then("add image, or take them out")
	case k.Run == nil:
		return fault.New(Invalid, "[%s] has no command", at).Then(`add run = "redis-server", or an image`)
	case k.Ready == nil && k.Port == nil:
		return fault.New(Invalid, "[%s] does not say when it is ready", at).Then(`add port = 6379, or ready = "redis-cli ping"`)
	}
	return nil
}

var hostName = text.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,252}$`)

func checkServer(at string, n Need) error {
	s := n.Server
	if s == nil || s.Timeout <= 0 || s.Port < 0 || s.Port > 65535 {
		return fault.New(Invalid, "[%s] has no time to start in, or a port outside 1 to 65535", at).Then("correct it")
	}
	for _, entry := range s.Variables {
		if name, _, _ := strings.Cut(entry, "="); !isFreeVariable(name) {
			return fault.New(Invalid, "%s.variables cannot hold %q", at, name).Then(freeVariables)
		}
	}
	if slices.ContainsFunc(s.RunEnv, func(entry string) bool { return strings.Index(entry, "=") < 1 }) ||
		strings.Contains(strings.Join(slices.Concat(s.Run, s.Ready, s.Variables, s.RunEnv), ""), "\x00") {
		return fault.New(Invalid, "[%s] has a variable with no name, or a NUL", at).Then("correct it")
	}
	if i := slices.IndexFunc(s.Aliases, func(name string) bool { return !hostName().MatchString(name) }); i >= 0 {
		return fault.New(Invalid, "%s.aliases has %.100q, which is no host name", at, s.Aliases[i]).Then("use letters, digits, dots and dashes")
	}
	if s.Workdir != "" && !strings.HasPrefix(s.Workdir, "/") {
		return fault.New(Invalid, "%s.workdir is %q, which is no absolute path", at, s.Workdir).Then(`write a folder of the image, such as "/data"`)
	}
	return nil
}

func pinImage(ctx context.Context, a Admission, _ string, k Keys, n *Need) (unmet, err error) {
	if k.Image == "" {
		return nil, nil
	}
	n.Server.Image, err = a.Image(ctx, k.Image)
	return nil, err
}

// Services returns the names of the services among needs, each behind those that it waits for.
// It leaves out any that waits for itself, or for what is no service.
func Services(needs map[string]Need) (order []string) {
	names := slices.Sorted(maps.Keys(needs))
	waits := func(name string) bool { return !slices.Contains(order, name) }
	for {
		i := slices.IndexFunc(names, func(name string) bool {
			return needs[name].Server != nil && waits(name) && !slices.ContainsFunc(needs[name].Server.After, waits)
		})
		if i < 0 {
			return order
		}
		order = append(order, names[i])
	}
}

// checkServices refuses services that could not all run on one loopback.
func checkServices(needs map[string]Need) error {
	order, ports := Services(needs), map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		s := needs[name].Server
		switch {
		case s == nil:
			continue
		case needs[name].Kind != Service:
			return fault.New(Invalid, "needs.%s is a %s, and has a service's command", name, needs[name].Kind)
		case !slices.Contains(order, name):
			return fault.New(Invalid, "needs.%s.after is %q, which leads to no service, or round in a circle", name, s.After).Then("name other services of the task")
		case s.Port != 0 && ports[s.Port] != "":
			return fault.New(Invalid, "the services %s and %s both use port %d", ports[s.Port], name, s.Port).Then("give each its own: they share one loopback")
		}
		ports[s.Port] = name
	}
	return nil
}

// Assignments returns a table of variables as sorted NAME=VALUE entries.
func Assignments(table map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		env = append(env, name+"="+table[name])
	}
	return env
}
