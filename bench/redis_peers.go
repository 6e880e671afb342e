package main

import (
	"context"
	"math"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"
	"github.com/zeromicro/go-zero/core/bloom"
	"github.com/zeromicro/go-zero/core/logx"
	zeroredis "github.com/zeromicro/go-zero/core/stores/redis"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// go-zero otherwise logs statistics into the report.
func init() { logx.Disable() }

// redisOpener makes an empty filter for redisCapacity keys, with all of its memory allocated.
type redisOpener func(ctx context.Context, client *redis.Client, rate float64) (redisSubject, error)

func redisOurs(mirror bool) redisOpener {
	return func(ctx context.Context, client *redis.Client, rate float64) (redisSubject, error) {
		return redisfilter.Create(ctx, client, "bench", bloomgate.Config{Capacity: redisCapacity, Rate: rate},
			redisfilter.Options{StartEmpty: true, Mirror: mirror})
	}
}

// redissonPattern does to Redis what Redisson's RBloomFilter does: one script for a batch, which
// checks the configuration and runs GETBIT or SETBIT for every bit of every key. It gives only a
// count, and the client's hash costs Redis nothing.
type redissonPattern struct {
	client       *redis.Client
	bits, hashes uint64
}

func redisRedisson(ctx context.Context, client *redis.Client, rate float64) (redisSubject, error) {
	perKey := -math.Log(rate) / (math.Ln2 * math.Ln2)
	p := redissonPattern{client, uint64(perKey * redisCapacity), uint64(math.Round(perKey * math.Ln2))}
	if err := client.HSet(ctx, "config", "bits", p.bits, "hashes", p.hashes).Err(); err != nil {
		return nil, err
	}
	return p, client.SetBit(ctx, "bits", int64(p.bits-1), 0).Err()
}

func redissonScript(command string) *redis.Script {
	return redis.NewScript(`
assert(redis.call('HGET', KEYS[1], 'bits') == ARGV[1] and redis.call('HGET', KEYS[1], 'hashes') == ARGV[2])
local hashes, incomplete = tonumber(ARGV[2]), 0
for first = 3, #ARGV, hashes do
	local set = 0
	for i = first, first + hashes - 1 do set = set + redis.call(` + command + `) end
	if set < hashes then incomplete = incomplete + 1 end
end
return incomplete`)
}

var (
	redissonAdd = redissonScript(`'SETBIT', KEYS[2], ARGV[i], 1`)
	redissonHas = redissonScript(`'GETBIT', KEYS[2], ARGV[i]`)
)

// run gives as many false answers as there were keys with a bit clear.
func (p redissonPattern) run(ctx context.Context, script *redis.Script, keys []string) ([]bool, error) {
	args := []any{p.bits, p.hashes}
	for _, key := range keys {
		hash := xxh3.HashString128(key)
		for i := range p.hashes {
			args = append(args, (hash.Lo+i*hash.Hi)%p.bits)
		}
	}
	incomplete, err := script.Run(ctx, p.client, []string{"config", "bits"}, args...).Int()
	answers := make([]bool, len(keys))
	for i := range answers {
		answers[i] = i >= incomplete
	}
	return answers, err
}

func (p redissonPattern) Add(ctx context.Context, keys ...string) ([]bool, error) {
	return p.run(ctx, redissonAdd, keys)
}

func (p redissonPattern) Has(ctx context.Context, keys ...string) ([]bool, error) {
	return p.run(ctx, redissonHas, keys)
}

type goZeroFilter struct{ filter *bloom.Filter }

func redisGoZero(ctx context.Context, client *redis.Client, rate float64) (redisSubject, error) {
	store, err := zeroredis.NewRedis(zeroredis.RedisConf{Host: client.Options().Addr, Type: zeroredis.NodeType})
	if err != nil {
		return nil, err
	}
	const hashes = 14 // go-zero's, whatever the rate
	bits := -hashes * redisCapacity / math.Log1p(-math.Pow(rate, 1.0/hashes))
	return goZeroFilter{bloom.New(store, "bits", uint(bits))}, client.SetBit(ctx, "bits", int64(bits), 0).Err()
}

func (f goZeroFilter) Add(ctx context.Context, keys ...string) ([]bool, error) {
	for _, key := range keys {
		if err := f.filter.AddCtx(ctx, []byte(key)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (f goZeroFilter) Has(ctx context.Context, keys ...string) (maybe []bool, err error) {
	maybe = make([]bool, len(keys))
	for i, key := range keys {
		if maybe[i], err = f.filter.ExistsCtx(ctx, []byte(key)); err != nil {
			return nil, err
		}
	}
	return maybe, nil
}
