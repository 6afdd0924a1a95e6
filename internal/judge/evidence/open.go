package evidence

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Refusals of a saved episode.
const (
	// NoEpisode means that a folder is not a saved episode, or the objects beside it are missing.
	NoEpisode fault.Code = "EPISODE_UNAVAILABLE"
	// Altered means that a file of a saved episode was changed or removed.
	Altered fault.Code = "EPISODE_EVIDENCE_MISMATCH"
)

// maxFile bounds each file of an episode that is read into memory.
const maxFile = 512 << 20

// Saved is a native episode, read back and found to be as its ids say.
type Saved struct {
	Dir      string
	Manifest *Manifest
	Receipt  *Receipt
	Facts    Facts
	Trace    Trace
	// Task reads its blobs, and the attempt's, from the objects beside Dir.
	Task        *task.Task
	Attempt     *episode.Attempt
	Requirement *verify.Requirement // nil if the task has no tests
	Controls    *verify.Controls    // nil also if the episode was judged without any

	receipt, trace, signals canon.Value // as saved
}

// IsNative reports whether dir holds some file that only a native episode has.
func IsNative(dir string) bool { return disk.Has(dir, ManifestFile) || disk.Has(dir, SignalsFile) }

func altered(dir, name, format string, args ...any) error {
	return fault.New(Altered, "%s "+format, append([]any{filepath.Join(dir, name)}, args...)...).
		Then("restore that file from another copy of the evidence")
}

func readManifest(dir string) (*Manifest, error) {
	data, err := disk.ReadFile(filepath.Join(dir, ManifestFile), canon.MaxBytes)
	if err != nil {
		return nil, fault.New(NoEpisode, "%s is not a saved episode: %w", dir, err).Then("name an episode-… folder inside a run")
	}
	doc, err := canon.Parse(data)
	if err != nil {
		return nil, altered(dir, ManifestFile, "was changed: %v", err)
	}
	m := new(Manifest)
	if !doc.IsSealed() || !bytes.Equal(data, doc.Pretty()) {
		return nil, altered(dir, ManifestFile, "was changed: it does not give its own digest")
	}
	if version, _ := doc.Field("version").Text(); version != ManifestVersion {
		return nil, fault.New(tomlfile.UnknownVersion, "%s has the unknown version %q", filepath.Join(dir, ManifestFile), version).Then("upgrade trvs")
	}
	if err := doc.Decode(m); err != nil {
		return nil, altered(dir, ManifestFile, "is malformed: %v", err)
	}
	return m, nil
}

// checkFiles checks that dir holds exactly the listed files.
func (m *Manifest) checkFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	unseen := maps.Clone(m.Files)
	for _, e := range entries {
		name := e.Name()
		delete(unseen, name)
		switch want, listed := m.Files[name]; {
		case name == ".DS_Store": // left by looking at the folder on a Mac
		case !e.Type().IsRegular():
			return altered(dir, name, "is not a regular file")
		case name == ManifestFile:
		case !listed:
			return fault.New(Altered, "%s is no part of the episode", filepath.Join(dir, name)).Then("move that file elsewhere")
		default:
			if err := copyChecked(io.Discard, dir, name, want); err != nil {
				return err
			}
		}
	}
	if len(unseen) > 0 {
		return altered(dir, slices.Min(slices.Collect(maps.Keys(unseen))), "is missing")
	}
	return nil
}

func copyChecked(w io.Writer, dir, name string, want digest.Digest) error {
	f, _, err := disk.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, store.Verified(f, want, func() error {
		return altered(dir, name, "was changed: it does not have the digest that the episode lists")
	}))
	return err
}

// File returns one of the episode's files, or nil if it was empty and so not written.
func (s *Saved) File(name string) ([]byte, error) {
	want, listed := s.Manifest.Files[name]
	if !listed {
		return nil, nil
	}
	data, err := disk.ReadFile(filepath.Join(s.Dir, name), maxFile)
	if err == nil && digest.Of(data) != want {
		err = altered(s.Dir, name, "was changed while it was read")
	}
	return data, err
}

func (s *Saved) document(name string, into any) (canon.Value, error) {
	data, err := s.File(name)
	if err != nil {
		return canon.Value{}, err
	}
	doc, err := canon.Parse(data)
	if err == nil && into != nil {
		err = doc.Decode(into)
	}
	if err != nil {
		return doc, altered(s.Dir, name, "is malformed: %v", err)
	}
	return doc, nil
}

// Open reads the native episode in dir and checks its files and ids. It runs
// nothing, and reads no more objects than the task's and the requirement's.
func Open(ctx context.Context, dir string) (*Saved, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	if err := m.checkFiles(dir); err != nil {
		return nil, err
	}
	s := &Saved{Dir: dir, Manifest: m, Receipt: new(Receipt)}
	for _, step := range []func(context.Context) error{s.readReceipt, s.readAttempt, s.readTask, s.readSurroundings, s.readSignals, s.readJudgements, s.readControls} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Saved) readReceipt(context.Context) (err error) {
	if s.receipt, err = s.document(ReceiptFile, s.Receipt); err != nil {
		return err
	}
	if s.Receipt.EpisodeVersion != ReceiptVersion {
		return fault.New(tomlfile.UnknownVersion, "%s has the unknown version %q", filepath.Join(s.Dir, ReceiptFile), s.Receipt.EpisodeVersion).Then("upgrade trvs")
	}
	if id := s.receipt.Without("episode_id").ID("episode"); id != s.Receipt.EpisodeID || id != s.Manifest.EpisodeID {
		return altered(s.Dir, ReceiptFile, "was changed: it does not give the episode's id")
	}
	if err := s.Receipt.ExecutionFacts.Decode(&s.Facts); err != nil {
		return altered(s.Dir, ReceiptFile, "is malformed: %v", err)
	}
	return nil
}

