package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

var (
	description *openapi3.T
	router      routers.Router
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	description = must(openapi3.NewLoader().LoadFromFile("httpapi/openapi.yaml"))
	router = must(gorillamux.NewRouter(description))
	os.Exit(m.Run())
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// running is a server in this process.
type running struct {
	t          testing.TB
	options    Options
	http, resp string // URLs
	client     *http.Client
	token      string
	stop       func()
	succeeded  *sync.Map // the operations that gave a 2xx
}

func options(t testing.TB) Options {
	o := Defaults()
	o.HTTP, o.RESP, o.Data = "127.0.0.1:0", "127.0.0.1:0", t.TempDir()
	return o
}

func start(t testing.TB, changes ...func(*Options)) *running {
	t.Helper()
	s := &running{t: t, options: options(t), client: &http.Client{Transport: new(http.Transport)}, succeeded: new(sync.Map)}
	for _, change := range changes {
		change(&s.options)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- Run(ctx, s.options, func(httpURL, respURL string) {
			s.http, s.resp = httpURL, respURL
			close(ready)
		})
	}()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the server ended with %v", err)
		}
	})
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(s.stop)
	return s
}

func (s *running) restart() *running {
	s.stop()
	return start(s.t, func(o *Options) { *o = s.options })
}

func (s *running) as(token string) *running {
	other := *s
	other.token = token
	return &other
}

// call sends "METHOD PATH" with pairs of headers, and holds the exchange to the OpenAPI file.
func (s *running) call(line, body string, headers ...string) (status int, reply string) {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request := func() *http.Request {
		r := must(http.NewRequest(method, s.http+path, strings.NewReader(body)))
		r.Header.Set("Content-Type", "application/octet-stream")
		if json.Valid([]byte(body)) && body[0] == '{' {
			r.Header.Set("Content-Type", "application/json")
		}
		if s.token != "" {
			r.Header.Set("Authorization", "Bearer "+s.token)
		}
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		r.Host = r.Header.Get("Host")
		return r
	}
	response, err := s.client.Do(request())
	if err != nil {
		s.t.Fatalf("%s: %v", line, err)
	}
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))

	sent := &openapi3filter.RequestValidationInput{
		Request: request(), Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if sent.Route, sent.PathParams, err = router.FindRoute(sent.Request); err != nil {
		s.t.Fatalf("%s is not in openapi.yaml: %v", line, err)
	}
	if response.StatusCode < 300 {
		s.succeeded.Store(sent.Route.Operation.OperationID, true)
		if err := openapi3filter.ValidateRequest(s.t.Context(), sent); err != nil {
			s.t.Errorf("%s was accepted against openapi.yaml: %v", line, err)
		}
	}
	got := &openapi3filter.ResponseValidationInput{RequestValidationInput: sent, Status: response.StatusCode, Header: response.Header}
	if err := openapi3filter.ValidateResponse(s.t.Context(), got.SetBodyBytes(text)); err != nil {
		s.t.Errorf("the reply to %s is against openapi.yaml: %v", line, err)
	}
	return response.StatusCode, string(text)
}

// expect checks a reply's status, and that it has each of some pieces.
func (s *running) expect(line, body string, status int, pieces ...string) string {
	s.t.Helper()
	got, reply := s.call(line, body)
	for _, piece := range append(pieces, "") {
		if got != status || !strings.Contains(reply, piece) {
			s.t.Fatalf("%.200s %.200q: got %d %.600s\nwant %d with %s", line, body, got, reply, status, piece)
		}
	}
	return reply
}

// wire is a connection that shows the protocol's own bytes.
type wire struct {
	t testing.TB
	net.Conn
	in *bufio.Reader
}

func hostOf(url string) string { return url[strings.Index(url, "//")+2:] }

func dial(t testing.TB, url string) *wire {
	conn := must(net.Dial("tcp", hostOf(url)))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	return &wire{t, conn, bufio.NewReader(conn)}
}

func (s *running) dial() *wire { return dial(s.t, s.resp) }

func encode(args ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "*%d\r\n", len(args))
	for _, arg := range args {
		fmt.Fprintf(&text, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return text.String()
}

func (w *wire) send(text string) *wire {
	must(io.WriteString(w, text))
	return w
}

func (w *wire) reply() string {
	w.t.Helper()
	text, err := w.in.ReadString('\n')
	if err != nil {
		w.t.Fatalf("no reply: %v", err)
	}
	switch n, _ := strconv.Atoi(strings.TrimSpace(text[1:])); {
	case text[0] == '$' && n >= 0:
		rest := make([]byte, n+2)
		must(io.ReadFull(w.in, rest))
		text += string(rest)
	case text[0] == '%':
		n *= 2
		fallthrough
	case text[0] == '*':
		for range n {
			text += w.reply()
		}
	}
	return text
}

func (w *wire) do(args ...string) string {
	w.t.Helper()
	return w.send(encode(args...)).reply()
}

// play takes lines of "COMMAND => START OF THE REPLY", where a space also stands for a line end.
func (w *wire) play(script string) {
	w.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if got := strings.ReplaceAll(w.do(strings.Fields(command)...), "\r\n", " "); !strings.HasPrefix(got, want) {
			w.t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

// endsWith waits for the server to hang up, having said something like want.
func (w *wire) endsWith(want string) {
	w.t.Helper()
	if rest, err := io.ReadAll(w.in); err != nil || !strings.Contains(string(rest), want) {
		w.t.Errorf("the connection ended with %.200q and %v, want %q", rest, err, want)
	}
}

func keys(prefix string, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i)
	}
	return keys
}

func lines(prefix string, n int) string { return strings.Join(keys(prefix, n), "\n") + "\n" }
