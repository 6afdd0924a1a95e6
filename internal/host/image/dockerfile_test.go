package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestDockerfileRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"FROM a\nadd https://example.com/x y": "ADD of a URL", "FROM a\nCOPY --from=0 x y": "no stage 0", "FROM a\nONBUILD RUN true": "ONBUILD",
		"FROM a\nRUN --mount=type=secret,id=x true": "RUN --mount=type=secret", "FROM a\nRUN --network=host true": "--network=host",
		"FROM a\nRUN --mount=type=cache true": "needs a target", "FROM a\nCOPY --parents x y": "COPY --parents", "FROM a b": "AS",
		"FROM a\nHEALTHCHECK true": "CMD and a command", "FROM a\nHEALTHCHECK --interval=3 CMD true": "such as 30s",
		"RUN true": "before FROM", "ARG A": "needs a FROM", "FROM a\nCOPY x": "more arguments", "": "malformed", "FROM /etc": "FROM /etc",
		"FROM a\nCOPY --from=../etc x y": "COPY ../etc", strings.Repeat("FROM a\n", maxStages+1): "may have 100",
		"FROM a AS a\n" + strings.Repeat("RUN x\n", 100) + "FROM a\n" + strings.Repeat("RUN x\n", 100): "150 steps",
	} {
		if _, err := ParseDockerfile(text); fault.CodeOf(err) != Unsupported || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q named", text, err, want)
		}
	}
}

func TestWhatADockerfileNeeds(t *testing.T) {
	for text, want := range map[string]string{
		"FROM a\nADD x y /": "a [] [x y]",
		"FROM unused\nCOPY z /\nFROM a AS One\nFROM one\nCOPY --from=b x /":                        "a [b] []",
		"FROM a\nCOPY x /\nFROM scratch\nCOPY --from=0 x /\nRUN --mount=from=c,target=/c true":     " [a c] [x]",
		"ARG B=b\nFROM $B-${TARGETOS} AS b\nFROM b\nRUN --mount=type=bind,src=lock,dst=/lock true": "b-linux [] [lock]",
	} {
		if d := must(ParseDockerfile(text)); fmt.Sprint(d.From, " ", d.Others, d.Sources()) != want {
			t.Errorf("%q needs %q, %q and %q, want %s", text, d.From, d.Others, d.Sources(), want)
		}
	}
}

func TestStartup(t *testing.T) {
	for text, want := range map[string]string{
		"CMD a\nENTRYPOINT [\"e\", \"f\"]":                             `["e" "f"] ["/bin/sh" "-c" "a"] <nil>`,
		"CMD a\nFROM s\nSHELL [\"bash\", \"-c\"]\nENTRYPOINT e $X":     `["bash" "-c" "e $X"] [] <nil>`,
		"ENTRYPOINT e\nFROM s\nENTRYPOINT []":                          `[] [] <nil>`,
		"ENTRYPOINT [\"\"]\nHEALTHCHECK CMD h\nHEALTHCHECK NONE":       `[] [] <nil>`,
		"HEALTHCHECK CMD h || exit 1\nFROM s":                          `[] [] &{[/bin/sh -c h || exit 1] 30s 30s 0s 3}`,
		"HEALTHCHECK --retries=9 --start-period=1m CMD [\"h\", \"i\"]": `[] [] &{[h i] 30s 30s 1m0s 9}`,
	} {
		d := must(ParseDockerfile("FROM scratch AS s\n" + text))
		r := must(newStore(t).Build(t.Context(), Recipe{Dockerfile: d}))
		if got := fmt.Sprintf("%q %q %v", r.Entrypoint, r.Cmd, r.Health()); got != want || d.Starts() == (want == `[] [] <nil>`) {
			t.Errorf("%q: got %s, and Starts gives %v; want %s", text, got, d.Starts(), want)
		}
	}
}

func TestArchivesAreToldByTheirBytes(t *testing.T) {
	plain := it.Archive(t, it.File("a", "1"))
	through := func(program string, data []byte) []byte {
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, program))
		cmd.Stdin = bytes.NewReader(data)
		return must(cmd.Output())
	}
	var xzed bytes.Buffer
	w := must(xz.NewWriter(&xzed))
	if must(w.Write(plain)); w.Close() != nil {
		t.Fatal("cannot compress")
	}
	for name, data := range map[string][]byte{
		"tar": plain, "tar in gzip": through("gzip", plain), "tar in xz": xzed.Bytes(), "tar in zstd": must(zstd.NewWriter(nil)).EncodeAll(plain, nil),
		"text in gzip": through("gzip", []byte("text")), "nothing": nil, "zeros": make([]byte, 2048), "a ZIP": []byte("PK\x03\x04"),
	} {
		err := readTar(bytes.NewReader(data), func(entries *tar.Reader) error { _, err := entries.Next(); return err })
		if (err == nil) != strings.HasPrefix(name, "tar") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzDockerfile(f *testing.F) {
	f.Add("ARG A=b\nFROM $A AS c\nENV a=b c=d\nRUN --mount=target=/m <<E\nx\nE\nFROM c\nCOPY --from=0 a b\nHEALTHCHECK CMD x\n")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDockerfile(text)
		if err != nil {
			return
		}
		for _, name := range append(d.Others, d.From) {
			if name != "" && (CheckName(name) != nil || IsPath(name)) {
				t.Errorf("%q, which starts: %v, needs the image %q and the files %q", text, d.Starts(), name, d.Sources())
			}
		}
	})
}
