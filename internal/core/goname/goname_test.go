package goname

import (
	"reflect"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	got := Read(`package p
import ("math/rand/v2"; "gopkg.in/yaml.v3"; is "testing")
var a, _ = func() int { var local int; return local }(), 0
type b struct{ field int }
func (b) method() {}
func c() { type local int }
func init() { c(); max := min(rand.Int(), a.x) }`)
	if want := (File{"p", []string{"a", "b", "c"}, []string{"rand", "yaml", "is"}, []string{"min", "rand"}, []string{"a"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRename(t *testing.T) {
	for _, want := range []string{
		`func n_() { n_(); other.n(); print("n") } // n`,
		`type t struct{ n int }; func (t) n() {}; type i interface{ n() }; var v = t{n: n_}`,
		`var v = map[int]int{n_: 1}; func f(n_ int) int { return n_ }`,
		`type n_ struct{}; type t struct{ *n_ }; var v = t{n_: nil}.n_`,
		`func n( {`,
	} {
		want = "package n\n" + want
		if got := Rename(strings.ReplaceAll(want, "_", ""), []string{"n"}, "_"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestStubs(t *testing.T) {
	const source = "package a\nimport (\"io\"; o \"os\"; \"fmt\")\nfunc (f *fake[T]) A(r io.Reader) (a, b *o.File) { fmt.Print() }\nfunc (fake) B() {}\nfunc A() {}\n"
	const want = "package a\nimport \"io\"\nimport o \"os\"\nfunc (f *fake[T]) A(r io.Reader) (_ *o.File, _ *o.File, ) { return }\n"
	if got := Stubs(source, Methods(source)[:1]); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
