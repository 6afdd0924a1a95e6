package image

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
)

// MaxDockerfile bounds a Dockerfile, in bytes.
const MaxDockerfile = 1 << 20

const maxStages = 100

// Dockerfile is one that [Store.Build] can follow.
type Dockerfile struct {
	// From names the image that the result is built on, or "" if that is scratch.
	From string
	// Others name the images that it needs besides, for its stages and to copy from.
	Others []string

	escape rune
	global []string // the ARGs before FROM
	stages []*stage
}

// stage is a FROM and what follows it.
type stage struct {
	name  string
	base  origin
	steps []*parser.Node
	from  map[string]origin // by the word that a step names it with
	used  bool              // by the last stage, directly or not
}

// origin is an earlier stage, an image, or neither, which is scratch.
type origin struct {
	stage *stage
	image string
}

// instructions maps those that are followed to the flags that they may have. The last four have no effect.
func instructions() map[string][]string {
	return map[string][]string{
		"FROM": {"--platform"}, "RUN": {"--mount", "--network"},
		"COPY": {"--from", "--chown", "--chmod", "--link"}, "ADD": {"--chown", "--chmod", "--link"},
		"ENV": nil, "ARG": nil, "WORKDIR": nil, "USER": nil, "SHELL": nil, "VOLUME": nil, "ENTRYPOINT": nil, "CMD": nil,
		"HEALTHCHECK": {"--interval", "--timeout", "--start-period", "--start-interval", "--retries"},
		"EXPOSE":      nil, "LABEL": nil, "MAINTAINER": nil, "STOPSIGNAL": nil,
	}
}

func unsupported(n *parser.Node, what string) error {
	return fault.New(Unsupported, "line %d of the Dockerfile has %s, which trvs does not build", n.StartLine, what).
		Then("build the image with Docker, and name the result in place of the Dockerfile")
}

func malformed(n *parser.Node, format string, args ...any) error {
	return fault.New(Unsupported, "line %d of the Dockerfile: "+format, append([]any{n.StartLine}, args...)...).Then("correct that line")
}

// ParseDockerfile reads a Dockerfile, and refuses by name what cannot be built.
func ParseDockerfile(text string) (*Dockerfile, error) {
	parsed, err := parser.Parse(strings.NewReader(text))
	if err != nil {
		return nil, fault.New(Unsupported, "the Dockerfile is malformed: %w", err).Then("correct it")
	}
	d := &Dockerfile{escape: parsed.EscapeToken}
	for _, n := range parsed.AST.Children {
		if err := d.add(n); err != nil {
			return nil, err
		}
	}
	if len(d.stages) == 0 || len(d.stages) > maxStages {
		return nil, fault.New(Unsupported, "the Dockerfile needs a FROM, and may have %d", maxStages).Then("correct it")
	}
	base, steps := origin{stage: d.stages[len(d.stages)-1]}, 0
	for d.use(base); base.stage != nil; base = base.stage.base {
		steps += len(base.stage.steps)
	}
	if steps > MaxLayers {
		return nil, tooManySteps()
	}
	d.From = base.image
	d.Others = slices.DeleteFunc(xslices.Distinct(d.Others), func(name string) bool { return name == "" || name == d.From })
	return d, nil
}

func tooManySteps() error {
	return fault.New(Unsupported, "the Dockerfile has more than %d steps for one image", MaxLayers).Then("join some of them")
}

// use notes what a stage needs. As with BuildKit, no other stage is built.
func (d *Dockerfile) use(o origin) {
	if o.stage == nil {
		d.Others = append(d.Others, o.image)
	} else if !o.stage.used {
		o.stage.used = true
		d.use(o.stage.base)
		for _, from := range o.stage.from {
			d.use(from)
		}
	}
}

func (d *Dockerfile) add(n *parser.Node) (err error) {
	n.Value = strings.ToUpper(n.Value)
	allowed, known := instructions()[n.Value]
	if !known {
		return unsupported(n, n.Value)
	}
	for _, flag := range n.Flags {
		if name, _, _ := strings.Cut(flag, "="); !slices.Contains(allowed, name) {
			return unsupported(n, n.Value+" "+name)
		}
	}
	switch args := arguments(n); {
	case len(args) == 0 && n.Value != "CMD" && n.Value != "ENTRYPOINT" || len(args) < 2 && copies(n):
		return malformed(n, "%s needs more arguments", n.Value)
	case n.Value == "FROM":
		return d.addStage(n, args)
	case len(d.stages) == 0 && n.Value == "ARG":
		d.global, err = d.declare(n, d.global, nil)
		return err
	case len(d.stages) == 0:
		return malformed(n, "%s comes before FROM", n.Value)
	}
	return d.addStep(n)
}

func copies(n *parser.Node) bool { return n.Value == "COPY" || n.Value == "ADD" }

