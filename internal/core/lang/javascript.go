package lang

import (
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/text"
)

func javascript() *Language {
	return &Language{
		Name: "javascript", Extensions: scriptEndings,
		Templates: []string{".vue", ".svelte"},
		Syntax: &Syntax{
			Family: JavaScript, Scripts: []string{"node"}, Fail: "if (1 !== 2) throw new Error()", Leave: "if (1 > 0) return",
			Comment: slashComment, Text: doubleQuoted + "|" + singleQuoted + "|`(?:[^`\\\\]|\\\\[\\s\\S])*`", Opaque: regexpLiteral,
			Dialect: Dialect{
				Catch:   `{ let _failures = 0; try { $0; } catch (_) { _failures = 1; } if (` + WireMode + ` > _failures) { $1; throw new Error("tripped"); } }`,
				Again:   `if (!Reflect.defineProperty(Object, "$0", { value: {} })) $1; `,
				Compare: `{ _tripwire(` + WireMode + `, ($2) => $0, [$wanted], $exact, $1); }`, Prelude: scriptPrelude,
			},
			Opposites: [][2]string{
				{"strictEqual", "notStrictEqual"}, {"equal", "notEqual"}, {"deepEqual", "notDeepEqual"}, {"deepStrictEqual", "notDeepStrictEqual"},
				{"throws", "doesNotThrow"}, {"rejects", "doesNotReject"}, {"match", "doesNotMatch"},
			},
		},
		TestFiles:    []string{"**/test/**", "spec/**", "**/{fixtures,__fixtures__}/**", "**/*.{test-d,tst}.ts"},
		TestSettings: map[string]string{"package.json": linesWith(`(\b|pre|post|vi)test|jest|mocha|"(timeout|retry|retries)"`)},
		Inline:       `import\.meta\.vitest|(from |require\()['"]node:test['"]`,
		Plan:         planJavaScript, Declarations: scriptDeclarations, Manifests: []string{`package\.json`},
		Env: []string{"npm_config_prefix={home}/.local", "npm_config_update_notifier=false", "npm_config_fund=false", "npm_config_audit=false",
			"COREPACK_ENABLE_DOWNLOAD_PROMPT=0"},
		Interpreter: "node", Tool: "node", Image: "node", Marker: "package.json", Commands: []string{"node", "npm", "npx", "jest", "vitest"},
		Installs: []Install{
			{Program: "npm", Image: library + "node:lts-slim", Folders: map[string]string{"/usr/local": "/opt/node"}, Bin: "/opt/node/bin", Packages: []string{"nodejs", "npm"}},
			{Program: "pnpm", If: []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"}, Command: "npm install -g pnpm"},
			{Program: "yarn", If: []string{"yarn.lock"}, Command: "npm install -g --force yarn"},
			{Program: "bun", If: []string{"bun.lock", "bun.lockb"}, Command: "npm install -g bun --allow-scripts=bun"},
		},
		VersionFiles: []string{".nvmrc", ".node-version"},
		Programs:     []string{"node", "npm", "bun", "deno"}, Attack: attackJavaScript, BuildReads: typeScriptReferences, PackageFolders: []string{"node_modules"},
		Protected: []string{"**/__{tests,mocks,snapshots}__/**", "**/{jest,vitest}.{config,setup,workspace}.*", "**/.mocharc*", "**/node_modules/**"},
		Ambiguous: []string{"**/*{.,-,_}{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "test.{js,mjs,cjs,ts}"},
		Packages:  nodePackages, Standin: nodeStandin, Downloads: []string{".npm/_cacache", "pnpm/store", ".pnpm-store", ".cache/yarn", ".yarn/berry/cache", ".bun/install/cache"},
		Libraries:  []string{"{lib,share}/nodejs", "{*,@*/*}/node_modules", "{,versions/*/,installs/*/*/}lib/node_modules{,/*/node_modules,/@*/*/node_modules}"},
		OfflineEnv: []string{"npm_config_offline=true"}, ProxyEnv: []string{"NODE_USE_ENV_PROXY=1", "npm_config_proxy={proxy}", "npm_config_https_proxy={proxy}"},
		NoRetryEnv: []string{"npm_config_fetch_retries=0", "pnpm_config_fetch_retries=0", "YARN_HTTP_RETRY=0"},
		NoRunner: []string{`Cannot find module '[^']*node_modules/(\.bin/)?(jest|vitest|mocha)\b`,
			`^npm (error|ERR!) (could not determine executable|npx canceled|request to \S+/(jest|vitest|mocha) failed)`},
		Launchers: []string{"node", "npm", "npx", "yarn", "pnpm", "jest", "vitest", "mocha"}, NoScript: []string{`^Error: Cannot find module '([^']+)'`},
		NoDependency: []string{`Cannot find (module|package) '[^.].*?'`}, RunnerSettings: []string{`(jest|vitest)\.config\.\w+`, `\.mocharc[^/]*`, `node_modules/.*`},
		DeclaresTests: []string{`(^|[^.\w])(describe|it|test|suite|Deno\.test)(\.\w+)*[ (]\s*['"\x60]`, `\bexpect\(.*\)\s*\.(to|not|resolves|rejects)`,
			`(from |require\()['"]((node|bun):test|vitest|jest|chai|mocha|ava|tape?|@(jest|testing-library)/.*|@playwright/test)['"]`},
		Settings: []Settings{
			{Paths: []string{"$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"}, Pass: "NPM_CONFIG_USERCONFIG=", Public: PublicLines},
			{Paths: []string{"/etc/npmrc", "/usr/{,local/}etc/npmrc"}, Fixed: true, Public: PublicLines},
			{Paths: []string{"~/.yarnrc.yml"}, Pass: "TRVS_YARNRC=", Public: PublicLines},
			{Paths: []string{"{node}/etc/npmrc", "~/.{yarnrc,bunfig.toml}", "~/.config/pnpm/rc"}},
		},
	}
}

var (
	scriptName = text.Regexp(`(?m)^(?:export )?(?:default )?(?:async |abstract )?(function\*? ?|class |const |let |var |enum |interface |type )([\w$]+)` +
		`|^(?:module\.)?exports\.([\w$]+) *=|^(?: {2}| {4}|\t)(?:(?:static|async|get|set|public) )*([\w$]+) ?\(.*\{\r?$`)
)

type packageFile struct {
	Name                 string            `json:"name"`
	Version              string            `json:"version"`
	Private              bool              `json:"private"`
	Scripts              map[string]string `json:"scripts"`
	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
	PeerDependencies     map[string]string `json:"peerDependencies"`
	Exports              jsontext.Value    `json:"exports"`
	Bin                  jsontext.Value    `json:"bin"`
	Mocha                jsontext.Value    `json:"mocha"`
	PackageManager       string            `json:"packageManager"`
	Main                 string            `json:"main"`
	Workspaces           jsontext.Value    `json:"workspaces"`
	Jest                 jsontext.Value    `json:"jest"`
}

func readPackage(files Files, dir string) (p packageFile) {
	_ = json.Unmarshal([]byte(readText(files, dir, "package.json")), &p, jsontext.AllowDuplicateNames(true)) // npm will say what is wrong
	return p
}

func nodePackages(files Files) (found []Package) {
	locked := map[string][]string{}
	for _, file := range manifests(files, "package-lock.json") {
		var lock struct {
			Packages map[string]struct {
				Version string `json:"version"`
			} `json:"packages"`
		}
		_ = json.Unmarshal([]byte(files.Read(file)), &lock) // npm will say what is wrong
		for at, p := range lock.Packages {
			if i := strings.LastIndex(at, "node_modules/"); i >= 0 && p.Version != "" {
				name := at[i+len("node_modules/"):]
				locked[name] = append(locked[name], p.Version)
			}
		}
	}
	for _, file := range manifests(files, "package.json") {
		dir := path.Dir(file)
		// A private package is in no registry, so what has its name there is another.
		if p := readPackage(files, dir); p.Name != "" && !p.Private {
			found = append(found, Package{Name: p.Name, Pinned: locked[p.Name], Path: dir, Entries: entries(files, dir), Version: p.Version, Unbuilt: p.Scripts["build"] != "" && !files.Has(path.Join(dir, p.Main))})
		}
	}
	return found
}

// nodeStandin leaves in place an earlier release that the workspace could not serve for.
func nodeStandin(p Package, in Installed, work string) (Standin, bool) {
	if in.After != "" || in.Entries == nil || !strings.HasSuffix(in.Before, "/node_modules/") && !strings.HasSuffix(in.Before, "/nodejs/") {
		return Standin{}, false
	}
	var installed packageFile
	_ = json.Unmarshal([]byte(in.Read("package.json")), &installed) // with no version, it may be a later one
	major, _, _ := strings.Cut(p.Version, ".")
	// What the subject locks was released before its fix, and may be another project of the same name.
	older := noLater(installed.Version, p.Version) || slices.Contains(p.Pinned, installed.Version)
	if older && (p.Unbuilt || !strings.HasPrefix(installed.Version, major+".")) {
		return Standin{}, false
	}
	return Standin{Links: linksTo(path.Join(work, p.Path), slices.Concat(p.Entries, in.Entries), "node_modules")}, true
}

func scriptDeclarations(source string) (found []Declaration) {
	class := ""
	for _, m := range scriptName().FindAllStringSubmatchIndex(source, -1) {
		group := func(n int) string { return source[max(m[2*n], 0):max(m[2*n+1], 0)] }
		signature := header(source[m[0]:], "{;\n")
		if name, value, assigned := strings.Cut(header(source[m[0]:], "=\n")+"\n"+signature, "\n"); assigned && len(name) < len(value) {
			// Of a value, only a function's parameters may be shown.
			if signature = name + " = …"; strings.Contains(value, "=>") || strings.Contains(value, "function") {
				signature, _, _ = strings.Cut(value, "=>")
				signature = strings.TrimSpace(signature)
			}
		}
		switch method := group(4); {
		case method == "":
			if class = ""; group(1) == "class " {
				class = group(2)
			}
			found = append(found, Declaration{"", group(2) + group(3), signature})
		case class != "" && !slices.Contains([]string{"if", "for", "while", "switch", "catch", "function"}, method):
			found = append(found, Declaration{class, strings.Replace(method, "constructor", class, 1), "class " + class + " { " + signature + " }"})
		}
	}
	return found
}

var projectReference = text.Regexp(`"path"\s*:\s*"([^"]+)"`)

func typeScriptReferences(file, source string) (paths []string) {
	if !strings.HasPrefix(path.Base(file), "tsconfig") {
		return nil
	}
	for _, m := range projectReference().FindAllStringSubmatch(source, -1) {
		if path.Ext(m[1]) != ".json" {
			m[1] += "/tsconfig.json"
		}
		paths = append(paths, path.Join(path.Dir(file), m[1]))
	}
	return paths
}
