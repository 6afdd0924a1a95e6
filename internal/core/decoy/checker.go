package decoy

// In quicktest and gocheck, an assertion is given a checker after the result: c.Assert(got, qt.Equals, want).

// checker returns the arguments of such an assertion, or else nil.
func (s *source) checker(a assertion) []span {
	args := s.arguments(a.verb + 1)
	if s.syntax != golang || a.guard || !s.tok(a.verb).is("Assert", "Check") || !s.tok(a.verb+1).is("(") || len(args) < 2 {
		return nil
	}
	if name := args[1].first + 2*last(s.tok(args[1].first+1).is(".")); !isCapital(s.tok(name).text) {
		return nil
	}
	return args
}

// checksEqual reports whether the checker wants the result to equal the value.
func (s *source) checksEqual(args []span, value span) bool {
	return len(args) > 2 && args[2] == value && s.tok(args[1].last).is("Equals", "DeepEquals")
}

// oppositeChecker returns the edit that puts the library's Not around it.
func (s *source) oppositeChecker(checker span) Edit {
	library := ""
	if s.tok(checker.first + 1).is(".") {
		library = s.tok(checker.first).text + "."
	}
	return s.replace(checker, library+"Not("+s.textOf(checker)+")")
}
