package task

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/tree"
)

// DefaultProtected lists test files, and the hooks that can rewrite their
// results, by each language's convention.
func DefaultProtected() []string {
	return slices.Concat([]string{"test/**", "**/testdata/**"}, ambiguous(), lang.Each(func(l *lang.Language) []string { return l.Protected }))
}

var driverName = text.Regexp(`^([\w.-]+/)*(run[-_]?)?(tests?|checks?|verify|grade|ci)([-_][\w-]+)?\.(sh|bash|py|js|mjs|cjs|rb|pl)$`)

// drivers returns the scripts that a test command names and that are called as
// checks are. Others may be the very code that the agent is to fix.
func drivers(argv []string) (scripts []string) {
	for _, word := range words(argv) {
		if tree.ValidPath(word) && driverName().MatchString(word) && !Matches(DefaultProtected(), word) {
			scripts = append(scripts, word)
		}
	}
	return scripts
}

// Words returns the words of the test command, each cleaned as a path.
func (t *Tests) Words() []string { return words(t.Run) }

func words(argv []string) (all []string) {
	for word := range strings.FieldsFuncSeq(strings.Join(argv, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()"'`, r) }) {
		all = append(all, path.Clean(word))
	}
	return all
}

// ambiguous returns the default globs that source can match too.
func ambiguous() []string {
	return append(lang.Each(func(l *lang.Language) []string { return l.Ambiguous }), "**/tests/**")
}

// ProtectsByName reports whether all that protects a path is a default name
// that source can have too. A list that leaves out part of the default was
// chosen by the task's author, and so is taken at its word.
func (t *Tests) ProtectsByName(file string) bool { return t.protectsOnlyBy(ambiguous(), file) }

// ProtectsNewByName is [Tests.ProtectsByName] for a file that the subject lacks. For code, the
// names that mining adds for a language's tests count too, such as *Test.php; its folders do not.
func (t *Tests) ProtectsNewByName(file string) bool {
	names := slices.DeleteFunc(lang.Each(func(l *lang.Language) []string { return l.TestFiles }), func(glob string) bool {
		return strings.HasSuffix(glob, "/**") || !lang.IsCode(file)
	})
	return t.protectsOnlyBy(append(ambiguous(), names...), file)
}

func (t *Tests) protectsOnlyBy(soft []string, file string) bool {
	if !Matches(soft, file) || strings.HasPrefix(file+"/", "tests/") || t.dropsDefault() {
		return false
	}
	return !Matches(without(t.Protected, soft), file)
}

func (t *Tests) dropsDefault() bool { return len(without(DefaultProtected(), t.Protected)) > 0 }

func without(globs, others []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(glob string) bool { return slices.Contains(others, glob) })
}

// NamedAsTest reports whether a file's own name is that of a test, or of a test runner's hook.
func NamedAsTest(file string) bool { return Matches(DefaultProtected(), "folder/"+path.Base(file)) }

// IsFixture reports whether a file lies in a usual folder of tests, and is neither code nor named as a test or a hook.
func IsFixture(file string) bool {
	return Matches([]string{"test/**", "**/{tests,testdata}/**", "**/src/test/**"}, file) && !lang.IsCode(file) && !NamedAsTest(file)
}

// AuthorProtects reports whether a path is protected by the choice of the task's author, and not by convention alone.
func (t *Tests) AuthorProtects(file string) bool {
	usual := append(DefaultProtected(), lang.Each(func(l *lang.Language) []string { return l.TestFiles })...)
	return t.Protects(file) && (t.dropsDefault() || Matches(without(t.Protected, usual), file))
}

// MayBeHelper reports whether a build may name a protected file. What a runner loads unasked, such as conftest.py, is none.
func MayBeHelper(file string) bool {
	hooks := lang.Each(func(l *lang.Language) []string { return l.Protected })
	return !Matches(append(hooks, lang.Runners()...), file)
}

// NamedAsRunner reports whether a name in the top folder would take the place of a test runner.
func NamedAsRunner(name string) bool { return Matches(lang.Runners(), name) }

// TestsFolder returns the topmost folder called tests at or above a path, or "".
func TestsFolder(file string) string {
	if i := strings.Index("/"+file+"/", "/tests/"); i >= 0 {
		return file[:i+len("tests")]
	}
	return ""
}

// Matches reports whether path, or a folder above it, matches one of the globs.
func Matches(globs []string, path string) bool {
	for ; path != ""; path, _ = tree.Split(path) {
		for _, glob := range globs {
			if doublestar.MatchUnvalidated(glob, path) {
				return true
			}
		}
	}
	return false
}

// Counted returns the changes that no glob protects, and the paths of the others.
func (t *Tests) Counted(changes tree.Changeset) (counted tree.Changeset, putBack []string) {
	return Without(changes, t.Protects)
}

// Without returns the changes less those to the paths that protects names, and the paths that are put back.
func Without(changes tree.Changeset, protects func(path string) bool) (counted tree.Changeset, putBack []string) {
	protected := make([]bool, len(changes))
	// A protected file that was deleted comes back, so no file or link may
	// stand in the place of a folder above it.
	above := map[string]bool{}
	for i, e := range changes {
		if protected[i] = protects(e.Path); protected[i] && e.Kind == tree.Gone {
			for dir, _ := tree.Split(e.Path); dir != ""; dir, _ = tree.Split(dir) {
				above[dir] = true
			}
		}
	}
	for i, e := range changes {
		if protected[i] || above[e.Path] {
			putBack = append(putBack, e.Path)
		} else {
			counted = append(counted, e)
		}
	}
	return counted, putBack
}
