package machine_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

// checkDemo checks that the demo told its whole story, in order.
func checkDemo(t *testing.T, r testenv.Result) {
	t.Helper()
	story := regexp.MustCompile(`(?s)` + strings.Join([]string{
		`3 of 3 required tests passed\ncontrol +held[^\n]*\nreward +1\n`, `put back +sum_test\.go`, `failed +sum\.TestSum\ncause +tests_failed\nreward +0\n`,
		`closed, with reward 1`, `receipt\.json was changed`, `\$ trvs choose suite `, `The plan`,
		`careful +36/40`, `hasty +18/40`, `Choose careful: it passes more often`, `choice/report\.html`, `Try next`,
	}, ".*"))
	if r.Code != 0 || !story.MatchString(r.Stdout) || r.Stderr != "" || strings.Contains(r.Stdout, "\x1b") {
		t.Errorf("want %s in plain text, got %s", story, r)
	}
}

// The test of the README runs the demo itself.
func TestDemoRefusals(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"demo/mine": ""})
	if r := testenv.Trvs(t, dir, 2, "demo", "-o", "demo"); !strings.Contains(r.Stderr, "it is not empty") {
		t.Errorf("want a folder that is in use refused, got %s", r)
	}
	if r := testenv.Run(t, with(testenv.Command(t, dir, "demo"), "PATH="+dir)); r.Code != 2 || !strings.Contains(r.Stderr, "go is not on PATH") {
		t.Errorf("want the lack of Go named, got %s", r)
	}
}
