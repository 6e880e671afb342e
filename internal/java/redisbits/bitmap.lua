-- KEYS: bitmap, [config]
-- ARGV: verb, size, hashes, how many witnesses to keep, number of witnesses, witnesses..., bits...
local bitmap, config, verb, most, first = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[4]), 6 + ARGV[5]

local function bitfield(bits, from, to, setting)
  local args, n = {}, 0
  for i = from, to do
    args[n + 1], args[n + 2], args[n + 3] = setting and 'SET' or 'GET', 'u1', bits[i]
    n = n + 3
    if setting then n = n + 1; args[n] = '1' end
  end
  return string.char(unpack(redis.call(setting and 'BITFIELD' or 'BITFIELD_RO', bitmap, unpack(args))))
end

local function lost(bits, from, to)
  return from <= to and bitfield(bits, from, to):find('\0', 1, true)
end

local recorded = {}
if config then
  local stored = redis.call('HMGET', config, 'size', 'hashIterations', 'bloomgateWitnesses')
  if not stored[1] then return redis.error_reply('NOCONFIG -') end
  if stored[1] ~= ARGV[2] or stored[2] ~= ARGV[3] then return redis.error_reply('CHANGED -') end
  for bit in (stored[3] or ''):gmatch('%d+') do recorded[#recorded + 1] = bit end
end
local length = redis.call('STRLEN', bitmap)
if length == 0 and redis.call('EXISTS', bitmap) == 0 then return redis.error_reply('NOBITMAP -') end
if config and length * 8 > ARGV[2] + 7 then return redis.error_reply('TOOLONG -') end
if lost(recorded, 1, #recorded) then return redis.error_reply('LOSTRECORDED -') end
if lost(ARGV, 6, first - 1) then return redis.error_reply('LOSTBITS -') end

-- record fills the config's witnesses up from bits that are set. A lookup goes on if it may not write.
local function record(bits, from, to)
  if not config or #recorded >= most then return end
  local have, had = {}, #recorded
  for _, bit in ipairs(recorded) do have[bit] = true end
  for i = from, to do
    if #recorded == most then break end
    local bit = tostring(bits[i])
    if not have[bit] then recorded[#recorded + 1], have[bit] = bit, true end
  end
  if #recorded > had then redis.pcall('HSET', config, 'bloomgateWitnesses', table.concat(recorded, ' ')) end
end

if verb == 'count' then return {redis.call('BITCOUNT', bitmap), length} end
if verb == 'open' then
  local found, from = {}, 0
  while from < length and #found < most do
    local bit = redis.call('BITPOS', bitmap, 1, from)
    if bit < 0 then break end
    found[#found + 1], from = bit, math.floor(bit / 8) + 1
  end
  record(found, 1, #found)
  return found
end
local values = bitfield(ARGV, first, #ARGV, verb == 'set')
record(ARGV, 6, verb == 'set' and #ARGV or first - 1)
return values
