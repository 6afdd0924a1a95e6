package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/tree"
)

// wiring is what a preset adds to its command for one purpose.
type wiring struct {
	// Args are added to the command.
	Args []string `toml:"args"  json:"args,omitempty"`
	// Env holds more variables.
	Env map[string]string `toml:"env"   json:"env,omitempty"`
	// Files holds more files. A .json file is merged with the preset's own, and any other is appended to.
	Files map[string]string `toml:"files" json:"files,omitempty"`
}

func (w wiring) isZero() bool { return len(w.Args)+len(w.Env)+len(w.Files) == 0 }

func (w wiring) text() string {
	return strings.Join(slices.Concat(w.Args, slices.Collect(maps.Values(w.Env)), slices.Collect(maps.Values(w.Files))), "\n")
}

// effortWiring passes {effort} on.
type effortWiring struct {
	wiring
	// Levels are the values that {effort} may have.
	Levels []string `toml:"levels"`
	// Models is a regular expression for the models that take an effort.
	Models string `toml:"models"`
	// Sent is a regular expression with {effort}, which some request matches unless the program has dropped the level.
	Sent string `toml:"sent"`
}

// mcpWiring adds to File one template for each server.
type mcpWiring struct {
	wiring
	// File is the file in the agent's home to which each server is added.
	File string `toml:"file"    json:"file"`
	// ServerArgs are added to the command for each server, with its {name}.
	ServerArgs []string `toml:"server_args" json:"server_args,omitempty"`
	// Command is what is added for a server that is a program. {name} is bare, while {command}, {args}, {argv} and {env} are values in JSON,
	// or in TOML for a .toml file.
	Command string `toml:"command" json:"command,omitzero"`
	// HTTP is what is added for a server on HTTP, with {name}, {url} and {headers}.
	HTTP string `toml:"http"    json:"http,omitzero"`
	// SSE is the same for a server of the type sse.
	SSE string `toml:"sse"     json:"sse,omitzero"`
}

// skillWiring says in which folder of its home the program finds skills.
type skillWiring struct {
	wiring
	// Folder is where in its home the program finds skills.
	Folder string `toml:"folder" json:"folder"`
}

func (w *mcpWiring) template(s Server) string {
	switch {
	case s.URL == "":
		return w.Command
	case s.SSE:
		return w.SSE
	}
	return w.HTTP
}

// wirings returns all that the preset may add, and the other paths of the home that it may write.
func (p *preset) wirings() (all []wiring, paths []string) {
	all = []wiring{{p.Argv, p.Env, p.Files}, {Args: p.Args}, {Env: p.Tools.Env, Files: p.Tools.Files}}
	if p.Effort != nil {
		all = append(all, p.Effort.wiring)
	}
	if p.MCP != nil {
		all, paths = append(all, p.MCP.wiring), append(paths, p.MCP.File)
	}
	if p.Skills != nil {
		all, paths = append(all, p.Skills.wiring), append(paths, p.Skills.Folder)
	}
	for _, w := range all {
		paths = slices.AppendSeq(paths, maps.Keys(w.Files))
	}
	return all, paths
}

func (e *effortWiring) sent(level string) string {
	return strings.ReplaceAll(e.Sent, "{effort}", "(?:"+regexp.QuoteMeta(level)+")")
}

func (e *effortWiring) check() error {
	if e == nil {
		return nil
	}
	for _, pattern := range []string{e.Models, e.sent("level")} {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("[effort]: %w", err)
		}
	}
	if len(e.Levels) == 0 || !strings.Contains(e.text(), "{effort}") {
		return errors.New("[effort] needs levels, and {effort} in its args, env or files")
	}
	return nil
}

