package sandbox

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/spawn"
	"github.com/trvs/trvs/internal/host/spawn/child"
)

func TestNoWayOutNamesItsFix(t *testing.T) {
	for fix, failure := range map[string]*spawn.SetupError{
		"modprobe veth":          {Step: &child.Step{Op: child.Netlink}, Err: unix.EOPNOTSUPP},
		"modprobe af_packet":     {Step: &child.Step{Op: child.Packets}, Err: unix.EAFNOSUPPORT},
		"systempaths=unconfined": {Step: &child.Step{Op: child.Setting}, Err: unix.EROFS},
	} {
		err := explain(failure, runner.Site{}, settings{release: "6.1", hasNamespaces: true})
		if f := fault.Of(err); f.Code != runner.Unavailable || !strings.Contains(f.Next, fix) || !strings.Contains(finding("", "", err).Fix, fix) {
			t.Errorf("%v gave %v, then %q; want %q", failure, err, f.Next, fix)
		}
	}
}
