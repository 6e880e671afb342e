package javaformat_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

type flags = javaformat.Flags

var (
	redissonLongs = flags{Format: "redisson", Type: "long", Codec: "marshalling"}
	jdkBitmap     = flags{Format: "java-bitmap", KeySerializer: "jdk"}
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func connect(t *testing.T, addrs ...string) redis.UniversalClient {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return client
}

func TestCheck(t *testing.T) {
	for f, says := range map[flags]string{
		{Format: "Guava", Type: "CHARS"}: "",
		redissonLongs:                    "",
		jdkBitmap:                        "",
		{Format: "java-bitmap", Type: "string", KeySerializer: "string"}: "",

		{Type: "long"}:                                              "needs --format",
		{Format: "bloom"}:                                           "--format is one of",
		{Format: "guava"}:                                           "needs --java-type",
		{Format: "guava", Type: "double"}:                           "--java-type is one of",
		{Format: "guava", Type: "long", Codec: "kryo5"}:             "--codec does not apply",
		{Format: "redisson", Type: "long"}:                          "needs --codec",
		{Format: "redisson", Type: "chars", Codec: "kryo5"}:         "--java-type is one of",
		{Format: "redisson", Type: "long", Codec: "bytes"}:          "takes keys of the types [bytes]",
		{Format: "java-bitmap"}:                                     "needs --key-serializer",
		{Format: "java-bitmap", Type: "long", KeySerializer: "jdk"}: "--java-type is one of string;",
	} {
		if err := f.Check(); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%v: error is %v, want %q", f, err, says)
		}
	}
}

func TestCheckKey(t *testing.T) {
	for f, bad := range map[flags]string{redissonLongs: "x", jdkBitmap: "\xff", {Format: "guava", Type: "Int"}: "3000000000"} {
		if f.KeyType().Check("7") != nil || f.KeyType().Check(bad) == nil {
			t.Errorf("%v refuses 7 or takes %q", f, bad)
		}
	}
}

func TestFormatMustSuitThePlace(t *testing.T) {
	if _, err := javaformat.ReadFile(redissonLongs, "f"); err == nil || !strings.Contains(err.Error(), "redis://") {
		t.Errorf("error is %v", err)
	}
	if _, err := javaformat.OpenRedis(t.Context(), flags{Format: "guava", Type: "long"}, nil, "f"); err == nil || !strings.Contains(err.Error(), "is a file") {
		t.Errorf("error is %v", err)
	}
}

func finders(trials []javaformat.Trial) (found []string) {
	for _, trial := range trials {
		if trial.Maybe {
			found = append(found, trial.Flags.String())
		}
	}
	return found
}

func TestFile(t *testing.T) {
	f, path := flags{Format: "guava", Type: "int"}, filepath.Join(t.TempDir(), "f")
	made := must(javaformat.NewFile(f, 100, 1e-6))
	settest.Add(t, made, "42")
	if err := bloomgate.Save(path, made); err != nil {
		t.Fatal(err)
	}
	settest.Members(t, must(javaformat.ReadFile(f, path)), "42")
	trials := must(javaformat.SurveyFile(t.Context(), flags{Format: "guava"}, path, "42"))
	if got := finders(trials); len(trials) != 5 || !slices.Equal(got, []string{"--format guava --java-type int"}) {
		t.Errorf("of %d trials, %q find it", len(trials), got)
	}
	if trials := must(javaformat.SurveyFile(t.Context(), f, path, "x")); len(trials) != 3 || finders(trials) != nil {
		t.Errorf("the trials of a word are %+v", trials)
	}

	if !javaformat.LooksLikeGuava(path) || javaformat.LooksLikeGuava(filepath.Dir(path)) {
		t.Error("the file is not taken for Guava's, or its folder is")
	}
	if err := os.Truncate(path, 100); err != nil || javaformat.LooksLikeGuava(path) {
		t.Errorf("a part of the file is taken for Guava's, or error %v", err)
	}
}

