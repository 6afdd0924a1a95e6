package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"reflect"
	"regexp"
	"strings"

	"github.com/trvs/trvs/internal/core/xslices"
)

type document struct{ title, typ, intro string }

// keyFiles are the files that users write, with the types that they are read into.
var keyFiles = []document{
	{"task.toml", "judge/task.Keys", "It starts with `version = \"trvs.task.v1\"`. A *path* is relative to the task's folder. A *glob* is relative to the subject's top\n" +
		"folder: `*` stays within one name, `**` crosses folders, and a glob that matches a folder covers all in it. A *command* is a\n" +
		"string for `sh -c`, or a list of words, and starts in that top folder. A *time* has a unit, as in `\"90s\"` or `\"1h30m\"`.\n" +
		"See [Tasks](../reference/tasks.md)."},
	{"suite.toml", "study/suite.File", "See [Suites and runs](../reference/runs.md)."},
	{"A file of candidates", "study/batch.candidatesFile", "Paths start at the file's folder. See [Variations](../reference/variations.md)."},
	{"A preset", "judge/agent.presetFile", "See [Agents](../reference/agents.md)."},
	{"A file of prices", "core/price.Table", "`--prices` names this file."},
	{"packet.toml", "exchange/packet.Config", "Its lists hold globs from the top of the tree. See [Packets](../reference/packets.md)."},
}

// jsonDocuments are what commands print or save, with the types that they are written from.
var jsonDocuments = []document{
	{"eval and report", "study/run.Evaluation", "A run's `evaluation.json` is the same."},
	{"eval --dry-run", "study/report.Forecast", "`batch --dry-run` gives the same."},
	{"compare", "study/report.Comparison", "A difference is the right side less the left."},
	{"batch", "study/report.Ranking", "A batch's `batch.json` is the same."},
	{"choose", "cli.choice", "It adds to the document of `batch`."},
	{"gate", "study/report.Ruling", "For a batch, `candidates` has each one's ruling."},
	{"mine", "study/mine.Summary", "See [why commits are skipped](values.md#skipped-commits)."},
	{"audit", "study/audit.Report", "`sound` counts all tasks that are not unsound."},
	{"verify-run", "study/run.Verification", "See [the outcomes](values.md#outcomes-of-verifying)."},
	{"needs", "study/inventory.Inventory", "`needs.lock` holds a part of this."},
	{"doctor", "judge/doctor.Report", "This is for the machine."},
	{"doctor --preset", "engine.AgentCheck", "This is for one agent."},
	{"cache", "engine.CacheSurvey", "`cache prune` gives the same."},
	{"receipt.json", "judge/evidence.Receipt", "`eval-one` prints the same."},
	{"execution_facts", "judge/evidence.Facts", "This part of a receipt says where the episode ran, and what really held there."},
	{"trace.json", "judge/evidence.Trace", "This says who the agent was, and what was left out of its changeset."},
	{"conduct.json", "core/behaviour.Conduct", "A behaviour task's episode has this."},
	{"episode.json", "judge/evidence.Manifest", "This is an episode's manifest."},
	{"journal.jsonl", "study/run.Entry", "Each line is one of these."},
}

func keysPage(src *source) string {
	return "# Keys of files\n\nThese files are TOML, in UTF-8 or in UTF-16 with a byte-order mark, with any line ends. An unknown key is refused.\n" +
		"`tests.run` stands for `run` under `[tests]`, `NAME` for a name of your own, and `[]` for each entry of a list.\n" +
		(&keyLister{src: src, tag: "toml"}).sections(keyFiles)
}

func jsonPage(src *source) string {
	return "# JSON fields\n\nThese are the fields of the main documents, as `--json` prints them. `NAME` stands for any key of an object, and `[]` for each\n" +
		"entry of a list. A figure that is unknown is null, never 0.\n" +
		(&keyLister{src: src, tag: "json"}).sections(jsonDocuments)
}

// A keyLister lists the keys of documents from the tags of their types. Those of a type stand in one place.
type keyLister struct {
	src    *source
	tag    string
	title  string // of the document at hand
	rows   [][]string
	listed map[string]listing
}

// A listing is where the keys of a named type stand.
type listing struct {
	title, prefix string
	keys          []string
}

