// Package packet builds release packets, and decides whether to accept one.
//
// A packet is a ZIP of a source tree with a manifest. Its bytes follow from the
// files' names and contents and from packet.toml, so building again from any
// extraction gives the same packet.
//
// The first entry is PACKET_MANIFEST.json (traaviis.packet-manifest.v1), which gives each file's path, SHA-256 and
// mode. The files follow, sorted, all dated 1980-01-01. Modes come from executables and never from the disk, so an
// extractor that drops them changes nothing. A file that is executable and not declared stops the build
// (PACKET_UNDECLARED_EXECUTABLE), and so does a declaration that matches no file.
package packet
