-- Pages go by their key.
local urls = KEYS[1]    -- hash: every unfinished page, with its URL as written
local waiting = KEYS[2] -- list: those never taken, oldest first
local later = KEYS[3]   -- sorted set: the others, by the end of their lease or pause
local tries = KEYS[4]   -- hash: how often each was taken
local recent = KEYS[5]  -- sorted set: pages just finished, by when to forget them
local failed = KEYS[6]  -- hash: pages given up on, with their URLs

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local commands = {}

-- ARGV holds a key, a URL and a bypass flag for each link.
function commands.push()
  redis.call('ZREMRANGEBYSCORE', recent, 0, now)
  for i = 2, #ARGV, 3 do
    local key, url, bypass = ARGV[i], ARGV[i + 1], ARGV[i + 2] == '1'
    if bypass then
      local pause = 500 * 2 ^ math.min(redis.call('HGET', tries, key) or 0, 8)
      redis.call('HSET', urls, key, url)
      redis.call('ZADD', later, now + pause, key)
      redis.call('HDEL', failed, key)
    elseif not redis.call('ZSCORE', recent, key) and redis.call('HSETNX', urls, key, url) == 1 then
      redis.call('RPUSH', waiting, key)
    end
  end
  return 0
end

function commands.take(lease)
  if redis.call('EXISTS', urls) == 0 then
    return false
  end
  local key = redis.call('ZRANGEBYSCORE', later, 0, now, 'LIMIT', 0, 1)[1] or redis.call('LPOP', waiting)
  local url = key and redis.call('HGET', urls, key)
  if not url then
    return {}
  end
  redis.call('ZADD', later, now + lease, key)
  return {key, url, redis.call('HINCRBY', tries, key, 1)}
end

function commands.finish(key, remember, failedURL)
  redis.call('ZADD', recent, now + remember, key)
  redis.call('PEXPIRE', recent, remember)
  if failedURL then
    redis.call('HSET', failed, key, failedURL)
  end
  redis.call('HDEL', urls, key)
  redis.call('HDEL', tries, key)
  redis.call('ZREM', later, key)
  return 0
end

return commands[ARGV[1]](ARGV[2], ARGV[3], ARGV[4])
