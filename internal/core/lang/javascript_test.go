package lang

import "testing"

func TestNodeSetups(t *testing.T) {
	fix := files{"a.test.js": "node:test"}
	checkPlans(t, javascript(), []planCase{
		{name: "npm keeps to its lock", before: files{"package.json": "{}", "package-lock.json": "{}"}, after: fix, setup: []string{"npm ci", "!npm install"}},
		{name: "the lock tells pnpm's version", before: files{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}, after: fix, setup: []string{"pnpm@8", "--frozen-lockfile"}},
		{
			name: "packageManager outweighs a stray lock", before: files{"package.json": `{"packageManager":"yarn@3.6.4+sha224.0"}`, "yarn.lock": "", "pnpm-lock.yaml": ""}, after: fix,
			setup: []string{"@yarnpkg/cli-dist@3.6.4\n", "yarn install --immutable", "!pnpm"},
		},
		{
			name: "the project's own Yarn", before: files{"package.json": "{}", "yarn.lock": "__metadata:\n  version: 8\n", ".yarnrc.yml": "yarnPath: .yarn/releases/y.cjs"}, after: fix,
			setup: []string{"yarn@1\n", "--immutable"}, inputs: []string{".yarn/{releases"},
		},
		{
			name: "a private member is linked, whatever version is asked", after: files{"b/a.test.js": "node:test"},
			before: files{"package.json": `{"workspaces":["*"]}`, "a/package.json": `{"name":"a","private":true,"version":"1.0.0","bin":"cli.js"}`, "a/cli.js": "", "b/package.json": `{"dependencies":{"a":"2"}}`},
			setup:  []string{"'dependencies[a]=file:../a'", "tar -xof", "!cd b"}, inputs: []string{"a/cli.js"},
		},
		{
			name: "what a commit adds is installed, but not the project or a folder", before: files{"package.json": `{"dependencies":{"old":"1","next":"^0.2.0"}}`},
			after: files{
				"package.json":      `{"name":"self","dependencies":{"self":"*","old":"^1.5","next":"^0.3.0","ms":"^2.0.0","own":"file:own"},"devDependencies":{"@a/b":">=1"}}`,
				"package-lock.json": `{"packages":{"node_modules/ms":{"version":"2.1.2"}}}`, "a.test.js": "node:test",
			},
			added: []string{"@a/b@>=1", "ms@2.1.2", "next@^0.3.0"},
		},
		{
			name: "a package of a new registry is not asked of the old one", before: files{"package.json": "{}"},
			after: files{"package.json": `{"dependencies":{"@own/a":"1"}}`, ".npmrc": "@own:registry=https://own.example", "a.test.js": "node:test"}, setup: []string{"!@own"},
		},
		{
			name: "a member is a member wherever it lies", before: files{"package.json": `{"workspaces":["apps/*"]}`, "apps/docs/package.json": `{"name":"@x/docs"}`, "apps/b/package.json": `{"name":"b"}`},
			after: files{"apps/b/package.json": `{"name":"b","dependencies":{"@x/docs":"*"}}`, "apps/b/a.test.js": "node:test"}, setup: []string{"ln -sfn ../../../docs", "!docs@"},
		},
		{
			name: "a sibling is not taken for a locked package with a longer name", after: files{"b/a.test.js": "node:test"}, setup: []string{"'dependencies[core]=file:../a'", "!dependencies[ms]", "!npm ci"},
			before: files{
				"a/package.json": `{"name":"core"}`, "ms/package.json": `{"name":"ms"}`, "b/package.json": `{"dependencies":{"core":"1","core-js":"3","ms":"2"}}`,
				"b/package-lock.json": `{"packages":{"node_modules/core-js":{},"node_modules/@babel/core":{},"node_modules/ms":{}}}`,
			},
		},
		{
			name: "a catalog gives an added package's range", before: files{"package.json": "{}", "pnpm-workspace.yaml": "catalog:\n  a: 1\n"}, added: []string{"@x/b@^2.0.0", "a@3"},
			after: files{
				"package.json": `{"dependencies":{"@x/b":"catalog:","a":"catalog:next"}}`, "a.test.js": "node:test",
				"pnpm-workspace.yaml": "catalog:\n  a: 1\n  '@x/b': ^2.0.0 # why\ncatalogs:\n  next:\n    a: 3\n",
			},
		},
		{
			name: "a new member is linked, not fetched", before: files{"package.json": `{"workspaces":["*"]}`, "b/package.json": `{"name":"b"}`},
			after: files{"a/package.json": `{"name":"@x/a"}`, "b/package.json": `{"name":"b","dependencies":{"@x/a":"1"}}`, "b/a.test.js": "node:test"}, setup: []string{"ln -sfn ../../../a b/node_modules/@x/a", "!a@1"},
		},
	})
}

