package batch

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/judge/agent"
)

// The versions of the two forms of a candidate set.
const (
	JSONVersion = "traaviis.candidate-set.v1"
	TOMLVersion = "trvs.candidates.v1"
)

// Refusals of a candidate set.
const (
	// Unreadable means that the file of candidates is missing or cannot be read.
	Unreadable fault.Code = "CANDIDATE_SET_UNREADABLE"
	// Malformed means that the file of candidates is written wrongly.
	Malformed fault.Code = "CANDIDATE_SET_MALFORMED"
	// UnknownVersion means that a TRAAVIIS candidate set has an unknown version.
	UnknownVersion fault.Code = "CANDIDATE_SET_VERSION"
	// Empty means that the file of candidates lists none.
	Empty fault.Code = "CANDIDATE_SET_EMPTY"
	// BadKey means that a candidate's key cannot be the name of a folder.
	BadKey fault.Code = "CANDIDATE_KEY_INVALID"
	// DuplicateKey means that two candidates have the same key.
	DuplicateKey fault.Code = "CANDIDATE_KEY_DUPLICATE"
	// BadArgv means that a candidate has neither a preset nor a usable argv, or has both.
	BadArgv fault.Code = "CANDIDATE_ARGV_INVALID"
)

// Candidate is an agent with a name. One from the JSON form has only Argv.
type Candidate struct {
	Key string
	agent.Options
}

// Read returns the candidates in a file, sorted by key. A name that ends in
// .toml has the native form, and any other the JSON form. Paths start at the file's folder.
func Read(file string) ([]Candidate, error) {
	data, err := disk.ReadFile(file, tomlfile.MaxBytes)
	if err != nil {
		return nil, fault.New(Unreadable, "cannot read the candidate set: %w", err).Then("give --candidates a .toml or .json file")
	}
	set, err := Parse(file, data)
	for i := range set {
		set[i].Dir = disk.Real(filepath.Dir(file))
	}
	return set, err
}

const maxKey = 64

var keyForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// Parse is [Read] for a file's contents.
func Parse(file string, data []byte) ([]Candidate, error) {
	parse := parseJSON
	if strings.EqualFold(filepath.Ext(file), ".toml") {
		parse = parseTOML
	}
	set, err := parse(file, data)
	if err != nil {
		return nil, err
	}
	if len(set) == 0 {
		return nil, fault.New(Empty, "%s has no candidate", file).Then("add at least one under candidates")
	}
	slices.SortFunc(set, func(a, b Candidate) int { return strings.Compare(a.Key, b.Key) })
	for i, c := range set {
		if len(c.Key) > maxKey || !keyForm.MatchString(c.Key) || strings.Contains(c.Key, "--") {
			return nil, badKey(file, canon.String(c.Key))
		}
		if i > 0 && set[i-1].Key == c.Key {
			return nil, fault.New(DuplicateKey, "%s has two candidates called %q", file, c.Key).Then("give each its own key")
		}
	}
	return set, nil
}

func badKey(file string, key canon.Value) error {
	return fault.New(BadKey, "%s: %.80s cannot be a candidate's key", file, key).
		Then("use up to 64 letters, digits and _ . - with a letter or digit first, and no --")
}

func parseJSON(file string, data []byte) (set []Candidate, err error) {
	var doc canon.Value
	decoded, err := text.Decode(data)
	if err == nil {
		doc, err = canon.Parse([]byte(decoded))
	}
	if err != nil {
		return nil, fault.New(Unreadable, "%s is not JSON: %w", file, err).Then("correct it; a candidate set in TOML has a name that ends in .toml")
	}
	malformed := func(what string) error {
		return fault.New(Malformed, "%s: %s", file, what).
			Then(`write {"candidate_set_version": %q, "candidates": [{"candidate_key": "a", "argv": ["./agent"]}]}; presets and models need the TOML form`, JSONVersion)
	}
	if doc.Kind() != canon.KindObject {
		return nil, malformed("it is not an object")
	}
	if version := doc.Field("candidate_set_version"); !version.Equal(canon.String(JSONVersion)) {
		return nil, fault.New(UnknownVersion, "%s has the candidate_set_version %.80s", file, version).Then("write %q", JSONVersion)
	}
	for key := range doc.Without("candidate_set_version", "candidates").Members() {
		return nil, malformed("it has the unknown key " + key)
	}
	if doc.Field("candidates").Kind() != canon.KindArray {
		return nil, malformed("candidates is not a list")
	}
	for _, item := range doc.Field("candidates").Items() {
		if item.Kind() != canon.KindObject {
			return nil, malformed("a candidate is not an object")
		}
		for key := range item.Without("candidate_key", "argv").Members() {
			return nil, malformed("a candidate has the unknown key " + key)
		}
		key, ok := item.Field("candidate_key").Text()
		if !ok {
			return nil, badKey(file, item.Field("candidate_key"))
		}
		c := Candidate{Key: key}
		for _, arg := range item.Field("argv").Items() {
			word, isText := arg.Text()
			c.Argv, ok = append(c.Argv, word), ok && isText
		}
		if !ok || len(c.Argv) == 0 {
			return nil, fault.New(BadArgv, "%s: the argv of %q is not a list of one or more strings", file, key).Then(`write it as ["./agent", "--fast"]`)
		}
		set = append(set, c)
	}
	return set, nil
}
