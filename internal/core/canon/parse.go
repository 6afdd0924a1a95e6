package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/fault"
)

// Limits of [Parse].
const (
	// MaxDepth limits the nesting of a JSON document, such as a result file.
	MaxDepth = 200
	// MaxBytes limits the size of a JSON document.
	MaxBytes  = 64 << 20
	MaxValues = 8 << 20 // values at all depths; bounds memory where each takes two bytes of text
)

// Codes of this package's errors.
const (
	// Invalid means that a document is not valid JSON, or holds a value that cannot be hashed, such as NaN.
	Invalid fault.Code = "JSON_INVALID"
	// TooLarge means that a JSON document is too large, or nested too deeply.
	TooLarge fault.Code = "JSON_TOO_LARGE"
	// BadShape means that a member of a JSON document is missing or has the wrong type.
	BadShape fault.Code = "JSON_SHAPE"
)

var (
	errDeep = fmt.Errorf("arrays and objects are nested more than %d deep", MaxDepth)
	errMany = fmt.Errorf("there are more than %d values", MaxValues)
)

// Parse reads one RFC 8259 value in UTF-8. A repeated key keeps its first place
// and its last value. It refuses a byte-order mark, an unpaired surrogate, a
// float beyond a double's range and text after the value.
func Parse(data []byte) (Value, error) {
	if len(data) > MaxBytes {
		return Value{}, fault.New(TooLarge, "the JSON text has %d bytes, over the limit of %d MiB", len(data), MaxBytes>>20).
			Then("make the document smaller")
	}
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(data, []byte(mark)) {
			return Value{}, fault.New(Invalid, "line 1, column 1: JSON must not start with a byte-order mark").
				Then("save the file as UTF-8 without a byte-order mark")
		}
	}
	r := reader{dec: newDecoder(data), values: MaxValues}
	v, err := r.value(MaxDepth)
	if err != nil {
		return Value{}, locate(data, r.at, err)
	}
	if rest := bytes.TrimLeft(data[r.dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return Value{}, locate(data, int64(len(data)-len(rest)), errors.New("there is text after the JSON value"))
	}
	return v, nil
}

// newDecoder reads data in place, which jsontext does only for a bytes.Buffer.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
}

// UnmarshalJSONFrom makes a Value usable as a field of a decoded struct. The
// decoder's own options and limits apply.
func (v *Value) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	r := reader{dec: dec, values: math.MaxInt}
	*v, err = r.value(math.MaxInt)
	return err
}

type reader struct {
	dec    *jsontext.Decoder
	values int   // how many more are allowed
	at     int64 // where the latest value starts
}

func (r *reader) value(depth int) (Value, error) {
	token, err := r.dec.ReadToken()
	if err != nil {
		return Value{}, err
	}
	r.at = r.dec.InputOffset() - 1
	if r.values--; r.values < 0 {
		return Value{}, errMany
	}
	switch token.Kind() {
	case 'n':
		return Value{}, nil
	case 't', 'f':
		return Bool(token.Bool()), nil
	case '"':
		return Value{kind: KindString, text: token.String()}, nil
	case '0':
		digits := token.String()
		v, ok := number(digits)
		if !ok {
			r.at -= int64(len(digits) - 1)
			return Value{}, fmt.Errorf("the number %.40s is too large for a 64-bit float", digits)
		}
		return v, nil
	case '[':
		return r.container(KindArray, ']', depth)
	default:
		return r.container(KindObject, '}', depth)
	}
}

func (r *reader) container(kind Kind, end jsontext.Kind, depth int) (Value, error) {
	if depth == 0 {
		return Value{}, errDeep
	}
	kids := &children{}
	for r.dec.PeekKind() != end {
		var key string
		if kind == KindObject {
			token, err := r.dec.ReadToken()
			if err != nil {
				return Value{}, err
			}
			key = token.String()
		}
		v, err := r.value(depth - 1)
		if err != nil {
			return Value{}, err
		}
		if kind == KindObject {
			kids.set(key, v)
		} else {
			kids.values = append(kids.values, v)
		}
	}
	_, err := r.dec.ReadToken()
	return Value{kind: kind, kids: kids}, err
}

// locate gives err its line and column: those of offset, unless it has its own.
func locate(data []byte, offset int64, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	code, next := Invalid, "correct the JSON at that place"
	switch {
	case errors.Is(err, io.EOF):
		err, next = errors.New("there is no JSON value"), "check that the file was written"
	case errors.Is(err, io.ErrUnexpectedEOF):
		offset, err, next = int64(len(data)), errors.New("the JSON ends too early"), "close every string, array and object"
	case errors.Is(err, errDeep), errors.Is(err, errMany):
		code, next = TooLarge, "make the document smaller"
	}
	before := data[:min(offset, int64(len(data)))]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fault.New(code, "line %d, column %d: %w", line, column, err).Then("%s", next)
}
