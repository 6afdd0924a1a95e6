package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/tree"
)

// Refusals of an eval bundle.
const (
	// Unreadable means that a file of an eval bundle is missing or cannot be read.
	Unreadable fault.Code = "EVAL_BUNDLE_UNREADABLE"
	// UnknownVersion means that a document of an eval bundle has an unknown version.
	UnknownVersion fault.Code = "EVAL_BUNDLE_VERSION"
	// BadReference means that a document of an eval bundle refers to a path that is not safely inside it.
	BadReference fault.Code = "EVAL_BUNDLE_REFERENCE"
	// Malformed means that a document of an eval bundle does not have its format's shape.
	Malformed fault.Code = "EVAL_BUNDLE_MALFORMED"
	// WrongID means that a document's contents do not give the id that it declares.
	WrongID fault.Code = "EVAL_BUNDLE_ID"
	// Unbound means that a task names another reward or subject than its bundle holds.
	Unbound fault.Code = "EVAL_BUNDLE_BINDING"
	// WrongSubject means that the subject's files are not those that its snapshot seals.
	WrongSubject fault.Code = "SUBJECT_MISMATCH"
)

// Document is a JSON object and the file that it came from.
type Document struct {
	canon.Value
	Path string
}

// Read reads a file that must hold a JSON object. A refusal has the given code.
func Read(code fault.Code, path string) (Document, error) {
	return read(code, path, func(data []byte) (string, error) { return string(data), nil })
}

// ReadTyped is [Read] for a file that people write and that is not passed on as
// it is, so it may have a byte-order mark.
func ReadTyped(code fault.Code, path string) (Document, error) { return read(code, path, text.Decode) }

func read(code fault.Code, path string, decode func([]byte) (string, error)) (Document, error) {
	d := Document{Path: path}
	data, err := disk.ReadFile(path, canon.MaxBytes)
	if err != nil {
		return d, CannotRead(code, path, err)
	}
	content, err := decode(data)
	if err == nil {
		d.Value, err = canon.Parse([]byte(content))
	}
	if err == nil && d.Kind() != canon.KindObject {
		return d, d.Refuse(code, "it must hold a JSON object").Then("correct that file")
	}
	return d, Recode(code, path, err)
}

// CannotRead refuses a file that the system does not give.
func CannotRead(code fault.Code, path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(code, "%s is missing", path).Then("check the path, or restore the file")
	}
	return fault.New(code, "cannot read %s: %w", path, err).Then("check that file and its permissions")
}

// Recode gives err another code, and says which file it is about. It keeps the next step, and nil.
func Recode(code fault.Code, path string, err error) error {
	if fault.CodeOf(err) == "" {
		return err
	}
	return fault.New(code, "%s: %w", path, err).Then("%s", fault.Of(err).Next)
}

// Refuse returns an error about the document.
func (d Document) Refuse(code fault.Code, format string, args ...any) *fault.Error {
	return fault.New(code, "%s: %w", d.Path, fmt.Errorf(format, args...)).Then("correct that file")
}

// Into decodes the document by the json tags of a struct.
func (d Document) Into(code fault.Code, fields any) error {
	return Recode(code, d.Path, d.Decode(fields))
}

// Expect refuses a document whose key does not hold the given version.
func (d Document) Expect(code fault.Code, key, version string) error {
	if d.Field(key).Str() == version {
		return nil
	}
	return d.Refuse(code, "%s is %.100s, and trvs reads %q", key, d.Field(key), version).Then("correct it, or upgrade trvs")
}

// Kind of document that carries its own id.
type Kind struct{ Prefix, Key string }

// The kinds whose id covers all their other keys.
var (
	SnapshotKind = Kind{"snap", "snapshot_id"}
	RewardKind   = Kind{"rew", "reward_id"}
	TaskKind     = Kind{"task", "task_id"}
	findingKind  = Kind{"finding", "finding_id"}
	traceKind    = Kind{"trace", "trace_id"}
	receiptKind  = Kind{"episode", "episode_id"}
)

// ID computes the id of doc.
func (k Kind) ID(doc canon.Value) string { return doc.Without(k.Key).ID(k.Prefix) }

// Seal returns doc with its id set.
func (k Kind) Seal(doc canon.Value) canon.Value { return doc.With(k.Key, canon.String(k.ID(doc))) }

// check refuses a document that declares another id than its contents give.
func (k Kind) check(d Document) error {
	id, declared := k.ID(d.Value), d.Field(k.Key)
	if declared.IsNull() || declared.Str() == id {
		return nil
	}
	return d.Refuse(WrongID, "it declares the %s %.100s, but its contents give %q", k.Key, declared, id).
		Then("restore the file; if the edit is meant, set %s to the new id, or pack the source again", k.Key)
}

// Member returns the path of what a reference names under root. It refuses one
// that leaves root or passes through a symlink. The file need not exist.
func Member(root, reference string) (string, error) {
	rel, err := relpath.Safe(reference)
	if text.Blank(reference) {
		err = fault.New(relpath.Unsafe, "a reference must be a string that is not blank").Then("name a file inside the folder")
	}
	if err != nil {
		return "", err
	}
	for part := rel; part != ""; part, _ = tree.Split(part) {
		if info, err := os.Lstat(filepath.Join(root, part)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fault.New(relpath.Unsafe, "%s is a symlink", filepath.Join(root, part)).Then("put the real file or folder there")
		}
	}
	return filepath.Join(root, rel), nil
}

// Put writes a new file in a folder that is being filled, and the folders above it.
func Put(dir, rel string, mode fs.FileMode, data []byte) error {
	return disk.CreateAll(filepath.Join(dir, rel), mode, disk.Data(data))
}

// Strings returns the items of an array of strings.
func Strings(v canon.Value) (list []string, ok bool) {
	for _, item := range v.Items() {
		s, ok := item.Text()
		if !ok {
			return nil, false
		}
		list = append(list, s)
	}
	return list, v.Kind() == canon.KindArray
}

// baseNames reduces each token that starts with a slash to what follows its last.
func baseNames(argv []string) []string {
	out := make([]string, len(argv))
	for i, token := range argv {
		if out[i] = token; strings.HasPrefix(token, "/") {
			_, out[i] = tree.Split(token)
		}
	}
	return out
}
