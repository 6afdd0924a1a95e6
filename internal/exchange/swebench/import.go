package swebench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/swelog"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/convert"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/suite"
)

// Files of an imported task.
const (
	goldPatch  = task.SolutionDir + "/gold.patch"
	evalScript = task.TestsDir + "/eval.sh"
	testPatch  = task.TestsDir + "/test.patch"
)

// Options are what rows may lack.
type Options struct {
	// Command serves each classic row that the table in CommandsFile has nothing for.
	Command      Command
	CommandsFile string
	// Scripts is a checkout of SWE-bench Pro's repository, which has the scripts of its rows.
	Scripts string
	// Image, if set, names each row's image, with {id} for the row's id in lower case.
	Image string
	// Offline takes the network from the tests, which have it in SWE-bench.
	Offline bool
}

// Import writes a task into the suite for each row of file. It reads no image.
func Import(ctx context.Context, file, suiteDir string, o Options) (*convert.Result, error) {
	table, err := readCommands(o.CommandsFile)
	if err != nil {
		return nil, err
	}
	records, err := readRecords(file)
	if err != nil {
		return nil, err
	}
	result, seen := new(convert.Result), map[string]bool{}
	for _, record := range records {
		id := idOf(record)
		err := result.Add(ctx, filepath.Join(suiteDir, suite.TasksDir), id, func(dir stack.Stack) error {
			var r row
			if seen[id] {
				return convert.Refuse("an earlier row has the same id")
			} else if err := json.Unmarshal(record, &r, lenient()); err != nil {
				return malformed(err)
			}
			files, err := r.files(o, table)
			if err != nil {
				return err
			}
			return convert.WriteTask(dir, files)
		})
		if seen[id] = true; err != nil {
			return nil, err
		}
	}
	return result, nil
}

func malformed(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return convert.Refuse("its %s is malformed: %w", e.JSONPointer.LastToken(), cmp.Or(e.Err, errors.New("it must be a string")))
	}
	return convert.Refuse("the row is malformed: %w", err)
}

func (r *row) check() error {
	switch {
	case r.Script == "" && r.ImageName != "" && !r.isPro():
		return convert.Refuse("it is from a data set with rules of its own (SWE-smith or SWE-rebench)").Then("use that data set's Harbor form")
	case r.needsAssets():
		return convert.Refuse("its patches need image_assets, which are not fetched")
	case text.Blank(r.Problem):
		return convert.Refuse("it has no problem_statement")
	case len(r.FailToPass) == 0:
		return convert.Refuse("it has no FAIL_TO_PASS test, so doing nothing would resolve it")
	case !slices.Contains([]string{"", "pass_and_fail", "fail_only"}, r.EvalType):
		return convert.Refuse("its eval_type is %q", r.EvalType)
	}
	return nil
}

func (r *row) needsAssets() bool {
	var assets struct {
		Patch []struct{} `json:"patch"`
		Tests []struct{} `json:"test_patch"`
	}
	data := []byte(r.Assets)
	if held := ""; json.Unmarshal(data, &held) == nil {
		data = []byte(held)
	}
	if len(data) == 0 {
		return false
	}
	return json.Unmarshal(data, &assets) != nil || len(assets.Patch)+len(assets.Tests) > 0
}

// files returns the task's folder.
func (r *row) files(o Options, table []Command) (files map[string]string, err error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	f := r.taskFile(o)
	if r.isPro() {
		files, err = r.proFiles(f, o)
	} else {
		files, err = r.testFiles(f, o, table)
	}
	if err != nil {
		return nil, err
	}
	files[convert.InstructionsFile] = r.instructions(f.Subject.Folder)
	if r.Patch != "" {
		files[goldPatch], files[task.SolutionDir+"/apply.sh"] = r.Patch, applyScript
		f.Solution = convert.Script{Run: []string{"sh", "-c", "sh /solution/apply.sh </" + goldPatch}, Files: task.SolutionDir}
	}
	files[task.FileName], err = f.Text("Imported from SWE-bench.")
	return files, err
}

// instructions ask for a change, since an agent that is given a bare issue often just answers it.
func (r *row) instructions(folder string) string {
	s := "Change the code of the repository in " + folder + " so that it resolves the issue below. " +
		"Only the files that you leave there count. Tests that you cannot see will check them, so you need not add or edit tests.\n"
	for _, part := range [][2]string{{"issue", r.Problem}, {"requirements", r.Requirements}, {"interface", r.Interface}} {
		if !text.Blank(part[1]) {
			s += fmt.Sprintf("\n<%s>\n%s\n</%[1]s>\n", part[0], strings.TrimRight(part[1], "\r\n"))
		}
	}
	return s
}

// taskFile returns the keys that rows of every kind have.
func (r *row) taskFile(o Options) *convert.TaskFile {
	f := &convert.TaskFile{Family: r.Repo}
	f.Environment.User = "root"
	t := &f.Tests
	t.Script = convert.Script{Run: []string{"/bin/bash", "/" + evalScript}, Files: task.TestsDir}
	t.Format, t.FailOnly = task.MarkedLog, r.EvalType == "fail_only"
	if t.FailToPass, t.PassToPass, t.Network = r.FailToPass, r.PassToPass, agent.Internet; o.Offline {
		t.Network = agent.Disabled
	}
	if created := time.Time(r.CreatedAt); !created.IsZero() {
		f.Origin = &convert.Origin{Date: created}
	}
	return f
}

// testFiles returns the tests of a classic row or one of version 5, and completes f.
func (r *row) testFiles(f *convert.TaskFile, o Options, table []Command) (map[string]string, error) {
	files := map[string]string{}
	script, parser := r.Script, r.Parser
	if script == "" {
		c, err := r.command(table, o.Command)
		if err != nil {
			return nil, err
		}
		script, parser, files[testPatch] = r.classicScript(c), c.Parser, r.TestPatch
	}
	if parser = parserFor(parser, script); !slices.Contains(swelog.Parsers(), parser) {
		return nil, convert.Refuse("it needs the log parser %q", parser).Then("trvs has %s", strings.Join(swelog.Parsers(), ", "))
	}
	files[evalScript] = withExitCode(script)
	f.Subject.Folder, f.Environment.Image = "/testbed", r.image(o.Image)
	// The images activate this environment only in interactive shells, which agents do not start.
	f.Environment.Env = map[string]string{"PATH": "/opt/miniconda3/envs/testbed/bin:" + task.ImagePath}
	f.Tests.Parser, f.Tests.Timeout = parser, "30m"
	return files, image.CheckName(f.Environment.Image)
}

func (r *row) image(template string) string {
	id := strings.ToLower(r.ID)
	if name := strings.ReplaceAll(template, "{id}", id); image.IsPath(name) {
		return disk.Real(name)
	} else if name != "" {
		return name
	}
	if r.DockerhubTag != "" {
		return proImages + ":" + r.DockerhubTag
	}
	arch := cmp.Or(map[string]string{"amd64": "x86_64"}[runtime.GOARCH], runtime.GOARCH)
	return cmp.Or(r.Image, "swebench/sweb.eval."+arch+"."+strings.ReplaceAll(id, "__", "_1776_")+":latest")
}
