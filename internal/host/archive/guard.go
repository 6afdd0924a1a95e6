package archive

import (
	"context"
	"errors"
	"io"
	"path"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/relpath"
	"github.com/trvs/trvs/internal/host/tree"
)

// Refusals. Passing a limit is [Unsafe].
const (
	// Unreadable means that a file is not a whole ZIP or tar.
	Unreadable fault.Code = "ARCHIVE_UNREADABLE"
	// Unsafe means that an archive has a link, a climbing path or a repeated name, or expands past a limit.
	Unsafe fault.Code = "ARCHIVE_UNSAFE"
)

// Limits. An archive may always expand to FreeBytes, and beyond that to MaxRatio times its own size.
const (
	// MaxEntries limits the entries of an archive.
	MaxEntries = 1_000_000
	// MaxFileBytes limits the size of one file in an archive.
	MaxFileBytes = 2 << 30
	// MaxBytes limits the size of all files in an archive.
	MaxBytes  = 32 << 30
	FreeBytes = 256 << 20
	// MaxRatio limits how many times its own size an archive may expand to, once it is past 256 MiB.
	MaxRatio = 200
)

func unsafe(format string, args ...any) error {
	return fault.New(Unsafe, format, args...).Then("an archive may hold only regular files, each under its own plain relative name, within the size limits")
}

// names holds each path that is taken, and whether by a file or by a folder above one.
type names map[string]bool

func (n names) admit(name string) error {
	if safe, err := relpath.Safe(name); err != nil || safe != name || !utf8.ValidString(name) || !tree.ValidPath(name) {
		return unsafe("%.200q is not a plain relative path", name)
	}
	if _, taken := n[name]; taken {
		return unsafe("the name %q is used twice", name)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if isFile, known := n[dir]; isFile {
			return unsafe("%q lies below the file %q", name, dir)
		} else if known {
			break
		}
		n[dir] = false
	}
	if n[name] = true; len(n) > MaxEntries {
		return unsafe("there are more than %d files and folders", MaxEntries)
	}
	return nil
}

// metered stops a stream when ctx ends or its budget is spent, and codes its errors.
type metered struct {
	ctx  context.Context
	r    io.Reader
	name string
	left *int64
}

func (m *metered) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	if *m.left -= int64(n); *m.left < 0 {
		return 0, tooLarge(m.name)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(m.name, err)
	}
	return n, err
}

func tooLarge(name string) error {
	return unsafe("%s passes a limit: %d GiB a file, %d GiB in all, and past %d MiB %d times the archive's size",
		name, MaxFileBytes>>30, MaxBytes>>30, FreeBytes>>20, MaxRatio)
}

func unreadable(name string, err error) error {
	if fault.CodeOf(err) != "" || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.New(Unreadable, "cannot read %s: %w", name, err).Then("name a whole ZIP or tar file")
}
