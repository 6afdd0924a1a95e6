// Package openreward serves the Open Reward Standard, by which a training loop uses a suite as an environment.
//
// Where the standard's text and its reference client disagree, the client decides.
package openreward

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/web"
)

// wrongShape means that a request's body is not what its route takes.
const wrongShape fault.Code = "BODY_INVALID"

type server struct {
	*serve.Service
	name   string
	splits map[string][]serve.Listed
	calls  calls
}

// Name returns the name of the environment that serves a suite.
func Name(suite string) string {
	return cmp.Or(strings.Trim(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(suite)), "-"), "suite")
}

type route = func(http.ResponseWriter, *http.Request) error

// Surface returns the standard's routes, but for /health, which every server has.
func Surface(service *serve.Service) web.Surface {
	s := &server{Service: service, name: Name(service.Header.Suite), splits: map[string][]serve.Listed{}}
	for name, tasks := range service.Split() {
		s.splits[name] = serve.List(tasks)
	}
	routes := http.NewServeMux()
	for pattern, answer := range map[string]route{
		"GET /list_environments": s.environments, "POST /create_session": createSession, "POST /create": s.create,
		"POST /ping": s.ping, "POST /delete": s.delete, "POST /delete_session": echoSession, "/": web.NoRoute,
	} {
		routes.Handle(pattern, web.Route(refuse, answer))
	}
	for pattern, answer := range map[string]route{
		"GET /tools": s.tools, "GET /splits": s.listSplits, "POST /tasks": s.tasks, "POST /num_tasks": s.count, "POST /task": s.task,
		"POST /task_range": s.taskRange, "GET /prompt": s.prompt, "GET /task_tools": s.taskTools, "POST /call": s.call,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		routes.Handle(method+" /"+s.name+path, web.Route(refuse, answer))
		routes.Handle(pattern, http.RedirectHandler("/"+s.name+path, http.StatusPermanentRedirect))
	}
	return web.Surface{Patterns: []string{"/"}, Handler: routes, Refuse: refuse}
}

func refuse(w http.ResponseWriter, err error) {
	if fault.CodeOf(err) != wrongShape {
		web.Detail(w, err)
		return
	}
	type problem struct {
		Where []string `json:"loc"`
		What  string   `json:"msg"`
		Type  string   `json:"type"`
	}
	web.Reply(w, http.StatusUnprocessableEntity, canon.Object().With("detail", canon.MustFrom([]problem{{[]string{"body"}, err.Error(), "value_error"}})))
}

// read decodes a body that has the required keys, and no others but the optional ones.
func read(r *http.Request, into any, required []string, optional ...string) error {
	body, err := web.Body(r)
	for key := range body.Members() {
		if !slices.Contains(required, key) && !slices.Contains(optional, key) {
			err = errors.New("the key " + canon.String(key).String() + " is unknown")
		}
	}
	for _, key := range required {
		if err == nil && body.Field(key).IsNull() {
			err = errors.New("the key " + key + " is missing")
		}
	}
	if err == nil {
		err = body.Decode(into)
	}
	if err != nil {
		return fault.New(wrongShape, "%.300s", err)
	}
	return nil
}

func (s *server) environments(w http.ResponseWriter, _ *http.Request) error {
	web.Reply(w, http.StatusOK, []string{s.name})
	return nil
}

func (s *server) tools(w http.ResponseWriter, _ *http.Request) error {
	return web.OK(w, "tools", s.Tools(nil))
}

func (s *server) listSplits(w http.ResponseWriter, _ *http.Request) error {
	type split struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	types := map[string]string{"train": "train", "training": "train", "validation": "validation", "val": "validation", "dev": "validation"}
	var splits []split
	for _, name := range slices.Sorted(maps.Keys(s.splits)) {
		splits = append(splits, split{name, cmp.Or(types[name], "test")})
	}
	web.Reply(w, http.StatusOK, splits)
	return nil
}

// choice is the body of the routes that choose tasks.
type choice struct {
	Split string `json:"split"`
	Index *int   `json:"index"`
	Start *int   `json:"start"`
	Stop  *int   `json:"stop"`
}

// choose returns the split's tasks, or the one at its index.
func (s *server) choose(c choice) ([]serve.Listed, error) {
	tasks, ok := s.splits[c.Split]
	switch {
	case !ok:
		return nil, fault.New(web.BadRequest, "there is no split %.100q", c.Split).Then("use one of: %s", strings.Join(slices.Sorted(maps.Keys(s.splits)), ", "))
	case c.Index == nil:
		return tasks, nil
	case *c.Index < 0 || *c.Index >= len(tasks):
		return nil, fault.New(web.BadRequest, "the split has no task %d", *c.Index).Then("give an index from 0 to %d", len(tasks)-1)
	}
	return tasks[*c.Index:][:1], nil
}

func (s *server) readChoice(r *http.Request, required []string, optional ...string) (c choice, tasks []serve.Listed, err error) {
	if err = read(r, &c, required, optional...); err == nil {
		tasks, err = s.choose(c)
	}
	return c, tasks, err
}

func (s *server) tasks(w http.ResponseWriter, r *http.Request) error {
	_, tasks, err := s.readChoice(r, []string{"split"})
	if err == nil {
		web.Reply(w, http.StatusOK, canon.Object().With("tasks", canon.MustFrom(tasks)).With("env_name", canon.String(s.name)))
	}
	return err
}

func (s *server) count(w http.ResponseWriter, r *http.Request) error {
	_, tasks, err := s.readChoice(r, []string{"split"})
	if err != nil {
		return err
	}
	return web.OK(w, "num_tasks", len(tasks))
}

func (s *server) task(w http.ResponseWriter, r *http.Request) error {
	_, tasks, err := s.readChoice(r, []string{"split", "index"})
	if err != nil {
		return err
	}
	return web.OK(w, "task", tasks[0])
}

func (s *server) taskRange(w http.ResponseWriter, r *http.Request) error {
	c, tasks, err := s.readChoice(r, []string{"split"}, "start", "stop")
	if err != nil {
		return err
	}
	bound := func(given *int, otherwise int) int {
		switch {
		case given == nil:
			return otherwise
		case *given < 0:
			return max(0, len(tasks)+*given)
		}
		return min(*given, len(tasks))
	}
	start := bound(c.Start, 0)
	return web.OK(w, "tasks", tasks[start:max(start, bound(c.Stop, len(tasks)))])
}
