package agent

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/egress/provider"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Refusals of a [Packed] agent.
const (
	// NotOffered means that an agent asks for a secret or a folder that a worker does not offer.
	NotOffered fault.Code = "NOT_OFFERED"
	// Differs means that the same flags describe another agent on a worker than on the client.
	Differs fault.Code = "AGENT_DIFFERS"
)

// Packed is an agent on its way to another machine. It holds no secret's value.
type Packed struct {
	ID          string      `json:"id"`
	Description Description `json:"description"`
	// Name and Command are as they were typed. They are in each episode's id.
	Name    string   `json:"name,omitzero"`
	Command []string `json:"command,omitempty"`
	Argv    []string `json:"argv,omitempty"`
	Preset  string   `json:"preset,omitzero"`
	BaseURL string   `json:"base_url,omitzero"`
	// URLs are the providers' address variables that the sender's agent went by.
	URLs   map[string]string `json:"urls,omitempty"`
	Mounts []string          `json:"mounts,omitempty"`
	// Installation is what the mounts hold on the sender's machine, less its Subjects. Work is its working folder, if they show that.
	Installation Installation `json:"installation,omitzero"`
	Subjects     []string     `json:"subjects,omitempty"`
	Work         string       `json:"work,omitzero"`
	// Files travel with it, by their paths on the sender's machine.
	Files map[string]digest.Digest `json:"files,omitempty"`
	// Parents are the paths of the presets that Preset extends, in order, with "" for a built-in one.
	Parents    []string         `json:"parents,omitempty"`
	Variations PackedVariations `json:"variations,omitzero"`
}

// Offer is what a machine lets others' agents use.
type Offer struct {
	Secrets []string // names of variables
	Mounts  []string
}

// standIn takes the place of a secret's value. It is an address, since one may name a service.
const standIn = "https://secret.invalid"

// Pack checks an agent that will run elsewhere, and puts its files in blobs. The
// agent that it returns has the right identity, but cannot be started.
func Pack(ctx context.Context, o Options, m *toolchain.Machine, blobs store.Writer) (*Agent, *Packed, error) {
	p := &Packed{Preset: o.Preset, BaseURL: o.BaseURL, URLs: map[string]string{}, Files: map[string]digest.Digest{}}
	names := o.Secrets
	o.elsewhere, o.Secrets = true, nil
	for _, name := range names {
		if name, _, given := strings.Cut(name, "="); given {
			return nil, nil, fault.New(Invalid, "--secret was given a value, and no secret's value is sent to workers").
				Then("write --secret %[1]s, and start the workers with that variable set and --secret %[1]s", name)
		}
		o.Secrets = append(o.Secrets, name+"="+standIn)
	}
	o.getenv = func(name string) string {
		if isAddress(name) && !slices.Contains(names, name) {
			p.URLs[name] = os.Getenv(name)
		}
		return p.URLs[name]
	}
	a, err := Resolve(o, m)
	if err != nil {
		return nil, nil, err
	}
	for name, value := range p.URLs {
		// One that was overridden has not been checked for a credential.
		if u, err := parseBaseURL(value); err != nil || !slices.Contains(strings.Fields(a.Description.BaseURL), u.String()) {
			delete(p.URLs, name)
		}
	}
	p.ID, p.Description, p.Name, p.Command = a.ID, a.Description, a.Name, a.Command
	if in := a.installed; len(in.roots) > 0 {
		p.Installation = a.Installation
		p.Subjects = slices.DeleteFunc(slices.Clone(in.subjects), func(path string) bool { return !toolchain.Within(path, in.roots...) })
		if toolchain.Within(in.work, in.roots...) {
			p.Work = in.work
		}
	}
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, nil, err
	}
	if o.PromptFile != "" {
		if _, err := store.PutBytes(ctx, blobs, []byte(a.Prompt)); err != nil {
			return nil, nil, err
		}
	}
	return a, p, cmp.Or(p.packProgram(ctx, a, o, blobs), p.packVariations(ctx, a, blobs))
}

func isAddress(name string) bool {
	return slices.ContainsFunc(provider.Clients(), func(c provider.Client) bool { return c.URLVariables[0] == name })
}

// packProgram takes the files that the command names. A program found on PATH, and whatever lies in a
// mount or an installation, stay: without what is around them they would fail, and that would be scored.
func (p *Packed) packProgram(ctx context.Context, a *Agent, o Options, blobs store.Writer) error {
	for _, typed := range o.Mounts {
		p.Mounts = append(p.Mounts, absolute(o.Dir, typed))
	}
	if a.Control != None {
		return nil
	}
	named, files := a.travelling(a.mounts)
	if a.preset == nil {
		p.Argv = a.portableArgv()
		return p.send(ctx, files, blobs)
	}
	var presets []string
	for i, from := range a.preset.origins {
		if i > 0 {
			p.Parents = append(p.Parents, from.path)
		}
		if from.path != "" {
			p.Preset, presets = a.preset.origins[0].path, append(presets, from.path)
		}
	}
	// A preset's paths start at its own folder, so it travels with all of its files or stays with them.
	if len(presets) > 0 && len(files) < len(named) {
		return nil
	}
	return p.send(ctx, append(files, presets...), blobs)
}