func (d *Dockerfile) addStage(n *parser.Node, args []string) error {
	s := &stage{from: map[string]origin{}}
	if len(args) == 3 && strings.EqualFold(args[1], "AS") {
		s.name = strings.ToLower(args[2])
	} else if len(args) != 1 {
		return malformed(n, "FROM takes an image, and then at most AS and a name")
	}
	name, err := d.expand(n, args[0], slices.Concat(platformArgs(), d.global))
	if err != nil {
		return err
	}
	s.base, err = findOrigin(n, name, d.stages)
	d.stages = append(d.stages, s)
	return err
}

func findOrigin(n *parser.Node, name string, earlier []*stage) (origin, error) {
	for i, s := range slices.Backward(earlier) {
		if s.name != "" && s.name == strings.ToLower(name) || n.Value != "FROM" && name == strconv.Itoa(i) {
			return origin{stage: s}, nil
		}
	}
	if _, err := strconv.Atoi(name); err == nil {
		return origin{}, malformed(n, "no stage %s comes before it", name)
	} else if IsPath(name) {
		return origin{}, unsupported(n, n.Value+" "+name)
	} else if name == "scratch" {
		return origin{}, nil
	}
	return origin{image: name}, CheckName(name)
}

func (d *Dockerfile) addStep(n *parser.Node) (err error) {
	s, from := d.stages[len(d.stages)-1], []string{flag(n, "--from")}
	if s.steps = append(s.steps, n); len(s.steps) > MaxLayers {
		return tooManySteps()
	}
	switch args := arguments(n); n.Value {
	case "ADD":
		if slices.ContainsFunc(args[:len(args)-1], isRemote) {
			return remoteAdd(n)
		}
	case "HEALTHCHECK":
		_, err = healthOf(n)
	case "RUN":
		var mounts []mount
		mounts, err = mountsOf(n)
		from = xslices.Map(mounts, func(m mount) string { return m.from })
	}
	for _, name := range from {
		if name != "" && err == nil {
			s.from[name], err = findOrigin(n, name, d.stages[:len(d.stages)-1])
		}
	}
	return err
}

// Sources returns, as they are written, the patterns of the files that it reads from its folder.
func (d *Dockerfile) Sources() (patterns []string) {
	for _, s := range d.stages {
		for _, n := range s.steps {
			if args := arguments(n); s.used && copies(n) && flag(n, "--from") == "" {
				patterns = append(patterns, args[:len(args)-1]...)
			}
			mounts, _ := mountsOf(n) // addStep has checked them
			for _, m := range mounts {
				if s.used && m.bind && m.from == "" {
					patterns = append(patterns, m.source)
				}
			}
		}
	}
	return patterns
}

// Starts reports whether its own lines give the image an entrypoint or a health check.
func (d *Dockerfile) Starts() bool {
	settled := map[string]bool{}
	for s := d.stages[len(d.stages)-1]; s != nil; s = s.base.stage {
		for _, n := range slices.Backward(s.steps) {
			if args := program(arguments(n)); (n.Value == "ENTRYPOINT" || n.Value == "HEALTHCHECK") && !settled[n.Value] {
				if settled[n.Value] = true; len(args) > 0 && !strings.EqualFold(args[0], "NONE") {
					return true
				}
			}
		}
	}
	return false
}

func arguments(n *parser.Node) (args []string) {
	for n = n.Next; n != nil; n = n.Next {
		args = append(args, n.Value)
	}
	return args
}

// flag returns the value of one of an instruction's flags, or "".
func flag(n *parser.Node, name string) string { return Getenv(n.Flags, name) }

func (d *Dockerfile) expand(n *parser.Node, word string, env []string) (string, error) {
	word, _, err := shell.NewLex(d.escape).ProcessWord(word, shell.EnvsFromSlice(env))
	if err != nil {
		return "", malformed(n, "%w", err)
	}
	return word, nil
}

// declare returns args with those of an ARG instruction. One with no value takes it from before FROM.
func (d *Dockerfile) declare(n *parser.Node, args, env []string) ([]string, error) {
	for _, arg := range arguments(n) {
		name, value, given := strings.Cut(arg, "=")
		value, err := d.expand(n, value, slices.Concat(args, env))
		if err != nil {
			return nil, err
		}
		if !given {
			value = Getenv(slices.Concat(platformArgs(), d.global, args), name)
		}
		if given || value != "" {
			args = append(args, name+"="+value)
		}
	}
	return args, nil
}

func platformArgs() (args []string) {
	for _, side := range []string{"TARGET", "BUILD"} {
		args = append(args, side+"OS=linux", side+"ARCH="+platform().Architecture, side+"PLATFORM="+platform().String())
	}
	return args
}

// Ignoring returns what tells the files that a .dockerignore leaves out.
func Ignoring(dockerignore []byte) (func(path string) bool, error) {
	patterns, err := ignorefile.ReadAll(bytes.NewReader(dockerignore))
	var matcher *patternmatcher.PatternMatcher
	if err == nil {
		matcher, err = patternmatcher.New(patterns)
	}
	if err != nil {
		return nil, fault.New(Unsupported, ".dockerignore is malformed: %w", err).Then("correct it")
	}
	return func(path string) bool {
		ignored, _ := matcher.MatchesOrParentMatches(path) // New has checked the patterns
		return ignored
	}, nil
}
