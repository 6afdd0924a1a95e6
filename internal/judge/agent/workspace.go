package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/host/tree"
)

// Limits of all that --file and --skill bring, which is held in memory.
const (
	// maxBroughtBytes limits the size of an agent's laid files and skills together.
	maxBroughtBytes = 64 << 20
	// maxBroughtFiles limits an agent's laid files and the files of its skills together.
	maxBroughtFiles = 2000
)

// Brought is the files that come with an agent. They are read once, so later edits change no trial.
type Brought struct {
	// Workspace has paths in the workspace, and Skills paths that start with a skill's name.
	Workspace, Skills tree.Changeset
	Blobs             *store.Memory

	files, bytes int
}

// VariesFiles reports whether the agent brings files or skills, or goes without some path.
func (a *Agent) VariesFiles() bool {
	return len(a.Brought.Workspace)+len(a.Brought.Skills)+len(a.Description.Without) > 0
}

// SplitFile parts the value of --file. A path alone is its own source.
func SplitFile(typed string) (path, source string) {
	if path, source, ok := strings.Cut(typed, "="); ok {
		return path, source
	}
	return typed, typed
}

func (a *Agent) readWorkspace(o Options, _ *toolchain.Machine) error {
	laid := map[string]tree.Changeset{}
	if a.preset != nil {
		for name, content := range a.preset.workFiles {
			laid[name] = tree.Changeset{a.Brought.put(name, tree.File, []byte(strings.ReplaceAll(content, "{model}", o.Model)))}
		}
	}
	sources := map[string]string{}
	for _, typed := range o.Files {
		name, source := SplitFile(typed)
		name, err := workspacePath(name)
		if first, twice := sources[name]; twice && first != source {
			return fault.New(Invalid, "--file lays both %s and %s at %s", first, source, name).
				Then("give one of them; in a matrix, make them two choices of one axis")
		}
		sources[name] = source
		if err == nil && source == "" {
			err = errors.New("it names no source")
		}
		if err == nil {
			laid[name], err = a.Brought.read(name, absolute(o.Dir, source))
		}
		if err != nil {
			return fault.New(Invalid, "--file %s: %w", typed, err).
				Then("write PATH=SOURCE, a path in the workspace and then your file or folder, as in AGENTS.md=notes/agents.md")
		}
	}
	filled := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(laid)) {
		if tree.Under(filled, name) {
			return fault.New(Invalid, "--file %s lies inside another --file", name).Then("put it in that folder, or lay the files one by one")
		}
		filled[name] = true
		a.Brought.Workspace = append(a.Brought.Workspace, laid[name]...)
		a.Description.Workspace = append(a.Description.Workspace, File{name, digest.Of(laid[name].Encode())})
	}
	a.Brought.Workspace.Sorted()
	for _, typed := range o.Without {
		name, err := workspacePath(typed)
		if err != nil {
			return fault.New(Invalid, "--without %s: %w", typed, err).Then("give a path in the workspace, such as AGENTS.md")
		}
		a.Description.Without = xslices.Distinct(a.Description.Without, []string{name})
	}
	return nil
}

// workspacePath returns the clean form of a path that a variation may touch.
func workspacePath(typed string) (string, error) {
	name := path.Clean(typed)
	switch {
	case name == "." || !utf8.ValidString(name) || !tree.ValidPath(name) || strings.HasPrefix(name, "~/"):
		return "", fmt.Errorf("%q is not a path inside the workspace", typed)
	case slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git"):
		return "", errors.New("the workspace's .git cannot be varied")
	}
	return name, nil
}

func (b *Brought) put(name string, kind tree.Kind, data []byte) tree.Entry {
	d, size, _ := b.Blobs.Put(context.Background(), bytes.NewReader(data)) // memory does not fail
	b.files, b.bytes = b.files+1, b.bytes+len(data)
	return tree.Entry{Path: name, Kind: kind, Digest: d, Size: size}
}

// read takes in the file or the folder at source, under a name. It follows links, which would lead nowhere in a sandbox.
func (b *Brought) read(name, source string) (files tree.Changeset, err error) {
	if err := b.walk(name, source, &files); err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the folder %s has no file", source)
	}
	return files.Sorted(), nil
}

func (b *Brought) walk(name, source string, into *tree.Changeset) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", source, cause(err))
	case !tree.ValidPath(name):
		return fmt.Errorf("the path of %s is too long", source)
	case info.Mode().IsRegular():
		data, err := readSmall(source, maxBroughtBytes)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", source, err)
		}
		if *into = append(*into, b.put(name, tree.KindOf(info.Mode()), data)); b.files > maxBroughtFiles || b.bytes > maxBroughtBytes {
			return fmt.Errorf("an agent may bring up to %d files and %d MiB", maxBroughtFiles, maxBroughtBytes>>20)
		}
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", source)
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", source, cause(err))
	}
	for _, e := range entries {
		// These come and go by themselves, and must not make another agent.
		if slices.Contains([]string{".git", "__pycache__", ".ds_store"}, strings.ToLower(e.Name())) {
			continue
		}
		if err := b.walk(tree.Join(name, e.Name()), filepath.Join(source, e.Name()), into); err != nil {
			return err
		}
	}
	return nil
}

// Reads returns the files in which the agent's program looks for a project's instructions, if they are known.
// Of each list it reads the first that is there.
func (a *Agent) Reads() [][]string {
	if a.preset == nil {
		return nil
	}
	return a.preset.Reads
}

// IsInstructions reports whether a path is one at which some program looks for a project's instructions.
func IsInstructions(name string) bool {
	return slices.Contains([]string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"}, name)
}

// Mentions reports whether the agent's prompt, command or settings name a file, and so may lead it there.
// Files of instructions are left aside, since they lead only a program that reads them.
func (a *Agent) Mentions(name string) bool {
	texts := slices.Concat([]string{a.Prompt}, a.Argv, a.args, a.Description.Env)
	if a.preset != nil {
		texts = append(texts, wiring{Env: a.preset.Env, Files: a.preset.Files}.text())
	}
	for _, e := range slices.Concat(a.Brought.Workspace, a.Brought.Skills) {
		if data, _ := a.Brought.Blobs.Get(e.Digest); !IsInstructions(e.Path) {
			texts = append(texts, string(data))
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) })
}
