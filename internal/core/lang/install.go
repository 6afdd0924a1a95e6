package lang

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/trvs/trvs/internal/core/text"
)

// Install is how a container's image that lacks a program gets it.
type Install struct {
	Program string
	// If lists files, one of which a project must have to want it. With none, every project does.
	If []string
	// Folders are copied from Image, each to its value. Bin then goes last on PATH, and Env is set.
	Image   string
	Folders map[string]string
	Bin     string
	Env     []string
	// Packages are Debian's. Where there is an Image, they stand in if that cannot be pulled.
	Packages []string
	// Command is run last, by sh as root.
	Command string
}

// library is where the official images are, in full so that Podman asks nothing.
const library = "docker.io/library/"

// PlainImage is the base for a project whose language has no image.
const PlainImage = library + "debian:stable-slim"

// FromDebian returns the install of a program from packages.
func FromDebian(program string, packages ...string) Install {
	return Install{Program: program, Packages: packages}
}

// compiler is wanted by the languages whose packages hold C.
func compiler() Install { return FromDebian("cc", "build-essential") }

var aptAdvice = text.Regexp(`^(?:sudo )?apt(?:-get)? install (?:-y )?(\w[\w.+ -]*)(?:,|$)`)

// ByCommand returns what installs a program with a command that was written for people, after the toolchain that it calls.
func ByCommand(program, command string) []Install {
	if m := aptAdvice().FindStringSubmatch(command); m != nil {
		return []Install{FromDebian(program, strings.Fields(m[1])...)}
	}
	var installs []Install
	first, _, _ := strings.Cut(command, " ")
	if l := OfProgram(first); l != nil {
		installs = l.Installs[:1:1]
	}
	return append(installs, Install{Program: program, Command: command})
}

// OfProgram returns the language whose toolchain has a program, or nil.
func OfProgram(program string) *Language {
	program = path.Base(program)
	for _, l := range all() {
		if len(l.Installs) > 0 && (slices.Contains(l.Commands, program) || slices.Contains(l.Installers, program)) {
			return l
		}
	}
	return nil
}

// OfCommand returns the languages whose programs a command for a shell names.
func OfCommand(command string) (used []*Language) {
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`;&|()"'`, r) }) {
		if l := OfProgram(word); l != nil && !slices.Contains(used, l) {
			used = append(used, l)
		}
	}
	return used
}

var manifestNames = sync.OnceValue(func() map[*Language]*regexp.Regexp {
	byLanguage := map[*Language]*regexp.Regexp{}
	for _, l := range all() {
		byLanguage[l] = regexp.MustCompile(`^(` + strings.Join(l.Manifests, "|") + `)$`)
	}
	return byLanguage
})

// OfProject returns the languages of a project with these files, the main one first. A language
// counts if it has a tenth of the source files, or some of them and a manifest at the top.
func OfProject(paths []string) (used []*Language) {
	counts, declared, total := map[*Language]int{}, map[*Language]bool{}, 0
	for _, l := range all() {
		for _, file := range paths {
			if len(l.Installs) > 0 && l.Owns(file) && !strings.Contains("/"+file, "/vendor/") && !strings.Contains("/"+file, "/testdata/") {
				counts[l]++
				total++
			}
			declared[l] = declared[l] || !strings.Contains(file, "/") && manifestNames()[l].MatchString(file)
		}
	}
	for _, l := range all() {
		if counts[l] > 0 && (declared[l] || counts[l]*10 >= total) {
			used = append(used, l)
		}
	}
	// What is declared goes first, so that a folder of scripts or pages does not choose the image.
	weight := func(l *Language) int { return counts[l] + map[bool]int{true: total}[declared[l]] }
	slices.SortStableFunc(used, func(a, b *Language) int { return cmp.Compare(weight(b), weight(a)) })
	return used
}

var releaseNumber = text.Regexp(`(?m)^(?:[^#\d\n]*(\d+\.\d+)|v?(\d+)\s*$)`)

// BaseImage returns the image for a project that is mainly in the language. version is what its
// Tool printed or one of its VersionFiles holds, and gives the latest release if it has no number.
func (l *Language) BaseImage(version string) string {
	if l.Image == "" {
		return PlainImage
	}
	tag := "latest"
	if m := releaseNumber().FindStringSubmatch(version); m != nil {
		tag = m[1] + m[2]
	}
	return library + l.Image + ":" + tag
}
