package fair

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

// The size of the examples, in tests and in lines.
const (
	// maxExamples limits the failing tests that mined instructions quote.
	maxExamples                    = 8
	allLines, leastEach, mostEach  = 80, 16, 44
	helperLines, mostRows, fewRows = 24, 8, 3
)

// quote returns a few of the expectations as examples, under the names of their files, and those that it leaves out.
func quote(all []expectation, failures Failures) (lines []string, omitted []expectation) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b expectation) int { return cmp.Compare(min(len(b.ids), 1), min(len(a.ids), 1)) })
	// Tests that differ only in their values say little that one of them does not.
	chosen := diverse(len(all), maxExamples, func(i int) string { return all[i].name + all[i].String() }, func(i int) bool { return len(all[i].ids) > 0 })
	budget, room, last := min(max(allLines/max(len(chosen), 1), leastEach), mostEach), helperLines, ""
	quoted := map[*node]bool{}
	for i, e := range all {
		if !chosen[i] {
			omitted = append(omitted, e)
			continue
		}
		body := e.excerpt(budget, failures.evidence(e.ids))
		if e.file.path != last {
			lines, last = append(lines, e.file.path+":"), e.file.path
		}
		used, old := wordsOf(strings.Join(body, "\n")), wordsOf(e.file.before)
		for _, h := range e.helpers {
			if h.fresh && !quoted[h] && room > 0 && slices.ContainsFunc(h.declares(), func(name string) bool { return used[name] && !old[name] }) {
				helper := h.excerpt(max(room, leastEach), failures.evidence(e.ids))
				lines, room, quoted[h] = append(lines, helper...), room-len(helper), true
			}
		}
		lines = append(append(lines, body...), "")
	}
	return lines[:max(len(lines)-1, 0)], omitted
}

var declaration = text.Regexp(`^(?:func \((?:\w+ )?\*?(\w+)|(?:(?:async|export|pub|public|protected|private|final|static|void|func|def|fn|function|class|type|struct|const|let|var) )*(\w+)(?:[^=(]*\b(\w+)\()?)`)

// declares returns the name that a statement declares, with any type before it, or the type whose method it is.
func (n *node) declares() []string {
	if m := declaration().FindStringSubmatch(n.heading()); m != nil {
		return m[1:]
	}
	return nil
}

// evidence returns the ids of a test's failures, and the lines that the first few printed.
func (f Failures) evidence(ids []string) (lines []string) {
	const most = 3
	for i, id := range ids {
		if lines = append(lines, id, strings.ReplaceAll(id, "_", " ")); i < most && f.Output != nil {
			lines = append(lines, text.Lines(f.Output(id))...)
		}
	}
	return lines
}

var (
	// row begins one of many like cases: a row of a table, an assertion or a subtest.
	row      = text.Regexp(`^([{(\[]|[a-z]?["'` + "`" + `]|-?\d|pytest\.param|(self\.)?assert|expect\(|require\.|t\.[a-zR])`)
	value    = text.Regexp(`"((?:[^"\\]|\\.)+)"|'((?:[^'\\]|\\.)+)'`)
	citation = text.Regexp(`\s+(//|#)\s.*(https?://|#\d|(?i:issue|fix|bug|regression)).*$`)
)

// excerpt returns the node's new lines and what frames them, with as many of its rows as fit.
func (n *node) excerpt(budget int, evidence []string) (lines []string) {
	var kept []line
	for rows := mostRows; rows >= fewRows && (kept == nil || len(kept) > budget); rows-- {
		kept = n.pruned(rows, evidence, n.fresh)
	}
	if len(kept) > budget {
		kept = append(kept[:budget-1:budget-1], line{text: kept[budget-1].text[:kept[budget-1].indent] + gap})
	}
	margin := n.lines[0].text[:n.lines[0].indent]
	for _, l := range kept {
		s := strings.TrimPrefix(strings.TrimSuffix(l.text, l.comment), margin) // it may tell the cause or the fix
		if l.added && l.defines != "" && (testLike().MatchString(l.defines) || l.defines == n.name && n.isTest()) {
			s = unnamed(s, l.defines)
		}
		if !l.inString {
			s = citation().ReplaceAllString(s, "")
		}
		if len(s) > maxWidth {
			s = s[:maxWidth] + gap
		}
		lines = append(lines, strings.TrimRight("  "+strings.ToValidUTF8(s, ""), " \t\r"))
	}
	return lines
}

