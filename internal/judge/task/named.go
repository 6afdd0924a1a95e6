package task

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/host/disk"
)

// GitFiles returns the top of the checkout that a folder lies in, or "", and what git reads outside
// the folder when it works there: repositories, those that lend them objects, and the rules above it.
func GitFiles(dir string) (top string, paths []string) {
	for top = dir; !disk.Has(top, ".git"); {
		if top == filepath.Dir(top) {
			return "", withLenders(dir)[1:] // it may be a bare repository
		}
		top = filepath.Dir(top)
		paths = append(paths, filepath.Join(top, ".gitignore"), filepath.Join(top, ".gitattributes"))
	}
	own := filepath.Join(top, ".git")
	paths = append(paths, own)
	if target, ok := pointer(own); ok {
		own, paths = target, append(paths, target)
	}
	if common, ok := pointer(filepath.Join(own, "commondir")); ok {
		own = common
	}
	return top, slices.Concat(paths, withLenders(own))
}

// PathKeys are the keys of a task's file, in any of its tables, whose value is a path that starts at the task's folder.
var PathKeys = strings.Fields("instructions_file path git hidden files patch result dockerfile file work_unit seed rubric schema")

// ValuesOf returns the texts under any of the keys, in any table of the decoded file of a task or of a suite's defaults.
// It is for those who must know before a task is admitted, and errs towards too many.
func ValuesOf(table map[string]any, keys ...string) (values []string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch value := table[key].(type) {
		case string:
			if value != "" && slices.Contains(keys, key) {
				values = append(values, value)
			}
		case map[string]any:
			// These hold the user's own names.
			if !slices.Contains([]string{"env", "run_env", "variables", "schema", "expect"}, key) {
				values = append(values, ValuesOf(value, keys...)...)
			}
		}
	}
	return values
}
