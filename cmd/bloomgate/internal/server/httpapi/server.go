// Package httpapi serves a store over HTTP, as openapi.yaml describes.
package httpapi

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
)

//go:embed openapi.yaml
var openAPI string

// TooManyClients is the reply to a connection beyond the limit.
const TooManyClients = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n"

// API answers HTTP clients. Set its fields and call Handler.
type API struct {
	Store   *service.Filters
	Policy  *service.Policy
	Metrics *service.Metrics
	// Page serves every path that is not the API's. It needs no token, so it shows nothing of the store.
	Page http.Handler
	// Hosts are the names, beside localhost and addresses, by which a server with no token may be called.
	Hosts []string
	// AutoCreate makes an add to a missing filter create it.
	AutoCreate bool
	// MaxUpload bounds a list or a filter file, in bytes, before and after decompression.
	MaxUpload int64
}

type route struct {
	pattern string
	name    string // its operationId, and its label in the metrics
	role    service.Role
	serve   func(*call) error
}

func (a *API) routes() []route {
	const stranger, reader, writer = service.Stranger, service.Reader, service.Writer
	return []route{
		{"GET /v1/filters", "list", reader, (*call).list},
		{"POST /v1/filters", "create", writer, (*call).create},
		{"GET /v1/filters/{name}", "info", reader, (*call).info},
		{"GET /v1/filters/{name}/status", "status", reader, (*call).status},
		{"POST /v1/filters/{name}/trust", "trust", writer, (*call).trust},
		{"DELETE /v1/filters/{name}", "drop", writer, (*call).drop},
		{"POST /v1/filters/{name}/add", "add", writer, (*call).add},
		{"POST /v1/filters/{name}/check", "check", reader, (*call).check},
		{"POST /v1/filters/{name}/remove", "remove", writer, (*call).remove},
		{"POST /v1/filters/{name}/add-lines", "addLines", writer, (*call).addLines},
		{"POST /v1/filters/{name}/check-lines", "checkLines", reader, (*call).checkLines},
		{"POST /v1/filters/{name}/remove-lines", "removeLines", writer, (*call).removeLines},
		{"POST /v1/filters/{name}/explain", "explain", reader, (*call).explain},
		{"PUT /v1/filters/{name}/keys", "build", writer, (*call).build},
		{"GET /v1/filters/{name}/file", "export", reader, (*call).exportFile},
		{"PUT /v1/filters/{name}/file", "import", writer, (*call).importFile},
		{"GET /v1/plan", "plan", stranger, (*call).plan},
		{"GET /healthz", "health", stranger, func(c *call) error { return c.reply(http.StatusOK, health{"ok"}) }},
		{"GET /readyz", "readiness", stranger, (*call).readiness},
		{"GET /metrics", "metrics", reader, func(c *call) error { a.Metrics.ServeHTTP(c.w, c.r); return nil }},
		{"GET /openapi.yaml", "openapi", stranger, func(c *call) error {
			c.w.Header().Set("Content-Type", "application/yaml")
			_, err := io.WriteString(c.w, openAPI)
			return err
		}},
	}
}

// Handler serves the API and the page.
func (a *API) Handler() http.Handler {
	api := http.NewServeMux()
	for _, route := range a.routes() {
		api.Handle(route.pattern, a.handler(route))
	}
	all := http.NewServeMux()
	for _, path := range []string{"/v1/", "/healthz", "/readyz", "/metrics", "/openapi.yaml"} {
		all.Handle(path, api)
	}
	all.Handle("/", a.Page)
	return a.paced(a.sameOrigin(all))
}

// call is one request.
type call struct {
	*API
	w    *pacedWriter
	r    *http.Request
	ctx  context.Context
	name string       // of the filter
	room *quota.Lease // for what the request keeps in memory

	skippedSheets atomic.Int64 // of a workbook, as they lack the column
}

func (a *API) handler(route route) http.HandlerFunc {
	operation := a.Metrics.Operation("http", route.name)
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		c := &call{API: a, w: w.(*pacedWriter), r: r, ctx: r.Context(), name: r.PathValue("name"), room: a.Policy.Buffers.Lease()}
		defer c.room.End()
		w.Header().Set("Cache-Control", "no-store")
		err := c.authorize(route.role)
		if err == nil {
			err = route.serve(c)
		}
		operation.Record(time.Since(start), err != nil)
		slog.Debug("request", "operation", route.name, "filter", c.name, "took", time.Since(start), "error", err)
		if err != nil && c.w.started {
			panic(http.ErrAbortHandler) // half of a reply must not pass for the whole
		} else if err != nil {
			fail(w, r, err)
		}
	}
}

func (c *call) reply(code int, body any) error { return reply(c.w, code, body) }

// commitAndReply tells of a change once it lasts.
func (c *call) commitAndReply(code int, body any) error {
	if err := c.Store.Commit(); err != nil {
		return err
	}
	return c.reply(code, body)
}

func reply(w http.ResponseWriter, code int, body any) error {
	if body == nil {
		w.WriteHeader(code)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	return json.NewEncoder(w).Encode(body)
}

type health struct {
	Status string `json:"status"`
}

// readiness keeps the cause to the log, as anyone may ask.
func (c *call) readiness() error {
	if err := c.Store.Ready(c.ctx); err != nil {
		slog.Warn("not ready", "error", err)
		return errors.New("the server cannot store changes now; its log says why")
	}
	return c.reply(http.StatusOK, health{"ready"})
}
