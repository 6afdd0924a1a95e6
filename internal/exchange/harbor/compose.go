package harbor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/need"
)

// This file turns the containers of a Compose file into services, which share one loopback with the agent.

// mainService is the agent's container.
const mainService = "main"

// mainImage stands for the name that Harbor gives the image which it builds.
const mainImage = "harbor-main"

func composeFile(from stack.Stack, dir string) string {
	for _, name := range []string{dir + "/docker-compose.yaml", dir + "/docker-compose.yml"} {
		if has(from, name) {
			return name
		}
	}
	return ""
}

// composeVariables are the task's own and those that Harbor sets.
func composeVariables(f *convert.TaskFile) map[string]string {
	variables := map[string]string{
		"CONTEXT_DIR": ".", "MAIN_IMAGE_NAME": mainImage, "PREBUILT_IMAGE_NAME": f.Environment.Image, "TEST_DIR": "/tests", "CPUS": "1", "MEMORY": "1G",
	}
	for name, dir := range map[string]string{"VERIFIER_LOGS": "/logs/verifier", "AGENT_LOGS": "/logs/agent", "ARTIFACTS": published} {
		variables["HOST_"+name+"_PATH"], variables["ENV_"+name+"_PATH"] = dir, dir
	}
	maps.Copy(variables, f.Environment.Env)
	return variables
}

// composer converts one file, and gathers all that it cannot honour.
type composer struct {
	from, to stack.Stack
	refused  []string
	// ports and volumes say which service has each.
	ports, volumes map[string]string
}

func (c *composer) refuse(asked bool, format string, args ...any) {
	if asked {
		c.refused = append(c.refused, fmt.Sprintf(format, args...))
	}
}

// refuseKeys refuses the keys that nothing reads, but for extensions and the harmless ones.
func (c *composer) refuseKeys(of string, keys map[string]any, harmless string) {
	for key := range keys {
		c.refuse(!strings.HasPrefix(key, "x-") && !slices.Contains(strings.Fields(harmless), key), "%s%s", of, key)
	}
}

func addCompose(ctx context.Context, from, to stack.Stack, name string, f *convert.TaskFile) error {
	written, err := readText(from, name, maxCompose)
	if err != nil {
		return err
	}
	file, err := readComposition(name, written, composeVariables(f))
	if err != nil {
		return err
	}
	c := &composer{from: from, to: to, ports: map[string]string{}, volumes: map[string]string{}}
	c.refuse(has(from, environmentDir+"/.env") && strings.Contains(written, "$"), "variables from .env")
	c.refuseKeys("", file.Rest, "version name")
	for name, keys := range file.Networks {
		c.refuseKeys("networks."+name+".", keys, "name labels "+map[any]string{"bridge": "driver"}[fmt.Sprint(keys["driver"])])
	}
	for name, keys := range file.Volumes {
		c.refuseKeys("volumes."+name+".", keys, "name labels")
	}
	f.Needs = map[string]convert.Service{}
	main := cmp.Or(file.Services[mainService], new(service))
	for _, name := range slices.Sorted(maps.Keys(file.Services)) {
		s := file.Services[name]
		c.check(name, s, main)
		if name == mainService {
			c.main(s, f)
		} else if f.Needs[name], err = c.service(ctx, name, s); err != nil {
			return err
		}
	}
	if len(c.refused) > 0 {
		return convert.Refuse("its Compose file has %s", strings.Join(xslices.Distinct(c.refused), ", and ")).Then("run it with Harbor")
	}
	return nil
}

func (s *service) networks() []string {
	if len(s.Networks) == 0 {
		return []string{"default"}
	}
	return slices.Sorted(maps.Keys(s.Networks))
}

// ports returns those that the service says it listens on. A bare number is one of TCP.
func (s *service) ports() []string {
	all := slices.Concat(s.Expose, xslices.Map(s.Ports, func(p port) string { return string(p) }))
	return xslices.Map(all, func(p string) string { return strings.TrimSuffix(p, "/tcp") })
}

