package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/httpfilter"
	"github.com/bloomgate/bloomgate/internal/settest"
)

// Package httpfilter is tested here, where its server is.

func (s *running) open(name, settings string) *httpfilter.Filter {
	s.expect("POST /v1/filters", fmt.Sprintf(`{"name": %q, %s}`, name, settings), 201)
	return must(httpfilter.Open(s.t.Context(), s.http+"/"+url.PathEscape(name), httpfilter.Options{Token: s.token}))
}

func TestHTTPFilterPassesTheContract(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		var made atomic.Int64
		settest.Run(t, settest.Contract{Keys: 2000, New: func(_ *testing.T, capacity uint64, rate float64) bloomgate.Set {
			return s.open(fmt.Sprint("set/", made.Add(1)), fmt.Sprintf(`"capacity": %d, "rate": %v`, capacity, rate))
		}})
	})
}

func TestHTTPFilterAsTheManualShowsIt(t *testing.T) {
	t.Parallel()
	ask := func(ctx context.Context, server, token string) ([]bool, error) {
		users, err := httpfilter.Open(ctx, server+"/users", httpfilter.Options{Token: token})
		if err != nil {
			return nil, err
		}
		return users.Has(ctx, "ada", "linus")
	}
	s := start(t)
	s.expect("PUT /v1/filters/users/keys?rate=1e-9", "ada\n", 200)
	if maybe := must(ask(t.Context(), s.http, "")); !slices.Equal(maybe, []bool{true, false}) {
		t.Errorf("it answers %v", maybe)
	}
}

func TestHTTPFilterSplitsABatchAndChangesNothingForABadKey(t *testing.T) {
	t.Parallel()
	f, many := start(t).open("ids", `"scheme": "id", "rate": 1e-9, "capacity": 200000, "counting": true`), keys("1", 120_000)
	if _, err := f.Add(t.Context(), append(many, "no id")...); !errors.Is(err, bloomgate.ErrInvalidKey) || settest.Has(t, f, many[0])[0] {
		t.Fatalf("a bad key in the last request gives %v, or the first was added", err)
	}
	if n := settest.Count(settest.Add(t, f, many...)); n != len(many) {
		t.Errorf("%d of %d keys are new", n, len(many))
	}
	if removed := must(f.Remove(t.Context(), "010", "7")); !slices.Equal(removed, []bool{true, false}) {
		t.Errorf("Remove gives %v", removed)
	}
	if traits := f.Traits(); traits.Scheme != "id/1" || !traits.Counting || traits.Local {
		t.Errorf("its traits are %+v", traits)
	}
}

func TestHTTPFilterRebuilds(t *testing.T) {
	inBothStores(t, func(t *testing.T, s *running) {
		f := s.open("f", `"capacity": 100, "rate": 1e-9, "seed": 7, "window": "36h"`)
		settest.Add(t, f, "old")
		rebuild := func(ends error) error {
			return f.Rebuild(t.Context(), bloomgate.Rebuild{Capacity: 500, Settle: -1, Keys: func(_ context.Context, add func(...string) error) error {
				// A guard lets a write through if its filter is missing, so none may seem so now.
				if _, err := f.Add(t.Context(), "meanwhile"); errors.Is(err, httpfilter.ErrNotFound) {
					t.Errorf("an add during a rebuild gives %v", err)
				}
				return cmp.Or(add("new", "\xff\n"), ends)
			}})
		}
		// These also end a request's body. A blocklist that has outgrown its filter tries again at once.
		for _, broken := range slices.Repeat([]error{io.EOF, io.ErrClosedPipe}, 10) {
			if err := rebuild(broken); !errors.Is(err, broken) {
				t.Fatalf("a source that fails with %v gives %v", broken, err)
			}
		}
		settest.Members(t, f, "old")
		must(0, rebuild(nil))
		if got := settest.Has(t, f, "old", "meanwhile", "new", "\xff\n"); !slices.Equal(got, []bool{false, true, true, true}) {
			t.Errorf("after a rebuild it has %v", got)
		}

		s.expect("DELETE /v1/filters/f", "", 204)
		if _, err := f.Has(t.Context(), "new"); !errors.Is(err, bloomgate.ErrNotReady) || !errors.Is(err, httpfilter.ErrNotFound) {
			t.Errorf("a dropped filter gives %v", err)
		}
		must(0, rebuild(nil))
		s.expect("GET /v1/filters/f/status", "", 200, `"capacity":500,"rate":1e-9,"grow":false,"window_seconds":129600`, `"seed":"7"`)
	})
}

