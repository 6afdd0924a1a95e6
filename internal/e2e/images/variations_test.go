package images

import (
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestAVariedAgentInAnImage(t *testing.T) {
	const rest = "\nenvironment.dockerfile = 'Dockerfile'\ntests.run = 'test -e /app/done && test -e /app/OLD.md && test ! -e /app/NEW.md'\n"
	const dockerfile = "FROM tools\nWORKDIR /app\nRUN echo old >OLD.md\n"
	dir := start(t, map[string]string{
		"folder/Dockerfile": dockerfile,
		"whole/Dockerfile":  dockerfile,
		"folder/task.toml":  header + "subject.folder = '/app'" + rest,
		"whole/task.toml":   header + "subject.folder = '/'" + rest,
		"OLD.md":            "old\n",
		"NEW.md":            "new\n",
		"other.toml":        "version = 'trvs.preset.v1'\nargv = ['true']\nreads = [['OTHER.md']]\n",
		// The image has no tr.
		"mine.toml": `version = 'trvs.preset.v1'
argv = ['sh', '-ec', 'test ! -e OLD.md; test -z "$(git status --porcelain)"; test $(tr n N <NEW.md) = New; echo more >>NEW.md; echo >done']
programs.tr = 'it comes with the system'`,
	})
	for _, task := range []string{"folder", "whole"} {
		for _, useless := range [][]string{{"--file", "AGENTS.md=NEW.md"}, {"--file", "OLD.md"}, {"--without", "ODL.md"}} {
			args := append([]string{"eval", task, "-o", "refused", "--preset", "other.toml"}, useless...)
			if said := testenv.Trvs(t, dir, 2, args...).Stderr; !strings.Contains(said, "VARIATION_NO_EFFECT") {
				t.Errorf("%s: %q was refused with: %s", task, useless, said)
			}
		}
		receipt := trvs(t, dir, 0, "eval-one "+task+" -o out --preset mine.toml --file NEW.md --without OLD.md")
		if rewarded(t, dir, receipt, 1); strings.Contains(saved(dir, receipt, "changeset.txt"), ".md") {
			t.Errorf("%s: the changeset has a varied file:\n%s", task, saved(dir, receipt, "changeset.txt"))
		}
	}
}

func TestAnImagesOwnRepositoryStartsCleanWhenVaried(t *testing.T) {
	dir := start(t, map[string]string{
		"task/Dockerfile": "FROM tools\nWORKDIR /app\nRUN echo old >OLD.md && echo old >AGENTS.md && echo code >code && " +
			"git init -q && git add . && git -c user.name=x -c user.email=x@example.com commit -qm one\n",
		"task/task.toml": header + "subject.folder = '/'\nenvironment.dockerfile = 'Dockerfile'\ntests.run = 'test -e /app/done && grep -q old /app/AGENTS.md'\n",
		"mine.toml":      "version = 'trvs.preset.v1'\nargv = ['sh', 'agent.sh']\n",
		"new.md":         "new\n",
		"agent.sh": `set -ex; status=$(git status --porcelain); test -z "$status"
git add -A; git diff --cached --quiet; test ! -e OLD.md; grep -q new AGENTS.md; echo >done`,
	})
	rewarded(t, dir, trvs(t, dir, 0, "eval-one task -o out --file AGENTS.md=new.md --file [id].md=new.md --without OLD.md --preset mine.toml"), 1)
}
