package named

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/suite"
)

// Source notes a suite, a task, a run, a batch, an episode or any other path. It reports whether that has tasks in folders.
func (t *Things) Source(ctx context.Context, path string) bool {
	t.Use(path)
	switch {
	case disk.Has(path, task.FileName):
		var defaults map[string]any
		if abs, _ := filepath.Abs(path); filepath.Base(filepath.Dir(abs)) == suite.TasksDir {
			around := filepath.Dir(filepath.Dir(abs))
			t.Use(around)
			defaults = t.defaults(around)
		}
		t.task(ctx, path, defaults)
		return true
	case disk.Has(path, suite.TasksDir):
		t.Read(filepath.Join(path, suite.TasksDir))
		defaults, found := t.defaults(path), false
		entries, _ := os.ReadDir(filepath.Join(path, suite.TasksDir))
		for _, e := range entries {
			if dir := filepath.Join(path, suite.TasksDir, e.Name()); disk.Has(dir, task.FileName) {
				t.task(ctx, dir, defaults)
				found = true
			}
		}
		return found
	case evidence.IsNative(path):
		t.Read(filepath.Join(filepath.Dir(disk.Real(path)), evidence.ObjectsDir))
	}
	return false
}

func (t *Things) table(file string) (table map[string]any) {
	t.Read(file)
	source, _ := disk.ReadText(disk.Real(file), tomlfile.MaxBytes)
	_ = toml.Unmarshal([]byte(source), &table)
	return table
}

func (t *Things) defaults(dir string) map[string]any {
	return sub(t.table(filepath.Join(dir, suite.FileName)), "defaults")
}

func sub(table map[string]any, key string) map[string]any {
	found, _ := table[key].(map[string]any)
	return found
}

func (t *Things) task(ctx context.Context, dir string, defaults map[string]any) {
	t.Use(dir)
	own := t.table(filepath.Join(dir, task.FileName))
	at := func(path string) string { return from(dir, path) }
	word := func(table, key string) string {
		value, given := sub(own, table)[key]
		if !given {
			value = sub(defaults, table)[key]
		}
		if value == nil {
			return ""
		}
		return strings.Trim(fmt.Sprint(value), "[]")
	}
	values := func(keys ...string) []string {
		return slices.Concat(task.ValuesOf(defaults, keys...), task.ValuesOf(own, keys...))
	}
	for _, path := range values(task.PathKeys...) {
		if t.isNew("path", at(path)) {
			t.Read(at(path))
		}
	}
	for _, file := range values("dockerfile") {
		t.Dockerfile(at(file))
	}
	t.images(dir, values("image"))
	languages := slices.Clone(t.languages)
	for _, key := range []string{"path", "git"} {
		if subject := word("subject", key); subject != "" {
			t.project(ctx, at(subject))
		}
	}
	t.Language(lang.OfCommand(word("tests", "run") + " " + word("setup", "run"))...)
	if word("environment", "image")+word("environment", "dockerfile") != "" {
		t.languages = languages // its image has the toolchain
	}
	needs := map[string]any{}
	maps.Copy(needs, sub(defaults, "needs"))
	maps.Copy(needs, sub(own, "needs"))
	for name := range needs {
		key := func(key string) string { s, _ := sub(needs, name)[key].(string); return s }
		t.need(need.Kind(key("kind")), key("name"))
	}
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(disk.Real(dir), path)
}

// images notes those that a file in dir names.
func (t *Things) images(dir string, names []string) {
	for _, name := range names {
		if image.IsPath(name) {
			name = from(dir, name)
		}
		t.TaskImage(name)
	}
}

// Services notes a file of [needs] tables, and their images.
func (t *Things) Services(file string) {
	t.images(filepath.Dir(file), task.ValuesOf(t.table(file), "image"))
}

func (t *Things) need(kind need.Kind, name string) {
	switch {
	case kind == need.Variable:
		t.Variables(name)
	case kind == need.Program:
		t.Language(lang.OfProgram(name))
	case kind == need.Postgres && t.isNew("need", string(kind)):
		t.Settings("PG")
		t.Program(lang.FromDebian("pg_dump", "postgresql"))
	}
}

// Dockerfile notes one that the sandbox builds, with its context.
func (t *Things) Dockerfile(file string) {
	t.Read(filepath.Dir(file))
	t.Read(file)
	t.TaskImage("")
	data, _ := disk.ReadFile(file, 1<<20)
	for line := range strings.Lines(string(data)) {
		if upper := strings.ToUpper(line); strings.HasPrefix(upper, "FROM ") || strings.Contains(upper, "FROM=") {
			t.Addresses = append(t.Addresses, line)
		}
	}
}

// TaskImage notes an image that the sandbox reads from a registry or a path.
func (t *Things) TaskImage(name string) {
	path, _, _ := strings.Cut(name, "#")
	if info, err := os.Stat(path); err == nil && image.IsPath(image.Typed(path)) && (!info.IsDir() || disk.Has(path, "index.json")) {
		t.Read(path)
	}
	if t.Addresses = append(t.Addresses, name); !t.isNew("need", "images") {
		return
	}
	// Only the credentials in the file itself: its helpers are programs of this machine.
	home, _ := os.UserHomeDir()
	file := filepath.Join(home, ".docker", "config.json")
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		file = filepath.Join(dir, "config.json")
	}
	var config struct {
		Auths map[string]any `json:"auths"`
	}
	if data, err := disk.ReadFile(disk.Real(file), 1<<20); err == nil && json.Unmarshal(data, &config) == nil {
		data, _ = json.Marshal(config)
		t.Files = append(t.Files, container.File{Path: container.SettingsDir + "/docker/config.json", Data: data})
		t.Env = append(t.Env, "DOCKER_CONFIG="+container.SettingsDir+"/docker")
	}
}

// Admitted notes what a task from a bundle or a saved run needs.
func (t *Things) Admitted(one *task.Task) {
	for _, n := range one.Needs {
		t.need(n.Kind, n.Name)
	}
	for _, pin := range one.OtherImages {
		t.TaskImage(pin.Source)
	}
	if one.Environment != nil {
		t.TaskImage(one.ImageSource)
	} else if one.Tests != nil {
		t.Language(lang.OfCommand(strings.Join(one.Tests.Run, " "))...)
	}
}

// Saved notes the tasks and the toolchains of the episodes under a path.
func (t *Things) Saved(ctx context.Context, path string) {
	const deepest = 3 // an episode of a candidate of a batch
	_ = fs.WalkDir(os.DirFS(path), ".", func(rel string, e fs.DirEntry, err error) error {
		dir := filepath.Join(path, rel)
		switch {
		case err != nil || !e.IsDir():
			return ctx.Err()
		case evidence.IsNative(dir):
			t.episode(ctx, dir)
		case e.Name() != evidence.ObjectsDir && strings.Count(rel, "/") < deepest:
			return nil
		}
		return fs.SkipDir
	})
}

func (t *Things) episode(ctx context.Context, dir string) {
	receipt, err := disk.ReadJSON(filepath.Join(dir, evidence.ReceiptFile))
	if id, _ := receipt.Field("task_id").Text(); err != nil || !t.isNew("task", id) {
		return
	}
	saved, err := evidence.Open(ctx, dir)
	if err != nil {
		return
	}
	t.Admitted(saved.Task)
	for _, l := range lang.All() {
		if version, used := saved.Attempt.Place.Toolchains[l.Tool]; used {
			t.versions[l.Tool] = version
			t.Language(l)
		}
	}
}
