package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestLayersAndReplay(t *testing.T) {
	dir := start(t, map[string]string{"task/repo/answer": "no\n", "task/task.toml": header + `
subject.path = 'repo'
environment = { image = 'layered:1', env = { FROM_TASK = 'yes' } }
tests.run = 'grep yes answer && test ! -e /litter'`})
	img := it.Image(t, v1.Config{Env: []string{"PATH=/bin", "FROM_IMAGE=yes"}}, tools(t),
		it.Layer(t, it.File("data/gone", "1"), it.File("data/kept", "2"), it.HardLink("data/twin", "data/kept"), it.File("old/a", "3")),
		it.Layer(t, it.File("data/.wh.gone", ""), it.File("old/.wh..wh..opq", ""), it.File("old/b", "4"), it.HardLink("late", "data/kept")))
	it.Push(t, hub+"/library/layered:1", img)
	receipt := scores(t, dir, "task", 1, `
		test "$(echo /data/* /old/*)" = '/data/kept /data/twin /old/b'
		test /data/kept -ef /data/twin; test "$(cat /late)" = 2
		test "$(id -u) $HOME $PWD $FROM_IMAGE $FROM_TASK" = '0 /root /trvs/work yes yes'
		test ! -e /usr/share; git log --oneline | grep Start
		echo x >/litter; echo yes >answer`)
	id, _ := img.ConfigName()
	manifest, _ := img.Digest()
	contains(t, receipt.Field("execution_facts").Field("image").String(), id.String(), "library/layered@"+manifest.String())

	// The tag moves on, and replay in an empty cache still gets the image that was used.
	it.Push(t, hub+"/library/layered:1", it.Image(t, v1.Config{}, it.Layer(t, it.File("other", ""))))
	inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))
	contains(t, inHome(t, dir, "empty", 0, "cache --json").Stdout, `"image"`, `"layered"`)
	inHome(t, dir, "empty", 0, "cache prune")
	if left, _ := filepath.Glob(filepath.Join(dir, "empty/layers/*/files")); len(left) > 0 {
		t.Errorf("pruning left %q", left)
	}
	refuses(t, dir, "eval-one task --runner trusted-local --preset noop", "POLICY_UNENFORCEABLE", "image")
}

func TestSavedFile(t *testing.T) {
	task := func(image string) string {
		return header + "subject.path = '../repo'\ntests.run = 'test -e done'\n[environment]\nuser = 'dev'\nworkdir = '/src/app'\nimage = '" + image + "'"
	}
	dir := start(t, map[string]string{"repo/a": "", "file/task.toml": task("../saved.tar"), "remote/task.toml": task("saved")})
	img := it.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, tools(t))
	it.Push(t, hub+"/library/saved:latest", img)
	if err := tarball.WriteToFile(filepath.Join(dir, "saved.tar"), name.MustParseReference("saved:1"), img); err != nil {
		t.Fatal(err)
	}
	const script = `test "$(id -u):$(id -g) $HOME $PWD" = '1234:99 /home/dev /src/app'; test -e a; : >done`
	receipt := scores(t, dir, "file", 1, script)
	if other := scores(t, dir, "remote", 1, script); !other.Field("task_id").Equal(receipt.Field("task_id")) {
		t.Error("the task's id depends on where its image comes from")
	}
	if err := os.Rename(filepath.Join(dir, "saved.tar"), filepath.Join(dir, "moved.tar")); err != nil {
		t.Fatal(err)
	}
	r := inHome(t, dir, "empty", 2, "verify-episode "+episodeDir(receipt))
	contains(t, r.Stdout+r.Stderr, "unavailable", "trvs pull")
	inHome(t, dir, "empty", 0, "pull moved.tar")
	inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))
}

func TestFolderOfTheImage(t *testing.T) {
	dir := start(t, map[string]string{
		"task/env/Dockerfile": `FROM tools
WORKDIR /testbed
RUN git init -q && git config user.name x && git config user.email x@example.com \
 && echo '*.out' >.gitignore && echo bug >code && echo old >tracked.out && git add -f . && git commit -qm first \
 && git checkout -qb later && echo SECRET >code && git commit -qam 'the fix' && git checkout -q - && echo built >lib.out`,
		"task/fix.patch": "--- a/code\n+++ b/code\n@@ -1 +1 @@\n-bug\n+fixed\n",
		"task/task.toml": header + `subject.folder = '/testbed'
environment.dockerfile = 'env/Dockerfile'
solution.patch = 'fix.patch'
tests.run = 'grep fixed code && grep built lib.out && git rev-parse later && test ! -e new.out'`,
	})
	receipt := scores(t, dir, "task", 1, `
		test "$(git log --all --oneline | grep -c .)" = 1; test -z "$(git status --porcelain)"
		if git cat-file --batch-all-objects --batch | grep -a SECRET; then exit 1; fi
		grep built lib.out; echo fixed >code; echo new >tracked.out; : >new.out`)
	contains(t, saved(dir, receipt, "changes.diff"), "-bug\n+fixed\n", "-old\n+new\n")
	testenv.Trvs(t, dir, 0, "verify-episode", episodeDir(receipt))
	rewarded(t, dir, trvs(t, dir, 0, "eval-one task --preset solution"), 1)
	rewarded(t, dir, trvs(t, dir, 0, "eval-one task --preset noop"), 0)
}

