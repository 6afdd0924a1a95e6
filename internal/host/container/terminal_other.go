//go:build !linux

package container

import (
	"errors"
	"os"
)

// passThrough is never reached: the link runs on Linux.
func passThrough(*os.File) error { return errors.ErrUnsupported }
