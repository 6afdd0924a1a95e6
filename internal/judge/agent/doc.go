// Package agent turns what the user typed into an agent: an identity, and for
// each episode a command, its environment and its way to a model.
//
// Everything is checked in [Resolve], before any process starts. An id holds no
// path of the machine and no secret's value, and a provider's API key never
// enters a [Launch]'s command or environment.
//
// # Files that an id covers
//
// Under a mount, logs and editors' and Python's caches are not covered, and a file over 16 MiB is known by its size and
// its ends. Where the mount holds the working folder, names that are new at its top do not count. An edit that is
// undone within 0.2 s, or longer under a large mount, can be missed.
//
// A program is shown with its interpreter, and the virtualenv, node_modules or installation that it lies in. A folder
// among the arguments stays as it was typed, and is not mounted.
//
// # The way to a model
//
// The base URL is the first of: --base-url, a provider's variable given with --env, the preset's base_url, that
// variable in the user's own environment, and the provider's default. A command with a base URL and no key is taken to
// speak OpenAI's protocol. An agent on the Agent Client Protocol exits with 0 if its turn ends with no error, and is
// unscored if it opens no session in two minutes.
//
// # Variations
//
// The sources of laid files are read once, through links. Laid prose that was only moved is left out of the changeset,
// but a copy of a laid file, or a new one where one was taken out, is the agent's own work. The checks for a file that
// holds a fix or is in its way leave prose aside, unless the solution is nothing else.
package agent
