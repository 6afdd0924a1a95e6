package box

import (
	"context"

	"github.com/trvs/trvs/internal/host/owner"
	"github.com/trvs/trvs/internal/host/runner"
)

// SiteHome, as a [System.Home], is the box's own home folder, which is no part of the image.
const SiteHome = "/trvs/" + runner.Home

// user returns who must own the files that commands are to write. s may be nil.
func (s *System) user() owner.ID {
	if s == nil || !s.Users {
		return owner.ID{}
	}
	return s.ID
}

// User returns who must own the files that the box's commands are to write.
func (b *Box) User() owner.ID { return b.spec.System.user() }

// OwnsWorkspace reports whether the user of the commands is given the workspace. Root takes a folder of the image as it finds it.
func (s *System) OwnsWorkspace() bool {
	return s.Users && (s.Scope == OfSubject || s.Scope == OfFolder && s.ID != owner.ID{})
}

// RunAs makes the box's commands run as the user of s, which is the box's own system in all else.
// It costs what the workspace holds, so open a box for that user where that can be done.
func (b *Box) RunAs(s *System) error {
	if s == b.spec.System {
		return nil
	}
	b.spec.System, b.site.Image = s, s.image()
	if err := b.giveFolders(); err != nil || !s.OwnsWorkspace() {
		return err
	}
	return b.Files().ChownAll(b.Folder(runner.Work), b.User())
}

// NoPretence stops the box's commands if they try to change their user in an image that has only one.
// [Box.Run] then gives an [owner.NoRange] fault.
func (b *Box) NoPretence() {
	if b.site.Image != nil {
		b.site.Image.NoPretence = true
	}
}

// Handover returns the layer that gives the workspace of over to the user of its commands.
// It holds a copy of each file that was another's.
func Handover(over Spec) *Layer {
	over.Copy = false
	return &Layer{Kind: "owners", Over: over, Keep: []string{runner.Work}, Make: func(_ context.Context, b *Box) error {
		return b.Files().ChownAll(b.Folder(runner.Work), b.User())
	}}
}

// ownSubject returns the layers that lie right on the subject: a user other than root owns it, unless it is the whole image.
func (p Spec) ownSubject() []*Layer {
	if p.asLaid || p.scope() == OfAll || p.System.user() == (owner.ID{}) {
		return nil
	}
	over := Spec{Name: p.Name, System: p.System, asLaid: true}
	if p.scope() == OfSubject {
		over.Subject, over.Git, over.Tag = p.Subject, p.Git, p.Tag
	}
	return []*Layer{Handover(over)}
}

// giveFolders gives the box's own folders to the user of its commands.
func (b *Box) giveFolders() error {
	if b.User() == (owner.ID{}) {
		return nil
	}
	for _, name := range runner.Folders() {
		if _, err := b.Files().Mkdirs(name); err != nil {
			return err
		}
		if err := b.Files().Chown(name, b.User()); err != nil {
			return err
		}
	}
	return nil
}
