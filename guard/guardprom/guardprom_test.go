package guardprom_test

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/guard/guardprom"
)

func TestEveryCounterIsExportedUnderItsName(t *testing.T) {
	stats, want := guard.Stats{Filtering: true}, map[string]float64{"bloomgate_guard_filtering": 1}
	for field, value := range reflect.ValueOf(&stats).Elem().Fields() {
		if value.CanUint() {
			value.SetUint(uint64(100 + field.Index[0]))
			want["bloomgate_guard_"+field.Tag.Get("json")+"_total"] = float64(value.Uint())
		}
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(
		guardprom.NewCollector("a", func() guard.Stats { return stats }),
		guardprom.NewCollector("b", func() guard.Stats { return guard.Stats{} }),
	)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		a := family.GetMetric()[0]
		got[family.GetName()] = a.GetCounter().GetValue() + a.GetGauge().GetValue()
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func ExampleNewCollector() {
	set, _ := bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 0.01})
	load := func(context.Context, string) (string, error) { return "", guard.ErrNotFound }
	users, err := guard.New(context.Background(), set, load, guard.Options[string]{Filled: true, AllWritesGuarded: true})
	if err != nil {
		log.Fatal(err)
	}
	defer users.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(guardprom.NewCollector("users", users.Stats))

	families, _ := registry.Gather()
	fmt.Println(families[0].GetName())
	// Output: bloomgate_guard_audits_total
}
