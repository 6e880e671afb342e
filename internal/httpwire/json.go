// Package httpwire is what a bloomgate server and its Go clients say to each other over HTTP.
// The server's openapi.yaml describes it. A JSON field keeps its name and meaning once it is released.
package httpwire

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// Settings is what a filter was made with, its seed aside.
type Settings struct {
	Capacity      uint64  `json:"capacity"`
	Rate          float64 `json:"rate"`
	Grow          bool    `json:"grow"`
	WindowSeconds float64 `json:"window_seconds"`
	Scheme        string  `json:"scheme"`
	Counting      bool    `json:"counting"`
	IntegerKeys   bool    `json:"integer_keys"`
}

// Info is a bloomgate.Info. The command line prints it too.
type Info struct {
	Settings
	Stages   int     `json:"stages"`
	Bytes    uint64  `json:"bytes"`
	Hashes   int     `json:"hashes"`
	Fill     float64 `json:"fill"`
	Count    uint64  `json:"count"`
	RateNow  float64 `json:"rate_now"`
	Overfull bool    `json:"overfull"`
}

// InfoOf converts an Info.
func InfoOf(i bloomgate.Info) Info {
	settings := Settings{i.Capacity, i.Rate, i.Grow, i.Window.Seconds(), cmp.Or(i.Scheme, "raw"), i.Counting, i.IntegerKeys}
	return Info{settings, i.Stages, i.Bytes, i.Hashes, i.Fill, i.Count, i.RateNow, i.Overfull}
}

// Info converts it back.
func (i Info) Info() bloomgate.Info {
	s := Status{Settings: i.Settings}.Spec()
	return bloomgate.Info{
		Capacity: s.Capacity, Rate: s.Rate, Grow: s.Grow, Window: s.Window, Scheme: s.Scheme, Counting: s.Counting, IntegerKeys: s.IntegerKeys,
		Stages: i.Stages, Bytes: i.Bytes, Hashes: i.Hashes, Fill: i.Fill, Count: i.Count, RateNow: i.RateNow, Overfull: i.Overfull,
	}
}

// Status is what is known of a filter without reading its bits.
type Status struct {
	Settings
	Seed       uint64    `json:"seed,string"`
	Bytes      uint64    `json:"bytes"`
	Added      bool      `json:"added"`
	Rebuilding bool      `json:"rebuilding"`
	Expires    time.Time `json:"expires,omitzero"`
	Problem    *Problem  `json:"problem,omitempty"`
	Source     *Source   `json:"source,omitempty"`
}

// Source is where a declared filter's keys come from, and how that goes. It has no secrets.
type Source struct {
	Kind         string   `json:"kind"`
	From         []string `json:"from"`
	Table        string   `json:"table,omitempty"`
	Column       string   `json:"column,omitempty"`
	Query        string   `json:"query,omitempty"`
	EverySeconds float64  `json:"every_seconds,omitempty"`

	Ready     bool   `json:"ready"`
	State     string `json:"state"`
	Problem   string `json:"problem,omitempty"` // why it is not ready
	Failing   bool   `json:"failing"`
	LastError string `json:"last_error,omitempty"`

	Scans       uint64    `json:"scans"`
	Failures    uint64    `json:"failures,omitempty"`
	InvalidKeys uint64    `json:"invalid_keys"`
	ReadAt      time.Time `json:"read_at,omitzero"`
	Keys        *uint64   `json:"keys,omitempty"`
	*Following
}

// Following is the part of a Source that only a followed table has.
type Following struct {
	LagSeconds float64 `json:"lag_seconds"`
	Barriers   uint64  `json:"barriers"`
	Changes    uint64  `json:"changes"`
}

// StatusOf is the part of a Status that a Spec gives.
func StatusOf(s stage.Spec) Status {
	return Status{Settings: Settings{s.Capacity, s.Rate, s.Grow, s.Window.Seconds(), cmp.Or(s.Scheme, "raw"), s.Counting, s.IntegerKeys}, Seed: s.Seed}
}

// Spec has only the Config and the Kind: the server does the hashing.
func (s Status) Spec() stage.Spec {
	cfg := stage.Config{Capacity: s.Capacity, Rate: s.Rate, Grow: s.Grow, Window: time.Duration(math.Round(s.WindowSeconds * 1e9)), Seed: s.Seed}
	if s.Scheme != "raw" {
		cfg.Scheme = s.Scheme
	}
	return stage.Spec{Config: cfg, Kind: stage.Kind{Counting: s.Counting, IntegerKeys: s.IntegerKeys}}
}

// Parameters asks for a filter of a Spec.
func Parameters(s stage.Spec) map[string]string {
	return map[string]string{
		"capacity": strconv.FormatUint(s.Capacity, 10), "rate": fmt.Sprint(s.Rate), "grow": strconv.FormatBool(s.Grow), "window": s.Window.String(),
		"seed": strconv.FormatUint(s.Seed, 10), "scheme": cmp.Or(s.Scheme, "raw"), "counting": strconv.FormatBool(s.Counting),
	}
}

// Problem is the body of every error. A code keeps its meaning; the words may change.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"error"`
	// The rest lets a client say it in its own words.
	Parameter string   `json:"parameter,omitempty"` // that is wrong or missing, or would mend it
	Line      int64    `json:"line,omitempty"`
	Columns   []string `json:"columns,omitempty"` // to choose from
	Headed    bool     `json:"headed,omitempty"`  // they seem to be headings, and not the first row of keys
}

// ErrNotFound is the meaning of the code not_found.
var ErrNotFound = fmt.Errorf("%w: it does not exist", errs.Unfilled)

var meanings = map[string]error{
	"not_found": ErrNotFound, "not_ready": errs.NotReady, "invalid_key": errs.InvalidKey, "busy": errs.Rebuilding, "unsupported": errors.ErrUnsupported,
}

func (p *Problem) Error() string { return p.Message }
func (p *Problem) Unwrap() error { return meanings[p.Code] }
