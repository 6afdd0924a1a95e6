package testenv

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// Differences returns the vectors of a set, such as "patches", for which trvs
// deliberately gives another result than the original, each with the number of
// its row. They are read from the one table of them, in docs/reference/traaviis.md.
func Differences(t testing.TB, set string) map[string]string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Checkout(), "docs", "reference", "traaviis.md"))
	if err != nil {
		t.Fatal(err)
	}
	vector, defects := regexp.MustCompile("`"+set+`/([\w-]+)`+"`"), map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| ([DW]\d+) \|.*\|(.*)\|$`).FindAllStringSubmatch(string(page), -1) {
		for _, name := range vector.FindAllStringSubmatch(row[2], -1) {
			defects[name[1]] = row[1]
		}
	}
	return defects
}
