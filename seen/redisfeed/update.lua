-- ARGV: expiry in ms; 1 to pass over evictions; to write, also the header that was read, a token and the new value.
-- Replies with nothing once written, and otherwise with the time in microseconds and the value, if any.
local key, expiry, lossy, expected, token, new = KEYS[1], unpack(ARGV)
if new then
  local header = redis.call('GETRANGE', key, 0, 67)
  if header == expected then
    redis.call('SET', key, new, 'PX', expiry)
    return {}
  elseif header:find(token, 1, true) then
    return {}
  end
end
local time, value = redis.call('TIME'), redis.pcall('GET', key)
local reply = {time[1] .. string.format('%06d', time[2])}
if type(value) == 'table' and not value.err:find('WRONGTYPE') then
  return value
elseif value then
  if type(value) ~= 'string' or value:sub(1, 3) ~= 'BGH' then
    return redis.error_reply('NOTAHISTORY the key holds something else')
  end
  redis.call('PEXPIRE', key, expiry)
  reply[2] = value
elseif lossy ~= '1' and redis.call('INFO', 'stats'):find('\nevicted_keys:[1-9]')
    and not redis.call('INFO', 'memory'):find('maxmemory_policy:noeviction', 1, true) then
  return redis.error_reply('EVICTED the key may have been evicted')
end
return reply
