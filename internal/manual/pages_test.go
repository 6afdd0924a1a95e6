package main

import (
	"go/ast"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/cli"
	"github.com/trvs/trvs/internal/testenv"
)

// maxWords keeps the pages that are written by hand short enough to finish.
const maxWords = 25_000

var (
	fenced     = regexp.MustCompile("(?ms)^```.*?^```$")
	quoted     = regexp.MustCompile("`[^`\n]+`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
	pageInCode = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

// readPages returns the Markdown files of the manual and the examples, by their paths in the checkout.
func readPages(t *testing.T) map[string]string {
	t.Helper()
	root, all := os.DirFS(testenv.Checkout()), map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		names, _ := fs.Glob(root, pattern)
		for _, name := range names {
			data, err := fs.ReadFile(root, name)
			if err != nil {
				t.Fatal(err)
			}
			all[name] = string(data)
		}
	}
	return all
}

// resolves reports whether a path of the checkout exists, and has the heading that follows any #.
func resolves(pages map[string]string, target string) bool {
	path, anchor, _ := strings.Cut(target, "#")
	if _, err := os.Stat(filepath.Join(testenv.Checkout(), path)); err != nil || anchor == "" {
		return err == nil
	}
	return slices.ContainsFunc(heading.FindAllStringSubmatch(fenced.ReplaceAllString(pages[path], ""), -1), func(m []string) bool {
		return anchor == strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
	})
}

func TestLinksResolveAndTheIndexHasEveryPage(t *testing.T) {
	pages, indexed := readPages(t), map[string]bool{"docs/README.md": true}
	for name, text := range pages {
		for _, m := range link.FindAllStringSubmatch(quoted.ReplaceAllString(fenced.ReplaceAllString(text, ""), ""), -1) {
			target := filepath.Join(filepath.Dir(name), m[1])
			if strings.HasPrefix(m[1], "#") {
				target = name + m[1]
			}
			if !strings.HasPrefix(m[1], "https://") && !resolves(pages, target) {
				t.Errorf("%s links to %s, which is not there", name, m[1])
			}
			indexed[target] = indexed[target] || name == "docs/README.md"
		}
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !indexed[name] {
			t.Errorf("docs/README.md does not link to %s", name)
		}
	}
}

func TestPagesThatTheCodeNamesExist(t *testing.T) {
	pages, src := readPages(t), checkout(t)
	check := func(at ast.Node, text string) {
		for _, target := range pageInCode.FindAllString(text, -1) {
			if !resolves(pages, target) {
				t.Errorf("%s names %s, which is not there", src.fset.Position(at.Pos()), target)
			}
		}
	}
	for _, file := range src.files {
		for _, c := range file.Comments {
			check(c, c.Text())
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if lit, ok := n.(*ast.BasicLit); ok {
				check(lit, lit.Value)
			}
			return true
		})
	}
}

var (
	commandLine = regexp.MustCompile("(?m)(?:^ *|`)trvs ([a-z][^`#|\n]*)")
	inQuotes    = regexp.MustCompile(`'[^']*'`)
	goDoc       = regexp.MustCompile("`go doc (\\./[\\w/]+)`")
)

func TestPagesNameRealCommandsAndFlags(t *testing.T) {
	root, pages := cli.Commands(), readPages(t)
	for name, text := range pages {
		if strings.HasPrefix(name, folder) {
			continue
		}
		code := strings.Join(slices.Concat(fenced.FindAllString(text, -1), quoted.FindAllString(fenced.ReplaceAllString(text, ""), -1)), "\n")
		for _, m := range commandLine.FindAllStringSubmatch(code, -1) {
			own, _, _ := strings.Cut(inQuotes.ReplaceAllString(m[1], "X"), " -- ")
			cmd, words, err := root.Find(strings.Fields(own))
			if err != nil || cmd == root {
				t.Errorf("%s has trvs %s, which is no command", name, m[1])
				continue
			}
			for _, word := range words {
				word, _, _ = strings.Cut(word, "=")
				if flag, long := strings.CutPrefix(word, "--"); long && flag != "help" && cmd.Flag(flag) == nil {
					t.Errorf("%s has trvs %s, which takes no %s", name, m[1], word)
				}
			}
		}
		for _, m := range goDoc.FindAllStringSubmatch(code, -1) {
			if !resolves(pages, m[1]) {
				t.Errorf("%s has go doc %s, which is not there", name, m[1])
			}
		}
	}
}

func TestTheManualIsShort(t *testing.T) {
	words := 0
	for name, text := range readPages(t) {
		if !strings.HasPrefix(name, folder) && !strings.HasPrefix(name, "examples/") {
			words += len(strings.Fields(text))
		}
	}
	if words > maxWords {
		t.Errorf("the pages that are written by hand have %d words, want at most %d", words, maxWords)
	}
}
