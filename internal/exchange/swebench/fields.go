package swebench

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file reads the fields that data sets spell in several ways.

// word is a string, or a number as it is written.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if *w = ""; jsontext.Value(data).Kind() == '0' {
		*w = word(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(w), lenient())
}

// date is a moment in UTC, or zero if a row has none.
type date time.Time

func (d *date) UnmarshalJSON(data []byte) error {
	var w word
	err := w.UnmarshalJSON(data)
	t, ok := parseDate(strings.ToUpper(strings.TrimSpace(string(w))))
	if err != nil || !ok {
		return errors.New("a date must be like 2021-03-05 or 2021-03-05T10:00:00Z, or count from 1970")
	}
	*d = date(t.UTC())
	return nil
}

// parseDate takes a time with no zone to be in UTC, as GitHub's are.
func parseDate(s string) (time.Time, bool) {
	if s == "" || s == "NAT" || s == "NAN" || s == "NONE" { // how Python prints a missing one
		return time.Time{}, true
	}
	// Each unit's dates from 1973 to 5138 have a size of their own.
	if n, err := strconv.ParseFloat(s, 64); err == nil && n >= 1e8 && n < 1e20 {
		for n >= 1e11 {
			n /= 1000
		}
		return time.UnixMilli(int64(n*1000 + 0.5)), true
	}
	day, clock, _ := strings.Cut(strings.Replace(strings.TrimSuffix(s, "UTC"), " ", "T", 1), "T")
	s = strings.ReplaceAll(day, "/", "-") + "T" + strings.ReplaceAll(clock, " ", "")
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T", "20060102T150405", "20060102T"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(layout+zone, s); err == nil {
				return t, t.UTC().Year() > 0 && t.UTC().Year() <= 9999
			}
		}
	}
	return time.Time{}, false
}

// ids is an array of strings, or a string that holds one as JSON or Python writes it.
type ids []string

func (l *ids) UnmarshalJSON(data []byte) error {
	var held string
	if json.Unmarshal(data, &held, lenient()) == nil && held != "" {
		data = []byte(held)
	}
	if json.Unmarshal(data, (*[]string)(l), lenient()) == nil {
		return nil
	}
	var ok bool
	if *l, ok = pythonList(held); !ok {
		return errors.New("a list of tests must be a JSON array of strings, or a string that holds one, in JSON or Python")
	}
	return nil
}

// pythonList reads a list of plain string literals.
func pythonList(s string) (list []string, ok bool) {
	if s, ok = strings.CutPrefix(strings.TrimSpace(s), "["); !ok {
		return nil, false
	}
	for s = strings.TrimSpace(s); s != "]"; s = strings.TrimSpace(s) {
		var item string
		if item, s, ok = pythonString(s); !ok {
			return nil, false
		}
		if s, ok = strings.CutPrefix(strings.TrimSpace(s), ","); !ok && s != "]" {
			return nil, false
		}
		list = append(list, item)
	}
	return list, true
}

// pythonString reads the literal that starts s. A backslash that begins no escape stays, as in Python.
func pythonString(s string) (value, rest string, ok bool) {
	if s == "" || s[0] != '\'' && s[0] != '"' {
		return "", "", false
	}
	var b strings.Builder
	for rest = s[1:]; rest != ""; {
		if rest[0] == s[0] {
			return b.String(), rest[1:], true
		} else if strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`) {
			rest = rest[1:]
		} else if r, _, tail, err := strconv.UnquoteChar(rest, 0); err == nil {
			b.WriteRune(r)
			rest = tail
			continue
		}
		b.WriteByte(rest[0])
		rest = rest[1:]
	}
	return "", "", false
}
