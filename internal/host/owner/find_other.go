//go:build !linux

package owner

import (
	"errors"
	"os"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// Extent is a run of ids.
type Extent struct{ ContainerID, HostID, Size int }

func find() (*Map, *Lack) {
	return nil, &Lack{"this system has no user namespaces", "run trvs on Linux"}
}

func ask(child.FileCall) (int, *os.File, error) { return 0, nil, errors.ErrUnsupported }

const pathOnly = 0

func readlink(*os.File) (string, error) { return "", errors.ErrUnsupported }
