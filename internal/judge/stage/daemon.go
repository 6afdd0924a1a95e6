package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/runner"
)

// daemon is a command that runs in the background of a session, until that is closed.
type daemon struct {
	session runner.Session
	cmd     runner.Command
	// done is closed when the command itself has ended. What it started may go on. The rest may be read only then.
	done chan struct{}
	log  *clip.Buffer
	exit runner.Exit
	err  error
}

// startDaemon starts cmd, unless it has no program.
func startDaemon(ctx context.Context, session runner.Session, cmd runner.Command) *daemon {
	d := &daemon{session: session, cmd: cmd, done: make(chan struct{}), log: clip.New(4<<10, 16<<10), exit: runner.Exit{Ending: runner.Exited}}
	if len(cmd.Argv) == 0 {
		close(d.done)
		return d
	}
	cmd.Timeout, cmd.Stdout, cmd.Stderr = 0, d.log, d.log
	go func() {
		defer close(d.done)
		d.exit, d.err = session.Run(context.WithoutCancel(ctx), cmd)
	}()
	return d
}

func (d *daemon) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// failure says how the command has failed, as the rest of a sentence, or is "".
func (d *daemon) failure() string {
	switch {
	case !d.ended() || d.err == nil && d.exit.Succeeded():
		return ""
	case d.err != nil:
		return "could not run: " + d.err.Error()
	}
	return d.exit.Ended()
}

// gone reports whether nothing is left of a daemon that had a command.
func (d *daemon) gone() bool {
	if len(d.cmd.Argv) == 0 || !d.ended() {
		return false
	}
	alive, _ := d.session.Processes()
	return len(alive) == 0
}

// readiness is how a daemon is known to be ready: all its commands succeed, and its port, if any, takes connections.
type readiness struct {
	commands [][]string
	port     int
	within   time.Duration
}

// withHealth adds an image's own check, which may be nil, and the time that Docker would give it.
func (r readiness) withHealth(h *image.Health) readiness {
	if h != nil {
		r.commands, r.within = append(r.commands, h.Argv), max(r.within, h.StartPeriod+time.Duration(h.Retries)*h.Interval)
	}
	return r
}

// unready is why a daemon did not get ready, as the rest of a sentence, with what it and its last check printed.
type unready struct{ why, log string }

// await waits for the daemon to be ready. If it does not come to be, its session is closed.
func (d *daemon) await(ctx context.Context, network runner.Network, r readiness) (*unready, error) {
	deadline := time.Now().Add(r.within)
	for pause := 5 * time.Millisecond; ; pause = min(pause+pause/2, time.Second) {
		failure, gone := d.failure(), d.gone()
		lacking, log, err := d.check(ctx, network, r, deadline)
		switch {
		case err != nil:
			return nil, err
		case failure != "":
			return d.giveUp(failure+" before it was ready", ""), nil
		case lacking == "":
			return nil, nil
		case gone:
			return d.giveUp("ended before it was ready: "+lacking, log), nil
		case time.Now().After(deadline):
			return d.giveUp(fmt.Sprintf("was not ready after %s: %s", table.Brief(r.within), lacking), log), nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// check returns what is still lacking, or "".
func (d *daemon) check(ctx context.Context, network runner.Network, r readiness, deadline time.Time) (lacking, log string, err error) {
	if r.port != 0 && !network.Listens(r.port) {
		return fmt.Sprintf("nothing listens on port %d", r.port), "", nil
	}
	for _, argv := range r.commands {
		const longest = 30 * time.Second // as in Docker
		cmd, out := d.cmd, clip.New(1<<10, 1<<10)
		cmd.Argv, cmd.Stdout, cmd.Stderr, cmd.Timeout = argv, out, out, min(longest, max(time.Second, time.Until(deadline)))
		switch exit, err := d.session.Run(ctx, cmd); {
		case fault.CodeOf(err) == runner.CannotStart || errors.Is(err, runner.ErrEnded):
			return "its check could not run: " + err.Error(), "", nil
		case err != nil:
			return "", "", err
		case !exit.Succeeded():
			return fmt.Sprintf("its check, %s, %s", Shown(argv), exit.Ended()), string(out.Log().Data), nil
		}
	}
	return "", "", nil
}

func (d *daemon) giveUp(why, checkLog string) *unready {
	d.session.Close()
	<-d.done
	own := d.log.Log()
	if lines := strings.Split(strings.TrimSpace(own.Ending()), "\n"); lines[len(lines)-1] != "" {
		why += fmt.Sprintf("; it last printed %.200q", lines[len(lines)-1])
	}
	return &unready{why, clip.Log{Data: append(own.Data, checkLog...)}.Ending()}
}

// A server that was only just started has nothing to say when it is up, but it stops computing.
const (
	quietTime   = 500 * time.Millisecond
	longestWait = 10 * time.Second
)

// settle waits for a session's processes to be quiet, and returns how many there are.
func settle(ctx context.Context, session runner.Session) int {
	return len(awaitQuiet(ctx, session, quietTime, longestWait, func(alive []string) bool { return len(alive) == 0 }))
}

// awaitQuiet returns the processes once none has been at work for the time quiet, or enough says so, or the time most is up.
func awaitQuiet(ctx context.Context, session runner.Session, quiet, most time.Duration, enough func(alive []string) bool) []string {
	for started, lastBusy := time.Now(), time.Now(); ; time.Sleep(20 * time.Millisecond) {
		alive, busy := session.Processes()
		if busy {
			lastBusy = time.Now()
		}
		if cmp.Or(enough(alive), time.Since(lastBusy) >= quiet, time.Since(started) >= most, ctx.Err() != nil) {
			return alive
		}
	}
}
