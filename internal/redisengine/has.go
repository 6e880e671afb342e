package redisengine

import (
	"context"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// has answers the calls' keys, in order.
func (f *Handle) has(ctx context.Context, calls []*call) ([]bool, error) {
	var (
		o        = f.start()
		list     keyList
		spelled  spelling
		answers  []bool
		lookOnce = func() (err error) {
			if err := o.ready(ctx); err != nil {
				return err
			}
			if list.digests == nil || spelled != o.v.Spec.spelling() {
				if list, err = f.gather(calls, o.v.Spec); err != nil {
					return err
				}
				spelled, answers = o.v.Spec.spelling(), nil
			}
			o.answered = nil
			rest := list.digests[len(answers):]
			found, err := o.look(ctx, rest[:min(len(rest), keysATrip)])
			if err != nil {
				return err
			}
			answers = append(answers, found...)
			return o.checkHistories(ctx)
		}
	)
	for len(answers) == 0 || len(answers) < len(list.digests) {
		if err := retry(lookOnce); err != nil {
			return nil, err
		}
	}
	return spell.Any(answers, list.ends), nil
}

// look reports which digests any live table has, in one trip.
func (o *operation) look(ctx context.Context, digests []block.Digest) ([]bool, error) {
	trip, tables := o.trip(), o.v.live(o.v.now)
	readings := o.readAll(ctx, trip, tables, digests)
	if _, err := o.sendChecked(ctx, trip, false); err != nil {
		return nil, err
	}
	answers, live := make([]bool, len(digests)), o.v.live(o.now)
	for _, r := range readings {
		if !holds(live, r.table.ID) {
			continue
		}
		found, err := o.found(ctx, r)
		if err != nil {
			return nil, o.unlessRetired(ctx, r.table, err)
		}
		for i := range answers {
			answers[i] = answers[i] || found[i]
		}
	}
	if len(live) < len(tables) {
		_, _ = o.load(ctx) // only so that later calls leave the expired tables out
	}
	return answers, nil
}
