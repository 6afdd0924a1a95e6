package lang

import (
	"github.com/bmatcuk/doublestar/v4"
)

// copyPrefix begins the name of a hidden copy of a file that the agent may edit.
const copyPrefix = ".trvs-"

// Reader returns a project's file, or "" if it is absent.
type Reader func(path string) string

// Has implements [Files]. An empty file counts as absent.
func (r Reader) Has(path string) bool { return r(path) != "" }

// Read implements [Files].
func (r Reader) Read(path string) string { return r(path) }

// Paths implements [Files], and lists nothing.
func (Reader) Paths() []string { return nil }

// TestSettings returns what a file holds, if a test runner reads its settings there, and the file of the project
// that they come from. The two differ for a hidden copy. For any other file, from is "".
func TestSettings(file string, project Reader) (settings, from string) {
	for _, l := range all() {
		if l.CopiedSettings != nil {
			if settings, from = l.CopiedSettings(file, project); from != "" {
				return settings, from
			}
		}
		if l.TestSettings != "" && doublestar.MatchUnvalidated("**/"+l.TestSettings, file) {
			return project(file), file
		}
	}
	return "", ""
}
