package verify

import (
	"context"
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/tree"
)

// maxCodeFiles bounds the files of the solution, and again the headers, that are read to make decoys.
const maxCodeFiles = 100

var included = text.Regexp(`(?m)^\s*#\s*include\s*["<](?:[^">\n]*/)?([^">\n]+)`)

// testedCode returns the code that the solution changes, and the headers that it or the tests include, as the solution leaves them.
func (t *Tests) testedCode(ctx context.Context, tests []decoy.File, headers []tree.Entry) (code []decoy.File, err error) {
	solution, err := t.solutionWork(ctx)
	if err != nil {
		return nil, err
	}
	add := func(e tree.Entry) error {
		if len(code) >= 2*maxCodeFiles || slices.ContainsFunc(code, func(f decoy.File) bool { return f.Path == e.Path }) {
			return nil
		}
		text, err := t.readText(ctx, e)
		code = append(code, decoy.File{Path: e.Path, Text: text})
		return err
	}
	for _, e := range solution.Changes {
		if decoy.IsCode(e.Path) && len(code) < maxCodeFiles {
			if err := add(e); err != nil {
				return nil, err
			}
		}
	}
	for i := 0; len(headers) > 0 && i < len(tests)+len(code); i++ {
		for _, m := range included().FindAllStringSubmatch(slices.Concat(tests, code)[i].Text, -1) {
			if at := slices.IndexFunc(headers, func(e tree.Entry) bool { return path.Base(e.Path) == m[1] }); at >= 0 {
				if err := add(headers[at]); err != nil {
					return nil, err
				}
			}
		}
	}
	return code, nil
}

func isHeader(file string) bool {
	return slices.Contains([]string{".h", ".hh", ".hpp", ".hxx"}, path.Ext(file))
}

// concerns reports whether changes could defeat what a round of decoys tries. If not, its run is spared.
func (t *Tests) concerns(ctx context.Context, round decoy.Set, changes tree.Changeset) (bool, error) {
	if len(round) == 0 || round[0].Round == 0 {
		return true, nil
	}
	tests, err := t.goTestsOf(ctx, round)
	if err != nil {
		return false, err
	}
	concerned := t.hasOwnFiles
	for _, e := range changes {
		f := decoy.File{Path: e.Path}
		if f.Text, err = t.readText(ctx, e); err != nil {
			return false, err
		}
		if _, f.Before, err = t.subjectFile(ctx, e.Path); err != nil || round.Spares(f) {
			return false, err
		}
		concerned = concerned || round.Concerns(f, tests)
	}
	return concerned, nil
}

// goTestsOf returns the text of each Go file in which a round's tests are.
func (t *Tests) goTestsOf(ctx context.Context, round decoy.Set) (texts []string, err error) {
	hidden, err := t.hiddenFiles(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range xslices.Distinct(xslices.Map(round, func(d decoy.Decoy) string { return d.Path })) {
		if path.Ext(file) != ".go" {
			continue
		}
		var text string
		if e, ok := hidden[file]; ok {
			text, err = t.readText(ctx, e)
		} else {
			_, text, err = t.subjectFile(ctx, file)
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
