package attest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/evidence"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/trvs/trvs/signature/v1"

	ending       = ".dsse.json"
	runSignature = "signature" + ending

	// maxEnvelope limits the size of a signature's file.
	maxEnvelope = 512 << 20
	// maxSignatures limits the signatures in one file.
	maxSignatures = 64
)

// Refusals.
const (
	// BadKey means that a key's file cannot be read, or is not an Ed25519 key of the kind that is needed.
	BadKey fault.Code = "KEY_UNUSABLE"
	// KeyExists means that trvs keygen would replace a file.
	KeyExists fault.Code = "KEY_EXISTS"
	// Unsignable means that a path is nothing that can be signed, or is a run in progress.
	Unsignable fault.Code = "SIGN_REFUSED"
)

// Kind is what sort of thing is signed.
type Kind string

// The kinds.
const (
	Run     Kind = "run"
	Batch   Kind = "batch"
	Episode Kind = "episode"
	Bundle  Kind = "bundle"
)

// Target is a thing that can be signed.
type Target struct {
	Path string
	Kind Kind
}

// File returns where the signature is: in a run or a batch, and beside an episode or a bundle, which may hold no other file.
func (t Target) File() string {
	path := filepath.Clean(t.Path)
	if t.Kind == Run || t.Kind == Batch {
		return filepath.Join(path, runSignature)
	} else if name := filepath.Base(path); name == "." || name == ".." {
		path = disk.Real(path)
	}
	return path + ending
}

// HasSignature reports whether there is a file for [Check] to read.
func (t Target) HasSignature() bool { return disk.Has(t.File()) }

type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     struct {
		Kind Kind `json:"kind"`
	} `json:"predicate"`
}

// Signature tells of one that was made.
type Signature struct {
	Kind  Kind   `json:"kind"`
	File  string `json:"signature_file"`
	KeyID string `json:"key_id"`
	// Others counts the signatures on the same statement that were kept.
	Others int `json:"other_signatures"`
}

// Sign signs t as it is now. Signatures by other keys stay if they are of the same bytes.
func Sign(ctx context.Context, t Target, key *Key) (*Signature, error) {
	if _, inside := disk.Within(disk.Real(t.Path), disk.Real(key.file)); inside {
		return nil, fault.New(Unsignable, "the private key lies in %s, and would be handed over with it", t.Path).Then("move the key elsewhere")
	}
	s := statement{Type: statementType, PredicateType: predicateType}
	var err error
	if s.Subject, err = t.subjects(ctx); err != nil {
		return nil, err
	}
	s.Predicate.Kind = t.Kind
	signer, err := dsse.NewEnvelopeSigner(key)
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(ctx, payloadType, canon.MustFrom(s).Bytes())
	if err != nil {
		return nil, err
	}
	if old, err := readEnvelope(t.File()); err == nil && old.Payload == envelope.Payload && old.PayloadType == payloadType {
		others := slices.DeleteFunc(old.Signatures, func(s dsse.Signature) bool { return s.KeyID == key.ID })
		envelope.Signatures = append(others, envelope.Signatures...)
	}
	if len(envelope.Signatures) > maxSignatures {
		return nil, fault.New(Unsignable, "%s has %d signatures already", t.File(), maxSignatures).Then("move it elsewhere first")
	}
	if err := disk.WriteFile(t.File(), canon.MustFrom(envelope).Pretty()); err != nil {
		return nil, fault.New(evidence.Unwritable, "cannot write the signature: %w", err).Then("sign a copy in a folder that you can write")
	}
	return &Signature{t.Kind, t.File(), key.ID, len(envelope.Signatures) - 1}, nil
}

func readEnvelope(file string) (*dsse.Envelope, error) {
	content, err := disk.ReadText(file, maxEnvelope)
	if err != nil {
		return nil, err
	}
	e := new(dsse.Envelope)
	if err := json.Unmarshal([]byte(content), e); err != nil {
		return nil, err
	}
	if len(e.Signatures) == 0 {
		return nil, errors.New("it holds no signature")
	} else if len(e.Signatures) > maxSignatures {
		return nil, fmt.Errorf("it holds more than %d signatures", maxSignatures)
	}
	return e, nil
}
