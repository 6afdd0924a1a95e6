// Package environment authors, packs, verifies and evaluates TRAAVIIS environments.
//
// A source is what people edit, and has no ids. [Pack] turns it into a package,
// in which everything is named by its contents. [Open] and [Package.Admit] give
// the tasks of a split to whatever runs episodes.
//
// env- covers the subject, tasks, rewards, profiles and splits. bundle- covers the bytes and the executable bit of
// every file, so editing a README moves that id alone.
//
//   - include in the snapshot definition lists every file under its root. One that exclusions matches may be left off,
//     and is then not shipped.
//   - A sealed file has the mode 0644 or 0755, and is UTF-8 unless binary_paths lists it.
//   - Source files may have a byte-order mark. The documents of packages, bundles and episodes may not, as the format
//     says.
//   - An archive takes its modes from the manifest. So it has the same bytes under any umask, time zone or path, and
//     after a reader has dropped all executable bits. The bytes depend on the deflater, so archive_sha256 is a checksum
//     and no id.
//   - An archive may be a ZIP or a tar (plain, gzip, bzip2, xz). Links, repeated names, names that are not plain
//     relative paths (./x too) and archives that expand past the reader's limits are refused.
//
// A batch appears under its name by one rename. If it stops early, the episodes so far stay in DIR.partial-…. It
// replays its episodes with the runner that made them, while compare uses the sandbox. compare also takes two native
// episodes, and gives the same keys under trvs.episode-comparison.v1.
package environment
