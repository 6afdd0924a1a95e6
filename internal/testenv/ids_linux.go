package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// IDs is a way in which a process may have, or lack, a range of ids for an image's users.
type IDs string

// The ways.
const (
	Root           IDs = "root"
	UserWithRange  IDs = "user_with_range"
	UserAlone      IDs = "user_alone"
	Container      IDs = "container"       // root of a namespace with 65,537 ids, as under rootless Podman
	SmallContainer IDs = "small_container" // the same with 1,024
)

// firstSubordinate starts the ids that tests use, far above those that useradd gives out.
const firstSubordinate = 0x7e000000

const idsVariable = "TRVS_TEST_IDS"

// WithIDs runs test in each of these ways, as parallel subtests. Like [AsUser] it runs the test binary again, so make
// fixtures inside test. It takes root, and the machine's /etc/subuid is only covered, in a mount namespace of the test's own.
func WithIDs(t *testing.T, test func(*testing.T), ways ...IDs) {
	t.Helper()
	for _, way := range ways {
		t.Run(string(way), func(t *testing.T) {
			if os.Getenv(idsVariable) != "" {
				test(t)
				return
			}
			if os.Geteuid() != 0 {
				Skip(t, "root, to try out ranges of ids")
			}
			if t.Parallel(); way == Root {
				test(t)
				return
			}
			if way == UserWithRange {
				Program(t, "newuidmap")
			}
			asOrdinaryUser(t, way.run)
		})
	}
}

func (way IDs) run(home string, cmd *exec.Cmd) (out []byte, err error) {
	cmd.Env = append(cmd.Env, idsVariable+"="+string(way))
	if size, ok := map[IDs]int{Container: 65536, SmallContainer: 1023}[way]; ok {
		ids := []syscall.SysProcIDMap{{HostID: ordinaryUser, Size: 1}, {ContainerID: 1, HostID: firstSubordinate, Size: size}}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
		}
		return cmd.CombinedOutput()
	}
	ranges, line := filepath.Join(home, "ranges"), ""
	if way == UserWithRange {
		line = fmt.Sprintf("%d:%d:65536\n", ordinaryUser, firstSubordinate)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread and its mounts end with this goroutine
		if err = errors.Join(os.WriteFile(ranges, []byte(line), 0o644), unix.Unshare(unix.CLONE_NEWNS)); err != nil {
			return
		}
		if err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return
		}
		for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
			if err = unix.Mount(ranges, file, "", unix.MS_BIND, ""); err != nil && (line != "" || !errors.Is(err, unix.ENOENT)) {
				return
			}
		}
		out, err = cmd.CombinedOutput()
	}()
	<-done
	return out, err
}
