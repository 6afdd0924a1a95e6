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
