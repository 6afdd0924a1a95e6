package images

import (
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

// pushTools publishes the image "tools" under another name, with one more variable.
func pushTools(t *testing.T, name, variable string) {
	t.Helper()
	it.Push(t, hub+"/library/"+name, it.Image(t, v1.Config{Env: []string{"PATH=/bin", variable}}, tools(t)))
}

func TestStagesArchivesAndMounts(t *testing.T) {
	asEachUser(t, func(t *testing.T) {
		dir := start(t, map[string]string{
			"task/plain.tar.gz": "no archive", "task/lock": "locked",
			"task/packed": string(it.Archive(t, it.Dir("empty", 0o750), it.File("d/a", "1"), it.HardLink("b", "d/a"), it.Symlink("up", "/"), it.File("up/c", "2"))),
			"task/Dockerfile": `FROM no-such-image AS unused
RUN false
FROM tools AS Base
ARG WORD=inherited
ENV FROM_STAGE=yes
RUN mkdir -p /cache && echo below >/cache/old
FROM base AS builder
RUN mkdir -p /out/none /x1 /x2 && echo $WORD >/out/word && chmod 640 /out/word && ln -s word /out/link && ln -s /out /shortcut && : >/x1/p.so && : >/x2/q.so
FROM scratch AS gathered
COPY --from=builder /shortcut /out
FROM base AS whole
COPY --from=gathered / /got/
COPY --from=2 /x*/*.so /shortcut/link /flat/
COPY --from=extra /extra /
ADD packed plain.tar.gz /added/
RUN --mount=type=cache,target=/cache --mount=source=lock,target=/lock --mount=from=builder,source=/out,target=/mnt \
	test ! -e /cache/old && : >/cache/new && cat /lock /mnt/word >/mounted
FROM scratch
COPY --from=whole / /
VOLUME /data
STOPSIGNAL SIGINT
ENTRYPOINT ["/never"]
`,
			"task/task.toml": header + "subject.folder = '/'\nenvironment.dockerfile = 'Dockerfile'\ntests.run = 'test -e /done'",
		})
		shell(t, dir, "gzip task/packed; mv task/packed.gz task/packed")
		it.Push(t, hub+"/library/extra", it.Image(t, v1.Config{}, it.Layer(t, it.File("extra", "3"))))
		receipt := scores(t, dir, "task", 1, `set -x
			test "$(echo /got/out/* /flat/* /cache/*)" = '/got/out/link /got/out/none /got/out/word /flat/link /flat/p.so /flat/q.so /cache/old'
			test "$(echo $(cat /got/out/link /flat/link /mounted /added/b /c /extra /added/plain.tar.gz))" = 'inherited inherited lockedinherited 123no archive'
			test "$(echo $(stat -c %a /got/out/word /added/empty /tmp))" = '640 750 1777'
			test -L /got/out/link; test ! -L /flat/link; test -d /data; test -z "$FROM_STAGE"; test ! -e /out; test ! -e /lock; test ! -e /mnt
			: >/done`)
		inHome(t, dir, "empty", 0, "verify-episode "+episodeDir(receipt))

		testenv.WriteFiles(t, dir, map[string]string{
			"task/Dockerfile": "FROM scratch\nADD climbs /",
			"task/climbs":     string(it.Archive(t, it.File("../canary", ""))),
		})
		refuses(t, dir, "eval-one task --preset noop", "IMAGE_UNSAFE", "../canary")
	})
}

func asEachUser(t *testing.T, test func(*testing.T)) {
	t.Helper()
	testenv.Binary(t)
	t.Parallel()
	testenv.EachUser(t, test)
}