func (s *Saved) readAttempt(context.Context) (err error) {
	if s.trace, err = s.document(TraceFile, &s.Trace); err != nil {
		return err
	}
	if !names(s.Receipt.TraceID, s.trace.ID("trace")) {
		return altered(s.Dir, TraceFile, "is not the trace that the receipt names")
	}
	patchID, _ := digest.ParseHex(strings.TrimPrefix(*cmp.Or(s.Receipt.Outputs.PatchID, new(string)), "patch-"))
	files := map[string][]byte{}
	for name, want := range map[string]digest.Digest{
		StdoutFile: s.Trace.Stdout, StderrFile: s.Trace.Stderr, ResultFile: s.Trace.Result, ChangesetFile: patchID,
	} {
		if files[name], err = s.File(name); err != nil {
			return err
		}
		if digest.Of(files[name]) != want {
			return altered(s.Dir, name, "is not the one that the episode's id covers")
		}
	}
	s.Attempt = s.attempt(files)
	if s.Attempt.Changes, err = tree.DecodeChangeset(files[ChangesetFile]); err != nil {
		return altered(s.Dir, ChangesetFile, "is malformed: %v", err)
	}
	return nil
}

func names(id *string, want string) bool { return id != nil && *id == want }

func (s *Saved) attempt(files map[string][]byte) *episode.Attempt {
	f := s.Facts
	a := &episode.Attempt{
		Agent: s.Trace.Agent, Trial: s.Manifest.Trial, LeftOut: s.Trace.LeftOut, Usage: s.Manifest.Usage, Models: s.Manifest.Models,
		Stdout: clip.Log{Data: files[StdoutFile], Cut: f.Process.StdoutTruncated},
		Stderr: clip.Log{Data: files[StderrFile], Cut: f.Process.StderrTruncated},
		Result: files[ResultFile], Finding: verify.ReadResult(files[ResultFile]),
		Place: episode.Place{
			Runner: f.Runner.Profile, Isolated: f.Sandbox.Filesystem == "isolated", Network: f.Sandbox.Network,
			TestsNetwork: f.Sandbox.TestsNetwork, OS: f.Platform.OS, Arch: f.Platform.Arch, Toolchains: f.Toolchain.Resolved, Image: f.Image,
		},
	}
	if f.Process.Termination != NotExecuted {
		a.Exit = &runner.Exit{
			Ending: f.Process.Termination, Code: *cmp.Or(f.Process.ExitCode, new(-9)),
			Duration: task.Seconds(s.Manifest.AgentSeconds).Duration(), Guards: f.Sandbox.Guards,
		}
	}
	return a
}

func (s *Saved) readTask(ctx context.Context) error {
	dir := filepath.Join(filepath.Dir(disk.Real(s.Dir)), ObjectsDir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return fault.New(NoEpisode, "the episode needs the folder %s, which is missing", dir).
			Then("copy the whole run folder, with its %s", ObjectsDir)
	}
	objects := store.NewDir(dir)
	d, err := digest.ParseHex(strings.TrimPrefix(s.Receipt.TaskID, "task-"))
	if err != nil {
		return altered(s.Dir, ReceiptFile, "has a malformed task_id")
	}
	if s.Task, err = task.Read(ctx, objects, d); err != nil {
		return err
	}
	s.Task.Name, s.Task.Private = s.Manifest.TaskName, []string{filepath.Dir(dir)}
	if image := s.Manifest.Image; image != nil {
		s.Task.ImageSource, s.Task.OtherImages = image.Source, image.Others
	}
	if s.Task.Tests == nil {
		return nil
	}
	if s.Manifest.Tests == nil {
		return altered(s.Dir, ManifestFile, "does not name the required tests")
	}
	data, err := store.Bytes(ctx, objects, s.Manifest.Tests.Requirement, canon.MaxBytes)
	if err != nil {
		return err
	}
	if s.Requirement, err = verify.ParseRequirement(data); err == nil && !s.Requirement.Fits(s.Task) {
		return altered(s.Dir, ManifestFile, "names required tests that are not the task's")
	}
	return err
}

func (s *Saved) readSignals(context.Context) (err error) {
	if s.signals, err = s.document(SignalsFile, nil); err != nil {
		return err
	}
	for name, ref := range s.Receipt.VerificationEvidence {
		if s.signals.Field(name).Digest() != ref.Digest || s.signals.Len() != len(s.Receipt.VerificationEvidence) {
			return altered(s.Dir, SignalsFile, "is not the evidence that the receipt names")
		}
	}
	if required, _ := s.Detail(task.SignalTests).Field("requirement").Text(); s.Requirement != nil && required != s.Manifest.Tests.Requirement.String() {
		return altered(s.Dir, ManifestFile, "names other required tests than the episode's id covers")
	}
	return nil
}

// Detail returns what a signal's verifier recorded. For tests it decodes into a [verify.Tally].
func (s *Saved) Detail(signal string) canon.Value { return s.signals.Field(signal).Field("detail") }
