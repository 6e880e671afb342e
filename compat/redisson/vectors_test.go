package redisson_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/redisson"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/javatest"
	"github.com/bloomgate/bloomgate/internal/settest"
)

const vectors = "testdata/redisson-vectors.json"

var codecs = map[string]redisson.Codec{
	"Kryo5Codec": redisson.Kryo5Codec, "MarshallingCodec": redisson.MarshallingCodec, "JsonJacksonCodec": redisson.JSONJacksonCodec,
	"StringCodec": redisson.StringCodec, "LongCodec": redisson.StringCodec, "ByteArrayCodec": redisson.ByteArrayCodec,
}

// stored opens an empty filter whose config has only a size and a number of hashes.
func stored(t *testing.T, client redis.UniversalClient, keys java.Type, codec redisson.Codec, size uint64, hashes int) bloomgate.Set {
	ctx := t.Context()
	client.Set(ctx, "f", "", 0)
	client.HSet(ctx, "{f}:config", "size", size, "hashIterations", hashes)
	switch keys {
	case java.Long:
		return must(redisson.Open[int64](ctx, client, "f", codec)).Set()
	case java.Int:
		return must(redisson.Open[int32](ctx, client, "f", codec)).Set()
	case java.Bytes:
		return must(redisson.Open[[]byte](ctx, client, "f", codec)).Set()
	default:
		return must(redisson.Open[string](ctx, client, "f", codec)).Set()
	}
}

func explain(t *testing.T, set bloomgate.Set, key string) (encoded []byte, indexes []uint64) {
	e := must(set.(java.Set).Explain(t.Context(), key))
	for _, bit := range e.Bits {
		indexes = append(indexes, bit.Index)
	}
	return e.Bytes, indexes
}

// The first index is h1 and the second h1+h2, each without its top bit and modulo the size.
func TestHashVectors(t *testing.T) {
	const size = 4294967291 // a prime, so that every bit of the hash counts
	_, client := start(t)
	set := stored(t, client, java.Bytes, redisson.ByteArrayCodec, size, 2)
	for _, v := range javatest.Load[struct {
		Bytes  javatest.Hex
		H1, H2 string
	}](t, vectors, "hash") {
		var h1, h2 uint64
		must(fmt.Sscanf(v.H1+" "+v.H2, "%x %x", &h1, &h2))
		if _, got := explain(t, set, string(v.Bytes)); !slices.Equal(got, []uint64{h1 << 1 >> 1 % size, (h1 + h2) << 1 >> 1 % size}) {
			t.Errorf("%+v: indexes are %v", v, got)
		}
	}
}

func TestElementVectors(t *testing.T) {
	type row struct {
		Codec, Value string
		Input        javatest.Input
		Bytes        javatest.Hex
		Prefix       javatest.Hex `json:"bytes_prefix"`
		Length       int          `json:"bytes_len"`
		Size         uint64
		K            int
		Indexes      []uint64
	}
	_, client := start(t)
	for _, v := range javatest.Load[row](t, vectors, "elements") {
		encoded, indexes := explain(t, stored(t, client, v.Input.Type, codecs[v.Codec], v.Size, v.K), v.Input.Key())
		if !bytes.HasPrefix(encoded, append(v.Bytes, v.Prefix...)) || len(encoded) != len(v.Bytes)+v.Length || !slices.Equal(indexes, v.Indexes) {
			t.Errorf("%s of the %s %.40q: bytes %.40x and indexes %v, want %+v", v.Codec, v.Input.Type, v.Input.Key(), encoded, indexes, v)
		}
	}
	for _, v := range javatest.Load[row](t, vectors, "large") {
		if _, indexes := explain(t, stored(t, client, java.String, codecs[v.Codec], v.Size, v.K), v.Value); !slices.Equal(indexes, v.Indexes) {
			t.Errorf("%q: indexes are %v, want %v", v.Value, indexes, v.Indexes)
		}
	}
}

func TestSizingVectors(t *testing.T) {
	_, client := start(t)
	ctx := t.Context()
	for _, v := range javatest.Load[struct {
		N      int64
		P      float64
		Config map[string]string
	}](t, vectors, "sizing") {
		client.FlushAll(ctx)
		_, _, err := redisson.TryInit[string](ctx, client, "f", redisson.StringCodec, v.N, v.P)
		got := client.HGetAll(ctx, "{f}:config").Val()
		if strings.HasPrefix(v.Config["size"], "-") { // Redisson stores a config that nobody can use
			client.HSet(ctx, "{f}:config", v.Config)
			if _, err := redisson.Open[string](ctx, client, "f", redisson.StringCodec); !errors.Is(err, bloomgate.ErrCorrupt) {
				t.Errorf("%+v: Open gives error %v", v, err)
			}
			v.Config = nil
		}
		if (err != nil) != (v.Config == nil) || !maps.Equal(got, v.Config) {
			t.Errorf("%+v: got %v and error %v", v, got, err)
		}
	}
}

func TestKeyNameVectors(t *testing.T) {
	_, client := start(t)
	for _, v := range javatest.Load[map[string]string](t, vectors, "key_names") {
		client.FlushAll(t.Context())
		create(t, client, v["name"])
		if got := client.Keys(t.Context(), "*").Val(); len(got) != 2 || !slices.Contains(got, v["bitmap_key"]) || !slices.Contains(got, v["config_key"]) {
			t.Errorf("%v: the keys are %q", v, got)
		}
	}
}

func TestFilterVectors(t *testing.T) {
	_, client := start(t)
	for _, v := range javatest.Load[struct {
		Codec            string
		N                int64
		P                float64
		Inserted, Probed int
		Bitmap           javatest.Hex
		Count            uint64
		Known            []int `json:"add_returned_false_4_7_0"`
		Positives        []int `json:"false_positives_4_7_0"`
		OldPositives     []int `json:"false_positives_3_15_0"`
	}](t, vectors, "filters") {
		t.Run(v.Codec, func(t *testing.T) {
			ctx, key := t.Context(), javatest.Text
			if _, _, err := redisson.TryInit[string](ctx, client, v.Codec, codecs[v.Codec], v.N, v.P); err != nil {
				t.Fatal(err)
			}
			set := must(redisson.Open[string](ctx, client, v.Codec, codecs[v.Codec])).Set()
			if v.Codec == "LongCodec" {
				key = func(i int) string { return fmt.Sprint(int64(i-100) * 10000000019) }
				set = must(redisson.Open[int64](ctx, client, v.Codec, codecs[v.Codec])).Set()
			}
			known := javatest.Where(settest.Add(t, set, javatest.Keys(key, 0, v.Inserted)...), false, 0)
			positives := javatest.Where(settest.Has(t, set, javatest.Keys(key, v.Inserted, v.Probed)...), true, v.Inserted)
			if got := client.Get(ctx, v.Codec).Val(); got != string(v.Bitmap) {
				t.Errorf("the bitmap is %x, want %x", got, v.Bitmap)
			}
			if got := must(set.Info(ctx)); got.Count != v.Count || got.Capacity != uint64(v.N) || got.Rate != v.P {
				t.Errorf("Info is %+v, want a count of %d", got, v.Count)
			}
			if v.Codec != "MarshallingCodec" && (!slices.Equal(known, v.Known) || !slices.Equal(positives, v.Positives)) {
				t.Errorf("known keys are %v and false positives %v, want %v and %v", known, positives, v.Known, v.Positives)
			}
			if slices.ContainsFunc(positives, func(i int) bool { return !slices.Contains(v.OldPositives, i) }) {
				t.Errorf("false positives are %v, not all among those of 3.15.0", positives)
			}
		})
	}
}
