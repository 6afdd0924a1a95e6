package lang

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

// A project is installed in editable form, so that its code is always the workspace's. Where its manifest
// spells all of that out, it is linked as its build backend would link it. That needs neither the source nor
// an index, so commits share the result. Wherever the backend has something to work out, the backend runs.

var (
	plainBackends = strings.Fields("setuptools wheel flit flit-core hatchling hatch-fancy-pypi-readme poetry poetry-core pdm-backend uv-build")
	buildWork     = text.Regexp(`(?m)^\[+tool\.(hatch\.\S*hooks|pdm\.(build|version)|setuptools[_-]scm|setuptools\.(cmdclass|ext-modules)|flit\.metadata)|\bhooks\.|^(ext-modules|cmdclass|dev-mode-dirs) *=`)
	legacyWork    = text.Regexp(`_requires?\b|ext_modules|cmdclass|entry_points|scripts|package_dir|scm|versioneer|pbr|\*\*`)
	plainVersion  = text.Regexp(`^(0|[1-9]\d*)(\.(0|[1-9]\d*))*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?$`)
	versionValue  = text.Regexp(`(?m)^(?:__version__|VERSION)\s*(?::\s*str\s*)?=\s*["']([^"'\n]+)["']\s*(?:#.*)?$`)
	legacyVersion = text.Regexp(`(?m)(?:^|[(,])\s*version\s*=\s*(?:["']([^"'\n]+)["']\s*[,)]|(\d\S*)$)`)
	sourceSetting = text.Regexp(`(?m)^(?:[\w.]+\.)?(?:where|sources) *= *\[\s*["']([\w./-]+)["']|^packages *= *\[\s*["']([\w./-]+)/\w+["']`)
)

// built reports whether the project's build backend has to install it.
func (m *pythonMember) built() bool {
	if m.name == "" {
		return strings.Contains(m.legacy, "setup(")
	}
	folders := m.Tool.Setuptools.Folders
	return m.version() == "" || m.Tool.Poetry.Build != nil || buildWork().MatchString(m.read("pyproject.toml")) || legacyWork().MatchString(m.legacy) ||
		len(folders) > 1 || len(folders) == 1 && folders[""] == "" ||
		slices.ContainsFunc(m.Build.Requires, func(line string) bool { return !slices.Contains(plainBackends, requiredName(line)) }) ||
		m.Tool.Poetry.Dependencies == nil && slices.ContainsFunc(m.Project.Dynamic, func(key string) bool {
			return strings.HasSuffix(key, "dependencies") || strings.HasSuffix(key, "scripts") || key == "entry-points"
		})
}

// version returns the project's version if that is written out, in its normal form, and else "".
func (m *pythonMember) version() string {
	version := cmp.Or(m.Project.Version, m.Tool.Poetry.Version)
	if found := legacyVersion().FindStringSubmatch(m.legacy); found != nil {
		version = cmp.Or(version, found[1]+found[2])
	}
	for _, file := range m.versionFiles() {
		version = cmp.Or(version, firstGroup(versionValue(), m.read(file)))
	}
	if !plainVersion().MatchString(version) {
		return ""
	}
	return version
}

// versionFiles returns the source files from which the build backend may read the version.
func (m *pythonMember) versionFiles() []string {
	files, module := []string{m.Tool.Hatch.Version.Path}, ""
	if attr := m.Tool.Setuptools.Dynamic.Version.Attr; attr != "" {
		module = strings.TrimSuffix(attr, path.Ext(attr))
	} else if slices.ContainsFunc(m.Build.Requires, func(line string) bool { return strings.HasPrefix(line, "flit") }) {
		module = cmp.Or(m.Tool.Flit.Module.Name, strings.ReplaceAll(m.name, "-", "_"))
	}
	for _, root := range m.roots() {
		if file := path.Join(root, strings.ReplaceAll(module, ".", "/")); module != "" {
			files = append(files, file+".py", file+"/__init__.py")
		}
	}
	return files
}

// roots returns the folders, from the project's own, in which its packages lie.
func (m *pythonMember) roots() (roots []string) {
	for _, p := range m.Tool.Poetry.Packages {
		roots = append(roots, path.Clean(p.From))
	}
	for _, found := range sourceSetting().FindAllStringSubmatch(m.read("pyproject.toml"), -1) {
		roots = append(roots, path.Clean(found[1]+found[2]))
	}
	if root, ok := m.Tool.Setuptools.Folders[""]; ok {
		roots = append(roots, path.Clean(root))
	}
	if root := m.Tool.UV.Backend.Root; root != nil {
		roots = append(roots, path.Clean(*root))
	}
	src := path.Join(m.dir, "src") + "/"
	if roots == nil && slices.ContainsFunc(m.files.Paths(), func(file string) bool { return strings.HasPrefix(file, src) && path.Ext(file) == ".py" }) {
		roots = []string{"src"}
	}
	if roots == nil || m.name == "" || m.has("src/__init__.py") {
		roots = append(roots, ".")
	}
	return xslices.Distinct(roots)
}

