// Package goapi lists the exported API of a Go package from its source alone.
//
// Two packages have the same API when their lists are equal. No other package
// is read, so an imported type is known only by its path and name.
//
// These change a package's API:
//
//   - An exported name that is lost or new, and the package's name.
//   - Signatures, constraints, and a receiver that becomes a pointer.
//   - Exported fields and methods: also promoted ones, and those of an unexported type that the API shows.
//   - The type of a constant or a variable.
//   - Losing a name on Linux, macOS or Windows.
//   - A file that does not parse, or is a link.
//
// These do not:
//
//   - Bodies, comments, tests, unexported names.
//   - The names of parameters, type parameters and imports.
//   - Moving members to an embedded unexported type; the order and tags of a named struct's fields.
//   - A constant's or a variable's value; spelling out a type that was inferred.
//   - The order of declarations; moves between files.
//   - Writing any for interface{}, byte for uint8, unexported aliases.
//
// A variable such as "var V = pkg.New()" counts as changed if it comes to call something else.
package goapi
