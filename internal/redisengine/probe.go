package redisengine

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// reading is the blocks of some digests in one table: asked for before a trip, and read after.
type reading struct {
	table   table
	digests []block.Digest
	gets    []*redis.StringCmd // each for a run of blocks
	places  []place            // of each probe of each digest
}

// place is where a block starts in the reply to one of a reading's gets.
type place struct{ get, offset int32 }

// bridgedBlocks is the widest gap that one GETRANGE reads across. Sending 2 KiB costs Redis less
// than another command does; the two measured level at about 4.
const bridgedBlocks = 32

// indexBits is enough to number the probes of a trip: keysATrip times block.MaxProbes.
const indexBits = 18

// readAll is read for each of some tables.
func (f *Handle) readAll(ctx context.Context, trip *redistrip.Trip, tables []table, digests []block.Digest) []*reading {
	readings := make([]*reading, len(tables))
	for i, t := range tables {
		readings[i] = f.read(ctx, trip, t, digests)
	}
	return readings
}

// read asks for the blocks of up to keysATrip digests, in the order in which they lie.
func (f *Handle) read(ctx context.Context, trip *redistrip.Trip, t table, digests []block.Digest) *reading {
	wanted := inTableOrder(t.geometry(), digests)
	r := &reading{table: t, digests: digests, places: make([]place, len(wanted))}
	r.gets = make([]*redis.StringCmd, 0, len(wanted))
	trip.Grow(len(wanted))
	var (
		shardBlocks = t.geometry().ShardBlocks()
		start, end  uint64 // the blocks of the shard that key names
		key         string
		arg         any // key, boxed once
	)
	for len(wanted) > 0 {
		first := wanted[0] >> indexBits
		if first >= end {
			shard := first / shardBlocks
			start, end, key = shard*shardBlocks, (shard+1)*shardBlocks, f.shardKey(t, shard)
			arg = key
		}
		last := first
		for ; len(wanted) > 0 && wanted[0]>>indexBits < min(end, last+bridgedBlocks+2); wanted = wanted[1:] {
			last = wanted[0] >> indexBits
			r.places[wanted[0]%(1<<indexBits)] = place{int32(len(r.gets)), int32(last-first) * block.Bytes}
		}
		get := redis.NewStringCmd(ctx, "getrange", arg, blockOffset(first-start), blockOffset(last-start+1)-1)
		r.gets = append(r.gets, get)
		trip.Add(key, get)
	}
	return r
}

// inTableOrder gives each probe as its block in the table, above its own number in indexBits.
func inTableOrder(g block.Geometry, digests []block.Digest) []uint64 {
	var buffer [block.MaxProbes]block.Probe
	wanted := make([]uint64, 0, len(digests)*g.Probes)
	for _, d := range digests {
		shard, probes := g.Locate(buffer[:0], d)
		for _, p := range probes {
			wanted = append(wanted, (shard*g.ShardBlocks()+p.Block)<<indexBits|uint64(len(wanted)))
		}
	}
	slices.Sort(wanted)
	return wanted
}

// lanes is the bits of one block.
type lanes = [block.Lanes]uint64

// full is how a block of a lost shard reads.
var full = lanes(slices.Repeat([]uint64{1<<64 - 1}, block.Lanes))

// blocks passes each probe of each digest to use, with its block. It gives errLost if one came
// from a shard that is not whole.
func (o *operation) blocks(ctx context.Context, r *reading, use func(digest int, p block.Probe, bits *lanes)) error {
	var (
		buffer   [block.MaxProbes]block.Probe
		bits     lanes
		doubtful []string
	)
	for i, d := range r.digests {
		shard, probes := r.table.geometry().Locate(buffer[:0], d)
		for j, p := range probes {
			at := r.places[i*len(probes)+j]
			data, _ := r.gets[at.get].Bytes()
			if len(data) < int(at.offset)+block.Bytes {
				return errLost
			}
			if decodeWords(bits[:], data[at.offset:]); bits == full {
				doubtful = append(doubtful, o.shardKey(r.table, shard)) // lost, or far past its capacity
			}
			use(i, p, &bits)
		}
	}
	slices.Sort(doubtful)
	return o.checkStamps(ctx, slices.Compact(doubtful))
}

// found reports which of a reading's digests its table has.
func (o *operation) found(ctx context.Context, r *reading) ([]bool, error) {
	found := slices.Repeat([]bool{true}, len(r.digests))
	err := o.blocks(ctx, r, func(i int, p block.Probe, bits *lanes) {
		for lane, word := range bits {
			found[i] = found[i] && word>>p.Bit(lane)&1 == 1
		}
	})
	if err == nil && o.mirror != nil {
		o.mirror.learn(r.table, r.digests, found)
	}
	return found, err
}

// writing is the setting of some digests' bits in one table.
type writing struct {
	table    table
	digests  []block.Digest
	commands []*bitfield
}

// bitfield is one BITFIELD command. It returns the old bits, and a key's are all in one command,
// so of two racers only one finds a bit to set.
type bitfield struct {
	key     string
	args    []any
	digests []int
	reply   *redis.IntSliceCmd
}

// maxArgs measured cheapest for Redis, which allocates each argument: 1,024 cost it 5 to 8% more.
const maxArgs = 256

func (f *Handle) write(ctx context.Context, trip *redistrip.Trip, t table, digests []block.Digest) *writing {
	w := &writing{table: t, digests: digests}
	open := map[uint64]*bitfield{}
	var buffer [block.MaxProbes]block.Probe
	for i, d := range digests {
		shard, probes := t.geometry().Locate(buffer[:0], d)
		c := open[shard]
		if c == nil || len(c.args)+4*(len(probes)*block.Lanes+1) > maxArgs {
			c = &bitfield{key: f.shardKey(t, shard)}
			c.args = append(make([]any, 0, 9+4*block.Lanes), "bitfield", c.key, "get", "u8", "0")
			open[shard], w.commands = c, append(w.commands, c)
		}
		c.digests = append(c.digests, i)
		for _, p := range probes {
			for lane := range block.Lanes {
				c.args = append(c.args, "set", "u1", bitOffset(p, lane), "0")
			}
		}
	}
	for _, c := range w.commands {
		if trip.Replicas > 0 {
			// A command that changes nothing is not replicated, and WAIT would return at once
			// although a racer's add of the same key has not reached the replicas.
			c.args = append(c.args, "incrby", "u8", 8*tickOffset, 1)
		}
		c.reply = redis.NewIntSliceCmd(ctx, c.args...)
		trip.Add(c.key, c.reply)
	}
	return w
}

// won reports which digests had a bit to set, and which shards were not whole.
func (w *writing) won() (won []bool, lost []string) {
	won = make([]bool, len(w.digests))
	each := w.table.Probes * block.Lanes
	for _, c := range w.commands {
		old := c.reply.Val()
		if len(old) <= each*len(c.digests) || old[0] != stamp {
			lost = append(lost, c.key)
			continue
		}
		for i, digest := range c.digests {
			won[digest] = slices.Contains(old[1+i*each:][:each], 1)
		}
	}
	return won, lost
}
