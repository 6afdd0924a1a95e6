// Package need knows each kind of thing that a task can depend on: its keys, how
// it is sealed and probed, and what a trial is given of it.
//
// A kind is one file that fills in a kind, and one entry in kinds.
package need

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/store"
)

// Refusals.
const (
	// Invalid means that a task is written wrongly. The message names the key.
	Invalid fault.Code = "TASK_INVALID"
	// Failed means that this machine lacks something that a task declares.
	Failed fault.Code = "NEED_FAILED"
)

// Kind names a kind of need.
type Kind string

// kind is all that is particular to a [Kind]. Only keys and probe must be set.
type kind struct {
	// keys are those that its table takes, and env the variable that it has by default.
	keys []string
	env  string
	// checkKeys refuses keys that do not go together, and check a need that could not work. at names its table.
	checkKeys func(at string, k Keys) error
	check     func(at string, n Need) error
	// seal reads into n what the keys name. What cannot be read is unmet, and blocks only this task.
	seal func(ctx context.Context, a Admission, at string, k Keys, n *Need) (unmet, err error)
	// probe tries the need on this machine.
	probe func(ctx context.Context, s *Set, n Need) (Met, error)
	// open makes a trial's own copy, as an agent left it or else fresh.
	open func(ctx context.Context, s *Set, name string, left Left) (instance, error)
	// leavesState says that evidence may hold a [State] of it.
	leavesState bool
}

func kinds() map[Kind]kind {
	return map[Kind]kind{Postgres: postgresKind(), Corpus: corpusKind(), Program: programKind(), Variable: variableKind(), Service: serviceKind()}
}

// Kinds returns the known kinds, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(kinds())) }

// LeavesState reports whether evidence may hold a [State] of such a need.
func (k Kind) LeavesState() bool { return kinds()[k].leavesState }

// Need is something that a task depends on. Its JSON is in the task's id, so a field added later must be left out when it is zero.
type Need struct {
	Kind Kind `json:"kind"`
	// Name is the program's or the variable's.
	Name string `json:"name,omitzero"`
	// Env is the variable in which commands find the need. With none, it is only probed.
	Env string `json:"env,omitzero"`
	// Withheld keeps Env from the agent, and leaves it to tools and tests.
	Withheld bool `json:"withheld,omitzero"`
	// Public says that a variable's value may be saved.
	Public bool `json:"public,omitzero"`

	// Contents are the database's SQL or the corpus's records. They are zero
	// for a corpus that is built, and where they could not be read.
	Contents   digest.Digest `json:"contents,omitzero"`
	Template   string        `json:"template,omitzero"`
	Extensions []string      `json:"extensions,omitempty"`

	Build  []string      `json:"build,omitempty"`
	Files  digest.Digest `json:"files,omitzero"` // a changeset that only Build sees
	Online bool          `json:"online,omitzero"`
	Empty  bool          `json:"empty,omitzero"`
	// Internet narrows Online to a network of the build's own.
	Internet bool `json:"internet,omitzero"`

	Server *Server `json:"service,omitzero"`
}

// Keys is a [needs.NAME] table as it is written.
type Keys struct {
	// Kind is the kind of need, such as "postgres", "corpus", "program", "service" or "variable".
	Kind string `toml:"kind"`
	// Name is the name of the program or the variable.
	Name string `toml:"name"`
	// Env is the variable in which the agent, the tools and the tests find the database's URL, the corpus's path or the variable's value. A
	// database's is DATABASE_URL by default. Another need without one is only probed.
	Env string `toml:"env"`
	// Agent keeps env from the agent if it is false. Tools and tests still get it.
	Agent *bool `toml:"agent"`
	// Secret lets a variable's value be saved if it is false. Otherwise a value of 8 bytes or more is taken out of all evidence.
	Secret *bool `toml:"secret"`
	// Seed is the path of the SQL that fills a database. With neither this nor template, the database is empty.
	Seed string `toml:"seed"`
	// Template names a database on your server to copy, in place of seed.
	Template string `toml:"template"`
	// Extensions lists extensions that need a superuser, such as "vector". They are installed before the seed runs.
	Extensions []string `toml:"extensions"`
	// Path is the path of a corpus: a file with one JSON object on each line.
	Path string `toml:"path"`
	// Build is a command that prints the corpus, in place of path. It runs once in each run, in a sandbox with the subject, the result of
	// setup and the task's variables.
	Build any `toml:"build"`
	// Files is the path of a folder that is laid over the workspace for build alone.
	Files string `toml:"files"`
	// Network lets build reach the network, if it is "internet" or "unrestricted".
	Network string `toml:"network"`
	// Empty says that the corpus is empty by design. The task is then blocked if it holds a record.
	Empty bool `toml:"empty"`
	// Run is the command that starts a service. With an image it takes the place of the image's CMD, and may be left out.
	Run any `toml:"run"`
	// Ready is a command that succeeds once the service is ready. It runs beside the service. The default is an image's HEALTHCHECK.
	Ready any `toml:"ready"`
	// Port is a TCP port on which the service listens once it is ready.
	Port any `toml:"port"`
	// Timeout is the time that a service may take to get ready. The default is "1m".
	Timeout any `toml:"timeout"`
	// Variables are given to the service, the agent, the tools and the tests, such as { REDIS_URL = "redis://127.0.0.1:6379" }.
	Variables map[string]string `toml:"variables"`
	// RunEnv has variables for run and ready alone.
	RunEnv map[string]string `toml:"run_env"`
	// After lists the services that must be ready before this one starts.
	After []string `toml:"after"`
	// Aliases lists more host names for the service, besides its own name.
	Aliases []string `toml:"aliases"`
	// Image is an image for the service alone, named as in [environment]. Without one it runs as the task's other commands do.
	Image string `toml:"image"`
	// Dockerfile is the path of one that builds the service's image, in place of image. Its folder is the context.
	Dockerfile string `toml:"dockerfile"`
	// Entrypoint overrides that image's ENTRYPOINT. An empty list clears it.
	Entrypoint *[]string `toml:"entrypoint"`
	// User overrides that image's user.
	User string `toml:"user"`
	// Workdir overrides that image's working folder.
	Workdir string `toml:"workdir"`
}

