-- Moves a draft over a filter.
-- KEYS: the draft's bitmap, [its config], the filter's bitmap, [its config]
-- ARGV: how many bits the filter had set when the draft was begun, 1 to shed keys
local n = #KEYS / 2
local draft, old, config = KEYS[1], KEYS[n + 1], KEYS[4]
for i = 1, n do
  if redis.call('EXISTS', KEYS[i]) == 0 then return redis.error_reply('LOSTBITS -') end
end
local before, now, shed = tonumber(ARGV[1]), redis.call('BITCOUNT', old), ARGV[2] == '1'
if now < before then return redis.error_reply('RACED -') end

local repair = false
if config and redis.call('EXISTS', config) == 1 then
  for _, field in ipairs({'size', 'hashIterations'}) do
    if redis.call('HGET', KEYS[2], field) ~= redis.call('HGET', config, field) then return redis.error_reply('RACED -') end
  end
  for bit in (redis.call('HGET', config, 'bloomgateWitnesses') or ''):gmatch('%d+') do
    repair = repair or redis.call('GETBIT', old, bit) == 0
  end
end

-- A key that was added meanwhile shares bits with older ones, so it is safe only if all are kept.
if now > (shed and before or 0) then
  local own = redis.call('BITCOUNT', draft)
  redis.call('BITOP', 'OR', draft, draft, old)
  local lacking = redis.call('BITCOUNT', draft) - own
  if lacking > now - before and not shed and not repair then return redis.error_reply('SHED -') end
end
for i = 1, n do
  redis.call('RENAME', KEYS[i], KEYS[n + i])
  redis.call('PERSIST', KEYS[n + i])
end
return 1
