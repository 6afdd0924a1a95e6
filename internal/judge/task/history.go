package task

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/host/disk"
)

// repositories returns what may hold later commits of the folder source: each
// .git at or above it, the repository that a worktree's .git points to, those
// that lend it objects, and the same folder in their other checkouts.
func repositories(source string) (found []string) {
	for top := source; top != filepath.Dir(top); top = filepath.Dir(top) {
		dotGit := filepath.Join(top, ".git")
		if _, err := os.Lstat(dotGit); err != nil {
			continue
		}
		common := dotGit
		if target, ok := pointer(dotGit); ok {
			common = target
		}
		if target, ok := pointer(filepath.Join(common, "commondir")); ok {
			common = target
		}
		found = append(found, dotGit)
		rel, _ := disk.Within(top, source)
		for _, repository := range withLenders(common) {
			found = append(found, repository)
			for _, other := range checkouts(repository) {
				found = append(found, filepath.Join(other, rel))
			}
		}
	}
	return found
}

// withLenders returns a repository and those whose objects it borrows, as after git clone --shared.
func withLenders(repository string) []string {
	all := []string{repository}
	for i := 0; i < len(all); i++ {
		objects := filepath.Join(all[i], "objects")
		data, _ := disk.ReadFile(filepath.Join(objects, "info", "alternates"), 64<<10)
		for line := range strings.Lines(string(data)) {
			lent := strings.TrimSuffix(line, "\n")
			if lent == "" || lent[0] == '#' {
				continue
			}
			if !filepath.IsAbs(lent) {
				lent = filepath.Join(objects, lent)
			}
			// A bare store of objects has no repository around it, and its parent may be any folder.
			lender := disk.Real(lent)
			if _, err := os.Stat(filepath.Join(lender, "..", "HEAD")); err == nil {
				lender = filepath.Dir(lender)
			}
			if !slices.Contains(all, lender) {
				all = append(all, lender)
			}
		}
	}
	return all
}

// checkouts returns the top folders of a repository's main and linked worktrees.
func checkouts(common string) (tops []string) {
	if filepath.Base(common) == ".git" {
		tops = append(tops, filepath.Dir(common))
	}
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, e := range linked {
		if dotGit, ok := pointer(filepath.Join(common, "worktrees", e.Name(), "gitdir")); ok {
			tops = append(tops, filepath.Dir(dotGit))
		}
	}
	return tops
}

// pointer reads one of git's files that hold a path; see gitrepository-layout(5).
func pointer(file string) (string, bool) {
	data, err := disk.ReadFile(file, 64<<10)
	path := strings.TrimPrefix(strings.TrimRight(string(data), "\r\n"), "gitdir: ")
	if err != nil || path == "" {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return disk.Real(path), true
}
