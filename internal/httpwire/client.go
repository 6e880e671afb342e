package httpwire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomgate/bloomgate"
)

// AdviceHeader, set to "flags", makes the server's errors name the command line's flags.
const AdviceHeader = "Bloomgate-Advice"

// Is reports whether s is meant as a server's address, and not as a path.
func Is(s string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(s), "://")
	return ok && (scheme == "http" || scheme == "https")
}

// Parse reads http://HOST:PORT/NAME, where the name may be missing. No error shows a password.
func Parse(address string) (server, name string, err error) {
	u, err := url.Parse(address)
	switch {
	case !Is(address) || err != nil || u.Host == "" || strings.ContainsAny(address, "?#"):
		return "", "", errors.New("cannot read the server's address: write http://HOST:PORT/NAME, with any ? # or % in the name percent-encoded")
	case u.User != nil:
		return "", "", errors.New("the server's address takes no user or password: give the token apart, on the command line in BLOOMGATE_TOKEN")
	case strings.HasPrefix(u.EscapedPath(), "/v1/filters"):
		return "", "", errors.New("the server's address is http://HOST:PORT/NAME, without /v1/filters")
	}
	name, err = url.PathUnescape(strings.Trim(u.EscapedPath(), "/"))
	return u.Scheme + "://" + u.Host, name, err
}

// Client calls one filter of a server, or with no Name the server's list. It is safe for concurrent use.
type Client struct {
	Server, Name, Token string
	HTTP                *http.Client // nil is a shared one
	// Timeout bounds a call, unless it carries a stream.
	Timeout time.Duration
	// Flags asks for advice in the command line's words.
	Flags bool
	// Errors gives the caller's own error for some of a Problem's codes.
	Errors map[string]error
}

var shared = &http.Client{
	Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext, TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, ExpectContinueTimeout: 10 * time.Second,
	},
}

// A Request is what to ask of a filter.
type Request struct {
	Method, Route string // the route is what follows the name
	Query         url.Values
	Type          string
	Body          io.Reader
}

// Send gives a successful reply's body to read. The error of any other is one of Errors, or wraps a *Problem.
func (c Client) Send(ctx context.Context, r Request, read func(io.Reader) error) error {
	err := c.send(ctx, r, read)
	if problem, ok := errors.AsType[*Problem](err); ok && c.Errors[problem.Code] != nil {
		return c.Errors[problem.Code]
	} else if err != nil {
		return fmt.Errorf("%s/%s: %w", c.Server, c.Name, err)
	}
	return nil
}

func (c Client) send(ctx context.Context, r Request, read func(io.Reader) error) error {
	address := strings.TrimSuffix(c.Server+"/v1/filters/"+url.PathEscape(c.Name), "/") + r.Route + "?" + r.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.Method, address, r.Body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", cmp.Or(r.Type, "application/octet-stream"))
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Flags {
		request.Header.Set(AdviceHeader, "flags")
	}
	if _, streamed := r.Body.(*io.PipeReader); streamed { // so that a refusal is heard before the body is sent
		request.Header.Set("Expect", "100-continue")
	}
	client := *cmp.Or(c.HTTP, shared)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // a change would become a GET
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < 300 {
		return read(response.Body)
	}
	var problem Problem
	if err := Into(&problem)(io.LimitReader(response.Body, 1<<20)); err != nil || problem.Code == "" {
		return fmt.Errorf("the reply is %s, and not a bloomgate server's", response.Status)
	}
	return &problem
}

// Into reads a reply as JSON, or with nil passes over it.
func Into(reply any) func(io.Reader) error {
	return func(body io.Reader) error {
		text, err := io.ReadAll(body)
		if err != nil || reply == nil {
			return err
		}
		return json.Unmarshal(text, reply)
	}
}

// Call sends a request within the Timeout, and decodes the reply.
func (c Client) Call(ctx context.Context, r Request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	return c.Send(ctx, r, Into(reply))
}

// Status asks how the filter is.
func (c Client) Status(ctx context.Context) (s Status, err error) {
	err = c.Call(ctx, Request{Method: http.MethodGet, Route: "/status"}, &s)
	return s, err
}

// Info has the server read all of the filter's bits.
func (c Client) Info(ctx context.Context) (bloomgate.Info, error) {
	var info Info
	err := c.Call(ctx, Request{Method: http.MethodGet}, &info)
	return info.Info(), err
}

// batchBytes keeps a request well within the server's limit.
const batchBytes = 4 << 20

// firstBatch is how many of keys go into one request.
func firstBatch(keys []string) (n int) {
	for size := 0; n < min(len(keys), MaxBatch) && size < batchBytes; n++ {
		size += len(keys[n]) + 3
	}
	return n
}

// Has checks keys. With asAdded it reports whether adding each would change nothing.
func (c Client) Has(ctx context.Context, keys []string, asAdded bool) ([]bool, error) {
	return c.ask(ctx, "/check", url.Values{"as_added": {strconv.FormatBool(asAdded)}}, keys)
}

// Add adds keys.
func (c Client) Add(ctx context.Context, keys []string) ([]bool, error) {
	return c.change(ctx, "/add", nil, keys)
}

// Remove removes the keys that test present.
func (c Client) Remove(ctx context.Context, keys []string) ([]bool, error) {
	return c.change(ctx, "/remove", url.Values{"skip_absent": {"true"}}, keys)
}

// change first checks keys that take several requests, so that an invalid one changes nothing.
func (c Client) change(ctx context.Context, route string, query url.Values, keys []string) ([]bool, error) {
	if _, err := c.Has(ctx, keys[firstBatch(keys):], true); err != nil {
		return nil, err
	}
	return c.ask(ctx, route, query, keys)
}

func (c Client) ask(ctx context.Context, route string, query url.Values, keys []string) ([]bool, error) {
	all := make([]bool, 0, len(keys))
	for len(keys) > 0 {
		n := firstBatch(keys)
		var reply struct{ Maybe, Added, Removed []bool }
		if err := c.Call(ctx, Keys(route, query, keys[:n]), &reply); err != nil {
			return nil, err
		}
		answers := slices.Concat(reply.Maybe, reply.Added, reply.Removed)
		if len(answers) != n {
			return nil, fmt.Errorf("%s gave %d answers for %d keys", c.Server, len(answers), n)
		}
		all, keys = append(all, answers...), keys[n:]
	}
	return all, nil
}

// Keys is a request that carries a batch.
func Keys(route string, query url.Values, keys []string) Request {
	return Request{http.MethodPost, route, query, KeysType, bytes.NewReader(appendKeys(nil, keys))}
}
