package packet

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/study/battery"
)

// The file that configures a tree's packet, and its version.
const (
	ConfigFile = "packet.toml"
	Version    = "trvs.packet.v1"
)

// Refusals.
const (
	// Missing means that a packet, its settings or its engine's folder is missing.
	Missing fault.Code = "PACKET_MISSING"
	// Invalid means that a packet's settings, or the flags, are written wrongly.
	Invalid fault.Code = "PACKET_INVALID"
	// UndeclaredExecutable means that a file is executable, and packet.toml does not declare it.
	UndeclaredExecutable fault.Code = "PACKET_UNDECLARED_EXECUTABLE"
)

// Config is packet.toml. Its lists hold globs from the top of the tree.
type Config struct {
	// Version is "trvs.packet.v1". It is the only key that building needs.
	Version string `toml:"version"`
	// Executables are the files that get the mode 0755. All others get 0644.
	Executables []string `toml:"executables"`
	// Exclude adds to what is always left out. An entry with no slash is a name at any depth.
	Exclude []string `toml:"exclude"`
	// Keep holds exceptions to what is left out.
	Keep []string `toml:"keep"`
	// Required lists files that the packet must hold.
	Required []string `toml:"required"`
	Tests    struct {
		// Run is a shell command that runs tests.
		Run string `toml:"run"`
		// Files are test files that run by themselves.
		Files []string `toml:"files"`
		// Format is a format of trvs battery.
		Format testreport.Format `toml:"format"`
		// Report names files to read in place of the output.
		Report string `toml:"report"`
		// Timeout is the time that each command may take. The default is "30m".
		Timeout string `toml:"timeout"`
		// Sources are the test files that run covers. They and files count towards min_files.
		Sources []string `toml:"sources"`
		// MinFiles is the least number of test files.
		MinFiles int `toml:"min_files"`
	} `toml:"tests"`
	// Engine is what some tests need and skip without.
	Engine struct {
		// Name is what to call the optional engine, which some tests need and skip without.
		Name string `toml:"name"`
		// Variable names the variable that holds the path of its folder.
		Variable string `toml:"variable"`
	} `toml:"engine"`

	timeout time.Duration
}

// ReadConfig reads a packet.toml.
func ReadConfig(file string) (*Config, error) {
	data, err := disk.ReadFile(file, tomlfile.MaxBytes)
	if err != nil {
		return nil, fault.New(Missing, "cannot read the packet's settings: %w", err).
			Then(`write a %s with version = %q and tests.run = "…"`, ConfigFile, Version)
	}
	return parseConfig(file, data)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func parseConfig(name string, data []byte) (*Config, error) {
	c := new(Config)
	if err := tomlfile.DecodeVersion(name, data, Version, c); err != nil {
		return nil, err
	}
	for _, list := range [][]string{c.Executables, c.Exclude, c.Keep, c.Required, c.Tests.Files, c.Tests.Sources} {
		for i, glob := range list {
			if list[i] = path.Clean(glob); !tree.ValidPath(list[i]) || !doublestar.ValidatePattern(list[i]) {
				return nil, fault.New(Invalid, "%s: %q is not a path or a glob inside the tree", name, glob).Then("write it from the top folder, with no ..")
			}
		}
	}
	if c.Tests.Timeout != "" {
		if c.timeout, _ = time.ParseDuration(c.Tests.Timeout); c.timeout <= 0 {
			return nil, fault.New(Invalid, "%s: tests.timeout cannot be %q", name, c.Tests.Timeout).Then(`write a time with its unit, such as "45m"`)
		}
	}
	if c.Engine.Name+c.Engine.Variable != "" && !variableName.MatchString(c.Engine.Variable) {
		return nil, fault.New(Invalid, "%s: engine.variable cannot be %q", name, c.Engine.Variable).Then("name the variable in which the tests look for the engine's folder")
	}
	return c, battery.CheckFormat(c.Tests.Format)
}

// Battery returns the tests of the tree in dir.
func (c *Config) Battery(dir string, env []string) (battery.Battery, error) {
	b := battery.Battery{Dir: dir, Env: env, Format: c.Tests.Format, Report: c.Tests.Report, Timeout: c.timeout}
	if c.Tests.Run != "" {
		b.Commands = append(b.Commands, battery.Shell(c.Tests.Run))
	}
	files, err := battery.Files(dir, c.Tests.Files)
	if b.Commands = append(b.Commands, files...); err == nil && len(b.Commands) == 0 {
		err = fault.New(Invalid, "%s names no test", ConfigFile).Then("add run or files under [tests]")
	}
	return b, err
}

// matches reports whether a glob matches the path, or a folder above it.
func matches(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return glob == file || doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

var (
	excludedFolders = strings.Fields("dist legacy old_scrap node_modules venv .venv __pycache__ .pytest_cache .mypy_cache .ruff_cache")
	excludedEndings = strings.Fields(".zip .pyc .pyo .so .egg-info")
)

// excludes judges one file or folder, whatever becomes of the folders above it.
func (c *Config) excludes(file string, isDir bool) bool {
	name := path.Base(file)
	if name == ".git" || file == ManifestFile {
		return true
	}
	out := isDir && slices.Contains(excludedFolders, name) || name == ".DS_Store" || slices.Contains(excludedEndings, path.Ext(name)) ||
		slices.ContainsFunc(c.Exclude, func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob, name)
		})
	return out && !slices.ContainsFunc(c.Keep, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
}
