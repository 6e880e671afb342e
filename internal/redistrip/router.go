package redistrip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Router sends trips through a user's client. It is safe for concurrent use.
type Router struct {
	client   redis.UniversalClient
	cluster  cluster   // nil for one server, with or without Sentinel
	sentinel *sentinel // nil without Sentinel
}

// cluster is what a Router needs of a *redis.ClusterClient, or of a type that embeds one.
type cluster interface {
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	ForEachMaster(ctx context.Context, fn func(context.Context, *redis.Client) error) error
	ReloadState(ctx context.Context)
}

// server marks a *redis.Client, or a type that embeds one.
type server interface{ Options() *redis.Options }

// NewRouter makes no round trip.
func NewRouter(client redis.UniversalClient) (*Router, error) {
	switch c := client.(type) {
	case nil:
		return nil, errors.New("the Redis client is nil")
	case *redis.Ring:
		return nil, fmt.Errorf("%w: a redis.Ring moves keys between servers without their data; use one server, Sentinel or a cluster",
			errors.ErrUnsupported)
	case cluster:
		return &Router{client: client, cluster: c}, nil
	case server:
		return &Router{client: client, sentinel: sentinelOf(client, c.Options())}, nil
	}
	// Behind a wrapper may be a cluster, whose pipelines send INFO to any one node: a failover of
	// another would go unseen.
	return nil, fmt.Errorf("%w: a %T hides which server answers; pass the *redis.Client or *redis.ClusterClient itself",
		errors.ErrUnsupported, client)
}

// Clustered reports whether keys can be on more than one node.
func (r *Router) Clustered() bool { return r.cluster != nil }

// collect gathers what visit finds on each primary, visiting them all at once. It also brings
// the client's map of slots up to date.
func collect[T any](ctx context.Context, r *Router, visit func(node redis.Cmdable) ([]T, error)) (all []T, err error) {
	if r.cluster == nil {
		return visit(r.client)
	}
	var mutex sync.Mutex
	err = r.cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		found, err := visit(node)
		mutex.Lock()
		defer mutex.Unlock()
		all = append(all, found...)
		return err
	})
	return all, err
}

// Scan lists the keys that match a pattern, some perhaps twice. It leaves out the nodes that
// hold more than most keys in all, unless most is zero.
func (r *Router) Scan(ctx context.Context, pattern string, most int64) ([]string, error) {
	return collect(ctx, r, func(node redis.Cmdable) (keys []string, err error) {
		if most > 0 {
			if size, err := node.DBSize(ctx).Result(); err != nil || size > most {
				return nil, err
			}
		}
		scan := node.Scan(ctx, 0, pattern, 1000).Iterator()
		keys = slices.Collect(scan.Vals(ctx))
		return keys, scan.Err()
	})
}

// Memory is the most that the primaries can hold together, or zero if one does not say.
func (r *Router) Memory(ctx context.Context) (bytes uint64) {
	limits, err := collect(ctx, r, func(node redis.Cmdable) ([]uint64, error) {
		info := node.Info(ctx, "memory").Val()
		limit, err := strconv.ParseUint(field(info, "maxmemory"), 10, 64)
		if limit == 0 {
			limit, err = strconv.ParseUint(field(info, "total_system_memory"), 10, 64)
		}
		return []uint64{limit}, err
	})
	if err != nil {
		return 0
	}
	for _, limit := range limits {
		bytes += limit
	}
	return bytes
}

// Node is a primary, as INFO describes it.
type Node struct {
	// History is its replication ID. Redis draws a new one whenever it may have gone back to
	// older data: at every start and every promotion.
	History string
	// Pristine says that it was never promoted and loaded no keys when it started.
	// Only Census finds this out.
	Pristine bool

	replicas int // that are in touch with it
}

// ErrNoIdentity means that a server does not say who it is.
var ErrNoIdentity = errors.New("INFO gives no replication ID, as on some hosted servers and proxies, so a restart or failover would go unnoticed; " +
	"connect to Redis itself and allow INFO, or accept rollbacks (AllowRollback, or ?rollback=allow in an address)")

// Census asks every primary who it is.
func (r *Router) Census(ctx context.Context) ([]Node, error) {
	return collect(ctx, r, func(server redis.Cmdable) ([]Node, error) {
		pipe := server.Pipeline()
		persistence, replication := pipe.Info(ctx, "persistence"), pipe.Info(ctx, "replication")
		if _, err := pipe.Exec(ctx); err != nil && !isReply(err) {
			return nil, err
		}
		node, err := nodeOf(replication)
		node.Pristine = field(persistence.Val(), "rdb_last_load_keys_loaded") == "0" &&
			strings.Trim(field(replication.Val(), "master_replid2"), "0") == ""
		return []Node{node}, err
	})
}

func nodeOf(info *redis.StringCmd) (Node, error) {
	text, err := info.Result()
	history := field(text, "master_replid")
	switch {
	case isReply(err) && !Unreachable(err) && !redis.IsAuthError(err): // each proxy refuses in its own words
		return Node{}, fmt.Errorf("%w: %w", ErrNoIdentity, err)
	case err != nil:
		return Node{}, err
	case history == "":
		return Node{}, ErrNoIdentity
	case field(text, "role") != "master":
		// A replica shares its primary's ID, however far behind it is.
		return Node{}, errors.New("this server is a replica, which may lack the latest adds; connect to the primary")
	}
	return Node{History: history, replicas: replicasInTouch(text)}, nil
}

func field(info, name string) string {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}
