package lang

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	nodeLocks    = []string{"pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json"}
	lockVersion  = text.Regexp(`(?m)^(?:lockfileVersion: '?|__metadata:\n +version: )(\d+)`)
	major        = text.Regexp(`(0\.)*\d+`)
	managerField = text.Regexp(`^(npm|pnpm|yarn)@(\d[\w.-]*)`)
	pnpmSettings = text.Regexp(`(?m)^(onlyBuiltDependencies|overrides|patchedDependencies|allowBuilds|packageExtensions):`)
)

// nodeManager is a package manager, as one project uses it. It runs no install script, since the project's own would build it.
type nodeManager struct {
	// name is its program, and lock its file, if the project has one.
	name, lock string
	// get installs it where the agent and the tests find it too.
	get string
	// install and add are commands, and frozen is the form of install that keeps to the lock.
	install, frozen, add string
	// link begins a dependency on a folder.
	link string
}

// berry makes Yarn 2 and later install in node_modules, where test runners can be called directly, and
// use the registry of the user's .yarnrc.yml or else of npm. The file that it leaves names no registry.
const berry = `export YARN_NODE_LINKER=node-modules YARN_ENABLE_SCRIPTS=0 YARN_ENABLE_TELEMETRY=0
trap "rm -f ~/.yarnrc.yml; echo 'nodeLinker: node-modules' >~/.yarnrc.yml" EXIT
rm -f ~/.yarnrc.yml
if [ "$TRVS_YARNRC" ]; then ln -s "$TRVS_YARNRC" ~/.yarnrc.yml; else host=${registry#*//}
  printf 'npmRegistryServer: "%s"\nunsafeHttpWhitelist: ["%s"]\n' "${registry%/}" "${host%%[:/]*}" >~/.yarnrc.yml; fi`

// manager returns the one that package.json names, or else the one that wrote the lock file.
func (m *nodeMember) manager() nodeManager {
	name, version := "", ""
	if found := managerField().FindStringSubmatch(m.PackageManager); found != nil {
		name, version = found[1], found[2]
	}
	locks := map[string][]string{"": nodeLocks, "pnpm": nodeLocks[:1], "yarn": nodeLocks[1:2], "npm": nodeLocks[2:]}
	lock, format := first(m.files, m.dir, locks[name]...), ""
	if name == "" && (lock == nodeLocks[0] || lock == "" && m.files.Has(path.Join(m.dir, "pnpm-workspace.yaml"))) {
		name = "pnpm"
	} else if name == "" && lock == nodeLocks[1] {
		name = "yarn"
	}
	if name != "" && name != "npm" {
		if found := lockVersion().FindStringSubmatch(readText(m.files, m.dir, lock)); found != nil {
			format = found[1]
		}
	}
	get := func(pkg string) string {
		return "npm install --global --prefix ~/.local --force --loglevel=error --ignore-scripts " + text.Shell(pkg)
	}
	registry := "registry=$( " + in(m.dir, "npm config get registry") + " )"
	ownYarn := strings.Contains(readText(m.files, m.dir, ".yarnrc.yml"), "yarnPath:")
	switch {
	case name == "pnpm":
		if pnpmSettings().MatchString(readText(m.files, m.dir, "pnpm-workspace.yaml")) {
			version = cmp.Or(version, "10")
		}
		const flags = " --ignore-scripts --store-dir ~/.pnpm-store --config.confirmModulesPurge=false"
		return nodeManager{
			name: name, lock: lock, get: get("pnpm@" + cmp.Or(version, map[string]string{"5": "7", "6": "8"}[format], "9")), link: "link:",
			install: "pnpm install --no-frozen-lockfile --config.link-workspace-packages=true" + flags, frozen: "pnpm install --frozen-lockfile" + flags,
			add: "pnpm add --ignore-workspace-root-check" + flags,
		}
	case name == "yarn" && format == "" && !ownYarn && (version == "" || strings.HasPrefix(version, "1.")):
		flags := " --non-interactive --ignore-scripts --ignore-engines"
		if !strings.Contains(readText(m.files, m.dir, ".yarnrc"), "registry") {
			flags += ` --registry "$registry"`
		}
		return nodeManager{
			name: name, lock: lock, get: get("yarn@"+cmp.Or(version, "1")) + "\n" + registry, link: "link:",
			install: "yarn install" + flags, frozen: "yarn install --frozen-lockfile" + flags, add: "yarn add --ignore-workspace-root-check" + flags,
		}
	case name == "yarn":
		version = cmp.Or(version, map[string]string{"4": "2.4", "5": "3", "6": "3"}[format], "4")
		pkg, flags := "@yarnpkg/cli-dist@"+version, " --mode=skip-build"
		if ownYarn {
			pkg = "yarn@1" // which hands over to the project's
		}
		if strings.HasPrefix(version, "2.") {
			flags = ""
		}
		return nodeManager{
			name: name, lock: lock, get: get(pkg) + "\n" + registry + "\n" + berry, link: "link:",
			install: "yarn install --no-immutable" + flags, frozen: "yarn install --immutable" + flags, add: "yarn add" + flags,
		}
	}
	const flags = " --ignore-scripts --legacy-peer-deps"
	return nodeManager{name: "npm", lock: lock, link: "file:", install: "npm install --no-save" + flags, frozen: "npm ci" + flags, add: "npm install --no-save" + flags}
}