func TestHTTPFilterDoesNotRemakeIntegersAsText(t *testing.T) {
	t.Parallel()
	s, file := start(t), new(strings.Builder)
	must(must(bloomgate.New[int64](bloomgate.Config{Capacity: 100, Rate: 1e-6})).WriteTo(file))
	s.expect("PUT /v1/filters/n/file", file.String(), 200)
	f := must(httpfilter.Open(t.Context(), s.http+"/n", httpfilter.Options{}))
	rebuild := bloomgate.Rebuild{Settle: -1, Keys: func(_ context.Context, add func(...string) error) error { return add("007") }}
	must(0, f.Rebuild(t.Context(), rebuild))
	settest.Members(t, f, "7")
	s.expect("DELETE /v1/filters/n", "", 204)
	if err := f.Rebuild(t.Context(), rebuild); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a rebuild of a dropped one gives %v", err)
	}
}

func TestHTTPFilterRebuildsThroughAProxyOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := start(t)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.http)))
	for name, buffers := range map[string]bool{"streaming": false, "buffering": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if buffers { // as nginx does, which says 100 Continue itself
					body, _ := io.ReadAll(r.Body)
					r.Body = io.NopCloser(bytes.NewReader(body))
					r.Header.Del("Expect")
				}
				proxy.ServeHTTP(w, r)
			}))
			defer front.Close()
			direct := s.open(name, `"capacity": 100, "rate": 1e-9`)
			f := must(httpfilter.Open(t.Context(), front.URL+"/"+name, httpfilter.Options{Timeout: 5 * time.Second}))
			err := f.Rebuild(t.Context(), bloomgate.Rebuild{Settle: -1, Keys: func(ctx context.Context, add func(...string) error) error {
				_, err := direct.Add(ctx, "meanwhile")
				return cmp.Or(err, add("scanned"))
			}})
			if err == nil {
				settest.Members(t, direct, "scanned", "meanwhile")
			} else if !buffers || !strings.Contains(err.Error(), "proxy") {
				t.Error(err)
			}
		})
	}
}

func TestHTTPFilterOutwaitsTheServersPace(t *testing.T) {
	t.Parallel()
	f := start(t, func(o *Options) { o.SlowTimeout = 4 * time.Second }).open("f", `"capacity": 100`)
	must(0, f.Rebuild(t.Context(), bloomgate.Rebuild{Settle: 5 * time.Second, Keys: func(_ context.Context, add func(...string) error) error { return add("a") }}))
	settest.Members(t, f, "a")
}

func TestHTTPFilterWithTokensTLSAndDeadlines(t *testing.T) {
	t.Parallel()
	s := start(t, func(o *Options) { o.Token, o.ReadToken = "full", "read" }).as("full")
	settest.Add(t, s.open("f", `"capacity": 100`), "a")
	var stalled atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.http)))
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stalled.Load() {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer secure.Close()

	for name, c := range map[string]struct {
		url  string
		opts httpfilter.Options
		says string
	}{
		"an unknown authority": {secure.URL + "/f", httpfilter.Options{Token: "read"}, "certificate"},
		"no token":             {s.http + "/f", httpfilter.Options{}, "token"},
		"no filter":            {s.http + "/g", httpfilter.Options{Token: "read"}, "no such filter"},
		"no name":              {s.http, httpfilter.Options{}, "names no filter"},
		"a password":           {"http://u:s3cr3t@" + hostOf(s.http) + "/f", httpfilter.Options{}, "no user or password"},
	} {
		if _, err := httpfilter.Open(t.Context(), c.url, c.opts); err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s gives %v", name, err)
		}
	}
	f := must(httpfilter.Open(t.Context(), secure.URL+"/f", httpfilter.Options{Token: "read", Client: secure.Client(), Timeout: 3 * time.Second}))
	settest.Members(t, f, "a")
	if _, err := f.Add(t.Context(), "b"); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("the read-only token adds, with %v", err)
	}
	stalled.Store(true)
	soon, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	for _, ctx := range []context.Context{soon, t.Context()} {
		if maybe, err := f.Has(ctx, "a"); maybe != nil || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a stalled server gives %v and %v", maybe, err)
		}
	}
}
