package egress

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/host/egress/provider"
)

// CannotListen means that the machine's loopback gave no port.
const CannotListen fault.Code = "GATEWAY_CANNOT_LISTEN"

// Limits of one gateway.
const (
	// maxRequest limits the size of a request to a model.
	maxRequest = 64 << 20
	// maxCalls limits the requests to models that one trial has at once. More wait.
	maxCalls    = 32
	maxTunnels  = 256 // requests through the proxy at once; more wait
	dialTimeout = 30 * time.Second
)

// Upstream is a model's service.
type Upstream struct {
	Wire    provider.Wire
	BaseURL *url.URL // as the wire's own client library would take it
	Key     string   // empty for a service that needs none
}

// Config says where a gateway leads.
type Config struct {
	Upstreams []Upstream // at most one for each wire
	Model     string     // the model that the user chose, if any
	Allow     []Host
	// NoWeb refuses requests that would have the provider search or fetch from the web.
	NoWeb bool
	// TimeLimit is the agent's, or zero if it has none.
	TimeLimit time.Duration
	// Budget, if set, is asked before each request to generate, and charged for each reply.
	Budget *price.Budget
	// OnUsage, if set, is told of all that has been used, after each reply and one call at a time.
	OnUsage func(price.Usage)
	// OnRequest, if set, is shown the body of each request to generate, perhaps several at once.
	OnRequest func(body []byte)
	// Proxy chooses the user's proxy. The default is [http.ProxyFromEnvironment].
	Proxy func(*http.Request) (*url.URL, error)
}

// idleTimeout is shorter than servers keep a connection: a request on one that the
// server has just closed would fail, and a POST is not sent twice.
const idleTimeout = 4 * time.Second

// Gateway serves one episode on the machine's 127.0.0.1.
type Gateway struct {
	config         Config
	key            string
	addr           *net.TCPAddr
	server         *http.Server
	stop           context.CancelFunc
	outer, guarded *http.Transport
	calls, tunnels chan struct{}
	blame          *blame
	meter          *meter
	lost           *lostTime
	serving        sync.RWMutex // each handler holds it shared, so that Close can wait for them
}

// Open starts a gateway on a free port.
func Open(c Config) (*Gateway, error) {
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		stop()
		return nil, fault.New(CannotListen, "cannot open the gateway: %w", err).
			Then("check that the loopback interface is up, and the limit on open files")
	}
	if c.Proxy == nil {
		c.Proxy = http.ProxyFromEnvironment
	}
	g := &Gateway{
		config: c, key: "trvs-stand-in-" + rand.Text(), addr: listener.Addr().(*net.TCPAddr), stop: stop,
		outer: &http.Transport{
			Proxy: c.Proxy, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSHandshakeTimeout: dialTimeout, ForceAttemptHTTP2: true,
			IdleConnTimeout: idleTimeout,
			HTTP2:           &http.HTTP2Config{SendPingTimeout: time.Minute},
		},
		guarded: &http.Transport{DialContext: dialGuarded, TLSHandshakeTimeout: dialTimeout, DisableCompression: true},
		calls:   make(chan struct{}, maxCalls), tunnels: make(chan struct{}, maxTunnels),
		blame: newBlame(c.Model), meter: newMeter(c.Budget, c.OnUsage), lost: newLostTime(c.TimeLimit),
	}
	g.server = &http.Server{
		Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    log.New(io.Discard, "", 0), // an agent's bad requests are not for the user's terminal
	}
	go func() { _ = g.server.Serve(listener) }() // returns at Close
	return g, nil
}

// Key is the stand-in for every API key, and the proxy's password.
func (g *Gateway) Key() string { return g.key }

// Port is the port of 127.0.0.1 that the agent must reach.
func (g *Gateway) Port() int { return g.addr.Port }

// BaseURL is what the agent uses in place of a wire's base URL.
func (g *Gateway) BaseURL(w provider.Wire) string { return "http://" + g.addr.String() + prefix(w) }

// ProxyURL is the value for HTTP_PROXY and HTTPS_PROXY.
func (g *Gateway) ProxyURL() string { return "http://trvs:" + g.key + "@" + g.addr.String() }

// Fatal is closed once the service or the budget has refused in a way that no retry can cure.
func (g *Gateway) Fatal() <-chan struct{} { return g.blame.fatal }

// LostTime is how long rate limits and outages have held the agent up, as far as that is made good.
func (g *Gateway) LostTime() time.Duration { return g.lost.granted() }

// Close ends every connection. It may be called again.
func (g *Gateway) Close() {
	g.stop()
	_ = g.server.Close() // nothing is left to flush
	g.serving.Lock()
	defer g.serving.Unlock()
	g.outer.CloseIdleConnections()
	g.guarded.CloseIdleConnections()
}

// prefix is the path that stands for a wire's base URL.
func prefix(w provider.Wire) string {
	if w == provider.OpenAI {
		return "/openai/v1" // some clients add /v1 to a base URL that lacks it
	}
	return "/" + string(w)
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	g.serving.RLock()
	defer g.serving.RUnlock()
	if r.Method == http.MethodConnect || r.URL.IsAbs() && r.URL.Host != g.addr.String() {
		inTurn(r.Context(), g.tunnels, func() { g.proxy(w, r) })
		return
	}
	_, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !g.isKey(bearer, r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), r.Header.Get("Api-Key"), r.URL.Query().Get("key")) {
		g.turnAway(w, http.StatusUnauthorized, "the request lacks this episode's key")
		return
	}
	for _, up := range g.config.Upstreams {
		if route, ok := strings.CutPrefix(r.URL.Path, prefix(up.Wire)+"/"); ok {
			inTurn(r.Context(), g.calls, func() { g.forward(w, r, up, route) })
			return
		}
	}
	g.turnAway(w, http.StatusNotFound, "no model is served at this path")
}

// turnAway refuses a request for a model, through the agent's own fault.
func (g *Gateway) turnAway(w http.ResponseWriter, status int, why string) {
	g.blame.note("the gateway refused a request: " + why)
	refuse(w, status, why)
}

// inTurn runs do when a slot is free, unless the request has ended by then.
func inTurn(ctx context.Context, slots chan struct{}, do func()) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
		do()
	case <-ctx.Done():
	}
}

func (g *Gateway) isKey(offers ...string) bool {
	for _, offer := range offers {
		if subtle.ConstantTimeCompare([]byte(offer), []byte(g.key)) == 1 {
			return true
		}
	}
	return false
}

// refuse answers in a form that the clients of all three wires show to their user.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"type":"error","error":{"type":"gateway_error","message":%q}}`+"\n", "trvs gateway: "+message)
}

// copyHeader copies the headers that are meant for the far end.
func copyHeader(to, from http.Header) {
	for name, values := range from {
		to[name] = append([]string(nil), values...)
	}
	for name := range strings.SplitSeq(strings.Join(from.Values("Connection"), ","), ",") {
		to.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect"} {
		to.Del(name)
	}
}

// flusher sends each write at once.
type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
