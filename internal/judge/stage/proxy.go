package stage

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/behaviour"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/egress"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/toolchain"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
)

// PublicAccess is what a stranger's commands get: no credential, the user's
// registries, and any host by name that is not this machine or link-local.
func (s *Stage) PublicAccess() Access {
	hosts := []egress.Host{egress.AnyName}
	for _, address := range s.tools.Fetching(false).Addresses {
		if u, err := url.Parse(address); err == nil {
			if h, err := egress.ParseHost(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80"}[u.Scheme], "443"))); err == nil {
				hosts = append(hosts, h)
			}
		}
	}
	return Access{Hosts: hosts}
}

// guardNetwork gives a stranger's task a proxy where it asks for the network, since even a private one reaches the user's other machines.
// The cache remembers the user's own tasks, so that their runs replay as they ran.
func (s *Stage) guardNetwork() (err error) {
	t := s.Task
	if !s.Runner.Can().CutNetwork || !s.testsOnline() && !t.Separate() && !t.Agent.Network.Online() && (t.Environment == nil || t.Environment.Build == nil) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(t.Needs)), func(n need.Need) bool { return n.Online }) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(t.Tools)), func(tool behaviour.Tool) bool { return tool.Online }) {
		return nil
	}
	own := digest.OfParts("own task", t.ID)
	if !t.Received {
		s.Cache.Remember(own, []byte(t.ID))
	}
	if _, known := s.Cache.Recall(own); known || s.Trusted() {
		return nil
	}
	s.Say("the task is a stranger's, so its commands reach the network only through a proxy; --trust lifts that")
	if s.proxy, err = openProxy(s.PublicAccess().Hosts); err == nil {
		runtime.AddCleanup(s, (*proxy).close, s.proxy) // a stage is never closed
	}
	return err
}

// AgentNetwork returns the network that the agent really has. It runs a stranger's programs and follows their instructions, so it gets no more than they do.
func (s *Stage) AgentNetwork() agent.Network {
	if s.proxy != nil && s.Task.Agent.Network.Online() {
		return agent.Proxied
	}
	return s.Network(s.Task.Agent.Network)
}

// ProxiedHosts returns those that a stranger's task may reach, and none for another.
func (s *Stage) ProxiedHosts() []egress.Host {
	if s.proxy == nil {
		return nil
	}
	return s.proxy.hosts
}

// NeedsTrust means that a stranger's task cannot be judged without more of the network. Give --trust if you know its author.
var NeedsTrust = fault.OfTask("TASK_NEEDS_TRUST")

// CheckTestsNetwork fails if the tests get less network than they ask for, and no
// solution can show that it is enough. Their failure would then say nothing of a trial.
func (s *Stage) CheckTestsNetwork() error {
	if s.proxy == nil || !s.testsOnline() || s.Task.Solution != nil {
		return nil
	}
	return fault.New(NeedsTrust, "the tests of this stranger's task ask for the network, and it has no solution to show that a proxy is enough").
		Then("give --trust if you know its author")
}

// proxy leads to some hosts. With none it has no gateway.
type proxy struct {
	hosts   []egress.Host
	gateway *egress.Gateway
}

func openProxy(hosts []egress.Host) (p *proxy, err error) {
	if p = (&proxy{hosts: hosts}); len(hosts) > 0 {
		p.gateway, err = egress.Open(egress.Config{Allow: hosts})
	}
	return p, err
}

func (p *proxy) close() {
	if p.gateway != nil {
		p.gateway.Close()
	}
}

// confine takes the machine's network from cmd, and lets it reach the proxy's hosts. A nil proxy leaves it as it is.
func (p *proxy) confine(cmd *runner.Command) {
	if p == nil {
		return
	}
	cmd.Offline, cmd.Internet = true, false
	cmd.Env = withoutProxies(cmd.Env)
	if p.gateway == nil {
		// Told so, package managers use their caches at once, and do not retry for minutes.
		cmd.Env = toolchain.Merge(cmd.Env, lang.Each(func(l *lang.Language) []string { return l.OfflineEnv }))
		return
	}
	cmd.Ports = slices.Concat(cmd.Ports, []int{p.gateway.Port()}, egress.LoopbackPorts(p.hosts))
	useProxy(cmd, p.gateway.ProxyURL(), "")
	leadPackageManagers(cmd, p.gateway.ProxyURL())
}

// withoutProxies drops variables such as HTTP_PROXY and CARGO_HTTP_PROXY.
func withoutProxies(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	})
}

// useProxy leads cmd's programs to one of our proxies, but for its own loopback and the hosts in the list direct.
func useProxy(cmd *runner.Command, proxyURL, direct string) {
	direct = strings.TrimSuffix("localhost,127.0.0.1,::1,"+direct, ",")
	cmd.Env = toolchain.Merge(cmd.Env, []string{
		"NO_PROXY=" + direct, "no_proxy=" + direct, "HTTP_PROXY=" + proxyURL, "HTTPS_PROXY=" + proxyURL, "http_proxy=" + proxyURL, "https_proxy=" + proxyURL,
	})
}

// leadPackageManagers overrides the proxy in their own settings too.
func leadPackageManagers(cmd *runner.Command, proxyURL string) {
	env := xslices.Map(lang.Each(func(l *lang.Language) []string { return l.ProxyEnv }), strings.NewReplacer("{proxy}", proxyURL).Replace)
	address, _ := url.Parse(proxyURL)
	cmd.Env, cmd.Standins = toolchain.Merge(cmd.Env, env, []string{lang.GradleProxy(address)}), slices.Clone(cmd.Standins)
	for i := range cmd.Standins {
		cmd.Standins[i].Text = lang.WithMavenProxy(cmd.Standins[i].Text, address)
	}
}
