package container_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/mockmodel"
)

func TestContainer(t *testing.T) {
	r := newRig(t)
	t.Run("from a repository, to a verified run", r.fromRepositoryToRun)
	t.Run("streams, paths and exit statuses", r.streams)
	t.Run("an engine that takes its detach keys out of stdin", r.detachKeys)
	t.Run("a terminal", r.terminal)
	t.Run("signals", r.signals)
	t.Run("serve", r.serve)
	t.Run("a user of an engine that runs as root", r.ordinaryUser)
	t.Run("a task with an image, users and the internet", func(t *testing.T) {
		dir := t.TempDir()
		cmd := r.command(t, dir, "eval", "task", "-o", "run", "--container", "--json", "--", "touch", "done")
		cmd.Env = append(cmd.Env, writeImageTask(t, dir))
		contains(t, testenv.Run(t, cmd).String(), "exit 0", `"passes": 1`)
	})
	t.Run("refusals", r.refusals)
	t.Run("demo", func(t *testing.T) {
		cmd, temp := r.command(t, t.TempDir(), "demo", "--container"), t.TempDir()
		cmd.Env = append(cmd.Env, "TMPDIR="+temp)
		result := testenv.Run(t, cmd)
		contains(t, result.String(), "exit 0", "Choose careful", "Its files are in "+temp, "export TRVS_CONTAINER=on")
		if pages, _ := filepath.Glob(temp + "/trvs-demo-*/choice/report.html"); len(pages) != 1 || strings.Contains(result.Stdout, "trusted-local") {
			t.Errorf("the demo left %q, after %s", pages, result)
		}
	})
	if left := r.podman(t, "ps", "--all", "--quiet"); left != "" {
		t.Errorf("containers are left: %s", left)
	}
}

func (r *rig) fromRepositoryToRun(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"main/add.sh":                          "echo $(($1 - $2))\n",
		"main/tests/check.sh":                  "test $(sh add.sh 1 0) = 1\n",
		"main/.devcontainer/devcontainer.json": "// Ours.\n{\"build\": {\"dockerfile\": \"Dockerfile\", \"args\": {\"TOOL\": \"devtool\",},},}\n",
		"main/.devcontainer/Dockerfile":        "FROM docker.io/library/debian:stable-slim\nARG TOOL\nRUN ln -s /bin/true /usr/bin/$TOOL\nUSER nobody\n",
	})
	testenv.WriteFiles(t, dir, map[string]string{"services.toml": "[needs.db]\nkind = 'service'\nmisspelt = 1\n"})
	shell(t, dir, `cd main; git init -q; git add .; git commit -qm 'Begin'
		sed -i 's/ - / + /' add.sh; echo 'test $(sh add.sh 2 3) = 5' >>tests/check.sh
		git commit -qam 'Make add.sh add its arguments

It subtracts the second from the first, so that 2 and 3 give -1 where they should give 5.'; git worktree add -q ../tree`)
	mined := r.trvs(t, dir, 0, "mine", "tree", "-o", "new/suite", "--container", "--test", "sh tests/check.sh", "--format", "exit-code", "--setup", "", "--repeat", "2", "--keep-flagged")
	contains(t, mined.Stderr, "building the dev container")
	// A new task comes out whole, and the folder around it stays private.
	made := []string{"new", "tree", "-o", "one", "--commit", "HEAD", "--container", "--test", "sh tests/check.sh", "--format", "exit-code", "--setup", "", "--repeat", "2"}
	r.trvs(t, dir, 0, made...)
	contains(t, r.trvs(t, dir, 0, "eval-one", "one", "--preset", "solution", "--json").Stdout, `"reward": 1`)
	contains(t, r.trvs(t, dir, 2, made...).Stderr, "exists already")
	if left, _ := filepath.Glob(dir + "/.tmp-*"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
	// Only a file that was shared can be faulted for what it holds.
	contains(t, r.trvs(t, dir, 2, "mine", "tree", "-o", "other", "--container", "--test", "true", "--service", "services.toml").Stderr, "misspelt")

	model := mockmodel.Start(t, mockmodel.Script{Key: apiKey, Commands: []string{"devtool && sed -i 's/ - / + /' add.sh"}})
	eval := []string{"eval", "new/suite", "-o", "run", "--container", "--preset", "codex", "--model", "gpt-5", "--base-url", model.URL, "--json"}
	first := r.trvs(t, dir, 0, eval...)
	contains(t, first.String(), `"passes": 1`, "installing npm, codex")
	if again := r.trvs(t, dir, 0, eval...); strings.Contains(again.Stderr, "once") || r.downloads.Load() != 1 {
		t.Errorf("the program was downloaded %d times: %s", r.downloads.Load(), again)
	}
	// The agent has the same id outside, so the run is found complete there.
	outside := r.command(t, dir, append(eval, "--container=off", "--dry-run")...)
	outside.Env = append(outside.Env, "PATH="+testenv.AgentPath(t, "codex"))
	if result := testenv.Run(t, outside); !strings.Contains(result.Stderr, "the preset's program was 1.2.3") {
		t.Errorf("only the program's version should differ outside: %s", result)
	}
	contains(t, r.trvs(t, dir, 0, "verify-run", "run", "--container").Stdout, "closed")

	for line := range strings.Lines(r.calls()) {
		if strings.Contains(line, apiKey) || strings.Contains(line, npmToken) || strings.Contains(line, "source="+dir+",") || strings.Contains(line, "source="+dir+"/main,") {
			t.Errorf("the engine was given too much: %s", line)
		}
	}
	_ = filepath.WalkDir(r.top+"/graph/overlay", func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() && strings.HasSuffix(path, "/diff/usr") {
			return fs.SkipDir
		} else if err != nil || !e.Type().IsRegular() {
			return nil
		}
		if data, _ := os.ReadFile(path); strings.Contains(string(data), npmToken) {
			t.Errorf("an image holds the mirror's token, in %s", path)
		}
		return nil
	})

	before := r.calls()
	contains(t, r.trvs(t, dir, 0, "verify-run", "run").Stdout, "closed")
	view := start(t, r.command(t, dir, "view", "run", "--container", "--port", "0"))
	contains(t, get(t, view.line(t, "http://")), "<html")
	if r.calls() != before {
		t.Error("a command that needs no container started the engine")
	}
}

