package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// session is a sandbox whose init stays. All its commands are that init's children, and so share its confinement and limits.
type session struct {
	network  *network
	site     runner.Site
	launch   *launch
	init     *spawn.Process
	commands *spawn.Server
	visitors *spawn.Server // nil unless folders are reserved

	mu    sync.Mutex
	ended bool
	limit runner.Ending // that ended it
}

func (n *network) Open(ctx context.Context, site runner.Site, policy runner.Command, reserved []string) (runner.Session, error) {
	policy.Network, policy.Offline, policy.Terminal = n, true, false
	l := newLaunch(policy, site)
	s := &session{network: n, site: site, launch: l}
	if err := s.start(ctx, reserved); err != nil {
		l.close()
		return nil, l.explain(err, site)
	}
	go func() { // what is left running has limits too
		for !s.over() {
			time.Sleep(100 * time.Millisecond)
			s.watch(false)
		}
	}()
	return s, nil
}

func (s *session) start(ctx context.Context, reserved []string) (err error) {
	l := s.launch
	var requests uint64
	if s.commands, requests, err = l.newServer(); err != nil {
		return err
	}
	if len(reserved) > 0 {
		if s.visitors, err = l.expectVisitors(s.site, reserved); err != nil {
			return err
		}
	}
	if err := l.prepare(s.network.sandbox, s.site); err != nil {
		return err
	}
	l.add(child.Step{Op: child.Share, Path: "/proc"})
	s.init, err = spawn.Stay(ctx, l.job(), requests)
	for _, f := range l.files {
		_ = f.Close() // or a request to a dead init would wait for ever
	}
	return err
}

// newServer returns a socket for requests, and the descriptor at which init has it.
func (l *launch) newServer() (*spawn.Server, uint64, error) {
	ours, theirs, err := spawn.NewServer()
	if err != nil {
		return nil, 0, err
	}
	l.later(ours.Close)
	return ours, l.pass(theirs), nil
}

// watch ends the session if it is past a limit, and returns that.
func (s *session) watch(last bool) runner.Ending {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		if s.limit = s.launch.watcher.look(last); s.limit != "" {
			s.end()
		}
	}
	return s.limit
}

func (s *session) over() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}

func (s *session) end() {
	s.ended = true
	s.init.End()
	s.launch.close()
}

func (s *session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.end()
	}
}

func (s *session) Run(ctx context.Context, cmd runner.Command) (runner.Exit, error) {
	release, err := s.network.relay(ctx, cmd.Ports)
	if err != nil {
		return runner.Exit{}, explained(err, s.site)
	}
	defer release()
	l := &launch{cmd: cmd, image: s.site.Image}
	l.openTerminal()
	l.become()
	job := l.job()
	job.Start, job.Watch, job.Lingers = s.commands.Admit, s.watch, true
	exit, err := spawn.Run(ctx, job)
	if setup, ok := errors.AsType[*spawn.SetupError](err); ok && setup.Step == nil {
		// Init is gone, or the session's processes have left it no room to fork.
		s.Close()
		return runner.Exit{}, runner.ErrEnded
	}
	if err == nil {
		exit.Guards = s.launch.guards
	}
	return exit, explained(err, s.site)
}

func (s *session) Processes() (alive []string, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil, false
	}
	shared := s.launch.watcher.shared
	proc := procFolder(shared[len(shared)-1].Fd())
	for _, pid := range proc.commands() {
		stat := proc.read(pid + "/stat")
		state := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		// A process whose first thread has ended looks dead too, so it goes by the count of threads.
		if len(state) < 18 || state[0] == "Z" && state[17] == "1" {
			continue
		}
		alive = append(alive, strings.TrimSpace(strings.ReplaceAll(proc.read(pid+"/cmdline"), "\x00", " ")))
		busy = busy || proc.atWork(pid)
	}
	return alive, busy
}

// atWork reports whether any thread of a process is running, or waiting for a disk.
func (p procFolder) atWork(pid string) bool {
	for _, thread := range p.list(pid + "/task") {
		stat := p.read(pid + "/task/" + thread + "/stat")
		if state := stat[strings.LastIndexByte(stat, ')')+1:]; strings.HasPrefix(state, " R") || strings.HasPrefix(state, " D") {
			return true
		}
	}
	return false
}

func (s *session) Snapshot(ctx context.Context, to string, largest int64) error {
	from, err := filepath.Abs(s.site.Scratch)
	if err == nil {
		to, err = filepath.Abs(to)
	}
	if err != nil {
		return err
	}
	err = s.network.do(ctx, &launch{steps: []child.Step{{Op: child.Snapshot, Source: from, Path: to, N: uint64(largest)}}}, nil)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &os.PathError{Op: "copying what was changed", Path: to, Err: errno}
	}
	return err
}
