package environment

import (
	"cmp"
	"embed"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/exchange/bundle"
)

//go:embed templates
var templateFiles embed.FS

// Template is a source to start from.
type Template struct {
	Name, Substrate, Summary string

	folders []string // laid over each other
}

// Templates lists the templates by name.
func Templates() []Template {
	return []Template{
		{"evidence-residency", bundle.Repository, "cite a spec and patch a file, keeping the tests green and a world unchanged", []string{"residency", "evidence-residency"}},
		{"golden-spinner", worldSubstrate, "a WRL world alone, with no tasks", []string{"golden-spinner"}},
		{"residency-repair", bundle.Repository, "repair a defect: one test fails until it is fixed, another must keep passing", []string{"residency", "residency-repair"}},
	}
}

// DemoWorld returns the source of the golden-spinner world.
func DemoWorld() string {
	source, _ := templateFiles.ReadFile("templates/golden-spinner/world.wrl") // it is embedded
	return string(source)
}

// Written tells of a source that [Init] wrote.
type Written struct {
	Template  string   `json:"template"`
	Substrate string   `json:"substrate_profile"`
	Directory string   `json:"directory"`
	Files     []string `json:"files"`
	Identity  string   `json:"identity"`
}

// Init writes the named template into dir, which must be new or empty.
func Init(name, dir string) (*Written, error) {
	var names []string
	for _, t := range Templates() {
		if names = append(names, t.Name); t.Name == name {
			return t.write(dir)
		}
	}
	return nil, fault.New(templateUnknown, "there is no template %q", name).Then("use --template with one of: %s", strings.Join(names, ", "))
}

func (t Template) write(dir string) (*Written, error) {
	absolute, err := filepath.Abs(dir)
	if err = cmp.Or(err, checkDestination(dir)); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, folder := range t.folders {
		top := "templates/" + folder
		err := fs.WalkDir(templateFiles, top, func(path string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				files[path[len(top)+1:]], err = templateFiles.ReadFile(path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return &Written{t.Name, t.Substrate, absolute, slices.Sorted(maps.Keys(files)), "unresolved"}, publish(dir, func(temp string) (err error) {
		for name, data := range files {
			err = cmp.Or(err, bundle.Put(temp, name, 0o644, data))
		}
		return err
	})
}
