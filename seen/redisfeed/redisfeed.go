// Package redisfeed keeps the histories of a [seen.Feed] in Redis or Valkey, standalone or a
// cluster, so that many processes share them. Each reader is one string key.
//
// A call reads the history, works on it in this process, and writes it back if nobody else has
// written meanwhile: two round trips, however many candidates there are, and one more for a new reader.
package redisfeed

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/seen"
)

// script is sent whole each time. It is smaller than most histories, and EVALSHA would cost a
// third round trip after every restart or failover.
//
//go:embed update.lua
var script string

type store struct {
	client redis.Cmdable
	prefix string
	lossy  bool
	marker atomic.Pointer[string] // nil until the first call
}

// New returns the store of the feed with this name. Its keys are "bloomgate-feed:NAME:READER",
// with NAME escaped as in a URL query. The client stays the caller's to close.
//
// A reader without a history is [bloomgate.ErrNotReady], and not new, if Redis may have lost it:
// if Redis has evicted keys and still may, or has been emptied since this store first used it.
func New(client redis.UniversalClient, name string) seen.Store {
	return &store{client: client, prefix: prefixOf(name)}
}

// NewLossy is [New] for a feed that would rather repeat articles than fail: a reader whose
// history Redis has lost is new.
func NewLossy(client redis.UniversalClient, name string) seen.Store {
	return &store{client: client, prefix: prefixOf(name), lossy: true}
}

func prefixOf(name string) string { return "bloomgate-feed:" + url.QueryEscape(name) + ":" }

func (s *store) Update(ctx context.Context, reader string, expiry time.Duration, change func([]byte, time.Time) ([]byte, error)) error {
	key := []string{s.prefix + reader}
	millis := (expiry + time.Millisecond - 1).Milliseconds()
	args := []any{millis, s.lossy}
	// Every lost race is another caller's success, so this needs no limit but ctx.
	for {
		reply, err := s.client.Eval(ctx, script, key, args...).StringSlice()
		switch {
		case redis.HasErrorPrefix(err, "NOTAHISTORY"):
			return fmt.Errorf("%w: its Redis key holds something else", bloomgate.ErrCorrupt)
		case redis.HasErrorPrefix(err, "EVICTED"):
			return errEvicted
		case err != nil:
			return err
		case len(reply) == 0:
			return nil
		}
		now, old, err := parseReply(reply)
		if err == nil && !s.lossy && (old.header == nil || s.marker.Load() == nil) {
			err = s.checkMarker(ctx)
		}
		if err != nil {
			return err
		}
		history, err := change(old.history, now)
		if err != nil || history == nil {
			return err
		}
		token := make([]byte, tokenSize)
		_, _ = rand.Read(token) // it cannot fail
		args = []any{millis, s.lossy, old.header, token, old.followedBy(token, history)}
	}
}

func (s *store) Delete(ctx context.Context, reader string) error {
	return s.client.Del(ctx, s.prefix+reader).Err()
}
