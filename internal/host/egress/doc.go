// Package egress is an episode's one way out: a gateway to a model's service,
// and a proxy to the hosts that the user allows.
//
// The agent holds a random stand-in for the API key, which works on this
// gateway alone and dies with it. The real key is added to requests on their
// way to the configured base URL and is removed from replies. The gateway also
// keeps the facts that say whether the service or the agent failed.
//
// # Who failed
//
// A failure is the service's unless it is shown to come of the agent's request. Every route that generates counts,
// whatever its path; others, such as /models or token counting, never decide a trial. By what the gateway saw, the
// trial is:
//
//   - No good reply at all, for any reason (keep-alives are no reply): unscored, with the last error.
//   - An invalid key, no credit, or no access to the model in --model: unscored; the agent is stopped at once.
//   - A failure that a later request got past: scored.
//   - A request that is too long or too large (also as a 429), a malformed tool call, a policy refusal: scored.
//   - 429, 5xx, no connection, or a reply that broke off or carried an error: unscored.
//   - Any other refusal of a model that has answered: scored only if a control shows the request at fault.
//   - A refusal of a model that never answered, while the one in --model works: scored, unless for credit or another
//     provider's key.
//   - A failure of a small call to a second model, after which the agent exited with 0: scored.
//   - 10 seconds of silence before the agent gave up, or 10 minutes before its time ran out, or half of its limit:
//     unscored.
//   - Another model did the work of the one in --model: unscored.
//
// For the control, the gateway sends the refused request again, and then the smallest one that the model had answered.
// The request is at fault if the first fails again and the second is answered. Both count in the trial's usage.
//
// Another model did the work if the one in --model never answered, if another answered a message that it failed on for
// good, or if the service put another in its place. A second model for calls on the side is fine. A name that stands
// for no known model or family, such as auto, leaves the choice to the agent; opus must be answered by an Opus. The
// agent may also drop an effort (gpt-5:high), add a tag (qwen3:32b), or send another name, such as a deployment's, if
// the replies name the model.
//
// Time lost to rate limits, outages and stalled requests is added to the agent's limit, and recorded as
// usage.lost_seconds. It runs from the start of the failed request to the next request, for up to a minute more than
// Retry-After. At most the limit itself is added, or 30 seconds if that is more; an agent that loses more and then runs
// out of time is unscored. An error with Retry-After never counts as spent credit, and a retry that comes early is held
// back for up to a minute.
//
// An agent should not be able to trade a zero for another try, so headers that choose another account are dropped.
//
// # The provider's way to the web
//
// Where the agent may reach only its model, the gateway answers 400 to the provider's search and fetch tools, remote
// MCP servers, models that always search, files given by URL, and batches or bodies that it cannot inspect. What a
// service says that it ran is recorded.
//
// # Allowed hosts
//
// *.example.com does not include example.com. A name that resolves to a loopback or link-local address is refused.
package egress
