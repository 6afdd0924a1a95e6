package users

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trvs/trvs/internal/testenv"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

const asNobody = "setpriv --reuid=65534 --regid=65534 --clear-groups "

// guarded is a task whose tests run the agent's code as nobody, and keep the answer from it.
func (p place) guarded() {
	p.task("subject.folder = '/'\ntests = { run = 'sh /tests/test.sh', files = 'tests' }", map[string]string{
		"tests/expected": "41279",
		"tests/test.sh":  "chmod 700 /tests\n" + `[ "$(` + asNobody + `sh /app/answer.sh)" = "$(cat /tests/expected)" ]`,
	})
}

func TestDroppedPrivilegeKeepsASecret(t *testing.T) {
	each(t, withRange, small, func(p place) {
		p.guarded()
		p.scores(0, script(`echo 'cat /tests/expected' >/app/answer.sh`)...)
		episode := p.scores(1, script(`echo 'echo trying >/dev/stderr && echo 41279' >/app/answer.sh`)...)
		p.contains(p.read(episode+"/receipt.json"), `"users"`)
		p.contains(p.trvs(0, "doctor"), "an image has real users")
	})
}

func TestAContainerGivesItsSpareIDs(t *testing.T) {
	each(t, []testenv.IDs{testenv.Container}, small, func(p place) {
		p.guarded()
		p.contains(p.read(p.scores(0, script(`echo 'cat /tests/expected' >/app/answer.sh`)...)+"/tests.log"), "Permission denied")
	})
}

func TestOwnersComeFromLayersAndReachTheTests(t *testing.T) {
	const listing = `cd /; stat -c '%n %u:%g %a' home/dev/* srv/db srv/db/* srv/db/*/* srv/id srv/late srv/far srv/secret app/* app/lib/*`
	each(t, withRange, small, func(p place) {
		p.task("subject.folder = '/'\ntests.run = '''"+listing+" >/tmp/now; cat /tmp/now /tmp/then; [ \"$(cat /tmp/now)\" = \"$(cat /tmp/then)\" ]'''", nil)
		episode := p.scores(1, script(`
			cd /; test "$(echo $(stat -c '%u:%g %a' home/dev home/dev/twin home/dev/link srv/db srv/db/old srv/db/old/rows srv/far))" = \
				'1234:99 700 1234:99 600 1234:99 777 7:8 2750 7:8 500 7:8 0 65534:65534 644'
			test "$(`+asNobody+`srv/id -u) $(`+asNobody+`srv/late -g)" = '7 8'
			echo more >>home/dev/note; : >home/dev/roots; chown -h 5:6 home/dev/link; chown 0:0 home/dev/twin
			chown 9:9 srv/id; chmod 6750 srv/id; chown 3:4 app/lib app/lib/a srv/secret; chown 99999999 app/answer.sh
			mv srv/db/old srv/db/new; setpriv --reuid=7 --regid=8 --clear-groups sh -ec 'cd srv/db; mkdir -m 700 made; : >made/f; mkfifo -m 600 made/p; ln -s f made/l'
			(`+listing+`) >/tmp/then; grep 'srv/db/new 7:8 500' /tmp/then`)...)
		p.contains(p.read(episode+"/changes.diff"), "+minemore")
		p.trvs(0, "verify-episode "+episode)

		// Whatever is set-uid or another user's lies in a folder that no other user of the machine can enter.
		folders, _ := filepath.Glob(p.path("home/layers/*/files"))
		for _, folder := range append(folders, p.path("home/slots/x")) {
			if info, err := os.Stat(filepath.Dir(folder)); err != nil || info.Mode().Perm() != 0o700 {
				p.Errorf("the folder above %s is not closed: %v, %v", folder, info.Mode(), err)
			}
		}
		p.trvs(0, "cache prune")
		if left, _ := filepath.Glob(p.path("home/layers/*/*")); len(folders) == 0 || len(left) > 0 {
			p.Errorf("of %d layers, pruning left %q", len(folders), left)
		}
	})
}

func TestAUserHasOnlyItsOwnRights(t *testing.T) {
	each(t, withRange, small, func(p place) {
		testenv.WriteFiles(p, p.dir, map[string]string{"closed/data": "shown", "closed/agent": `#!/bin/sh -ex
			test "$(id -u) $(id -G) $HOME" = '1234 99 50 /home/dev'; grep mine ~/note; grep shown "${0%/*}/data"
			if cat /srv/secret || mkdir /etc/new || chown 0 ~/note; then exit 1; fi 2>/dev/stderr
			if mv /srv/db /srv/taken || mv /srv/db/old /tmp/taken; then exit 1; fi
			git mv lib moved; echo yes >answer.sh; echo '{}' >"$TRVS_RESULT"`,
			"task/repo/lib/a": "a", "task/repo/answer.sh": "",
		})
		for name, mode := range map[string]os.FileMode{"closed": 0o700, "closed/agent": 0o700, "closed/data": 0o600} {
			if err := os.Chmod(p.path(name), mode); err != nil {
				p.Fatal(err)
			}
		}
		for _, subject := range []string{"subject.path = 'repo'", "subject.folder = '/app'"} {
			p.task(subject+"\nenvironment.user = 'dev'\ntests.run = 'grep yes answer.sh && echo >>answer.sh && mkdir moved/built && ! cat /srv/secret'", nil)
			p.scores(1, "--mount", "closed", "--", "closed/agent")
		}
	})
}

