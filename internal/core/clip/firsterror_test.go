package clip

import "testing"

func TestFirstError(t *testing.T) {
	for log, want := range map[string]string{
		"ImportError while importing test module\nE   FileNotFoundError: 'a'\n1 error in 0.1s":  "E   FileNotFoundError: 'a'",
		"npm warn cannot x\nnpm error code E404\nnpm error 404 Not Found - GET /a\nnpm error b": "npm error 404 Not Found - GET /a",
		"go: downloading a v1\n# a\n./a.go:3:9: undefined: B\nFAIL a [build failed]":            "./a.go:3:9: undefined: B",
		"test cannot_divide ... ok\nerror[E0432]: unresolved import\nerror: could not compile":  "error[E0432]: unresolved import",
		"java.lang.StackOverflowError\n\tat a.B\n[ERROR] Compilation failure":                   "java.lang.StackOverflowError",
		"fetching\nthe index cannot be reached\nsetup failed":                                   "the index cannot be reached",
		"\x1b[0m\x1b[0m[ERROR] No such plugin\n[ERROR] To see the full stack trace, run again":  "[ERROR] No such plugin",
		"ok 1 - error is nil\n": "",
	} {
		if got := (Log{Data: []byte(log)}).FirstError(); got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
	}
}
