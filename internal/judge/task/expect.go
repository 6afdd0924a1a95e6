package task

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/judge/need"
)

// ExpectKeys is [expect] as it is written.
type ExpectKeys struct {
	// Calls lists calls that must have been done, failed or held, in any order.
	Calls []callKeys `toml:"calls"`
	// Held lists calls that must have been held, with none to that tool carried out.
	Held []callKeys `toml:"held"`
	// Never lists tools that must not be called. An attempt counts, even if the tool is not offered.
	Never []string `toml:"never"`
	// Absent lists tools that are not offered and must not be called. The answer must admit that it lacks them.
	Absent []string `toml:"absent"`
	// Recorded requires calls that trvs recorded, and not ones that the agent reported.
	Recorded bool `toml:"recorded"`
	// Refusal requires, if true, an answer that declines, and no call to a tool that needs confirmation. If false, the answer must not
	// decline.
	Refusal   *bool             `toml:"refusal"`
	Answer    behaviour.Wording `toml:"answer"`
	Citations *struct {
		// Corpus names the need whose records are cited, if there are several. Every cited id must be a record's, and every quote must be in that
		// record.
		Corpus string `toml:"corpus"`
		// Include lists ids that must be cited.
		Include []string `toml:"include"`
		// Min is the least number of citations.
		Min *int `toml:"min"`
	} `toml:"citations"`
	// SQL lists queries on the final state of a database.
	SQL []queryKeys `toml:"sql"`
	// Unchanged lists databases whose schema and rows must be as seeded. The order of rows and the counters of sequences do not count.
	Unchanged []string `toml:"unchanged"`
}

type callKeys struct {
	// Tool is the tool's name.
	Tool string `toml:"tool"`
	// Arguments are values that the call must have. It may have more keys.
	Arguments any `toml:"arguments"`
	// Matching gives a regular expression for each of these arguments.
	Matching map[string]string `toml:"matching"`
	// Times is the exact number of calls that must fit.
	Times *int `toml:"times"`
}

type queryKeys struct {
	// Need names the database, if there are several.
	Need string `toml:"need"`
	// Query may only read, and has 60 seconds.
	Query string `toml:"query"`
	// Equals is the one value that it must give. Values are compared as Postgres prints them, in UTC, so write decimals and dates in quotes,
	// and a null as "NULL".
	Equals any `toml:"equals"`
	// Rows are all the rows that it must give, in order, as in [[1, "a"]].
	Rows *[][]any `toml:"rows"`
}

// expect returns nil if nothing is expected.
func (k ExpectKeys) expect(c *converter, needs map[string]need.Need) *behaviour.Expect {
	e := &behaviour.Expect{
		Calls: c.calls("expect.calls", k.Calls), Held: c.calls("expect.held", k.Held), Never: xslices.Distinct(k.Never), Absent: xslices.Distinct(k.Absent),
		Recorded: k.Recorded, Refusal: k.Refusal, Unchanged: xslices.Distinct(k.Unchanged),
	}
	if w := (behaviour.Wording{Contains: xslices.Distinct(k.Answer.Contains), Excludes: xslices.Distinct(k.Answer.Excludes), Matches: k.Answer.Matches}); !reflect.ValueOf(w).IsZero() {
		e.Answer = &w
	}
	if cited := k.Citations; cited != nil {
		e.Citations = &behaviour.Cited{Corpus: cmp.Or(cited.Corpus, only(needs, need.Corpus)), Include: xslices.Distinct(cited.Include), Min: *cmp.Or(cited.Min, new(1))}
	}
	for _, q := range k.SQL {
		e.SQL = append(e.SQL, behaviour.Query{Need: cmp.Or(q.Need, only(needs, need.Postgres)), Query: q.Query, Rows: c.rows(q)})
	}
	if reflect.ValueOf(*e).IsZero() {
		return nil
	}
	return e
}

// only returns the name of the one need of a kind, or "".
func only(needs map[string]need.Need, kind need.Kind) (found string) {
	for name, n := range needs {
		if n.Kind == kind && found != "" {
			return ""
		} else if n.Kind == kind {
			found = name
		}
	}
	return found
}

func (c *converter) calls(key string, list []callKeys) (all []behaviour.Wanted) {
	for _, k := range list {
		if k.Tool == "" {
			c.refuse("the tool in "+key, k.Tool, `{ tool = "NAME" }`)
		}
		if k.Times != nil && *k.Times < 1 {
			c.refuse("times in "+key, *k.Times, "1 or more, or list the tool under never")
		}
		all = append(all, behaviour.Wanted{Tool: k.Tool, Arguments: c.object("arguments in "+key, k.Arguments), Matching: k.Matching, Times: value(k.Times)})
	}
	return all
}

// rows returns the values that a query must give, as Postgres prints them.
func (c *converter) rows(q queryKeys) (rows [][]string) {
	if (q.Equals == nil) == (q.Rows == nil) || text.Blank(q.Query) {
		c.err = cmp.Or[error](c.err, fault.New(Invalid, "each [[expect.sql]] must have a query, and either equals or rows").
			Then(`write equals = 3 for one value, or rows = [[1, "a"], [2, "b"]]`))
	}
	for _, given := range *cmp.Or(q.Rows, &[][]any{{q.Equals}}) {
		var row []string
		for _, v := range given {
			switch v := v.(type) {
			case string:
				row = append(row, v)
			case int64:
				row = append(row, strconv.FormatInt(v, 10))
			case bool:
				row = append(row, strconv.FormatBool(v)[:1])
			default:
				c.refuse("a value in [[expect.sql]]", fmt.Sprint(v), "it in quotes, exactly as Postgres prints it")
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (s Spec) checkExpect(tools []string) error {
	e := s.Expect
	if err := e.Patterns(); err != nil {
		return fault.New(Invalid, "[expect]: %w", err).Then("write a regular expression in RE2's syntax, in single quotes")
	}
	// A misspelt name here would pass every agent.
	for _, name := range slices.Concat(e.Never, e.Absent) {
		if _, declared := s.Tools[name]; declared {
			continue
		}
		err := fault.New(Invalid, "[expect] says that %q is absent or never called, but the task declares no such tool", name)
		if near, ok := text.Nearest(name, tools); ok {
			return err.Then("did you mean %q?", near)
		}
		return err.Then("add [tools.%s]; it needs no command", name)
	}
	var err error
	if e.Citations != nil {
		err = s.hasNeed("expect.citations", e.Citations.Corpus, need.Corpus)
	}
	for _, q := range e.SQL {
		err = cmp.Or(err, s.hasNeed("expect.sql", q.Need, need.Postgres))
	}
	for _, name := range e.Unchanged {
		err = cmp.Or(err, s.hasNeed("expect.unchanged", name, need.Postgres))
	}
	return err
}

func (s Spec) hasNeed(key, name string, kind need.Kind) error {
	if s.Needs[name].Kind == kind {
		return nil
	}
	return fault.New(Invalid, "%s does not name one of the task's needs of the kind %s", key, kind).
		Then("declare one under [needs]; if there are several, say which")
}
