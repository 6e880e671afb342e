package redisfilter_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// meddler is a hook that can act on the first pipeline that has some text in it.
type meddler struct {
	text string
	used atomic.Bool
	act  func(send func() error, cmds []redis.Cmder) error
}

func (*meddler) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*meddler) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (m *meddler) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if strings.Contains(fmt.Sprint(cmds[0].Args()[:2]), m.text) && !m.used.Swap(true) {
			return m.act(func() error { return next(ctx, cmds) }, cmds)
		}
		return next(ctx, cmds)
	}
}

func TestAnAddThatMeetsASwitchDoesNotTakeItsOwnKeysForSeen(t *testing.T) {
	server, client := start(t)
	rebuilder := create(t, client, "f", bloomgate.Config{Capacity: 30_000, Rate: 1e-9}, empty)
	begun, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- rebuilder.Rebuild(t.Context(), bloomgate.Rebuild{Keys: func(context.Context, func(...string) error) error {
			close(begun)
			<-release
			return nil
		}})
	}()
	<-begun
	journalling := &meddler{text: "'tail', 1", act: func(send func() error, cmds []redis.Cmder) error {
		if !cmds[0].NoRetry() {
			t.Error("the client may send a journal entry twice")
		}
		err := send()
		close(release)
		return errors.Join(err, <-ended)
	}}
	writer := closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute}))
	writer.AddHook(journalling)
	added, err := open(t, writer, "f", redisfilter.Options{}).Add(t.Context(), keys("k", 20_000)...) // more than one trip holds
	must(t, err)
	if i := slices.Index(added, false); i >= 0 || !journalling.used.Load() {
		t.Errorf("key %d was taken for seen, or the switch was never met", i)
	}
}

func TestMergedCallsKeepADeadline(t *testing.T) {
	_, client := start(t)
	f := create(t, client, "f", strict, empty)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var callers sync.WaitGroup
	client.AddHook(deadlineCheck{&meddler{}, t})
	for range 16 {
		callers.Go(func() {
			for range 50 {
				if _, err := f.Has(ctx, "a"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

type deadlineCheck struct {
	*meddler
	t *testing.T
}

func (d deadlineCheck) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if _, ok := ctx.Deadline(); !ok {
			d.t.Error("a dead connection would hold this trip, and all after it, for ever")
		}
		return next(ctx, cmds)
	}
}

func TestRepairInALargeDatabaseLeavesNoOldShard(t *testing.T) {
	server, client := start(t)
	server.Do("DEBUG", "POPULATE", 100_001)
	f := create(t, client, "f", strict, empty)
	server.Do("DEL", "bloomgate:f:header")
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Settle: -1}))
	if left := redisKeys(shards, server); len(left) != 1 {
		t.Errorf("after the repair the shards are %q", left)
	}
	server.Do("DEL", "bloomgate:f:header")
	create(t, client, "f", strict, empty)
	must(t, redisfilter.Drop(t.Context(), client, "f"))
	if left := redisKeys("bloomgate:*", server); len(left) != 0 {
		t.Errorf("dropping left %q", left)
	}
}
