package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/judge/task"
)

func codes(words []string, between string) string {
	return strings.Join(xslices.Map(words, code), between)
}

func builtinPage(src *source) string {
	return "# Built-in presets and protected paths\n\n## Presets\n\nSee [Agents](../reference/agents.md#presets).\n" +
		table([]string{"Preset", "Install it with", "It reads", "Levels of `--effort`"}, presetRows(src)) +
		"\n## Protected paths\n\nAll of these are the default of `tests.protected`, whatever the task's language. See [Tasks](../reference/tasks.md#protected-paths).\n" +
		table([]string{"For", "Globs"}, protectedRows())
}

func presetRows(src *source) (rows [][]string) {
	files, _ := filepath.Glob(filepath.Join(src.root, "internal/judge/agent/presets/*.toml"))
	for _, file := range files {
		var p struct {
			Install  string
			Programs map[string]string
			Reads    [][]string
			Effort   struct {
				Levels []string
				Models string
			}
		}
		data, err := os.ReadFile(file)
		src.gaps = errors.Join(src.gaps, err, toml.Unmarshal(data, &p))
		install := slices.Concat([]string{p.Install}, slices.Sorted(maps.Values(p.Programs)))
		reads := xslices.Map(p.Reads, func(names []string) string { return codes(names, ", or else ") })
		levels := codes(p.Effort.Levels, ", ")
		if p.Effort.Models != "" {
			levels += ", if `--model` matches " + code(p.Effort.Models)
		}
		rows = append(rows, []string{code(strings.TrimSuffix(filepath.Base(file), ".toml")), codes(install, " and "), strings.Join(reads, ", and "), levels})
	}
	return rows
}

func protectedRows() (rows [][]string) {
	rest := task.DefaultProtected()
	for _, l := range lang.All() {
		if globs := slices.Concat(l.Ambiguous, l.Protected); len(globs) > 0 {
			rows = append(rows, []string{l.Name, codes(globs, ", ")})
			rest = slices.DeleteFunc(rest, func(glob string) bool { return slices.Contains(globs, glob) })
		}
	}
	return append([][]string{{"any", codes(rest, ", ")}}, rows...)
}
