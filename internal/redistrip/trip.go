// Package redistrip sends commands to the Redis primaries that hold their keys, in one pipeline
// a node, and reports which nodes answered.
//
// It routes a cluster's pipelines itself, since go-redis would send INFO and WAIT to any node,
// and both mean something only on the connection that ran the commands.
package redistrip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate/internal/wait"
)

// Trip is a set of commands, each on one key. Those on one key run in order.
type Trip struct {
	// Identify asks each node who it is, after its commands and on the same connection.
	Identify bool
	// Once forbids the client to send the commands again after a lost reply.
	Once bool
	// Replicas, if not zero, is how many replicas must have the writes within ReplicaTimeout.
	Replicas       int
	ReplicaTimeout time.Duration

	first, last []command
}

type command struct {
	key  string
	cmd  redis.Cmder
	addr string // where a redirect pointed, if there was one
	ask  bool
}

// Add adds a command for the node that holds key.
func (t *Trip) Add(key string, cmd redis.Cmder) {
	t.first = append(t.first, command{key: key, cmd: cmd})
}

// Grow makes room for n more commands, and a few besides.
func (t *Trip) Grow(n int) { t.first = slices.Grow(t.first, n+4) }

// Then adds a command that runs after all those of Add. On a cluster that costs a second round trip.
func (t *Trip) Then(key string, cmd redis.Cmder) {
	t.last = append(t.last, command{key: key, cmd: cmd})
}

// Report says how a trip went.
type Report struct {
	Nodes      []Node // those that answered, if the trip asked
	Redirected bool   // a key was not where the client thought
}

// Send runs a trip. It returns the first error of any command, a nil reply aside.
func (r *Router) Send(ctx context.Context, t *Trip) (report Report, err error) {
	if err := ctx.Err(); err != nil {
		return report, err
	}
	if r.cluster == nil {
		redirected, err := t.run(ctx, r.client, append(t.first, t.last...), &report)
		if len(redirected) > 0 {
			err = fmt.Errorf("this Redis is a cluster and needs a cluster client: %w", redirected[0].cmd.Err())
		}
		if err == nil && r.sentinel != nil && len(report.Nodes) > 0 {
			err = r.sentinel.check(ctx, report.Nodes[0])
		}
		return report, err
	}
	for _, commands := range [][]command{t.first, t.last} {
		if err := r.scatter(ctx, t, commands, &report); err != nil {
			r.cluster.ReloadState(ctx) // the node may have been replaced
			return report, err
		}
	}
	return report, nil
}

// Do sends a plain trip of commands for the node that holds key.
func (r *Router) Do(ctx context.Context, key string, cmds ...redis.Cmder) error {
	var trip Trip
	for _, cmd := range cmds {
		trip.Add(key, cmd)
	}
	_, err := r.Send(ctx, &trip)
	return err
}

// settleLimit bounds the wait for a cluster to agree on where a key is.
const settleLimit = 10 * time.Second

// scatter runs commands on a cluster. A redirected command has not run, so it is sent again.
func (r *Router) scatter(ctx context.Context, t *Trip, commands []command, report *Report) error {
	for start, round := time.Now(), 0; len(commands) > 0; round++ {
		if round > 1 {
			if time.Since(start) > settleLimit {
				return fmt.Errorf("the cluster keeps redirecting: %w", commands[0].cmd.Err())
			}
			if err := Pause(ctx, round); err != nil {
				return err
			}
		}
		byNode, err := r.route(ctx, commands, round > 0)
		if err != nil {
			return err
		}
		commands = nil
		var (
			group errgroup.Group
			mutex sync.Mutex
		)
		for node, own := range byNode {
			group.Go(func() error {
				var part Report
				redirected, err := t.run(ctx, node, own, &part)
				mutex.Lock()
				defer mutex.Unlock()
				commands, report.Nodes = append(commands, redirected...), append(report.Nodes, part.Nodes...)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		report.Redirected = report.Redirected || len(commands) > 0
	}
	return nil
}

func (r *Router) route(ctx context.Context, commands []command, redirected bool) (map[*redis.Client][]command, error) {
	byAddr := map[string]*redis.Client{}
	if redirected {
		primaries, err := collect(ctx, r, func(node redis.Cmdable) ([]*redis.Client, error) {
			return []*redis.Client{node.(*redis.Client)}, nil
		})
		if err != nil {
			return nil, err
		}
		for _, node := range primaries {
			byAddr[node.Options().Addr] = node
		}
	}
	byNode := map[*redis.Client][]command{}
	for _, c := range commands {
		node := byAddr[c.addr]
		if node == nil { // a new node is not listed until it owns a slot, which it soon will
			var err error
			if node, err = r.cluster.MasterForKey(ctx, c.key); err != nil {
				return nil, err
			}
		}
		byNode[node] = append(byNode[node], c)
	}
	return byNode, nil
}

// once keeps go-redis from sending again the whole pipeline that it is in.
type once struct{ redis.Cmder }

func (once) NoRetry() bool { return true }

// run sends one node its pipeline, and returns the commands that the node sent elsewhere.
func (t *Trip) run(ctx context.Context, node redis.Cmdable, commands []command, report *Report) (redirected []command, err error) {
	cmds := make([]redis.Cmder, 0, len(commands)+2)
	for _, c := range commands {
		if c.ask {
			cmds = append(cmds, redis.NewStatusCmd(ctx, "asking"))
		}
		cmds = append(cmds, c.cmd)
	}
	if len(cmds) == 0 {
		return nil, nil
	}
	if t.Once {
		cmds[0] = once{cmds[0]}
	}
	var (
		wait *redis.IntCmd
		info *redis.StringCmd
	)
	if t.Replicas > 0 {
		wait = redis.NewIntCmd(ctx, "wait", t.Replicas, max(t.ReplicaTimeout.Milliseconds(), 1))
		cmds = append(cmds, wait)
	}
	if t.Identify {
		info = redis.NewStringCmd(ctx, "info", "replication")
		cmds = append(cmds, info)
	}
	pipe := node.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...) // it only queues them
	if _, err := pipe.Exec(ctx); err != nil && !isReply(err) {
		return nil, err
	}
	for _, c := range commands {
		err := c.cmd.Err()
		if err == nil || errors.Is(err, redis.Nil) {
			continue
		}
		if c.addr, c.ask = redis.IsAskError(err); !c.ask {
			c.addr, _ = redis.IsMovedError(err)
		}
		if c.addr == "" {
			return nil, err
		}
		redirected = append(redirected, c)
	}
	if len(redirected) == len(commands) {
		return redirected, nil
	}
	if wait != nil {
		if have, err := wait.Result(); err != nil {
			return nil, fmt.Errorf("waiting for replicas: %w", err)
		} else if have < int64(t.Replicas) {
			return nil, fmt.Errorf("%d of %d replicas had the write after %v; the primary has it", have, t.Replicas, t.ReplicaTimeout)
		}
	}
	if info != nil {
		answered, err := nodeOf(info)
		if err != nil {
			return nil, err
		}
		report.Nodes = append(report.Nodes, answered)
	}
	return redirected, nil
}

// isReply tells an error that Redis sent from a failure to reach it.
func isReply(err error) bool {
	var reply redis.Error
	return errors.As(err, &reply)
}

// Pause waits before the nth try of something: a millisecond at first, and at most 50.
func Pause(ctx context.Context, n int) error {
	return wait.For(ctx, time.Duration(min(1+n*n/4, 50))*time.Millisecond)
}
