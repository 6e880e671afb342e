package redisengine

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/redistrip"
)

// While a rebuild runs, adds also append their digests to a journal, which the rebuilder
// moves into the filter that it is building. Writers so need not know the new size, which may
// be settled only when the last key has been read. The journal's entries are numbered fields of
// the header, so that Redis cannot evict the one without the other.

const (
	// leaseSeconds is how long a rebuilder may be silent before others take it for dead.
	leaseSeconds = 10
	// heartbeat is how often it empties the journal, which renews the lease.
	heartbeat = 500 * time.Millisecond
	// closingLimit is how long a writer waits for the switch before it opens the journal again.
	closingLimit = time.Second

	digestBytes    = 16
	digestsAnEntry = 4096
)

const appendScript = `
local rev, lease = unpack(redis.call('HMGET', KEYS[1], 'rev', 'lease'))
if rev ~= ARGV[1] then return 'stale' end
if tonumber(redis.call('TIME')[1]) > tonumber(lease) then return 'dead' end
for i = 2, #ARGV do
	redis.call('HSET', KEYS[1], redis.call('HINCRBY', KEYS[1], 'tail', 1), ARGV[i])
end
return 'ok'`

// journal records the calls' keys with the rebuild, if one is running. It gives errStale if the
// generation that they were added to has been replaced.
func (o *operation) journal(ctx context.Context, calls []*call, generation string) (journaled bool, err error) {
	for range maxTries {
		switch {
		case !o.v.exists() || o.v.Generation != generation:
			return false, errStale
		case o.v.Build == nil:
			return false, nil
		case o.v.Build.Closing:
			err = o.awaitSwitch(ctx)
		default:
			journaled, err = o.append(ctx, calls)
		}
		if journaled || err != nil {
			return journaled, err
		}
	}
	return false, errRestless
}

func (o *operation) append(ctx context.Context, calls []*call) (journaled bool, err error) {
	list, err := o.gather(calls, o.v.Build.Spec)
	if err != nil {
		return false, err
	}
	sent := 0
	for chunk := range slices.Chunk(list.digests, keysATrip) {
		args := []any{o.v.rev}
		for digests := range slices.Chunk(chunk, digestsAnEntry) {
			args = append(args, encodeDigests(digests))
		}
		trip, script := o.writeTrip(), o.script(ctx, appendScript, args...)
		trip.Once = true // or a second copy, refused after the switch, would hide that the first was taken
		trip.Add(o.key, script)
		if err := o.send(ctx, trip); err != nil {
			return false, err
		}
		switch script.Val() {
		case "stale":
			return false, o.reload(ctx)
		case "dead":
			return false, o.callOff(ctx, o.v.Build.ID)
		}
		sent += len(chunk)
		whole, _ := slices.BinarySearch(list.ends, sent+1)
		o.journaled = max(o.journaled, whole)
	}
	return true, nil
}

// callOff ends a rebuild without a switch.
func (o *operation) callOff(ctx context.Context, id string) error {
	return o.change(ctx, func(h *header) {
		if h.building(id) {
			h.dropBuild()
		}
	})
}

// awaitSwitch waits for the header to change. If the rebuilder has stalled or died, it opens the
// journal again, and a rebuilder that wakes has to close it anew.
func (o *operation) awaitSwitch(ctx context.Context) error {
	rev := o.v.rev
	for start, try := time.Now(), 0; time.Since(start) < closingLimit; try++ {
		if err := redistrip.Pause(ctx, try); err != nil {
			return err
		}
		if err := o.reload(ctx); err != nil || o.v.rev != rev {
			return err
		}
	}
	return o.change(ctx, func(h *header) {
		if o.v.rev == rev {
			h.Build.Closing = false
		}
	})
}

func encodeDigests(digests []block.Digest) []byte {
	data := make([]byte, 0, len(digests)*digestBytes)
	for _, d := range digests {
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, d.Lo), d.Hi)
	}
	return data
}

// drainScript renews the lease, deletes the entries up to ARGV[2], which the rebuilder has, and
// returns the last entry's number and some of those that follow. It is safe to send twice.
const drainScript = `
local builder, head, tail = unpack(redis.call('HMGET', KEYS[1], 'builder', 'head', 'tail'))
local have, bytes = tonumber(ARGV[2]), 0
if builder ~= ARGV[1] or have > tonumber(tail) then return {} end
for i = head + 1, have do redis.call('HDEL', KEYS[1], i) end
redis.call('HSET', KEYS[1], 'head', have, 'lease', redis.call('TIME')[1] + ARGV[3])
local reply = {tonumber(tail)}
for i = have + 1, math.min(tonumber(tail), have + 256) do
	local entry = redis.call('HGET', KEYS[1], i)
	if not entry then return {} end
	reply[#reply + 1], bytes = entry, bytes + #entry
	if bytes > 200000 then break end
end
return reply`

// drain is the rebuilder's end of the journal. It is safe for concurrent use.
type drain struct {
	filter *Handle
	id     string

	mutex   sync.Mutex
	have    int64
	digests []block.Digest
}

// fetch reads all that the journal held when it was called.
func (d *drain) fetch(ctx context.Context) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for end := int64(-1); end < 0 || d.have < end; {
		script := d.filter.script(ctx, drainScript, d.id, d.have, leaseSeconds)
		if err := d.filter.router.Do(ctx, d.filter.key, script); err != nil {
			return err
		}
		reply, _ := script.Slice()
		if len(reply) == 0 {
			return errOvertaken
		}
		if end < 0 {
			end, _ = reply[0].(int64)
		}
		for _, entry := range reply[1:] {
			text, _ := entry.(string)
			for data := []byte(text); len(data) >= digestBytes; data = data[digestBytes:] {
				d.digests = append(d.digests, block.Digest{Lo: binary.LittleEndian.Uint64(data), Hi: binary.LittleEndian.Uint64(data[8:])})
			}
			d.have++
		}
	}
	return nil
}

// take returns the digests that were journaled before the call and not taken yet.
func (d *drain) take(ctx context.Context) ([]block.Digest, error) {
	if err := d.fetch(ctx); err != nil {
		return nil, err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	digests := d.digests
	d.digests = nil
	return digests, nil
}

// empty reports whether nothing was journaled, as far as has been fetched.
func (d *drain) empty() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.have == 0
}

// beat fetches until ctx ends or the rebuild is beyond saving. It bears with errors for as long
// as the lease may hold.
func (d *drain) beat(ctx context.Context) error {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for renewed := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := d.fetch(ctx); err == nil {
			renewed = time.Now()
		} else if errors.Is(err, errOvertaken) || time.Since(renewed) > leaseSeconds*time.Second {
			return err
		}
	}
}
