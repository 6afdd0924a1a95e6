package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Check tries each thing that the sandbox uses, by running sandboxes whose files
// lie under dir, the cache. It makes dir if need be, and leaves nothing in it.
func Check(ctx context.Context, dir string) []Finding {
	p, err := newProbe(dir)
	if err != nil {
		return []Finding{{Name: "cache", Needed: true, Detail: err.Error(), Fix: "set TRVS_HOME to a folder that you can write to"}}
	}
	defer func() { _ = os.RemoveAll(p.dir) }()
	const roomy = 1 << 30
	exit, err := p.run(ctx, runner.Site{Scratch: p.dir + "/plain"}, runner.Limits{Memory: roomy, Processes: 1000}, "true")
	namespaces := finding("namespaces", "user, mount, PID, network, IPC, UTS and cgroup namespaces work", err)
	filter := finding("seccomp", "the system call filter loads", err)
	if setup, ok := errors.AsType[*spawn.SetupError](err); ok && setup.Step != nil && setup.Step.Op == child.Filter {
		namespaces = finding("namespaces", "they can be made", nil)
		return []Finding{namespaces, filter}
	}
	if err != nil {
		return []Finding{namespaces} // nothing else can be tried without them
	}
	return []Finding{
		namespaces,
		finding("overlay", "an overlay works in "+dir+", with user attributes", p.tryOverlay(ctx)),
		filter,
		landlockFinding(landlockVersion()),
		cgroupFinding(exit.Guards),
		usersFinding(),
		p.internetFinding(ctx),
	}
}

// finding reports on something that the sandbox cannot do without.
func finding(name, success string, err error) Finding {
	if err == nil {
		return Finding{Name: name, OK: true, Needed: true, Detail: success}
	}
	if l, ok := errors.AsType[*lack](err); ok {
		return Finding{Name: name, Needed: true, Detail: l.what, Fix: l.fix}
	}
	return Finding{Name: name, Needed: true, Detail: err.Error(), Fix: "mend that, or use --runner trusted-local for agents that you trust"}
}

func landlockFinding(version int) Finding {
	f := Finding{Name: "landlock", OK: version >= landlockScopes, Detail: fmt.Sprintf("version %d", version)}
	switch {
	case version < landlockRename:
		f.Detail = "not available; a command with the network can reach the machine's abstract Unix sockets"
		f.Fix = "use Linux 6.12 or later, with landlock among the modules of the lsm= boot parameter"
	case version < landlockScopes:
		f.Detail += " guards files, but a command with the network can reach the machine's abstract Unix sockets"
		f.Fix = "use Linux 6.12 or later"
	}
	return f
}

func cgroupFinding(guards runner.Guards) Finding {
	if guards.Memory == byCgroup && guards.Processes == byCgroup {
		return Finding{Name: "cgroups", OK: true, Detail: "the kernel holds the limits on memory and processes"}
	}
	return Finding{Name: "cgroups",
		Detail: fmt.Sprintf("not delegated, so a command can briefly pass a limit (memory: %s, processes: %s)", guards.Memory, guards.Processes),
		Fix:    "give trvs a cgroup of its own: `systemd-run --user --scope -p Delegate=yes trvs ...` (as root, without --user)"}
}

type probe struct{ dir string }

func newProbe(cache string) (probe, error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return probe{}, err
	}
	dir, err := os.MkdirTemp(cache, "check-")
	if err != nil {
		return probe{}, err
	}
	for _, name := range []string{"plain", "upper", "lower/work/folder/old"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return probe{}, errors.Join(err, os.RemoveAll(dir))
		}
	}
	return probe{dir}, nil
}

func (p probe) run(ctx context.Context, site runner.Site, limits runner.Limits, script string) (runner.Exit, error) {
	r, err := New()
	if err != nil {
		return runner.Exit{}, err
	}
	var out bytes.Buffer
	exit, err := r.Run(ctx, site, runner.Command{
		Argv: []string{"/bin/sh", "-c", script}, Dir: runner.Work, Env: []string{"PATH=/usr/bin:/bin"},
		Stdout: &out, Stderr: &out, Offline: true, Limits: limits, Timeout: 30 * time.Second,
	})
	if err == nil && !exit.Succeeded() {
		err = fmt.Errorf("%q ended with %s %d: %s", script, exit.Ending, exit.Code, bytes.TrimSpace(out.Bytes()))
	}
	return exit, err
}

// tryOverlay replaces a lower folder, which the overlay must record in an attribute that we can read.
func (p probe) tryOverlay(ctx context.Context) error {
	site := runner.Site{Scratch: p.dir + "/upper", Below: []string{p.dir + "/lower"}, Private: p.dir}
	if _, err := p.run(ctx, site, runner.Limits{}, "rm -r folder && mkdir folder"); err != nil {
		return err
	}
	if _, err := unix.Getxattr(site.Scratch+"/work/folder", "user.overlay.opaque", nil); err != nil {
		return unfitFolder(filepath.Dir(p.dir), err)
	}
	return nil
}
