package toolchain

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Elsewhere returns what [Machine.Fetching] leaves out that a machine with the same home needs in order to
// fetch as this one does: variables, and files by their paths, which may start with a variable.
func (m *Machine) Elsewhere() (env []string, files map[string][]byte) {
	files = map[string][]byte{}
	if sources := m.cargoSources(); sources != nil && m.home != "" {
		files[filepath.Join(m.home, ".cargo/config.toml")], files["$CARGO_HOME/config.toml"] = sources, sources
	}
	// Go's official image would refuse a module that asks for a later release.
	env = []string{"GOTOOLCHAIN=" + cmp.Or(m.getenv("GOTOOLCHAIN"), "auto")}
	for _, file := range m.settingsFiles() {
		for _, pattern := range file.Paths {
			root, _, _ := strings.Cut(pattern, "/")
			if name, ok := strings.CutPrefix(root, "$"); ok && file.Pass != "" && Within(file.path, m.getenv(name)) {
				env = append(env, name+"="+m.getenv(name))
			}
		}
	}
	return env, files
}
