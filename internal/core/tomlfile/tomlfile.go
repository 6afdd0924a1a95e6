// Package tomlfile reads the TOML files that people write.
//
// A key that the target type lacks is refused with its line and the nearest
// known key, because a misspelt key would silently change what is measured.
package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Refusals.
const (
	// Malformed means that a file is not valid TOML, or a key has a value of the wrong type.
	Malformed fault.Code = "TOML_MALFORMED"
	// UnknownKey means that a file has a key that its format lacks. The message gives the line and the nearest known key.
	UnknownKey fault.Code = "TOML_UNKNOWN_KEY"
	// UnknownVersion means that a document has no version, or one that this trvs does not know.
	UnknownVersion fault.Code = "VERSION_UNKNOWN"
)

// MaxBytes limits the size of task.toml, suite.toml and other TOML files. It leaves room for lists of a hundred thousand tests.
const MaxBytes = 16 << 20

// Decode reads data, the contents of the file called name, into a struct.
func Decode(name string, data []byte, into any) error {
	return decode(name, data, into, true)
}

// DecodeVersion is [Decode] for a file whose "version" key must equal version.
// The version is checked first, since another version may have other keys.
func DecodeVersion(name string, data []byte, version string, into any) error {
	var head struct {
		Version any `toml:"version"`
	}
	if err := decode(name, data, &head, false); err != nil {
		return err
	}
	switch head.Version {
	case version:
		return Decode(name, data, into)
	case nil:
		return fault.New(UnknownVersion, "%s has no version", name).
			Then("make its first line: version = %q", version)
	default:
		return fault.New(UnknownVersion, "%s has version %q, but this trvs reads %q", name, fmt.Sprint(head.Version), version).
			Then("correct the version, or upgrade trvs if the file is newer")
	}
}

func decode(name string, data []byte, into any, strict bool) error {
	source, err := text.Decode(data)
	if err != nil {
		return fault.New(Malformed, "%s: %w", name, err).Then("save the file as UTF-8")
	}
	dec := toml.NewDecoder(strings.NewReader(source))
	if strict {
		dec.DisallowUnknownFields()
	}
	err = dec.Decode(into)
	if missing, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return unknownKey(name, &missing.Errors[0], reflect.TypeOf(into))
	}
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		return malformed(name, source, at)
	}
	if err != nil {
		return fault.New(Malformed, "%s: %s", name, strings.TrimPrefix(err.Error(), "toml: ")).Then("correct the file")
	}
	return nil
}

var wrongType = text.Regexp(`^cannot decode TOML ([a-z ]+?) into .*?(\S+)$`)

func malformed(name, source string, at *toml.DecodeError) error {
	line, _ := at.Position()
	cause, next := strings.TrimPrefix(at.Error(), "toml: "), "correct that line"
	if m := wrongType().FindStringSubmatch(cause); m != nil {
		cause = fmt.Sprintf("expected %s, found TOML %s", describe(m[2]), m[1])
	}
	var shown string
	if lines := strings.Split(source, "\n"); line >= 1 && line <= len(lines) {
		shown = fmt.Sprintf("%.200s", lines[line-1])
	}
	switch {
	case strings.ContainsAny(shown, "“”‘’"):
		next = `use straight quotes (") in place of curly ones`
	case strings.Contains(cause, "escape"):
		next = `write a backslash twice, or put the text in single quotes`
	}
	return fault.New(Malformed, "%s, line %d: %s", name, line, cause).WithLog(shown).Then("%s", next)
}

// describe puts the name of a Go type in the words of TOML.
func describe(goType string) string {
	switch goType = strings.TrimPrefix(goType, "*"); {
	case goType == "string":
		return "text in quotes"
	case goType == "bool":
		return "true or false"
	case strings.HasPrefix(goType, "[]"):
		return "a list in square brackets"
	case strings.HasPrefix(goType, "int"):
		return "a whole number"
	case strings.HasPrefix(goType, "float"):
		return "a number"
	case strings.HasPrefix(goType, "time."), strings.HasPrefix(goType, "toml."):
		return "a date"
	default:
		return "a table"
	}
}

func unknownKey(name string, at *toml.DecodeError, root reflect.Type) error {
	line, _ := at.Position()
	key, table := []string(at.Key()), root
	for i, part := range key {
		if next, ok := child(table, part); ok {
			table = next
			continue
		}
		err := fault.New(UnknownKey, "%s, line %d: unknown key %q", name, line, strings.Join(key[:i+1], "."))
		known := keys(table)
		if _, top := child(root, part); top && i > 0 {
			return err.Then("move %s above the first [table]", part)
		}
		if near, ok := text.Nearest(part, known); ok {
			return err.Then("did you mean %q?", near)
		}
		for _, other := range keys(root) {
			sub, _ := child(root, other)
			if _, ok := child(sub, part); ok && deref(sub).Kind() == reflect.Struct {
				return err.Then("%s belongs under [%s]", part, other)
			}
		}
		return err.Then("the keys here are: %s", strings.Join(known, ", "))
	}
	return fault.New(UnknownKey, "%s, line %d: unknown key %q", name, line, strings.Join(key, ".")).Then("remove it")
}

func deref(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// child returns the type of the value under key in a table of type t.
func child(t reflect.Type, key string) (reflect.Type, bool) {
	if t = deref(t); t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	for _, f := range fields(t) {
		if f.Name == key {
			return f.Type, true
		}
	}
	return nil, false
}

func keys(t reflect.Type) (names []string) {
	for _, f := range fields(deref(t)) {
		names = append(names, f.Name)
	}
	return names
}

// fields lists a struct's tagged fields under their TOML names.
func fields(t reflect.Type) (tagged []reflect.StructField) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.Name, _, _ = strings.Cut(f.Tag.Get("toml"), ","); f.Name != "" && f.Name != "-" {
			tagged = append(tagged, f)
		}
	}
	return tagged
}