func (k *keyLister) sections(documents []document) (text string) {
	k.listed = map[string]listing{}
	for _, d := range documents {
		k.rows, k.title = nil, d.title
		if !k.listNamed(d.typ, "") {
			k.src.gaps = errors.Join(k.src.gaps, fmt.Errorf("there is no type %s", d.typ))
		}
		text += "\n## " + d.title + "\n\n" + d.intro + "\n" + table([]string{"Key", "Meaning"}, k.rows)
	}
	return text
}

// list adds the keys that a type holds, and reports whether there are any. Their names follow prefix.
func (k *keyLister) list(at place, expr ast.Expr, prefix string) bool {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return k.list(at, expr.X, prefix)
	case *ast.ArrayType:
		return k.list(at, expr.Elt, prefix+"[]")
	case *ast.MapType:
		return k.list(at, expr.Value, prefix+".NAME")
	case *ast.StructType:
		for _, field := range expr.Fields.List {
			k.field(at, expr, field, prefix)
		}
		return true
	}
	return k.listNamed(at.typeName(expr), prefix)
}

func (k *keyLister) listNamed(name, prefix string) bool {
	if at, found := k.listed[name]; found {
		where := "the top level"
		if at.prefix != "" {
			where = code(at.prefix[1:])
		}
		if at.title != k.title {
			where += " under *" + at.title + "*"
		}
		if where = "The keys of " + where; len(at.keys) > 0 && len(at.keys) <= 4 {
			where = "Has " + codes(at.keys, ", ")
		}
		k.rows = append(k.rows, []string{code((prefix + ".*")[1:]), where + "."})
		return true
	}
	t, before := k.src.types[name], len(k.rows)
	k.listed[name] = listing{k.title, prefix, nil}
	if t.expr == nil || !k.list(t.place, t.expr, prefix) || len(k.rows) == before {
		delete(k.listed, name)
		return false
	}
	keys := xslices.Map(k.rows[before:], func(row []string) string { return ("." + strings.Trim(row[0], "`"))[len(prefix)+1:] })
	k.listed[name] = listing{k.title, prefix, keys}
	return true
}

func (k *keyLister) key(field *ast.Field) (key, options string) {
	if field.Tag != nil {
		key, options, _ = strings.Cut(reflect.StructTag(stringOf(field.Tag)).Get(k.tag), ",")
	}
	return key, options
}

var goName = regexp.MustCompile(`\\\[[\w.]+\]|\b([A-Z]\w*|nil)\b`)

// inJSON returns a comment on a field with the fields of its struct called by their keys.
func (k *keyLister) inJSON(owner *ast.StructType, doc string) string {
	words := map[string]string{"nil": "null"}
	for _, field := range owner.Fields.List {
		if key, _ := k.key(field); key != "" && key != "-" && len(field.Names) > 0 {
			words[field.Names[0].Name] = code(key)
		}
	}
	return goName.ReplaceAllStringFunc(prose(doc), func(word string) string { return cmp.Or(words[word], strings.Trim(word, `\[]`)) })
}

func (k *keyLister) field(at place, owner *ast.StructType, field *ast.Field, prefix string) {
	key, options := k.key(field)
	if key == "" && (len(field.Names) == 0 || options == "inline") {
		k.list(at, field.Type, prefix)
	}
	if key == "" || key == "-" {
		return
	}
	path, name, doc := prefix+"."+key, key, comment(field.Doc, field.Comment)
	if len(field.Names) > 0 {
		name = field.Names[0].Name
	}
	addRow := func() {
		// Each key that users write must be explained. Most names in JSON speak for themselves.
		if k.tag == "toml" {
			k.rows = append(k.rows, []string{code(path[1:]), k.src.meaning(field, name, doc)})
		} else {
			k.rows = append(k.rows, []string{code(path[1:]), strings.TrimSpace(k.inJSON(owner, doc) + k.src.choices(at.typeName(field.Type)))})
		}
	}
	if doc != "" {
		addRow()
	}
	if isTable := k.list(at, field.Type, path); !isTable && doc == "" {
		addRow()
	}
}

// choices lists the constants of a type of words, in brackets.
func (s *source) choices(typ string) string {
	var words []string
	for _, v := range s.values {
		if word := stringOf(v.expr); v.typ == typ && typ != "" && word != "" && errorCode(v) == "" {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return ""
	}
	return " (" + codes(words, ", ") + ")"
}
