package container

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/testenv"
)

func TestEndpoints(t *testing.T) {
	const hosts = "127.0.0.1 localhost\n127.0.1.1 Mirror.test # ours\n10.0.0.1 far.test\n"
	for text, want := range map[string]string{
		"http://localhost:11434/v1":                   "127.0.0.1:11434=localhost:11434 [::1]:11434=localhost:11434",
		"HTTPS_PROXY=http://me:p@ss@127.0.0.1:3128":   "127.0.0.1:3128=127.0.0.1:3128",
		"127.0.0.2:5000/team/image:1":                 "127.0.0.2:5000=127.0.0.2:5000",
		"postgres://me@[::1]/db":                      "[::1]:5432=[::1]:5432",
		"GOPROXY=https://mirror.test,http://far.test": "127.0.1.1:443=mirror.test:443",
		"http://0.0.0.0:8000":                         "127.0.0.1:8000=0.0.0.0:8000",
		"NO_PROXY=localhost,127.0.0.1":                "",
		"http://localhost.example.com:80":             "",
		"localhost:0 localhost:99999":                 "",
	} {
		var got []string
		for _, e := range findEndpoints(hosts, []string{text, text}) {
			got = append(got, e.Inside+"="+e.Outside)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestDevContainer(t *testing.T) {
	t.Setenv("KEY", "a secret")
	for _, tt := range []struct {
		name, file, text string
		want             Base
		refused          bool
	}{
		{"as an editor saves it", ".devcontainer/devcontainer.json", "\ufeff// a\r\n{/* \" */ \"image\": \"a//b,}\",\r\n\"x\": [1, /* */ ],}", Base{Image: "a//b,}"}, false},
		{"in a folder of its own", ".devcontainer/go/devcontainer.json", `{"image": "go"}`, Base{Image: "go"}, false},
		{"a build", ".devcontainer/devcontainer.json", `{"build": {"dockerfile": "D", "context": "..", "target": "dev", "args": {"A": "${localEnv:KEY}${localEnv:V:3}"}}}`,
			Base{Dockerfile: "/.devcontainer/D", Context: "/", Target: "dev", Args: map[string]string{"A": "3"}}, false},
		{"the older keys", ".devcontainer.json", `{"dockerFile": "D"}`, Base{Dockerfile: "/D", Context: "/"}, false},
		{"only Compose", ".devcontainer.json", `{"dockerComposeFile": "c.yml"}`, Base{}, false},
		{"a context outside", ".devcontainer.json", `{"build": {"dockerfile": "D", "context": ".."}}`, Base{}, true},
		{"no JSON", ".devcontainer.json", `{"image": `, Base{}, true},
	} {
		repo := disk.Real(t.TempDir())
		testenv.WriteFiles(t, repo, map[string]string{tt.file: tt.text})
		if tt.want.Dockerfile != "" {
			tt.want.Dockerfile, tt.want.Context = filepath.Join(repo, tt.want.Dockerfile), filepath.Join(repo, tt.want.Context)
		}
		if got, err := DevContainer(repo); !reflect.DeepEqual(got, tt.want) || tt.refused != (fault.CodeOf(err) == BadDevContainer) {
			t.Errorf("%s: got %+v, %v; want %+v", tt.name, got, err, tt.want)
		}
	}
}

func FuzzDevContainer(f *testing.F) {
	f.Add([]byte(`{/* a */ "build": {"dockerfile": "${localEnv:A:b}",}, // c` + "\n}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := parseDevContainer(data); b.Image != "" && (err != nil || b.Dockerfile != "") {
			t.Errorf("%q gives %+v, %v", data, b, err)
		}
	})
}

func TestShares(t *testing.T) {
	dir := disk.Real(t.TempDir())
	testenv.WriteFiles(t, dir, map[string]string{"repo/suite/a": "", "repo-b/a": "", "home/cache/a": "", "home/b/a": ""})
	var s Shares
	for _, path := range []string{dir + "/repo", dir + "/repo/suite/a", dir + "/repo-b", dir + "/missing", "/bin/sh", "/usr", "/", "/dev/null"} {
		s.Read(path)
	}
	s.Use(dir + "/repo/suite")
	s.Use(dir + "/home")
	s.Use(dir + "/home/b")
	s.Output(dir + "/new/run")
	s.Output(dir + "/home/cache/runs")
	markers, tidy, err := s.prepare()
	want := []mount{{"/home", true}, {"/home/cache/runs", true}, {"/new/run", true}, {"/repo", false}, {"/repo-b", false}, {"/repo/suite", true}}
	for i := range want {
		want[i].path = dir + want[i].path
	}
	if got := s.mounts(dir + "/home/cache"); err != nil || len(markers) != 2 || !slices.Equal(got, want) {
		t.Errorf("got %v, %q, %v; want %v", got, markers, err, want)
	}
	if tidy(); disk.Has(dir, "new") || disk.Has(markers[1]) || !disk.Has(dir, "home/cache/runs") {
		t.Error("an unused output or a marker is left, or the runs' folder is not")
	}
	s = Shares{}
	s.Output("/usr")
	if _, _, err := s.prepare(); fault.CodeOf(err) != Unshared {
		t.Errorf("/usr as the output gives %v", err)
	}
}

func TestFollow(t *testing.T) {
	dir := disk.Real(t.TempDir())
	for link, target := range map[string]string{"a": "b/c", "b": dir + "/gone", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{"/a/d": "/gone/c/d", "/plain/d": "/plain/d", "/loop": "/loop"} {
		if got := follow(dir + path); got != dir+want {
			t.Errorf("follow(%s) = %s, want %s", path, got, want)
		}
	}
}

// A user of go install has the module in a proxy, or a checkout, and may have set GOBIN.
func TestALinuxBuildIsMadeFromTheSource(t *testing.T) {
	testenv.Slow(t)
	dir := t.TempDir()
	files := map[string]string{"go.mod": "module example.com/m\n", "cmd/p/main.go": "package main\n\nfunc main() {}\n"}
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, text := range files {
		f, _ := w.Create("example.com/m@v1.0.0/" + name)
		_, _ = f.Write([]byte(text))
	}
	_ = w.Close()
	testenv.WriteFiles(t, dir+"/checkout", files)
	testenv.WriteFiles(t, dir, map[string]string{
		"env": "GOBIN=" + dir + "/gobin\nGOSUMDB=off\n", "proxy/example.com/m/@v/list": "v1.0.0\n", "proxy/example.com/m/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"proxy/example.com/m/@v/v1.0.0.mod": files["go.mod"], "proxy/example.com/m/@v/v1.0.0.zip": packed.String(),
	})
	for name, value := range map[string]string{"GOENV": dir + "/env", "GOPROXY": "file://" + dir + "/proxy", "GOSUMDB": "off", "GOMODCACHE": dir + "/modules", "GOFLAGS": "-modcacherw -trimpath"} {
		t.Setenv(name, value)
	}
	for _, s := range []source{{"example.com/m/cmd/p", "v1.0.0", ""}, {"example.com/m/cmd/p", "", dir + "/checkout/cmd"}} {
		if built, err := buildFrom(t.Context(), s, runtime.GOARCH, t.TempDir()); err != nil || !runsAnywhere(built, runtime.GOARCH) || runsAnywhere(built, "mips") || disk.Has(dir, "gobin") {
			t.Errorf("%v gives %s, %v\n%s", s, built, err, fault.Of(err).Log)
		}
	}
	if _, err := buildFrom(t.Context(), source{main: "example.com/m/cmd/p"}, runtime.GOARCH, t.TempDir()); fault.CodeOf(err) != NoBuild {
		t.Errorf("no source gives %v", err)
	}
}