func TestAuditOfAFolder(t *testing.T) {
	dir := start(t, map[string]string{
		"task/Dockerfile": "FROM tools\nWORKDIR /src\nRUN echo v=1 >lib.sh && echo '. ./lib.sh; [ $v = 2 ]' >check_test.sh",
		"task/task.toml": header + `subject.folder = '/src'
environment.dockerfile = 'Dockerfile'
solution.run = 'echo v=2 >lib.sh'
tests = { run = 'sh check_test.sh', protected = [] }`,
	})
	contains(t, trvs(t, dir, 1, "audit task").String(), "emptying the tests scores")
}

func TestDockerfile(t *testing.T) {
	dir := start(t, map[string]string{
		"task/a.txt": "a", "task/b.txt": "b", "task/skip.txt": "", "task/lib/deep/c": "c", "task/run": "#!/bin/sh\necho ran\n",
		"task/.dockerignore": "skip*\r\n", "task/hidden/secret": "",
		"task/Dockerfile": strings.ReplaceAll(`ARG BASE=tools
FROM ${BASE}:latest AS only
ARG BASE
ARG WORD=two
ENV "ONE"=1 PATH="/opt/bin:$PATH"
ENV SPACED a $WORD
LABEL about=test
WORKDIR /opt
WORKDIR sub
COPY *.txt ./
COPY lib /opt/lib
COPY --chown=1:1 --chmod=600 a.txt renamed
COPY run /usr/bin/
COPY . /all
COPY <<EOT /opt/inline
"$WORD"
EOT
RUN echo "$BASE $WORD" >args && rm b.txt && chown 5:5 args
RUN <<EOT
echo first >lines
echo second >>lines
EOT
RUN ["/bin/sh", "-c", "cat a.txt >exec"]
RUN chown dev .
USER dev
RUN id -u >who
CMD ["never"]
`, "\n", "\r\n"),
		"task/task.toml":   header + "subject.folder = '/'\nenvironment.dockerfile = 'Dockerfile'\ntests = { run = 'test -e /tmp/done', hidden = 'hidden' }",
		"broken/task.toml": header + "subject.folder = '/'\nenvironment.dockerfile = 'Dockerfile'\ntests.run = 'false'",
	})
	scores(t, dir, "task", 1, `set -x
		test "$PWD $ONE $SPACED $PATH ${WORD-unset}" = '/opt/sub 1 a two /opt/bin:/bin unset'
		test "$(echo *)" = 'a.txt args exec lines renamed who'
		test "$(echo $(cat args exec lines who ../lib/deep/c ../inline))" = 'tools two afirst second 1234 c"two"'
		test "$(stat -c %a renamed) $(run) $(id -u)" = '600 ran 1234'
		test -e /all/a.txt; test ! -e /all/hidden; test ! -e /all/task.toml
		: >/tmp/done`)
	for text, says := range map[string][]string{
		"RUN echo why; exit 3": {"IMAGE_BUILD_FAILED", "line 2", "| why"},
		"COPY nothing /":       {"IMAGE_BUILD_FAILED", "copies nothing"},
		"ONBUILD RUN true":     {"IMAGE_UNSUPPORTED", "line 2", "ONBUILD"},
		"USER nobody":          {`no user "nobody"`},
	} {
		testenv.WriteFiles(t, dir, map[string]string{"broken/Dockerfile": "FROM tools\n" + text})
		refuses(t, dir, "eval-one broken --preset noop", says...)
	}
}

// Root in an image keeps some capabilities, and must get no further with them.
func TestRootStaysInside(t *testing.T) {
	testenv.Binary(t)
	testenv.EachUser(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{
			"canary": "safe", "shown/note": "safe",
			"task/task.toml": header + "subject.folder = '/'\nenvironment.image = '../image.tar'\ntests.run = 'test -e /locked/done'",
			"agent.sh": `#!/bin/sh -ex
test "$(id -u)" = 0; test ! -e ` + dir + `/canary; test ! -e /trvs/host` + dir + `/canary
if ls /proc/1/root/ || cat /proc/1/environ || cat /proc/1/exe >/dev/null; then exit 1; fi
grep safe "$1"
if echo changed >"$1" || chmod 0 "$1" || echo x >/trvs/new; then exit 1; fi
chown 7:7 /etc/passwd; chmod 0 /etc/passwd; cat /etc/passwd
mkdir -m 0 /locked; : >/locked/done; rm /bin/sleep
`})
		tools(t)
		img := it.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, toolsLayer)
		if err := tarball.WriteToFile(filepath.Join(dir, "image.tar"), name.MustParseReference("x:1"), img); err != nil {
			t.Fatal(err)
		}
		for range 2 { // the second finds the image as the first did
			r := inHome(t, dir, "home", 0, "eval-one task --json -- ./agent.sh shown/note")
			contains(t, r.Stdout, `"reward": 1`, `"exit_code": 0`)
		}
		if data, _ := os.ReadFile(filepath.Join(dir, "shown/note")); string(data) != "safe" {
			t.Errorf("a mount now holds %q", data)
		}
	})
}

