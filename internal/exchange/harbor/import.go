package harbor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/suite"
)

// logFolders is a setup that export can drop, since Harbor makes these folders itself.
const logFolders = "mkdir -p /logs/agent /logs/artifacts /logs/verifier"

// Options change how tasks are imported.
type Options struct {
	// Build prefers a task's Dockerfile to its docker_image.
	Build bool
	// Offline takes the network from the tests, and all but the model from the agent.
	Offline bool
}

// Import writes a task into the suite for each Harbor task at or below dir. It reads no image.
func Import(ctx context.Context, dir, suiteDir string, o Options) (*convert.Result, error) {
	top := disk.Real(dir)
	found, err := find(top, disk.Real(suiteDir))
	if err == nil && len(found) == 0 {
		err = errors.New("no folder there has a " + configFile)
	}
	if err != nil {
		return nil, fault.New(convert.Unreadable, "cannot read Harbor tasks from %s: %w", dir, err).Then("name a task's folder, or one that holds tasks")
	}
	uses := map[string]int{}
	for _, from := range found {
		uses[filepath.Base(from)]++
	}
	result := new(convert.Result)
	for _, from := range found {
		name := filepath.Base(from)
		if rel, _ := disk.Within(top, from); uses[name] > 1 {
			name = strings.ReplaceAll(rel, "/", "--")
		}
		err := result.Add(ctx, filepath.Join(suiteDir, suite.TasksDir), name, func(to stack.Stack) error {
			return importTask(ctx, stack.Stack{from}, to, o)
		})
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func find(top, output string) (dirs []string, err error) {
	err = filepath.WalkDir(top, func(dir string, e fs.DirEntry, err error) error {
		if err != nil || !e.IsDir() {
			return err
		}
		if dir != top && (strings.HasPrefix(e.Name(), ".") || dir == output) || dir == filepath.Join(output, suite.TasksDir) {
			return fs.SkipDir
		}
		if _, missing := os.Lstat(filepath.Join(dir, configFile)); missing == nil {
			dirs = append(dirs, dir)
			return fs.SkipDir
		}
		return nil
	})
	return dirs, err
}

// readText follows no link, which in a stranger's task could lead to any file of the machine.
func readText(from stack.Stack, name string, limit int64) (string, error) {
	data, err := from.ReadFile(name, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return "", convert.Refuse("it has no %s that is a regular file", name)
	}
	var decoded string
	if err == nil {
		decoded, err = text.Decode(data)
	}
	if err == nil && text.Blank(decoded) && name != configFile { // each of its keys has a default
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", convert.Refuse("its %s cannot be read: %w", name, err)
	}
	return decoded, nil
}

func has(from stack.Stack, name string) bool {
	n, err := from.Lookup(name)
	return err == nil && n.Info != nil
}

func readConfig(from stack.Stack) (*config, error) {
	written, err := readText(from, configFile, tomlfile.MaxBytes)
	if err != nil {
		return nil, err
	}
	if strings.Contains(written, task.Version) && !has(from, instructionFile) {
		return nil, convert.Refuse("it is a task of trvs already")
	}
	c := new(config)
	if err := tomlfile.Decode(configFile, []byte(written), c); err != nil {
		return nil, err
	}
	names := c.unsupported()
	if c.isSeparate() && composeFile(from, task.TestsDir) != "" {
		names = append(names, "Docker Compose for its verifier")
	}
	if has(from, "setup_files") {
		names = append(names, "setup_files")
	}
	if len(names) > 0 {
		return nil, convert.Refuse("it needs %s", strings.Join(names, " and ")).Then("run it with Harbor")
	}
	return c, nil
}

func importTask(ctx context.Context, from, to stack.Stack, o Options) error {
	c, err := readConfig(from)
	if err != nil {
		return err
	}
	instructions, err := readText(from, instructionFile, task.MaxInstructions)
	if err != nil {
		return err
	}
	v := new(values)
	f := c.taskFile(v, o)
	compose := composeFile(from, environmentDir)
	if compose != "" {
		if err := addCompose(ctx, from, to, compose, f); err != nil {
			return err
		}
	}
	folders := []string{task.TestsDir}
	switch e := &f.Environment; {
	case e.Image == "" || o.Build && has(from, dockerfile):
		folders, err = append(folders, environmentDir), useDockerfile(from, dockerfile, e)
	case has(from, dockerfile) || compose != "":
		err = checkImage(e.Image)
	default:
		err = cmp.Or(checkImage(e.Image), addUploads(ctx, from, to, e))
	}
	if err != nil {
		return err
	}
	if has(from, solveScript) {
		folders = append(folders, task.SolutionDir)
	}
	for _, name := range folders {
		if err := copyFolder(ctx, from, name, to, name); err != nil {
			return err
		}
	}
	if c.isSeparate() {
		err = c.addVerifier(v, to, f, o)
	} else {
		f.Tests.Script, err = script(to, testScript, v.variables(c.Verifier.Env))
	}
	if err == nil && has(from, solveScript) {
		f.Solution, err = script(to, solveScript, v.variables(c.Solution.Env))
	}
	if err := errors.Join(err, v.err); err != nil {
		return err
	}
	for _, e := range []*convert.Environment{&f.Environment, f.Tests.Environment} {
		if e != nil && e.Dockerfile == "" {
			e.BuildTimeout = ""
		}
	}
	written, err := f.Text("Imported from Harbor.")
	if err != nil {
		return err
	}
	return convert.WriteTask(to, map[string]string{task.FileName: written, convert.InstructionsFile: withoutCanary(instructions)})
}

// withoutCanary drops the leading comments that mark a benchmark's text, which Harbor shows to no agent.
func withoutCanary(instructions string) string {
	return regexp.MustCompile(`(?i)^([ \t]*(<!--.*canary.*-->|#.*canary.*)[ \t\r]*\n)+([ \t\r]*\n)*`).ReplaceAllString(instructions, "")
}

// addUploads gives a prebuilt image the files of environment/, which Harbor copies into its working folder.
func addUploads(ctx context.Context, from, to stack.Stack, e *convert.Environment) error {
	uploads, err := from.Child(environmentDir)
	if err != nil {
		return err
	}
	if names, err := uploads.Dir.Names(); err != nil || len(names) == 0 {
		return err
	}
	if err := copyFolder(ctx, from, environmentDir, to, environmentDir+"/files"); err != nil {
		return err
	}
	steps := "FROM " + e.Image + "\nWORKDIR " + text.Shell(cmp.Or(e.Workdir, ".")) + "\nCOPY files/ ./\n"
	if err := to.WriteFile(dockerfile, []byte(steps)); err != nil {
		return err
	}
	return useDockerfile(to, dockerfile, e)
}

func checkImage(name string) error {
	if image.IsPath(name) {
		return convert.Refuse("its image %s is a path", name)
	}
	return image.CheckName(name)
}

// useDockerfile has e built from a Dockerfile, which must be one that can be built.
func useDockerfile(from stack.Stack, name string, e *convert.Environment) error {
	e.Image, e.Dockerfile = "", name
	_, err := readDockerfile(from, name)
	return err
}

func readDockerfile(from stack.Stack, name string) (string, error) {
	written, err := readText(from, name, image.MaxDockerfile)
	if err != nil {
		return "", err
	}
	if _, err = image.ParseDockerfile(written); name != dockerfile {
		err = fault.At(name, err)
	}
	return written, err
}

func copyFolder(ctx context.Context, from stack.Stack, name string, to stack.Stack, as string) error {
	n, err := from.Lookup(name)
	if err != nil {
		return err
	}
	into, err := to.Mkdirs(as)
	if err != nil {
		return err
	}
	return n.Dir.CopyTo(ctx, into[0])
}

// script returns the command that starts a script as Harbor does: by its first line, or else with bash.
func script(dir stack.Stack, name string, env map[string]string) (s convert.Script, err error) {
	data, err := dir.ReadFile(name, task.MaxPatch)
	if err != nil {
		return s, convert.Refuse("it has no %s that is a regular file", name)
	}
	first, _, _ := bytes.Cut(data, []byte("\n"))
	if bytes.HasSuffix(first, []byte("\r")) {
		return s, convert.Refuse("its %s has CR LF line ends, which no shell runs", name).Then("save it with LF, or clone with core.autocrlf off")
	}
	if s.Run = withVariables(env); !bytes.HasPrefix(data, []byte("#!")) {
		s.Run = append(s.Run, "bash")
	}
	s.Run, s.Files = append(s.Run, "/"+name), path.Dir(name)
	return s, os.Chmod(filepath.Join(dir[0], name), 0o755)
}

// withVariables returns the words that begin a command which has more variables.
func withVariables(env map[string]string) []string {
	if len(env) == 0 {
		return nil
	}
	return append([]string{"env"}, need.Assignments(env)...)
}
