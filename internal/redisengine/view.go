package redisengine

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// view is a header as it was at one moment. It never changes.
type view struct {
	// header is the last one that the handle saw, if the filter does not exist: a repair needs it.
	header
	rev   string    // new at every change; empty if the filter does not exist
	now   int64     // Redis's clock, in Unix nanoseconds
	asked time.Time // this process's clock, just before
}

func (v *view) exists() bool { return v.rev != "" }

// clock estimates Redis's clock. It is ahead by less than a round trip.
func (v *view) clock() int64 { return v.now + int64(time.Since(v.asked)) }

func (v *view) millis() int64 { return v.now / int64(time.Millisecond) }

// writeTrip starts a trip whose writes the replicas must have, if the options say so.
func (f *Handle) writeTrip() *redistrip.Trip {
	return &redistrip.Trip{Replicas: f.opts.WaitReplicas, ReplicaTimeout: f.opts.WaitTimeout}
}

// script runs Lua on the header. The scripts are short and sent whole, so none is ever missing.
func (f *Handle) script(ctx context.Context, source string, args ...any) *redis.Cmd {
	return redis.NewCmd(ctx, append([]any{"eval", source, 1, f.key}, args...)...)
}

// load reads the header. If that is not as the handle must have it, it first stores one that is.
func (f *Handle) load(ctx context.Context) (v *view, err error) {
	err = retry(func() (err error) {
		last := f.view.Load()
		switch v, err = f.fetch(ctx); {
		case err != nil:
		case f.configured != nil && last.ID == "":
			v, err = f.establish(ctx, v)
		case f.opts.KeepLost:
			v, err = f.keepLost(ctx, last, v)
		}
		return err
	})
	if err == nil {
		f.adopt(v)
	}
	return v, err
}

func (f *Handle) fetch(ctx context.Context) (*view, error) {
	fields, clock := redis.NewSliceCmd(ctx, "hmget", f.key, "rev", "state"), redis.NewTimeCmd(ctx, "time")
	v := &view{asked: time.Now()}
	if err := f.router.Do(ctx, f.key, fields, clock); redis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, fmt.Errorf("%w: the key %s holds something else", errs.Corrupt, f.key)
	} else if err != nil {
		return nil, err
	}
	v.rev, v.now, v.header = text(fields, 0), clock.Val().UnixNano(), f.view.Load().header
	if v.exists() {
		var err error
		if v.header, err = decodeHeader(text(fields, 1)); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func text(fields *redis.SliceCmd, i int) string {
	s, _ := fields.Val()[i].(string)
	return s
}

func number(fields *redis.SliceCmd, i int) int64 {
	n, _ := strconv.ParseInt(text(fields, i), 10, 64)
	return n
}

// adopt makes v the view that later calls start from, unless a later one has overtaken it.
func (f *Handle) adopt(v *view) {
	f.adopting.Lock()
	defer f.adopting.Unlock()
	if last := f.view.Load(); v == last || v.asked.Before(last.asked) {
		return
	}
	if v.exists() && f.firstCreated.Load() == nil {
		f.firstCreated.Store(new(v.Created))
	}
	if v.exists() && (f.lineage.Load() == nil || v.Content == built) {
		f.lineage.Store(new(v.ID))
	}
	f.view.Store(v)
	if f.mirror != nil {
		f.mirror.follow(v)
	}
}

// commitScript swaps the state if the revision is the expected one, and keeps the fields beside
// it in step: the room of the open table, and the lease and journal of a rebuild. UNLINK sheds
// a long journal without a stall, and as the first write it also works when Redis is full.
const commitScript = `
local key, expected, rev, state, expires, open, room, builder, lease = KEYS[1], unpack(ARGV)
local old = redis.call('HMGET', key, 'rev', 'open', 'room', 'builder')
if old[1] == rev then return 1 end
if (old[1] or '') ~= expected then return 0 end
if state == '' then redis.call('UNLINK', key) return 1 end
if old[2] == open then room = old[3] end
if (old[4] or '') ~= builder then
	redis.call('UNLINK', key)
	if builder ~= '' then
		redis.call('HSET', key, 'builder', builder, 'lease', redis.call('TIME')[1] + lease, 'head', 0, 'tail', 0)
	end
end
redis.call('HSET', key, 'rev', rev, 'state', state, 'open', open, 'room', room)
if expires == '0' then redis.call('PERSIST', key) else redis.call('PEXPIREAT', key, expires) end
return 1`

// commit stores h, or removes the header if h is zero. It gives errStale if that is no longer v's.
func (f *Handle) commit(ctx context.Context, v *view, h header) (*view, error) {
	var (
		state         []byte
		open, builder string
		room          uint64
	)
	if h.ID != "" {
		if err := h.check(); err != nil {
			return nil, fmt.Errorf("not storing a header that could not be read back: %w", err)
		}
		state, _ = json.Marshal(h) // it holds nothing that can fail
	}
	if n := len(h.Tables); n > 0 {
		last := h.Tables[n-1]
		open, room = last.ID, min(last.Capacity-min(last.Held, last.Capacity), 1<<52) // Lua's numbers are doubles
	}
	if h.Build != nil {
		builder = h.Build.ID
	}
	if h.Watched && (!v.exists() || !v.Watched || v.ID != h.ID || v.ExpiresAt != h.ExpiresAt) {
		if err := f.writeTombstone(ctx, h.ID, h.ExpiresAt, v.millis()); err != nil {
			return nil, err
		}
	}
	next := &view{header: h, rev: newID(), asked: time.Now()}
	swap := f.script(ctx, commitScript, v.rev, next.rev, state, h.ExpiresAt, open, room, builder, leaseSeconds)
	clock, trip := redis.NewTimeCmd(ctx, "time"), f.writeTrip()
	trip.Add(f.key, swap)
	trip.Add(f.key, clock)
	if _, err := f.router.Send(ctx, trip); err != nil {
		return nil, err
	} else if swap.Val() != int64(1) {
		return nil, errStale
	}
	if next.now = clock.Val().UnixNano(); h.ID == "" {
		next.header, next.rev = v.header, ""
	}
	f.adopt(next)
	return next, nil
}