const gap = "…"

// unnamed takes a hidden test's name out of its first line.
func unnamed(s, name string) string {
	if testMacro().MatchString(s) {
		return testMacro().ReplaceAllString(s, "${1}"+gap+")")
	}
	if at := value().FindStringIndex(s); at != nil && !strings.Contains(s, name) {
		return s[:at[0]+1] + gap + s[at[1]-1:] // a title with escapes
	}
	return strings.Replace(s, name, gap, 1)
}

// pruned returns the node's lines, less all but some rows of each list. Unless whole, it leaves out what did not change too.
func (n *node) pruned(rows int, evidence []string, whole bool) (lines []line) {
	const small, fewest = 8, 5
	whole = whole || n.fresh || len(n.lines) <= small
	var cases []*node
	drop := map[*node]bool{}
	for _, kid := range n.kids {
		if drop[kid] = !whole && !kid.changed; !drop[kid] && row().MatchString(strings.TrimSpace(kid.lines[0].text)) {
			cases = append(cases, kid)
		}
	}
	if len(cases) >= fewest {
		chosen := diverse(len(cases), rows, func(i int) string { return cases[i].String() }, func(i int) bool { return cases[i].seenIn(evidence) })
		for i, kid := range cases {
			drop[kid] = !chosen[i]
		}
	}
	at := 0
	for _, kid := range n.kids {
		lines, at = append(lines, n.lines[at:kid.at]...), kid.at+len(kid.lines)
		if first := kid.lines[0]; !drop[kid] {
			lines = append(lines, kid.pruned(rows, evidence, whole)...)
		} else if len(lines) == 0 || strings.TrimSpace(lines[len(lines)-1].text) != gap {
			lines = append(lines, line{text: first.text[:first.indent] + gap, indent: first.indent})
		}
	}
	return append(lines, n.lines[at:]...)
}

// seenIn reports whether some line of the evidence holds a row's first values.
func (n *node) seenIn(evidence []string) bool {
	values := value().FindAllStringSubmatch(n.String(), 2)
	return len(values) > 0 && slices.ContainsFunc(evidence, func(line string) bool {
		return holds(line, values[0][1]+values[0][2]) && (len(n.lines) > 1 || len(values) == 1 || holds(line, values[1][1]+values[1][2]))
	})
}

// diverse picks up to most of n texts: the preferred first, and each time the one that is least like those before it.
func diverse(n, most int, textOf func(int) string, preferred func(int) bool) map[int]bool {
	const gram, considered, prefer = 3, 500, 1 << 20
	chosen, seen := map[int]bool{}, map[string]bool{}
	grams, bonus := make([]map[string]bool, min(n, considered)), map[int]int{}
	for i := range grams {
		s := squeeze(textOf(i))
		if grams[i] = map[string]bool{}; preferred(i) {
			bonus[i] = prefer
		}
		for j := 0; j+gram <= len(s); j++ {
			grams[i][s[j:j+gram]] = true
		}
	}
	for len(chosen) < min(most, len(grams)) {
		best, top := 0, -1
		for i := range grams {
			score := 0
			for g := range grams[i] {
				if !seen[g] {
					score++
				}
			}
			// A text is not chosen for its length alone.
			if score = bonus[i] + 100*score/(len(grams[i])+maxWidth/8); !chosen[i] && score > top {
				best, top = i, score
			}
		}
		chosen[best] = true
		for g := range grams[best] {
			seen[g] = true
		}
	}
	return chosen
}
