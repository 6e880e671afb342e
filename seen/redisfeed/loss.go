package redisfeed

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/bloomgate/bloomgate"
)

var (
	errEvicted = fmt.Errorf("%w: Redis has evicted keys, so a reader without a history may not be new; "+
		"set its maxmemory-policy to noeviction, or accept repeats with redisfeed.NewLossy", bloomgate.ErrNotReady)
	errFlushed = fmt.Errorf("%w: Redis has lost this feed's histories, as in a flush or an empty restart; "+
		"restore them, start afresh by calling redisfeed.New again, or accept repeats with redisfeed.NewLossy", bloomgate.ErrNotReady)
)

// markerScript gives the marker. If there is none, it stores ARGV[1] first, unless that is empty.
const markerScript = `
local marker = redis.call('GET', KEYS[1])
if not marker and ARGV[1] ~= '' then redis.call('SET', KEYS[1], ARGV[1]) end
return marker or ARGV[1]`

// checkMarker fails if the feed's marker is not the one that this store met first. The marker is
// a random value that never expires, under the key of the empty reader, which no feed can have.
// It must be read after a history was found missing: a flush could come between otherwise.
func (s *store) checkMarker(ctx context.Context) error {
	proposed := ""
	if s.marker.Load() == nil {
		proposed = rand.Text()
	}
	marker, err := s.client.Eval(ctx, markerScript, []string{s.prefix}, proposed).Text()
	if err != nil {
		return err
	}
	if s.marker.CompareAndSwap(nil, &marker); *s.marker.Load() != marker {
		return errFlushed
	}
	return nil
}
