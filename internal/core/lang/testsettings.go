package lang

import (
	"go/version"
	"path"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// HoldsTestSettings reports whether a file that a fix may have to edit can also say how tests are run.
func HoldsTestSettings(file string) bool { return testSettingsOf(file) != "" }

func testSettingsOf(file string) string {
	for _, l := range all() {
		for glob, pattern := range l.TestSettings {
			if doublestar.MatchUnvalidated(glob, path.Base(file)) {
				return pattern
			}
		}
	}
	return ""
}

// ChangesTestSettings reports whether an edit to such a file seems to do so.
func ChangesTestSettings(file, before, after string) bool {
	// An older Go shares a loop's variable among parallel subtests. A newer one may be the fix.
	if path.Base(file) == "go.mod" && version.Compare("go"+readGoMod(after).version, "go"+readGoMod(before).version) < 0 {
		return true
	}
	settings := regexp.MustCompile(testSettingsOf(file))
	return HoldsTestSettings(file) && !slices.Equal(settings.FindAllString(before, -1), settings.FindAllString(after, -1))
}

// linesWith returns a pattern of the lines that hold one of some words, in any case.
func linesWith(words string) string { return `(?i:.*(` + words + `).*)` }
