package redisfilter_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
	"github.com/bloomgate/bloomgate/redisfilter"
)

// Golden keys must open in every later release. They are never made again.

var addGolden = flag.Bool("add-golden", false, "write the golden snapshot if it is missing")

func restore(t *testing.T, path string) (*testenv.RedisServer, *redis.Client) {
	server := testenv.Redis(t)
	server.Kill()
	snapshot, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), snapshot, 0o600)))
	server.Restart()
	return server, connect(t, server)
}

// opensWith checks that a restored filter has its members, and takes new keys for new.
func opensWith(t *testing.T, client *redis.Client, name string, members, others []string) *redisfilter.Filter {
	t.Helper()
	f := open(t, client, name, redisfilter.Options{})
	must(t, f.Trust(t.Context()))
	settest.Members(t, f, members...)
	if n := settest.Count(settest.Add(t, f, others...)); n < len(others)*9/10 {
		t.Errorf("%s takes %d of %d new keys for new", name, n, len(others))
	}
	return f
}

func TestGoldenKeys(t *testing.T) {
	_, client := restore(t, "testdata/layout1.rdb")
	for name, members := range map[string][]string{
		"plain": keys("k", 1000), "growing": keys("k", 1000), "windowed": keys("k", 1000), "phones": {"+86 138 0013 8000"},
	} {
		opensWith(t, client, name, members, keys("1390013", 10_000)[9900:])
	}
}

func TestAStoredVersionStaysUntilANewerOneIsNamed(t *testing.T) {
	_, client := restore(t, "testdata/layout1.rdb")
	const old, present = "+52 1 55 5550 0123", "+52 55 5550 0123"
	cfg := opensWith(t, client, "phones", nil, nil).Config()
	create := func(scheme string) (*redisfilter.Filter, error) {
		cfg.Scheme = scheme
		return redisfilter.Create(t.Context(), client, "phones", cfg, redisfilter.Options{})
	}
	rebuild := bloomgate.Rebuild{Keys: source("13800138000", old), Settle: -1}

	unversioned, err := create(normalize.Phone("CN"))
	must(t, err)
	settest.Members(t, unversioned, "13800138000")
	must(t, unversioned.Rebuild(t.Context(), rebuild))
	newer, err := create("phone/2 region=CN")
	must(t, err)
	if a, b := unversioned.Config().Scheme, newer.Config().Scheme; a != "phone/1 region=CN" || b != a || settest.Has(t, newer, present)[0] {
		t.Errorf("before any upgrade the schemes are %q and %q", a, b)
	}
	if _, err := create(normalize.Phone("US")); !errors.Is(err, bloomgate.ErrIncompatible) {
		t.Errorf("another region: %v", err)
	}

	must(t, newer.Rebuild(t.Context(), rebuild))
	settest.Members(t, unversioned, old, present)
	must(t, unversioned.Rebuild(t.Context(), rebuild))
	settest.Members(t, newer, old, present)
	if _, err := create("phone/1 region=CN"); !errors.Is(err, bloomgate.ErrIncompatible) {
		t.Errorf("an older version than the stored one: %v", err)
	}
}

const century = 100 * 365 * 24 * time.Hour

var goldenKinds = map[string]struct {
	cfg             bloomgate.Config
	integers        bool
	members, others []string
}{
	"shards":         {cfg: sharded, members: keys("k", 300), others: keys("o", 100)},
	"wide":           {cfg: bloomgate.Config{Capacity: 400, Rate: 1e-9, Seed: 1<<64 - 1}, members: keys("k", 300), others: keys("o", 100)},
	"integers":       {cfg: bloomgate.Config{Capacity: 400, Rate: 1e-4}, integers: true, members: keys("-1", 300), others: keys("1", 100)},
	"growing-window": {cfg: bloomgate.Config{Capacity: 20, Rate: 1e-4, Grow: true, Window: century}, members: keys("k", 300), others: keys("o", 100)},
	"ranges":         {cfg: bloomgate.Config{Capacity: 400, Rate: 1e-4, Scheme: normalize.IP}, members: []string{"10.0.0.0/15", "2001:db8::/33"}, others: keys("192.0.2.", 100)},
}

func TestGoldenKinds(t *testing.T) {
	const path = "testdata/layout1-kinds.rdb"
	if _, err := os.Stat(path); err != nil && *addGolden {
		writeGoldenKinds(t, path)
	}
	server, client := restore(t, path)
	for name, c := range goldenKinds {
		info, err := opensWith(t, client, name, c.members, c.others).Info(t.Context())
		if must(t, err); info.Capacity != c.cfg.Capacity || info.Rate != c.cfg.Rate || info.Grow != c.cfg.Grow ||
			info.Window != c.cfg.Window || info.IntegerKeys != c.integers {
			t.Errorf("%s is %+v", name, info)
		}
	}
	settest.Members(t, open(t, client, "ranges", redisfilter.Options{}), "10.1.2.3", "2001:db8::1")
	notReady(t, open(t, client, "unbuilt", redisfilter.Options{}), "has not been built", "a")

	// A rebuilder of any release must be able to read what this one journals.
	const header = "bloomgate:rebuilding:header"
	server.Do("HSET", header, "lease", 1<<40)
	f := opensWith(t, client, "rebuilding", append(keys("k", 300), "meanwhile"), nil)
	settest.Add(t, f, "meanwhile")
	if theirs, ours := server.Do("HGET", header, 1), server.Do("HGET", header, 2); theirs == "" || ours != theirs {
		t.Errorf("a key was journaled as %q, and now is as %q", theirs, ours)
	}
	server.Do("HSET", header, "lease", 1)
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("after"), Settle: -1}))
	settest.Members(t, f, "after")
}

// A guard that took "042" and "42" for two keys would cache one as missing after the other's write.
func TestALostFilterStillTellsJobsItsKeyType(t *testing.T) {
	server, client := restore(t, "testdata/layout1-kinds.rdb")
	f := open(t, client, "integers", redisfilter.Options{})
	server.Do("FLUSHALL")
	notReady(t, f, "does not exist", "42")
	if traits, err := bloomgate.TraitsOf(t.Context(), f); err != nil || !traits.IntegerKeys || traits.Capacity != 400 {
		t.Errorf("got %+v, %v", traits, err)
	}
}

func writeGoldenKinds(t *testing.T, path string) {
	server, client := start(t)
	for name, c := range goldenKinds {
		spec, err := stage.NewSpec(stage.Config(c.cfg), stage.Kind{IntegerKeys: c.integers})
		must(t, err)
		f, err := redisengine.Create(t.Context(), client, name, spec, redisengine.Options{StartEmpty: true})
		must(t, err)
		settest.Add(t, f, c.members...)
	}
	create(t, client, "unbuilt", strict, redisfilter.Options{TTL: century})
	f := create(t, client, "rebuilding", bloomgate.Config{Capacity: 400, Rate: 1e-4}, empty)
	settest.Add(t, f, keys("k", 300)...)
	must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Rate: 1e-9, Settle: -1, Keys: func(context.Context, func(...string) error) error {
		settest.Add(t, f, "meanwhile")
		server.Do("SAVE")
		return nil
	}}))
	snapshot, err := os.ReadFile(filepath.Join(server.Dir, "dump.rdb"))
	must(t, errors.Join(err, os.WriteFile(path, snapshot, 0o600)))
}
