package leak

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
)

// notAnArchive is left in an archive's place. Cargo would fetch an empty one again.
const notAnArchive = "trvs has hidden this archive, which holds the project under test.\n"

// HideIn replaces the copies of the project in a box's layers, and the files and
// archives there that show the answer. The subject's own files stay.
func (p *Project) HideIn(ctx context.Context, b *box.Box, answer Answer) error {
	s := &search{Project: p, box: b, answer: answer, replace: map[string]lang.Standin{}}
	for _, l := range lang.All() {
		s.downloadNames = append(s.downloadNames, l.Downloads...)
	}
	for _, layer := range b.Files() {
		err := owner.WalkDir(layer, func(real string, e fs.DirEntry, err error) error {
			if err != nil || real == layer || !e.IsDir() && !e.Type().IsRegular() {
				return ctx.Err()
			}
			return s.visit(ctx, real[len(layer)+1:], real, e)
		})
		if err != nil {
			return err
		}
	}
	if len(s.replace) > 0 || s.downloaded {
		for _, dir := range s.downloads {
			s.replace[dir] = lang.Standin{}
		}
	}
	// A folder goes after what lies in it.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s.replace))) {
		if err := replace(b.Files(), name, s.replace[name]); err != nil {
			return err
		}
	}
	return nil
}

type search struct {
	*Project
	box     *box.Box
	answer  Answer
	replace map[string]lang.Standin
	// downloads are the package managers' caches, which hold archives under names that say nothing.
	downloads, downloadNames []string
	downloaded               bool // one of them names the project
}

func (s *search) visit(ctx context.Context, name, real string, e fs.DirEntry) error {
	if e.IsDir() && slices.ContainsFunc(s.downloadNames, func(dir string) bool { return strings.HasSuffix(name, "/"+dir) }) {
		s.downloads = append(s.downloads, name)
	}
	if n := len(s.downloads); n > 0 && !e.IsDir() && strings.HasPrefix(name, s.downloads[n-1]+"/") && !s.downloaded {
		const indexEntry = 4 << 10
		data, _ := disk.ReadFile(real, indexEntry)
		s.downloaded = slices.ContainsFunc(s.packages, func(p languagePackage) bool { return bytes.Contains(data, []byte("/"+p.Name+"/")) })
	}
	own, inWork := strings.CutPrefix(name, s.box.Folder(runner.Work)+"/")
	if e.Name() == ".git" && e.IsDir() {
		return fs.SkipDir
	}
	standin, found := s.standin("/"+name, real, s.box.Path(runner.Work))
	if !found && (e.IsDir() || s.answer[e.Name()] == nil && !s.packed(name)) {
		return nil
	}
	if inWork {
		if entry, err := s.subject.Lookup(ctx, own); err != nil || entry.Kind != tree.Gone {
			return err
		}
	}
	switch {
	case found:
		if s.replace[name] = standin; e.IsDir() {
			return fs.SkipDir
		}
	case s.packed(name):
		if s.isRelease(name) || s.answer.inArchive(ctx, real) {
			s.replace[name] = lang.Standin{Files: map[string]string{".": notAnArchive}}
		}
	default:
		data, _ := disk.ReadFile(real, tree.MaxText)
		// What setup writes at the file's own path is the workspace's.
		if shown := s.answer.shownBy(e.Name(), data); shown != "" && own != shown {
			s.replace[name] = lang.Standin{Links: map[string]string{".": s.box.Path(runner.Work, shown)}}
			if clone, ok := strings.CutSuffix(name, "/"+shown); ok {
				s.replace[clone+"/.git"] = lang.Standin{}
			}
		}
	}
	return nil
}

// packed reports whether a file is an archive that is worth reading. A project may have hundreds of crates and jars.
func (s *search) packed(name string) bool {
	switch ext := path.Ext(name); ext {
	case ".zip", ".whl", ".egg", ".gem", ".tar", ".tgz":
		return true
	case ".gz", ".bz2", ".xz":
		return strings.HasSuffix(name, ".tar"+ext)
	case ".crate":
		return slices.ContainsFunc(s.packages, func(p languagePackage) bool { return strings.HasPrefix(path.Base(name), p.Name) })
	}
	return strings.HasSuffix(name, "-sources.jar")
}

func replace(files stack.Stack, name string, standin lang.Standin) error {
	if n, err := files.Lookup(name); err != nil || n.Info == nil {
		return err // a layer above has removed it
	}
	if err := files.Remove(name); err != nil {
		return err
	}
	for file, text := range standin.Files {
		if err := files.WriteFile(path.Join(name, file), []byte(text)); err != nil {
			return err
		}
	}
	for file, target := range standin.Links {
		if err := files.Put(path.Join(name, file), func(at string) error { return owner.Symlink(target, at) }); err != nil {
			return err
		}
	}
	return nil
}
