package redisengine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// A missing header looks the same whether the filter was dropped, expired, or lost. So a handle
// with KeepLost marks the header as watched, and whoever drops a watched filter or sets its expiry
// first writes a tombstone: a hash from the filter's ID to the time of its end. A filter that goes
// with no tombstone was lost, and the handle writes back a header that says so to everyone.

// tombstoneLife is how long a tombstone outlasts its filter. A handle that makes no call for longer
// takes a drop for a loss, which is the safe mistake.
const tombstoneLife = 7 * 24 * time.Hour

// tombstoneScript records when filter ARGV[1] ends, or with 0 that it does not. Of the name's other
// filters it keeps the last to have ended, which also speaks for those before. As the first write,
// UNLINK lets it run when Redis is full.
const tombstoneScript = `
local key, id, at, now, expires = KEYS[1], unpack(ARGV)
local old, other, ended = redis.call('HGETALL', key), nil, '0'
for i = 1, #old, 2 do
	local t = tonumber(old[i + 1])
	if old[i] ~= id and t <= tonumber(now) and t > tonumber(ended) then other, ended = old[i], old[i + 1] end
end
redis.call('UNLINK', key)
if other then redis.call('HSET', key, other, ended) end
if at ~= '0' then redis.call('HSET', key, id, at) end
return redis.call('PEXPIREAT', key, expires)`

// writeTombstone takes times in Unix milliseconds.
func (f *Handle) writeTombstone(ctx context.Context, id string, at, now int64) error {
	key := f.tombstoneKey()
	return f.router.Do(ctx, key, redis.NewCmd(ctx, "eval", tombstoneScript, 1, key, id, at, now, max(at, now)+tombstoneLife.Milliseconds()))
}

// endOf is when the filter that last shows was meant to end, which may be yet to come, or zero.
func (f *Handle) endOf(ctx context.Context, last *view, now int64) (end int64, err error) {
	if last.ExpiresAt != 0 && now > last.ExpiresAt+tombstoneLife.Milliseconds() {
		return last.ExpiresAt, nil
	}
	tombstone := redis.NewMapStringStringCmd(ctx, "hgetall", f.tombstoneKey())
	if err := f.router.Do(ctx, f.tombstoneKey(), tombstone); err != nil {
		return 0, err
	}
	for id, text := range tombstone.Val() {
		switch at, _ := strconv.ParseInt(text, 10, 64); {
		case at > last.millis() && at <= now: // the name has been given up since
			return at, nil
		case id == last.ID:
			end = at
		}
	}
	return end, nil
}

// vanished reports whether the filter that last shows is gone from v, with nothing built in its place.
func vanished(last, v *view) bool {
	if !last.exists() || last.Content == unbuilt && last.Build != nil && !last.Lost {
		return false // a first build removes its header if it fails
	}
	return !v.exists() || v.ID != last.ID && v.Content != built && !v.Lost
}

// keepLost records that the handle's filter was lost, if it was, or else that v's is watched.
func (f *Handle) keepLost(ctx context.Context, last, v *view) (*view, error) {
	if vanished(last, v) {
		end, err := f.endOf(ctx, last, v.millis())
		if err != nil {
			return nil, err
		}
		if end == 0 || end > v.millis() {
			next, err := f.commit(ctx, v, standIn(last, v, end))
			if err != nil {
				return nil, fmt.Errorf("%w (recording the loss: %w)", errVanished, err)
			}
			return next, nil
		}
	}
	if v.exists() && !v.Watched {
		h := v.clone()
		h.Watched = true
		if next, err := f.commit(ctx, v, h); err == nil || errors.Is(err, errStale) { // lookups go on while Redis takes no writes
			return next, err
		}
	}
	return v, nil
}

// standIn is the header that takes the place of a lost one. A filter that was made meanwhile
// stays, so that it can be trusted, unless a rebuild would take the wrong scheme or window from it.
func standIn(last, v *view, end int64) header {
	h := v.clone()
	if !v.exists() || v.Build == nil && !v.Spec.sameButForSize(last.Spec) {
		h = last.clone()
		h.dropBuild()
		h.replace(newID(), unbuilt, nil)
		if v.exists() {
			h.Retired = append(h.Retired, v.all()...)
		}
		if end != 0 || h.ExpiresAt <= v.millis() { // someone may have changed it since
			h.ExpiresAt = end
		}
	}
	h.Lost, h.Watched = true, true
	return h
}
