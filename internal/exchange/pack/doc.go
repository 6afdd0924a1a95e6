// Package pack writes native suites as bundles, and checks bundles. Package suite runs them.
//
// A bundle depends only on what its suite holds: not on the machine, the time or any path.
//
// suite- covers the tasks with their names, families, origins and restrictions, the splits and the gate. bundle- covers
// every file. In a public bundle, a task whose own keys or files hold an answer shows only its entry in the manifest. A
// subject is left out if it has a task's fix or hidden test, or another state of a file that one touches, or is one of
// several commits.
package pack
