// Package httpapi serves a store over HTTP, as openapi.yaml describes.
package httpapi

import (
	"cmp"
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
	status  int // of success
	// serve gives the JSON of its reply, or nil if that has none or is written already.
	serve func(*call) (any, error)
}

func (a *API) routes() []route {
	const stranger, reader, writer = service.Stranger, service.Reader, service.Writer
	return []route{
		{"GET /v1/filters", "list", reader, 200, (*call).list},
		{"POST /v1/filters", "create", writer, 201, (*call).create},
		{"GET /v1/filters/{name}", "info", reader, 200, (*call).info},
		{"GET /v1/filters/{name}/status", "status", reader, 200, (*call).status},
		{"POST /v1/filters/{name}/trust", "trust", writer, 204, (*call).trust},
		{"POST /v1/filters/{name}/rebuild", "rebuild", writer, 200, (*call).rebuild},
		{"DELETE /v1/filters/{name}", "drop", writer, 204, (*call).drop},
		{"POST /v1/filters/{name}/add", "add", writer, 200, (*call).add},
		{"POST /v1/filters/{name}/check", "check", reader, 200, (*call).check},
		{"POST /v1/filters/{name}/remove", "remove", writer, 200, (*call).remove},
		{"POST /v1/filters/{name}/add-lines", "addLines", writer, 200, (*call).addLines},
		{"POST /v1/filters/{name}/check-lines", "checkLines", reader, 200, (*call).checkLines},
		{"POST /v1/filters/{name}/remove-lines", "removeLines", writer, 200, (*call).removeLines},
		{"POST /v1/filters/{name}/explain", "explain", reader, 200, (*call).explain},
		{"PUT /v1/filters/{name}/keys", "build", writer, 200, (*call).build},
		{"GET /v1/filters/{name}/file", "export", reader, 200, (*call).exportFile},
		{"PUT /v1/filters/{name}/file", "import", writer, 200, (*call).importFile},
		{"POST /v1/preview", "preview", writer, 200, (*call).preview},
		{"GET /v1/plan", "plan", stranger, 200, (*call).plan},
		{"GET /healthz", "health", stranger, 200, func(*call) (any, error) { return health{"ok"}, nil }},
		{"GET /readyz", "readiness", stranger, 200, (*call).readiness},
		{"GET /metrics", "metrics", reader, 200, func(c *call) (any, error) { a.Metrics.ServeHTTP(c.w, c.r); return nil, nil }},
		{"GET /openapi.yaml", "openapi", stranger, 200, func(c *call) (any, error) {
			c.w.Header().Set("Content-Type", "application/yaml")
			_, err := io.WriteString(c.w, openAPI)
			return nil, err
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
		err := c.serve(route)
		operation.Record(time.Since(start), err != nil)
		slog.Debug("request", "operation", route.name, "filter", c.name, "took", time.Since(start), "error", err)
		if err != nil && c.w.started {
			panic(http.ErrAbortHandler) // half of a reply must not pass for the whole
		} else if err != nil {
			fail(w, r, err)
		}
	}
}

func (c *call) serve(route route) error {
	if err := c.authorize(route.role); err != nil {
		return err
	}
	body, err := route.serve(c)
	if route.role == service.Writer { // also for a refusal: whoever is told that a filter exists may rely on that
		err = cmp.Or(c.Store.Commit(), err)
	}
	if err != nil || c.w.started {
		return err
	}
	return reply(c.w, route.status, body)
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
func (c *call) readiness() (any, error) {
	if err := c.Store.Ready(c.ctx); err != nil {
		slog.Warn("not ready", "error", err)
		return nil, errors.New("the server cannot store changes now; its log says why")
	}
	return health{"ready"}, nil
}
