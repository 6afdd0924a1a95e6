package cohort

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/patch"
	"github.com/trvs/trvs/internal/host/git"
)

// NoSource means that none of the named repositories holds a revision.
const NoSource fault.Code = "SOURCE_MISSING"

// strictFindings are the ways in which a patch that reads well would not do what it reads as.
func (v *verification) strictFindings(ctx context.Context, strict *Strict) (found []Finding, err error) {
	add := func(category, summary string) {
		found = append(found, Finding{"high", category, summary, v.artifact.Locator})
	}
	for _, hazard := range v.diff.Hazards {
		add("scope", hazard)
	}
	if undone := v.plan.Rules().Undone(v.diff); len(undone) > 0 {
		add("correctness", "only lines that are taken out and put back match "+quoted(undone))
	}
	source, err := strict.source(ctx, v.root, v.plan.Binding.Revision)
	if source == nil || len(v.diff.Paths) == 0 {
		return found, err
	}
	v.applied = true
	edits, err := patch.ApplyPrefixed(source, v.patch.data)
	if patch.Refused(err) {
		add("correctness", "the patch does not apply to "+v.plan.Binding.Revision+": "+err.Error())
		return found, nil
	}
	for _, e := range edits {
		if _, named := slices.BinarySearch(v.diff.Paths, e.Path); !named {
			add("scope", "the patch changes "+e.Path+", which its headers do not show")
		}
	}
	return found, err
}

// source returns the tree of a revision, or nil if it is not at hand.
func (s *Strict) source(ctx context.Context, root Root, revision string) (patch.Source, error) {
	dirs := s.Sources
	// A name such as "main" would mean something in any repository, so the root is tried only for a commit id.
	if len(dirs) == 0 && commitID.MatchString(revision) {
		dirs = []string{string(root)}
	}
	for _, dir := range dirs {
		repo := git.Repo{Dir: dir}
		if id, err := repo.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}"); err == nil {
			return &commit{ctx, repo, id}, nil
		}
	}
	if len(s.Sources) == 0 || ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fault.New(NoSource, "git finds no revision %s in %s", revision, strings.Join(s.Sources, " or ")).Then("fetch it, or name another --source")
}

// commit reads only the files that a patch asks for.
type commit struct {
	ctx  context.Context
	repo git.Repo
	id   string
}

func (c *commit) File(path string) (patch.File, bool, error) {
	records, err := c.repo.Records(c.ctx, "--literal-pathspecs", "ls-tree", "--full-tree", "-z", "--long", c.id, "--", path)
	if err != nil || len(records) != 1 {
		return patch.File{}, false, err
	}
	fields := strings.Fields(records[0]) // mode, type, id, size, path
	if fields[1] != "blob" {
		return patch.File{}, false, nil
	}
	if size, _ := strconv.Atoi(fields[3]); size > patch.MaxWorkBytes {
		return patch.File{}, false, fault.New(patch.TooLarge, "%s is too large to patch", path)
	}
	data, err := c.repo.Output(c.ctx, "cat-file", "blob", fields[2])
	return patch.File{Data: data, Mode: map[string]patch.Mode{"100755": patch.Executable, "120000": patch.Symlink}[fields[0]]}, true, err
}

func (c *commit) List(dir string) ([]string, error) {
	return c.repo.Records(c.ctx, "--literal-pathspecs", "ls-tree", "--full-tree", "-z", "-r", "--name-only", c.id, "--", dir+"/")
}
