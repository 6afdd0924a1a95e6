package view

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/serve/guard"
)

// DefaultPort is tried first, so that links outlive the server.
const DefaultPort = 7420

// PortUnavailable means that the viewer's port cannot be listened on.
const PortUnavailable fault.Code = "PORT_UNAVAILABLE"

// Listen listens on a port of the loopback address; 0 is any. Unless insist is set, any will do if that one is taken.
func Listen(ctx context.Context, port int, insist bool) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil && !insist {
		return Listen(ctx, 0, true)
	} else if err != nil {
		return nil, fault.New(PortUnavailable, "cannot listen on port %d: %w", port, err).Then("give --port another number, or 0 for any that is free")
	}
	return l, nil
}

// keyFile holds the random key of the path, in the folder of the cache.
const keyFile = "view.key"

// Path is where the site is served. It comes of a key in the user's cache, so a page that is open finds
// the next server too, whatever runs that shows. Whoever cannot read the cache cannot guess it. That includes
// an agent that has the machine's network, to which the page would show hidden tests and fixes.
// Where no key can be kept, the runs' random ids stand in.
func (s *Site) Path() string {
	key, err := keptKey()
	parts := []string{"trvs view", key}
	if err != nil {
		for _, r := range s.Runs() {
			parts = append(parts, r.ID)
		}
	}
	return "/" + digest.OfParts(parts...).Hex()[:24] + "/"
}

func keptKey() (string, error) {
	home, err := cache.Home()
	if err != nil {
		return "", err
	}
	file, fresh := filepath.Join(home, keyFile), rand.Text()
	if key, err := disk.ReadFile(file, 1<<10); err == nil && len(key) >= len(fresh) {
		return string(key), nil
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	if err := disk.Write(file, 0o600, disk.Data([]byte(fresh))); err != nil {
		return "", err
	}
	return fresh, nil
}

// Handler serves the page at the path home, and its documents below that.
func (s *Site) Handler(home string) http.Handler {
	return guard.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", servedPage().policy+"; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		cut := min(len(home), len(r.URL.Path))
		switch key := r.URL.Path[cut:]; {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			h.Set("Allow", "GET, HEAD")
			http.Error(w, "This server only shows runs.", http.StatusMethodNotAllowed)
		case subtle.ConstantTimeCompare([]byte(r.URL.Path[:cut]), []byte(home)) == 0:
			http.Error(w, "Open the whole address that trvs view printed.", http.StatusNotFound)
		case key == "":
			h.Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, servedPage().start+servedPage().end)
		default:
			s.serveDocument(w, r, key)
		}
	}))
}

func (s *Site) serveDocument(w http.ResponseWriter, r *http.Request, key string) {
	// Runs move on only here, so the documents that follow an index agree with it.
	if key == "index" {
		s.refresh()
	}
	data, err := s.document(r.Context(), key, served)
	switch {
	case fault.CodeOf(err) == NotFound:
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(data)
	}
}

// Serve answers on l, at the path home, until ctx ends.
func (s *Site) Serve(ctx context.Context, l net.Listener, home string) error {
	server := &http.Server{Handler: s.Handler(home), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	go s.figure() // while the browser loads the page
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
