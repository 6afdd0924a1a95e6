package harbor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
)

// This file reads a Compose file. Of compose-go it uses only the variables: its loader compiles schemas in init, which
// every start of the sandbox would wait for, and opens whatever files of this machine a stranger's file names.

const maxCompose = 1 << 20

type composition struct {
	Services map[string]*service       `yaml:"services"`
	Networks map[string]map[string]any `yaml:"networks"`
	Volumes  map[string]map[string]any `yaml:"volumes"`
	Rest     map[string]any            `yaml:",inline"`
}

type service struct {
	Image       string         `yaml:"image"`
	Build       *serviceBuild  `yaml:"build"`
	Command     *words         `yaml:"command"`
	Entrypoint  *words         `yaml:"entrypoint"`
	Environment assignments    `yaml:"environment"`
	User        string         `yaml:"user"`
	Workdir     string         `yaml:"working_dir"`
	Health      *serviceHealth `yaml:"healthcheck"`
	DependsOn   named[struct {
		Condition string `yaml:"condition"`
	}] `yaml:"depends_on"`
	Networks named[struct {
		Aliases []string       `yaml:"aliases"`
		Rest    map[string]any `yaml:",inline"`
	}] `yaml:"networks"`
	Hostname  string         `yaml:"hostname"`
	Container string         `yaml:"container_name"`
	Expose    []string       `yaml:"expose"`
	Ports     []port         `yaml:"ports"`
	Volumes   []volume       `yaml:"volumes"`
	Rest      map[string]any `yaml:",inline"`
}

type serviceBuild struct {
	Context    string         `yaml:"context"`
	Dockerfile string         `yaml:"dockerfile"`
	Rest       map[string]any `yaml:",inline"`
}

func (b *serviceBuild) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		return n.Decode(&b.Context)
	}
	type plain serviceBuild
	return n.Decode((*plain)(b))
}

type serviceHealth struct {
	Test        yaml.Node     `yaml:"test"`
	Disable     bool          `yaml:"disable"`
	Interval    time.Duration `yaml:"interval"`
	Timeout     time.Duration `yaml:"timeout"`
	StartPeriod time.Duration `yaml:"start_period"`
	Retries     string        `yaml:"retries"` // it may be in quotes, or come of a variable
}

// words are a list, or a string that is split as a shell would.
type words []string

func (w *words) UnmarshalYAML(n *yaml.Node) (err error) {
	if n.Kind == yaml.ScalarNode {
		*w, err = shellwords.Parse(n.Value)
		return err
	}
	return n.Decode((*[]string)(w))
}

// assignments are a table, or a list of NAME=VALUE. A name alone would be this machine's variable, and stays unset.
type assignments map[string]string

func (a *assignments) UnmarshalYAML(n *yaml.Node) error {
	var list []string
	var table map[string]*string
	into := any(&table)
	if n.Kind == yaml.SequenceNode {
		into = &list
	}
	*a = assignments{}
	err := n.Decode(into)
	for name, value := range table {
		if value != nil {
			(*a)[name] = *value
		}
	}
	for _, entry := range list {
		if name, value, ok := strings.Cut(entry, "="); ok {
			(*a)[name] = value
		}
	}
	return err
}

// named is a table, or a list of its names.
type named[T any] map[string]T

func (m *named[T]) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode {
		return n.Decode((*map[string]T)(m))
	}
	var names []string
	err := n.Decode(&names)
	*m = named[T]{}
	for _, name := range names {
		(*m)[name] = *new(T)
	}
	return err
}

// port is the container's side of an entry of ports, such as "80" or "53/udp".
type port string

func (p *port) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*p = port(n.Value[strings.LastIndex(n.Value, ":")+1:])
		return nil
	}
	var long struct{ Target, Protocol string }
	err := n.Decode(&long)
	*p = port(strings.TrimSuffix(long.Target+"/"+long.Protocol, "/"))
	return err
}

type volume struct{ Source, Target string }

func (v *volume) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode {
		type plain volume
		return n.Decode((*plain)(v))
	}
	if parts := strings.Split(n.Value, ":"); len(parts) > 1 {
		v.Source, v.Target = parts[0], parts[1]
	} else {
		v.Target = parts[0]
	}
	return nil
}

// readComposition reads the file name, which holds written. Only the given variables are set.
func readComposition(name, written string, variables map[string]string) (*composition, error) {
	var root yaml.Node
	c := new(composition)
	err := yaml.Unmarshal([]byte(written), &root)
	if err == nil {
		err = interpolate(&root, variables)
	}
	// Decoding all of it at once is what holds aliases to the library's limit.
	if err == nil {
		err = root.Decode(new(any))
	}
	if err == nil {
		err = root.Decode(c)
	}
	if err == nil && slices.Contains(slices.Collect(maps.Values(c.Services)), nil) {
		err = errors.New("a service has no keys")
	}
	if err != nil {
		return nil, convert.Refuse("its %s cannot be used: %.300s", name, strings.Join(strings.Fields(err.Error()), " ")).Then("edit that file")
	}
	return c, nil
}

var withoutDefault = text.Regexp(`\$\$|\$([A-Za-z_]\w*)|\$\{(\w+)\}`)

func interpolate(n *yaml.Node, variables map[string]string) (err error) {
	for _, child := range n.Content {
		if err := interpolate(child, variables); err != nil {
			return err
		}
	}
	if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, "$") {
		return nil
	}
	for _, m := range withoutDefault().FindAllStringSubmatch(n.Value, -1) {
		if _, set := variables[m[1]+m[2]]; !set && m[0] != "$$" {
			return fmt.Errorf("it needs the variable %s of the machine, which is never handed to a task", m[1]+m[2])
		}
	}
	n.Value, err = template.Substitute(n.Value, func(name string) (string, bool) {
		value, set := variables[name]
		return value, set
	})
	return err
}