func build(t *testing.T, f flags, client redis.UniversalClient, capacity uint64, keys ...string) error {
	return javaformat.ReplaceRedis(t.Context(), f, client, "f", capacity, 1e-6, false, func(filter javaformat.Filter) error {
		_, err := filter.Add(t.Context(), keys...)
		return err
	})
}

func TestSurveyRedis(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	for _, f := range []flags{jdkBitmap, redissonLongs} {
		if _, err := javaformat.SurveyRedis(t.Context(), flags{Format: f.Format}, client, "f", "42"); !errors.Is(err, bloomgate.ErrNotReady) {
			t.Errorf("%v: before the build the error is %v", f, err)
		}
		if err := build(t, f, client, 100, "42"); err != nil {
			t.Fatal(err)
		}
		if got := finders(must(javaformat.SurveyRedis(t.Context(), flags{Format: f.Format}, client, "f", "42"))); !slices.Equal(got, []string{f.String()}) {
			t.Errorf("%q find the member of %v", got, f)
		}
	}
}

func TestReplaceRedisReplacesInOneStep(t *testing.T) {
	cluster := testenv.Redis7.Cluster(t)
	client, ctx := connect(t, cluster.Addrs...), t.Context()
	for _, f := range []flags{jdkBitmap, redissonLongs} {
		holds := func(want ...bool) {
			t.Helper()
			if got := settest.Has(t, must(javaformat.OpenRedis(ctx, f, client, "f")), "1", "2"); !slices.Equal(got, want) {
				t.Errorf("%v: Has gives %v, want %v", f, got, want)
			}
		}
		if err := build(t, f, client, 100, "1"); err != nil {
			t.Fatal(err)
		}
		failure := errors.New("bad input")
		for _, result := range []error{failure, nil} {
			err := javaformat.ReplaceRedis(ctx, f, client, "f", 100, 1e-6, true, func(draft javaformat.Filter) error {
				settest.Add(t, draft, "2")
				holds(true, false)
				return result
			})
			if !errors.Is(err, result) {
				t.Errorf("%v: error is %v, want %v", f, err, result)
			}
		}
		holds(false, true)
	}
	if err := build(t, redissonLongs, client, 200, "3"); !errors.Is(err, bloomgate.ErrIncompatible) || !strings.Contains(err.Error(), "100 keys") {
		t.Errorf("with another size the error is %v", err)
	}
	var left []string
	for _, addr := range cluster.Addrs {
		for _, key := range connect(t, addr).Keys(ctx, "*").Val() {
			if left = append(left, key); client.TTL(ctx, key).Val() != -1 {
				t.Errorf("%q expires", key)
			}
		}
	}
	if len(left) != 3 {
		t.Errorf("the keys are %q", left)
	}
}

func TestReplaceRedisBesideWriters(t *testing.T) {
	client, ctx := connect(t, testenv.Redis(t).Addr), t.Context()
	for _, f := range []flags{redissonLongs, {Format: "java-bitmap", KeySerializer: "string"}} {
		client.FlushAll(ctx)
		live := func() javaformat.Filter { return must(javaformat.OpenRedis(ctx, f, client, "f")) }
		during := func(event func()) error {
			return javaformat.ReplaceRedis(ctx, f, client, "f", 100, 1e-6, true, func(draft javaformat.Filter) error {
				event()
				_, err := draft.Add(ctx, "2")
				return err
			})
		}
		if err := errors.Join(build(t, f, client, 100, "1"), during(func() { settest.Add(t, live(), "1", "3") })); err != nil {
			t.Fatal(err)
		}
		settest.Members(t, live(), "1", "2", "3")

		err := during(func() {
			settest.Add(t, live(), "4")
			client.Del(ctx, "f")
		})
		if !errors.Is(err, bloomgate.ErrNotReady) || client.Exists(ctx, "f").Val() != 0 {
			t.Errorf("%v: a build that missed an evicted add gives error %v", f, err)
		}
		if err := build(t, f, client, 100, "4"); err != nil {
			t.Fatalf("%v: the repair: %v", f, err)
		}
		settest.Members(t, live(), "4")
	}
}