// nodeSetup gathers the commands that install some of a repository's packages.
type nodeSetup struct {
	before, after nodeRepo
	commands      []string
	// edited are the subject's files that the commands change, and written the locks that they add.
	edited, written []string
	Setup
}

// setUpNode installs the packages in dirs, and those around them, whose node_modules they see too.
func setUpNode(c Change, after nodeRepo, dirs []string) Setup {
	s := &nodeSetup{before: readNodeRepo(c.Before, c.Tests), after: after}
	var all, roots []string
	for _, dir := range dirs {
		all = append(all, xslices.Map(after.lineage(after[dir]), func(m *nodeMember) string { return m.dir })...)
	}
	all = xslices.Distinct(all)
	for _, dir := range all {
		if m := s.before[dir]; m != nil && c.Before.Has(path.Join(dir, "package.json")) {
			roots = append(roots, s.before.root(m).dir)
		}
	}
	for _, dir := range xslices.Distinct(roots) {
		s.install(s.before[dir])
	}
	for _, dir := range all {
		s.addNew(after[dir])
	}
	operands := func(files []string) string { return text.Shell(xslices.Map(xslices.Distinct(files), operand)...) }
	if s.edited != nil {
		s.commands = slices.Concat([]string{"tar -cf ~/manifests.tar " + operands(s.edited)}, s.commands, []string{"tar -xof ~/manifests.tar", "rm -f ~/manifests.tar " + operands(s.written)})
	}
	if s.Run = script(s.commands...); s.Run != "" {
		s.Inputs = append([]string{
			"**/{package.json,.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,pnpm-workspace.yaml," + strings.Join(nodeLocks, ",") + "}",
			"**/.yarn/{releases,plugins,patches,cache}", "patches", "**/patches/*.patch",
		}, xslices.Distinct(s.Inputs)...)
	}
	return s.Setup
}

func (s *nodeSetup) install(root *nodeMember) {
	manager, named := root.manager(), s.before.byName()
	locked := root.files.Read(path.Join(root.dir, manager.lock))
	var relinks, edited []string
	for _, dir := range s.before.dirs() {
		m := s.before[dir]
		if s.before.root(m) != root {
			continue
		}
		if m != root {
			s.Inputs = append(s.Inputs, m.programs()...) // or else they get no links
		}
		ranges := m.ranges()
		for _, name := range slices.Sorted(maps.Keys(ranges)) {
			if file, packed := strings.CutPrefix(ranges[name], "file:"); packed && (manager.name != "npm" || strings.HasSuffix(file, "gz")) {
				if file = path.Join(dir, file); file != "." && !strings.HasPrefix(file, "..") {
					s.Inputs = append(s.Inputs, literal(file))
				}
			}
			// The manager would look in a registry for a sibling that neither its lock nor its workspace places.
			other := named[name]
			if other == nil || other == m || strings.Contains(ranges[name], ":") || manager.lock != "" && (s.before.root(other) == root || locks(locked, name)) {
				continue
			}
			if s.before.root(other) != root || ranges[name] != "*" && strings.TrimLeft(ranges[name], "^~") != other.Version {
				key := m.section(name) + "[" + name + "]=" + manager.link + relative(dir, other.dir)
				relinks, edited = append(relinks, "npm pkg set --prefix "+text.Shell("./"+dir, key)), append(edited, path.Join(dir, "package.json"))
			}
		}
	}
	if manager.get != "" && !slices.Contains(s.commands, manager.get) {
		s.commands = append(s.commands, manager.get)
	}
	switch {
	case manager.lock != "" && relinks == nil && strings.Contains(locked, "https://registry.yarnpkg.com/"):
		// Yarn 1 would go to the addresses in the lock, past the user's mirror.
		s.edit(root)
		s.commands = append(s.commands, in(root.dir, `sed -i.orig "s|https://registry.yarnpkg.com/|${registry%/}/|" yarn.lock`), in(root.dir, "rm yarn.lock.orig"))
		fallthrough
	case manager.lock != "" && relinks == nil:
		s.commands = append(s.commands, in(root.dir, manager.frozen))
	default:
		if relinks != nil || manager.name != "npm" {
			s.edit(root, edited...)
		}
		s.commands = slices.Concat(s.commands, relinks, []string{in(root.dir, manager.install)})
	}
	if strings.Contains(root.Scripts["postinstall"]+root.Scripts["prepare"], "patch-package") {
		s.commands = append(s.commands, in(root.dir, "node_modules/.bin/patch-package"))
	}
}

