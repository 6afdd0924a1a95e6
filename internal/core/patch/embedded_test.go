package patch

import (
	"slices"
	"testing"
)

const (
	editedSpan = "--- a/a b.py\t\n+++ b/a b.py\t\n@@ -1,3 +1,2 @@ def f():\n one\n\n--- a/x\n@@ -9 +8,2 @@\n-two\n+++ b/x\n+2\n\\ No newline at end of file\n"
	addedSpan  = "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x\n"
	carrier    = "git apply - <<'END'\n" + editedSpan + "--- a/old\n+++ b/renamed\n@@ -1 +1 @@\n-a\n+b\n" +
		"--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\nnew file mode 100644\n" + addedSpan + "END\n+ more\n"
)

func TestEmbedded(t *testing.T) {
	var got []string
	for _, s := range Embedded(carrier) {
		got = append(got, s.Path, carrier[s.Start:s.End])
	}
	if want := []string{"a b.py", editedSpan, "new", addedSpan}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, err := Hunks("new", nil, "x\n"); got != "--- /dev/null\n+++ b/new\n@@ -0,0 +1,1 @@\n+x\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzEmbedded(f *testing.F) {
	f.Add(carrier)
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, s := range Embedded(text) {
			if s.Start < end || s.End <= s.Start || s.End > len(text) {
				t.Errorf("%+v follows %d", s, end)
			}
			end = s.End
		}
	})
}
