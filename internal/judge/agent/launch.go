package agent

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/toolchain"
)

// Network is what a task lets its agent reach.
type Network string

// The networks.
const (
	Disabled Network = "disabled"
	Model    Network = "model" // only the gateway
	// Internet has a loopback and ports of its own, and reaches other machines but not this one.
	Internet     Network = "internet"
	Unrestricted Network = "unrestricted" // this machine's own
	// Proxied is what an agent has where a stranger's task asks to be online. No task can ask for it.
	Proxied Network = "proxy"
)

// Online reports whether n reaches other machines at will.
func (n Network) Online() bool { return n == Internet || n == Unrestricted }

// Place is where an agent is to run, in the paths that it will see.
type Place struct {
	Home, Work string
	Network    Network
	// Public are the hosts that a Proxied agent may reach, besides its own allowed hosts.
	Public []egress.Host
	// Tools is the URL of the task's MCP server, or "".
	Tools string
	// Servers are [Agent.Servers], with commands that work in this place.
	Servers []Server
	// Web lets the provider search and fetch. Unlike Network, the gateway holds this under any runner.
	Web bool
	// TimeLimit is zero if there is none.
	TimeLimit time.Duration
	// Interactive says that a person drives the agent, who need not call a model.
	Interactive bool
	// OnUsage, if set, is told of all that has been used, after each reply of a model.
	OnUsage func(Usage)
}

// Launch is one episode's use of an agent. The caller must Finish or Close it.
type Launch struct {
	Argv   []string
	Env    []string            // to be merged over the toolchains' variables
	Mounts []string            // besides the toolchains'
	Ports  []int               // of the machine's loopback, which the agent must reach
	Files  map[string]HomeFile // to be written under Home
	// Secrets are the values that must reach no saved file.
	Secrets []string

	agent       *Agent
	interactive bool
	work        string
	servers     []Server
	effortSent  atomic.Bool
	gateway     *egress.Gateway // nil when it would have nothing to do
}

// HomeFile is a file for an agent's home.
type HomeFile struct {
	Data       []byte
	Executable bool
}

// Admit refuses a network on which the agent cannot work.
func (a *Agent) Admit(n Network) error {
	if n == Disabled && len(a.services) > 0 {
		return fault.New(NeedsNetwork, "%s calls a model, but the task sets network = %q", a.Name, n).
			Then("set network = %q under [agent], or use an agent that needs no model", Model)
	}
	if i := slices.IndexFunc(a.servers, func(s Server) bool { return s.URL != "" }); n == Disabled && i >= 0 {
		return fault.New(NeedsNetwork, "the MCP server %s has a URL, but the task sets network = %q", a.servers[i].Name, n).
			Then("set network = %q under [agent], or give the server as a command", Model)
	}
	return nil
}

// Start prepares one episode. It opens the gateway, if one is needed, and starts no process.
func (a *Agent) Start(p Place) (*Launch, error) {
	if err := a.Admit(p.Network); err != nil {
		return nil, err
	}
	l := &Launch{Argv: slices.Clone(a.run), Mounts: slices.Clone(a.mounts), Secrets: slices.Clone(a.secrets), agent: a, interactive: p.Interactive}
	l.Files, l.work, l.servers = map[string]HomeFile{}, p.Work, p.Servers
	if preset := a.preset; p.Tools != "" && (a.SpeaksACP() || preset != nil && preset.Tools.isZero() && preset.MCP != nil && preset.MCP.HTTP != "") {
		l.servers = append(slices.Clone(l.servers), Server{Name: toolsServer, URL: p.Tools})
	}
	config := egress.Config{Model: a.Description.Model, TimeLimit: p.TimeLimit, Budget: a.Budget, NoWeb: !p.Web, OnRequest: l.lookForEffort}
	if p.OnUsage != nil {
		secrets := scrub.New(a.secrets)
		config.OnUsage = func(u Usage) { p.OnUsage(withoutSecrets(u, secrets)) }
	}
	if cmp.Or(p.Network, Model) == Model {
		config.Allow = a.hosts
	} else if p.Network == Proxied {
		config.Allow = slices.Concat(a.hosts, p.Public)
	} else if p.Network == Internet {
		l.Ports = egress.LoopbackPorts(a.hosts)
	}
	for _, s := range a.services {
		config.Upstreams = append(config.Upstreams, s.Upstream)
	}
	var ours, presets []string
	if config.Model != "" {
		ours = []string{"TRVS_MODEL=" + config.Model}
	}
	var err error
	if len(config.Allow)+len(config.Upstreams) > 0 {
		if l.gateway, err = egress.Open(config); err != nil {
			return nil, err
		}
		ours = append(ours, l.connect(config.Allow)...)
	}
	if a.preset == nil {
		l.Argv = append(l.Argv, a.args...)
	} else if presets, err = l.applyPreset(p); err != nil {
		l.Close()
		return nil, err
	}
	l.Env = toolchain.Merge(presets, a.env, ours)
	return l, nil
}

// connect sets the ports, and returns the variables that lead clients to the gateway.
func (l *Launch) connect(allow []egress.Host) (env []string) {
	g := l.gateway
	l.Ports = append(l.Ports, g.Port())
	for _, s := range l.agent.services {
		for _, name := range s.keys {
			env = append(env, name+"="+g.Key())
		}
		for _, name := range s.urls {
			env = append(env, name+"="+g.BaseURL(s.Wire))
		}
	}
	if len(allow) == 0 {
		return env
	}
	// The agent's own servers are on its own loopback, which the proxy cannot reach.
	direct := "localhost,127.0.0.1,::1"
	if slices.ContainsFunc(allow, func(h egress.Host) bool { return h.Loopback() && h.Port == 0 }) {
		direct = ""
	}
	l.Ports = append(l.Ports, egress.LoopbackPorts(allow)...)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+g.ProxyURL())
	}
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1")
}

// Fatal is closed when the model's service or the budget has refused for good,
// so that the agent can be stopped. [Launch.Finish] then gives the reason.
func (l *Launch) Fatal() <-chan struct{} {
	if l.gateway == nil {
		return nil
	}
	return l.gateway.Fatal()
}

// LostTime is how much is to be added to the agent's time limit so far, for rate limits and outages.
func (l *Launch) LostTime() time.Duration {
	if l.gateway == nil {
		return 0
	}
	return l.gateway.LostTime()
}

// Close releases the launch. It may be called again.
func (l *Launch) Close() {
	if l.gateway != nil {
		l.gateway.Close()
	}
}