// travelling returns the files that the command names, less a program on PATH, and those of them that lie in none of the mounted folders.
func (a *Agent) travelling(mounts []string) (named, files []string) {
	folders := slices.DeleteFunc(slices.Clone(mounts), isFile)
	for _, file := range a.covered {
		if strings.Contains(a.Argv[0], "/") || len(a.Description.Argv) == 0 || file.path != a.run[0] {
			named = append(named, file.path)
		}
	}
	return named, slices.DeleteFunc(slices.Clone(named), func(path string) bool {
		return toolchain.Within(path, folders...) || toolchain.Within(disk.Real(path), folders...)
	})
}

// portableArgv is the command with absolute paths, but for a program that is found on PATH.
func (a *Agent) portableArgv() []string {
	argv := slices.Clone(a.run)
	if !strings.Contains(a.Argv[0], "/") {
		argv[0] = a.Argv[0]
	}
	return argv
}

func (p *Packed) send(ctx context.Context, files []string, blobs store.Writer) error {
	for _, path := range files {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		p.Files[path], _, err = blobs.Put(ctx, f)
		if err = cmp.Or(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Blobs lists what [Packed.Unpack] reads.
func (p *Packed) Blobs() (all []digest.Digest) {
	for _, d := range p.Files {
		all = append(all, d)
	}
	if !p.Description.Prompt.IsZero() {
		all = append(all, p.Description.Prompt)
	}
	brought, _ := p.Variations.files() // Unpack refuses what is malformed
	for _, e := range brought {
		all = append(all, e.Digest)
	}
	return all
}

// Unpack lays the agent's files out in the empty folder dir, and returns the same agent on this machine, or refuses.
func (p *Packed) Unpack(ctx context.Context, blobs store.Reader, dir string, m *toolchain.Machine, offer Offer) (*Agent, error) {
	d := p.Description
	if err := cmp.Or(offer.Secret(d.Secrets...), offer.mounts(p.Mounts)); err != nil {
		return nil, err
	}
	for _, preset := range append([]string{p.Preset}, p.Parents...) {
		if _, sent := p.Files[preset]; !sent && strings.Contains(preset, "/") {
			if err := offer.mounts([]string{preset}); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(d.Env, func(entry string) bool { return !strings.Contains(entry, "=") }) {
		return nil, fault.New(Invalid, "the agent's variables came without their values")
	}
	here := func(path string) string {
		if _, sent := p.Files[path]; sent {
			return filepath.Join(dir, "files", filepath.Join("/", path))
		}
		return path
	}
	o := Options{
		Preset: here(p.Preset), Model: d.Model, BaseURL: p.BaseURL, Env: d.Env, Secrets: d.Secrets,
		Mounts: p.Mounts, AllowHosts: d.AllowHosts, Dir: filepath.Join(dir, "empty"),
		ACP: d.ACP, parents: xslices.Map(p.Parents, here),
	}
	o.getenv = func(name string) string {
		if isAddress(name) || offer.Secret(name) == nil {
			return cmp.Or(p.URLs[name], os.Getenv(name))
		}
		return ""
	}
	argsHere := func(args []string) []string {
		return xslices.Map(args, func(arg string) string {
			flag, value := SplitFlag(arg)
			return flag + here(value)
		})
	}
	o.Argv = argsHere(p.Argv)
	if err := p.unpackVariations(ctx, blobs, dir, argsHere, &o); err != nil {
		return nil, err
	}
	files := map[string]digest.Digest{}
	for path, blob := range p.Files {
		files[here(path)] = blob
	}
	if !d.Prompt.IsZero() {
		o.PromptFile = filepath.Join(dir, "prompt")
		files[o.PromptFile] = d.Prompt
	}
	for path, blob := range files {
		if err := disk.CreateAll(path, 0o755, func(w io.Writer) error { return store.Copy(ctx, w, blobs, blob) }); err != nil {
			return nil, err
		}
	}
	a, err := Resolve(o, m)
	switch {
	case fault.CodeOf(err) == KeyMissing:
		return nil, fault.New(KeyMissing, "%w", err).Then("start a worker with that variable set, and name it with --secret")
	case err != nil:
		return nil, err
	case a.ID != p.ID:
		return nil, fault.New(Differs, "the agent is another one there: %s", strings.Join(d.Differences(a.Description), "; ")).
			Then("install the same programs, and set the same base URL, on the workers as here")
	}
	if len(p.Mounts) > 0 {
		a.installed.work, a.installed.subjects = p.Work, p.Subjects
		a.Installation = a.installed.now()
	}
	if how := p.Installation.Differences(a.Installation); how != nil {
		return nil, fault.New(Differs, "the agent is another one there: %s", strings.Join(how, "; ")).Then("copy the mounted files to the workers")
	}
	a.Name, a.Command = p.Name, p.Command
	return a, nil
}

// Secret refuses a variable that is not offered.
func (o Offer) Secret(names ...string) error {
	for _, name := range names {
		if !slices.Contains(o.Secrets, name) {
			return fault.New(NotOffered, "the variable %s is not offered", name).Then("start a worker with it set, and with --secret %s", name)
		}
	}
	return nil
}

func (o Offer) mounts(paths []string) error {
	for _, path := range paths {
		offered := func(dir string) bool { return toolchain.Within(disk.Real(path), disk.Real(dir)) }
		if !filepath.IsAbs(path) || path != filepath.Clean(path) || !slices.ContainsFunc(o.Mounts, offered) {
			return fault.New(NotOffered, "the path %s is not offered", path).Then("start a worker that has it, with --mount %s", path)
		}
	}
	return nil
}
