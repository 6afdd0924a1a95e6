// Package lang knows each language: how its projects are recognised, set up and tested,
// what its tools need in a box, which of its files are tests, and how those can be cheated.
//
// It reads files and runs nothing. A language is a file that fills in a [Language],
// more files with its name where that grows long, and one entry in [All].
//
// # Mining, by language
//
// Dependencies are fetched from the dependency files alone, so commits that agree on them share one layer, and no task
// meets another commit's code.
//
//   - Go. Setup: go mod download; a commit from before modules gets the project's first go.mod. Tests: go test -json
//     -vet=off ./..., in each changed module and in those that a replace or a go.work builds with it. Whatever the
//     agent does to the manifest, a requirement that the commit adds is put back.
//   - Python. Setup: uv, Poetry, conda or pip, by the project's files. Tests: pytest, unittest or Django's runner, in
//     each changed project and in those that declare or import it. Whatever the agent does to the manifest, pytest's
//     settings and manage.py are hidden copies of the commit's.
//   - JavaScript, TypeScript. Setup: npm, pnpm or Yarn, by packageManager or the lock. Tests: node:test, Jest, Vitest
//     or Mocha, in each changed package and in those that declare or import it. Whatever the agent does to the
//     manifest, the runner is called directly, with the flags and variables of the commit's test script and a hidden
//     copy of its settings.
//   - Rust. Setup: cargo fetch. Tests: cargo test --tests, in each changed crate and in those that depend on it by
//     path; never narrowed. Whatever the agent does to the manifest, the commit's [[test]], profiles and new
//     dev-dependencies are put in, and an added autotests, test or harness is dropped.
//   - JVM, Maven. Setup: mvn test on two empty classes in each module, which fetches the plugins too; mvn is the
//     wrapper's Maven if there is one. Tests: mvn -o test, in the changed modules, those that use them and those that they need, with style checks
//     skipped. Whatever the agent does to the manifest, new test dependencies are merged in.
//   - JVM, Gradle. Setup: resolves each project's class paths; gradlew if there is one. Tests: gradle --offline test,
//     in all projects, and in the builds that include a changed one. Whatever the agent does to the manifest, new test
//     dependencies are merged in, and a hidden init script has every test run and report.
//   - C, C++. Setup: none; or CMake's configure step, if the project uses FetchContent or CPM. Tests: a Debug build
//     with CMake 3.21 or later and make, then all of CTest's tests. Whatever the agent does to the manifest, the
//     commit's commands and arguments that list its tests are merged into CMakeLists.txt, and replace any test of the
//     agent's that has the same name.
//   - Ruby. Setup: bundle install. Tests: RSpec and Minitest, in each changed gem and in those that depend on it.
//     Whatever the agent does to the manifest, RSpec reads only the commit's .rspec; a gem that the commit lists for
//     its tests is merged in.
//   - PHP. Setup: composer install, with no scripts or plugins. Tests: PHPUnit, in each changed package and in those
//     that require it. Whatever the agent does to the manifest, PHPUnit reads only the commit's settings.
//
// If a commit adds a package, a Go module or a crate from a registry, setup fetches it too, and the instructions name
// it. So it does with a new major release of an npm package. The manifest stays the parent's, but for go.mod and
// go.sum, which an agent could not complete offline.
//
// The agent's own tests are left out, so no threshold of coverage applies: pytest-cov's, Jest's, Vitest's, JaCoCo's or
// SimpleCov's. For the same reason PHP gets the commit's autoload-dev, and CMake an empty file for each one of theirs that it misses.
//
// Rust's #[cfg(test)] modules are spliced: the test command switches off those that the agent left, and appends the
// commit's, with their file's imports from the standard library, to wherever that file has moved.
// That covers the changed files and up to 30 others of the crate. Tests that the commit puts behind an
// existing feature get a second run with it. Examples in doc comments are not run. Any other test in a source file
// makes the commit inline-tests. The agent's other #[cfg(test)] items are switched off if the tests do not build with
// them, and a dev-dependency on a crate that was left out with its tests is dropped.
//
// CMake gets BUILD_TESTING, each option that is named like X_BUILD_TESTS, and those under which a changed file is
// built. Tests that are built from the project's sources get the agent's new ones if they do not link without.
// A test is what CTest calls one, which is often a whole program. A project that has both builds is tested with
// Maven. Setup sees the whole subject where CMake fetches or Composer makes a class map. JVM, C, Ruby and PHP tests are
// never narrowed.
//
// # Python
//
// The first of these that a project has decides where its dependencies come from:
//
//   - uv.lock, or a workspace, sources or indexes under [tool.uv]: uv. What is locked to PyPI comes from the user's mirror,
//     with the lock's versions and hashes.
//   - poetry.lock, or dependencies under [tool.poetry]: Poetry.
//   - environment.yml: micromamba, mamba or conda. A project that also has requirements for pip uses it only if it
//     lists pytest or includes those.
//   - Anything else: pip, with the requirements files and all that they include, and what the manifest requires.
//
// Of the extras, groups and requirements files, those named for tests are installed; or else what tox.ini lists; or
// else those named for development. uv and Poetry are fetched if the machine lacks them. A project that requires
// nothing uses the machine's Python and pytest.
//
// The project, and each other one of the repository that it needs, is installed in editable form, so the agent and the
// tests import the workspace's code and find its metadata and scripts. Its build backend does that if there is anything
// to work out, such as a version from the tag, a version file or a setup.py. No index supplies a project of the
// repository that another one requires. A compiled extension is built once, by setup, so a fix in its C source makes no
// task.
//
// # JavaScript and TypeScript
//
// Setup installs the whole workspace from its lock, with no install scripts but patch-package, so a dependency that
// compiles itself needs --setup. Yarn 2 and later install in node_modules. With no lock, a sibling is linked where the
// package manager would look for it in a registry.
//
// A package with no test script is tested by the nearest one above it that has one. One that the change only reaches,
// and whose runner is AVA, tape, tap, uvu, Jasmine or a plain script, counts as one test. Before each run of the tests, the
// build scripts run of the siblings whose entry points are not in the repository, unless the runner's settings lead
// their names to the source. The package's own build runs if its tests need the output.
package lang
