package rediscache

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A slot is one hash, which always expires. In version 1 its fields are:
//
//	key       the spelling that the entry answers
//	value     the entry's value; a key without one means "not found"
//	ticket    what a store must present
//	history   the replication ID of the Redis that gave out the ticket
//	held      present while a writer holds the slot, which then has none of the above
//	w:WRITER  when that writer's hold ends, in milliseconds on Redis's clock

// getScript takes the key as asked, a nonce and the lease. The time is part of the ticket so that
// a command which the client sent twice cannot bring back a ticket that a write has voided.
// A restart or a failover can bring back an entry that a write had cleared, so it voids them all.
var getScript = redis.NewScript(`
local key, value, ticket, held, history = unpack(redis.call('HMGET', KEYS[1], 'key', 'value', 'ticket', 'held', 'history'))
if held then return {} end
local info = redis.pcall('INFO', 'replication')
local now = type(info) == 'string' and info:match('master_replid:(%x+)')
if not now then return redis.error_reply('NOIDENTITY ' .. (info.err or 'INFO has no master_replid')) end
if history and history ~= now then
	redis.call('DEL', KEYS[1])
	key, ticket = false, false
end
if key == ARGV[1] then return {value and 'value' or 'absent', value or ''} end
if not ticket then
	ticket = ARGV[2] .. table.concat(redis.call('TIME'), '.')
	redis.call('HSET', KEYS[1], 'ticket', ticket, 'history', now)
	if not key then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
end
return {'ticket', ticket}`)

// putScript takes the ticket, the key as asked, the TTL, and the value if there is one.
var putScript = redis.NewScript(`
if redis.call('HGET', KEYS[1], 'ticket') ~= ARGV[1] then return 0 end
redis.call('HDEL', KEYS[1], 'ticket', 'value')
redis.call('HSET', KEYS[1], 'key', ARGV[2])
if ARGV[4] then redis.call('HSET', KEYS[1], 'value', ARGV[4]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[3])`)

// holdScript takes the writer and the length of its hold. Each writer has a field, where a count
// would be raised twice by a retry, and a flag would let the first of two writers free the slot.
var holdScript = redis.NewScript(`
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local holds, last = {}, now
if redis.call('HEXISTS', KEYS[1], 'held') == 1 then
	local fields = redis.call('HGETALL', KEYS[1])
	for i = 1, #fields, 2 do holds[fields[i]] = tonumber(fields[i + 1]) end
end
holds['w:' .. ARGV[1]] = now + ARGV[2]
redis.call('DEL', KEYS[1])
for writer, ends in pairs(holds) do
	if ends > now then
		redis.call('HSET', KEYS[1], 'held', 0, writer, string.format('%.0f', ends))
		last = math.max(last, ends)
	end
end
return redis.call('PEXPIRE', KEYS[1], last - now)`)

// call is one run of a script. Each has one key, as a cluster requires.
type call struct {
	key  string
	args []any
}

// run makes all calls in one round trip, or in two if a server has yet to see the script.
func run(ctx context.Context, client redis.UniversalClient, script *redis.Script, calls []call) ([]*redis.Cmd, error) {
	replies := make([]*redis.Cmd, len(calls))
	send := func(eval func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd) error {
		_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for i, c := range calls {
				replies[i] = eval(ctx, pipe, []string{c.key}, c.args...)
			}
			return nil
		})
		return err
	}
	err := send(script.EvalSha)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		err = send(script.Eval)
	}
	return replies, err
}
