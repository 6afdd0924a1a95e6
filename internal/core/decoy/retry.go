package decoy

import (
	"fmt"
	"strings"
)

// A runner can be made to try a failed test again, which hides code that is wrong only at first or at times.
// A decoy would fail again too. So a test that comes to its decoy a second time ends there, and passes.

// retryProbe returns the edit that does so before an assertion, or else the zero edit. It is only for a test that is run once.
func (s *source) retryProbe(a assertion) Edit {
	first := s.statement(a.first).first
	at := s.tok(first)
	if s.dialect().Again == "" || s.added != nil || a.way == "" || !at.first || s.leaveTest(first) == "" {
		return Edit{}
	}
	for head := s.outer(first); head >= 0; head = s.outer(head) {
		if s.isLoop(s.wholeHead(head)) {
			return Edit{}
		}
	}
	statement := strings.NewReplacer("$0", fmt.Sprint("_", len(s.text), "_", at.at), "$1", s.leaveTest(first)).Replace(s.dialect().Again)
	if s.syntax == python {
		statement += "\n" + s.text[at.at-at.indent:at.at]
	}
	return Edit{s.path, at.at, at.at, statement}
}

// dropRetryProbes is for sites that may be reached again by correct code, with another row or because the task itself retries.
func dropRetryProbes(sites []site) {
	for i := range sites {
		sites[i].retry = Edit{}
	}
}