// Paths returns the task's files and folders that the keys name, some of them empty.
func (k Keys) Paths() []string { return []string{k.Seed, k.Path, k.Files} }

// Need converts the keys of a known kind that name no file, given their build as an argv. It refuses a key that the kind would ignore.
func (k Keys) Need(at string, build []string, online bool) (Need, error) {
	kind := kinds()[Kind(k.Kind)]
	n := Need{
		Kind: Kind(k.Kind), Name: k.Name, Env: cmp.Or(k.Env, kind.env), Withheld: k.Agent != nil && !*k.Agent, Public: k.Secret != nil && !*k.Secret,
		Template: k.Template, Extensions: xslices.Distinct(k.Extensions), Build: build, Online: online, Empty: k.Empty,
	}
	for field, v := range reflect.ValueOf(k).Fields() {
		if key := field.Tag.Get("toml"); key != "kind" && !v.IsZero() && !slices.Contains(kind.keys, key) {
			return n, fault.New(Invalid, "[%s] has %s, which a %s does not take", at, key, k.Kind).Then("its keys are: %s", strings.Join(kind.keys, ", "))
		}
	}
	if kind.checkKeys == nil {
		return n, nil
	}
	return n, kind.checkKeys(at, k)
}

var variableName = text.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

const freeVariables = "use letters, digits and _, and none of PATH, HOME and TRVS_…"

func isFreeVariable(name string) bool {
	return variableName().MatchString(name) && !strings.HasPrefix(name, "TRVS_") && name != "PATH" && name != "HOME"
}

// Check refuses needs that could not work, each alone or together.
func Check(needs map[string]Need) error {
	users := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		n, at := needs[name], "needs."+name
		if check := kinds()[n.Kind].check; check != nil {
			if err := check(at, n); err != nil {
				return err
			}
		}
		switch {
		case n.Env == "":
		case !isFreeVariable(n.Env):
			return fault.New(Invalid, "%s.env cannot be %q", at, n.Env).Then(freeVariables)
		case users[n.Env] != "":
			return fault.New(Invalid, "the needs %s and %s both use the variable %s", users[n.Env], name, n.Env).Then("give each its own env")
		}
		users[n.Env] = name
	}
	return checkServices(needs)
}

// Admission reads the files of a task that is being admitted. key names the key that gave the path, for errors.
type Admission struct {
	Store store.Writer
	// Text reads a text file, and Folder seals a folder as a changeset.
	Text      func(key, path string, limit int64) (string, error)
	Folder    func(ctx context.Context, key, path string) (digest.Digest, error)
	Templates *Templates
	// Image pins an image, and returns its id.
	Image func(ctx context.Context, name string) (digest.Digest, error)
}

// Seal reads each need's contents into the store. One that cannot be read blocks
// its own task and no other, so that is returned by the need's name.
func (a Admission) Seal(ctx context.Context, keys map[string]Keys, needs map[string]Need) (unmet map[string]error, err error) {
	unmet = map[string]error{}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		n := needs[name]
		if seal := kinds()[n.Kind].seal; seal != nil {
			if unmet[name], err = seal(ctx, a, "needs."+name, keys[name], &n); err != nil {
				return nil, err
			}
		}
		needs[name] = n
	}
	return unmet, ctx.Err()
}