func (r *rig) streams(t *testing.T) {
	// A name that an engine's options could split, reached through a link as /tmp is on macOS.
	top := t.TempDir()
	writeTask(t, top+`/a, "b":c`)
	shell(t, top, `ln -s a* link`)
	dir := top + "/link"
	cmd := r.command(t, dir, "eval", dir+"/task", "--container", "--json", "--secret", "NAMED", "--", "sh", "-c", `test "$NAMED" = a-value && touch done`)
	cmd.Env = append(cmd.Env, "NAMED=a-value")
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_, _ = out.WriteString("for the next command")
	_ = out.Close()
	cmd.Stdin = in
	result := testenv.Run(t, cmd)
	if rest, _ := io.ReadAll(in); result.Code != 0 || !strings.HasPrefix(result.Stdout, "{") || string(rest) != "for the next command" {
		t.Errorf("%q is left of stdin, after %s", rest, result)
	}
	contains(t, result.Stdout, `"passes": 1`)
	if journals, _ := filepath.Glob(r.top + "/cache/runs/*/journal.jsonl"); len(journals) != 1 {
		t.Errorf("a run with no -o should be on this machine, which has %q", journals)
	}

	// Without the sandbox, a command sees all that the container does.
	look := fmt.Sprintf(`test ! -e %s/canary && ! grep -qa UNNAMED_SECRET /proc/*/environ && ! touch %[1]s/repo/x && touch done`, dir)
	contains(t, r.trvs(t, dir, 0, "--container", "eval-one", "task", "--runner", "trusted-local", "-o", dir+"/seen", "--json", "--", "sh", "-c", look).Stdout, `"reward": 1`)
	testenv.WriteFiles(t, dir, map[string]string{"task.lock": "<<<<<<< trvs.needs-lock.v1"})
	r.trvs(t, dir, 0, "needs", "task", "--container", "--lock", dir+"/task.lock")
	r.trvs(t, dir, 0, "needs", "task", "--check", "task.lock")
	refused := r.trvs(t, dir, 2, "eval", "nothing", "-o", "a/b/c", "--container", "--preset", "noop")
	if _, err := os.Stat(dir + "/a"); err == nil || refused.Stdout != "" || !strings.Contains(refused.Stderr, "[SUITE_MISSING]") {
		t.Errorf("a refusal should leave no folder: %s", refused)
	}
	contains(t, r.trvs(t, dir, 0, "cache", "--container").Stdout, "To free it")
}

