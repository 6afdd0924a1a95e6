package lang

import (
	_ "embed"
	"path"
	"slices"
)

// Dialect is how probes and tripwires are written, in a language whose assertions fail by raising.
type Dialect struct {
	// Only, if it is not empty, has the extensions that it suits. Others that are read alike are written otherwise.
	Only []string
	// Try runs the statements $0, and goes on if they raise.
	Try string
	// Flunk fails a test as its assertions do.
	Flunk string
	// AllEqual raises unless $0 equals $1 and $2.
	AllEqual string
	// Again runs the statement $1 if this process has come by the key $0 before: in the same test, where that can be told.
	Again string
	// Lazy says that code is loaded when it is first used, which may be after the probes.
	Lazy bool
	// Catch runs the statement $0, and fails the test if [WireMode] is above the number of failures that it caught.
	// It fails as an assertion does, since a test may wait for one to hold; or else first runs $1, the assertion as it was.
	Catch string
	// Compare calls the assertion $0 on the operands $1 as they are, and then as Catch does with one part after another
	// of the expected ones changed. $2 has the operands' names. Prelude defines what the two call.
	Compare, Prelude string
}

// WireMode stands for a number in the text of a tripwire.
const WireMode = "TRIPWIRE_MODE"

var (
	//go:embed tripwire/prelude.py
	pythonPrelude string
	//go:embed tripwire/prelude.js
	scriptPrelude string
	//go:embed tripwire/prelude.rb
	rubyPrelude string
)

// DialectOf returns that of a file, which is empty if none is known.
func (s *Syntax) DialectOf(file string) Dialect {
	if only := s.Dialect.Only; len(only) > 0 && !slices.Contains(only, path.Ext(file)) {
		return Dialect{}
	}
	return s.Dialect
}
