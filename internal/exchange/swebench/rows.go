// Package swebench takes SWE-bench's rows and predictions in, and gives
// predictions and its report out.
//
// A row becomes an ordinary task, which says in its own keys how it is graded.
// The rules for logs are in package swelog.
package swebench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
)

// MaxFile bounds a file of rows or predictions, in bytes, and again once it is unpacked.
const MaxFile = 2 << 30

// row is one instance. Which of its fields are there depends on its version.
type row struct {
	ID         string `json:"instance_id"`
	Repo       string `json:"repo"`
	BaseCommit string `json:"base_commit"`
	Problem    string `json:"problem_statement"`
	Patch      string `json:"patch"`
	TestPatch  string `json:"test_patch"`
	Version    word   `json:"version"`
	CreatedAt  date   `json:"created_at"`
	FailToPass ids    `json:"FAIL_TO_PASS,case:ignore"`
	PassToPass ids    `json:"PASS_TO_PASS,case:ignore"`

	Image    string `json:"image"`
	Script   string `json:"eval_script"`
	Parser   string `json:"log_parser"`
	EvalType string `json:"eval_type"`

	// These are SWE-bench Pro's.
	DockerhubTag string `json:"dockerhub_tag"`
	BeforeTests  string `json:"before_repo_set_cmd"`
	TestFiles    ids    `json:"selected_test_files_to_run"`
	Requirements string `json:"requirements"`
	Interface    string `json:"interface"`

	// These show a data set with rules of its own.
	Assets    jsontext.Value `json:"image_assets"`
	ImageName string         `json:"image_name"`
}

// lenient takes what Python's JSON writer gives.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// readRecords returns the objects of a JSON, JSON Lines or Parquet file.
func readRecords(name string) ([]jsontext.Value, error) {
	data, err := disk.ReadFile(name, MaxFile)
	var records []jsontext.Value
	if err == nil {
		records, err = parseRecords(data)
	}
	if err != nil {
		return nil, fault.New(convert.Unreadable, "cannot read %s: %w", name, err).Then("give a JSON array, JSON Lines or Parquet file with an instance_id in each record")
	}
	return records, nil
}

func parseRecords(data []byte) (records []jsontext.Value, err error) {
	if bytes.HasPrefix(data, []byte("PAR1")) {
		records, err = parquetRecords(data)
	} else {
		records, err = jsonRecords(data)
	}
	if err == nil && len(records) == 0 {
		err = errors.New("it holds no record")
	}
	return records, err
}

func jsonRecords(data []byte) (records []jsontext.Value, err error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	in := jsontext.NewDecoder(strings.NewReader(decoded), lenient())
	for {
		value, err := in.ReadValue()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + strings.Count(decoded[:min(int(syntax.ByteOffset), len(decoded))], "\n")
			return nil, fmt.Errorf("line %d is not JSON: %w", line, syntax.Err)
		} else if err != nil {
			return nil, err
		}
		if value.Kind() == '{' && idOf(value) != "" {
			records = append(records, value.Clone())
			continue
		}
		inner := members(value)
		if len(inner) == 0 && value.Kind() != '[' || slices.ContainsFunc(inner, func(v jsontext.Value) bool { return idOf(v) == "" }) {
			return nil, fmt.Errorf("a record that ends on line %d has no instance_id", 1+strings.Count(decoded[:in.InputOffset()], "\n"))
		}
		records = append(records, inner...)
	}
}

// members returns the items of a valid array, or the values of a valid object, in their order.
func members(value jsontext.Value) (values []jsontext.Value) {
	in := jsontext.NewDecoder(bytes.NewReader(value), lenient())
	open, _ := in.ReadToken()
	for kind := open.Kind(); kind == '[' || kind == '{'; {
		if kind == '{' {
			_, _ = in.ReadToken()
		}
		v, err := in.ReadValue()
		if err != nil {
			break
		}
		values = append(values, v.Clone())
	}
	return values
}

func idOf(record jsontext.Value) string {
	var r struct {
		ID string `json:"instance_id"`
	}
	_ = json.Unmarshal(record, &r, lenient())
	return r.ID
}

// parquetRecords turns each row into an object of strings and lists of strings, by the first name of each column.
func parquetRecords(data []byte) (records []jsontext.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library's way with some damaged files
			err = fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	reader, total := parquet.NewReader(file), 0
	defer reader.Close()
	for rows := make([]parquet.Row, 1); ; {
		n, err := reader.ReadRows(rows)
		if n > 0 {
			record := parquetRecord(file.Schema(), rows[0])
			if total += len(record); total > MaxFile || idOf(record) == "" {
				return nil, fmt.Errorf("row %d has no instance_id, or ends past %d GiB", len(records)+1, MaxFile>>30)
			}
			records = append(records, record)
		}
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil || n == 0 {
			return nil, cmp.Or(err, io.ErrNoProgress)
		}
	}
}

// parquetText spells out the two kinds of date whose numbers do not count from 1970 in seconds or their parts.
func parquetText(t parquet.Type, v parquet.Value) string {
	const day, julian1970 = 24 * 60 * 60, 2440588
	switch {
	case v.Kind() == parquet.Int96:
		parts := v.Int96()
		return time.Unix((int64(parts[2])-julian1970)*day, int64(parts[1])<<32|int64(parts[0])).UTC().Format(time.RFC3339Nano)
	case t.String() == parquet.Date().Type().String():
		return time.Unix(int64(v.Int32())*day, 0).UTC().Format(time.DateOnly)
	}
	return v.String()
}

func parquetRecord(schema *parquet.Schema, r parquet.Row) jsontext.Value {
	fields, paths := map[string]jsontext.Value{}, schema.Columns()
	r.Range(func(column int, values []parquet.Value) bool {
		var texts []string
		leaf, _ := schema.Lookup(paths[column]...)
		for _, v := range values {
			if !v.IsNull() {
				texts = append(texts, parquetText(leaf.Node.Type(), v))
			}
		}
		name := paths[column][0]
		if len(texts) > 0 && leaf.MaxRepetitionLevel == 0 {
			fields[name], _ = json.Marshal(texts[0], lenient())
		} else if len(texts) > 0 {
			fields[name], _ = json.Marshal(texts, lenient())
		}
		return true
	})
	record, _ := json.Marshal(fields, lenient()) // strings cannot fail
	return record
}