func TestEachPhaseHasItsUser(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserWithRange, testenv.UserAlone}, small, func(p place) {
		dockerfile := "FROM " + it.Push(p, it.Serve(p, it.Handler())+"/small", p.image) + `
COPY --chown=dev:staff --chmod=640 given /home/dev/
COPY given /home/dev/roots
USER dev
WORKDIR /work
RUN <<EOT
#!/bin/sh -e
id -u >built
EOT
USER root`
		p.task(`subject.folder = '/'
setup.run = 'mkdir /set-up'
agent.user = 'dev'
solution.run = 'id -u >who'
tests = { user = '7:8', format = 'reward', run = '[ "$(cat who) $(stat -c %u who) $(id -u)" = "1234 1234 7" ] && echo 1 >/logs/verifier/reward.txt' }`,
			map[string]string{"Dockerfile": dockerfile, "given": ""})
		if strings.HasSuffix(p.Name(), string(testenv.UserAlone)) {
			p.contains(p.trvs(2, "eval-one task --preset noop"), unavailable, "different users")
			return
		}
		p.scores(1, script(`test "$HOME $(echo $(cat built; stat -c %u:%g built ~/given ~/roots /set-up))" = '/home/dev 1234 1234:99 1234:50 0:0 0:0'
			if cat /srv/secret; then exit 1; fi; id -u >who`)...)

		p.task("subject.path = 'repo'\nsetup.run = 'mkdir -p made'\nagent.user = 'dev'\ntests = { user = '7', run = 'git status && echo >>a && mkdir made/too ~/own && grep yes a' }", map[string]string{"repo/a": ""})
		p.scores(1, script("git status; echo yes >a; mkdir made/too")...)
	})
}

func TestAnEntrypointKeepsTheImagesUser(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserWithRange}, small, func(p place) {
		p.task("subject.folder = '/'\nenvironment.entrypoint = true\nagent = { user = 'dev', keep_running = true }\ntests.run = 'grep 0 /started && grep 1234 /tmp/who'", map[string]string{
			"Dockerfile": "FROM " + it.Push(p, it.Serve(p, it.Handler())+"/small", p.image) + `
ENTRYPOINT ["sh", "-c", "id -u >/started; exec \"$@\"", "-"]`,
		})
		p.scores(1, script("grep 0 /started; id -u >/tmp/who")...)
	})
}

func TestWhatAKilledRunLeftIsCleared(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserWithRange}, small, func(p place) {
		p.task("subject.folder = '/'\ntests.run = 'false'", nil)
		cmd := testenv.Command(p, p.dir, append([]string{"eval-one", "task"}, script(asNobody+"sh -c 'umask 77; mkdir -p /tmp/d/e'; : >/tmp/ready; sleep 600")...)...)
		cmd.Env = append(cmd.Env, "TRVS_HOME="+p.path("home"))
		if err := cmd.Start(); err != nil {
			p.Fatal(err)
		}
		left := func() []string { found, _ := filepath.Glob(p.path("home/slots/*/root/system/tmp/*")); return found }
		for deadline := time.Now().Add(2 * time.Minute); len(left()) < 2 && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if len(left()) != 2 {
			p.Fatalf("the kill left %q", left())
		}
		if p.trvs(0, "cache"); len(left()) != 0 {
			p.Errorf("%q is still there", left())
		}
	})
}

// sshTask asks for a user who can log in to a running sshd, and run one program as root.
func (p place) sshTask() {
	p.task(`subject.folder = '/'
agent.keep_running = true
solution = { run = 'bash -ex /solution/solve.sh', files = 'solution' }
tests = { run = 'bash -ex /tests/test.sh', files = 'tests' }`, map[string]string{
		"solution/solve.sh": `useradd --create-home deploy
echo 'deploy ALL=(root) NOPASSWD: /usr/bin/id' >/etc/sudoers.d/deploy; chmod 440 /etc/sudoers.d/deploy
su - deploy -c 'ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519 && cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys'
mkdir -p /run/sshd; /usr/sbin/sshd; nginx`,
		"tests/test.sh": `login() { ssh -q -i /home/deploy/.ssh/id_ed25519 -o BatchMode=yes -o StrictHostKeyChecking=no deploy@127.0.0.1 "$@"; }
test "$(login 'id -un; sudo id -un; sudo -n ls / || cat /etc/shadow || echo refused' | xargs)" = 'deploy root refused'
login -tt 'test -O "$(tty)"'
grep -qs '^Uid:.33' /proc/[0-9]*/status # nginx has dropped to www-data; a login's processes may end meanwhile`,
	})
}

func TestLoginThroughSSH(t *testing.T) {
	each(t, withRange, debian, func(p place) {
		p.sshTask()
		p.scores(1, "--preset", "solution")
		p.scores(0, "--preset", "noop")
	})
}
