package attest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
)

// State is the verdict on a signature.
type State string

// The states. Only Signed is a yes.
const (
	// Signed means that the key in signature.key_id signed exactly these bytes.
	Signed State = "signed"
	// Missing means that there is no signature's file.
	Missing State = "missing"
	// OtherKey means that no signature is by a key that you gave.
	OtherKey State = "other_key"
	// Changed means that a file was changed, added or removed since. A run that was resumed must be signed again.
	Changed State = "changed"
	// Damaged means that the signature's own file was changed.
	Damaged State = "damaged"
)

// Verdict says who vouches for a target.
type Verdict struct {
	State State `json:"state"`
	// KeyID is set only where the state is Signed.
	KeyID  string `json:"key_id,omitzero"`
	Detail string `json:"detail"`
	Next   string `json:"next,omitzero"`
}

// Check says whether one of the keys signed t as it is now. An episode is also covered by the signature of its run.
func Check(ctx context.Context, t Target, keys []*Key) (*Verdict, error) {
	v, err := check(ctx, t, keys, t.subjects, "")
	if err != nil || v.State == Signed || t.Kind != Episode {
		return v, err
	}
	dir := disk.Real(t.Path)
	name := filepath.Base(dir)
	ofRun, err := check(ctx, Target{filepath.Dir(dir), Run}, keys, func(ctx context.Context) ([]subject, error) {
		sum, err := hashFolder(ctx, dir)
		return []subject{{name, map[string]string{folderAlgorithm: sum}}}, err
	}, name)
	if err != nil || ofRun.State == Signed || v.State == Missing && ofRun.State != Missing {
		return ofRun, err
	}
	return v, nil
}

// check holds what here returns against t's signature: all of it, or the one subject named only.
func check(ctx context.Context, t Target, keys []*Key, here func(context.Context) ([]subject, error), only string) (*Verdict, error) {
	const again = "get it again from whoever signed it"
	file := t.File()
	envelope, err := readEnvelope(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &Verdict{State: Missing, Detail: "there is no " + file, Next: "get that file from whoever signed, or make it with trvs sign"}, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		return &Verdict{State: Damaged, Detail: fmt.Sprintf("%s is no DSSE envelope: %v", file, err), Next: again}, nil
	}
	key, payload := signer(ctx, *envelope, keys)
	if key == nil {
		return refusal(file, envelope, keys), nil
	}
	var s statement
	if envelope.PayloadType != payloadType || json.Unmarshal(payload, &s) != nil || s.Type != statementType || s.PredicateType != predicateType {
		return nil, fault.New(tomlfile.UnknownVersion, "%s is signed, but holds a kind of statement that this trvs does not know", file).Then("upgrade trvs")
	}
	s.Subject = slices.DeleteFunc(s.Subject, func(s subject) bool { return only != "" && s.Name != only })
	subjects, err := here(ctx)
	found := t.differences(s.Subject, subjects)
	switch {
	case fault.CodeOf(err) == Unsignable:
		found = []string{err.Error()}
	case err != nil:
		return nil, err
	case s.Predicate.Kind != t.Kind:
		found = []string{fmt.Sprintf("what was signed is no %s", t.Kind)}
	case len(found) == 0:
		return &Verdict{State: Signed, KeyID: key.ID, Detail: fmt.Sprintf("%s (%s)", key.ID, key.file)}, nil
	}
	return &Verdict{State: Changed, Detail: "since it was signed, " + table.Few(found, 3, "; ", "; "), Next: again + "; if the change is yours, such as a resumed run, sign again"}, nil
}

// signer returns the first of the keys that signed the envelope, and the bytes that it signed.
func signer(ctx context.Context, e dsse.Envelope, keys []*Key) (*Key, []byte) {
	signatures := e.Signatures
	for _, key := range keys {
		verifier, err := dsse.NewEnvelopeVerifier(key)
		if err != nil {
			continue
		}
		// One at a time and with no id: other tools name keys in other ways, and one malformed signature must not hide a good one.
		for _, s := range signatures {
			e.Signatures = []dsse.Signature{{Sig: s.Sig}}
			if _, payload, err := verifier.VerifyAndDecode(ctx, &e); err == nil {
				return key, payload
			}
		}
	}
	return nil, nil
}

// refusal explains a failure by the ids in the envelope, which anyone could have written.
func refusal(file string, e *dsse.Envelope, keys []*Key) *Verdict {
	for _, key := range keys {
		if slices.ContainsFunc(e.Signatures, func(s dsse.Signature) bool { return s.KeyID == key.ID }) {
			return &Verdict{State: Damaged, Detail: file + " names that key, but its signature does not hold", Next: "get it again from whoever signed it"}
		}
	}
	return &Verdict{
		State: OtherKey, Detail: fmt.Sprintf("the signature is not by %s; it claims to be by %q", keys[0].file, table.Fit(e.Signatures[0].KeyID, 60)),
		Next: "check that you have the signer's public key, from a source that you trust",
	}
}
