package fair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/xslices"
)

const (
	// A request with fewer words of its own than thinWords says nothing, and one with fewer than terseWords leaves the details open.
	// plainWords will do for one expectation about a function that it names.
	thinWords, plainWords, terseWords = 3, 5, 20
	// A request that is terse cannot describe a fix of more lines than terseFix.
	terseFix = 150
	// maxStated bounds each list of what is stated, and maxUntold the failing tests that neither the request nor an example touches.
	maxStated, maxUntold = 30, 2
)

// Finding is one doubt about instructions.
type Finding struct {
	Flag   Flag
	Reason string
}

// Brief is what an agent is told.
type Brief struct {
	// Request says what is wanted, and Appended what the tests take for granted.
	Request, Appended string
	// Repaired lists what was wrong with the message and is no longer. Findings is what could not be repaired.
	Repaired []Flag
	Findings []Finding
}

func (b Brief) String() string { return strings.TrimSpace(b.Request+"\n\n"+b.Appended) + "\n" }

// Flags returns those of the findings.
func (b Brief) Flags() []Flag {
	return Sorted(xslices.Map(b.Findings, func(f Finding) Flag { return f.Flag }))
}

// WithPackages returns the brief with the packages that setup installs beyond those that the subject declares.
func (b Brief) WithPackages(packages []string) Brief {
	b.Appended = strings.TrimSpace(b.Appended + "\n\n" + listed(packagesHeading, packages))
	return b
}

// unmet returns the demands that a text does not state.
func unmet(demands []demand, told string) []demand {
	told = plain(told)
	return slices.DeleteFunc(slices.Clone(demands), func(d demand) bool { return holds(told, d.key) })
}

func shown(demands []demand) []string {
	var list []string
	for _, d := range demands {
		if len(list) < maxStated && !slices.Contains(list, d.show) {
			list = append(list, d.show)
		}
	}
	return list
}

// Check returns what is wrong with any task's instructions. It reports only what is plain, where [Task.Repair] acts on a doubt.
func (t *Task) Check(instructions string) (found []Finding) {
	request, appended := Split(instructions)
	if missing := t.unknown(unmet(slices.Concat(t.signatures(), t.texts(), t.members(), t.owners()), instructions)); len(missing) > 0 {
		found = append(found, Finding{Unstated, "the tests demand what neither the instructions nor the subject give: " + table.Few(shown(missing), 3, "; ", "; ")})
	}
	// Where the subject holds the tests, they say the rest.
	if len(t.tests) > 0 && len(ownWords(request)) < thinWords && !strings.Contains(appended, examplesHeading) {
		found = append(found, Finding{Thin, "the instructions say too little to act on"})
	}
	if why := t.secrets().cut(request).why; len(why) > 0 && len(t.fix) > 0 {
		found = append(found, Finding{GivesAway, GivesAway.Explain() + ": " + strings.Join(xslices.Distinct(why), "; ")})
	}
	return found
}

// unknown returns the demands that the subject does not give either.
func (t *Task) unknown(demands []demand) []demand {
	for _, p := range t.subject.Paths() {
		if !slices.ContainsFunc(demands, func(d demand) bool { return !d.common }) {
			break
		}
		content := t.subject.Read(p)
		demands = slices.DeleteFunc(demands, func(d demand) bool { return !d.common && holds(content, d.key) })
	}
	return demands
}

// Terse reports whether a message leaves so much open that the issue behind it is worth reading.
func (t *Task) Terse(message string) bool {
	return len(ownWords(t.secrets().cut(message).request)) < terseWords
}

// Repair makes instructions of a cleaned message: it cuts what tells the fix, states what the tests demand,
// and quotes failing expectations where the rest says too little. linked holds the texts of the issues behind it.
func (t *Task) Repair(message string, linked []string, failures Failures) Brief {
	var b Brief
	secrets := t.secrets()
	cut := secrets.cut(message)
	b.Request = cut.request
	if len(cut.why) > 0 || cut.lossy {
		b.Repaired = append(b.Repaired, GivesAway)
	}
	wasThin := len(ownWords(b.Request)) < thinWords
	for _, report := range linked {
		if more := secrets.cut(report).request; len(ownWords(b.Request)) < terseWords && !strings.Contains(b.Request, more) {
			b.Request = strings.TrimSpace(b.Request + "\n\n" + strings.TrimSpace(strings.TrimPrefix(more, b.Request+"\n")))
		}
	}
	// Where the title plainly told the fix, what is left is no request. After a mere doubt, examples may stand in for it.
	if !cut.untitled && len(ownWords(b.Request)) < thinWords && len(ownWords(message)) >= thinWords && len(ownWords(firstLine(b.Request))) == 0 {
		b.Findings = append(b.Findings, Finding{GivesAway, "its message tells the fix, and no request is left once that is cut"})
	}
	if wasThin {
		b.Repaired = append(b.Repaired, Thin)
	}
	return t.complete(b, cut.lossy, failures)
}

