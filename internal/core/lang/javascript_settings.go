package lang

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// A runner reads only settings that the agent cannot change: a protected file, or a hidden copy of the commit's.

var oldMocha = text.Regexp(`^\D*[0-5](\.|$)`)

// settings returns the name of the package's own file of settings for a runner, or "".
func (m *nodeMember) settings(runner string) string {
	stems := map[string][]string{"vitest": {"vitest.config", "vite.config", "vitest.workspace"}, "jest": {"jest.config"}, "mocha": {".mocharc"}}[runner]
	for _, stem := range stems {
		if name := first(m.files, m.dir, prefixed(stem+".", strings.Fields("js ts mjs mts cjs cts json jsonc yml yaml"))...); name != "" {
			return name
		}
	}
	if runner == "jest" && m.Jest != nil || runner == "mocha" && m.Mocha != nil {
		return "package.json"
	}
	return ""
}

func copyOf(file string) string { return path.Join(path.Dir(file), ".trvs-"+path.Base(file)) }

// copied hides a copy of a file of settings beside it, and returns the flag that names the copy.
func (p *nodePlan) copied(dir, file string) []string {
	copied := copyOf(file)
	if p.hidden[copied] = p.After.Read(file); !p.After.Has(file) {
		delete(p.hidden, copied)
		copied = file // it is a dependency's
	}
	return []string{text.Shell("--config=" + relative(dir, copied))}
}

func (p *nodePlan) vitestSettings(r nodeRun) []string {
	if r.config != "" {
		return p.copied(r.dir(), path.Join(r.dir(), r.config))
	}
	for _, m := range p.repo.lineage(r.host) {
		switch name := m.settings("vitest"); {
		case strings.HasPrefix(name, "vitest.config"):
			return []string{text.Shell("--config=" + relative(r.dir(), path.Join(m.dir, name)))}
		case strings.HasPrefix(name, "vite.config"): // which is the agent's to edit
			return p.copied(r.dir(), path.Join(m.dir, name))
		}
	}
	p.hidden[path.Join(r.dir(), noViteSettings)] = "export default {}\n"
	return nil
}

func (p *nodePlan) jestSettings(r nodeRun) []string {
	switch name := r.host.settings("jest"); {
	case r.program != "jest":
		return nil
	case r.config != "" && path.Base(r.config) != "package.json":
		return p.copied(r.dir(), path.Join(r.dir(), r.config))
	case strings.HasPrefix(name, "jest.config"):
		return []string{text.Shell("--config=" + relative(r.dir(), path.Join(r.host.dir, name)))}
	}
	file := path.Join(r.host.dir, ".trvs-jest.json")
	p.hidden[file] = cmp.Or(string(r.host.Jest), "{}") + "\n"
	return []string{text.Shell("--config=" + relative(r.dir(), file))}
}

// mochaSettings keeps Mocha from the agent's package.json, which it reads from version 6 on.
func (p *nodePlan) mochaSettings(r nodeRun) (flags []string) {
	if slices.ContainsFunc(p.repo.lineage(r.host), func(m *nodeMember) bool { return oldMocha().MatchString(m.ranges()["mocha"]) }) {
		return nil
	}
	if r.config != "" {
		flags = p.copied(r.dir(), path.Join(r.dir(), r.config))
	}
	file := path.Join(r.host.dir, ".trvs-mocha.json")
	p.hidden[file] = `{"mocha":` + cmp.Or(string(r.host.Mocha), "{}") + "}\n"
	return append(flags, text.Shell("--package="+relative(r.dir(), file)), "--no-bail")
}

// noViteSettings is hidden in a project that has none.
const noViteSettings = "vitest.config.mjs"

// viteMerged is given the name of a file that says how to build, and of one that says how to test.
const viteMerged = `import own from %q;
import task from %q;
const read = (config, env) => (typeof config === "function" ? config(env) : config);
export default async (env) => ({ ...(await read(own, env)), test: (await read(task, env)).test });
`

// WithBuildSettings returns the hidden files with which a runner builds as a file of the project says, and tests as it did.
// It returns none unless the runner reads a hidden file in place of that one.
func WithBuildSettings(file string, changed, hidden Reader) map[string]string {
	dir, name := path.Split(file)
	for _, read := range []string{copyOf(file), dir + noViteSettings} {
		if strings.HasPrefix(name, "vite.config.") && hidden.Has(read) {
			own, task := ".trvs-own-"+name, ".trvs-task-"+path.Base(read)
			return map[string]string{dir + own: changed.Read(file), dir + task: hidden.Read(read), read: fmt.Sprintf(viteMerged, "./"+own, "./"+task)}
		}
	}
	return nil
}