// distInfo returns the name of the folder that describes the installed project, and its files.
func (m *pythonMember) distInfo() (dir string, files map[string]string) {
	if m.name == "" || m.built() {
		return "", nil
	}
	lines := []string{"Metadata-Version: 2.1", "Name: " + m.name, "Version: " + m.version()}
	if m.Project.Description != "" {
		lines = append(lines, "Summary: "+text.Line(m.Project.Description))
	}
	for _, line := range m.Project.Dependencies {
		lines = append(lines, "Requires-Dist: "+text.Line(line))
	}
	for _, extra := range slices.Sorted(maps.Keys(m.Project.Extras)) {
		lines = append(lines, "Provides-Extra: "+text.Line(extra))
	}
	files = map[string]string{"METADATA": strings.Join(lines, "\n") + "\n"}
	groups := map[string]map[string]string{"console_scripts": m.scripts()}
	maps.Copy(groups, m.Project.EntryPoints)
	maps.Copy(groups, m.Tool.Poetry.Plugins)
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for i, name := range slices.Sorted(maps.Keys(groups[group])) {
			if i == 0 {
				files["entry_points.txt"] += "[" + group + "]\n"
			}
			files["entry_points.txt"] += name + " = " + groups[group][name] + "\n"
		}
	}
	return strings.ReplaceAll(normalName(m.name), "-", "_") + "-" + m.version() + ".dist-info", files
}

// versionLine matches a line that sets a version, and reads alike to sed.
const versionLine = `^ *(__version__|VERSION|version) *(: *str *)?= *["']?([0-9][0-9a-z.]*).*`

var setsVersion = text.Regexp("(?m)" + versionLine)

// followVersion returns a command that puts the workspace's version into the metadata, as installing the project would.
// Tests compare the two, and an agent may raise the version, or not know that the commit does.
func (m *pythonMember) followVersion(metadata string) string {
	for _, file := range append([]string{"pyproject.toml", "setup.cfg", "setup.py"}, m.versionFiles()...) {
		if found := setsVersion().FindStringSubmatch(m.read(file)); found != nil && found[3] == m.version() {
			return fmt.Sprintf(`v=$(sed -nE %s %s | head -n 1); test -z "$v" || { text=$(sed "s/^Version: .*/Version: $v/" %s) && printf '%%s\n' "$text" >%[3]s; }`+"\n",
				text.Shell("s/"+versionLine+`/\3/p`), text.Shell(operand(path.Join(m.dir, file))), text.Shell(metadata))
		}
	}
	return ""
}

func (m *pythonMember) scripts() map[string]string {
	scripts := map[string]string{}
	maps.Copy(scripts, m.Project.Scripts)
	for name, target := range m.Tool.Poetry.Scripts {
		if target, ok := target.(string); ok {
			scripts[name] = target
		}
	}
	return scripts
}

// findSite sets $site to the folder under ~/.local from which python3 imports. The user's own virtual
// environment has none and is read-only, so one is made there that imports from it too.
const findSite = `site=$(python3 -c 'import site, sysconfig; print(site.getusersitepackages() if site.ENABLE_USER_SITE else sysconfig.get_path("purelib"))')
case $site in "$HOME"/*) ;; *)
  outer=$site; python3 -m venv --without-pip ~/.local; site=$(echo ~/.local/lib/python*/site-packages)
  python3 -c 'import sys; print("import site; site.addsitedir(%r)" % sys.argv[1])' "$outer" >"$site"/zz-machine.pth
  if [ -d "$outer"/pytest ]; then printf '%s\n' '#!/bin/sh' 'exec ~/.local/bin/python3 -m pytest "$@"' >~/.local/bin/pytest; chmod +x ~/.local/bin/pytest; fi
esac`

// linkPython returns commands that install the projects which need no backend.
func linkPython(members []*pythonMember) []string {
	commands := []string{findSite, `mkdir -p "$site" ~/.local/bin`}
	write := func(file, content string) {
		commands = append(commands, `printf '%s\n' `+text.Shell(text.Lines(content)...)+" >"+file)
	}
	for _, m := range members {
		if dir, files := m.distInfo(); dir != "" {
			at := `"$site"/` + text.Shell(dir)
			commands = append(commands, "mkdir -p "+at)
			// With a record of its files, an installer can replace it.
			files["RECORD"] = ""
			names := slices.Sorted(maps.Keys(files))
			files["RECORD"] = strings.Join(xslices.Map(names, func(name string) string { return dir + "/" + name + ",," }), "\n")
			for _, name := range names {
				write(at+"/"+name, files[name])
			}
			scripts := m.scripts()
			for _, name := range slices.Sorted(maps.Keys(scripts)) {
				target, _, _ := strings.Cut(scripts[name], "[")
				module, function, _ := strings.Cut(strings.ReplaceAll(target, " ", ""), ":")
				top, _, _ := strings.Cut(function, ".")
				program := "~/.local/bin/" + text.Shell(path.Base(name))
				write(program, "#!/usr/bin/env python3\nimport sys\nfrom "+module+" import "+top+"\nsys.exit("+function+"())")
				commands = append(commands, "chmod +x "+program)
			}
		}
	}
	return append(commands, `printf '%s\n' `+strings.Join(importPaths(members), " ")+` >"$site"/workspace.pth`)
}

// importPaths returns, as words of a command that runs in the top folder, where the projects' packages lie.
func importPaths(members []*pythonMember) (words []string) {
	for _, m := range members {
		for _, root := range m.roots() {
			words = append(words, fromTop(path.Join(m.dir, root)))
		}
	}
	return words
}

// fromTop returns a path of the workspace in full, for a command that runs in the top folder.
func fromTop(file string) string {
	if file == "." {
		return `"$PWD"`
	}
	return `"$PWD"/` + text.Shell(file)
}
