package interop

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/redisson"
)

// redissonPair is a Redisson client and a Go client of the same Redis.
type redissonPair struct {
	peer
	client       redis.UniversalClient
	defaultCodec redisson.Codec
	// skipsABit is true of a version that tests, and reports on, all but a key's last bit.
	skipsABit bool
}

func (r redissonPair) run(name string, test func(r redissonPair)) {
	r.t.Run(name, func(t *testing.T) {
		r.peer = r.in(t)
		test(r)
	})
}

func testRedisson(t *testing.T, addrs []string) {
	for _, version := range []struct {
		name         string
		jars         *jars
		defaultCodec redisson.Codec
	}{
		{"3.15.0", oldJars, redisson.MarshallingCodec},
		{"4.8.0", newJars, redisson.Kryo5Codec},
	} {
		t.Run(version.name, func(t *testing.T) {
			p := version.jars.use(t, "RedissonPeer")
			r := redissonPair{p, connect(p, addrs), version.defaultCodec, version.jars == oldJars}
			if len(addrs) == 1 {
				testCodecs(r)
				r.run("sizing", testRedissonSizing)
			} else { // a codec's bytes do not depend on the server
				testCodec(r, "", r.defaultCodec, texts())
			}
			r.run("both write at once", testRedissonAtOnce)
			r.run("expire and delete", testRedissonLifetime)
			r.run("Java starts again", testRedissonRestart)
		})
	}
}

func testCodecs(r redissonPair) {
	const stringCodec = "org.redisson.client.codec.StringCodec"
	for class, codec := range map[string]redisson.Codec{
		"":                                    r.defaultCodec,
		"org.redisson.codec.JsonJacksonCodec": redisson.JSONJacksonCodec,
		stringCodec:                           redisson.StringCodec,
	} {
		testCodec(r, class, codec, texts())
		testCodec(r, class, codec, longs())
		testCodec(r, class, codec, integers())
		if class != stringCodec {
			testCodec(r, class, codec, blobs())
		}
	}
	testCodec(r, "org.redisson.client.codec.LongCodec", redisson.StringCodec, longs())
	testCodec(r, "org.redisson.client.codec.LongCodec", redisson.StringCodec, integers())
	testCodec(r, "org.redisson.client.codec.ByteArrayCodec", redisson.ByteArrayCodec, blobs())
}

// testCodec has each side make a filter of the same keys, and then use the other's.
func testCodec[K key](r redissonPair, class string, codec redisson.Codec, keys sample[K]) {
	label := class[strings.LastIndex(class, ".")+1:]
	if class == "" {
		label = "default " + string(codec)
	}
	r.run(fmt.Sprintf("%s/%T", label, keys.members[0]), func(r redissonPair) {
		t, ctx := r.t, r.t.Context()
		byJava, byGo := "用户:"+t.Name(), "{"+t.Name()+"}:go"
		r.call("open", word(byJava), class)
		r.expect(true, "tryInit", sampleSize, 0.1)
		addedInJava := each(r.peer, "add", keys.members)
		ours := initInGo[K](r, byGo, codec, sampleSize, 0.1)
		addedInGo := must(ours.Add(ctx, keys.members...))
		r.sameBits(byJava, byGo)

		theirs := must(redisson.Open[K](ctx, r.client, byJava, codec))
		allFound(t, "Go", keys.members, must(theirs.Has(ctx, keys.members...)))
		r.call("open", word(byGo), class)
		allFound(t, "Java", keys.members, each(r.peer, "has", keys.members))
		r.expect(must(theirs.Info(ctx)).Count, "count")

		inGo, inJava := must(theirs.Has(ctx, keys.others...)), each(r.peer, "has", keys.others)
		if !slices.Contains(inGo, true) || !slices.Contains(inGo, false) {
			t.Error("the sample shows nothing: all of its answers are the same")
		}
		if !r.skipsABit {
			same(t, "add", keys.members, addedInGo, addedInJava)
			same(t, "false positives", keys.others, inGo, inJava)
			return
		}
		for i, key := range keys.others {
			if inGo[i] && !inJava[i] {
				t.Fatalf("%.80s is a false positive only in Go, which tests more bits", word(key))
			}
		}
	})
}

func initInGo[K key](r redissonPair, name string, codec redisson.Codec, capacity int64, rate float64) *redisson.Filter[K] {
	r.t.Helper()
	f, created, err := redisson.TryInit[K](r.t.Context(), r.client, name, codec, capacity, rate)
	if err != nil || !created {
		r.t.Fatalf("TryInit gives created=%v and error %v", created, err)
	}
	return f
}

func (r redissonPair) sameBits(a, b string) {
	r.t.Helper()
	get := func(name string) string { return must(r.client.Get(r.t.Context(), name).Result()) }
	if get(a) != get(b) {
		r.t.Errorf("the bitmaps of %s and %s differ", a, b)
	}
}

