// Package sqlscript splits a PostgreSQL script into statements, as psql does.
//
// It knows quotes, comments and COPY data, and nothing of SQL's grammar. No
// backslash command is ever carried out, since \! would run a shell.
package sqlscript

import (
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Malformed means that a seed cannot be split into SQL statements, or holds a command of psql.
const Malformed fault.Code = "SQL_MALFORMED"

// Statement is one command of a script.
type Statement struct {
	SQL  string // from its first word, less the semicolon
	Line int
	// Copies is set for COPY … FROM stdin, and Data then holds the rows.
	Copies bool
	Data   string
}

// Split returns the statements of a script whose lines end with LF.
func Split(script string) ([]Statement, error) {
	s := &scanner{rest: script, line: 1}
	var all []Statement
	for {
		if err := s.skipGap(); err != nil || s.rest == "" {
			return all, err
		}
		st, err := s.statement()
		if err != nil {
			return nil, err
		}
		if st.SQL != "" {
			all = append(all, st)
		}
	}
}

// Join writes statements as a script that [Split] reads back.
func Join(statements []Statement) []byte {
	var out []byte
	for _, st := range statements {
		out = append(append(out, st.SQL...), ";\n"...)
		if st.Copies {
			out = append(append(out, st.Data...), "\\.\n"...)
		}
	}
	return out
}

type scanner struct {
	rest string
	line int
}

func (s *scanner) take(n int) string {
	taken := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+strings.Count(taken, "\n")
	return taken
}

func (s *scanner) takeLine() string {
	if end := strings.IndexByte(s.rest, '\n'); end >= 0 {
		return s.take(end + 1)
	}
	return s.take(len(s.rest))
}

func (s *scanner) unclosed(what string) error {
	return fault.New(Malformed, "line %d: this %s is never closed", s.line, what).Then("close it")
}

// skipGap passes over white space and comments.
func (s *scanner) skipGap() error {
	for {
		s.take(len(s.rest) - len(strings.TrimLeft(s.rest, " \t\r\n\f\v")))
		switch {
		// pg_dump writes these two to guard psql, and they mean nothing to the server.
		case strings.HasPrefix(s.rest, "--"), strings.HasPrefix(s.rest, `\restrict `), strings.HasPrefix(s.rest, `\unrestrict `):
			s.takeLine()
		case strings.HasPrefix(s.rest, "/*"):
			n := commentLength(s.rest)
			if n < 0 {
				return s.unclosed("comment")
			}
			s.take(n)
		default:
			return nil
		}
	}
}

func commentLength(s string) int {
	for i, depth := 0, 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func (s *scanner) statement() (Statement, error) {
	st, start := Statement{Line: s.line}, s.rest
	var first, last string
	// The body of BEGIN ATOMIC … END holds semicolons, and CASE has an END too.
	parens, blocks := 0, 0
	for s.rest != "" && (s.rest[0] != ';' || parens+blocks > 0) {
		token, err := s.token()
		if err != nil {
			return st, err
		}
		is := func(word string) bool { return strings.EqualFold(token, word) }
		switch {
		case first == "":
			first = token
		case token == "(":
			parens++
		case token == ")" && parens > 0:
			parens--
		case is("atomic") && strings.EqualFold(last, "begin"), is("case") && blocks > 0:
			blocks++
		case is("end") && blocks > 0:
			blocks--
		case is("stdin") && parens == 0 && strings.EqualFold(last, "from") && strings.EqualFold(first, "copy"):
			st.Copies = true
		}
		last, st.SQL = token, start[:len(start)-len(s.rest)]
		if err := s.skipGap(); err != nil {
			return st, err
		}
	}
	if parens+blocks > 0 {
		return st, fault.New(Malformed, "line %d: this statement leaves a bracket or a block open", st.Line).Then("close it")
	}
	s.take(min(1, len(s.rest)))
	if st.Copies {
		st.Data = s.rows()
	}
	return st, nil
}

func (s *scanner) rows() string {
	s.takeLine()
	start := s.rest
	for s.rest != "" {
		before := len(start) - len(s.rest)
		if strings.TrimSuffix(s.takeLine(), "\n") == `\.` {
			return start[:before]
		}
	}
	if start != "" && !strings.HasSuffix(start, "\n") {
		start += "\n"
	}
	return start
}

var dollarTag = text.Regexp(`^\$([\pL_][\pL\d_]*)?\$`)

func (s *scanner) token() (string, error) {
	n, c := 1, s.rest[0]
	switch {
	case c == '\\':
		return "", fault.New(Malformed, "line %d: %.40s is a command of psql, not SQL", s.line, strings.Fields(s.rest[:min(40, len(s.rest))])[0]).
			Then("take it out; the script runs in a database that is already chosen")
	case c == '\'' || c == '"':
		n = quotedLength(s.rest, 0)
	case strings.HasPrefix(s.rest, "E'"), strings.HasPrefix(s.rest, "e'"):
		n = quotedLength(s.rest, 1)
	case c == '$':
		if tag := dollarTag().FindString(s.rest); tag != "" {
			if n = strings.Index(s.rest[len(tag):], tag); n >= 0 {
				n += 2 * len(tag)
			}
		}
	case inWord(c):
		for n < len(s.rest) && (inWord(s.rest[n]) || s.rest[n] == '$') {
			n++
		}
	}
	if n < 0 {
		return "", s.unclosed("quote")
	}
	return s.take(n), nil
}

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// quotedLength measures a quote that opens at s[open]. After an E, backslashes escape.
func quotedLength(s string, open int) int {
	for i := open + 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && open > 0, s[i] == s[open] && i+1 < len(s) && s[i+1] == s[open]:
			i++
		case s[i] == s[open]:
			return i + 1
		}
	}
	return -1
}
