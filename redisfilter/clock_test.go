package redisfilter_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// setClock moves the time that Redis reports. Its keys still expire by the real one.
type setClock struct{ by atomic.Int64 }

func (c *setClock) move(d time.Duration) { c.by.Add(int64(d)) }

func (c *setClock) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (c *setClock) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (c *setClock) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		for _, cmd := range cmds {
			if now, ok := cmd.(*redis.TimeCmd); ok {
				now.SetVal(now.Val().Add(time.Duration(c.by.Load())))
			}
		}
		return err
	}
}

func TestAWindowOutlastsAWrongClock(t *testing.T) {
	const window, years = 24 * time.Hour, 10 * 365 * 24 * time.Hour
	server, _ := start(t)
	for name, c := range map[string]struct {
		jump   time.Duration
		during []string // added while the clock is wrong
		kept   []string
	}{
		"written while ahead":  {years, []string{"during"}, []string{"during"}},
		"read while ahead":     {years, nil, []string{"before"}},
		"written while behind": {-years, []string{"during"}, []string{"before", "during"}},
	} {
		for kind, grow := range map[string]bool{"fixed": false, "growing": true} {
			t.Run(name+", "+kind, func(t *testing.T) {
				clock, client, filter := new(setClock), connect(t, server), newName()
				client.AddHook(clock)
				f := create(t, client, filter, bloomgate.Config{Capacity: 100, Rate: 1e-9, Window: window, Grow: grow}, empty)
				settest.Add(t, f, "before")

				clock.move(c.jump)
				handles := []*redisfilter.Filter{open(t, client, filter, redisfilter.Options{}), f}
				settest.Add(t, handles[0], c.during...)
				settest.Has(t, f, "before")
				clock.move(-c.jump)

				for _, handle := range handles {
					settest.Members(t, handle, c.kept...)
				}
				for _, key := range []string{"a", "b", "c"} {
					settest.Add(t, handles[0], key)
					clock.move(window - time.Minute)
					settest.Members(t, f, key)
					clock.move(window/2 + time.Minute)
					for _, handle := range handles {
						if found := settest.Has(t, handle, key, "before", "during"); settest.Count(found) > 0 {
							t.Errorf("1.5 windows after %s was added: %v", key, found)
						}
					}
				}
			})
		}
	}
}

func TestSlicesThatRedisExpiredEarlyAreAnErrorForAWhile(t *testing.T) {
	const window = 24 * time.Hour
	server, client := start(t)
	clock := new(setClock)
	client.AddHook(clock)
	f := create(t, client, newName(), bloomgate.Config{Capacity: 100, Rate: 1e-9, Window: window}, empty)
	settest.Add(t, f, "before")
	for _, key := range redisKeys(shards, server) {
		server.Do("PEXPIREAT", key, "1")
	}
	notReady(t, f, "", "before")
	clock.move(window * 3 / 2)
	settest.Add(t, f, "after")
	settest.Members(t, f, "after")
}
