// Package seal takes a folder or a git revision into a store, byte for byte.
package seal

import (
	"sync"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/store"
)

// Refusals.
const (
	// Unreadable means that a task's subject is missing, or cannot be read.
	Unreadable fault.Code = "SUBJECT_UNREADABLE"
	// UnknownRevision means that a repository has no such commit. A shallow clone may lack it.
	UnknownRevision fault.Code = "REVISION_UNKNOWN"
)

// Memo remembers what was sealed. It must forget whenever the store loses blobs.
type Memo interface {
	Recall(key digest.Digest) ([]byte, bool)
	Remember(key digest.Digest, data []byte)
}

// Sealer seals subjects. It is safe for concurrent use.
type Sealer struct {
	store store.Store
	memo  Memo
	// gitBlobs maps git's object ids to entries, since commits share most files.
	gitBlobs sync.Map
}

// New returns a sealer that writes to s.
func New(s store.Store, memo Memo) *Sealer { return &Sealer{store: s, memo: memo} }

// Filter says what to leave out of a subject, besides .git and ignored files.
type Filter struct {
	// Paths are files and folders of the machine, absolute and with links resolved.
	Paths []string
	// Marks tells whether an untracked file shows a folder above it to be no
	// part of the subject, and which. It may be nil.
	Marks func(path string) (dir string, ok bool)
}
