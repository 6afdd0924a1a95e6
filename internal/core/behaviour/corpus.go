package behaviour

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
)

// MaxCorpus limits the size of a corpus.
const MaxCorpus = 256 << 20

// Corpus is a list of records, one JSON object on each line.
type Corpus struct {
	Records int
	lines   map[string][][]byte // by id; the pieces of one document may share one
}

// ParseCorpus reads a corpus in UTF-8. A record without an id counts, and cannot be cited.
func ParseCorpus(data []byte) (*Corpus, error) {
	c, number := &Corpus{lines: map[string][][]byte{}}, 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		record, err := canon.Parse(line)
		if err != nil || record.Kind() != canon.KindObject {
			return nil, fmt.Errorf("line %d is not one JSON object", number)
		}
		if c.Records++; idOf(record.Field("id")) != "" {
			id := idOf(record.Field("id"))
			c.lines[id] = append(c.lines[id], line)
		}
	}
	return c, nil
}

func idOf(v canon.Value) string {
	if v.Kind() == canon.KindInt {
		return v.String()
	}
	return v.Str()
}

// Has reports whether some record has the id.
func (c *Corpus) Has(id string) bool { return len(c.lines[id]) > 0 }

// Quotes reports whether the quote is in some text of the cited record, white space aside.
func (c *Corpus) Quotes(cited Citation) bool {
	quote := squeeze(cited.Quote)
	var holds func(canon.Value) bool
	holds = func(v canon.Value) bool {
		return strings.Contains(squeeze(v.Str()), quote) || slices.ContainsFunc(children(v), holds)
	}
	return slices.ContainsFunc(c.lines[cited.ID], func(line []byte) bool {
		record, _ := canon.Parse(line)
		return holds(record)
	})
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }
