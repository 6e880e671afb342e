package server

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// metric is the value of one series.
func metric(t *testing.T, text, series string) float64 {
	t.Helper()
	_, rest, found := strings.Cut(text, "\n"+series+" ")
	if !found {
		t.Fatalf("there is no %s", series)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return must(strconv.ParseFloat(value, 64))
}

func TestMetricsShowAThousandFiltersAndCountAll(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := start(t, on(redis))
	w := s.dial()
	for i := range 1010 {
		w.send(encode("BF.RESERVE", fmt.Sprintf("f%04d", i), "0.01", "10"))
	}
	for range 1010 {
		w.reply()
	}
	w.play("BF.RESERVE large 0.01 100000 => +OK")
	redis.Do("DEL", redis.Do("KEYS", "bloomgate:f1009:*.0"))

	var text string
	testenv.Eventually(t, "the filters to be looked over", func() bool {
		text = s.expect("GET /metrics", "", 200)
		return strings.Contains(text, "\nbloomgate_filter_ready{")
	})
	if shown := strings.Count(text, "\nbloomgate_filter_ready{"); shown != 1000 {
		t.Errorf("%d filters are shown", shown)
	}
	for series, want := range map[string]float64{
		"bloomgate_ready": 1, "bloomgate_filters": 1011, "bloomgate_filters_not_ready": 1,
		`bloomgate_filter_ready{filter="f1009"}`: 0, `bloomgate_filter_ready{filter="large"}`: 1,
	} {
		if got := metric(t, text, series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
}

func TestMetricsSampleFiltersInRedis(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := start(t, on(redis))
	const keys = 200_000
	filters := map[string]struct {
		settings string
		overfull float64
	}{
		"sparse":   {"capacity=3M", 0},
		"full":     {"capacity=200000&grow=false&rate=1e-9", 0},
		"overfull": {"capacity=180000&grow=false", 1},
		"grown":    {"capacity=20000&grow=true", 0},
	}
	for name, f := range filters {
		s.expect("PUT /v1/filters/"+name+"/keys?"+f.settings, lines("k", keys), 200)
	}
	redis.Do("CONFIG", "RESETSTAT")
	text := s.expect("GET /metrics", "", 200)
	if sent := must(strconv.Atoi(redis.Info("total_net_output_bytes"))); sent > 400_000 {
		t.Errorf("Redis sent %d bytes for one scrape", sent)
	}
	for name, f := range filters {
		label := `{filter="` + name + `"}`
		if got := metric(t, text, "bloomgate_filter_keys"+label); math.Abs(got/keys-1) > 0.1 {
			t.Errorf("%s has %v keys, want about %d", name, got, keys)
		}
		if got := metric(t, text, "bloomgate_filter_overfull"+label); got != f.overfull {
			t.Errorf("%s: overfull is %v", name, got)
		}
	}

	redis.Kill()
	testenv.Eventually(t, "all filters to count as not ready", func() bool {
		return metric(t, s.expect("GET /metrics", "", 200), "bloomgate_filters_not_ready") == float64(len(filters))
	})
	if ready := metric(t, s.expect("GET /metrics", "", 200), "bloomgate_ready"); ready != 0 {
		t.Errorf("without Redis, bloomgate_ready is %v", ready)
	}
}