func TestAgentNeedsWhatTheImageLacks(t *testing.T) {
	dir := start(t, map[string]string{
		"task/task.toml": header + "subject.folder = '/'\nenvironment.image = 'tools'\ntests.run = 'test -e /done'",
		"agent":          "#!/usr/bin/env perl\n",
		"none/task.toml": header + "subject.folder = '/'\nenvironment.image = 'no-such-image'\ntests.run = 'false'",
		"bare/task.toml": header + "subject.folder = '/testbed'\ntests.run = 'false'",
	})
	testenv.Program(t, "perl")
	refuses(t, dir, "eval-one task -- ./agent", "PROGRAM_CANNOT_START", "image has no perl")
	refuses(t, dir, "eval-one none --preset noop", "IMAGE_UNAVAILABLE", "no-such-image")
	refuses(t, dir, "eval-one bare --preset noop", "TASK_INVALID", "need an image")
}

func TestDebian(t *testing.T) {
	dir := start(t, map[string]string{
		"harbor/deb/instruction.md": "Install the package in /opt/pkg.",
		"harbor/deb/task.toml":      "[environment]\nallow_internet = false\n",
		"harbor/deb/environment/Dockerfile": `FROM debian:made-here
RUN useradd --create-home builder && install -d -o builder -g mail /var/spool/x
COPY pkg /opt/pkg
RUN dpkg-deb --root-owner-group --build /opt/pkg /opt/greet.deb`,
		"harbor/deb/environment/pkg/DEBIAN/control":  "Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: greets\n",
		"harbor/deb/environment/pkg/DEBIAN/postinst": "#!/bin/sh\nset -e\nuseradd --system greeter\nchown greeter /usr/bin/greet\n",
		"harbor/deb/environment/pkg/usr/bin/greet":   "#!/bin/sh\necho hello\n",
		"harbor/deb/solution/solve.sh":               "#!/bin/bash\napt-get install --yes /opt/greet.deb\n",
		"harbor/deb/tests/test.sh": `#!/bin/bash
dpkg --status greet && id greeter && id builder && [ "$(/bin/greet)" = hello ] && [ "$(stat -c %a /tmp)" = 1777 ]
echo $((! $?)) >/logs/verifier/reward.txt`,
	})
	it.Push(t, hub+"/library/debian:made-here", it.Image(t, v1.Config{}, it.Debian(t)))
	trvs(t, dir, 0, "import harbor harbor -o suite")
	receipt := trvs(t, dir, 0, "eval-one suite/tasks/deb -o out --preset solution")
	rewarded(t, dir, receipt, 1)
	contains(t, saved(dir, receipt, "changeset.txt"), `"usr/bin/greet"`, `"etc/passwd"`)
	rewarded(t, dir, trvs(t, dir, 0, "eval-one suite/tasks/deb --preset noop"), 0)
	testenv.Trvs(t, dir, 0, "verify-episode", episodeDir(receipt))
}

func TestAFolderOfTheImageCanBeRenamed(t *testing.T) {
	testenv.Binary(t)
	testenv.EachUser(t, func(t *testing.T) {
		dir := t.TempDir()
		tools(t)
		img := it.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, toolsLayer, it.Layer(t, it.File("app/old/in/a", "a")))
		if err := tarball.WriteToFile(filepath.Join(dir, "image.tar"), name.MustParseReference("x:1"), img); err != nil {
			t.Fatal(err)
		}
		for _, keys := range []string{"subject.folder = '/app'", "subject.folder = '/'", "subject.folder = '/app'\nenvironment.user = '1234'"} {
			testenv.WriteFiles(t, dir, map[string]string{
				"agent.sh":       "cd /app; git init -q; git add .; git mv old new",
				"task/task.toml": header + keys + "\nenvironment.image = '../image.tar'\ntests.run = 'grep a /app/new/in/a && test ! -e /app/old'",
			})
			contains(t, inHome(t, dir, "home", 0, "eval-one task --json -- sh -e agent.sh").Stdout, `"reward": 1`)
		}
	})
}
