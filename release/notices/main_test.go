package main

import (
	"io"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestEveryLinkedModuleHasItsNotice(t *testing.T) {
	testenv.Slow(t)
	modules, err := linked("../../cmd/trvs", []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"})
	var out strings.Builder
	if err == nil {
		err = write(&out, modules)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name := range modules {
		if !strings.Contains(out.String(), "\n== "+name) {
			t.Errorf("the notices lack %s", name)
		}
	}
	for name := range unlicensed {
		if modules[name] == nil {
			t.Errorf("%s is no longer linked: see whether its successor has a licence", name)
		}
	}
	// Go's own, one that is not called LICENSE, a nested one, and one in a folder of licences.
	for _, want := range []string{"== Go: LICENSE\n", ": COPYING\n", ": zstd/internal/xxhash/LICENSE.txt\n", ": THIRD_PARTY_LICENSES/Cephes-LICENSE\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
}

func TestAModuleWithoutALicenceIsRefused(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"none":            {"a.go": "package a"},
		"no grant":        {"LICENSE": "All rights reserved."},
		"only for a part": {"part/LICENSE": "Permission is hereby granted"},
	} {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, files)
		if err := write(io.Discard, map[string]*module{"example.com/a v1": {dir, []string{dir + "/part"}}}); err == nil {
			t.Errorf("%s: the module was accepted", name)
		}
	}
}
