// Package web is what the HTTP surfaces of a service share: the listener, the
// checks that every request passes first, and the routes for operators.
package web

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/guard"
)

// TokenVariable holds the bearer token. A flag would show it to every user of the machine.
const TokenVariable = "TRVS_SERVE_TOKEN"

// Refusals to listen.
const (
	// RemoteRefused means that --host is not a loopback address, and --allow-remote was not given.
	RemoteRefused fault.Code = "ORS_REMOTE_BIND_REFUSED"
	// TokenNeeded means that TRVS_SERVE_TOKEN is too short, or is missing under --allow-remote.
	TokenNeeded fault.Code = "SERVE_TOKEN_REQUIRED"
	// CannotListen means that the server's address cannot be listened on.
	CannotListen fault.Code = "SERVE_CANNOT_LISTEN"
)

const (
	minToken       = 16
	maxConnections = 8192
)

// Access says where a server listens, and who may use it.
type Access struct {
	Host   string
	Port   int
	Remote bool
	// Token, if not empty, is asked of every request but that for health.
	Token string
}

// Admit refuses a server that others could reach unasked, or with no token.
func (a Access) Admit() error {
	switch {
	case !a.Remote && !guard.Loopback(a.Host):
		return fault.New(RemoteRefused, "%q is not a loopback address, so other machines could run commands here", a.Host).
			Then("add --allow-remote and set %s, or leave --host out", TokenVariable)
	case a.Remote && a.Token == "":
		return fault.New(TokenNeeded, "--allow-remote needs a token in %s", TokenVariable).Then("export %s=$(openssl rand -hex 24)", TokenVariable)
	case a.Token != "" && (len(a.Token) < minToken || strings.ContainsFunc(a.Token, func(r rune) bool { return r <= ' ' || r > '~' })):
		return fault.New(TokenNeeded, "%s must be at least %d ASCII characters, with no space", TokenVariable, minToken).
			Then("export %s=$(openssl rand -hex 24)", TokenVariable)
	}
	return nil
}

// Listen binds the address, if [Access.Admit] allows it.
func (a Access) Listen(ctx context.Context) (net.Listener, error) {
	if err := a.Admit(); err != nil {
		return nil, err
	}
	address := net.JoinHostPort(strings.Trim(a.Host, "[]"), strconv.Itoa(a.Port))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.New(CannotListen, "cannot listen: %w", err).Then("choose another --host or --port; port 0 picks a free one")
	}
	return netutil.LimitListener(listener, maxConnections), nil
}

// Serve answers requests until ctx ends. It then stops the service, and goes on
// answering meanwhile, so that what was submitted still gets its reward.
func (a Access) Serve(ctx context.Context, listener net.Listener, s *serve.Service, surfaces ...Surface) error {
	server := &http.Server{
		Handler: a.handler(s, surfaces), ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	defer server.Close()
	failure := make(chan error, 1)
	go func() { failure <- server.Serve(listener) }()
	select {
	case err := <-failure:
		return err
	case <-ctx.Done():
	}
	s.Log.Info("stopping: what was submitted is being scored")
	s.Stop()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = server.Shutdown(last) // a client that does not read its reply is not waited for
	return nil
}
