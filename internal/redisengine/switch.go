package redisengine

import (
	"context"
	"errors"
	"slices"

	"github.com/bloomgate/bloomgate/internal/block"
)

// upload is a stage of the local filter that has a copy in Redis.
type upload struct {
	table
	bits *block.Table
}

func tablesOf(uploads []upload) []table {
	tables := make([]table, len(uploads))
	for i, u := range uploads {
		tables[i] = u.table
	}
	return tables
}

// switchOver uploads the local filter and makes it the live one.
func (r *rebuild) switchOver(ctx context.Context) error {
	r.expiresAt = r.v.ExpiresAt
	for range maxTries {
		// Catch up while adds go on, until what is left takes a moment or stops shrinking.
		const few, rounds = 256, 8
		for round, last := 0, 0; round < rounds; round++ {
			n, err := r.catchUp(ctx)
			if err != nil {
				return err
			}
			if round > 0 && n <= few || round > 1 && n >= last { // the first round's upload takes time
				break
			}
			last = n
		}
		histories, err := r.verify(ctx)
		if err != nil {
			return err
		}
		if err := r.changeBuild(ctx, func(h *header) { h.Build.Closing = true }); err != nil {
			return err
		}
		// The journal takes nothing from here on. Only a writer that tires of waiting changes
		// that, and it leaves Closing false.
		if _, err := r.catchUp(ctx); err != nil {
			return err
		}
		err = r.change(ctx, func(h *header) {
			if !h.building(r.id) || !h.Build.Closing {
				return
			}
			if r.made && h.Created == r.spec {
				h.Created = stored(r.local.Spec()) // only now is its size known
			}
			if r.reconfigures(h) {
				h.Created = *r.configured
			}
			h.replace(r.id, built, tablesOf(r.uploaded))
			h.Unwritten, h.Lost, h.Origin = r.journal.empty(), false, r.local.Origin
			h.Spec, h.Histories, h.Build = stored(r.local.Spec()), histories, nil
		})
		if err != nil || r.v.exists() && r.v.Generation == r.id {
			return err
		}
	}
	return errRestless
}

func (r *rebuild) changeBuild(ctx context.Context, edit func(h *header)) error {
	err := r.change(ctx, func(h *header) {
		if h.building(r.id) {
			edit(h)
		}
	})
	if err == nil && (!r.v.exists() || !r.v.building(r.id)) {
		return errOvertaken
	}
	return err
}

// catchUp adds the journal's keys to the local filter and brings Redis's copy level with it.
// It returns how many there were.
func (r *rebuild) catchUp(ctx context.Context) (int, error) {
	digests, err := r.journal.take(ctx)
	if err != nil {
		return 0, err
	}
	r.local.AddMany(digests, make([]bool, len(digests)))
	stages, locals := r.local.Stages()
	left := digests
	// Each key goes where the local filter put it: in the newest stage that has it.
	for _, bits := range slices.Backward(locals) {
		var here, elsewhere []block.Digest
		for _, d := range left {
			if bits.Has(d) {
				here = append(here, d)
			} else {
				elsewhere = append(elsewhere, d)
			}
		}
		left = elsewhere
		if i := r.indexOf(bits); i >= 0 {
			if err := r.patch(ctx, &r.uploaded[i].table, here); err != nil {
				return 0, err
			}
		}
	}
	for i, bits := range locals {
		if r.indexOf(bits) >= 0 {
			continue
		}
		t := newTable(stages[i], tablesOf(r.uploaded))
		if r.local.Spec().Grow && i == len(locals)-1 {
			census := bits.Census()
			t.Held = uint64(census.Keys())
		}
		r.uploaded = append(r.uploaded, upload{t, bits})
		if err := r.changeBuild(ctx, func(h *header) { h.Build.Tables = tablesOf(r.uploaded) }); err != nil {
			return 0, err
		}
		future := header{Spec: stored(r.local.Spec()), Content: built, ExpiresAt: r.expiresAt}
		if err := r.upload(ctx, t, bits, future.expiry(t)); err != nil {
			return 0, err
		}
	}
	return len(digests), nil
}

func (r *rebuild) indexOf(bits *block.Table) int {
	return slices.IndexFunc(r.uploaded, func(u upload) bool { return u.bits == bits })
}

var errLostUpload = errors.New("part of the upload was evicted or deleted; Redis needs room for the old filter and the new")

// patch adds digests to a table that is uploaded and not yet live.
func (r *rebuild) patch(ctx context.Context, t *table, digests []block.Digest) error {
	for chunk := range slices.Chunk(digests, keysATrip) {
		trip := r.writeTrip()
		w := r.write(ctx, trip, *t, chunk)
		if err := r.send(ctx, trip); err != nil {
			return err
		}
		won, lost := w.won()
		if len(lost) > 0 {
			return errLostUpload
		}
		if r.local.Spec().Grow {
			t.Held += uint64(block.CountTrue(won))
		}
	}
	return nil
}

// verify checks that the upload is whole, and that no node has gone back to older data since the
// fence, which could have cost the journal or the upload some keys. It returns the nodes to record.
func (r *rebuild) verify(ctx context.Context) ([]string, error) {
	future := header{Spec: stored(r.local.Spec()), Content: built, Tables: tablesOf(r.uploaded)}
	if err := r.checkStamps(ctx, r.shardKeys(future.live(r.v.clock())...)); errors.Is(err, errLost) {
		return nil, errLostUpload
	} else if err != nil || r.histories == nil {
		return nil, err
	}
	nodes, err := r.router.Census(ctx)
	if err != nil {
		return nil, err
	}
	trusted, ok := admit(r.histories, nodes)
	if !ok {
		return nil, errors.New("a node restarted or failed over meanwhile; run it again")
	}
	return trusted, nil
}
