// Package environment authors, packs, verifies and evaluates TRAAVIIS environments.
//
// A source is what people edit, and has no ids. [Pack] turns it into a package,
// in which everything is named by its contents. [Open] and [Package.Admit] give
// the tasks of a split to whatever runs episodes.
package environment

import "github.com/trvs/trvs/internal/core/fault"

// The files and versions of sources and packages.
const (
	SourceFile   = "env.json"
	FileName     = "environment.json"
	ManifestFile = "TRAAVIIS_BUNDLE.json"
	snapshotFile = "snapshot.json"

	version         = "traaviis.environment.v1"
	manifestVersion = "traaviis.bundle.v1"
	worldSubstrate  = "trvm.world.v1"
)

// The codes that callers tell apart. The others are in formatcodes.go.
const (
	// NoPackage means that there is nothing at a package's path.
	NoPackage fault.Code = "PACKAGE_MISSING"
	// BadArchive means that a file is not a whole ZIP or tar.
	BadArchive fault.Code = "BUNDLE_ARCHIVE_UNREADABLE"
)
