package redisbits

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

// ErrWouldShed is Replace's refusal to lose keys.
var ErrWouldShed = errors.New("the filter holds keys that the input lacks")

// draftLife is how long a draft outlives a process that died while filling it.
const draftLife = 24 * time.Hour

// Replace has fill make a filter in a place of its own, and then moves that over p in one step,
// so that no reader meets it half filled. If fill fails, nothing changes. p's time to live is lost.
//
// If others set bits in p meanwhile, all of its bits are kept: their keys cannot be told from
// those to be shed, as they share bits. An add that sets no new bit leaves no trace in Redis.
//
// fill calls made once the draft's keys exist.
func (p Place) Replace(ctx context.Context, shed bool, fill func(draft Place, made func() error) error) error {
	const publish = `
		local n = #KEYS / 2
		for i = 1, n do
			if redis.call('EXISTS', KEYS[i]) == 0 then return redis.error_reply('LOSTBITS -') end
			local old = redis.call('TYPE', KEYS[n + i]).ok
			if old ~= 'none' and old ~= redis.call('TYPE', KEYS[i]).ok then return redis.error_reply('WRONGTYPE -') end
		end
		local before, now = tonumber(ARGV[1]), redis.call('BITCOUNT', KEYS[n + 1])
		if now < before then return redis.error_reply('RACED -') end
		if n == 2 and redis.call('EXISTS', KEYS[4]) == 1 then
			for _, field in ipairs({'size', 'hashIterations'}) do
				if redis.call('HGET', KEYS[2], field) ~= redis.call('HGET', KEYS[4], field) then return redis.error_reply('RACED -') end
			end
		end
		local shed, lost = ARGV[2] == '1', false
		for bit in (n == 2 and redis.call('HGET', KEYS[4], 'bloomgateWitnesses') or ''):gmatch('%d+') do
			lost = lost or redis.call('GETBIT', KEYS[3], bit) == 0
		end
		if now > (shed and before or 0) then
			local own = redis.call('BITCOUNT', KEYS[1])
			redis.call('BITOP', 'OR', KEYS[1], KEYS[1], KEYS[n + 1])
			if not shed and not lost and redis.call('BITCOUNT', KEYS[1]) - own > now - before then return redis.error_reply('SHED -') end
		end
		for i = 1, n do
			redis.call('RENAME', KEYS[i], KEYS[n + i])
			redis.call('PERSIST', KEYS[n + i])
		end
		return 1`
	// A script, so that it reads the primary.
	before, err := p.Client.Eval(ctx, `return redis.call('BITCOUNT', KEYS[1])`, []string{p.Key}).Int64()
	if err != nil {
		return p.Wrap(err)
	}
	draft := p
	draft.Key = Beside(p.Key, "draft:"+rand.Text())
	if p.Config != "" {
		draft.Config = draft.Key + ":config"
	}
	defer func() { _ = draft.Delete(context.WithoutCancel(ctx)) }() // if this fails, the draft expires
	if err := fill(draft, func() error { return draft.Expire(ctx, draftLife) }); err != nil {
		return err
	}
	return p.Wrap(p.Client.Eval(ctx, publish, append(draft.keys(), p.keys()...), before, shed).Err())
}

// Beside names a key in the same cluster slot as another, by Redisson's rule.
func Beside(key, suffix string) string {
	if strings.Contains(key, "{") {
		return key + ":" + suffix
	}
	return "{" + key + "}:" + suffix
}
