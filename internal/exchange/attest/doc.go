// Package attest signs runs, episodes and bundles, and checks their signatures.
//
// A signature is an in-toto Statement v1 in a DSSE envelope, in a file of its
// own. It shows who vouched for some bytes, and not that they are consistent.
//
// The envelope has the payload type application/vnd.in-toto+json. Its keyid is the key's SHA-256
// fingerprint as SSH writes it. The statement has one subject for each file (sha256) and folder
// (dirHash) at the top. An archive is the one subject, named _, so it can be renamed together with its signature. The
// predicate's type is https://github.com/trvs/trvs/signature/v1, and it holds the kind of what was signed.
//
// A second key adds its signature if the bytes are the same, and else replaces those that are there. Empty folders
// within an episode or objects, modes and .DS_Store are not covered.
package attest
