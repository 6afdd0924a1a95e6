// Package store keeps immutable blobs under the SHA-256 of their bytes.
//
// Writers need no lock. Reads are verified: damage surfaces as an error in
// place of [io.EOF]. A digest shows that bytes are unchanged, not who wrote them.
package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
)

// Faults of a store. Their messages name the blob's file.
const (
	// Missing means that a store or a run lacks a file that something in it names.
	Missing fault.Code = "OBJECT_MISSING"
	// Damaged means that a stored file does not have the digest that names it.
	Damaged fault.Code = "OBJECT_DAMAGED"
)

// Reader is a source of blobs.
type Reader interface {
	// Open returns an error wrapping [fs.ErrNotExist] if d is absent.
	Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error)
}

// Writer takes blobs in.
type Writer interface {
	// Put stores what r holds, and returns its digest and size.
	Put(ctx context.Context, r io.Reader) (digest.Digest, int64, error)
}

// Store is both.
type Store interface {
	Reader
	Writer
}

// PutBytes stores data.
func PutBytes(ctx context.Context, w Writer, data []byte) (digest.Digest, error) {
	d, _, err := w.Put(ctx, bytes.NewReader(data))
	return d, err
}

// Bytes reads a whole blob of at most limit bytes.
func Bytes(ctx context.Context, r Reader, d digest.Digest, limit int64) ([]byte, error) {
	blob, err := r.Open(ctx, d)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	data, err := io.ReadAll(io.LimitReader(blob, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("object %s is %w: the limit is %d bytes", d, disk.ErrTooLarge, limit)
	}
	return data, err
}

// Copy writes a blob to w.
func Copy(ctx context.Context, w io.Writer, r Reader, d digest.Digest) error {
	blob, err := r.Open(ctx, d)
	if err != nil {
		return err
	}
	defer blob.Close()
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	// Hiding ReadFrom keeps the copy in this buffer; a file would allocate its own.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, blob, buf[:])
	return err
}

// Chain reads each blob from the first of its readers that has it.
type Chain []Reader

// Open implements [Reader].
func (c Chain) Open(ctx context.Context, d digest.Digest) (blob io.ReadCloser, err error) {
	for _, r := range c {
		if blob, err = r.Open(ctx, d); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return blob, err
}

// Verified wraps blob so that it ends with damaged() unless its digest is d.
func Verified(blob io.ReadCloser, d digest.Digest, damaged func() error) io.ReadCloser {
	return &verified{blob, sha256.New(), d, damaged}
}

type verified struct {
	io.ReadCloser
	sum     hash.Hash
	want    digest.Digest
	damaged func() error
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && digest.Digest(v.sum.Sum(nil)) != v.want {
		err = v.damaged()
	}
	return n, err
}

// Send puts a blob of one store into another.
func Send(ctx context.Context, to Writer, from Reader, d digest.Digest) error {
	blob, err := from.Open(ctx, d)
	if err != nil {
		return err
	}
	defer blob.Close()
	_, _, err = to.Put(ctx, blob)
	return err
}

// Discard is a [Writer] that only measures.
type Discard struct{}

// Put implements [Writer].
func (Discard) Put(ctx context.Context, r io.Reader) (digest.Digest, int64, error) {
	d, size, err := digest.Read(r)
	return d, size, cmp.Or(err, ctx.Err())
}
