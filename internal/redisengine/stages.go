package redisengine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// As in memory, an add writes the last table unless one of the same slice has the key, and an
// older slice only decides whether the key is reported as new.

// entry is one digest on its way into a generation.
type entry struct {
	digest block.Digest
	fresh  bool // no table had it, as far as is known
	done   bool
	// wrote is the number of the last table that it was written to. Up to there, the bits are
	// its own and say nothing.
	wrote int
}

func digestsOf(entries []*entry) []block.Digest {
	digests := make([]block.Digest, len(entries))
	for i, e := range entries {
		digests[i] = e.digest
	}
	return digests
}

func unfinished(entries []*entry) []*entry {
	return slices.DeleteFunc(entries, func(e *entry) bool { return e.done })
}

// addDigests adds digests to the view's generation, or gives errStale if that has been replaced.
func (o *operation) addDigests(ctx context.Context, digests []block.Digest) ([]bool, error) {
	generation, added := o.v.Generation, make([]bool, 0, len(digests))
	for chunk := range slices.Chunk(digests, keysATrip) {
		entries, pending := make([]entry, len(chunk)), make([]*entry, len(chunk))
		for i, d := range chunk {
			entries[i], pending[i] = entry{digest: d, fresh: true}, &entries[i]
		}
		for idle := 0; len(pending) > 0; idle++ {
			err := o.step(ctx, pending)
			switch {
			case err != nil && !errors.Is(err, errStale):
				return nil, err
			case !o.v.exists() || o.v.Generation != generation:
				return nil, errStale
			case idle == maxTries:
				return nil, errRestless
			}
			before := len(pending)
			if pending = unfinished(pending); len(pending) < before {
				idle = 0
			}
		}
		for _, e := range entries {
			added = append(added, e.fresh)
		}
	}
	return added, nil
}

// step takes some of the entries further: it finishes them, or makes the table that they need.
func (o *operation) step(ctx context.Context, entries []*entry) error {
	if o.v.time(o.v.now) != o.v.now+o.v.Lead {
		return o.storeLead(ctx)
	}
	spec, tables := o.v.staging(), o.v.live(cmp.Or(o.now, o.v.now))
	if len(tables) == 0 || !spec.Current(tables[len(tables)-1].stage(), o.v.time(cmp.Or(o.now, o.v.clock()))) {
		if o.now == 0 && spec.Window != 0 {
			return o.reload(ctx) // only Redis's own clock may start a slice
		}
		return o.extend(ctx)
	}
	open := tables[len(tables)-1]
	if spec.Grow {
		return o.stepGrowing(ctx, entries, tables)
	}
	trip := o.addTrip()
	_, err := o.put(ctx, trip, open, entries, o.readAll(ctx, trip, tables[:len(tables)-1], digestsOf(entries)))
	return err
}

// storeLead lets the time of tables from the future go on. Until then it stands at their start.
func (o *operation) storeLead(ctx context.Context) error {
	if err := o.reload(ctx); err != nil {
		return err
	}
	return o.change(ctx, func(h *header) { h.Lead = h.time(o.v.now) - o.v.now })
}

// addTrip is never sent twice: the second time, every key would seem to have been there.
func (o *operation) addTrip() *redistrip.Trip {
	trip := o.writeTrip()
	trip.Identify, trip.Once = !o.opts.AllowRollback, true
	return trip
}

// put writes entries to the open table, and returns how many had a bit to set. The readings are
// of older slices, in the same trip.
//
// If the open table is still the last after the write, whoever adds to a later one will see
// these bits and lose. If it is not, someone may have looked too early and won there, so the
// winners here must win there too.
func (o *operation) put(ctx context.Context, trip *redistrip.Trip, open table, entries []*entry, readings []*reading) (winners int, err error) {
	spec, generation := o.v.staging(), o.v.Generation
	w := o.write(ctx, trip, open, digestsOf(entries))
	if _, err := o.sendChecked(ctx, trip, spec.Staged()); err != nil && !errors.Is(err, errStale) {
		return 0, err
	}
	won, lost := w.won()
	if len(lost) > 0 {
		// The write has made these keys again, and without an expiry.
		if err := o.forEachKey(ctx, lost, "unlink"); err != nil {
			return 0, err
		}
		return 0, o.unlessRetired(ctx, open, errLost)
	}
	if !o.v.exists() || o.v.Generation != generation {
		return 0, errStale
	}
	if o.mirror != nil {
		o.mirror.learn(open, w.digests, nil)
	}
	if err := o.markFound(ctx, entries, readings, open); err != nil && !errors.Is(err, errStale) {
		return 0, err
	}
	overtaken := slices.ContainsFunc(o.v.Tables, func(t table) bool { return t.Number > open.Number })
	current := spec.Current(open.stage(), o.v.time(o.now))
	for i, e := range entries {
		winners += block.One(won[i])
		e.fresh = e.fresh && (won[i] || e.wrote == open.Number)
		e.wrote, e.done = open.Number, current && (!overtaken || !e.fresh)
	}
	return winners, nil
}

// markFound notes which entries the readings have found. Those in the open slice are done.
func (o *operation) markFound(ctx context.Context, entries []*entry, readings []*reading, open table) error {
	spec := o.v.staging()
	for _, r := range slices.Backward(readings) { // newest first, as only the oldest can have gone
		if spec.Expired(r.table.stage(), o.v.time(o.now)) {
			continue
		}
		found, err := o.found(ctx, r)
		if err != nil {
			return o.unlessRetired(ctx, r.table, err)
		}
		for i, e := range entries {
			if found[i] && r.table.Number > e.wrote {
				e.fresh = false
				e.done = e.done || r.table.Slice == open.Slice
			}
		}
	}
	return nil
}

