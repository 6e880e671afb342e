// Package httpfilter uses a filter on a bloomgate server as a [bloomgate.Set]. The server spells
// and hashes the keys, so programs in any language share the filter.
package httpfilter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/wait"
)

// ErrNotFound means that the server has no filter of that name. It is also [bloomgate.ErrNotReady].
var ErrNotFound = httpwire.ErrNotFound

// Options are one process's choices. The zero value suits a server on this machine.
type Options struct {
	// Token is the server's, or its read-only one.
	Token string
	// Client makes the requests. Give one for a private certificate authority, or for tracing.
	Client *http.Client
	// Timeout bounds each request, or a rebuild's wait to begin, unless its context ends sooner. The default is 30 seconds.
	Timeout time.Duration
}

// Filter is a handle on a filter on a server: a [bloomgate.Set], [bloomgate.Remover] and
// [bloomgate.Rebuilder]. It is safe for concurrent use, and needs no closing. A call takes one
// request for every 100,000 keys or 4 MiB. No request is sent twice.
type Filter struct {
	client httpwire.Client
	spec   atomic.Pointer[stage.Spec]
}

// Open opens the filter at http://HOST:PORT/NAME or https://…, whether or not it is ready.
func Open(ctx context.Context, url string, opts Options) (*Filter, error) {
	server, name, err := httpwire.Parse(url)
	if err != nil {
		return nil, err
	} else if name == "" {
		return nil, errors.New(server + " names no filter: write http://HOST:PORT/NAME")
	}
	f := &Filter{client: httpwire.Client{Server: server, Name: name, Token: opts.Token, HTTP: opts.Client, Timeout: cmp.Or(opts.Timeout, 30*time.Second)}}
	status, err := f.client.Status(ctx)
	if err != nil {
		return nil, err
	} else if status.Rate == 0 { // damage has taken its settings
		return nil, fmt.Errorf("%s: %w: it is damaged; build it again", url, bloomgate.ErrNotReady)
	}
	f.spec.Store(new(status.Spec()))
	return f, nil
}

// Traits implements [bloomgate.Describer], with the settings as of Open or this handle's last rebuild,
// and the scheme as of its last Info.
func (f *Filter) Traits() bloomgate.Traits {
	spec := f.spec.Load()
	return bloomgate.Traits{Config: bloomgate.Config(spec.Config), Counting: spec.Counting, IntegerKeys: spec.IntegerKeys}
}

// Add implements [bloomgate.Set]. After an error the keys may or may not have been added.
func (f *Filter) Add(ctx context.Context, keys ...string) (added []bool, err error) {
	return f.client.Add(ctx, keys)
}

// Has implements [bloomgate.Set].
func (f *Filter) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	return f.client.Has(ctx, keys, false)
}

// Remove implements [bloomgate.Remover]. Do not call it again after an error: a key that is
// removed twice can take others with it.
func (f *Filter) Remove(ctx context.Context, keys ...string) (removed []bool, err error) {
	return f.client.Remove(ctx, keys)
}

// Info implements [bloomgate.Set]. The server reads all of the filter's bits.
func (f *Filter) Info(ctx context.Context) (bloomgate.Info, error) {
	before := f.spec.Load()
	info, err := f.client.Info(ctx)
	if err == nil && info.Scheme != before.Scheme {
		spec := *before
		spec.Scheme = info.Scheme
		f.spec.CompareAndSwap(before, &spec)
	}
	return info, err
}

// Rebuild implements [bloomgate.Rebuilder]. It streams the keys to the server, and also makes
// the filter again if it is gone, unless its keys are integers. It calls r.Keys once the server
// says that it keeps what others add, so a proxy must pass that 100 Continue on.
func (f *Filter) Rebuild(ctx context.Context, r bloomgate.Rebuild) error {
	if r.Keys == nil {
		return errors.New("a rebuild needs Keys")
	}
	spec := *f.spec.Load()
	if status, err := f.client.Status(ctx); err == nil && status.Rate != 0 {
		spec = status.Spec() // somebody else may have rebuilt it
	} else if err != nil && !errors.Is(err, bloomgate.ErrNotReady) {
		return err
	} else if spec.IntegerKeys { // a list would make one of text, in which 007 is not 7
		return fmt.Errorf("%w: the filter is gone, and only a file can bring one with integer keys; copy one to the server", errors.ErrUnsupported)
	}
	spec.Capacity, spec.Rate = cmp.Or(r.Capacity, spec.Capacity), cmp.Or(r.Rate, spec.Rate)
	speller, err := spec.Speller() // a Source reads its keys by the scheme
	if err != nil {
		return err
	}
	query := url.Values{"shed": {"true"}, "max_shrink": {"1"}}
	for name, value := range httpwire.Parameters(spec) {
		query.Set(name, value)
	}
	request := httpwire.Request{Method: http.MethodPut, Route: "/keys", Query: query}
	err = f.client.StreamKeys(ctx, request, nil, func(ctx context.Context, add func(...string) error) error {
		if err := f.settle(ctx, r.Settle); err != nil {
			return err
		}
		return r.Keys(spell.WithSpeller(ctx, speller), add)
	}, true)
	if err == nil {
		f.spec.Store(&spec)
	}
	return err
}

// settle waits for the writers whose adds came before the rebuild.
func (f *Filter) settle(ctx context.Context, settle time.Duration) error {
	if settle == 0 {
		if status, err := f.client.Status(ctx); err != nil || status.Added || status.Problem != nil {
			settle = wait.Settle
		}
	}
	return wait.For(ctx, settle)
}
