// Package imagetest makes images for tests, and registries on the loopback that serve them.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/trvs/trvs/internal/testenv"
)

// Main runs a package's tests with no Docker credentials but their own, and
// with a registry of their own in place of Docker Hub, whose address it stores in hub.
func Main(m *testing.M, hub *string) {
	dir, err := os.MkdirTemp("", "trvs-docker-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	server := httptest.NewServer(Handler())
	defer server.Close()
	*hub = server.Listener.Addr().String()
	for _, err := range []error{
		os.WriteFile(filepath.Join(dir, "config.json"), []byte("{}"), 0o644), os.Setenv("DOCKER_CONFIG", dir), os.Setenv("TRVS_REGISTRY_MIRROR", *hub),
	} {
		if err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// Handler returns an empty registry.
func Handler() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

// Serve serves a registry until the test ends, and returns its address.
func Serve(t testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Push puts an image into a registry, and returns its name.
func Push(t testing.TB, reference string, img v1.Image) string {
	t.Helper()
	ref, err := name.ParseReference(reference)
	if err == nil {
		err = remote.Write(ref, img)
	}
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

// Entry is one entry of a layer.
type Entry struct {
	tar.Header
	Content string
}

// File returns a regular file, which is executable if it starts with #! or is a program.
func File(name, content string) Entry {
	e := Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, content}
	if strings.HasPrefix(content, "#!") || strings.HasPrefix(content, "\x7fELF") {
		e.Mode = 0o755
	}
	return e
}

// Dir returns a folder.
func Dir(name string, mode int64) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode}}
}

// Symlink returns a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// HardLink returns a hard link.
func HardLink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

// Archive returns the bytes of a layer.
func Archive(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		if err := w.WriteHeader(&e.Header); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, e.Content)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Layer returns a layer that is not compressed, which saves tests the time.
func Layer(t testing.TB, entries ...Entry) v1.Layer {
	t.Helper()
	return static.NewLayer(Archive(t, entries...), types.OCIUncompressedLayer)
}

// Tools returns a layer with programs of this machine in /bin, and their libraries.
func Tools(t testing.TB, programs ...string) v1.Layer {
	t.Helper()
	entries := []Entry{Dir("tmp", 0o1777), Dir("root", 0o700), File("etc/passwd", "root:x:0:0::/root:/bin/sh\ndev:x:1234:99::/home/dev:/bin/sh\n")}
	seen := map[string]bool{}
	add := func(name, from string) {
		data, err := os.ReadFile(from)
		if err != nil {
			t.Fatal(err)
		}
		if !seen[name] {
			seen[name], entries = true, append(entries, File(name, string(data)))
		}
	}
	for _, program := range programs {
		if !filepath.IsAbs(program) {
			program = "/usr/bin/" + program
		}
		path := testenv.Program(t, program)
		add("bin/"+filepath.Base(program), path)
		listed, _ := exec.CommandContext(t.Context(), testenv.Program(t, "ldd"), path).Output()
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(listed), -1) {
			add(library[1:], library)
		}
	}
	return Layer(t, append(entries, Symlink("usr/bin", "../bin"))...)
}

// Debian returns a layer with the root that debootstrap made, from the archive $TRVS_TEST_DEBIAN.
func Debian(t testing.TB) v1.Layer {
	t.Helper()
	data, err := os.ReadFile(os.Getenv("TRVS_TEST_DEBIAN"))
	if err != nil {
		testenv.Skip(t, "a Debian root in TRVS_TEST_DEBIAN, which .ci/install/debian-root makes")
	}
	return static.NewLayer(data, types.OCIUncompressedLayer)
}

// Image returns an image for this machine.
func Image(t testing.TB, config v1.Config, layers ...v1.Layer) v1.Image {
	t.Helper()
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	if err == nil {
		img, err = mutate.AppendLayers(img, layers...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return img
}
