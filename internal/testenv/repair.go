package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// RepairPatch solves the task of [RepairPackage].
const RepairPatch = "--- a/src/mod.py\n+++ b/src/mod.py\n@@ -1 +1 @@\n-return 1\n+return 2\n"

// RepairPackage packs the template residency-repair as "package" in dir.
// Once the subject is repaired, its tests also run a line of bash.
func RepairPackage(t testing.TB, dir, line string) {
	t.Helper()
	Program(t, "python3")
	Trvs(t, dir, 0, "init", "--template", "residency-repair", "source")
	task, err := os.ReadFile(filepath.Join(dir, "source", "task.json"))
	if err != nil {
		t.Fatal(err)
	}
	const start = `"from pathlib import Path; `
	python := fmt.Sprintf("import subprocess; '2' in open('src/mod.py').read() and subprocess.run([%q, '-c', %q]); ", Program(t, "bash"), line)
	WriteFiles(t, dir, map[string]string{
		"source/task.json": strings.Replace(string(task), start, strings.TrimSuffix(strconv.Quote(python), `"`)+start[1:], 1),
	})
	Trvs(t, dir, 0, "pack", "source", "package")
}
