package convert

import (
	"fmt"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/task"
)

// InstructionsFile holds an imported task's instructions.
const InstructionsFile = "instructions.md"

// TaskFile is the task.toml of an imported task. Zero fields are left out.
type TaskFile struct {
	Family  string `toml:"family,omitempty"`
	Subject struct {
		Folder string `toml:"folder"`
	} `toml:"subject"`
	Environment Environment `toml:"environment"`
	Setup       Script      `toml:"setup,omitempty"`
	Agent       struct {
		Timeout     string        `toml:"timeout,omitempty"`
		Network     agent.Network `toml:"network,omitempty"`
		User        string        `toml:"user,omitempty"`
		KeepRunning bool          `toml:"keep_running,omitempty"`
	} `toml:"agent,omitempty"`
	Tests struct {
		Script
		Format      testreport.Format `toml:"format"`
		Parser      string            `toml:"parser,omitempty"`
		FailOnly    bool              `toml:"fail_only,omitempty"`
		Timeout     string            `toml:"timeout"`
		Network     agent.Network     `toml:"network"`
		Protected   []string          `toml:"protected"`
		FailToPass  []string          `toml:"fail_to_pass,omitempty,multiline"`
		PassToPass  []string          `toml:"pass_to_pass,omitempty,multiline"`
		User        string            `toml:"user,omitempty"`
		Artifacts   []any             `toml:"artifacts,omitempty,multiline"`
		Memory      string            `toml:"memory,omitempty"`
		Disk        string            `toml:"disk,omitempty"`
		Environment *Environment      `toml:"environment,omitempty"`
	} `toml:"tests"`
	Solution Script `toml:"solution,omitempty"`
	Limits   struct {
		Memory string `toml:"memory,omitempty"`
		Disk   string `toml:"disk,omitempty"`
	} `toml:"limits,omitempty"`
	Origin *Origin            `toml:"origin,omitempty"`
	Needs  map[string]Service `toml:"needs,omitempty"`
}

// Environment is the agent's image, or the tests' own.
type Environment struct {
	Image        string            `toml:"image,omitempty"`
	Dockerfile   string            `toml:"dockerfile,omitempty"`
	BuildTimeout string            `toml:"build_timeout,omitempty"`
	User         string            `toml:"user,omitempty"`
	Workdir      string            `toml:"workdir,omitempty"`
	Entrypoint   bool              `toml:"entrypoint,omitempty"`
	Ready        []string          `toml:"ready,omitempty"`
	ReadyTimeout string            `toml:"ready_timeout,omitempty"`
	Env          map[string]string `toml:"env,omitempty"`
}

// Service is a need of that kind, in an image of its own.
type Service struct {
	Kind       need.Kind         `toml:"kind"`
	Image      string            `toml:"image,omitempty"`
	Dockerfile string            `toml:"dockerfile,omitempty"`
	Entrypoint *[]string         `toml:"entrypoint"`
	Run        []string          `toml:"run,omitempty"`
	User       string            `toml:"user,omitempty"`
	Workdir    string            `toml:"workdir,omitempty"`
	Ready      []string          `toml:"ready,omitempty"`
	Port       int               `toml:"port,omitempty"`
	Timeout    string            `toml:"timeout"`
	After      []string          `toml:"after,omitempty"`
	Aliases    []string          `toml:"aliases,omitempty"`
	RunEnv     map[string]string `toml:"run_env,omitempty"`
}

// Script is a command and the folder of files that it needs.
type Script struct {
	Run   []string `toml:"run,omitempty"`
	Files string   `toml:"files,omitempty"`
}

// Origin says where and when a task arose.
type Origin struct {
	Commit string    `toml:"commit,omitempty"`
	Date   time.Time `toml:"date"`
}

// Text returns the file, under a comment of one line.
func (f *TaskFile) Text(comment string) (string, error) {
	data, err := toml.Marshal(f)
	if err != nil {
		return "", fault.New(Unsupported, "its settings cannot be written: %w", err)
	}
	return fmt.Sprintf("# %s\nversion = '%s'\ninstructions_file = '%s'\n%s", comment, task.Version, InstructionsFile, data), nil
}

// WriteTask is [WriteFiles] for the last files of a task. It refuses one that would not load.
func WriteTask(dir stack.Stack, files map[string]string) error {
	if err := WriteFiles(dir, files); err != nil {
		return err
	}
	err := task.Precheck(dir[0])
	if f := fault.Of(err); f.Code != "" {
		return Refuse("it would make a task that cannot be loaded: %s", f.Msg)
	}
	return err
}
