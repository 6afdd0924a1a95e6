package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// otherFormats are the packages of the TRAAVIIS and IDKMesh formats, whose facts go last.
const otherFormats = "core/wrl core/plan exchange/bundle exchange/cohort exchange/packet host/forge serve/orsv1 study/battery"

// under reports whether pkg is one of a list of packages, or lies below one.
func under(pkg, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(top string) bool { return strings.HasPrefix(pkg+"/", top+"/") })
}

var codeName = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)

// errorCode returns the code that a value declares, or "". Its type says that it is one, or a call into package
// fault does, or it is one of a cohort's rules.
func errorCode(v value) (name string) {
	isCode := v.typ == "core/fault.Code"
	ast.Inspect(v.expr, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			isCode = isCode || strings.HasPrefix(v.typeName(n.Fun), "core/fault.")
		case *ast.CompositeLit:
			isCode = isCode || v.typeName(n.Type) == "exchange/cohort.rule"
		case *ast.BasicLit:
			if isCode && name == "" && codeName.MatchString(stringOf(n)) {
				name = stringOf(n)
			}
		}
		return true
	})
	return name
}

func errorsPage(src *source) string {
	meanings, native := map[string][]string{}, map[string]bool{}
	for _, v := range src.values {
		if name := errorCode(v); name != "" {
			if m := src.meaning(v.expr, v.name, v.doc); !slices.Contains(meanings[name], m) {
				meanings[name] = append(meanings[name], m)
			}
			native[name] = native[name] || !under(v.pkg, otherFormats)
		}
	}
	rows := map[bool][][]string{}
	for _, name := range slices.Sorted(maps.Keys(meanings)) {
		rows[native[name]] = append(rows[native[name]], []string{code(name), strings.Join(meanings[name], " Or: ")})
	}
	head := []string{"Code", "Meaning"}
	return "# Error codes\n\n```text\ntrvs: [SUITE_DRIFTED] suite has changed since it was frozen: the task fix-sum has changed in its hidden tests\n```\n\n" +
		"An error names its code and its cause, and usually the next step. Scripts may match on the code, which never changes.\n" +
		"A trial that one of these ends is unscored, and has the code as its cause.\n" + table(head, rows[true]) +
		"\n## TRAAVIIS and IDKMesh formats\n" + table(head, rows[false])
}

// valueTypes are the types whose constants a user meets in results.
var valueTypes = []struct{ title, typ, intro string }{
	{"Causes", "judge/episode.Cause", "A scored trial has the first of these that applies."},
	{"States of a task in a run", "study/run.State", "A run is complete only when every task is `scored`."},
	{"States of an attempt", "study/run.AttemptState", "The journal has these for attempts with no verdict."},
	{"Results of the control run", "judge/verify.Control", "A receipt has one of these as its `control`."},
	{"Grounds for a recommendation", "core/decide.Basis", "A recommendation has one of these as its `basis`."},
	{"Skipped commits", "study/mine.Code", "`trvs mine` gives one of these, or a [flag](#flags-of-a-task), for each commit that makes no task."},
	{"Findings of an audit", "study/audit.Kind", "A finding of one of these kinds makes a task unsound."},
	{"Flags of a task", "core/fair.Flag", "A flag is a doubt about a task. It changes no score."},
	{"Statuses of a tool call", "core/behaviour.Status", "Each call in `conduct.json` has one of these."},
	{"Outcomes of verifying", "judge/evidence.Outcome", "`trvs verify-run` and `trvs verify-episode` give one of these as `outcome`."},
	{"States of a signature", "exchange/attest.State", "With `--key`, the commands that verify give one of these as `signature.state`."},
}

func valuesPage(src *source) string {
	page := "# Words in results\n\nThese words appear in text and JSON output. Scripts may match on them.\n"
	for _, t := range valueTypes {
		var rows [][]string
		for _, v := range src.values {
			if word := stringOf(v.expr); v.typ == t.typ && word != "" {
				rows = append(rows, []string{code(word), src.meaning(v.expr, v.name, v.doc)})
			}
		}
		if len(rows) == 0 {
			src.gaps = errors.Join(src.gaps, fmt.Errorf("the type %s has no constants", t.typ))
		}
		page += "\n## " + t.title + "\n\n" + t.intro + "\n" + table([]string{"Word", "Meaning"}, rows)
	}
	return page
}

type topic struct{ title, packages string }

// limitTopics sort limits by the package that declares them. The first topic takes those that no other does.
var limitTopics = []topic{
	{"Tasks and changesets", ""},
	{"Behaviour tasks and needs", "core/behaviour host/fixture judge/need"},
	{"Agents and judges", "core/atif core/brief host/egress judge/agent"},
	{"Images", "host/image"},
	{"Runs and the viewer", "engine study/batch study/run view"},
	{"Archives and signatures", "exchange/attest host/archive"},
	{"Servers and clusters", "cluster serve"},
	{"TRAAVIIS and IDKMesh formats", otherFormats},
}

func limitsPage(src *source) string {
	rows := map[int][][]string{}
	for _, v := range src.values {
		if strings.HasPrefix(v.doc, v.name+" limits ") {
			i := max(0, slices.IndexFunc(limitTopics, func(t topic) bool { return under(v.pkg, t.packages) }))
			rows[i] = append(rows[i], []string{src.amount(v), src.meaning(v.expr, v.name, v.doc)})
		}
	}
	page := "# Limits\n\nWhat passes a limit is refused, unless its row says otherwise. A task sets its own [limits on memory, processes and disk](keys.md#tasktoml).\n"
	for i, t := range limitTopics {
		if len(rows[i]) > 0 {
			page += "\n## " + t.title + "\n" + table([]string{"At most", "Of"}, rows[i])
		}
	}
	return page
}

// amount words the value of a limit, which must be made of literals alone.
func (s *source) amount(v value) string {
	result, err := types.Eval(s.fset, nil, token.NoPos, types.ExprString(v.expr))
	if err != nil || result.Value == nil {
		s.gaps = errors.Join(s.gaps, fmt.Errorf("%s: write the limit %s with numbers alone", s.fset.Position(v.expr.Pos()), v.name))
		return ""
	}
	n, exact := constant.Int64Val(constant.ToInt(result.Value))
	switch {
	case !exact:
		return types.ExprString(v.expr)
	case !strings.HasPrefix(v.doc, v.name+" limits the size of "):
		return humanize.Comma(n)
	case n%1000 == 0:
		return strings.Replace(humanize.Bytes(uint64(n)), ".0", "", 1)
	}
	return strings.Replace(humanize.IBytes(uint64(n)), ".0", "", 1)
}