// applyPreset fills in the argv and the files, and returns the preset's variables.
func (l *Launch) applyPreset(place Place) (env []string, err error) {
	p, d := l.agent.preset, l.agent.Description
	pairs := []string{"{tools_url}", place.Tools, "{model}", d.Model, "{effort}", d.Effort, "{home}", place.Home, "{work}", place.Work}
	if p.Provider != "" {
		pairs = append(pairs, "{base_url}", l.gateway.BaseURL(p.Provider), "{key}", l.gateway.Key())
	}
	r, files := strings.NewReplacer(pairs...), map[string]string{}
	added := []wiring{{Env: p.Env, Files: p.Files}}
	if place.Tools != "" {
		added[0] = wiring{p.Tools.Args, overlaid(p.Env, p.Tools.Env), overlaid(p.Files, p.Tools.Files)}
	}
	if d.Effort != "" && p.Effort != nil {
		added = append(added, p.Effort.wiring)
	}
	if len(d.Skills) > 0 {
		added = append(added, p.Skills.wiring)
	}
	wiresServers := len(l.servers) > 0 && !l.agent.SpeaksACP()
	if wiresServers {
		added = append(added, p.MCP.wiring)
	}
	for _, w := range added {
		l.Argv = append(l.Argv, w.Args...)
		for name, value := range w.Env {
			env = append(env, name+"="+r.Replace(value))
		}
		for name, content := range w.Files {
			err = cmp.Or(err, addToFile(files, name, r.Replace(content)))
		}
	}
	for i := 0; wiresServers && i < len(l.servers); i++ {
		err = cmp.Or(err, addToFile(files, p.MCP.File, p.MCP.entry(l.servers[i], pairs)))
		l.Argv = append(l.Argv, fill(strings.NewReplacer("{name}", l.servers[i].Name), p.MCP.ServerArgs)...)
	}
	l.Argv = fill(r, slices.Concat(l.Argv, l.agent.args))
	for name, content := range files {
		l.Files[name] = HomeFile{Data: []byte(content)}
	}
	for _, e := range l.agent.Brought.Skills {
		data, _ := l.agent.Brought.Blobs.Get(e.Digest)
		l.Files[tree.Join(p.Skills.Folder, e.Path)] = HomeFile{data, e.Kind == tree.Exec}
	}
	return env, err
}

// entry fills in a server's template. Its values are written as JSON, or as TOML in such a file.
func (w *mcpWiring) entry(s Server, pairs []string) string {
	value := func(v any) string { return canon.MustFrom(v).String() }
	table := func(named map[string]string) string {
		var members []string
		sign := ": "
		if strings.HasSuffix(w.File, ".toml") {
			sign = " = "
		}
		for _, name := range slices.Sorted(maps.Keys(named)) {
			members = append(members, value(name)+sign+value(named[name]))
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	pairs = append(slices.Clone(pairs), "{name}", s.Name, "{url}", value(s.URL), "{env}", table(s.Env), "{headers}", table(s.Headers))
	if len(s.Argv) > 0 {
		pairs = append(pairs, "{command}", value(s.Argv[0]), "{args}", value(s.Argv[1:]), "{argv}", value(s.Argv))
	}
	return strings.NewReplacer(pairs...).Replace(w.template(s))
}

// addToFile merges JSON into the file of that name, and appends anything else.
func addToFile(files map[string]string, name, more string) error {
	was, exists := files[name]
	if !exists {
		files[name] = more
		return nil
	}
	if !strings.HasSuffix(name, ".json") {
		files[name] = was + "\n" + more
		return nil
	}
	below, err1 := canon.Parse([]byte(was))
	above, err2 := canon.Parse([]byte(more))
	if err := cmp.Or(err1, err2); err != nil {
		return fault.New(Invalid, "the preset's %s is not JSON, so nothing can be added to it: %w", name, err).Then("correct the preset")
	}
	files[name] = string(mergeJSON(below, above).Pretty())
	return nil
}

func mergeJSON(below, above canon.Value) canon.Value {
	if below.Kind() != canon.KindObject || above.Kind() != canon.KindObject {
		return above
	}
	for name, value := range above.Members() {
		below = below.With(name, mergeJSON(below.Field(name), value))
	}
	return below
}

func overlaid(below, above map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
