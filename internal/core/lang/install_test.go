package lang

import (
	"reflect"
	"strings"
	"testing"
)

func TestOfProject(t *testing.T) {
	for files, want := range map[string]string{
		"README.md run.sh":                                              "",
		"go.mod a.go docs/a.js docs/b.js docs/c.js":                     "go node",
		"pyproject.toml package.json a.py b.py c.js":                    "python3 node",
		"go.mod a.go b.go c.go d.go e.go f.go g.go h.go i.go j.go x.py": "go",
		"go.mod a.go vendor/a/a.c testdata/a.py":                        "go",
	} {
		var got []string
		for _, l := range OfProject(strings.Fields(files)) {
			got = append(got, l.Tool)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

func TestBaseImage(t *testing.T) {
	for _, tt := range [][3]string{
		{"go", "go version go1.26.8 linux/amd64", "golang:1.26"},
		{"python3", "# for 2 reasons\r\n3.11.7\r\n", "python:3.11"},
		{"node", "v20\n", "node:20"},
		{"node", "lts/iron\n", "node:latest"},
		{"cargo", "[toolchain]\nchannel = \"1.80.1\"\n", "rust:1.80"},
		{"cargo", "[toolchain]\nchannel = \"nightly-2025-01-31\"\ntargets = [\"wasm32-wasip1\"]\n", "rust:latest"},
		{"ruby", "ruby-3.3.0\n", "ruby:3.3"},
		{"mvn", "openjdk 17.0.15", "debian:stable-slim"},
	} {
		if got := OfProgram(tt[0]).BaseImage(tt[1]); got != library+tt[2] {
			t.Errorf("%s with %q: got %s, want %s", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestByCommand(t *testing.T) {
	if got := ByCommand("rg", "apt install ripgrep, or brew install ripgrep"); !reflect.DeepEqual(got, []Install{FromDebian("rg", "ripgrep")}) {
		t.Errorf("advice for apt gives %+v", got)
	}
	if got := ByCommand("a", "pip install a"); len(got) != 2 || got[0].Program != "python3" || got[1].Command != "pip install a" {
		t.Errorf("pip gives %+v", got)
	}
}