// locks reports whether a lock of npm, Yarn or pnpm has an entry for a package.
func locks(lock, name string) bool {
	name = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	return regexp.MustCompile(`(?m)"node_modules/` + name + `"|^ {4}"` + name + `": \{|^(\S.*, )?"?` + name + `@|^  '?/?` + name + `[@/]\d`).MatchString(lock)
}

// edit notes that setup changes some manifests and root's lock, which are to be the subject's again when it ends.
func (s *nodeSetup) edit(root *nodeMember, manifests ...string) {
	s.edited = slices.Concat(s.edited, manifests, []string{path.Join(root.dir, "package.json")})
	if manager := root.manager(); manager.lock != "" {
		s.edited = append(s.edited, path.Join(root.dir, manager.lock))
	} else if manager.name != "npm" {
		s.written = append(s.written, path.Join(root.dir, map[string]string{"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}[manager.name]))
	}
}

// section returns the key of package.json under which a dependency is listed.
func (p packageFile) section(name string) string {
	if p.Dependencies[name] != "" {
		return "dependencies"
	} else if p.DevDependencies[name] != "" {
		return "devDependencies"
	}
	return "optionalDependencies"
}

// programs returns globs of the files that the package offers as programs.
func (m *nodeMember) programs() []string {
	files := xslices.Map(quoted(string(m.Bin)), func(file string) string { return path.Join(m.dir, file) })
	return xslices.Map(filter(files, m.files.Has), literal)
}

// addNew installs the packages that the commit adds to m, or moves to another major release. The manifest stays the parent's.
func (s *nodeSetup) addNew(m *nodeMember) {
	was, named, root := s.before[m.dir], s.after.byName(), s.after.root(m)
	had := map[string]string{}
	if was != nil {
		had = was.ranges()
	} else {
		was = s.before[s.before.owner(m.dir)]
	}
	// The commit may say that a package comes from a registry of which the parent knows nothing.
	sameRegistries := !slices.ContainsFunc([]string{".npmrc", ".yarnrc", ".yarnrc.yml"}, func(name string) bool {
		return readText(m.files, root.dir, name) != readText(was.files, root.dir, name)
	})
	var added, links []string
	for ranges, names := m.ranges(), slices.Sorted(maps.Keys(m.ranges())); len(names) > 0; names = names[1:] {
		name := names[0]
		ranges[name], had[name] = root.catalogued(name, ranges[name]), s.before.root(was).catalogued(name, had[name])
		// Code that moves to another major release of a library does not run on the old one.
		moved := m.Dependencies[name] != "" && named[name] == nil && major().FindString(had[name]) != major().FindString(ranges[name])
		switch other := named[name]; {
		case had[name] != "" && !moved || other == m || strings.HasPrefix(name, "-") || strings.Contains(name, ".."):
		case other != nil:
			at := path.Join(m.dir, "node_modules", name)
			links = append(links, text.Shell("mkdir", "-p", operand(path.Dir(at))), text.Shell("ln", "-sfn", relative(path.Dir(at), other.dir), operand(at)))
		// A folder or an address may hold the commit's own code.
		case sameRegistries && !strings.ContainsAny(ranges[name], ":/"):
			added = append(added, name+"@"+cmp.Or(root.lockedVersion(m, name), ranges[name]))
		}
	}
	if added != nil {
		manager := s.before.root(was).manager()
		if manager.name != "npm" {
			s.edit(s.before.root(was), path.Join(was.dir, "package.json"))
		}
		s.commands = append(s.commands, in(was.dir, manager.add+" "+text.Shell(added...)))
	}
	s.commands, s.Added = append(s.commands, links...), xslices.Distinct(s.Added, added)
}

// catalogued returns the range that a pnpm workspace's catalog gives for a dependency that refers to it. Any other is as it is.
func (m *nodeMember) catalogued(name, wanted string) string {
	catalog, refers := strings.CutPrefix(wanted, "catalog:")
	if !refers {
		return wanted
	}
	_, entries, _ := strings.Cut(readText(m.files, m.dir, "pnpm-workspace.yaml"), cmp.Or(catalog, "catalog")+":\n")
	for line := range strings.Lines(entries) {
		line, _, _ = strings.Cut(unquoted(line), " #")
		if found, ok := strings.CutPrefix(strings.TrimSpace(line), name+": "); ok {
			return found
		}
	}
	return wanted
}

// lockedVersion returns the version to which npm's lock holds a dependency of a member, or "".
func (m *nodeMember) lockedVersion(member *nodeMember, name string) string {
	var lock struct {
		Packages map[string]struct {
			Version string `json:"version"`
		} `json:"packages"`
	}
	_ = json.Unmarshal([]byte(readText(m.files, m.dir, "package-lock.json")), &lock) // without it, the range will do
	return cmp.Or(lock.Packages[path.Join(relative(m.dir, member.dir), "node_modules", name)].Version, lock.Packages["node_modules/"+name].Version)
}
