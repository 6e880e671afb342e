package javabitmap_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/javabitmap"
	"github.com/bloomgate/bloomgate/internal/java/javatest"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

const vectors = "testdata/java-bitmap-vectors.json"

func start(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: testenv.Redis(t).Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return client
}

func create(t *testing.T, client *redis.Client, name string, serializer javabitmap.KeySerializer) *javabitmap.Filter {
	t.Helper()
	f, created, err := javabitmap.TryInit(t.Context(), client, name, serializer)
	if err != nil || !created {
		t.Fatalf("TryInit gives created=%v and error %v", created, err)
	}
	return f
}

// The contract's own keys collide under hashCode, as "" and a run of zero bytes do. Four letters
// never do, and keep the bitmap small.
func TestContract(t *testing.T) {
	client, made := start(t), 0
	settest.Run(t, settest.Contract{
		Keys: 2000, FixedRate: 2000.0 / (1 << 31),
		Key: func(i int) string {
			return string([]byte{byte('a' + i%26), byte('a' + i/26%26), byte('a' + i/676%26), byte('a' + i/17576)})
		},
		New: func(t *testing.T, _ uint64, _ float64) bloomgate.Set {
			made++
			return create(t, client, strconv.Itoa(made), javabitmap.JDKSerializer)
		},
	})
}

func TestOffsetVectors(t *testing.T) {
	client, ctx := start(t), t.Context()
	f, taken := create(t, client, "f", javabitmap.StringSerializer), map[int64]bool{}
	for _, v := range javatest.Load[struct {
		Input  javatest.Input
		Offset int64
	}](t, vectors, "offsets") {
		key, known := v.Input.Key(), taken[v.Offset] || v.Offset < 0
		if maybe, added := settest.Has(t, f, key)[0], settest.Add(t, f, key)[0]; maybe != known || added == known {
			t.Errorf("%q: Has gives %v and Add %v", key, maybe, added)
		}
		if v.Offset >= 0 {
			if taken[v.Offset] = true; client.GetBit(ctx, "f", v.Offset).Val() != 1 {
				t.Errorf("%q does not set bit %d", key, v.Offset)
			}
		}
	}
	if info, err := f.Info(ctx); err != nil || info.Count != uint64(len(taken)) || info.Bytes != 241972938 {
		t.Errorf("with %d bits set, Info gives %+v and error %v", len(taken), info, err)
	}
}

func TestKeyNameVectors(t *testing.T) {
	client := start(t)
	for _, v := range javatest.Load[struct {
		Name   javatest.Input
		String javatest.Hex `json:"string_serializer"`
		JDK    javatest.Hex `json:"jdk_serializer"`
		Prefix javatest.Hex `json:"jdk_prefix"`
		Length int          `json:"jdk_len"`
	}](t, vectors, "key_names") {
		keyUnder := func(serializer javabitmap.KeySerializer) string {
			client.FlushAll(t.Context())
			create(t, client, v.Name.Key(), serializer)
			return client.RandomKey(t.Context()).Val()
		}
		if got := keyUnder(javabitmap.JDKSerializer); !strings.HasPrefix(got, string(v.JDK)+string(v.Prefix)) || len(got) != len(v.JDK)+v.Length {
			t.Errorf("%.20q: the JDK key is %.40x", v.Name.Key(), got)
		}
		if got := keyUnder(javabitmap.StringSerializer); v.Length == 0 && got != string(v.String) {
			t.Errorf("%.20q: the string key is %.40x", v.Name.Key(), got)
		}
	}
}

func TestKeyWithNoAbsoluteValueInABatch(t *testing.T) {
	f := create(t, start(t), "f", javabitmap.StringSerializer)
	if got := settest.Add(t, f, "a", "GydZG_", "b", "a"); !slices.Equal(got, []bool{true, false, true, false}) {
		t.Errorf("Add gives %v", got)
	}
	if got := settest.Has(t, f, "GydZG_", "c", "a", "GydZG_"); !slices.Equal(got, []bool{true, false, true, true}) {
		t.Errorf("Has gives %v", got)
	}
}

func TestOpenRefuses(t *testing.T) {
	client := start(t)
	create(t, client, "f", javabitmap.JDKSerializer)
	client.LPush(t.Context(), "list", "x")
	for _, c := range []struct {
		name       string
		serializer javabitmap.KeySerializer
		says       string
	}{
		{"f", javabitmap.StringSerializer, "has one under the jdk serializer"},
		{"g", javabitmap.JDKSerializer, "no bitmap"},
		{"list", javabitmap.StringSerializer, "something other than a bitmap"},
		{"f", "", "no key serializer"},
	} {
		if _, err := javabitmap.Open(t.Context(), client, c.name, c.serializer); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: error is %v", c, err)
		}
	}
}

func TestTryInitUnderTheWrongSerializer(t *testing.T) {
	client := start(t)
	create(t, client, "f", javabitmap.JDKSerializer)
	_, _, err := javabitmap.TryInit(t.Context(), client, "f", javabitmap.StringSerializer)
	if !errors.Is(err, bloomgate.ErrIncompatible) || client.DBSize(t.Context()).Val() != 1 {
		t.Errorf("the error is %v, or it made a second bitmap", err)
	}
}

func TestLossIsNeverANo(t *testing.T) {
	client, ctx := start(t), t.Context()
	writer := create(t, client, "f", javabitmap.StringSerializer)
	settest.Add(t, writer, "a")
	reader, created, err := javabitmap.TryInit(ctx, client, "f", javabitmap.StringSerializer)
	if err != nil || created {
		t.Fatalf("a second TryInit gives created=%v and error %v", created, err)
	}
	for _, command := range [][]any{{"DEL", "f"}, {"SETBIT", "f", 'b', 1}} {
		client.Do(ctx, command...)
		for _, f := range []*javabitmap.Filter{writer, reader} {
			_, addErr := f.Add(ctx, "c")
			if _, hasErr := f.Has(ctx, "a"); !errors.Is(hasErr, bloomgate.ErrNotReady) || !errors.Is(addErr, bloomgate.ErrNotReady) {
				t.Errorf("after %v, Has gives error %v and Add %v", command, hasErr, addErr)
			}
		}
	}
}

func TestInvalidKeyChangesNothing(t *testing.T) {
	f := create(t, start(t), "f", javabitmap.StringSerializer)
	if _, err := f.Add(t.Context(), "a", "\xff"); !errors.Is(err, bloomgate.ErrInvalidKey) || settest.Has(t, f, "a")[0] {
		t.Errorf("error is %v, or the other key was added", err)
	}
}
