package child

import (
	"go/build"
	"reflect"
	"testing"
)

func TestImportsOnlySyscall(t *testing.T) {
	for _, system := range []string{"linux", "darwin"} {
		context := build.Default
		context.GOOS = system
		pkg, err := context.ImportDir(".", 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Imports {
			if name != "syscall" && name != "unsafe" && name != "runtime" { // syscall itself needs the last
				t.Errorf("on %s it imports %s, which lets other packages' start-up run before each launch", system, name)
			}
		}
	}
}

func FuzzSpec(f *testing.F) {
	spec := Spec{
		Steps: []Step{{Op: Bind, Path: "/a", Source: "\xff", Data: "\x00", N: 1 << 63, M: 2, Optional: true}},
		Argv:  []string{"sh", ""}, Env: []string{"A=b"}, Dir: "/trvs", Terminal: true,
	}
	body := spec.Encode()[wordSize:]
	if got, err := decodeSpec(body); err != nil || !reflect.DeepEqual(got, spec) {
		f.Fatalf("decoded %+v, %v; want %+v", got, err, spec)
	}
	f.Add(body)
	f.Add(body[:len(body)-1])
	f.Fuzz(func(t *testing.T, body []byte) {
		first, err := decodeSpec(body)
		if err != nil {
			return
		}
		if second, err := decodeSpec(first.Encode()[wordSize:]); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
