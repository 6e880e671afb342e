package bloomgate_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/bloomgate/bloomgate"
)

// These are for profiling. The comparison with other libraries is in bench/.

// benchKeys makes 16-byte keys that lie side by side in memory.
func benchKeys(first, n int) []string {
	text := make([]byte, 0, 16*n)
	for i := range n {
		text = strconv.AppendUint(text, 1<<60+uint64(first+i), 16)
	}
	all, keys := string(text), make([]string, n)
	for i := range keys {
		keys[i] = all[16*i:][:16]
	}
	return keys
}

func BenchmarkFilter(b *testing.B) {
	const batch = 1000
	for _, cfg := range []bloomgate.Config{
		{Capacity: 100_000, Rate: 0.01},
		{Capacity: 100_000_000, Rate: 0.01},
		{Capacity: 20_000_000, Rate: 1e-6},
	} {
		keys := benchKeys(0, int(min(cfg.Capacity, 4_000_000)))
		answers := make([]bool, 0, batch)
		for _, row := range []struct {
			name string
			call func(f *bloomgate.Filter[string], keys []string)
		}{
			{"HasMany", func(f *bloomgate.Filter[string], keys []string) { f.HasMany(answers, keys) }},
			{"AddMany", func(f *bloomgate.Filter[string], keys []string) { f.AddMany(answers, keys) }},
			{"Has", func(f *bloomgate.Filter[string], keys []string) {
				for i, key := range keys {
					answers[:batch][i] = f.Has(key)
				}
			}},
			{"Add", func(f *bloomgate.Filter[string], keys []string) {
				for i, key := range keys {
					answers[:batch][i] = f.Add(key)
				}
			}},
		} {
			b.Run(fmt.Sprintf("%d@%v/%s", cfg.Capacity, cfg.Rate, row.name), func(b *testing.B) {
				others := benchKeys(len(keys), len(keys)/10) // enough to touch every page
				for done := 0; done < b.N; {
					b.StopTimer()
					f, err := bloomgate.New[string](cfg)
					if err != nil {
						b.Fatal(err)
					}
					f.AddMany(nil, others)
					b.StartTimer()
					for i := 0; i < len(keys) && done < b.N; i, done = i+batch, done+batch {
						row.call(f, keys[i:i+batch])
					}
				}
			})
		}
	}
}
