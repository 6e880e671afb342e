package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/feed"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

var (
	redissonLongs = javaformat.Flags{Format: "redisson", Type: "long", Codec: "marshalling"}
	jdkBitmap     = javaformat.Flags{Format: "java-bitmap", KeySerializer: "jdk"}
)

// javaPlace is a filter in one of Java's formats.
type javaPlace struct {
	t *testing.T
	store.Place
	capacity *uint64 // of a replacement
}

func locateJava(t *testing.T, address string, flags javaformat.Flags) *javaPlace {
	place, err := store.Locate(t.Context(), address, store.Options{Java: flags})
	p := &javaPlace{t: t, Place: place}
	p.must(err)
	t.Cleanup(func() { _ = place.Store.Close() })
	if !flags.IsBitmap() {
		p.capacity = new(uint64(100))
	}
	return p
}

func (p *javaPlace) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// replace calls meanwhile once the keys are in the draft.
func (p *javaPlace) replace(shed bool, meanwhile func() error, keys ...string) error {
	_, err := p.Store.Replace(p.t.Context(), p.Name, store.Replacement{
		Recipe: store.Recipe{Capacity: p.capacity, DefaultRate: 1e-6}, MaxShrink: 1, Shed: shed,
		Keys: func(_ context.Context, _ spell.Speller, use feed.Step) error {
			if err := use(&feed.Batch{Keys: keys}); err != nil || meanwhile == nil {
				return err
			}
			return meanwhile()
		},
	})
	return err
}

func (p *javaPlace) build(keys ...string) error { return p.replace(false, nil, keys...) }

func (p *javaPlace) add(keys ...string) error {
	f, err := p.Open(p.t.Context())
	if err == nil {
		_, err = f.Add(p.t.Context(), &feed.Batch{Keys: keys})
	}
	return err
}

// holds fails the test unless the filter has just these of the keys 1 to 4.
func (p *javaPlace) holds(want ...string) {
	p.t.Helper()
	f, err := p.Open(p.t.Context())
	p.must(err)
	all := []string{"1", "2", "3", "4"}
	maybe, err := f.Has(p.t.Context(), &feed.Batch{Keys: all})
	p.must(err)
	for i, key := range all {
		if maybe[i] != slices.Contains(want, key) {
			p.t.Fatalf("Has gives %v, and it should hold %v", maybe, want)
		}
	}
}

// survey gives the number of trials, and the flags that find the key.
func (p *javaPlace) survey(key string) (n int, found []string, err error) {
	trials, err := p.Store.(store.Surveyor).Survey(p.t.Context(), p.Name, key)
	for _, trial := range trials {
		if trial.Maybe {
			found = append(found, trial.Flags.String())
		}
	}
	return len(trials), found, err
}

func TestGuavaFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	p := locateJava(t, path, javaformat.Flags{Format: "Guava", Type: "INT"})
	p.must(p.build("4"))
	p.holds("4")
	if n, found, err := p.survey("4"); n != 5 || !slices.Equal(found, []string{"--format guava --java-type int"}) {
		t.Errorf("of %d trials, %q find it; error %v", n, found, err)
	}
	if n, found, err := p.survey("x"); n != 3 || found != nil {
		t.Errorf("of %d trials of a word, %q find it; error %v", n, found, err)
	}
	if !guava.IsFile(path) || guava.IsFile(filepath.Dir(path)) {
		t.Error("the file is not taken for Guava's, or its folder is")
	}
	if err := os.Truncate(path, 100); err != nil || guava.IsFile(path) {
		t.Errorf("a part of the file is taken for Guava's, or error %v", err)
	}
}

func TestJavaFilterIsReplacedInOneStep(t *testing.T) {
	t.Parallel()
	cluster, failure := testenv.Redis7.Cluster(t), errors.New("bad input")
	var p *javaPlace
	for _, flags := range []javaformat.Flags{jdkBitmap, redissonLongs} {
		p = locateJava(t, cluster.URL("f"), flags)
		p.must(p.build("1"))
		for _, result := range []error{failure, nil} {
			if err := p.replace(true, func() error { p.holds("1"); return result }, "2"); !errors.Is(err, result) {
				t.Errorf("%v: error is %v, want %v", flags, err, result)
			}
		}
		p.holds("2")
	}
	p.capacity = new(uint64(200))
	if err := p.build("3"); !errors.Is(err, bloomgate.ErrIncompatible) || !strings.Contains(err.Error(), "100 keys") {
		t.Errorf("with another size the error is %v", err)
	}
	var left []string
	for _, addr := range cluster.Addrs {
		node := redis.NewClient(&redis.Options{Addr: addr})
		for _, key := range node.Keys(t.Context(), "*").Val() {
			if left = append(left, key); node.TTL(t.Context(), key).Val() != -1 {
				t.Errorf("%q expires", key)
			}
		}
		_ = node.Close()
	}
	if len(left) != 3 {
		t.Errorf("the keys are %q", left)
	}
}

