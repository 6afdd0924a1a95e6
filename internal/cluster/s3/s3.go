// Package s3 is a store in an S3-compatible bucket: blobs by digest, and small records by name.
//
// Blobs and records are whole or absent. [Store.Create] writes a record only if
// it is absent, which is all the agreement that machines need of each other.
package s3

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/store"
)

// Faults of a store, besides those of package store.
const (
	// Invalid means that the address of the store, or of its server, is written wrongly.
	Invalid fault.Code = "STORE_INVALID"
	// Unreachable means that the store does not answer. Waiting may mend that.
	Unreachable fault.Code = "STORE_UNREACHABLE"
	// Refused means that the store refused a request, has no such bucket, or ignores conditional writes.
	Refused fault.Code = "STORE_REFUSED"
)

const (
	// MaxBlob limits the size of one object in a cluster's store, which is the most that S3 takes in one request.
	MaxBlob = 5 << 30
	// MaxRecord bounds what is kept by name.
	MaxRecord = 64 << 20
	// small is the size up to which a blob is held in memory, and sent without asking whether it is needed.
	small = 256 << 10
)

// Store is a folder of a bucket. It is safe for concurrent use.
type Store struct {
	client         *minio.Core
	bucket, prefix string
}

// URL returns the address of a name in the store, or of the store itself for "".
func (s *Store) URL(name string) string {
	return strings.TrimSuffix(Scheme+s.bucket+"/"+s.prefix+name, "/")
}

// BlobName returns the name that a blob is kept under.
func BlobName(d digest.Digest) string { return "objects/" + d.Hex()[:2] + "/" + d.Hex()[2:] }

func (s *Store) explain(ctx context.Context, name string, err error) error {
	if err == nil {
		return nil
	}
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	switch status := answer.StatusCode; {
	case ctx.Err() != nil:
		return ctx.Err()
	case answer.Code == minio.NoSuchBucket:
		return fault.New(Refused, "there is no bucket %s at %s", s.bucket, s.client.EndpointURL().Host).Then("create it, or correct the address")
	case status == http.StatusNotFound:
		return &fault.Error{Code: store.Missing, Msg: s.URL(name) + " is missing", Err: fs.ErrNotExist, Next: "check the address and AWS_ENDPOINT_URL, or restore that object"}
	case status == http.StatusPreconditionFailed:
		return fs.ErrExist
	// Amazon answers 409 to one of two conditional writes that meet, and 400 to a slow upload.
	case status == 0, status >= 500 && status != http.StatusNotImplemented, status == http.StatusTooManyRequests, status == http.StatusConflict, answer.Code == "RequestTimeout":
		return fault.New(Unreachable, "cannot reach the store %s: %w", s.URL(""), err).Then("check AWS_ENDPOINT_URL, and that the server is up")
	default:
		return fault.New(Refused, "the store refused %s: %w", s.URL(name), err).
			Then("check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, or set %s=1 to use this machine's role", RoleVariable)
	}
}

// body tells a download that broke off from a blob that is damaged.
type body struct {
	io.ReadCloser
	explain func(error) error
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, b.explain(err)
}

func (s *Store) get(ctx context.Context, name string) (io.ReadCloser, error) {
	r, _, _, err := s.client.GetObject(ctx, s.bucket, s.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, s.explain(ctx, name, err)
	}
	return body{r, func(err error) error { return s.explain(ctx, name, err) }}, nil
}

// put sends r, whose digest is d, so that the server refuses bytes that were damaged on the way.
func (s *Store) put(ctx context.Context, name string, r io.ReaderAt, size int64, d digest.Digest, replace bool) error {
	options := minio.PutObjectOptions{DisableContentSha256: true} // that is, no signature for each chunk
	if !replace {
		options.SetMatchETagExcept("*")
	}
	_, err := s.client.PutObject(ctx, s.bucket, s.prefix+name, io.NewSectionReader(r, 0, size), size, "", d.Hex(), options)
	return s.explain(ctx, name, err)
}