func TestNodeRuns(t *testing.T) {
	scripts := func(entries string) files { return files{"package.json": `{"scripts":{` + entries + `}}`} }
	fix := files{"test/a.js": "node:test"}
	monorepo := files{
		"package.json": `{"workspaces":["p/*"],"scripts":{"test":"vitest --coverage --dir p"}}`, "vitest.config.ts": "",
		"p/a/package.json": `{"name":"a","exports":{".":"./dist/a.js"},"scripts":{"build":"x"}}`, "p/a/a.ts": "", "p/a/a.test.ts": "import './a.js'", "p/a/far.test.ts": "",
		"p/b/package.json": `{"name":"b","main":"lib/b","scripts":{"build":"x"},"dependencies":{"a":"*"}}`, "p/b/b.test.ts": "import 'a/deep'",
		"p/c/package.json": `{"name":"c"}`, "p/c/c.test.ts": "import 'b'",
		"p/d/package.json": `{"name":"d"}`, "p/d/d.test.ts": "",
	}
	checkPlans(t, javascript(), []planCase{
		{
			name: "Mocha gets the script's flags, less those of reports", after: fix, hidden: []string{".trvs-mocha.json", ".trvs/mocha-tap.cjs"},
			before: scripts(`"test":"run-s lint cover","lint":"eslint .","cover":"nyc --reporter=text yarn unit --bail","unit":"_mocha -R spec --ui tdd -r x 'test/**/*.js' > log"`),
			run:    []string{"mocha --ui tdd -r x --package", "mocha-tap.cjs 'test/**/*.js')", "!spec", "!eslint", "! --bail", "!log"},
		},
		{name: "an old Mocha", before: files{"package.json": `{"devDependencies":{"mocha":"^5.2.0"}}`}, after: files{"test/a.js": ""}, run: []string{"mocha --reporter", "!--package"}},
		{
			name: "Jest's settings are copied", before: files{"package.json": `{"scripts":{"test":"node --experimental-vm-modules node_modules/jest/bin/jest.js -c cfg/j.js"}}`, "cfg/j.js": "x"}, after: fix,
			run: []string{`--experimental-vm-modules" jest --config=cfg/.trvs-j.js`}, hidden: []string{"cfg/.trvs-j.js"},
		},
		{name: "a script's constants", before: scripts(`"test":"cross-env TZ=UTC A='b c' D=e$F tsx --test"`), after: fix, run: []string{"TZ=UTC A='b c' node --import tsx --test --test-reporter=tap test/a.js"}},
		{name: "compiled tests", before: scripts(`"pretest":"tsc --noEmit && tsc -p .","test":"node --test out/"`), after: files{"src/a.test.ts": ""}, run: []string{"tsc -p . ) >&2", "tap out/", "!noEmit"}},
		{name: "a build that nothing loads is left out", before: scripts(`"test":"npm run build && node test/a.js","build":"tsc"`), after: fix, run: []string{"!build"}},
		{
			name: "tests of a build's output", before: scripts(`"test":"jest","build":"x"`), after: files{"test/a.js": "require('../dist/a')"}, run: []string{"npm run build"},
		},
		{
			name: "those who declare or import a package are reached, and what they load is built in order", before: monorepo, changed: []string{"p/a/a.ts"},
			run: []string{"--config=vitest.config.ts --dir p p/a/ p/b/ p/c/)", `(cd p/a && npm run build)) >&2; (PATH="$PWD"/p/b/`, "!p/d/"},
		},
		{
			name: "tests are reached in any member, and with any runner", after: files{"p/a/src/helpers/a.test.js": "node:test"},
			before: files{
				"package.json": `{"workspaces":["p/*"]}`, "p/a/package.json": `{"name":"a"}`, "p/a/test/helpers/aid.js": "node:test",
				"p/tests/package.json": `{"name":"t"}`, "p/tests/t.test.js": "node:test; import 'a'",
				"p/helpers/package.json": `{"name":"h"}`, "p/helpers/test/h.js": "node:test; import 'a'",
				"p/ava/package.json": `{"name":"v","scripts":{"test":"xo && c8 ava --serial && tsd"}}`, "p/ava/test.js": "import 'a'",
				"p/far/package.json": `{"name":"f","scripts":{"test":"tape test.js"}}`, "p/far/test.js": "",
				"examples/e/package.json": `{"name":"e"}`, "examples/e/e.test.js": "node:test; import 'a'",
			},
			run: []string{"tap src/helpers/a.test.js)", "tap t.test.js", "tap test/h.js", "cd p/ava && sh -c 'ava --serial '", "!tape", "!examples"},
		},
		{name: "what a workspace shares reaches all", before: monorepo, changed: []string{"tsconfig.json"}, run: []string{"--dir p)"}},
		{name: "narrowing goes by imports", before: monorepo, changed: []string{"p/a/a.ts"}, narrow: true, run: []string{"p/a/a.test.ts p/b/b.test.ts)"}},
		{
			name: "an alias needs no build", after: files{"a.test.ts": "import 'me'"}, run: []string{"!build", "--config=.trvs-vite.config.ts"},
			before: files{"package.json": `{"name":"me","main":"dist/a.js","scripts":{"build":"x","test":"vitest"}}`, "vite.config.ts": "alias: {me: 'src'}"},
		},
	})
}
