package lang

import (
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// helperCrate matches the name of one that is for tests. A workspace may name its own products only as dev-dependencies too.
var helperCrate = text.Regexp(`(^|[_-])(test|assert|approx|mock|fixture)`)

// rustLibraries are the crates that only tests depend on, if they are now taken from another folder or are named as helpers.
func rustLibraries(e Edit, tests map[string]string) (found []Library) {
	for _, dir := range e.homesOf(tests, "Cargo.toml") {
		before, after := crateNeeds(e.Before, dir), crateNeeds(e.After, dir)
		for _, now := range after {
			was := slices.IndexFunc(before, func(d crateNeed) bool { return d.name == now.name && d.dev })
			ships := slices.ContainsFunc(after, func(d crateNeed) bool { return d.name == now.name && !d.dev })
			if was < 0 || ships || now.Path == "" || strings.HasPrefix(dir+"/", now.Path+"/") || before[was].Path == now.Path && !helperCrate().MatchString(now.name) {
				continue
			}
			found = append(found, Library{
				Name: strings.ReplaceAll(now.name, "-", "_") + "::", Folder: now.Path, Guessed: true, Helper: before[was].Path == now.Path,
				Files: filter(e.Changed, func(file string) bool { return strings.HasPrefix(file, now.Path+"/") }),
			})
		}
	}
	return found
}