// Complete is [Task.Repair] for a request that was written for the task, of which nothing is cut.
func (t *Task) Complete(request string, failures Failures) Brief {
	return t.complete(Brief{Request: strings.TrimSpace(request)}, false, failures)
}

// complete appends to a request what the tests take for granted. lossy says that part of what is wanted may have been cut.
func (t *Task) complete(b Brief, lossy bool, failures Failures) Brief {
	words := len(ownWords(b.Request))
	signatures, texts, terms := t.signatures(), unmet(t.texts(), b.Request), unmet(slices.Concat(t.members(), t.owners()), b.Request)
	terms = unmet(terms, strings.Join(slices.Concat(shown(signatures), shown(texts)), " "))
	if len(unmet(signatures, b.Request))+len(texts)+len(terms) > 0 {
		b.Repaired = append(b.Repaired, Unstated)
	}
	// A bare key or number means nothing until it is seen in use.
	cryptic := len(terms) > 0 || slices.ContainsFunc(texts, func(d demand) bool { return !strings.Contains(d.key, " ") })
	all := t.expectations(failures.Tests)
	examples, omitted := quote(t.inDoubt(all, b.Request, lossy || cryptic), failures)
	b.Appended = strings.TrimSpace(listed(namesHeading, underFiles(signatures)) + listed(textsHeading, shown(texts)) +
		listed(termsHeading, shown(terms)) + listed(examplesHeading, examples))

	untold := slices.DeleteFunc(omitted, func(e expectation) bool { return e.isTest && touches(b.Request, e.name) })
	switch lines := t.fixLines(); {
	case len(b.Findings) > 0:
	case words < thinWords && (len(examples) == 0 || len(untold) > 0):
		b.Findings = append(b.Findings, Finding{Thin, "its message says too little, and a few examples cannot say the rest"})
	case words < terseWords && lines > terseFix:
		b.Findings = append(b.Findings, Finding{Thin, fmt.Sprintf("its message has %s of its own for a fix of %d lines", table.Count(words, "word"), lines)})
	case len(untold) > maxUntold:
		b.Findings = append(b.Findings, Finding{Unstated, fmt.Sprintf("%d of its failing tests are about what neither the message nor the examples touch", len(untold))})
	}
	if b.Request == "" && len(examples) > 0 {
		b.Request = "Change the code to behave as the checks below expect."
	} else if b.Request == "" {
		b.Request = "Make the change that the project's new tests call for."
	}
	for _, f := range t.Check(b.String()) {
		if !slices.Contains(b.Flags(), f.Flag) {
			b.Findings = append(b.Findings, f)
		}
	}
	b.Repaired = slices.DeleteFunc(Sorted(b.Repaired), func(f Flag) bool { return slices.Contains(b.Flags(), f) })
	return b
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

// inDoubt returns the expectations that a request may not lead to. With open, that is all.
func (t *Task) inDoubt(all []expectation, request string, open bool) []expectation {
	words := len(ownWords(request))
	if len(all) == 1 && !open && words >= plainWords && all[0].isSingle() {
		changed, used := map[string]bool{}, wordsOf(all[0].String())
		for _, f := range t.fix {
			f.outline().walk(func(n *node) bool {
				changed[n.name] = changed[n.name] || n.changed
				return n.changed
			})
		}
		for word := range wordsOf(request) {
			if changed[word] && used[word] {
				return nil // to quote the one expectation would be to publish the whole test
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e expectation) bool {
		return !open && words >= terseWords && !e.revises() && e.isTest && e.fresh && len(e.lines) <= mostEach/2 && touches(request, e.name)
	})
}

// isSingle reports whether it is a test with hardly room for more than one expectation.
func (e expectation) isSingle() bool {
	const most = 5
	return e.isTest && len(e.lines) <= most
}

// fixLines counts the lines of code that the fix writes.
func (t *Task) fixLines() (n int) {
	for _, f := range t.fix {
		if len(f.tokens) > 0 {
			n += len(f.writtenLines())
		}
	}
	return n
}
