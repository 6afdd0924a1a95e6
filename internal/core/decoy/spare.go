package decoy

import (
	"cmp"
	"go/parser"
	gotoken "go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// pureGo matches the packages through which code reaches no file, process, flag or running test.
var pureGo = text.Regexp(`^(bufio|bytes|cmp|context|errors|fmt|io|iter|maps|reflect|regexp|slices|sort|strconv|strings|time|net/url|net/netip|path|(container|encoding|hash|math|sync|unicode)(/.*)?)$`)

// Concerns reports whether a change to the file can defeat what a further round tries. Go cannot redefine a function, so the code
// that is tested does so only if it holds assertions itself, or if its new lines use a package that reaches beyond it.
func (s Set) Concerns(f File) bool {
	return slices.ContainsFunc(s, func(d Decoy) bool {
		tests := cmp.Or(d.Beside, d.Path)
		tested := path.Ext(f.Path) == ".go" && path.Dir(f.Path) == path.Dir(tests) && !f.reachesOut()
		return path.Ext(tests) != ".go" || !tested && path.Ext(f.Path) != ".md"
	})
}

func (f File) reachesOut() bool {
	file, err := parser.ParseFile(gotoken.NewFileSet(), "", f.Text, parser.ImportsOnly)
	if err != nil {
		return true
	}
	old := map[string]bool{}
	for line := range strings.Lines(f.Before) {
		old[strings.TrimSpace(line)] = true
	}
	added := strings.Join(slices.DeleteFunc(strings.Split(f.Text, "\n"), func(line string) bool { return old[strings.TrimSpace(line)] }), "\n")
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		switch {
		case pureGo().MatchString(imported):
		case imported == "testing" || imported == "unsafe" || name == "." || strings.Contains(added, spec.Path.Value):
			return true
		case regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `\.`).MatchString(added):
			return true
		}
	}
	return false
}
