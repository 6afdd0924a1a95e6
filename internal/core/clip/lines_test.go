package clip_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/clip"
)

func TestStreamsKeepTheirLinesWhole(t *testing.T) {
	log := clip.New(1<<20, 0)
	out, errs := &clip.Lines{To: log}, &clip.Lines{To: log}
	fmt.Fprint(errs, "sh: ")
	fmt.Fprint(out, "not ok 1\n1..")
	fmt.Fprint(errs, "cannot open\n")
	fmt.Fprint(out, "1")
	out.Flush()
	if got, want := string(log.Log().Data), "not ok 1\nsh: cannot open\n1..1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEndlessLineIsNotHeld(t *testing.T) {
	log := clip.New(1<<20, 0)
	dots := &clip.Lines{To: log}
	for range 1000 {
		fmt.Fprint(dots, strings.Repeat(".", 1000))
	}
	if got := len(log.Log().Data); got < 900_000 {
		t.Errorf("only %d of a million bytes were passed on", got)
	}
}
