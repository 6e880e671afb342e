package guard_test

import (
	"testing"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
)

func BenchmarkGet(b *testing.B) {
	const n = 10_000
	for name, keys := range map[string][]string{"cached": numbers(0, n), "missing": numbers(n, n)} {
		b.Run(name, func(b *testing.B) {
			db := newTable(numbers(0, n)...)
			set, _ := bloomgate.NewSet(bloomgate.Config{Capacity: n, Rate: 0.01})
			g, err := guard.New(b.Context(), set, db.load, options{Keys: db.keys, Warm: db.keys, AllWritesGuarded: true, WriteTimeout: 100 * time.Millisecond})
			if err != nil || g.Ready(b.Context()) != nil {
				b.Fatal("the guard did not start", err)
			}
			defer g.Close()
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for i, ctx := 0, b.Context(); pb.Next(); i++ {
					_, _ = g.Get(ctx, keys[i%n])
				}
			})
		})
	}
}