// detachKeys stands in for newer releases of Podman, which look for Ctrl-P anywhere in the input.
func (r *rig) detachKeys(t *testing.T) {
	dir := taskDir(t)
	testenv.WriteFiles(t, dir, map[string]string{"new/podman": fmt.Sprintf("#!/bin/bash\nexec %s/bin/podman \"$@\" < <(stdbuf -o0 tr '\\020' x)\n", r.top)})
	cmd := r.command(t, dir, "eval-one", "task", "--container", "--json", "--secret", "KEYS", "--", "sh", "-c", `test "$KEYS" = "$(printf 'ctrl-p-q\020\021')" && touch done`)
	cmd.Env = append(cmd.Env, "TRVS_CONTAINER_ENGINE="+dir+"/new/podman", "KEYS=ctrl-p-q\x10\x11")
	contains(t, testenv.Run(t, cmd).String(), "exit 0", `"reward": 1`)
}

func (r *rig) terminal(t *testing.T) {
	cmd := r.command(t, taskDir(t), "shell", "task", "--container")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 33, Cols: 111})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	p := &process{cmd, bufio.NewScanner(terminal)}
	p.line(t, "Write done.")
	fmt.Fprint(terminal, `sh -c 'trap "touch done; echo caught=$((1+1)); exit" INT; echo size=$(stty size); while sleep 0.1; do :; done'`+"\n")
	p.line(t, "size=33 111")
	// Ctrl-C ends what the shell runs, and not trvs.
	fmt.Fprint(terminal, "\x03")
	p.line(t, "caught=2")
	fmt.Fprint(terminal, "exit\n")
	if line := p.line(t, "reward"); !strings.Contains(line, "1") || cmd.Wait() != nil {
		t.Errorf("the shell's work has %q, and trvs ended with %s", line, cmd.ProcessState)
	}
}

func (r *rig) signals(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		dir := taskDir(t)
		cmd := r.command(t, dir, "eval", "task", "-o", "run", "--container", "--runner", "trusted-local", "--", "sh", "-c", "touch "+dir+"/run/begun; sleep 1000")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		var log strings.Builder
		if cmd.Stderr = &log; cmd.Start() != nil {
			t.Fatal("trvs did not start")
		}
		eventually(t, "the agent starts", func() bool { _, err := os.Stat(dir + "/run/begun"); return err == nil })
		_ = syscall.Kill(-cmd.Process.Pid, sig) // as a terminal does
		_ = cmd.Wait()
		if sig == syscall.SIGINT && (cmd.ProcessState.ExitCode() != 1 || !strings.Contains(log.String(), "1 trial left")) {
			t.Errorf("an interrupt should leave a run to resume: %s\n%s", cmd.ProcessState, &log)
		}
		eventually(t, "the container is gone", func() bool { return r.podman(t, "ps", "--all", "--quiet") == "" })
	}
}

func (r *rig) serve(t *testing.T) {
	dir := taskDir(t)
	server := start(t, r.command(t, dir, "serve", "task", "-o", "run", "--ors", "--port", "0", "--container"))
	base := strings.TrimPrefix(server.line(t, "listening http://127.0.0.1:"), "listening ")
	contains(t, get(t, base+"/list_environments"), "task")
	contains(t, r.trvs(t, dir, 2, "serve", "task", "-o", "other", "--ors", "--container", "--port", base[strings.LastIndex(base, ":")+1:]).Stderr, "[SERVE_CANNOT_LISTEN]")
	if _ = server.Process.Signal(syscall.SIGTERM); server.Wait() != nil {
		t.Errorf("serve ended with %s", server.ProcessState)
	}

	cmd := r.command(t, dir, "serve", "task", "-o", "stdio", "--mcp", "--container")
	in, _ := cmd.StdinPipe()
	stdio := start(t, cmd)
	fmt.Fprintln(in, `{"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`)
	stdio.line(t, `"serverInfo"`)
	if _ = in.Close(); stdio.Wait() != nil {
		t.Errorf("at the end of its input, serve ended with %s", stdio.ProcessState)
	}
}

