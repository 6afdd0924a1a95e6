package container

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/disk"
)

// BadDevContainer means that a repository's devcontainer.json cannot be read, or leads out of the repository.
const BadDevContainer fault.Code = "DEVCONTAINER_INVALID"

// Base is where an image starts: one with a name, or a Dockerfile.
type Base struct {
	Image      string            `json:"image,omitzero"`
	Dockerfile string            `json:"dockerfile,omitzero"`
	Context    string            `json:"context,omitzero"`
	Target     string            `json:"target,omitzero"`
	Args       map[string]string `json:"args,omitempty"`
}

// IsZero reports whether no base was chosen.
func (b Base) IsZero() bool { return b.Image == "" && b.Dockerfile == "" }

// DevContainer returns the base that a repository's dev container has; see containers.dev/implementors/json_reference.
// It is zero if there is none, or only a Compose file. Features, mounts and commands are for an editor, and are not read.
func DevContainer(repo string) (Base, error) {
	nested, _ := os.ReadDir(filepath.Join(repo, ".devcontainer"))
	names := []string{".devcontainer/devcontainer.json", ".devcontainer.json"}
	for _, e := range nested {
		names = append(names, ".devcontainer/"+e.Name()+"/devcontainer.json")
	}
	for _, name := range names {
		if file := filepath.Join(repo, name); disk.Has(file) {
			b, err := readDevContainer(file, disk.Real(repo))
			if err != nil {
				return Base{}, fault.New(BadDevContainer, "%s: %w", file, err).Then("correct it, or name an image with --container=IMAGE")
			}
			return b, nil
		}
	}
	return Base{}, nil
}

func readDevContainer(file, repo string) (Base, error) {
	data, err := disk.ReadFile(file, 1<<20)
	if err != nil {
		return Base{}, err
	}
	b, err := parseDevContainer(data)
	if err != nil || b.Dockerfile == "" {
		return b, err
	}
	for _, path := range []*string{&b.Dockerfile, &b.Context} {
		if *path = strings.ReplaceAll(*path, "${localWorkspaceFolder}", repo); !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(file), *path)
		}
		*path = disk.Real(*path)
		if _, inside := disk.Within(repo, *path); !inside {
			return Base{}, errors.New("its build names " + *path + ", which is outside the repository")
		}
	}
	return b, nil
}

var (
	stringOrComment = text.Regexp(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)
	stringOrComma   = text.Regexp(`"(?:[^"\\]|\\.)*"|,\s*[\]}]`)
	localVariable   = text.Regexp(`\$\{(?:localEnv|env):[^:}]*(?::([^}]*))?\}`)
)

// parseDevContainer reads JSON with comments and trailing commas. A variable of this machine has its default, since it may hold a key.
func parseDevContainer(data []byte) (Base, error) {
	source, err := text.Decode(data)
	if err != nil {
		return Base{}, err
	}
	source = stringOrComment().ReplaceAllStringFunc(source, func(s string) string {
		if s[0] == '"' {
			return localVariable().ReplaceAllString(s, "$1")
		}
		return " "
	})
	source = stringOrComma().ReplaceAllStringFunc(source, func(s string) string { return strings.TrimPrefix(s, ",") })
	var doc struct {
		Image string `json:"image"`
		Build Base   `json:"build"`
		// These are the older spellings.
		Dockerfile string `json:"dockerFile"`
		Context    string `json:"context"`
	}
	if err := json.Unmarshal([]byte(source), &doc, jsontext.AllowDuplicateNames(true)); err != nil {
		return Base{}, err
	}
	b := doc.Build
	if b.Image, b.Dockerfile, b.Context = "", cmp.Or(b.Dockerfile, doc.Dockerfile), cmp.Or(b.Context, doc.Context, "."); b.Dockerfile == "" {
		return Base{Image: doc.Image}, nil
	}
	return b, nil
}
