package mine

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
)

const (
	hiddenDir = "hidden"
	patchFile = "solution.patch"
)

// nameFor returns a task's name: its commit, and its first words.
func nameFor(c *commit) string {
	const longest = 32
	subject, _, _ := strings.Cut(c.story(), "\n")
	slug := ""
	for _, word := range strings.FieldsFunc(strings.ToLower(subject), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if len(slug)+len(word) >= longest {
			break
		}
		slug += "-" + word
	}
	return short(c.id) + slug
}

// writeFiles writes a draft's hidden tests and solution into dir.
func (m *miner) writeFiles(ctx context.Context, d *draft, dir string) error {
	blobs := m.Host.Cache.Store
	if err := disk.RemoveAll(filepath.Join(dir, hiddenDir)); err != nil {
		return err
	}
	hidden := xslices.Map(d.hidden, func(e tree.Entry) tree.Entry {
		e.Path = tree.Join(hiddenDir, e.Path)
		return e
	})
	for _, e := range append(hidden, m.environment.files...) {
		file := filepath.Join(dir, e.Path)
		_ = os.Remove(file) // that of an earlier plan
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := tree.Place(ctx, blobs, e, file); err != nil {
			return err
		}
	}
	return disk.Write(filepath.Join(dir, patchFile), 0o644, func(w io.Writer) error { return d.before.Diff(ctx, w, d.solution, blobs) })
}

// repoFrom returns the path by which a task in dir finds the repository. It is
// relative where the two are likely to be moved together.
func (m *miner) repoFrom(dir string) string {
	_, near := disk.Within(filepath.Dir(m.repo.Dir), dir)
	if rel, err := filepath.Rel(dir, m.repo.Dir); err == nil && near {
		return rel
	}
	return m.repo.Dir
}

// taskFile writes task.toml. With teach, it explains each key.
type taskFile struct {
	strings.Builder
	teach bool
}

func (f *taskFile) comment(lines ...string) {
	for _, line := range lines {
		f.WriteString(strings.TrimSpace("# "+text.Line(line)) + "\n")
	}
}

func (f *taskFile) lesson(lines ...string) {
	if f.teach {
		f.comment(lines...)
	}
}

func (f *taskFile) table(name string, lesson ...string) {
	f.WriteString("\n")
	f.lesson(lesson...)
	f.WriteString("[" + name + "]\n")
}

func (f *taskFile) key(name, value string, lesson ...string) {
	if value != "" {
		f.lesson(lesson...)
		f.WriteString(name + " = " + tomlfile.String(value) + "\n")
	}
}

func (f *taskFile) list(name string, values []string, lesson ...string) {
	if len(values) > 0 {
		f.lesson(lesson...)
		f.WriteString(tomlfile.List(name, values))
	}
}

// render returns the task.toml of a draft that will lie in dir.
func (m *miner) render(d *draft, dir string) []byte {
	f := &taskFile{teach: m.teach}
	f.lesson("A task for trvs. Paths are relative to this folder.", "Try it with: trvs eval-one . --preset solution", "")
	f.key("version", task.Version)
	f.list("flags", xslices.Map(d.brief.Flags(), func(flag fair.Flag) string { return string(flag) }), "Doubts about the task, which reports show. Take each out once it is mended.")
	f.key("instructions", d.brief.WithPackages(d.setup.Added).String(), "All that the agent is told. Say what is wrong or wanted, and name whatever new", "functions the tests call, but leave the fix out.")
	if d.language != nil {
		f.key("family", d.language.Name, "Reports and gates group tasks by family.")
	}
	f.table("subject", "What the agent starts from, as a fresh repository with one commit.", `For a plain folder, write path = "repo" instead.`)
	f.key("git", m.repoFrom(dir))
	f.key("revision", d.parents[0])
	f.lesson("Files are as a checkout gives them, with their LFS content and line ends.")
	f.WriteString("checkout = true\n")
	f.key("tag", d.tag, "What git describe says in the workspace.")
	m.environment.render(f)
	f.WriteString(m.services)
	if d.setup.Run != "" {
		f.table("setup", "Runs once, with the network, before the agent. Its result is kept.")
		f.key("run", d.setup.Run)
		f.list("inputs", d.setup.Inputs, "Setup sees only these files, and tasks that agree on them share its result.")
		f.key("then", d.setup.Then, "This sees the whole subject.")
	} else if f.teach {
		f.WriteString("\n")
		f.lesson("To fetch dependencies, once and with the network:", "[setup]", `run = "make deps"`)
	}
	if f.teach {
		f.table("agent", `The agent's limits. Its network is "disabled", "model", "internet" or "unrestricted".`)
		f.key("timeout", "15m")
		f.comment(`network = "model"`)
	}
	f.table("solution", "Work that is known to be right. It proves the task, and no agent sees it.")
	f.key("patch", patchFile)
	if d.id+d.narrowed != "" {
		f.table("origin", "Where the task came from. trvs eval --since goes by the date.")
		f.key("narrowed", d.narrowed, "Why only the tests that import the fix are run.")
	}
	if d.id != "" {
		f.key("commit", d.id)
		f.WriteString("date = " + d.date.Format(time.RFC3339) + "\n")
	}
	m.renderTests(f, d)
	return []byte(f.String())
}

func (m *miner) renderTests(f *taskFile, d *draft) {
	f.table("tests", "The tests run in a new sandbox, offline, on what the agent changed.", "Test files that it edited are put back first.")
	run := d.plan.Run
	if d.plan.Prepare != "" {
		run = d.plan.Prepare + " || exit; " + run
	}
	f.key("run", run)
	f.key("format", string(d.plan.Format), "exit-code, go, junit, tap, cargo or unittest")
	f.key("report", d.plan.Report, "The results are read from this file.")
	f.key("timeout", strings.Replace(m.Timeout.String(), "m0s", "m", 1))
	if m.Network.Online() || d.online {
		f.key("network", string(m.Host.Network(cmp.Or(m.Network, agent.Internet))))
	}
	if len(d.hidden) > 0 {
		f.key("hidden", hiddenDir, "This folder is laid over the agent's work, for the tests only.")
	}
	f.list("remove", d.remove, "These are deleted, for the tests only.")
	f.list("protected", d.protected, "Changes to these do not count.")
	for _, name := range d.flaky {
		f.comment("Flaky, so not required: " + name)
	}
	for _, name := range d.generated[:min(len(d.generated), 10)] {
		f.comment("Named by the solution, so not required: " + name)
	}
	for _, name := range d.failing[:min(len(d.failing), 10)] {
		f.comment("Fails with the fix too, so not required: " + name)
	}
	if d.plan.Format != testreport.ExitCode {
		f.list("fail_to_pass", d.failToPass, "The reward is 1 if all of these pass. Without the lists, the solution decides.")
		f.list("pass_to_pass", d.passToPass)
	}
}