// ordinaryUser reaches Podman through a socket, as on macOS, and as Docker is reached on Linux.
func (r *rig) ordinaryUser(t *testing.T) {
	const user = 65534
	if os.Geteuid() != 0 {
		testenv.Skip(t, "root, to serve an engine to another user")
	}
	socket, dir := r.top+"/socket", r.top+"/nobody"
	service := exec.CommandContext(t.Context(), "podman", "system", "service", "--time=0", "unix://"+socket)
	service.Env = r.env
	start(t, service)
	eventually(t, "Podman listens", func() bool { return os.Chown(socket, user, user) == nil })
	writeTask(t, dir)
	shell(t, dir, fmt.Sprintf("cp %s trvs; chown -R %d:%[2]d .", testenv.Binary(t), user))
	cmd := exec.CommandContext(t.Context(), dir+"/trvs", "eval", "task", "-o", "run", "--container", "--json", "--", "touch", "done")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "TRVS_CONTAINER_ENGINE=podman", "CONTAINER_HOST=unix://" + socket}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	lock := exec.CommandContext(t.Context(), cmd.Path, "needs", "task", "--container", "--lock", "locks/task.lock")
	lock.Dir, lock.Env, lock.SysProcAttr = cmd.Dir, cmd.Env, cmd.SysProcAttr
	contains(t, testenv.Run(t, cmd).String(), "exit 0", `"passes": 1`)
	contains(t, testenv.Run(t, lock).String(), "exit 0")
	shell(t, dir, "test -s locks/task.lock")
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Sys().(*syscall.Stat_t).Uid != user {
			t.Errorf("%s is not the user's: %v", path, err)
		}
		return nil
	})
}

func (r *rig) refusals(t *testing.T) {
	dir := taskDir(t)
	eval := []string{"eval", "task", "-o", "run", "--preset", "noop"}
	contains(t, r.trvs(t, dir, 2, append(eval, "--container=no-such-image")...).Stderr, "[CONTAINER_IMAGE_FAILED]", "docker.io/library/no-such-image")

	// This engine's machine has a folder of its own under the output's name, as a virtual one may.
	testenv.WriteFiles(t, dir, map[string]string{"other/file": "", "vm/podman": fmt.Sprintf(
		"#!/bin/bash\nexec %s/bin/podman \"${@/source=%s/source=%s/other}\"\n", r.top, strings.ReplaceAll(dir+"/run", "/", `\/`), dir)})
	for variable, want := range map[string]string{dir + "/vm/podman": "[CONTAINER_CANNOT_SHARE]", "no-such-engine": "[CONTAINER_ENGINE_MISSING]", "false": "does not answer"} {
		cmd := r.command(t, dir, eval...)
		cmd.Env = append(cmd.Env, "TRVS_CONTAINER=on", "TRVS_CONTAINER_ENGINE="+variable)
		contains(t, testenv.Run(t, cmd).String(), "exit 2", want)
	}
	if left, _ := filepath.Glob(dir + "/run"); len(left) > 0 {
		t.Errorf("a refusal left %q", left)
	}
}

type process struct {
	*exec.Cmd
	out *bufio.Scanner
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start", cmd, err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &process{cmd, bufio.NewScanner(out)}
}

// line returns the next line of output that holds a text.
func (p *process) line(t *testing.T, want string) string {
	t.Helper()
	defer time.AfterFunc(5*time.Minute, func() { _ = p.Process.Kill() }).Stop()
	var seen []string
	for p.out.Scan() {
		if seen = append(seen, p.out.Text()); strings.Contains(p.out.Text(), want) {
			return p.out.Text()
		}
	}
	t.Fatalf("%q is not in %q", want, seen)
	return ""
}

func get(t *testing.T, address string) string {
	t.Helper()
	reply, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until", what)
		}
	}
}
