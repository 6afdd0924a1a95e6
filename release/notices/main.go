// Notices writes to stdout the licences of all that is linked into a program, for each of the targets
// that follow its name. It fails if a module has none, so that a new library cannot ship without its own.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: notices PACKAGE OS/ARCH...")
		os.Exit(2)
	}
	modules, err := linked(os.Args[1], os.Args[2:])
	if err == nil {
		err = write(os.Stdout, modules)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

// unlicensed has what is said of each module that is known to publish no licence.
var unlicensed = map[string]string{
	"github.com/nexus-rpc/nexus-proto-annotations v0.1.0": "This module publishes no licence, in its release or in its repository. It holds one generated file, of\n" +
		"protobuf options, and is linked because go.temporal.io/api, whose licence is in this file, imports it.\n",
}

// module is one that is linked, with the folders of its linked packages.
type module struct {
	dir      string
	packages []string
}

// linked returns the modules by name and version. Go's own library is one.
func linked(program string, targets []string) (map[string]*module, error) {
	const format = `{{if .Standard}}Go{{"\t"}}{{context.GOROOT}}{{"\t"}}{{.Dir}}` +
		`{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}{{"\t"}}{{.Module.Dir}}{{"\t"}}{{.Dir}}{{end}}`
	modules := map[string]*module{}
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		list := exec.Command("go", "list", "-deps", "-f", format, program)
		list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
		out, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("listing the packages for %s: %w", target, err)
		}
		for line := range strings.Lines(string(out)) {
			if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(fields) == 3 {
				if modules[fields[0]] == nil {
					modules[fields[0]] = &module{dir: fields[1]}
				}
				modules[fields[0]].packages = append(modules[fields[0]].packages, fields[2])
			}
		}
	}
	return modules, nil
}

var (
	noticeName = regexp.MustCompile(`(?i)^(.*[-_])?(licen[cs]es?|copying|copyright|notices?|patents)([-_.].*)?$`)
	// grant is in the text of every licence that lets a program be passed on.
	grant = regexp.MustCompile(`(?i)permission\s+is\s+hereby\s+granted|redistribution\s+and\s+use|apache\s+license|permission\s+to\s+use|mozilla\s+public|public\s+domain`)
)

// files returns the notices in the folders of a module's packages and in those above them. Code that a module took from elsewhere has its own there.
func (m *module) files() []string {
	dirs, files := map[string]bool{m.dir: true}, []string(nil)
	for _, dir := range m.packages {
		for ; !dirs[dir] && strings.HasPrefix(dir, m.dir); dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if !noticeName.MatchString(e.Name()) || slices.Contains([]string{".go", ".sh", ".yml", ".yaml"}, filepath.Ext(e.Name())) {
				continue
			}
			inner, _ := os.ReadDir(filepath.Join(dir, e.Name())) // as in THIRD_PARTY_LICENSES
			for _, f := range inner {
				if f.Type().IsRegular() {
					files = append(files, filepath.Join(dir, e.Name(), f.Name()))
				}
			}
			if !e.IsDir() {
				files = append(files, filepath.Join(dir, e.Name()))
			}
		}
	}
	return slices.Sorted(slices.Values(files))
}

func write(to io.Writer, modules map[string]*module) error {
	var out bytes.Buffer
	var lacks []error
	out.WriteString("trvs holds code from the projects below. Its own licence is in LICENSE.\n")
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		m, granted := modules[name], false
		for _, file := range m.files() {
			text, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			rel, _ := filepath.Rel(m.dir, file)
			fmt.Fprintf(&out, "\n== %s: %s\n\n%s", name, rel, text)
			granted = granted || filepath.Dir(file) == m.dir && grant.Match(text)
		}
		if note := unlicensed[name]; note != "" {
			fmt.Fprintf(&out, "\n== %s\n\n%s", name, note)
		} else if !granted {
			lacks = append(lacks, fmt.Errorf("%s has no licence that is known to let it be passed on, in %s", name, m.dir))
		}
	}
	if len(lacks) > 0 {
		return errors.Join(lacks...)
	}
	_, err := out.WriteTo(to)
	return err
}
