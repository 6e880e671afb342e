package redistrip

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A primary that Sentinel has replaced goes on answering, under its old replication ID, a client
// that has missed the announcement. It does show that the promoted replica has left it. So a
// primary that lacks a replica is believed only while Sentinel says that it is still the primary.

const (
	// sentinelInterval is how long Sentinel's word holds.
	sentinelInterval = time.Second
	// maxLag is the most seconds since a replica that is in touch reported, which it does every second.
	maxLag = 2
)

// sentinel checks a failover client's primary. It is safe for concurrent use.
type sentinel struct {
	client redis.UniversalClient
	opts   *redis.Options

	mutex     sync.Mutex
	history   string    // of the primary that last answered
	replicas  int       // the most that it has had in touch, and at least one
	confirmed time.Time // when Sentinel was last asked about it
}

// sentinelOf gives nil unless the client is one of redis.NewFailoverClient, which has this for an address.
func sentinelOf(client redis.UniversalClient, opts *redis.Options) *sentinel {
	if opts.Addr != "FailoverClient" {
		return nil
	}
	return &sentinel{client: client, opts: opts}
}

// check gives an error if a node that has answered may no longer be the primary.
func (s *sentinel) check(ctx context.Context, node Node) error {
	if !s.doubts(node) {
		return nil
	}
	asked := time.Now()
	// The dialer asks Sentinel for the primary, and closes the client's connections to any other.
	conn, err := s.opts.Dialer(ctx, s.opts.Network, s.opts.Addr)
	if err != nil {
		return fmt.Errorf("the primary lacks a replica, and Sentinel cannot confirm that it was not replaced: %w", err)
	}
	_ = conn.Close()
	primary, err := nodeOf(s.client.Info(ctx, "replication"))
	if err != nil {
		return err
	} else if primary.History != node.History {
		return errors.New("the primary that answered has been replaced; try again")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.history == node.History {
		s.confirmed = asked
	}
	return nil
}

func (s *sentinel) doubts(node Node) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.history != node.History {
		s.history, s.replicas, s.confirmed = node.History, 1, time.Time{}
	}
	s.replicas = max(s.replicas, node.replicas)
	return node.replicas < s.replicas && time.Since(s.confirmed) > sentinelInterval
}

// replicasInTouch reads INFO's lines such as slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0.
func replicasInTouch(info string) (n int) {
	for {
		var found bool
		if _, info, found = strings.Cut(info, ",lag="); !found {
			return n
		}
		seconds := info[:len(info)-len(strings.TrimLeft(info, "0123456789"))]
		if lag, err := strconv.Atoi(seconds); err == nil && lag <= maxLag {
			n++
		}
	}
}
