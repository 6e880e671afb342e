package redisbits

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
)

// Place is where a filter is in Redis.
type Place struct {
	Client redis.UniversalClient
	Name   string // for messages
	Key    string
	// Config is the key of Redisson's hash, whose size and hashIterations must stay those of
	// the Bitmap's Shape. It is empty for a bare bitmap.
	Config string
}

func (p Place) keys() []string {
	if p.Config == "" {
		return []string{p.Key}
	}
	return []string{p.Key, p.Config}
}

// eval sends the whole script, so no call needs a second trip for a server that lacks it.
// EVAL goes to the primary even where the client reads from replicas, which may be behind.
func (p Place) eval(ctx context.Context, script string, args []any) *redis.Cmd {
	head := []any{"eval", script, len(p.keys())}
	for _, key := range p.keys() {
		head = append(head, key)
	}
	cmd := redis.NewCmd(ctx, slices.Concat(head, args)...)
	cmd.SetFirstKeyPos(3)
	return cmd
}

// once is a command that the client does not send again when its reply is lost. A second run
// would find the bits of the first and report every key as known, and a crawler would skip them all.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// Once runs a script on the filter's keys that reports whether it made them. It is not retried.
func (p Place) Once(ctx context.Context, script string, args ...any) (created bool, err error) {
	cmd := p.eval(ctx, script, args)
	if err := p.Client.Process(ctx, once{cmd}); err != nil {
		return false, p.Wrap(err)
	}
	return cmd.Bool()
}

// refusals are the error codes of the scripts and of Redis that a person can act on.
var refusals = map[string]struct {
	sentinel error
	advice   string
}{
	"NOCONFIG": {bloomgate.ErrNotReady, "it has no Redisson config: check the name, and that it was initialised and has not expired or been evicted"},
	"CHANGED":  {bloomgate.ErrIncompatible, "its Redisson config has changed; open it again once it is filled"},
	"NOSIZE":   {bloomgate.ErrNotReady, "its bitmap has no Redisson config, so its size is unknown; check the name, or delete it and fill it again"},
	"NOBITMAP": {bloomgate.ErrNotReady, "it has no bitmap: either it was evicted or deleted, or Java has added no key yet; fill it from Java, or with bloomgate build"},
	"LOSTBITS": {bloomgate.ErrNotReady, "bits that were set are gone, by an eviction, failover or rebuild; open it again once it is filled"},
	"LOSTRECORDED": {bloomgate.ErrNotReady, "its bitmap was evicted or deleted, and begun again; fill it with bloomgate build, " +
		"or if it is whole, delete the field bloomgateWitnesses of its config"},
	"RACED":   {bloomgate.ErrNotReady, "it lost bits or changed its size during the build, which changed nothing; run that again"},
	"SHED":    {ErrWouldShed, "it was not replaced"},
	"TOOLONG": {bloomgate.ErrCorrupt, "its bitmap is longer than its size allows, so it was written with another size or by something else; delete it and fill it again"},

	"WRONGTYPE": {bloomgate.ErrIncompatible, "its key holds something other than a bitmap; check the name"},
	"CROSSSLOT": {bloomgate.ErrIncompatible, "on a cluster its name must have no braces, or a whole {hash tag}"},
}

// Wrap names the filter in an error from Redis, and turns a known code into a sentinel.
func (p Place) Wrap(err error) error {
	if err == nil {
		return nil
	}
	code, _, _ := strings.Cut(err.Error(), " ")
	if strings.Contains(err.Error(), "WRONGTYPE") { // before Redis 7, a script's errors have a preamble
		code = "WRONGTYPE"
	}
	if _, known := refusals[code]; known {
		return p.Refusal(code)
	}
	return fmt.Errorf("%s: %w", p.Name, err)
}

// Refusal is the error that one of the scripts' codes stands for.
func (p Place) Refusal(code string) error {
	return fmt.Errorf("%s: %w: %s", p.Name, refusals[code].sentinel, refusals[code].advice)
}

// Expire gives the filter's keys one time to live, in one step. Zero takes it away.
func (p Place) Expire(ctx context.Context, ttl time.Duration) error {
	const expire = `
		if redis.call('EXISTS', KEYS[#KEYS]) == 0 then return redis.error_reply(#KEYS == 2 and 'NOCONFIG -' or 'NOBITMAP -') end
		for _, key in ipairs(KEYS) do
			if ARGV[1] == '0' then redis.call('PERSIST', key) else redis.call('PEXPIRE', key, ARGV[1]) end
		end
		return 1`
	milliseconds := ttl.Milliseconds()
	if ttl%time.Millisecond > 0 {
		milliseconds++
	}
	return p.Wrap(p.Client.Eval(ctx, expire, p.keys(), milliseconds).Err())
}

// Delete removes the filter's keys in one step.
func (p Place) Delete(ctx context.Context) error { return p.Wrap(p.Client.Del(ctx, p.keys()...).Err()) }