// Open implements [store.Reader].
func (s *Store) Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	r, err := s.get(ctx, BlobName(d))
	if err != nil {
		return nil, err
	}
	return store.Verified(r, d, func() error {
		return fault.New(store.Damaged, "%s was changed: its bytes do not give the digest in its name", s.URL(BlobName(d))).
			Then("restore that object from the objects folder of a copy of the run")
	}), nil
}

// Has reports whether the store has a blob.
func (s *Store) Has(ctx context.Context, d digest.Digest) (bool, error) {
	_, err := s.client.StatObject(ctx, s.bucket, s.prefix+BlobName(d), minio.StatObjectOptions{})
	if err = s.explain(ctx, BlobName(d), err); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Put implements [store.Writer]. A large blob passes through a temporary file, since its name must be known first.
func (s *Store) Put(ctx context.Context, r io.Reader) (digest.Digest, int64, error) {
	head, err := io.ReadAll(io.LimitReader(r, small+1))
	if err != nil {
		return digest.Digest{}, 0, err
	}
	if d, size := digest.Of(head), int64(len(head)); size <= small {
		return d, size, unlessThere(s.put(ctx, BlobName(d), bytes.NewReader(head), size, d, false))
	}
	spool, err := os.CreateTemp("", "trvs-blob-")
	if err != nil {
		return digest.Digest{}, 0, err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name())
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(spool, sum), io.LimitReader(io.MultiReader(bytes.NewReader(head), r), MaxBlob+1))
	if err == nil && size > MaxBlob {
		err = fault.New(Invalid, "a file is over the store's limit of %d GiB", MaxBlob>>30).Then("leave it out of the subject, and fetch it in [setup]")
	}
	if err != nil {
		return digest.Digest{}, 0, err
	}
	d := digest.Digest(sum.Sum(nil))
	if has, err := s.Has(ctx, d); has || err != nil {
		return d, size, err
	}
	return d, size, unlessThere(s.put(ctx, BlobName(d), spool, size, d, false))
}

func unlessThere(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Get returns a record, or an error that wraps [fs.ErrNotExist].
func (s *Store) Get(ctx context.Context, name string) ([]byte, error) {
	r, err := s.get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, MaxRecord+1))
	if len(data) > MaxRecord {
		return nil, fault.New(store.Damaged, "%s is over the limit of %d MiB", s.URL(name), MaxRecord>>20).Then("restore that object")
	}
	return data, err
}

// Create writes a record unless there is one, and returns the one that stands.
func (s *Store) Create(ctx context.Context, name string, data []byte) ([]byte, error) {
	err := s.put(ctx, name, bytes.NewReader(data), int64(len(data)), digest.Of(data), false)
	if errors.Is(err, fs.ErrExist) {
		return s.Get(ctx, name)
	}
	return data, err
}

// Replace writes a record, whatever was there.
func (s *Store) Replace(ctx context.Context, name string, data []byte) error {
	return s.put(ctx, name, bytes.NewReader(data), int64(len(data)), digest.Of(data), true)
}

// List returns the names of the records in a folder, less that folder.
func (s *Store) List(ctx context.Context, folder string) (names []string, err error) {
	prefix := s.prefix + folder + "/"
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, s.explain(ctx, folder, object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") {
			names = append(names, strings.TrimPrefix(object.Key, prefix))
		}
	}
	return names, ctx.Err()
}

// Check refuses a store that cannot be written, or in which a second writer would replace the first's record.
func (s *Store) Check(ctx context.Context) error {
	const name = "trvs-store"
	for try := range 2 {
		data := fmt.Appendf(nil, "A store of trvs. This object shows that writes can be conditional (%d).\n", try)
		if err := s.put(ctx, name, bytes.NewReader(data), int64(len(data)), digest.Of(data), false); err != nil {
			return unlessThere(err)
		}
	}
	return fault.New(Refused, "the store %s ignores If-None-Match, so a finished trial could be overwritten", s.URL("")).
		Then("use a server that has conditional writes, such as Amazon S3 or SeaweedFS")
}
