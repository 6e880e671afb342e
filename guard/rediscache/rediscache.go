// Package rediscache is a cache in Redis, Valkey or a cluster, for the guards of several processes.
// A write through any of them is seen by all, even if the writer dies halfway.
//
// It needs Redis's replication ID. On a server that gives none it caches nothing, and the guard logs why.
package rediscache

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/internal/cache"
)

// Options adjust a cache. The zero value stores values as JSON. A value that JSON would change, such
// as one with an unexported field set, is then not cached, and the guard logs which field it is.
type Options struct {
	Marshal   func(value any) ([]byte, error)
	Unmarshal func(data []byte, pointer any) error
}

// New makes a cache for [guard.Options.Cache]. It makes no round trip, and is safe for concurrent
// use. Guards share entries by using the same name, so give each table a name of its own.
func New[V any](client redis.UniversalClient, name string, opts Options) guard.Cache[V] {
	if opts.Marshal == nil {
		opts.Marshal = exactJSON[V]
	}
	if opts.Unmarshal == nil {
		opts.Unmarshal = json.Unmarshal
	}
	// Escaped, the name "a:b" with the key "c" is not the name "a" with the key "b:c", and braces
	// do not put the whole cache on one node of a cluster.
	return cache.Seal[V](&store[V]{client: client, prefix: "bloomgate-cache:1:" + url.QueryEscape(name) + ":", opts: opts})
}

type store[V any] struct {
	client redis.UniversalClient
	prefix string
	opts   Options
}

func (s *store[V]) Get(ctx context.Context, entries []*cache.Entry[V], lease time.Duration) error {
	calls, nonce := make([]call, len(entries)), rand.Text()
	for i, e := range entries {
		calls[i] = call{s.prefix + e.Slot, []any{e.Asked, nonce, milliseconds(lease)}}
	}
	replies, err := run(ctx, s.client, getScript, calls)
	if redis.HasErrorPrefix(err, "NOIDENTITY") {
		return fmt.Errorf("rediscache: nothing is cached, since INFO gives a script no replication ID, as on some hosted servers and proxies, "+
			"and a failover could bring back old values unnoticed; allow INFO, or use a Redis that gives the ID: %w", err)
	} else if err != nil {
		return err
	}
	for i, e := range entries {
		switch reply, _ := replies[i].StringSlice(); {
		case len(reply) != 2: // held
		case reply[0] == "ticket":
			e.Ticket = reply[1]
		case reply[0] == "absent":
			e.Hit = true
		default:
			// A value that another release of the program wrote in another shape is a miss.
			var value V
			if s.opts.Unmarshal([]byte(reply[1]), &value) == nil {
				e.Hit, e.Found, e.Value = true, true, value
			}
		}
	}
	return nil
}

func (s *store[V]) Put(ctx context.Context, entries []*cache.Entry[V]) error {
	var calls []call
	var leftOut error
	for _, e := range entries {
		args := []any{e.Ticket, e.Asked, milliseconds(e.TTL)}
		if e.Found {
			data, err := s.opts.Marshal(e.Value)
			if err != nil {
				leftOut = fmt.Errorf("%w: %w; change the type, or give rediscache.Options another encoding", cache.ErrEncoding, err)
				continue
			}
			args = append(args, data)
		}
		calls = append(calls, call{s.prefix + e.Slot, args})
	}
	_, err := run(ctx, s.client, putScript, calls)
	return cmp.Or(err, leftOut)
}

func (s *store[V]) Hold(ctx context.Context, slots []string, writer string, ttl time.Duration) error {
	calls := make([]call, len(slots))
	for i, slot := range slots {
		calls[i] = call{s.prefix + slot, []any{writer, milliseconds(ttl)}}
	}
	_, err := run(ctx, s.client, holdScript, calls)
	return err
}

// milliseconds rounds up, so that a hold is never shorter than asked.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
