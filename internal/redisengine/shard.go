package redisengine

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// A shard is a string: a stamp, a byte for WAIT, and the blocks as a file has them but with
// every bit inverted. Redis reads what is missing as zeros, and a late add to a missing shard
// makes one of zeros. Inverted, both say "maybe" to every key, so a block that says "no" is
// from a whole shard, and only a block of zeros needs a look at the stamp. A stamp beside each
// block would do as well, but takes a shard past 1 MiB, where Redis's allocator gives 1.25.
const (
	stamp       = 0xb1
	tickOffset  = 1
	shardPrefix = 2

	// shardsATrip bounds what an upload or download holds in Redis's buffers.
	shardsATrip = 4
	// keysATrip bounds a pipeline, so that it ends well within a client's timeout.
	keysATrip = 1 << 14
)

func blockOffset(index uint64) int { return shardPrefix + int(index)*block.Bytes }

// bitOffset counts as BITFIELD does, from the top bit of each byte.
func bitOffset(p block.Probe, lane int) int {
	return (blockOffset(p.Block)+lane*8)*8 + int(p.Bit(lane)^7)
}

func shardWords(t table) int { return int(t.geometry().ShardBlocks()) * block.Lanes }

func encodeShard(dst []byte, words []uint64) []byte {
	dst = slices.Grow(dst[:0], shardPrefix+8*len(words))[:shardPrefix+8*len(words)]
	dst[0], dst[tickOffset] = stamp, 0
	for i, word := range words {
		binary.LittleEndian.PutUint64(dst[shardPrefix+8*i:], ^word)
	}
	return dst
}

func decodeWords(dst []uint64, data []byte) {
	for i := range dst {
		dst[i] = ^binary.LittleEndian.Uint64(data[8*i:])
	}
}

// upload makes a table's shards from bits, or empty if bits is nil. It must run only once for
// a table, and before the table is live: a later stamp would make a lost shard look whole.
func (f *Handle) upload(ctx context.Context, t table, bits *block.Table, expiresAt int64) error {
	var buffers [shardsATrip][]byte
	words := make([]uint64, shardWords(t))
	for shard := uint64(0); shard < t.Shards; {
		trip := f.writeTrip()
		trip.Once = true // a first copy that was only delayed could land after later adds
		for i := 0; i < shardsATrip && shard < t.Shards; i, shard = i+1, shard+1 {
			if bits != nil {
				bits.CopyShard(words, shard)
			}
			buffers[i] = encodeShard(buffers[i], words)
			key := f.shardKey(t, shard)
			args := []any{"set", key, buffers[i]}
			if expiresAt != 0 {
				args = append(args, "pxat", expiresAt)
			}
			trip.Add(key, redis.NewStatusCmd(ctx, args...))
		}
		if _, err := f.router.Send(ctx, trip); err != nil {
			return err
		}
	}
	return nil
}

// download passes each of a table's shards to use, which must not keep the words.
func (o *operation) download(ctx context.Context, t table, use func(words []uint64, shard uint64)) error {
	words := make([]uint64, shardWords(t))
	for first := uint64(0); first < t.Shards; first += shardsATrip {
		trip, gets := o.trip(), make([]*redis.StringCmd, min(shardsATrip, t.Shards-first))
		for i := range gets {
			key := o.shardKey(t, first+uint64(i))
			gets[i] = redis.NewStringCmd(ctx, "get", key)
			trip.Add(key, gets[i])
		}
		if err := o.send(ctx, trip); err != nil {
			return err
		}
		for i, get := range gets {
			data, _ := get.Bytes()
			if len(data) != shardPrefix+8*len(words) || data[0] != stamp {
				return errLost
			}
			decodeWords(words, data[shardPrefix:])
			use(words, first+uint64(i))
		}
	}
	return nil
}

// checkStamps gives errLost unless every one of the shards is whole. One that is whole now has
// been so since its upload.
func (o *operation) checkStamps(ctx context.Context, keys []string) error {
	for chunk := range slices.Chunk(keys, keysATrip) {
		trip, stamps := o.trip(), make([]*redis.StringCmd, len(chunk))
		for i, key := range chunk {
			stamps[i] = redis.NewStringCmd(ctx, "getrange", key, 0, 0)
			trip.Add(key, stamps[i])
		}
		if err := o.send(ctx, trip); err != nil {
			return err
		}
		if slices.ContainsFunc(stamps, func(s *redis.StringCmd) bool { return len(s.Val()) != 1 || s.Val()[0] != stamp }) {
			return errLost
		}
	}
	return nil
}

func (f *Handle) shardKeys(tables ...table) (keys []string) {
	for _, t := range tables {
		for shard := range t.Shards {
			keys = append(keys, f.shardKey(t, shard))
		}
	}
	return keys
}

// forEachKey runs "verb KEY args" for each key. Freeing a shard takes Redis up to 0.1 ms, so the
// trips are short enough to let other clients in.
func (f *Handle) forEachKey(ctx context.Context, keys []string, verb string, args ...any) error {
	for chunk := range slices.Chunk(keys, 64) {
		var trip redistrip.Trip
		for _, key := range chunk {
			trip.Add(key, redis.NewCmd(ctx, append([]any{verb, key}, args...)...))
		}
		if _, err := f.router.Send(ctx, &trip); err != nil {
			return err
		}
	}
	return nil
}

// clockSlack is how far a cluster's clocks may differ before a slice's shards expire too soon.
const clockSlack = time.Minute

// expiry is when Redis may remove a table's shards, in Unix milliseconds; 0 is never.
func (h *header) expiry(t table) int64 {
	spec := h.staging()
	if spec.Window == 0 {
		return h.ExpiresAt
	}
	end := spec.Expiry(t.stage())/int64(time.Millisecond) + clockSlack.Milliseconds()
	if h.ExpiresAt != 0 {
		return min(end, h.ExpiresAt)
	}
	return end
}

// applyExpiry gives tables' shards the expiry that h says.
func (f *Handle) applyExpiry(ctx context.Context, h *header, tables ...table) (err error) {
	for _, t := range tables {
		if at := h.expiry(t); at == 0 {
			err = f.forEachKey(ctx, f.shardKeys(t), "persist")
		} else {
			err = f.forEachKey(ctx, f.shardKeys(t), "pexpireat", at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