// check refuses what no container may have.
func (c *composer) check(name string, s, main *service) {
	c.refuseKeys(name+".", s.Rest, "restart labels logging pull_policy platform init tty stdin_open stop_signal stop_grace_period deploy cpus mem_limit shm_size")
	deploy, _ := s.Rest["deploy"].(map[string]any)
	c.refuseKeys(name+".deploy.", deploy, "resources restart_policy")
	c.refuse(strings.Contains(fmt.Sprint(deploy), "devices:"), "GPUs")
	c.refuse(len(s.Networks) > 1 || !slices.Equal(s.networks(), main.networks()), "more than one network")
	for network, keys := range s.Networks {
		c.refuseKeys(name+".networks."+network+".", keys.Rest, "")
	}
	for other, on := range s.DependsOn {
		c.refuse(other == mainService, "a service that depends on main")
		c.refuse(!slices.Contains([]string{"", "service_started", "service_healthy"}, on.Condition), "the condition %s", on.Condition)
	}
	for _, p := range s.ports() {
		c.refuse(cmp.Or(c.ports[p], name) != name, "both %s and %s on port %s", c.ports[p], name, p)
		c.ports[p] = name
	}
	if s.Build != nil {
		c.refuseKeys(name+".build.", s.Build.Rest, "")
	}
}

// ready converts a healthcheck. It gives no command for one that keeps the image's.
func (c *composer) ready(name string, h *serviceHealth) (argv []string, timeout string) {
	const usual = 30 * time.Second
	if h == nil {
		return nil, patience(0, usual, usual, 0)
	}
	var test []string
	if h.Test.Decode(&test) != nil {
		test = []string{"CMD-SHELL", h.Test.Value}
	}
	switch {
	case h.Disable || slices.Equal(test, []string{"NONE"}):
		argv = []string{"true"}
	case len(test) > 1 && test[0] == "CMD":
		argv = test[1:]
	case len(test) == 2 && test[0] == "CMD-SHELL" && test[1] != "":
		argv = []string{"sh", "-c", test[1]}
	default:
		c.refuse(len(test) > 0, "a malformed %s.healthcheck.test", name)
	}
	retries, err := strconv.Atoi(cmp.Or(h.Retries, "0"))
	c.refuse(err != nil, "a malformed %s.healthcheck.retries", name)
	return argv, patience(h.StartPeriod, cmp.Or(h.Interval, usual), cmp.Or(h.Timeout, usual), retries)
}

// main applies what the file says of the agent's container.
func (c *composer) main(s *service, f *convert.TaskFile) {
	e := &f.Environment
	idle := []string{"sh -c sleep infinity", "sleep infinity", "bash -c sleep infinity", "tail -f /dev/null"}
	c.refuse(s.Command != nil && !slices.Contains(idle, strings.Join(*s.Command, " ")), "main.command")
	c.refuse(s.Entrypoint != nil, "main.entrypoint")
	c.refuse(s.Hostname != "", "main.hostname")
	if b := s.Build; b != nil {
		c.refuse(path.Clean(b.Context) != "." || path.Clean(cmp.Or(b.Dockerfile, "Dockerfile")) != "Dockerfile", "main.build of another Dockerfile")
	} else if s.Image != "" && s.Image != mainImage && (e.Image != "" || !has(c.from, dockerfile)) {
		e.Image = s.Image
	}
	for _, v := range s.Volumes {
		c.refuse(v.Source != v.Target || path.Dir(v.Target) != "/logs", "main.volumes")
	}
	for name, value := range s.Environment {
		if _, set := e.Env[name]; !set {
			e.Env[name] = value
		}
	}
	e.User, e.Workdir = s.User, cmp.Or(e.Workdir, s.Workdir)
	if argv, timeout := c.ready(mainService, s.Health); argv != nil {
		c.refuse(e.Ready != nil, "main.healthcheck, beside the task's own")
		e.Ready, e.ReadyTimeout = argv, timeout
	}
}

