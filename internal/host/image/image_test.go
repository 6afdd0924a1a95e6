package image

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

var hub string

func TestMain(m *testing.M) { it.Main(m, &hub) }

func newStore(t *testing.T) Store {
	c, err := cache.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return Store{Cache: c}
}

// listing pulls an image and returns its files as "path=content" words.
func listing(t *testing.T, s Store, image string) (string, error) {
	pin, err := s.Resolve(t.Context(), image)
	if err != nil {
		return "", err
	}
	root, err := s.Open(t.Context(), pin)
	if err != nil {
		return "", err
	}
	files, _ := root.Files()
	var words []string
	err = files.Walk("", func(path string, n stack.Node) error {
		if data, err := files.ReadFile(path, 100); err == nil {
			words = append(words, path+"="+string(data))
		} else if n.Kind == tree.Link {
			words = append(words, path+"@")
		}
		return nil
	})
	return strings.Join(words, " "), err
}

func TestLayers(t *testing.T) {
	type layer = []it.Entry
	outside := t.TempDir()
	testenv.WriteFiles(t, outside, map[string]string{"canary": "safe"})
	base := layer{it.File("a", "1"), it.File("d/b", "2"), it.File("d/c", "3")}
	for name, tt := range map[string]struct {
		layers []layer
		want   string
	}{
		"whiteout of a file":            {[]layer{{it.File("d/.wh.b", "")}}, "a=1 d/c=3"},
		"whiteout of a folder":          {[]layer{{it.File(".wh.d", "")}}, "a=1"},
		"opaque folder":                 {[]layer{{it.File("d/e", "4"), it.File("d/.wh..wh..opq", "")}}, "a=1 d/e=4"},
		"opaque root":                   {[]layer{{it.File(".wh..wh..opq", ""), it.File("e", "4")}}, "e=4"},
		"whiteout spares its own layer": {[]layer{{it.File("a", "5"), it.File("d/e", "4"), it.File(".wh.a", ""), it.File(".wh.d", "")}}, "a=5 d/e=4"},
		"kinds swap":                    {[]layer{{it.File("a/x", "4"), it.File("d", "5")}}, "a/x=4 d=5"},
		"the same layer twice":          {[]layer{{it.File(".wh.a", "")}, base}, "a=1 d/b=2 d/c=3"},
		"hard link keeps the old bytes": {[]layer{{it.HardLink("h", "./a")}, {it.File("a", "9")}}, "a=9 d/b=2 d/c=3 h=1"},
		"hard link in one layer":        {[]layer{{it.File("/x", "4"), it.HardLink("a", "x")}}, "a=4 d/b=2 d/c=3 x=4"},
		"name that climbs":              {[]layer{{it.File("d/../../canary", "x")}}, string(Unsafe)},
		"whiteout that climbs":          {[]layer{{it.File(".wh...", "")}}, string(Unsafe)},
		"hard link that climbs":         {[]layer{{it.HardLink("h", "../../.."+outside+"/canary")}}, string(Unsafe)},
		"hard link through a link":      {[]layer{{it.Symlink("l", outside), it.HardLink("h", "l/canary")}}, string(Unsafe)},
		"loop of links":                 {[]layer{{it.Symlink("l", "l"), it.File("l/x", "")}}, string(Unsafe)},
		"file through a link":           {[]layer{{it.Symlink("l", "../../.."+outside), it.File("l/canary", "x"), it.File("l/.wh.canary", "")}}, "a=1 d/b=2 d/c=3 l@ " + outside[1:] + "/canary=x"},
		"folder that becomes a link":    {[]layer{{it.File("l/x", ""), it.Symlink("l", outside), it.File("l/canary", "x")}}, "a=1 d/b=2 d/c=3 l@ " + outside[1:] + "/canary=x"},
		"file over a link":              {[]layer{{it.Symlink("a", outside+"/canary"), it.File("a", "x")}}, "a=x d/b=2 d/c=3"},
	} {
		layers := []v1.Layer{it.Layer(t, base...)}
		for _, entries := range tt.layers {
			layers = append(layers, it.Layer(t, entries...))
		}
		got, err := listing(t, newStore(t), it.Push(t, hub+"/layers", it.Image(t, v1.Config{}, layers...)))
		if err != nil {
			got = string(fault.CodeOf(err))
		}
		if !slices.Equal(slices.Sorted(strings.FieldsSeq(got)), slices.Sorted(strings.FieldsSeq(tt.want))) {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, tt.want)
		}
		if data, _ := os.ReadFile(outside + "/canary"); string(data) != "safe" {
			t.Fatalf("%s: the file outside now holds %q", name, data)
		}
	}
}

