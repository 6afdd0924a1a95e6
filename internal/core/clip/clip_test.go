package clip_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trvs/trvs/internal/core/clip"
)

func TestKeepsBothEndsHoweverTheStreamIsChunked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		head, tail := rapid.IntRange(0, 9).Draw(t, "head"), rapid.IntRange(0, 9).Draw(t, "tail")
		b, all := clip.New(head, tail), ""
		for _, chunk := range rapid.SliceOf(rapid.StringMatching("[a-z]{0,12}")).Draw(t, "chunks") {
			fmt.Fprint(b, chunk)
			all += chunk
		}
		want, lost := all, len(all)-head-tail
		if lost > 0 {
			want = all[:head]
			if tail > 0 {
				want += fmt.Sprintf("\n[trvs: output truncated, %d bytes cut here]\n", lost) + all[len(all)-tail:]
			}
		}
		if got := b.Log(); string(got.Data) != want || got.Cut != (lost > 0) {
			t.Fatalf("kept %q (cut %v) of %q, want %q", got.Data, got.Cut, all, want)
		}
	})
}

func TestAnEndingHasNoColours(t *testing.T) {
	log := clip.Log{Data: []byte("\x1b[0m\x1b[31m[ERROR]\x1b[m No such plugin\n\x1b[0m\x1b[0m")}
	if got, want := log.Ending(), "[ERROR] No such plugin"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongLogIsNotChangedByLaterWrites(t *testing.T) {
	head := strings.Repeat("a", 1<<20)
	b := clip.New(len(head), 2)
	fmt.Fprint(b, head+"bc")
	first := b.Log()
	fmt.Fprint(b, "de")
	if got, want := string(b.Log().Data[len(head):]), "\n[trvs: output truncated, 2 bytes cut here]\nde"; got != want {
		t.Errorf("the second log ends with %q, want %q", got, want)
	}
	if got := string(first.Data[len(head):]); got != "bc" {
		t.Errorf("the first log now ends with %q, want bc", got)
	}
}
