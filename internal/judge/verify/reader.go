package verify

import "github.com/trvs/trvs/internal/host/tree"

// reader presents files to the languages. It reads only what they ask for.
type reader struct {
	roles   *roles
	entries map[string]tree.Entry
	other   func(file string) tree.Entry
	texts   map[string]string
}

// reader returns one of some files. other gives any that is not among them.
func (r *roles) reader(files tree.Changeset, other func(file string) tree.Entry) reader {
	f := reader{r, map[string]tree.Entry{}, other, map[string]string{}}
	for _, e := range files {
		f.entries[e.Path] = e
	}
	return f
}

func absent(file string) tree.Entry { return tree.Entry{Path: file, Kind: tree.Gone} }

func (f reader) entry(file string) tree.Entry {
	if e, ok := f.entries[file]; ok {
		return e
	}
	return f.other(file)
}

func (f reader) Has(file string) bool { return f.entry(file).Kind != tree.Gone }

func (f reader) Read(file string) string {
	text, ok := f.texts[file]
	if !ok {
		var err error
		text, err = f.roles.readText(f.roles.ctx, f.entry(file))
		f.roles.fail(err)
		f.texts[file] = text
	}
	return text
}