func (c *composer) service(ctx context.Context, name string, s *service) (out convert.Service, err error) {
	out = convert.Service{
		Kind: need.Service, Image: s.Image, Entrypoint: (*[]string)(s.Entrypoint), RunEnv: s.Environment, User: s.User, Workdir: s.Workdir,
		After: slices.Sorted(maps.Keys(s.DependsOn)),
	}
	if s.Command != nil {
		out.Run = *s.Command
		c.refuse(len(out.Run) == 0 && s.Entrypoint == nil, "an empty %s.command", name)
	}
	c.refuse(s.Image == mainImage && s.Build == nil, "a second container of the agent's image")
	aliases := slices.Concat([]string{s.Hostname, s.Container}, s.Networks[s.networks()[0]].Aliases)
	out.Aliases = slices.DeleteFunc(xslices.Distinct(aliases), func(alias string) bool { return alias == "" || alias == name })
	if out.Ready, out.Timeout = c.ready(name, s.Health); out.Ready == nil && len(s.ports()) > 0 {
		out.Port, _ = strconv.Atoi(s.ports()[0]) // a range, or one of UDP, is not waited for
	}
	if !tree.ValidPath(name) || strings.Contains(name, "/") {
		return out, convert.Refuse("its Compose file has a service named %q", name)
	}
	dir := "services/" + name
	steps, err := c.base(ctx, s, dir)
	if err != nil {
		return out, err
	}
	copies, err := c.files(ctx, name, s, dir)
	if err != nil || s.Build == nil && copies == "" {
		return out, err
	}
	out.Image, out.Dockerfile = "", dir+"/Dockerfile"
	return out, c.to.WriteFile(out.Dockerfile, []byte(steps+copies))
}

// base returns the Dockerfile of a service's image, and copies its context into dir.
func (c *composer) base(ctx context.Context, s *service, dir string) (string, error) {
	if s.Build == nil {
		return "FROM " + s.Image, checkImage(s.Image)
	}
	context := path.Join(environmentDir, s.Build.Context)
	file := path.Join(context, cmp.Or(s.Build.Dockerfile, "Dockerfile"))
	if path.IsAbs(s.Build.Context) || !tree.ValidPath(context) || !tree.ValidPath(file) {
		return "", convert.Refuse("its Compose file builds %s, which is no folder of the task", s.Build.Context)
	}
	steps, err := readDockerfile(c.from, file)
	if err != nil {
		return "", err
	}
	return steps, copyFolder(ctx, c.from, context, c.to, dir)
}

// initScripts is empty in the official images of databases. Elsewhere a mounted folder may hide files, which a COPY would not.
const initScripts = "/docker-entrypoint-initdb.d"

// files returns the steps that put the files which a service mounts into its image. A volume that it has alone needs none.
func (c *composer) files(ctx context.Context, name string, s *service, dir string) (steps string, err error) {
	for i, v := range s.Volumes {
		other := cmp.Or(c.volumes[path.Clean(v.Source)], name)
		c.refuse(v.Source != "" && other != name, "the volume %s, which %s and %s share", v.Source, other, name)
		if c.volumes[path.Clean(v.Source)] = name; !strings.ContainsAny(v.Source, "/~") && !strings.HasPrefix(v.Source, ".") {
			continue
		}
		var n stack.Node
		source, kept := path.Join(environmentDir, v.Source), fmt.Sprintf("mounted-%d", i+1)
		if strings.HasPrefix(v.Source, ".") && tree.ValidPath(source) {
			n, err = c.from.Lookup(source)
		}
		switch {
		case err != nil:
		case n.Regular():
			err = c.to.Copy(n, dir+"/"+kept)
		case n.Kind == tree.Dir && path.Clean(v.Target) == initScripts:
			err = copyFolder(ctx, c.from, source, c.to, dir+"/"+kept)
		default:
			c.refuse(true, "a mount of %s, which is no file of the task", v.Source)
		}
		if err != nil {
			return "", err
		}
		words, _ := json.Marshal([]string{kept, v.Target}) // YAML is UTF-8
		steps += fmt.Sprintf("\nCOPY %s\n", words)
	}
	return steps, nil
}
