package named

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/container"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/judge/task"
)

// Repository notes a repository whose history or working tree is read.
func (t *Things) Repository(ctx context.Context, dir string) {
	if top := t.project(ctx, dir); top != "" {
		t.Read(top)
	}
	t.Use(dir)
}

// project notes a folder of source, and returns the top of its checkout, or "".
func (t *Things) project(ctx context.Context, dir string) (top string) {
	if !t.isNew("project", dir) {
		return ""
	}
	t.Read(dir)
	dir = disk.Real(dir)
	top, paths := task.GitFiles(dir)
	for _, path := range paths {
		if t.Read(path); disk.Has(path, "lfs", "objects") {
			t.Program(lang.FromDebian("git-lfs", "git-lfs"))
		}
	}
	// A suite may have a subject for each of its tasks, and they are much alike.
	const mostProjects = 50
	if len(t.projects) >= mostProjects {
		return top
	}
	files, _ := git.Repo{Dir: dir}.Records(ctx, "ls-tree", "-r", "-z", "--name-only", "HEAD")
	if t.projects = append(t.projects, dir); len(files) == 0 {
		files = someFiles(dir)
	} else if top != "" && top != dir {
		t.projects = append(t.projects, top)
	}
	t.Language(lang.OfProject(files)...)
	return top
}

func someFiles(dir string) (files []string) {
	const most = 20_000
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		switch {
		case len(files) >= most:
			return fs.SkipAll
		case err != nil:
		case !e.IsDir():
			files = append(files, path)
		case path != "." && e.Name()[0] == '.' || e.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
	return files
}

// gitSettings gives git those of the user's settings that decide what a subject holds, and so a task's id.
func (t *Things) gitSettings(ctx context.Context) {
	// A shared folder may seem to have another owner, and to be another file system than its repository.
	config := "[safe]\n\tdirectory = *\n[core]\n"
	t.Env = append(t.Env, "GIT_CONFIG_GLOBAL="+container.SettingsDir+"/gitconfig", "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	home, _ := os.UserHomeDir()
	usual := filepath.Join(home, ".config", "git")
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		usual = filepath.Join(dir, "git")
	}
	values := map[string]string{"excludesfile": filepath.Join(usual, "ignore"), "attributesfile": filepath.Join(usual, "attributes")}
	records, _ := git.Repo{Dir: "/"}.Records(ctx, "config", "-z", "--type=path", "--get-regexp", `^core\.(excludesfile|attributesfile|autocrlf|eol)$`)
	for _, record := range records {
		key, value, _ := strings.Cut(strings.TrimPrefix(record, "core."), "\n")
		values[key] = value
	}
	for key, value := range values {
		if strings.HasSuffix(key, "file") {
			data, _ := disk.ReadFile(disk.Real(value), 4<<20)
			value = container.SettingsDir + "/" + key
			t.Files = append(t.Files, container.File{Path: value, Data: data})
		}
		config += fmt.Sprintf("\t%s = %q\n", key, value)
	}
	t.Files = append(t.Files, container.File{Path: container.SettingsDir + "/gitconfig", Data: []byte(config)})
}
