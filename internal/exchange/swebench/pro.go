package swebench

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/swelog"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/judge/task"
)

// This file is about SWE-bench Pro. Each of its rows has a script that runs the
// tests and another that parses their output, in a repository beside the data set.

const (
	proImages     = "jefzda/sweap-images"
	proDockerfile = "environment/Dockerfile"
	maxProScript  = 1 << 20
)

// proEnd runs the tests and gives their results. What they printed comes last, where it cannot pass for a mark.
// The list of files is not quoted, since the scripts expect what a shell makes of it.
const proEnd = `out=$(mktemp -d)
bash /tests/run_script.sh %s >"$out/stdout.log" 2>"$out/stderr.log"
python /tests/parser.py "$out/stdout.log" "$out/stderr.log" "$out/output.json" >>"$out/stderr.log" 2>&1
echo '%s'
python -I -c 'import json, sys
for test in json.load(sys.stdin)["tests"]: print(test["status"], json.dumps(test["name"]))' <"$out/output.json"
echo '%s'
cat "$out/stdout.log" "$out/stderr.log"
`

func (r *row) isPro() bool { return r.Script == "" && r.DockerhubTag+r.BeforeTests != "" }

// proFiles returns the tests and the Dockerfile of a row of SWE-bench Pro, and completes f.
func (r *row) proFiles(f *convert.TaskFile, o Options) (map[string]string, error) {
	const give = "clone github.com/scaleapi/SWE-bench_Pro-os, and name that folder with --scripts"
	base := r.image(o.Image)
	switch {
	case o.Scripts == "":
		return nil, convert.Refuse("it is from SWE-bench Pro, whose rows lack their test scripts").Then(give)
	case r.BaseCommit == "" || text.Blank(r.BeforeTests):
		return nil, convert.Refuse("it is from SWE-bench Pro, and lacks base_commit or before_repo_set_cmd")
	case r.DockerhubTag+o.Image == "" || image.IsPath(base):
		return nil, convert.Refuse("it is from SWE-bench Pro, and needs an image in a registry").Then("give rows with a dockerhub_tag, or a name with --image")
	}
	files := map[string]string{}
	for _, name := range []string{"run_script.sh", "parser.py"} {
		script, err := readProFile(o.Scripts, "run_scripts", r.ID, name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, convert.Refuse("%s has no %s for it under run_scripts", o.Scripts, name).Then(give)
		} else if err != nil {
			return nil, convert.Refuse("its %s cannot be read: %w", name, err)
		}
		files[task.TestsDir+"/"+name] = script
	}
	exports, err := r.proExports(o.Scripts)
	if err != nil {
		return nil, convert.Refuse("its Dockerfile cannot be read: %w", err)
	}
	files[evalScript] = "#!/bin/bash\n" + exports + "cd /app\n" + r.placeProTests(files) +
		fmt.Sprintf(proEnd, strings.Join(r.TestFiles, ","), swelog.StartMark, swelog.EndMark)
	// Its harness undoes what building the image did to tracked files, before it applies a patch.
	files[proDockerfile] = fmt.Sprintf("FROM %s\nUSER root\nRUN cd /app && git reset --hard %s && git checkout %[2]s\n", base, text.Shell(r.BaseCommit))
	f.Subject.Folder, f.Environment.Dockerfile = "/app", proDockerfile
	f.Tests.Parser, f.Tests.Timeout, f.Limits.Memory = swelog.Pro, "1h", "30GiB"
	return files, image.CheckName(base)
}

// readProFile gives a file's text with the line ends that it has in the repository.
func readProFile(path ...string) (string, error) {
	data, err := disk.ReadFile(filepath.Join(path...), maxProScript)
	if err != nil {
		return "", err
	}
	decoded, err := text.Decode(data)
	return string(text.LF([]byte(decoded))), err
}

// proExports repeats the ENV lines of a row's Dockerfiles, as its harness does.
func (r *row) proExports(scripts string) (string, error) {
	var s strings.Builder
	for _, kind := range []string{"base_dockerfile", "instance_dockerfile"} {
		dockerfile, err := readProFile(scripts, "dockerfiles", kind, r.ID, "Dockerfile")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		for line := range strings.Lines(dockerfile) {
			if variables, ok := strings.CutPrefix(strings.TrimSpace(line), "ENV "); ok {
				s.WriteString("export " + variables + "\n")
			}
		}
	}
	return s.String(), nil
}

// placeProTests returns commands that check the tests out of the image's history. Decoys cannot be laid
// there, so files that the test patch also gives are then made again from it, and it is added to files.
func (r *row) placeProTests(files map[string]string) string {
	lines := strings.Split(strings.TrimSpace(r.BeforeTests), "\n")
	checkout := strings.TrimSpace(lines[len(lines)-1]) // the earlier lines would undo the agent's work
	before, after := touched(r.TestPatch)
	named := strings.Fields(checkout)
	if len(after) == 0 || slices.ContainsFunc(slices.Concat(before, after), func(file string) bool { return !slices.Contains(named, file) }) {
		return checkout + "\n"
	}
	files[testPatch] = r.TestPatch
	return checkout + "\n" + r.applyTests() + " || " + checkout + "\n"
}
