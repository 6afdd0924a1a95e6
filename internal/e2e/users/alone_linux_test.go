package users

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

const unavailable = "USERS_UNAVAILABLE"

func TestTestsThatDropPrivilegeAreNotScored(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserAlone}, small, func(p place) {
		const fix = "usermod --add-subuids"
		p.contains(p.trvs(0, "doctor"), "only one user", fix)
		p.guarded()
		p.contains(p.trvs(2, "eval-one task", script(`echo 'cat /tests/expected' >/app/answer.sh`)...), unavailable, fix)

		// These get as far as the drop only with the agent's work.
		p.task("subject.folder = '/'\ntests.run = 'test -e /app/made && "+asNobody+"cat /srv/secret'", nil)
		p.scores(0, "--preset", "noop")
		p.contains(p.run(append([]string{"eval-one", "task"}, script(": >/app/made")...)).String(), unavailable, fix)

		// Neither the words nor a change to root or of an owner is a drop, and an agent may pretend as it likes.
		p.task("subject.folder = '/'\ntests.run = 'echo su nobody; chown 5:5 /app/made && setpriv --reuid=0 id'", nil)
		p.scores(1, script(asNobody+"mkdir /app/made")...)
	})
}

func TestAContainerWithTooFewIDs(t *testing.T) {
	each(t, []testenv.IDs{testenv.SmallContainer}, small, func(p place) {
		p.guarded()
		p.contains(p.trvs(2, "eval-one task --preset noop"), unavailable, "give the container 65,536 ids")
	})
}

func TestPackagesInstallWithOneUser(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserAlone}, debian, func(p place) {
		p.task("subject.folder = '/'\ntests = { run = 'sh -ex /tests/test.sh', files = 'tests' }", map[string]string{
			"tests/pkg/DEBIAN/control":  "Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: greets\n",
			"tests/pkg/DEBIAN/postinst": "#!/bin/sh\nset -e\nuseradd --system greeter\nchown greeter /greet\n",
			"tests/pkg/greet":           "hello\n",
			"tests/test.sh": `test -e /done; dpkg-deb --build /tests/pkg /tmp/greet.deb; apt-get install --yes /tmp/greet.deb
tar -C / --owner=77 -cf - greet | tar -C /tmp -xf -`,
		})
		p.scores(1, script(": >/done")...)

		p.sshTask()
		p.contains(p.trvs(2, "eval-one task --preset noop"), "only one user", "usermod --add-subuids")
	})
}

// hideRange returns p with a PATH that has no newuidmap.
func (p place) hideRange() place {
	bin := p.path("bin")
	testenv.WriteFiles(p, bin, map[string]string{"empty": ""})
	for _, name := range []string{"git", "sh"} {
		if err := os.Symlink(testenv.Program(p, name), filepath.Join(bin, name)); err != nil {
			p.Fatal(err)
		}
	}
	p.env = []string{"PATH=" + bin}
	return p
}

func TestEpisodesMoveBetweenMachines(t *testing.T) {
	each(t, []testenv.IDs{testenv.UserWithRange}, small, func(p place) {
		alone := p.hideRange()

		// With one user, as in all episodes of earlier releases, that user owns every file. Replay is as the episode was.
		p.task("subject.folder = '/'\nenvironment.user = 'dev'\ntests.run = 'mkdir /app/made/too'", nil)
		episode := alone.scores(1, script("mkdir /app/made")...)
		if strings.Contains(p.read(episode+"/receipt.json"), `"users"`) {
			p.Error("the receipt claims real users")
		}
		p.trvs(0, "verify-episode "+episode)

		// One with real users verifies without them unless it needs them, and is never called altered for that.
		p.task("subject.folder = '/'\ntests.run = 'test -e /done'", nil)
		alone.trvs(0, "verify-episode "+p.scores(1, script(": >/done")...))
		p.contains(alone.trvs(2, "verify-episode "+p.scores(1, script(": >/done; chown 5 /done")...)), "unavailable", "install newuidmap")
		p.task("subject.folder = '/'\ntests.run = 'test -e /done && test ! -O /home/dev'", nil)
		p.contains(alone.trvs(2, "verify-episode "+p.scores(1, script(": >/done")...)), "unavailable", "install newuidmap")
	})
}