// takeScript takes room in the open table for up to ARGV[2] keys, or gives it back if negative.
const takeScript = `
local open, room = unpack(redis.call('HMGET', KEYS[1], 'open', 'room'))
if open ~= ARGV[1] then return 0 end
local taken = math.min(tonumber(room), tonumber(ARGV[2]))
if taken ~= 0 then redis.call('HINCRBY', KEYS[1], 'room', -taken) end
return taken`

// stepGrowing reads before it writes, since keys that the filter has must not use up room.
func (o *operation) stepGrowing(ctx context.Context, entries []*entry, tables []table) error {
	trip, open := o.trip(), tables[len(tables)-1]
	readings := o.readAll(ctx, trip, tables, digestsOf(entries))
	room, err := o.sendChecked(ctx, trip, false)
	if err != nil {
		return err
	}
	if !o.v.staging().Current(open.stage(), o.v.time(o.now)) {
		return errStale
	}
	if err := o.markFound(ctx, entries, readings, open); err != nil {
		return err
	}
	if o.opts.WaitReplicas > 0 {
		if err := o.awaitReplicas(ctx, entries, tables); err != nil {
			return err
		}
	}
	if entries = unfinished(slices.Clone(entries)); len(entries) == 0 {
		return nil
	}
	// Room is taken first, so that racing batches cannot overfill the table. Far from the end
	// they cannot anyway, and it is taken in the trip that writes.
	const racers, margin = 64, 4096
	trip = o.addTrip()
	if room > int64(racers*len(entries)+margin) {
		trip.Add(o.key, o.script(ctx, takeScript, open.ID, len(entries)))
	} else if taken, err := o.take(ctx, open, len(entries)); err != nil {
		return err
	} else if entries = entries[:taken]; taken == 0 {
		return o.extend(ctx)
	}
	winners, err := o.put(ctx, trip, open, entries, nil)
	if err == nil && winners < len(entries) {
		_, _ = o.take(ctx, open, winners-len(entries)) // room that is not given back only makes it grow sooner
	}
	return err
}

func (o *operation) take(ctx context.Context, open table, keys int) (taken int, err error) {
	trip, take := o.trip(), o.script(ctx, takeScript, open.ID, keys)
	trip.Add(o.key, take)
	if err := o.send(ctx, trip); err != nil {
		return 0, err
	}
	return take.Int()
}

// awaitReplicas waits for the replicas to have the entries that needed no write: a racer may
// have added them just now. It makes a write that changes no bit, for WAIT to wait on.
func (o *operation) awaitReplicas(ctx context.Context, entries []*entry, tables []table) error {
	const script = `if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('BITFIELD', KEYS[1], 'INCRBY', 'u8', ARGV[1], 1) end`
	trip, ticked := o.writeTrip(), map[string]bool{}
	for _, e := range entries {
		for _, t := range tables {
			shard, _ := t.geometry().Locate(nil, e.digest)
			if key := o.shardKey(t, shard); e.done && !ticked[key] {
				ticked[key] = true
				trip.Add(key, redis.NewCmd(ctx, "eval", script, 1, key, 8*tickOffset))
			}
		}
	}
	return o.send(ctx, trip)
}

// A claim lasts long enough for an upload at 10 MB a second. Adds wait that long if its owner dies.
const (
	claimBase     = 5 * time.Second
	claimPerShard = 100 * time.Millisecond
)

// extend appends the next table to the view's, or waits for the writer that is doing so.
func (o *operation) extend(ctx context.Context) error {
	generation, before := o.v.Generation, o.v.Tables
	st, err := o.v.staging().Next(stagesOf(before), o.v.time(o.now))
	if err == nil {
		err = o.checkRoom(ctx, st.Geometry)
	}
	if err != nil {
		return err
	}
	next := newTable(st, before)
	needed := func(h *header) bool {
		return h.Generation == generation && (len(h.Tables) == 0 || h.Tables[len(h.Tables)-1].Number < next.Number)
	}
	mine := func(h *header) bool { return h.Claim != nil && h.Claim.Table.ID == next.ID }
	for try := 0; !mine(&o.v.header); try++ {
		if try > 0 {
			if err := redistrip.Pause(ctx, try); err != nil {
				return err
			}
		}
		if err := o.reload(ctx); err != nil {
			return err
		}
		err := o.change(ctx, func(h *header) {
			if !needed(h) || mine(h) || h.Claim != nil && h.Claim.Until > o.v.millis() {
				return
			}
			h.dropClaim()
			h.Claim = &claim{next, o.v.millis() + claimBase.Milliseconds() + int64(next.Shards)*claimPerShard.Milliseconds()}
		})
		if err != nil || !o.v.exists() || !needed(&o.v.header) {
			return err
		}
	}
	expiry := o.v.expiry(next)
	failure := o.upload(ctx, next, nil, expiry)
	ctx, cancel := cleanupContext(ctx) // other writers are waiting on the claim
	defer cancel()
	err = o.change(ctx, func(h *header) {
		switch {
		case !mine(h):
		case failure != nil:
			h.dropClaim()
		default:
			live := h.live(o.v.now)
			h.Retired = append(h.Retired, h.Tables[:len(h.Tables)-len(live)]...)
			h.Tables, h.Claim = append(live, next), nil
		}
	})
	switch {
	case failure != nil || err == nil && (!o.v.exists() || !holds(o.v.Tables, next.ID)):
		_ = o.forEachKey(ctx, o.shardKeys(next), "unlink") // or a later sweep will
		return failure
	case err == nil && o.v.expiry(next) != expiry:
		return o.applyExpiry(ctx, &o.v.header, next)
	}
	return err
}
