package web

import (
	"bytes"
	"io"
	"net/http"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/serve/guard"
)

// Refusals of requests.
const (
	// BadRequest means that a request cannot be read.
	BadRequest fault.Code = "BAD_REQUEST"
	// NotFound means that a server has no such route or document.
	NotFound fault.Code = "NOT_FOUND"
	// TooLarge means that a request passes the limit on its size.
	TooLarge fault.Code = "BODY_TOO_LARGE"
	// Unauthorized means that a request does not carry the server's token.
	Unauthorized fault.Code = "UNAUTHORIZED"
)

// Status returns the HTTP status of an error.
func Status(err error) int {
	switch fault.CodeOf(err) {
	case BadRequest, serve.BadArguments, serve.SessionInUse, episode.PatchRefused:
		return http.StatusBadRequest
	case Unauthorized:
		return http.StatusUnauthorized
	case guard.HostRefused, guard.OriginRefused:
		return http.StatusForbidden
	case NotFound, serve.UnknownTask, serve.UnknownSession, serve.UnknownTool:
		return http.StatusNotFound
	case serve.Finished, serve.Scoring, serve.NoTrialsLeft:
		return http.StatusConflict
	case serve.Closed:
		return http.StatusGone
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case serve.Full:
		return http.StatusTooManyRequests
	case serve.Stopping:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// Reply answers with a document.
func Reply(w http.ResponseWriter, status int, doc any) {
	w.Header().Set("Content-Type", "application/json")
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(canon.MustFrom(doc).PrettySorted())
}

// Detail answers with {"detail": …}.
func Detail(w http.ResponseWriter, err error) {
	Reply(w, Status(err), canon.Object().With("detail", canon.String(serve.Explain(err))))
}

// Body returns a request's JSON object. No body is an empty one.
func Body(r *http.Request) (canon.Value, error) {
	data, err := io.ReadAll(r.Body)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return canon.Object(), err
	}
	doc, err := canon.Parse(data)
	if err != nil {
		return doc, fault.New(BadRequest, "the body is not JSON: %.300s", err)
	} else if doc.Kind() != canon.KindObject {
		return doc, fault.New(BadRequest, "the body is not a JSON object")
	}
	return doc, nil
}

// Route makes a handler of a function that either answers or returns an error for refuse.
func Route(refuse func(http.ResponseWriter, error), answer func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := answer(w, r); err != nil {
			refuse(w, err)
		}
	})
}

// OK answers 200 with an object of one member.
func OK(w http.ResponseWriter, key string, value any) error {
	Reply(w, http.StatusOK, canon.Object().With(key, canon.MustFrom(value)))
	return nil
}

// NoRoute refuses a request that no route takes.
func NoRoute(_ http.ResponseWriter, r *http.Request) error {
	return fault.New(NotFound, "there is no route %.20s %.200q", r.Method, r.URL.Path)
}
