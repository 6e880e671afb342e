package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// remote is the Store of a bloomgate server, which applies the rules itself.
type remote struct{ client httpwire.Client }

func locateRemote(address string, o Options) (Place, error) {
	server, name, err := httpwire.Parse(address)
	switch {
	case err != nil:
		return Place{}, err
	case o.Server && name != "":
		return Place{}, fmt.Errorf("this takes a server and no filter: write %s", server)
	case !o.Server && name == "":
		return Place{}, fmt.Errorf("%s names no filter: write %[1]s/NAME", server)
	}
	// Describing a filter of gigabytes takes the server a while.
	client := httpwire.Client{Server: server, Token: o.Token, Timeout: 5 * time.Minute, Flags: true, Errors: remoteErrors}
	return Place{remote{client}, name, server + "/" + name}, nil
}

var remoteErrors = map[string]error{
	"not_found":    ErrNotFound,
	"exists":       ErrExists,
	"unauthorized": errors.New("the server wants its token, and BLOOMGATE_TOKEN does not have it"),
}

func (r remote) filter(name string) *remoteFilter {
	r.client.Name = name
	return &remoteFilter{client: r.client}
}

func (r remote) Close() error { return nil }

func (r remote) Open(ctx context.Context, name string) (Filter, error) {
	f := r.filter(name)
	_, err := f.Status(ctx)
	return f, err
}

func (r remote) Create(ctx context.Context, name string, settings Settings) (Filter, error) {
	fields := httpwire.Parameters(settings.Spec)
	fields["name"] = name
	body, err := json.Marshal(fields)
	if err == nil {
		err = r.client.Call(ctx, httpwire.Request{Method: http.MethodPost, Type: "application/json", Body: bytes.NewReader(body)}, nil)
	}
	if err != nil {
		return nil, err
	}
	return r.Open(ctx, name)
}

func (r remote) Drop(ctx context.Context, name string) error {
	return r.filter(name).client.Call(ctx, httpwire.Request{Method: http.MethodDelete}, nil)
}

func (r remote) Names(ctx context.Context) (names []string, _ error) {
	for after := ""; ; {
		var page struct {
			Filters []struct{ Name string }
			Next    string
		}
		if err := r.client.Call(ctx, httpwire.Request{Method: http.MethodGet, Query: url.Values{"after": {after}}}, &page); err != nil {
			return nil, err
		}
		for _, filter := range page.Filters {
			names = append(names, filter.Name)
		}
		if after = page.Next; after == "" {
			return names, nil
		}
	}
}

func (r remote) Replace(ctx context.Context, name string, next Replacement) (bloomgate.Info, error) {
	f := r.filter(name)
	request := httpwire.Request{Method: http.MethodPut, Route: "/keys", Query: url.Values{
		"max_shrink": {fmt.Sprint(next.MaxShrink)}, "shed": {strconv.FormatBool(next.Shed || next.Scan)},
	}}
	var made httpwire.Info
	if next.Whole != nil {
		// It may be read before the server keeps others' adds, since the server compares the two.
		core, err := next.Whole.Load(ctx, quota.Unlimited().Lease())
		if err != nil {
			return bloomgate.Info{}, err
		}
		request.Route = "/file"
		request.Query.Set("keep_all", strconv.FormatBool(next.KeepAll))
		err = f.client.Stream(ctx, request, &made, func(_ context.Context, w io.Writer) {
			_, _ = core.WriteTo(w) // the server refuses a file that is cut short
		})
		return made.Info(), err
	}
	var kept *stage.Spec
	if _, err := f.Status(ctx); err != nil && !errors.Is(err, ErrNotFound) {
		return bloomgate.Info{}, err
	} else if f.spec.Rate != 0 {
		kept = &f.spec
	}
	spec, err := next.Spec(kept)
	if err != nil {
		return bloomgate.Info{}, err
	}
	speller, err := spec.Speller()
	if err != nil {
		return bloomgate.Info{}, err
	}
	maps.Copy(request.Query, next.Recipe.given)
	err = f.client.StreamKeys(ctx, request, &made, func(ctx context.Context, add func(...string) error) error {
		return next.Keys(ctx, speller, func(b *feed.Batch) error { return add(b.Keys...) })
	}, next.Scan)
	return made.Info(), err
}

// remoteFilter is for one goroutine at a time.
type remoteFilter struct {
	client  httpwire.Client
	spec    stage.Spec // zero if damage has taken it
	speller spell.Speller
	source  *httpwire.Source
}

// SourceOf is where a filter that a server declares gets its keys, as last seen. For any other it is nil.
func SourceOf(f Filter) *httpwire.Source {
	if remote, ok := f.(*remoteFilter); ok {
		return remote.source
	}
	return nil
}

func (f *remoteFilter) Spec() stage.Spec       { return f.spec }
func (f *remoteFilter) Speller() spell.Speller { return f.speller }
func (f *remoteFilter) InfoIsCheap() bool      { return small(f.spec) }

func (f *remoteFilter) Status(ctx context.Context) (Status, error) {
	s, err := f.client.Status(ctx)
	f.source = s.Source
	if told := s.Spec(); err == nil && told.Rate != 0 {
		if f.spec, err = stage.NewSpec(told.Config, told.Kind); err == nil {
			f.speller, err = f.spec.Speller()
		}
	}
	status := Status{Settings: Settings{Spec: f.spec}, Bytes: s.Bytes, Added: s.Added, Rebuilding: s.Rebuilding, Expires: s.Expires}
	if s.Problem != nil {
		status.Problem = s.Problem
	}
	return status, err
}

func (f *remoteFilter) Has(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.client.Has(ctx, b.Keys, b.Use == spell.ToStore)
}

func (f *remoteFilter) Add(ctx context.Context, b *feed.Batch) ([]bool, error) {
	return f.client.Add(ctx, b.Keys)
}

func (f *remoteFilter) Remove(ctx context.Context, b *feed.Batch, skipAbsent bool) ([]bool, error) {
	if skipAbsent {
		return f.client.Remove(ctx, b.Keys)
	}
	// A stream is one request, however many keys it has.
	err := f.client.Send(ctx, httpwire.Keys("/remove-lines", nil, b.Keys), httpwire.Into(nil))
	if err != nil {
		return nil, err
	}
	return slices.Repeat([]bool{true}, len(b.Keys)), nil
}

func (f *remoteFilter) Explain(ctx context.Context, key string) (e Explanation, err error) {
	err = f.client.Call(ctx, httpwire.Keys("/explain", nil, []string{key}), &e)
	return e, err
}

func (f *remoteFilter) Info(ctx context.Context) (bloomgate.Info, error) {
	return f.client.Info(ctx)
}

func (f *remoteFilter) Load(ctx context.Context, _ *quota.Lease) (core *memfilter.Filter, err error) {
	err = f.client.Send(ctx, httpwire.Request{Method: http.MethodGet, Route: "/file"}, func(file io.Reader) (err error) {
		core, err = memfilter.Read(file, nil)
		return err
	})
	return core, err
}

func (f *remoteFilter) Trust(ctx context.Context) error {
	return f.client.Call(ctx, httpwire.Request{Method: http.MethodPost, Route: "/trust"}, nil)
}