func TestReplaceRedisLosesNoKeyUnasked(t *testing.T) {
	client, ctx := connect(t, testenv.Redis(t).Addr), t.Context()
	for name, c := range map[string]struct {
		input, meanwhile []string
		shed             bool
		err              error
		holds            []bool // 1, 2 and 3, of which the old filter has 1
	}{
		"the input has every key":     {input: []string{"1", "2"}, holds: []bool{true, true, false}},
		"an older export":             {input: []string{"2"}, err: javaformat.ErrWouldShed, holds: []bool{true, false, false}},
		"no input":                    {err: javaformat.ErrWouldShed, holds: []bool{true, false, false}},
		"an add that sets no new bit": {input: []string{"2"}, meanwhile: []string{"1"}, err: javaformat.ErrWouldShed, holds: []bool{true, false, false}},
		"an add that sets bits":       {input: []string{"1", "2"}, meanwhile: []string{"3"}, holds: []bool{true, true, true}},
		"shed":                        {input: []string{"2"}, shed: true, holds: []bool{false, true, false}},
		"shed beside a writer":        {input: []string{"2"}, meanwhile: []string{"3"}, shed: true, holds: []bool{true, true, true}},
	} {
		for _, f := range []flags{redissonLongs, jdkBitmap} {
			t.Run(name+"/"+f.Format, func(t *testing.T) {
				client.FlushAll(ctx)
				if err := build(t, f, client, 100, "1"); err != nil {
					t.Fatal(err)
				}
				live := func() javaformat.Filter { return must(javaformat.OpenRedis(ctx, f, client, "f")) }
				err := javaformat.ReplaceRedis(ctx, f, client, "f", 100, 1e-6, c.shed, func(draft javaformat.Filter) error {
					settest.Add(t, draft, c.input...)
					settest.Add(t, live(), c.meanwhile...)
					return nil
				})
				if got := settest.Has(t, live(), "1", "2", "3"); !errors.Is(err, c.err) || !slices.Equal(got, c.holds) {
					t.Errorf("the error is %v, and Has gives %v", err, got)
				}
			})
		}
	}
}

func TestRepairKeepsTheAddsSinceTheLoss(t *testing.T) {
	client, ctx := connect(t, testenv.Redis(t).Addr), t.Context()
	if err := build(t, redissonLongs, client, 100, "1"); err != nil {
		t.Fatal(err)
	}
	client.Del(ctx, "f")
	client.SetBit(ctx, "f", 0, 1) // Java's next add
	if err := build(t, redissonLongs, client, 100, "2"); err != nil || client.GetBit(ctx, "f", 0).Val() != 1 {
		t.Errorf("the error is %v, or Java's bit is gone", err)
	}
	settest.Members(t, must(javaformat.OpenRedis(ctx, redissonLongs, client, "f")), "2")
}

func TestReplaceRedisUnderTheWrongSerializer(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	client.SetBit(t.Context(), "f", 0, 1)
	if err := build(t, jdkBitmap, client, 1, "1"); !errors.Is(err, bloomgate.ErrIncompatible) || client.DBSize(t.Context()).Val() != 1 {
		t.Errorf("the error is %v, or it made a second bitmap", err)
	}
}

func TestReplaceRedisKeepsOtherData(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	client.LPush(t.Context(), "f", "x")
	if err := build(t, redissonLongs, client, 100, "1"); !errors.Is(err, bloomgate.ErrIncompatible) || client.LLen(t.Context(), "f").Val() != 1 {
		t.Errorf("error is %v, or the list is gone", err)
	}
}