func TestJavaFiltersInRedis(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	run := func(name string, flags javaformat.Flags, test func(t *testing.T, p *javaPlace)) {
		t.Run(name+"/"+flags.Format, func(t *testing.T) {
			server.Do("FLUSHALL")
			test(t, locateJava(t, server.URL("f"), flags))
		})
	}
	for _, flags := range []javaformat.Flags{redissonLongs, jdkBitmap} {
		run("survey", flags, func(t *testing.T, p *javaPlace) {
			unknown := locateJava(t, server.URL("f"), javaformat.Flags{Format: flags.Format})
			if _, _, err := unknown.survey("42"); !errors.Is(err, bloomgate.ErrNotReady) {
				t.Errorf("before the build the error is %v", err)
			}
			p.must(p.build("42"))
			if _, found, err := unknown.survey("42"); !slices.Equal(found, []string{flags.String()}) {
				t.Errorf("%q find the member; error %v", found, err)
			}
		})
		for name, c := range map[string]struct {
			input, meanwhile, holds string // the old filter has 1
			shed                    bool
			err                     error
		}{
			"the input has every key":     {input: "1 2", holds: "1 2"},
			"an older export":             {input: "2", err: store.ErrWouldShed, holds: "1"},
			"no input":                    {err: store.ErrWouldShed, holds: "1"},
			"an add that sets no new bit": {input: "2", meanwhile: "1", err: store.ErrWouldShed, holds: "1"},
			"an add that sets bits":       {input: "1 2", meanwhile: "3", holds: "1 2 3"},
			"shed":                        {input: "2", shed: true, holds: "2"},
			"shed beside a writer":        {input: "2", meanwhile: "1 3", shed: true, holds: "1 2 3"},
		} {
			run(name, flags, func(t *testing.T, p *javaPlace) {
				p.must(p.build("1"))
				err := p.replace(c.shed, func() error { return p.add(strings.Fields(c.meanwhile)...) }, strings.Fields(c.input)...)
				if !errors.Is(err, c.err) {
					t.Errorf("the error is %v", err)
				}
				p.holds(strings.Fields(c.holds)...)
			})
		}
	}
	for _, flags := range []javaformat.Flags{redissonLongs, {Format: "java-bitmap", KeySerializer: "string"}} {
		run("an add is evicted during a build", flags, func(t *testing.T, p *javaPlace) {
			p.must(p.build("1"))
			err := p.replace(true, func() error { p.must(p.add("4")); server.Do("DEL", "f"); return nil }, "2")
			if !errors.Is(err, bloomgate.ErrNotReady) || server.Do("EXISTS", "f") != "0" {
				t.Errorf("the error is %v, or there is a bitmap", err)
			}
			p.must(p.build("4"))
			p.holds("4")
		})
	}
	run("a repair keeps the size", redissonLongs, func(_ *testing.T, p *javaPlace) {
		p.must(p.build("1"))
		server.Do("DEL", "f")
		p.capacity = nil
		p.must(p.build("2"))
		p.holds("2")
	})
	run("a repair keeps the adds since the loss", redissonLongs, func(t *testing.T, p *javaPlace) {
		p.must(p.build("1"))
		server.Do("DEL", "f")
		server.Do("SETBIT", "f", 0, 1) // Java's next add
		p.capacity = nil
		if err := p.build("2"); err != nil || server.Do("GETBIT", "f", 0) != "1" {
			t.Errorf("the error is %v, or Java's bit is gone", err)
		}
		p.holds("2")
	})
	run("the wrong serializer", jdkBitmap, func(t *testing.T, p *javaPlace) {
		server.Do("SETBIT", "f", 0, 1)
		if err := p.build("1"); !errors.Is(err, bloomgate.ErrIncompatible) || server.Do("DBSIZE") != "1" {
			t.Errorf("the error is %v, or it made a second bitmap", err)
		}
	})
	run("other data", redissonLongs, func(t *testing.T, p *javaPlace) {
		server.Do("LPUSH", "f", "x")
		if err := p.build("1"); !errors.Is(err, bloomgate.ErrIncompatible) || server.Do("LLEN", "f") != "1" {
			t.Errorf("error is %v, or the list is gone", err)
		}
	})
}
