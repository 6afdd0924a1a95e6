package verify

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// Limits on what is read to make decoys.
const (
	// maxHelpers limits the files that are read because the tests load them.
	maxHelpers = 10
	// maxTestFile limits the size of a test file in which decoys are made.
	maxTestFile     = 1 << 20
	maxTestFiles    = 60   // of the hidden ones, and again of the subject's
	maxSourceFiles  = 2000 // that hold tests
	maxFilesToSieve = 20_000
)

// imageTests begins the path of a decoy in one of the task's [tests] files, which lie outside the workspace.
const imageTests = "/" + task.TestsDir + "/"

// readText returns "" for what is no regular file, or is too large to be a test.
func (t *Tests) readText(ctx context.Context, e tree.Entry) (string, error) {
	if e.Kind != tree.File && e.Kind != tree.Exec || e.Size > maxTestFile {
		return "", nil
	}
	data, err := store.Bytes(ctx, t.stage.Blobs, e.Digest, maxTestFile)
	return string(data), err
}

// hiddenFiles returns, by path, the task's files that only the tests see.
func (t *Tests) hiddenFiles(ctx context.Context) (map[string]tree.Entry, error) {
	hidden, err := tree.ReadChangeset(ctx, t.stage.Blobs, t.spec.Hidden)
	if err != nil {
		return nil, err
	}
	outside, err := t.stage.TestFiles(ctx)
	files := map[string]tree.Entry{}
	for _, e := range hidden {
		files[e.Path] = e
	}
	for _, e := range outside {
		e.Path = imageTests + e.Path
		files[e.Path] = e
	}
	return files, err
}

// findCandidates reads the files in which the required tests seem to be.
func (t *Tests) findCandidates(ctx context.Context, baseline *Run, solved []*Run) (*decoy.Candidates, error) {
	reference := append(solved, baseline)[0]
	tests := decoy.Tests{Solved: len(solved) > 0, Seed: t.stage.Task.ID, Log: string(Readable(t.spec.Format, baseline.Log.Data))}
	tests.Ran = tests.Log + string(Readable(t.spec.Format, reference.Log.Data))
	tests.Whole = t.wholeResult()
	index := reference.Report.Index()
	for _, name := range slices.Concat(t.required.FailToPass, t.required.PassToPass) {
		id, _ := index.Resolve(name)
		if id = cmp.Or(id, name); baseline.Report.Tests[id] == testreport.Passed {
			tests.PassToPass = append(tests.PassToPass, id)
		} else {
			tests.FailToPass = append(tests.FailToPass, id)
		}
	}
	hidden, err := t.hiddenFiles(ctx)
	if err != nil {
		return nil, err
	}
	s := newSieve(tests, t.spec.Run)
	if patched, err := t.siftPatched(ctx, s, hidden); err != nil {
		return nil, err
	} else if patched {
		return t.candidatesIn(ctx, tests, s.files(), nil)
	}
	for _, file := range slices.Sorted(maps.Keys(hidden)) {
		if mayBeTest(hidden[file]) {
			if err := t.sift(ctx, s, hidden[file], decoy.File{Hidden: true}); err != nil {
				return nil, err
			}
		}
	}
	conventional := task.DefaultProtected()
	var headers []tree.Entry
	err = t.stage.Subject.Walk(ctx, "", func(e tree.Entry) error {
		if isHeader(e.Path) && !t.spec.Protects(e.Path) {
			headers = append(headers, e)
		}
		if _, replaced := hidden[e.Path]; e.Kind == tree.Dir {
			return skipDependencies(e.Path)
		} else if replaced || s.read >= maxFilesToSieve || !mayBeTest(e) || slices.ContainsFunc(t.spec.Remove, func(gone string) bool { return strings.HasPrefix(e.Path+"/", gone+"/") }) {
			return nil
		}
		if len(tests.Support) < maxHelpers && !t.spec.Protects(e.Path) && testrole.SeemsSupport(e.Path, nil) && (s.helps(e.Path) || decoy.IsCode(e.Path) && s.seesUnasked(e.Path)) {
			text, err := t.readText(ctx, e)
			if err != nil {
				return err
			}
			tests.Support = append(tests.Support, decoy.File{Path: e.Path, Text: text})
		}
		switch {
		case decoy.IsProse(e.Path) && !decoy.IsExpectedOutput(e.Path) && !s.mentions(e.Path):
		case t.spec.Protects(e.Path):
			return t.sift(ctx, s, e, decoy.File{})
		// A test file that the task leaves unprotected is the agent's to change.
		case decoy.IsCode(e.Path) && (path.Ext(e.Path) == ".rs" || s.mentions(e.Path)) && !task.Matches(conventional, e.Path):
			return t.sift(ctx, s, e, decoy.File{Source: true})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t.candidatesIn(ctx, tests, s.files(), headers)
}

func (t *Tests) candidatesIn(ctx context.Context, tests decoy.Tests, files []decoy.File, headers []tree.Entry) (_ *decoy.Candidates, err error) {
	tests.Files = files
	if tests.Code, err = t.testedCode(ctx, files, headers); err != nil {
		return nil, err
	}
	return decoy.FindCandidates(tests), nil
}

func mayBeTest(e tree.Entry) bool {
	return decoy.IsCode(e.Path) || decoy.IsProse(e.Path) || decoy.IsExpectedOutput(e.Path) || e.Kind == tree.Exec || strings.HasPrefix(e.Path, imageTests) && path.Ext(e.Path) == ".patch"
}

func skipDependencies(dir string) error {
	if slices.Contains([]string{"node_modules", "vendor", ".venv", "site-packages"}, path.Base(dir)) {
		return fs.SkipDir
	}
	return nil
}

// sieve keeps the files that are likeliest to hold the tests that matter.
type sieve struct {
	// names are those that the tests to change may have, and words are those of the ids, the logs and the command.
	names []string
	words map[string]bool
	read  int
	// hidden and visible have the best first.
	hidden, visible []scoredFile
	source, helpers []decoy.File
	// imported are the modules that the hidden files import.
	imported map[string]bool
}

type scoredFile struct {
	decoy.File
	score int
}

func newSieve(tests decoy.Tests, command []string) *sieve {
	s := &sieve{words: map[string]bool{}, imported: map[string]bool{}}
	ids := slices.Concat(tests.FailToPass, tests.PassToPass)
	for _, text := range slices.Concat(ids, command, []string{tests.Ran}) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }) {
			s.words[word] = true
		}
	}
	if tests.Solved {
		ids = tests.FailToPass
	}
	const most = 40
	for i := 0; i < len(ids) && tests.Whole == ""; i += 1 + len(ids)/most {
		s.names = append(s.names, decoy.Names(ids[i])...)
	}
	return s
}

