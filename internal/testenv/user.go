package testenv

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const ordinaryUser = 65534

// Again returns a command that runs only this test, in a new process. It is
// killed when the test ends.
func Again(t *testing.T) *exec.Cmd {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(t.Name(), "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	cmd := exec.CommandContext(t.Context(), program, "-test.run="+strings.Join(parts, "/"))
	cmd.Env = os.Environ()
	return cmd
}

// EachUser runs test as the current user and, if that is root, as an ordinary
// user too. See [AsUser].
func EachUser(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if os.Geteuid() == 0 {
		t.Run("root", test)
	}
	t.Run("user", func(t *testing.T) { AsUser(t, test) })
}

// AsUser runs test as an ordinary user. Under root it runs this test again in
// a copy of the test binary, as uid 65534, so make fixtures inside test. That
// process has a home, a temporary folder and a working folder of its own, and
// a PATH without the folders that it cannot reach, such as those under /root.
func AsUser(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if os.Geteuid() != 0 {
		test(t)
		return
	}
	asOrdinaryUser(t, func(_ string, cmd *exec.Cmd) ([]byte, error) { return cmd.CombinedOutput() })
}

// asOrdinaryUser has run start this test again as that user, whose home it is told.
func asOrdinaryUser(t *testing.T, run func(home string, cmd *exec.Cmd) ([]byte, error)) {
	t.Helper()
	// Not t.TempDir, whose parent only root can enter.
	home, err := os.MkdirTemp("/tmp", "trvs-user-") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	if err := os.Chown(home, ordinaryUser, ordinaryUser); err != nil {
		Skip(t, "a second user to run as")
	}
	cmd := Again(t)
	cmd.Path = copyProgram(t, cmd.Path, home)
	cmd.Args = append([]string{cmd.Path, "-test.v"}, cmd.Args[1:]...)
	cmd.Dir = home
	cmd.Env = userEnvironment(home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	out, err := run(home, cmd)
	switch {
	case err != nil:
		t.Fatalf("as uid %d: %v\n%s", ordinaryUser, err, out)
	case bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" ")):
		Skip(t, "what an ordinary user lacks:\n"+string(out))
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("as uid %d, the test did not run:\n%s", ordinaryUser, out)
	}
	for line := range bytes.Lines(out) {
		if bytes.HasPrefix(line, []byte("SKIPPED ")) {
			_, _ = os.Stderr.Write(line)
		}
	}
}

func copyProgram(t *testing.T, program, dir string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.Base(program))
	if info, err := os.Stat(program); err == nil && info.Mode()&0o005 == 0o005 && os.Link(program, path) == nil {
		return path
	}
	from, err := os.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = from.Close() }()
	// A fork in another test would keep the copy open for writing, and so make it busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	to, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = to.Close() }()
	if _, err := io.Copy(to, from); err != nil {
		t.Fatal(err)
	}
	if err := to.Chmod(0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func userEnvironment(home string) []string {
	var path []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if reachable(dir) {
			path = append(path, dir)
		}
	}
	env := []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + strings.Join(path, ":")}
	for _, name := range []string{binaryVariable, "TRVS_TEST_ALL", "TRVS_CONFORMANCE", "TRVS_TEST_DEBIAN", "GOPROXY", "GOFLAGS", "GOTOOLCHAIN", "LANG"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// reachable reports whether any user may enter dir.
func reachable(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	for ; err == nil && filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
		if dir == "/" {
			return true
		}
	}
	return false
}
