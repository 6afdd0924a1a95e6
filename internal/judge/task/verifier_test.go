package task

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestExcludesAsTarDoes(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	names := []string{"a.pyc", "a.py", "cache/x", "src/cache/y", "src/b.pyc", "src/deep/cached", ".git/HEAD", "[x]"}
	for _, name := range names {
		files[name] = ""
	}
	testenv.WriteFiles(t, dir, files)
	for _, pattern := range []string{"*.pyc", "cache", "./cache", "src/cache", "src/*", "s*d", "ache", ".git", "a.py?", "[!a].pyc", "cache/", "/cache", "**/cache"} {
		out, err := exec.CommandContext(t.Context(), testenv.Program(t, "tar"), "-cvf", t.TempDir()+"/a.tar", "--exclude="+pattern, "-C", dir, ".").Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			a, excluded := Artifact{Exclude: []string{pattern}}, false
			for i := range name + "/" {
				excluded = excluded || (i == len(name) || name[i] == '/') && a.Excludes(name[:i])
			}
			if want := !slices.Contains(strings.Fields(string(out)), "./"+name); excluded != want {
				t.Errorf("%q excludes %s: %v, and with tar: %v", pattern, name, excluded, want)
			}
		}
	}
}
