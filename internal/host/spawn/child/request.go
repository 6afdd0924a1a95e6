package child

// MaxRequest bounds an encoded [Fork].
const MaxRequest = 16 << 10

// Fork asks the thread that [Serve] started for a new child. The child's descriptors come with it.
type Fork struct {
	Argv, Env    []string
	Namespaces   uint64
	Capabilities []uintptr
	UIDs, GIDs   []IDMap
	// Groups lets the child change its groups, and Become makes it the user UID and the group GID.
	Groups, Become bool
	UID, GID       uint32
	// Cgroup says that the last descriptor is the cgroup to be born in.
	Cgroup bool
}

// IDMap is a line of a user namespace's map.
type IDMap struct{ Inside, Outside, Size int }

// Encode returns the request as a child reads it.
func (f Fork) Encode() []byte {
	var e encoder
	e.word(f.Namespaces, bit(f.Groups), bit(f.Become), uint64(f.UID), uint64(f.GID), bit(f.Cgroup))
	for _, list := range [][]string{f.Argv, f.Env} {
		e.word(uint64(len(list)))
		e.text(list...)
	}
	e.word(uint64(len(f.Capabilities)))
	for _, c := range f.Capabilities {
		e.word(uint64(c))
	}
	for _, lines := range [][]IDMap{f.UIDs, f.GIDs} {
		e.word(uint64(len(lines)))
		for _, m := range lines {
			e.word(uint64(m.Inside), uint64(m.Outside), uint64(m.Size))
		}
	}
	return e
}

func decodeFork(body []byte) Fork {
	d := decoder{rest: body}
	f := Fork{Namespaces: d.word(), Groups: d.word() != 0, Become: d.word() != 0, UID: uint32(d.word()), GID: uint32(d.word()), Cgroup: d.word() != 0}
	f.Argv, f.Env = d.list(), d.list()
	for range d.count() {
		f.Capabilities = append(f.Capabilities, uintptr(d.word()))
	}
	for _, lines := range []*[]IDMap{&f.UIDs, &f.GIDs} {
		for range d.count() {
			*lines = append(*lines, IDMap{int(d.word()), int(d.word()), int(d.word())})
		}
	}
	return f
}