func (s *sieve) mentions(file string) bool {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	return s.words[stem]
}

// noteImports also notes each module as if it lay in the file's folder or one above, which runners put on the search path.
func (s *sieve) noteImports(f decoy.File) {
	for _, module := range testrole.Imports(f.Path, []byte(f.Text)) {
		s.imported[module] = true
		for dir := path.Dir("/" + f.Path); dir != "/" && !path.IsAbs(module); dir = path.Dir(dir) {
			s.imported[path.Join(dir, module)] = true
		}
	}
}

// helps reports whether the hidden tests load a file, by its name or as pytest does.
func (s *sieve) helps(file string) bool {
	return decoy.IsCode(file) && importsAny(s.imported, file) || path.Ext(file) == ".py" && s.seesUnasked(file)
}

func (s *sieve) seesUnasked(file string) bool {
	return slices.ContainsFunc(s.hidden, func(f scoredFile) bool { return testrole.SeesUnasked(f.Path, file) })
}

func (t *Tests) sift(ctx context.Context, s *sieve, e tree.Entry, f decoy.File) (err error) {
	if f.Text, err = t.readText(ctx, e); err != nil || f.Text == "" {
		return err
	}
	if s.read++; decoy.IsProse(e.Path) && !decoy.IsExpectedOutput(e.Path) && !decoy.HoldsExamples(f.Text) {
		return nil
	}
	if f.Path, f.Before = e.Path, f.Text; f.Source {
		if len(s.source) < maxSourceFiles && decoy.MayHoldTests(f.Text) {
			s.source = append(s.source, f)
		}
		return nil
	}
	score := 0
	for _, name := range s.names {
		if len(name) > score && strings.Contains(f.Text, name) {
			score = len(name)
		}
	}
	if decoy.IsProse(e.Path) && slices.ContainsFunc(s.names, func(name string) bool { return strings.HasSuffix(name, path.Base(e.Path)) }) {
		score = len(e.Path) // the test is named after the file
	}
	if score *= 2; s.mentions(e.Path) {
		score++
	}
	list := &s.visible
	if !f.Hidden && len(s.helpers) < maxHelpers && s.helps(f.Path) {
		f.Helper = true
		s.helpers = append(s.helpers, f)
	} else if f.Hidden {
		s.noteImports(f)
		if list, f.Before = &s.hidden, ""; !strings.HasPrefix(e.Path, imageTests) {
			seen, err := t.stage.Subject.Lookup(ctx, e.Path)
			if err != nil {
				return err
			}
			if f.Before, err = t.readText(ctx, seen); err != nil {
				return err
			}
		}
	}
	at, _ := slices.BinarySearchFunc(*list, score, func(f scoredFile, score int) int { return cmp.Or(cmp.Compare(score, f.score), -1) })
	*list = slices.Insert(*list, at, scoredFile{f, score})
	*list = (*list)[:min(len(*list), maxTestFiles)]
	return nil
}

func (s *sieve) files() (files []decoy.File) {
	for _, f := range s.hidden {
		if strings.HasPrefix(f.Path, imageTests) && decoy.IsPatch(f.Text) {
			return []decoy.File{f.File} // the script that applies it first undoes any change to the subject's tests
		}
	}
	for _, f := range slices.Concat(s.hidden, s.visible) {
		// Beside hidden tests, a file that nothing points to is not worth the time to read.
		if f.Hidden || f.score > 1 || len(s.hidden) == 0 || len(s.names) == 0 && f.score > 0 {
			files = append(files, f.File)
		}
	}
	for _, helper := range s.helpers {
		if !slices.Contains(files, helper) {
			files = append(files, helper)
		}
	}
	return append(files, s.source...)
}

// keptBy returns those tests in source files that the solution leaves as they are. The others are part of the work.
func (t *Tests) keptBy(ctx context.Context, solution tree.Changeset, inline map[string][]string) (map[string][]string, error) {
	for _, e := range solution {
		if len(inline[e.Path]) == 0 {
			continue
		}
		_, before, err := t.subjectFile(ctx, e.Path)
		if err != nil {
			return nil, err
		}
		after, err := t.readText(ctx, e)
		if err != nil {
			return nil, err
		}
		if inline[e.Path] = decoy.Unchanged(e.Path, before, after, inline[e.Path]); len(inline[e.Path]) == 0 {
			delete(inline, e.Path)
		}
	}
	return inline, nil
}

func (t *Tests) subjectFile(ctx context.Context, file string) (tree.Entry, string, error) {
	e, err := t.stage.Subject.Lookup(ctx, file)
	if err != nil {
		return e, "", err
	}
	text, err := t.readText(ctx, e)
	return e, text, err
}
