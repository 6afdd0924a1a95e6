package mine

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/git"
)

// maxBranch limits the commits of a merged branch that counts as one change. A longer one is mined commit by commit.
const maxBranch = 20

type commit struct {
	id      string
	parents []string
	date    time.Time
	message string
	// branch holds, oldest first, the commits that a merge brought in.
	branch []*commit
	// skip is set where the shape of the history alone rules the commit out.
	skip *Skip
}

func (c *commit) subject() string {
	line, _, _ := strings.Cut(strings.TrimSpace(c.message), "\n")
	return line
}

func short(id string) string { return id[:min(len(id), 8)] }

// log reads commits. Unlike git log, rev-list takes nothing from the user's settings.
func log(ctx context.Context, repo git.Repo, args ...string) (commits []*commit, err error) {
	args = slices.Concat([]string{"rev-list", "--date-order", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%ct%x00%B%x00"}, args, []string{"--"})
	fields, err := repo.Records(ctx, args...)
	for ; len(fields) >= 5; fields = fields[5:] {
		seconds, _ := strconv.ParseInt(fields[3], 10, 64)
		commits = append(commits, &commit{
			id: fields[1], parents: strings.Fields(fields[2]), date: time.Unix(seconds, 0).UTC(), message: strings.ToValidUTF8(fields[4], "\ufffd"),
		})
	}
	return commits, err
}

// resolve returns the commit that a revision names.
func resolve(ctx context.Context, repo git.Repo, revision string) (string, error) {
	if _, err := repo.Line(ctx, "rev-parse", "--git-dir"); fault.CodeOf(err) == git.Failed {
		return "", fault.New(NoRepository, "%s is not a git repository that can be read", repo.Dir).Then("name a clone on this machine")
	}
	id, err := repo.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if fault.CodeOf(err) == git.Failed {
		return "", fault.New(NoRepository, "the repository %s has no commit %s", repo.Dir, revision).Then("name one that git log shows")
	}
	return id, err
}

// history returns the newest commits, newest first. Each is a change of its own, or has its skip.
func history(ctx context.Context, repo git.Repo, head string, last int, since time.Time) ([]*commit, error) {
	args := []string{head}
	if last > 0 {
		args = append(args, "--max-count="+strconv.Itoa(last))
	}
	commits, err := log(ctx, repo, args...)
	if err != nil {
		return nil, err
	}
	commits = slices.DeleteFunc(commits, func(c *commit) bool { return c.date.Before(since) })
	mergedBy := map[string]string{}
	for _, c := range commits {
		if merge := mergedBy[c.id]; merge != "" {
			c.skip = skip(InBranch, "it is part of the branch that %s merged", short(merge))
			continue
		}
		if err := c.shape(ctx, repo); err != nil {
			return nil, err
		}
		for _, b := range c.branch {
			mergedBy[b.id] = c.id
		}
	}
	markReverts(commits)
	return commits, nil
}

// shape reads the branch that c merged, or says why c is no change.
func (c *commit) shape(ctx context.Context, repo git.Repo) error {
	switch {
	case len(c.parents) == 0:
		raw, err := repo.Line(ctx, "cat-file", "commit", c.id)
		if head, _, _ := strings.Cut(raw, "\n\n"); strings.Contains(head, "\nparent ") {
			c.skip = skip(Shallow, "its parent is missing from this shallow clone")
		} else {
			c.skip = skip(Root, "it is a root commit, with no parent to start from")
		}
		return err
	case len(c.parents) == 1:
		return nil
	}
	branch, err := log(ctx, repo, slices.Concat(c.parents[1:], []string{"^" + c.parents[0], "--max-count=" + strconv.Itoa(maxBranch+1)})...)
	gathers := slices.ContainsFunc(branch, func(b *commit) bool {
		return len(b.parents) > 1 && slices.ContainsFunc(branch, func(other *commit) bool { return other.id == b.parents[1] })
	})
	if gathers || len(branch) > maxBranch || len(c.parents) > 2 || catchUp().MatchString(c.subject()) {
		c.skip = skip(Gathers, "it merges several changes, which are mined one by one")
		return err
	}
	slices.Reverse(branch)
	c.branch = branch
	return err
}

var (
	// catchUp is the subject of a merge that brings the main line into a branch, as git pull does.
	catchUp = text.Regexp(`^Merge (remote-tracking )?branch '([\w.-]+/)?(main|master|trunk|develop)'`)
	reverts = text.Regexp(`This reverts commit ([0-9a-f]{7,64})`)
)

// markReverts rules out reverts, whose messages ask for nothing, and what they took back.
func markReverts(newestFirst []*commit) {
	undoneBy := map[string]string{}
	for _, c := range newestFirst {
		var targets []string
		undone, all := "", true
		for _, part := range append([]*commit{c}, c.branch...) {
			m := reverts().FindStringSubmatch(part.message)
			if m != nil {
				targets = append(targets, m[1][:7])
			}
			all = all && (m != nil || len(part.parents) > 1 || strings.HasPrefix(part.message, `Revert "`))
			if by := undoneBy[part.id[:7]]; by != "" {
				undone = by
			}
		}
		if c.skip != nil {
			continue
		}
		if all && (len(targets) > 0 || len(c.parents) == 1) {
			c.skip = skip(Revert, "it reverts an earlier commit")
		} else if undone != "" {
			c.skip = skip(Reverted, "it was reverted by %s", short(undone))
		}
		for _, target := range targets {
			if undone == "" {
				undoneBy[target] = c.id
			}
		}
	}
}

// changed lists the paths that differ from the first parent, and those of them that are submodules.
func (c *commit) changed(ctx context.Context, repo git.Repo) (paths, submodules []string, err error) {
	records, err := repo.Records(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--relative", c.parents[0], c.id)
	for ; len(records) >= 2; records = records[2:] {
		if paths = append(paths, records[1]); slices.Contains(strings.Fields(records[0][1:])[:2], "160000") {
			submodules = append(submodules, records[1])
		}
	}
	return paths, submodules, err
}
