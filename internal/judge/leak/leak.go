package leak

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// Project is what a subject can be installed as.
type Project struct {
	subject  *tree.Tree
	packages []languagePackage
}

type languagePackage struct {
	lang.Package
	language *lang.Language
}

// ProjectOf reads a subject's manifests, or recalls what they said.
func ProjectOf(ctx context.Context, c *cache.Cache, subject *tree.Tree) (*Project, error) {
	languages := slices.DeleteFunc(lang.All(), func(l *lang.Language) bool { return l.Packages == nil })
	key := digest.OfParts("packages.v2", subject.Root.String())
	var packages map[string][]lang.Package
	if data, ok := c.Recall(key); !ok || json.Unmarshal(data, &packages) != nil || len(packages) != len(languages) {
		files, err := subject.Index(ctx)
		if err != nil {
			return nil, err
		}
		packages = map[string][]lang.Package{}
		for _, l := range languages {
			packages[l.Name] = l.Packages(files)
		}
		if files.Err != nil {
			return nil, files.Err
		}
		if data, err := json.Marshal(packages, json.FormatNilSliceAsNull(true)); err == nil {
			c.Remember(key, data)
		}
	}
	p := &Project{subject: subject}
	for _, l := range languages {
		for _, one := range packages[l.Name] {
			p.packages = append(p.packages, languagePackage{one, l})
		}
	}
	return p, nil
}

// Installable reports whether the subject holds any package.
func (p *Project) Installable() bool { return len(p.packages) > 0 }

// standin reports whether what commands see at name is a copy of the project, and returns what is to take its place.
// The file or folder lies at real, and the workspace is seen at work.
func (p *Project) standin(name, real, work string) (lang.Standin, bool) {
	for _, one := range p.packages {
		i := strings.LastIndex(name, "/"+one.Name)
		// Only a Go module's archive lies further below its name.
		if i < 0 || strings.Count(name[i+1+len(one.Name):], "/") > 3 {
			continue
		}
		in := lang.Installed{Before: name[:i+1], After: name[i+1+len(one.Name):], Read: func(file string) string {
			data, _ := disk.ReadFile(filepath.Join(real, file), tree.MaxText)
			return string(data)
		}}
		if !strings.Contains(in.After, "/") {
			if info, err := os.Stat(real); err == nil && info.IsDir() {
				in.Entries, _ = stack.Stack{real}.Names()
			}
		}
		if standin, ok := one.language.Standin(one.Package, in, work); ok {
			return standin, true
		}
	}
	return lang.Standin{}, false
}

// isRelease reports whether a file is named as a packed release of the project is.
func (p *Project) isRelease(file string) bool {
	return slices.ContainsFunc(p.packages, func(one languagePackage) bool { return one.Archive(path.Base(file)) })
}

// Hidden is what a command needs in order not to see the copies on the machine.
type Hidden struct {
	Masks    []string
	Standins []runner.Standin
}

// From hides them from a command.
func (h Hidden) From(cmd *runner.Command) {
	cmd.Masks, cmd.Standins = slices.Concat(cmd.Masks, h.Masks), slices.Concat(cmd.Standins, h.Standins)
}

// Installed returns what lies in the library folders of the toolchains at roots, and could be a copy.
func (p *Project) Installed(roots []string) (paths []string) {
	libraries, listed := map[string][]string{}, map[string]bool{}
	for _, one := range p.packages {
		l := one.language
		if libraries[l.Name] == nil {
			libraries[l.Name] = folders(roots, l.Libraries)
		}
		for _, library := range libraries[l.Name] {
			dir := filepath.Join(library, path.Dir(one.Name))
			for _, dir := range []string{dir, dir + "/__pycache__"} {
				if listed[dir] {
					continue
				}
				listed[dir] = true
				entries, _ := os.ReadDir(dir) // most are absent
				for _, e := range entries {
					paths = append(paths, dir+"/"+e.Name())
				}
			}
		}
	}
	return paths
}

// folders returns the roots, and what the globs match under them.
func folders(roots, globs []string) []string {
	found := slices.Clone(roots)
	for _, root := range roots {
		for _, glob := range globs {
			matches, _ := doublestar.Glob(os.DirFS(root), glob) // what cannot be listed cannot be read
			for _, match := range matches {
				found = append(found, filepath.Join(root, match))
			}
		}
	}
	return found
}

// Among finds the copies among paths of the machine.
func (p *Project) Among(paths []string, work string) (h Hidden) {
	for _, name := range paths {
		standin, ok := p.standin(name, name, work)
		if !ok && !p.isRelease(name) {
			continue
		}
		real := disk.Real(name)
		h.Masks = append(h.Masks, real)
		for file, text := range standin.Files {
			h.Standins = append(h.Standins, runner.Standin{Path: filepath.Join(real, file), Text: text})
		}
		for file, target := range standin.Links {
			h.Standins = append(h.Standins, runner.Standin{Path: filepath.Join(real, file), Link: target})
		}
	}
	return h
}

// Clones returns the git repositories among paths of the machine that hold a task's own commit, which is its fix.
func Clones(ctx context.Context, paths []string, commit string) (clones []string) {
	if len(commit) < 7 || strings.Trim(commit, "0123456789abcdef") != "" {
		return nil
	}
	for _, name := range paths {
		if !strings.HasSuffix(name, ".git") {
			continue
		}
		// A partial clone would fetch the commit.
		if _, err := (git.Repo{Dir: filepath.Dir(name)}).Output(ctx, "--git-dir="+name, "-c", "protocol.allow=never", "cat-file", "-e", commit+"^{commit}"); err == nil {
			clones = append(clones, strings.TrimSuffix(name, "/.git"))
		}
	}
	return clones
}
