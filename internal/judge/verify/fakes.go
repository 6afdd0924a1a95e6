package verify

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/goname"
	"github.com/trvs/trvs/internal/host/tree"
)

// A fix in Go may add a method to an interface, and so to the tests' fakes, whose files are put back. If the compiler
// misses one, those methods are laid in a file of their own. They do nothing there, since a body could hold what the fix lacks.

// fakeMethods is such a file.
type fakeMethods struct {
	// from is the agent's file of tests.
	from    string
	file    tree.Entry
	methods []goname.Method
}

func (f fakeMethods) missedBy(log []byte) bool {
	return slices.ContainsFunc(f.methods, func(m goname.Method) bool { return bytes.Contains(log, []byte("(missing method "+m.Name+")")) })
}

// findFakes notes the methods that the changes add to types of the task's tests.
func (o *ownFiles) findFakes(ctx context.Context, changes tree.Changeset, leftOut map[string]bool) (err error) {
	read := func(e tree.Entry) (text string) {
		if err == nil {
			text, err = o.readText(ctx, e)
		}
		return text
	}
	edited := slices.DeleteFunc(slices.Clone(changes), func(e tree.Entry) bool {
		return !leftOut[e.Path] || !strings.HasSuffix(e.Path, "_test.go") || o.spec.AuthorProtects(e.Path)
	})
	for _, e := range edited[:min(len(edited), maxTestFiles)] {
		text := read(e)
		methods := goname.Methods(text)
		if len(methods) == 0 {
			continue
		}
		dir, _ := tree.Split(e.Path)
		_, tests, errList := o.goFilesIn(ctx, dir, nil, o.hidden)
		if errList != nil {
			return errList
		}
		var types []string
		for _, test := range tests {
			text := read(test)
			had := goname.Methods(text)
			types, methods = append(types, goname.Read(text).Declared...), slices.DeleteFunc(methods, func(m goname.Method) bool { return slices.Contains(had, m) })
		}
		methods = slices.DeleteFunc(methods, func(m goname.Method) bool { return !slices.Contains(types, m.Type) })
		if len(methods) > 0 && err == nil {
			f := fakeMethods{from: e.Path, methods: methods}
			f.file, err = o.withText(ctx, tree.Entry{Path: strings.TrimSuffix(e.Path, "_test.go") + ".own_test.go", Kind: tree.File}, goname.Stubs(text, methods))
			o.fakes = append(o.fakes, f)
		}
	}
	return err
}
