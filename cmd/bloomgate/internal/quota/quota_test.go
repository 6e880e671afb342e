package quota_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
)

const mib = 1 << 20

func TestWhatARequestIsTold(t *testing.T) {
	for name, c := range map[string]struct {
		others, asked uint64
		want          error
	}{
		"alone":                       {0, 320 * mib, nil},
		"beside a large one":          {160 * mib, 160 * mib, nil},
		"beyond what is left":         {160 * mib, 161 * mib, quota.ErrOverloaded},
		"when the others have much":   {161 * mib, 3 * mib, quota.ErrOverloaded},
		"small, when all else is out": {320 * mib, 2 * mib, nil},
		"more than there ever is":     {0, 321 * mib, quota.ErrNoRoom},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := quota.ForRequests(384*mib, time.Second)
				budget.Lease().Settle(c.others)
				lease, start := budget.Lease(), time.Now()
				err := lease.Await(t.Context(), c.asked)
				if waited := time.Since(start) > 0; !errors.Is(err, c.want) || waited != errors.Is(err, quota.ErrOverloaded) {
					t.Errorf("got %v after %v, want %v", err, time.Since(start), c.want)
				}
				if lease.End(); budget.Used() != c.others {
					t.Errorf("%d bytes are left leased, want %d", budget.Used(), c.others)
				}
			})
		})
	}
}

func TestRequestsThatGrowTogetherAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 384 * mib
		budget := quota.ForRequests(limit, time.Minute)
		var requests sync.WaitGroup
		for range 40 {
			requests.Go(func() {
				body := budget.Lease()
				keys := body.Another()
				defer body.End()
				defer keys.End()
				for size := uint64(mib / 2); size <= 80*mib; size += mib {
					if err := errors.Join(body.Await(t.Context(), size), keys.Await(t.Context(), size)); err != nil || budget.Used() > limit {
						t.Errorf("at %d bytes: %v, with %d leased", size, err, budget.Used())
						return
					}
					time.Sleep(time.Millisecond)
				}
			})
		}
		if requests.Wait(); budget.Used() != 0 {
			t.Errorf("%d bytes are left leased", budget.Used())
		}
	})
}