func TestBadPulls(t *testing.T) {
	first, second := it.Layer(t, it.File("a", "1")), it.Layer(t, it.File("b", "2"), it.File("big", strings.Repeat("x", 1<<20)))
	firstID, _ := first.Digest()
	secondID, _ := second.Digest()
	var mode atomic.Value
	var firstPulls atomic.Int32
	mode.Store("")
	registry := it.Handler()
	host := it.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, firstID.Hex) {
			firstPulls.Add(1)
		}
		if mode.Load() == "" || !strings.HasSuffix(r.URL.Path, secondID.Hex) && !strings.Contains(r.URL.Path, "/manifests/sha256") {
			registry.ServeHTTP(w, r)
			return
		}
		honest := httptest.NewRecorder()
		registry.ServeHTTP(honest, r)
		body := honest.Body.Bytes()
		if mode.Load() == "cut" && len(body) > 1<<20 {
			_, _ = w.Write(body[:len(body)/2])
			panic(http.ErrAbortHandler)
		} else if mode.Load() == "manifest" {
			body = append(body, ' ')
		}
		w.Header().Set("Content-Type", honest.Header().Get("Content-Type"))
		_, _ = w.Write(bytes.Replace(body, []byte("xxxx"), []byte("xyxx"), 1))
	}))
	img := it.Image(t, v1.Config{}, first, second)
	image, s := it.Push(t, host+"/x:1", img), newStore(t)
	manifest, _ := img.Digest()
	for _, tt := range []struct {
		mode, image string
		want        fault.Code
	}{
		{"cut", image, Unavailable}, {"altered", image, Mismatch}, {"manifest", host + "/x@" + manifest.String(), Mismatch},
		{"", host + "/x@sha256:" + strings.Repeat("0", 64), Unavailable}, {"", "Not A Name", Unsupported},
	} {
		mode.Store(tt.mode)
		if _, err := listing(t, s, tt.image); fault.CodeOf(err) != tt.want {
			t.Errorf("%s %s: got %v, want %s", tt.mode, tt.image, err, tt.want)
		}
	}
	if kept, _ := filepath.Glob(s.Cache.Dir + "/layers/*/files"); len(kept) != 1 {
		t.Errorf("the bad pulls left %q, want only the good layer", kept)
	}
	other := it.Push(t, host+"/y:1", it.Image(t, v1.Config{}, it.Layer(t, it.File("c", "3")), first))
	for image, want := range map[string]string{image: "a=1 b=2", other: "a=1 c=3"} {
		if got, err := listing(t, s, image); got != want {
			t.Errorf("%s: got %q (%v), want %q", image, got, err, want)
		}
	}
	if n := firstPulls.Load(); n != 1 {
		t.Errorf("the shared layer was pulled %d times", n)
	}
}

func TestCredentials(t *testing.T) {
	var closed atomic.Bool
	registry := it.Handler()
	host := it.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); closed.Load() && user+":"+password != "me:dummy" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	image := it.Push(t, host+"/private", it.Image(t, v1.Config{}, it.Layer(t, it.File("a", "1"))))
	closed.Store(true)
	if _, err := listing(t, newStore(t), image); fault.CodeOf(err) != Unavailable {
		t.Errorf("with no credentials: %v", err)
	}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"config.json": `{"auths": {"` + host + `": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("me:dummy")) + `"}}}`})
	t.Setenv("DOCKER_CONFIG", dir)
	if got, err := listing(t, newStore(t), image); got != "a=1" {
		t.Errorf("with credentials: %q, %v", got, err)
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	compressed := must(tarball.LayerFromOpener(it.Layer(t, it.File("a", "1")).Compressed))
	one, two := it.Image(t, v1.Config{}, it.Layer(t, it.File("a", "0")), compressed), it.Image(t, v1.Config{}, it.Layer(t, it.File("a", "2")))
	var saved, zipped bytes.Buffer
	oci, err := layout.Write(dir+"/oci", empty.Index)
	z := gzip.NewWriter(&zipped)
	tag := func(s string) layout.Option {
		return layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": s})
	}
	for _, err := range []error{
		err, oci.AppendImage(one, tag("one")), oci.AppendImage(two, tag("two")),
		tarball.Write(name.MustParseReference("x:1"), one, &saved), tarball.Write(name.MustParseReference("x:1"), two, z), z.Close(),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	id, _ := two.LayerByDiffID(must(two.ConfigFile()).RootFS.DiffIDs[0])
	testenv.WriteFiles(t, dir, map[string]string{"saved.tar": saved.String(), "saved.tgz": zipped.String(), "junk": "junk"})
	check := func(path, want string) {
		got, err := listing(t, newStore(t), dir+path)
		if got+string(fault.CodeOf(err)) != want {
			t.Errorf("%s: got %q (%v), want %q", path, got, err, want)
		}
	}
	for path, want := range map[string]string{
		"/oci#two": "a=2", "/saved.tar": "a=1", "/saved.tgz#x:1": "a=2", "/oci": string(Unavailable), "/junk": string(Unavailable), "/none": string(Unavailable),
	} {
		check(path, want)
	}
	testenv.WriteFiles(t, dir, map[string]string{"oci/blobs/sha256/" + must(id.Digest()).Hex: string(it.Archive(t, it.File("a", "3")))})
	check("/oci#two", string(Mismatch))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func FuzzUnpack(f *testing.F) {
	f.Add(it.Archive(f, it.Symlink("l", ".."), it.File("l/a", "1"), it.HardLink("h", "a"), it.File(".wh.b", "")))
	f.Fuzz(func(t *testing.T, archive []byte) {
		dir := t.TempDir()
		_ = unpack(bytes.NewReader(archive), dir+"/layer", false)
		if beside, _ := filepath.Glob(dir + "/*"); len(beside) != 1 {
			t.Errorf("unpacking made %q", beside)
		}
	})
}
