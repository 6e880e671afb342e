package httpapi

import "github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"

// rejects is a feed.Rejects that holds the lines for the reply.
type rejects struct {
	c     *call
	lines []byte
}

// openRejecting is openList for a route that can give back the invalid lines.
func (c *call) openRejecting(query *settings, recipe *store.Recipe) (*list, error) {
	wanted := query.on("rejects")
	l, err := c.openList(query, recipe)
	if err != nil || !wanted {
		return l, err
	} else if l.framed != nil {
		return nil, invalidf("rejects gives back lines, so it takes a key file")
	}
	l.rejects = &rejects{c: c}
	l.Options.SkipInvalid, l.Rejects = true, l.rejects
	return l, nil
}

func (r *rejects) Keep(lines []byte) error {
	const copies = 16 // as held and as JSON, where a byte may take six, in buffers that grow
	r.lines = append(r.lines, lines...)
	return r.c.room.Await(r.c.ctx, r.c.room.Bytes()+copies*uint64(len(lines)))
}

func (r *rejects) Sync() error { return nil }

func (r *rejects) MarshalText() ([]byte, error) { return r.lines, nil }
