package lang

import (
	"go/version"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// HoldsTestSettings reports whether a file that a fix may have to edit can also say how tests are run.
func HoldsTestSettings(file string) bool { return testSettingsOf(file) != "" }

// HoldsTestHelpers reports whether a source file can have items that are only for its tests.
func HoldsTestHelpers(file string) bool { return path.Ext(file) == ".rs" }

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

// ChangesTestSettings reports whether an edit seems to change how tests are run, or a helper for them in a source file.
func ChangesTestSettings(file, before, after string) bool {
	parts := func(text string) []string {
		return xslices.Map(TestSettingsIn(file, text), func(at []int) string { return text[at[0]:at[1]] })
	}
	old, now := parts(before), parts(after)
	switch {
	case path.Base(file) == "go.mod":
		// An older Go shares a loop's variable among parallel subtests. A newer one may be the fix.
		older := version.Compare("go"+readGoMod(after).version, "go"+readGoMod(before).version) < 0
		isVersion := func(line string) bool { return strings.HasPrefix(line, "go ") }
		return older || !slices.Equal(slices.DeleteFunc(old, isVersion), slices.DeleteFunc(now, isVersion))
	case !HoldsTestSettings(file): // the agent's own tests may have new helpers
		return slices.ContainsFunc(old, func(part string) bool { return !slices.Contains(now, part) })
	}
	return !slices.Equal(old, now)
}

// TestSettingsIn returns the start and the end of each such part of a file.
func TestSettingsIn(file, text string) [][]int {
	if pattern := testSettingsOf(file); pattern != "" {
		parts := regexp.MustCompile(pattern)
		if path.Base(file) == "pom.xml" {
			parts = regexp.MustCompile(pattern + propertiesIn(strings.Join(parts.FindAllString(text, -1), "\n"), text))
		}
		return parts.FindAllStringIndex(text, -1)
	} else if HoldsTestHelpers(file) {
		return testHelpers(text)
	}
	return nil
}

var mavenProperty = text.Regexp(`\$\{([\w.-]{1,200})\}`)

// propertiesIn returns further patterns, of the definitions of the properties that only some settings of a pom use.
func propertiesIn(settings, pom string) (patterns string) {
	const most = 100
	for _, m := range mavenProperty().FindAllStringSubmatch(settings, most) {
		// Maven's plugins read its own properties unasked.
		if !strings.HasPrefix(m[1], "project.") && !strings.HasPrefix(m[1], "maven.") && strings.Count(settings, m[0]) == strings.Count(pom, m[0]) {
			patterns += "|<" + regexp.QuoteMeta(m[1]) + ">[^<]*<"
		}
	}
	return patterns
}

// linesWith returns a pattern of the lines that hold one of some words, in any case.
func linesWith(words string) string { return `(?i:.*(` + words + `).*)` }
