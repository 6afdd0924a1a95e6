package stage

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
)

const largestBlanked = 256 << 20

// blankSecrets overwrites each credential that setup has copied into a file. A
// guessable one is no copy where a package has it, or where the task has it too.
func (s *Stage) blankSecrets(ctx context.Context, b *box.Box, secrets []credential.Secret) error {
	if len(secrets) == 0 {
		return nil
	}
	written, inTask := b.Files()[:1], map[credential.Secret]bool{}
	return written.Walk("", func(path string, n stack.Node) error {
		if !n.Regular() || n.Info.Size() > largestBlanked {
			return ctx.Err()
		}
		data, err := stack.Stack{filepath.Dir(n.Path)}.ReadFile(n.Info.Name(), largestBlanked)
		if err != nil {
			return err
		}
		_, _, installed := installedIn(path)
		fetched := installed || strings.HasPrefix(path, runner.Cache+"/") || lang.IsDownload(path)
		var copied []credential.Secret
		for _, secret := range secrets {
			if secret.Guessable && fetched || !secret.In(data) {
				continue
			}
			if _, known := inTask[secret]; secret.Guessable && !known {
				if inTask[secret], err = s.holds(ctx, secret); err != nil {
					return err
				}
			}
			if !inTask[secret] {
				copied = append(copied, secret)
			}
		}
		if len(copied) == 0 {
			return nil
		}
		if rel, ok := strings.CutPrefix(path, b.Folder(runner.Work)+"/"); ok {
			if own, err := s.Subject.Lookup(ctx, rel); err != nil || own.Digest == digest.Of(data) {
				return err
			}
		}
		credential.Blank(data, copied)
		return written.Put(path, func(at string) error { return disk.Create(at, n.Info.Mode().Perm(), disk.Data(data)) })
	})
}

// holds reports whether setup's command or the subject has a secret's text.
func (s *Stage) holds(ctx context.Context, secret credential.Secret) (bool, error) {
	if slices.ContainsFunc(slices.Concat(s.Task.Setup.Run, s.Task.Setup.Then), func(arg string) bool { return secret.In([]byte(arg)) }) {
		return true, nil
	}
	err := s.Subject.Walk(ctx, "", func(e tree.Entry) error {
		if e.Kind == tree.Dir || e.Size > largestBlanked {
			return nil
		}
		data, err := store.Bytes(ctx, s.Blobs, e.Digest, largestBlanked)
		if err == nil && secret.In(data) {
			return fs.SkipAll
		}
		return err
	})
	if errors.Is(err, fs.SkipAll) {
		return true, nil
	}
	return false, err
}
