package harbor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
)

// gradeTime is what the grader may take besides the tests' own time, in seconds.
const gradeTime = 60

// exportSubject writes a task that has a subject of its own.
func (x *Exporter) exportSubject(ctx context.Context, t *task.Task, c *config, to stack.Stack) error {
	p, err := episode.Prepare(ctx, x.Host, t)
	if err != nil {
		return err
	}
	base, workdir := x.Image, "/app"
	if e := t.Environment; e != nil {
		base, workdir = t.ImageReference(), cmp.Or(e.Workdir, workdir)
	} else if base == "" {
		toolchains, _ := p.Facts(ctx)
		if base, err = baseFor(toolchains); err != nil {
			return err
		}
	}
	if t.Setup != nil {
		c.Environment.BuildTimeout = float64(t.Setup.Timeout)
	}
	c.Verifier.Timeout = float64(t.Tests.Timeout + gradeTime)
	files, err := t.Tree().Files(ctx, "", nil)
	if err != nil {
		return err
	}
	if err := layFiles(ctx, t.Blobs, files, to, environmentDir+"/repo"); err != nil {
		return err
	}
	kept, err := t.Tree().Files(ctx, "", t.Tests.Protects)
	if err != nil {
		return err
	}
	if err := layFiles(ctx, t.Blobs, kept, to, task.TestsDir+"/"+keptDir); err != nil {
		return err
	}
	if err := lay(ctx, t, t.Tests.Hidden, to, task.TestsDir+"/"+hiddenDir); err != nil {
		return err
	}
	if err := writeSolution(ctx, p, to, workdir); err != nil {
		return err
	}
	if err := x.ship(to); err != nil {
		return err
	}
	return convert.WriteFiles(to, map[string]string{
		dockerfile:                     dockerfileFor(t, base, workdir, len(files) > 0),
		testScript:                     "#!/bin/sh\nchmod +x /" + graderFile + "\nexec /" + graderFile + " grade /" + task.TestsDir + " /" + task.RewardDir + "/reward.txt\n",
		task.TestsDir + "/" + planFile: string(canon.MustFrom(grading{PlanVersion, workdir, t.Tests, p.Tests().Requirement()}).Pretty()),
	})
}

// baseFor picks the official image of the one toolchain that the tests use, at this machine's version.
func baseFor(toolchains map[string]string) (string, error) {
	if len(toolchains) > 1 {
		return "", convert.Refuse("its tests use several toolchains").Then("name a base that has them all with --image")
	}
	for tool, version := range toolchains {
		name := ""
		for _, l := range lang.All() {
			if l.Tool == tool {
				name = l.Image
			}
		}
		number := regexp.MustCompile(`\d+\.\d+`).FindString(version)
		if name == "" || number == "" {
			return "", convert.Refuse("no base image is known for %s", tool).Then("name one with --image")
		}
		return name + ":" + number, nil
	}
	return "buildpack-deps:bookworm", nil
}

func dockerfileFor(t *task.Task, base, workdir string, hasFiles bool) string {
	var d strings.Builder
	fmt.Fprintf(&d, "FROM %s\n", base)
	if t.Environment == nil {
		d.WriteString("ENV PATH=/root/.local/bin:/root/go/bin:/root/.cargo/bin:$PATH LANG=C.UTF-8 TZ=UTC PYTHONDONTWRITEBYTECODE=1\n")
	} else if !t.Environment.Entrypoint {
		d.WriteString("ENTRYPOINT []\nHEALTHCHECK NONE\n")
	}
	quoted, _ := json.Marshal(workdir) // a task's text is UTF-8
	fmt.Fprintf(&d, "WORKDIR %s\n", quoted)
	if hasFiles {
		d.WriteString("COPY repo/ ./\n")
	}
	d.WriteString("RUN if command -v git >/dev/null; then git init -q && git add -Af && " +
		"git -c user.name=trvs -c user.email=trvs@localhost commit -q --allow-empty -m 'Start of the task'; fi\n")
	if t.Setup != nil {
		argv, _ := json.Marshal(t.Setup.Run)
		fmt.Fprintf(&d, "RUN %s\n", argv)
		if t.Setup.Then != nil {
			argv, _ = json.Marshal(t.Setup.Then)
			fmt.Fprintf(&d, "RUN %s\n", argv)
		}
	}
	return d.String()
}

// writeSolution copies files, so that the image needs neither git nor patch.
func writeSolution(ctx context.Context, p *episode.Prepared, to stack.Stack, workdir string) error {
	if p.Task.Solution == nil {
		return nil
	}
	changes, err := p.Solution(ctx)
	if err != nil {
		return err
	}
	if err := layFiles(ctx, p.Blobs, changes, to, task.SolutionDir+"/files"); err != nil {
		return err
	}
	script := "#!/bin/sh\nset -e\ncd " + text.Shell(workdir) + "\n"
	for _, e := range changes {
		script += "rm -rf -- " + text.Shell(e.Path) + "\n"
	}
	return convert.WriteFiles(to, map[string]string{solveScript: script + "[ ! -d /solution/files ] || cp -RP /solution/files/. .\n"})
}
