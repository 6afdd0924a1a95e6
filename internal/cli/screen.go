package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// screen is stdout or stderr. Text from tasks and agents reaches it only
// through its methods, which make control characters harmless.
type screen struct {
	*os.File
	terminal bool
	table.Palette

	mu     sync.Mutex
	status bool // a line that will be replaced is showing

	lastLine atomic.Int64 // in Unix time
}

func newScreen(f *os.File) *screen {
	s := &screen{File: f, terminal: term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"}
	s.lastLine.Store(time.Now().Unix())
	s.Palette = table.Palette(s.terminal && os.Getenv("NO_COLOR") == "")
	return s
}

// Status shows a passing line on a terminal, in place of the last. "" clears it.
func (s *screen) Status(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.terminal || line == "" && !s.status {
		return
	}
	if width, _, err := term.GetSize(int(s.Fd())); err == nil && width > 1 {
		line = table.Fit(line, width-1)
	}
	s.status = line != ""
	fmt.Fprint(s.File, "\r\x1b[K"+s.Paint(table.Dim, line))
}

// Step is [screen.Status] for long work. With no terminal, it prints a line if none has been printed for a minute.
func (s *screen) Step(line string) {
	if s.terminal {
		s.Status(line)
	} else if time.Since(time.Unix(s.lastLine.Load(), 0)) > time.Minute {
		s.Line("%s", line)
	}
}

// Line prints a line of plain text.
func (s *screen) Line(format string, args ...any) {
	s.Status("")
	s.lastLine.Store(time.Now().Unix())
	fmt.Fprintln(s.File, text.Plain(fmt.Sprintf(format, args...)))
}

// Table prints rows in aligned columns.
func (s *screen) Table(t *table.Table) {
	s.Status("")
	fmt.Fprint(s.File, t.Render(s.Palette))
}

// show prints a command's result: doc under --json, and else what forPeople prints.
func (a *app) show(doc any, forPeople func()) error {
	a.err.Status("")
	if !a.json {
		forPeople()
		return nil
	}
	value, err := canon.From(doc)
	if err == nil {
		_, err = a.out.Write(value.Pretty())
	}
	return err
}

// showVerdict is [app.show] for a result that is a yes or a no.
func (a *app) showVerdict(yes bool, doc any, forPeople func()) error {
	if err := a.show(doc, forPeople); err != nil || yes {
		return err
	}
	return verdictNo
}

// complain renders an error: its code and cause, the output that explains it, and the next step.
func (a *app) complain(err error) {
	a.err.Status("")
	f, coded := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		a.err.Line("trvs: interrupted")
	case coded:
		a.err.Line("trvs: [%s] %s", f.Code, err)
		a.err.explain(f.Log, f.Next)
	case errors.Is(err, syscall.ENOSPC):
		a.err.Line("trvs: [DISK_FULL] %s", err)
		a.err.explain("", "free some space (trvs cache prune can help), then give the command again")
	default:
		a.err.Line("trvs: %s", err)
	}
}

func (s *screen) explain(log, next string) {
	for line := range strings.Lines(log) {
		s.Line("  | %s", strings.TrimRight(line, "\r\n"))
	}
	if next != "" {
		s.Line("  next: %s", next)
	}
}

// showPage prints a result: doc under --json, and else its page. A partial run is named either way.
func (a *app) showPage(doc any, page report.Page) error {
	if a.json {
		for _, line := range page.Warnings {
			a.err.Line("%s", line)
		}
	}
	return a.show(doc, func() { fmt.Fprint(a.out.File, page.Text(a.out.Palette)) })
}

// explainFaults says, once for each cause, what to do about the tasks that it kept from being scored.
func (a *app) explainFaults(tasks []run.TaskResult) {
	told := map[string]bool{}
	for _, t := range tasks {
		if f := t.Fault; f != nil && !told[string(f.Cause)] {
			told[string(f.Cause)] = true
			a.err.Line("trvs: [%s] %s: %s", f.Cause, t.Name, f.Reason)
			a.err.explain(f.Log, f.Next)
			if f.Kept {
				a.err.Line("  the agent's work is kept, and the same command judges it again at no cost")
			}
		}
	}
}