func testRedissonSizing(r redissonPair) {
	type arguments struct {
		capacity int64
		rate     float64
	}
	// The first four come out wrong with Go's own logarithm or constants.
	cases := []arguments{
		{40610944, 0.01}, {28785642, 0.01}, {14392821, 1e-4}, {34698293, 0.1},
		{448089842, 0.01}, {448089843, 0.01}, {10, 0}, {10, 1}, {0, 0.01}, {10, 1.5}, {10, -0.1}, {1000, 1e-3}, {1000, 9.5e-4},
	}
	for random := rand.New(rand.NewPCG(5, 6)); len(cases) < 300; {
		cases = append(cases, arguments{random.Int64N(1 << random.IntN(30)), math.Pow(10, -9*random.Float64())})
	}
	t, ctx := r.t, r.t.Context()
	for i, c := range cases {
		byJava, byGo := fmt.Sprint(t.Name(), ":java", i), fmt.Sprint(t.Name(), ":go", i)
		r.call("open", word(byJava), "")
		_, theirErr := r.try("tryInit", c.capacity, c.rate)
		_, _, ourErr := redisson.TryInit[string](ctx, r.client, byGo, r.defaultCodec, c.capacity, c.rate)
		if (ourErr == nil) != (theirErr == nil) {
			t.Errorf("%+v: Go gives error %v and Java %v", c, ourErr, theirErr)
		}
		if ourErr != nil || theirErr != nil {
			continue
		}
		ours, theirs := must(r.client.HGetAll(ctx, "{"+byGo+"}:config").Result()), must(r.client.HGetAll(ctx, "{"+byJava+"}:config").Result())
		if r.jars == oldJars { // it spells the rate without an exponent
			delete(ours, "falseProbability")
			delete(theirs, "falseProbability")
		}
		if !maps.Equal(ours, theirs) {
			t.Errorf("%+v: Go writes %v and Java %v", c, ours, theirs)
		}
		config := r.call("config")
		r.call("open", word(byGo), "")
		r.expect(config, "config")
	}
}

func testRedissonAtOnce(r redissonPair) {
	t, keys := r.t, make([]string, 1500)
	for i := range keys {
		keys[i] = fmt.Sprint("用户😀", i)
	}
	// Java initialises the filter and makes its bitmap.
	shared, alone := t.Name(), t.Name()+":alone"
	r.call("open", word(shared), "")
	r.expect(true, "tryInit", len(keys), 0.001)
	f := must(redisson.Open[string](t.Context(), r.client, shared, r.defaultCodec))
	each(r.peer, "add", keys[:1])
	if twice := writeAtOnce(r.peer, f, keys); twice > 0 && r.jars == newJars {
		t.Errorf("both sides were told that they added the same %d keys", twice)
	}
	must(initInGo[string](r, alone, r.defaultCodec, int64(len(keys)), 0.001).Add(t.Context(), keys...))
	r.sameBits(shared, alone)
}

func testRedissonLifetime(r redissonPair) {
	t, ctx := r.t, r.t.Context()
	f := initInGo[string](r, t.Name(), r.defaultCodec, 100, 0.01)
	r.call("open", word(t.Name()), "")
	r.expect(false, "tryInit", 100, 0.01)
	if each(r.peer, "has", []string{"a"})[0] {
		t.Error("Java finds a key in Go's empty filter")
	}
	if err := f.Expire(ctx, time.Hour); err != nil {
		t.Fatal(err)
	}
	if ms := must(strconv.Atoi(r.call("remainTimeToLive"))); ms < 3_000_000 || ms > 3_600_000 {
		t.Errorf("Java sees %d ms to live, of an hour", ms)
	}
	r.expect(true, "expire", 7200)
	if err := f.Expire(ctx, 0); err != nil {
		t.Fatal(err)
	}
	r.expect(-1, "remainTimeToLive")
	if err := f.Delete(ctx); err != nil {
		t.Fatal(err)
	}
	r.expect(false, "isExists")
}

// testRedissonRestart takes a member away in the ways that Java code does. Go must not say "no".
func testRedissonRestart(r redissonPair) {
	t, ctx := r.t, r.t.Context()
	f := initInGo[string](r, t.Name(), r.defaultCodec, 1000, 0.01)
	must(f.Add(ctx, "member"))
	refuses := func(after string, want error) {
		t.Helper()
		if maybe, err := f.Has(ctx, "member"); !errors.Is(err, want) {
			t.Errorf("after %s, Has gives %v and error %v; want %v", after, maybe, err, want)
		}
	}
	r.call("open", word(t.Name()), "")
	r.expect(true, "delete")
	refuses("delete", bloomgate.ErrNotReady)
	r.expect(true, "tryInit", 1000, 0.01)
	refuses("tryInit", bloomgate.ErrNotReady)
	each(r.peer, "add", []string{"another"})
	refuses("an add", bloomgate.ErrNotReady)
	if r.jars == newJars { // the old tryInit overwrites a config by itself
		r.expect(true, "delete")
	}
	r.call("tryInit", 2000, 0.01)
	refuses("a change of size", bloomgate.ErrIncompatible)
}
