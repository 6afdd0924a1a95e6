package image

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/core/fault"
	it "github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestRequestsForAManifest(t *testing.T) {
	for _, tt := range []struct {
		name, retryAfter string
		refusals         int32
		users            int
		requests         int32
		code             fault.Code
	}{
		{name: "tasks that share an image share one", users: 4, requests: 1},
		{name: "a short wait is sat out", retryAfter: "1", refusals: 1, users: 1, requests: 2},
		{name: "a long one is not", retryAfter: "21600", refusals: 1, users: 1, requests: 1, code: Unavailable},
		{name: "nor one of unknown length", refusals: 1, users: 1, requests: 1, code: Unavailable},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var requests atomic.Int32
			registry := it.Handler()
			host := it.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") && requests.Add(1) <= tt.refusals {
					w.Header().Set("Retry-After", tt.retryAfter)
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				registry.ServeHTTP(w, r)
			}))
			image, s := it.Push(t, host+"/x:1", it.Image(t, v1.Config{}, it.Layer(t, it.File("a", "1")), it.Layer(t, it.File("b", "2")))), newStore(t)
			var users sync.WaitGroup
			for range tt.users {
				users.Go(func() {
					if got, err := listing(t, s, image); fault.CodeOf(err) != tt.code || tt.code == "" && got != "a=1 b=2" {
						t.Errorf("got %q, %v; want the code %q", got, err, tt.code)
					}
				})
			}
			if users.Wait(); requests.Load() != tt.requests {
				t.Errorf("there were %d requests, want %d", requests.Load(), tt.requests)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0": time.Second, "Thu, 01 Jan 2026 00:02:00 GMT": 2 * time.Minute, "Wed, 31 Dec 2025 00:00:00 GMT": time.Second,
		"": 0, "-1": 0, "soon": 0, "99999999999999999999": 0,
	} {
		if got, told := retryAfter(header, now); told != (want != 0) || told && got != want {
			t.Errorf("retryAfter(%q) = %v, %v; want %v", header, got, told, want)
		}
	}
}
