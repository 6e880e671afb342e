package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

func init() {
	register("redis", "filters in Redis, beside go-zero and Redisson's Lua pattern", redisSuite)
}

const (
	redisBatch      = 1000
	redisGoroutines = 64
	// redisCapacity is far more than is added, so that a batch's keys lie apart. Ours reads close
	// ones together: about one in seven here, and in a small filter all, at next to no cost.
	redisCapacity = 10_000_000
)

// redisSubject is a filter under test. A peer that has no batch loops over the keys.
type redisSubject interface {
	Add(ctx context.Context, keys ...string) ([]bool, error)
	Has(ctx context.Context, keys ...string) ([]bool, error)
}

func redisSuite(r *run) error {
	client, stop, err := r.startRedis()
	if err != nil {
		return err
	}
	defer stop()
	r.note("Redis %s on loopback. Batches of %d keys, in a filter for %d; half of the keys looked up are members.",
		redisInfo(r.ctx, client, "redis_version"), redisBatch, redisCapacity)
	for _, rate := range []float64{0.01, 0.001} {
		entrant := func(name string, keys int, singles bool, open redisOpener) contender {
			return contender{name: name, round: func() (figures, error) {
				if err := client.FlushAll(r.ctx).Err(); err != nil {
					return nil, err
				}
				subject, err := open(r.ctx, client, rate)
				if err != nil {
					return nil, err
				}
				return redisRound(r.ctx, client, subject, max(r.size(keys), redisBatch), singles)
			}}
		}
		const ours, mirror, redisson, goZero = "bloomgate", "bloomgate, mirrored", "Redisson's Lua pattern", "go-zero"
		all, err := r.measure(
			entrant(ours, 100_000, true, redisOurs(false)),
			entrant(mirror, 100_000, true, redisOurs(true)),
			entrant(redisson, 20_000, false, redisRedisson),
			entrant(goZero, 5_000, true, redisGoZero),
		)
		if err != nil {
			return err
		}
		r.table(fmt.Sprintf("Rate %v%%: Redis CPU a key in batches, and single lookups of members a second from %d goroutines", 100*rate, redisGoroutines),
			all, column{"lookup", "%.2f µs", true}, column{"add", "%.2f µs", true}, column{"single lookups", "%.0f", true})
		r.goals(
			atLeast("batch lookups, times less than Redisson", all.ratio("lookup", redisson, ours), 8),
			atLeast("batch lookups, times less than go-zero", all.ratio("lookup", goZero, ours), 15),
			atLeast("batch adds, times less than Redisson", all.ratio("add", redisson, ours), 3),
			atLeast("batch adds, times less than go-zero", all.ratio("add", goZero, ours), 7),
			atLeast("single lookups, times go-zero", all.ratio("single lookups", ours, goZero), 5),
			atLeast("mirrored lookups, times go-zero", all.ratio("single lookups", mirror, goZero), 100),
		)
	}
	return nil
}

func redisRound(ctx context.Context, client *redis.Client, subject redisSubject, n int, singles bool) (got figures, err error) {
	members, mixed := make([]string, n), make([]string, n)
	for i := range n {
		members[i], mixed[i] = redisKey(i), redisKey(i+i%2*n)
	}
	got = figures{}
	if got["add"], _, err = redisCPU(ctx, client, subject.Add, members); err != nil {
		return nil, err
	}
	var found int
	if got["lookup"], found, err = redisCPU(ctx, client, subject.Has, mixed); err != nil {
		return nil, err
	}
	if found < n/2 || found > n/2+n/100 {
		return nil, fmt.Errorf("%d of %d keys were found, and half were added", found, n)
	}
	if singles {
		got["single lookups"], err = redisSingles(ctx, subject, members)
	}
	return got, err
}

func redisKey(i int) string { return "user:" + strconv.Itoa(10_000_000_000+i) }

// redisCPU gives the microseconds that Redis spends on a key, and how many answers were true.
func redisCPU(ctx context.Context, client *redis.Client, call func(context.Context, ...string) ([]bool, error), keys []string) (micros float64, yes int, err error) {
	used := func() float64 {
		system, _ := strconv.ParseFloat(redisInfo(ctx, client, "used_cpu_sys"), 64)
		user, _ := strconv.ParseFloat(redisInfo(ctx, client, "used_cpu_user"), 64)
		return system + user
	}
	before := used()
	for batch := range slices.Chunk(keys, redisBatch) {
		answers, err := call(ctx, batch...)
		if err != nil {
			return 0, 0, err
		}
		yes += len(slices.DeleteFunc(answers, func(answer bool) bool { return !answer }))
	}
	return (used() - before) * 1e6 / float64(len(keys)), yes, nil
}

// redisSingles gives the rate of single lookups of members.
func redisSingles(ctx context.Context, subject redisSubject, members []string) (float64, error) {
	var (
		group errgroup.Group
		total atomic.Int64
		over  atomic.Bool
	)
	start := time.Now()
	time.AfterFunc(700*time.Millisecond, func() { over.Store(true) })
	for g := range redisGoroutines {
		group.Go(func() error {
			done := 0
			for ; !over.Load(); done++ {
				maybe, err := subject.Has(ctx, members[(g+done*redisGoroutines)%len(members)])
				if err != nil {
					return err
				} else if !maybe[0] {
					return errors.New("a member was reported absent")
				}
			}
			total.Add(int64(done))
			return nil
		})
	}
	err := group.Wait()
	return float64(total.Load()) / time.Since(start).Seconds(), err
}

func redisInfo(ctx context.Context, client *redis.Client, field string) string {
	_, rest, _ := strings.Cut(client.Info(ctx).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// startRedis starts the redis-server on PATH, on a free loopback port.
func (r *run) startRedis(options ...string) (client *redis.Client, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	addr := listener.Addr().(*net.TCPAddr)
	listener.Close()
	server := r.command("redis-server", append([]string{"--bind", "127.0.0.1", "--port", strconv.Itoa(addr.Port), "--save", "", "--dir", r.dir}, options...)...)
	if err := server.Start(); err != nil {
		return nil, nil, err
	}
	client = redis.NewClient(&redis.Options{Addr: addr.String(), DialerRetries: 50})
	stop = func() {
		client.Close()
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	if err := client.Ping(r.ctx).Err(); err != nil {
		stop()
		return nil, nil, err
	}
	return client, stop, nil
}
