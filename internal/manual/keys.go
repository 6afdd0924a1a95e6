package main

import (
	"errors"
	"fmt"
	"go/ast"
	"reflect"
)

// keyFiles are the files that users write, with the types that they are read into.
var keyFiles = []struct{ title, typ, intro string }{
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

func keysPage(src *source) string {
	page := "# Keys of files\n\nThese files are TOML, in UTF-8 or in UTF-16 with a byte-order mark, with any line ends. An unknown key is refused.\n" +
		"`tests.run` stands for `run` under `[tests]`, `NAME` for a name of your own, and `[]` for each entry of a list.\n"
	k := keyLister{src: src, listed: map[string]string{}}
	for _, file := range keyFiles {
		t, found := src.types[file.typ]
		if !found {
			src.gaps = errors.Join(src.gaps, fmt.Errorf("there is no type %s", file.typ))
		}
		k.rows = nil
		k.listed[file.typ] = file.title
		k.list(t.place, t.expr, "")
		page += "\n## " + file.title + "\n\n" + file.intro + "\n" + table([]string{"Key", "Meaning"}, k.rows)
	}
	return page
}

type keyLister struct {
	src    *source
	rows   [][]string
	listed map[string]string // where the keys of each named type stand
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
			k.field(at, field, prefix)
		}
		return true
	}
	name := at.typeName(expr)
	if where, found := k.listed[name]; found {
		k.rows = append(k.rows, []string{code(prefix[1:] + ".*"), "The keys of " + where + "."})
		return true
	}
	t, found := k.src.types[name]
	if !found || !k.list(t.place, t.expr, prefix) {
		return false
	}
	if k.listed[name] = "the top level"; prefix != "" {
		k.listed[name] = code(prefix[1:])
	}
	return true
}

func (k *keyLister) field(at place, field *ast.Field, prefix string) {
	if len(field.Names) == 0 {
		k.list(at, field.Type, prefix)
		return
	}
	var key string
	if field.Tag != nil {
		key = reflect.StructTag(stringOf(field.Tag)).Get("toml")
	}
	if key == "" || key == "-" {
		return
	}
	path, doc := prefix+"."+key, comment(field.Doc, field.Comment)
	addRow := func() {
		k.rows = append(k.rows, []string{code(path[1:]), k.src.meaning(field, field.Names[0].Name, doc)})
	}
	if doc != "" {
		addRow()
	}
	// A table needs no comment of its own.
	if isTable := k.list(at, field.Type, path); !isTable && doc == "" {
		addRow()
	}
}
