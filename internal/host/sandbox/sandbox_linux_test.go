package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/runner/runnertest"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
	"github.com/trvs/trvs/internal/testenv"
)

// open returns the sandbox, or skips on a machine that has none.
func open(t testing.TB) *sandbox {
	t.Helper()
	s := newSandbox()
	_, err := s.Run(t.Context(), layered(t), runnertest.Shell("true"))
	if fault.CodeOf(err) == runner.Unavailable {
		testenv.Skip(t, "a sandbox: "+err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// layered returns a site with one layer, which holds work/lower.
func layered(t testing.TB) runner.Site {
	site := runnertest.NewSite(t)
	site.Below = []string{runnertest.NewSite(t).Scratch}
	runnertest.WriteFile(t, site.Below[0], "work/lower", "below\n")
	return site
}

func TestContract(t *testing.T) {
	testenv.EachUser(t, func(t *testing.T) { runnertest.Contract(t, open(t)) })
}

// eachUser runs a test of the sandbox as root and as an ordinary user.
func eachUser(t *testing.T, test func(*testing.T, *sandbox)) {
	testenv.EachUser(t, func(t *testing.T) { test(t, open(t)) })
}

// eachSite runs a test on an overlay and on a plain folder.
func eachSite(t *testing.T, test func(*testing.T, runner.Site)) {
	t.Run("overlay", func(t *testing.T) { test(t, layered(t)) })
	t.Run("plain", func(t *testing.T) { test(t, runnertest.NewSite(t)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// offline is [runnertest.Shell] with no network.
func offline(script string, args ...string) runner.Command {
	cmd := runnertest.Shell(script, args...)
	cmd.Offline = true
	return cmd
}

func TestLayers(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		site := layered(t)
		for i := range 60 { // their paths would not fit in one page of options
			site.Below = append(site.Below, runnertest.NewSite(t).Scratch)
			runnertest.WriteFile(t, site.Below[i+1], "work/lower", "hidden by the top layer")
		}
		bottom := site.Below[60]
		runnertest.WriteFile(t, bottom, "work/gone", "")
		runnertest.WriteFile(t, bottom, "work/folder/old", "")
		runnertest.WriteFile(t, bottom, "work/moved/file", "moved\n")
		runnertest.Expect(t, s, site, offline(`echo more >> lower; rm -r gone folder; mkdir folder; mv moved here; echo t > /var/tmp/t; ln lower here/link`), "")
		const show = `cat lower here/file /tmp/t /trvs/tmp/t; ls . folder`
		const want = "below\nmore\nmoved\nt\nt\n.:\nfolder\nhere\nlower\n\nfolder:"
		runnertest.Expect(t, s, site, offline(show), want)

		above := runnertest.NewSite(t)
		above.Below = append([]string{site.Scratch}, site.Below...)
		runnertest.Expect(t, s, above, offline(show), want)
		if got := readText(site.Below[0] + "/work/lower"); got != "below" {
			t.Errorf("the lower file holds %q", got)
		}
		for _, empty := range []string{site.Private, above.Private, above.Scratch} {
			if left, _ := os.ReadDir(empty); len(left) > 0 {
				t.Errorf("%s holds %v, want nothing", empty, left)
			}
		}
	})
}

func TestToolchains(t *testing.T) {
	const program = `echo 'int x = 42; int main() { return 0; }' > m.c && cc -g m.c && `
	for _, tt := range []struct{ tools, script, want string }{
		{"git", `git init -q . && git add . && git -c user.name=a -c user.email=a@b commit -qm m && git ls-files`, "lower"},
		{"cc gdb", program + `gdb -q -batch -ex 'break main' -ex run -ex 'print x' ./a.out 2>&1 | tail -1`, "$1 = 42"},
		{"strace", `strace -f -e trace=exit_group true 2>&1 | tail -1`, "+++ exited with 0 +++"},
		{"python3", `python3 -c 'import getpass, multiprocessing as m, os, pty, shutil, socket
shutil.copy2("lower", "copy"); pty.openpty(); socket.gethostbyname(socket.gethostname())
m.Manager().list()
print(getpass.getuser(), m.Pool(2).map(abs, [-1]), os.cpu_count() > 0)'`, "agent [1] True"},
		{"node", `node -e 'require("fs").promises.copyFile("lower", "copy").then(() => console.log(require("os").cpus().length > 0, require("os").userInfo().username))'`, "true agent"},
		{"java", `java -XshowSettings:security -version 2>&1 | grep -c 'Runtime Environment ('`, "1"},
		{"perl", `perl -MPOSIX -e 'print scalar getpwuid($<)'`, "agent"},
		{"cp tar awk", `cp -a lower a && cp -p a b && install b c && tar cf - c | tar xpf - -C /tmp && awk 1 /tmp/c`, "below"},
	} {
		t.Run(tt.tools, func(t *testing.T) {
			for tool := range strings.FieldsSeq(tt.tools) {
				if !exists("/usr/bin/" + tool) {
					testenv.Skip(t, "/usr/bin/"+tool)
				}
			}
			cmd := offline(tt.script)
			cmd.Env = append(cmd.Env, "HOME=/trvs/home")
			cmd.Limits = runner.Limits{Memory: 1 << 30, Processes: 512, Disk: 1 << 30}
			runnertest.Expect(t, open(t), layered(t), cmd, tt.want)
		})
	}
}

func TestCheck(t *testing.T) {
	eachUser(t, func(t *testing.T, _ *sandbox) {
		dir := filepath.Join(t.TempDir(), "new", "cache")
		var names []string
		for _, f := range Check(t.Context(), dir) {
			names = append(names, f.Name)
			if f.Needed && !f.OK || f.Detail == "" || f.OK != (f.Fix == "") {
				t.Errorf("%+v, want a detail, and a fix only for a lack that we can live with", f)
			}
		}
		if got := strings.Join(names, " "); got != "namespaces overlay seccomp landlock cgroups users internet" {
			t.Errorf("checked %s", got)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}

// A sandbox is a real machine that forbids user namespaces.
func TestUnavailable(t *testing.T) {
	_, out := runnertest.Output(t, open(t), layered(t), helper(t, "nest"))
	for _, want := range []string{string(runner.Unavailable), "trvs doctor", "--runner trusted-local", "namespaces false true"} {
		if !strings.Contains(out, want) {
			t.Errorf("got\n%s\nwant %q in it", out, want)
		}
	}
}

func TestExplain(t *testing.T) {
	plain := settings{release: "6.8.0-31-generic", hasNamespaces: true}
	with := func(change func(*settings)) settings {
		s := plain
		change(&s)
		return s
	}
	mount, overlay := &child.Step{Op: child.Mount, Path: "/"}, &child.Step{Op: child.Overlay}
	for _, tt := range []struct {
		settings settings
		failure  spawn.SetupError
		want     string // in the next step; "" if the machine is not the cause
	}{
		{with(func(s *settings) { s.appArmor = "1" }), spawn.SetupError{Step: mount, Err: unix.EACCES}, "apparmor_parser"},
		{with(func(s *settings) { s.container = true }), spawn.SetupError{Err: unix.EPERM}, "seccomp=unconfined"},
		{with(func(s *settings) { s.unprivileged = "0" }), spawn.SetupError{Err: unix.EPERM}, "unprivileged_userns_clone=1"},
		{with(func(s *settings) { s.maxNamespaces = "0" }), spawn.SetupError{Err: unix.ENOSPC}, "max_user_namespaces="},
		{with(func(s *settings) { s.release = "5.4.0" }), spawn.SetupError{Err: unix.ENOSYS}, "newer kernel"},
		{plain, spawn.SetupError{Step: overlay, Err: unix.EINVAL}, "TRVS_HOME"},
		{plain, spawn.SetupError{Step: overlay, Err: unix.ENODEV}, "modprobe"},
		{plain, spawn.SetupError{Step: mount, Err: unix.ENOMEM}, ""},
	} {
		err := explain(&tt.failure, runner.Site{Scratch: t.TempDir()}, tt.settings)
		f, isFault := errors.AsType[*fault.Error](err)
		if !errors.Is(err, tt.failure.Err) || isFault != (tt.want != "") || isFault && (f.Code != runner.Unavailable || !strings.Contains(f.Next, tt.want)) {
			t.Errorf("explain(%v, %+v) = %#v, want advice with %q", tt.failure.Err, tt.settings, err, tt.want)
		}
	}
}
