// Package cohort reads IDKMesh's evaluator plans and benchmark cohorts: it
// verifies a patch against a plan, and validates a cohort's index of evidence.
//
// Candidate code is never run and no candidate is ever chosen. The only file
// written is the result of [Root.VerifyFiles]. No path may lead through a link.
package cohort

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/plan"
	"github.com/trvs/trvs/internal/host/disk"
)

// Refusals, besides a cohort's broken rule, whose code is COHORT_ and the rule's name.
const (
	// BadPath means that a path leaves the root, or leads through a symbolic link.
	BadPath fault.Code = "PATH_REFUSED"
	// Unreadable means that a file is missing, too large or cannot be read.
	Unreadable fault.Code = "FILE_UNREADABLE"
	// Precondition means that the plan or the manifest was not written for this WorkUnit, or the folders and the output are not kept apart.
	Precondition fault.Code = "PLAN_PRECONDITION"
)

// Limits in bytes. A file's size is checked before it is read.
const (
	// MaxDocument limits the size of an IDKMesh document.
	MaxDocument = 16 << 20
	// MaxPatch limits the size of a patch whose lines are matched. A larger one is rejected if it is over the plan's limit too, and else
	// refused.
	MaxPatch = 64 << 20
	// MaxHashed limits the size of a log, or of a patch that is only hashed.
	MaxHashed = 1 << 30
)

// Root is the folder that paths start from and must stay in.
type Root string

// resolve returns the file that a relative path names. It need not exist.
func (r Root) resolve(rel string) (string, error) {
	segments := strings.Split(rel, "/")
	if path.IsAbs(rel) || slices.Contains(segments, "..") || strings.ContainsRune(rel, 0) {
		return "", fault.New(BadPath, "%q is not a relative path inside %s", rel, r).Then("write it from that folder, with no ..")
	}
	at := string(r)
	for _, segment := range segments {
		next := filepath.Join(at, segment)
		if info, err := os.Lstat(next); next != at && err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", fault.New(BadPath, "%s is a symbolic link", next).Then("put the file itself there")
		}
		at = next
	}
	return at, nil
}

// relative turns a path from the command line, which may be absolute, into one from the root.
func (r Root) relative(given string) (string, error) {
	abs, err := filepath.Abs(string(r))
	if err != nil {
		return "", err
	}
	for _, base := range []string{abs, disk.Real(abs)} {
		full := given
		if !filepath.IsAbs(given) {
			full = filepath.Join(base, given)
		}
		if rel, ok := disk.Within(base, filepath.Clean(full)); ok {
			return path.Clean(rel), nil
		}
	}
	return "", fault.New(BadPath, "%s lies outside the repository root %s", given, abs).Then("run trvs from the root, or name it with --root")
}

// load reads the JSON object at rel and hands it to read.
func load[T any](r Root, rel string, read func(canon.Value) (T, error)) (doc T, err error) {
	file, err := r.resolve(rel)
	if err != nil {
		return doc, err
	}
	data, err := disk.ReadFile(file, MaxDocument)
	if err != nil {
		return doc, fault.New(Unreadable, "%w", err).Then("name a JSON file of at most %d MiB, from the repository root", MaxDocument>>20)
	}
	value, err := canon.Parse(data)
	if err == nil && value.Kind() != canon.KindObject {
		err = fault.New(plan.BadSchema, "the document is not a JSON object")
	}
	if err == nil {
		doc, err = read(value)
	}
	return doc, fault.At(rel, err)
}

// blob is what was seen of a patch or a log.
type blob struct {
	size   int64
	digest digest.Digest
	data   []byte // nil past the size to keep
}

// blob hashes the file at a locator, and keeps its bytes if it has at most keep.
func (r Root) blob(locator string, keep int64) (blob, error) {
	name, err := r.resolve(locator)
	if err != nil {
		return blob{}, err
	}
	f, info, err := disk.Open(name)
	if err != nil {
		return blob{}, err
	}
	defer f.Close()
	b := blob{size: info.Size()}
	if b.size > MaxHashed {
		return b, fmt.Errorf("%s is %w: it has %d bytes, and the limit is %d", name, disk.ErrTooLarge, b.size, MaxHashed)
	}
	if b.size <= keep {
		b.data = make([]byte, b.size)
		_, err = io.ReadFull(f, b.data)
		b.digest = digest.Of(b.data)
		return b, err
	}
	sum := sha256.New()
	_, err = io.CopyN(sum, f, b.size)
	b.digest = digest.Digest(sum.Sum(nil))
	return b, err
}
