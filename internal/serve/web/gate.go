package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/guard"
)

const (
	// maxBodies limits the size of all requests that a server is answering. Past it, the reply is 429.
	maxBodies = 512 << 20
	bodyTime  = 2 * time.Minute
)

// Surface is one protocol's part of a server.
type Surface struct {
	// Patterns are those of [http.ServeMux] that lead to Handler.
	Patterns []string
	Handler  http.Handler
	// Refuse answers with an error in the protocol's shape. The default is [Detail].
	Refuse func(http.ResponseWriter, error)
}

// gate is what every request passes first.
type gate struct {
	Access
	bodies *semaphore.Weighted
}

func (a Access) handler(s *serve.Service, surfaces []Surface) http.Handler {
	g, routes := gate{a, semaphore.NewWeighted(maxBodies)}, http.NewServeMux()
	metrics := Surface{Patterns: []string{"GET /metrics"}, Handler: promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})}
	for _, surface := range append(surfaces, metrics) {
		for _, pattern := range surface.Patterns {
			routes.Handle(pattern, g.before(surface))
		}
	}
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		status, state := http.StatusOK, "ok"
		if err := g.checkSource(r); err != nil {
			Detail(w, err)
			return
		} else if s.Stopped() {
			status, state = http.StatusServiceUnavailable, "stopping"
		}
		Reply(w, status, canon.Object().With("status", canon.String(state)))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started, seen := time.Now(), &watched{w, http.StatusOK}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		routes.ServeHTTP(seen, r)
		// The route and not the path, which may hold a session's id.
		route := cmp.Or(r.Pattern, "none")
		s.Metrics.Requests.WithLabelValues(route, strconv.Itoa(seen.status)).Inc()
		if seen.status >= http.StatusBadRequest {
			s.Log.Warn("request refused", "route", route, "status", seen.status, "client", r.RemoteAddr, "seconds", time.Since(started).Seconds())
		}
	})
}

func (g gate) before(surface Surface) http.Handler {
	if surface.Refuse == nil {
		surface.Refuse = Detail
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size := r.ContentLength
		if size < 0 {
			size = serve.MaxRequest
		}
		err := cmp.Or(g.checkSource(r), g.checkToken(r))
		switch {
		case err != nil:
		case size > serve.MaxRequest:
			err = tooLarge()
		case !g.bodies.TryAcquire(size):
			err = fault.New(serve.Full, "too many large requests are being answered").Then("try again shortly")
		default:
			defer g.bodies.Release(size)
			err = readBody(w, r)
		}
		if err != nil {
			// The body was not read, and is not waited for.
			w.Header().Set("Connection", "close")
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
			surface.Refuse(w, err)
			return
		}
		surface.Handler.ServeHTTP(w, r)
	})
}

func (g gate) checkSource(r *http.Request) error {
	if g.Remote {
		return guard.CheckOrigin(r)
	}
	return guard.Check(r)
}

func (g gate) checkToken(r *http.Request) error {
	// Clients of the Open Reward Standard send their key in a header of their own.
	given := r.Header.Get("X-API-Key")
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.Token))
	if g.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return fault.New(Unauthorized, "the token is missing or wrong").Then("send it as Authorization: Bearer, or as X-API-Key")
	}
	return nil
}

func tooLarge() error {
	return fault.New(TooLarge, "a request may have %d bytes", serve.MaxRequest).Then("send less at a time")
}

// readBody reads the body under a deadline, which must not outlast it: an answer can take as long as the tests do.
func readBody(w http.ResponseWriter, r *http.Request) error {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTime))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, serve.MaxRequest))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge()
	} else if err != nil {
		return fault.New(BadRequest, "the body could not be read: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return connection.SetReadDeadline(time.Time{})
}

// watched notes a reply's status.
type watched struct {
	http.ResponseWriter
	status int
}

func (w *watched) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Flush is for handlers that look for an [http.Flusher].
func (w *watched) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }
