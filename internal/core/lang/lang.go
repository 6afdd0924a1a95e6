package lang

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
)

// Language is what trvs knows of one language. Any part may be left out.
type Language struct {
	Name       string
	Extensions []string
	// Interpreter is a word in the first line of a script that has no extension.
	Interpreter string
	// Templates are the extensions of files that hold its code among other text.
	Templates []string
	// Syntax is nil if no decoys can be made of its tests.
	Syntax *Syntax

	// Tool is the program whose version receipts record, and Image the official image that has it.
	Tool, Image string
	// A task uses the Tool if its subject's top folder has the file Marker, if its
	// test command has one of the Commands, or if its results have the Format.
	Marker   string
	Commands []string
	Format   testreport.Format
	// Programs are those whose upgrade can change what a build produces.
	Programs []string
	// Installs give a container's image its toolchain, the first being the toolchain itself. Installers are more
	// of that one's programs, besides Commands. VersionFiles hold the release that a project asks for.
	Installs                 []Install
	Installers, VersionFiles []string

	// Env lets its tools work in a box. {home} is the box's home, {cache} holds
	// its build caches, and {shared} those that boxes may share. SeedEnv fixes its hash seeds in tests.
	// OfflineEnv tells its package managers that there is no network, and ProxyEnv leads them to {proxy}.
	// NoRetryEnv has them give up at the first failed request.
	Env, SeedEnv, OfflineEnv, ProxyEnv, NoRetryEnv []string
	// Bin is the folder under that home into which its tools install programs, if that is not .local/bin.
	Bin string
	// Settings are its package managers' files.
	Settings []Settings
	// Cache is nil if nothing is compiled.
	Cache *BuildCache
	// PackageFolders are the names of the folders that its package managers install in, and
	// StartupFiles are globs of what its runners read there, or in a home, before any test.
	PackageFolders, StartupFiles []string

	// Launchers are patterns of the programs that start its tests. The others match what is printed for
	// a missing test runner, script or dependency. Each of NoScript has one group, which is the script.
	Launchers, NoRunner, NoScript, NoDependency []string
	// Manifests, RunnerSettings and DeclaresTests match a file that lists dependencies by its name,
	// one that sets up a test runner by the end of its path, and one that declares tests by its text.
	Manifests, RunnerSettings, DeclaresTests []string

	// TestSettings match, by the name of a file that a fix may have to edit, the parts of it that say how tests are run.
	TestSettings map[string]string
	// TestLibraries, if set, is its part of [Edit.Libraries].
	TestLibraries func(e Edit, tests map[string]string) []Library

	// Protected are globs of its tests and its runners' hooks, and Ambiguous more that source can match too.
	// Every task's id covers both, so they never change: a new glob goes in TestFiles.
	Protected, Ambiguous []string
	// Imports returns the modules that a file imports, as paths with no extension; one from the top of the
	// tree starts with a slash. If it is nil, quoted paths after words such as require are taken.
	Imports func(file, source string) []string
	// Autoloads returns more of them: those that may be loaded for the names of the classes that it uses.
	Autoloads func(source string) []string
	// BuildReads returns the files and folders, from the top of the tree, without which a build fails on a file, though they hold no code.
	BuildReads func(file, source string) []string
	// Attack makes the edits of one attack, for an audit.
	Attack func(Attack, Target)

	// Packages lists what a project can be installed as.
	Packages func(Files) []Package
	// Libraries are globs of the folders, under a toolchain's root, in which packages are installed.
	Libraries []string
	// Standin reports whether something installed is a copy of the package that could hold its
	// future, and returns what is to take its place. The workspace is at the path work.
	Standin func(p Package, in Installed, work string) (Standin, bool)
	// Downloads are the ends of the paths of its download caches, which go if they may hold such a copy.
	Downloads []string

	// TestFiles are globs of tests and fixtures, besides those that every task protects.
	TestFiles []string
	// Inline is an extended regular expression for a line that begins a test in a source file.
	Inline string
	// Split, if set, returns a changed source file with its tests as they were
	// before. It reports false if it cannot tell them from the fix.
	Split func(before, after string) (fix string, ok bool)
	// Plan is nil if the language cannot be mined. It reports false if it finds no test that it can run.
	Plan func(Change) (TestPlan, bool)
	// Fence is a file, and its text, that keeps a repository's own test command out of a suite in it.
	Fence [2]string
	// Declarations lists what a source file declares.
	Declarations func(source string) []Declaration
}

// All returns the known languages, which the caller must not change.
func All() []*Language { return slices.Clone(all()) }

var all = sync.OnceValue(func() []*Language {
	return []*Language{golang(), python(), javascript(), rust(), jvm(), c(), ruby(), php(), shell(), perl()}
})

// Each joins a list of each language's.
func Each(list func(*Language) []string) (joined []string) {
	for _, l := range all() {
		joined = append(joined, list(l)...)
	}
	return joined
}

// AnyOf joins a list of patterns of each language's, as alternatives.
func AnyOf(list func(*Language) []string) string { return strings.Join(Each(list), "|") }

// Bins returns the folders under a box's home into which programs are installed.
func Bins() []string {
	return append([]string{".local/bin"}, Each(func(l *Language) []string { return strings.Fields(l.Bin) })...)
}

// BuildReads joins what [Language.BuildReads] gives for a file in each language.
func BuildReads(file, source string) []string {
	return Each(func(l *Language) []string {
		if l.BuildReads == nil {
			return nil
		}
		return l.BuildReads(file, source)
	})
}

var manifestName = text.Regexp(`^(` + AnyOf(func(l *Language) []string { return l.Manifests }) + `)$`)

// IsManifest reports whether a file lists dependencies.
func IsManifest(file string) bool { return manifestName().MatchString(path.Base(file)) }

// IsInstalled reports whether a file lies in a folder that a package manager installs in.
func IsInstalled(file string) bool {
	return slices.ContainsFunc(all(), func(l *Language) bool {
		return slices.ContainsFunc(l.PackageFolders, func(name string) bool { return strings.Contains("/"+file, "/"+name+"/") })
	})
}

// Minable returns the languages whose tests trvs can plan.
func Minable() []*Language {
	return slices.DeleteFunc(All(), func(l *Language) bool { return l.Plan == nil })
}

// Owns reports whether a file is written in the language.
func (l *Language) Owns(file string) bool { return slices.Contains(l.Extensions, path.Ext(file)) }

// Files is a project at one revision.
type Files interface {
	Reader
	// Paths returns every file's path, sorted.
	Paths() []string
}

// Reader is one that is too large to list.
type Reader interface {
	Has(path string) bool
	// Read returns "" for a file that is absent.
	Read(path string) string
}
