package redisfeed_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/seen"
	"github.com/bloomgate/bloomgate/seen/internal/feedtest"
	"github.com/bloomgate/bloomgate/seen/redisfeed"
)

const annsKey = "bloomgate-feed:news:ann"

var articles = feedtest.Articles

func connect(t *testing.T, addrs ...string) redis.UniversalClient {
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, Username: testenv.RedisUser, Password: testenv.RedisPassword, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func feedOn(t *testing.T, client redis.UniversalClient, name string, opts seen.FeedOptions) *seen.Feed {
	opts.Store = redisfeed.New(client, name)
	feed, err := seen.NewFeed(opts)
	feedtest.Check(t, err)
	return feed
}

func eachFlavor(t *testing.T, test func(*testing.T, *testenv.RedisServer)) {
	for _, flavor := range testenv.RedisFlavors {
		t.Run(string(flavor), func(t *testing.T) { test(t, flavor.Start(t)) })
	}
}

func TestContract(t *testing.T) {
	run := func(t *testing.T, addrs ...string) {
		feedtest.Run(t, func(t *testing.T, opts seen.FeedOptions) (a, b *seen.Feed) {
			return feedOn(t, connect(t, addrs...), t.Name(), opts), feedOn(t, connect(t, addrs...), t.Name(), opts)
		})
	}
	eachFlavor(t, func(t *testing.T, server *testenv.RedisServer) { run(t, server.Addr) })
	t.Run("cluster", func(t *testing.T) {
		cluster := testenv.Redis7.Cluster(t)
		run(t, cluster.Addrs...)
		for _, node := range cluster.Nodes {
			if node.Do("DBSIZE") == "0" {
				t.Errorf("node %s has no readers", node.Addr)
			}
		}
	})
}

// wire watches a client's connections, and can cut one where a reply should arrive.
type wire struct {
	trips atomic.Int64
	// dropAt is the trip whose reply is lost, after meanwhile has run.
	dropAt    atomic.Int64
	meanwhile func()
}

type wireConn struct {
	net.Conn
	wire  *wire
	asked bool
}

func (w *wire) connect(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: addr, ReadTimeout: time.Minute,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &wireConn{Conn: conn, wire: w}, err
		},
	})
	t.Cleanup(func() { _ = client.Close() })
	feedtest.Check(t, client.Ping(t.Context()).Err())
	w.trips.Store(0)
	return client
}

func (c *wireConn) Write(p []byte) (int, error) {
	c.asked = true
	return c.Conn.Write(p)
}

func (c *wireConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.asked {
		c.asked = false
		if c.wire.trips.Add(1) == c.wire.dropAt.Load() {
			c.wire.meanwhile()
			_ = c.Close()
			return 0, io.EOF
		}
	}
	return n, err
}

func TestAPageIsTwoRoundTripsAndAFewCommands(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *testenv.RedisServer) {
		var w wire
		client := w.connect(t, server.Addr)
		feed := feedOn(t, client, "news", seen.FeedOptions{Rate: 1e-6})
		commands := func() int {
			n, err := strconv.Atoi(client.InfoMap(t.Context(), "stats").Item("Stats", "total_commands_processed"))
			feedtest.Check(t, err)
			return n
		}
		// From a new reader on a server that has seen no script, through growth, to nothing left.
		// Only the new reader costs more, to see that no history has been lost.
		for first := 0; first <= 500; first += 10 {
			commandsBefore, tripsBefore := commands(), w.trips.Load()
			feedtest.Want(t, articles(first, min(first+10, 500))...)(feed.Take(t.Context(), "ann", 10, articles(0, 500)...))
			trips := w.trips.Load() - tripsBefore
			used := commands() - commandsBefore - 1 // less the INFO; those within a script count
			if first == 0 && trips != 3 || first > 0 && (trips < 1 || trips > 2 || used > 7) {
				t.Fatalf("the page from %d took %d round trips and %d commands", first, trips, used)
			}
		}
	})
}

func TestAReaderOf3000ArticlesIsUnder12KB(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *testenv.RedisServer) {
		client := connect(t, server.Addr)
		feed := feedOn(t, client, "news", seen.FeedOptions{Rate: 0.01})
		for shown, next := 0, 0; shown < 3000; shown, next = shown+10, next+50 {
			page, err := feed.Take(t.Context(), "ann", 10, articles(next, next+50)...)
			if err != nil || len(page) != 10 {
				t.Fatalf("got %q, %v", page, err)
			}
			if shown == 0 {
				t.Logf("10 articles: %s bytes", server.Do("MEMORY", "USAGE", annsKey))
			}
		}
		bytes, err := strconv.Atoi(server.Do("MEMORY", "USAGE", annsKey))
		feedtest.Check(t, err)
		t.Logf("3,000 articles: %d bytes", bytes)
		if keys := server.Do("DBSIZE"); bytes >= 12_000 || keys != "2" { // with the feed's marker
			t.Errorf("the reader takes %d bytes, and there are %s keys", bytes, keys)
		}
	})
}

func TestADroppedReplyNeitherRepeatsNorSkipsAPage(t *testing.T) {
	server := testenv.Redis(t)
	exact := seen.FeedOptions{Rate: 1e-9}
	for _, tt := range []struct {
		name                  string
		before, trip, between int // pages taken first; the reply to drop; pages that another process takes meanwhile
		want                  int // the page that the caller gets
	}{
		{"of the read", 1, 1, 0, 1},
		{"of the read, with a rival", 1, 1, 2, 3},
		{"of the check for a loss", 0, 2, 0, 0},
		{"of the first write", 0, 3, 0, 0},
		{"of a write", 1, 2, 0, 1},
		{"of a write, with seven pages of a rival", 1, 2, 7, 1},
		{"of a write that is forgotten, which skips and still does not repeat", 1, 2, 8, 10},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rival := feedOn(t, connect(t, server.Addr), tt.name, exact)
			takePages := func(n int) {
				for range n {
					_, err := rival.Take(t.Context(), "ann", 10, articles(0, 500)...)
					feedtest.Check(t, err)
				}
			}
			takePages(tt.before)
			dropped := false
			w := wire{meanwhile: func() { dropped = true; takePages(tt.between) }}
			feed := feedOn(t, w.connect(t, server.Addr), tt.name, exact)
			feedtest.Check(t, feed.Mark(t.Context(), "bob")) // a store's first call reads the marker
			w.dropAt.Store(w.trips.Load() + int64(tt.trip))

			feedtest.Want(t, articles(tt.want*10, tt.want*10+10)...)(feed.Take(t.Context(), "ann", 10, articles(0, 500)...))
			next := max(tt.before+tt.between, tt.want) + 1
			feedtest.Want(t, articles(next*10, 500)...)(feed.Unseen(t.Context(), "ann", articles(0, 500)...))
			if !dropped {
				t.Error("no reply was dropped")
			}
		})
	}
}

func TestAWriteThatRacesWithForgetDoesNotBringTheHistoryBack(t *testing.T) {
	store := redisfeed.New(connect(t, testenv.Redis(t).Addr), "news")
	appendText := func(text string, first func()) {
		feedtest.Check(t, store.Update(t.Context(), "ann", time.Hour, func(old []byte, _ time.Time) ([]byte, error) {
			first()
			first = func() {}
			return append(old, text...), nil
		}))
	}
	appendText("erased", func() {})
	appendText("kept", func() { feedtest.Check(t, store.Delete(t.Context(), "ann")) })
	feedtest.Check(t, store.Update(t.Context(), "ann", time.Hour, func(old []byte, _ time.Time) ([]byte, error) {
		if string(old) != "kept" {
			t.Errorf("the value is %q", old)
		}
		return nil, nil
	}))
}

func TestAKeyAlwaysHasItsExpiry(t *testing.T) {
	server := testenv.Redis(t)
	client := connect(t, server.Addr)
	feed := feedOn(t, client, "news", seen.FeedOptions{Expiry: time.Hour})
	wantFullExpiry := func() {
		t.Helper()
		if ttl := client.TTL(t.Context(), annsKey).Val(); ttl < 50*time.Minute || ttl > time.Hour {
			t.Fatalf("the TTL is %v", ttl)
		}
	}
	feedtest.Want(t, "x")(feed.Unseen(t.Context(), "ann", "x"))
	if keys := server.Do("DBSIZE"); keys != "1" {
		t.Errorf("a look made %s keys, where it needs only the feed's marker", keys)
	}
	feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
	wantFullExpiry()
	server.Do("EXPIRE", annsKey, 600)
	feedtest.Want(t)(feed.Take(t.Context(), "ann", 1, "x"))
	wantFullExpiry()

	server.Do("PEXPIRE", annsKey, 1)
	testenv.Eventually(t, "the reader to expire", func() bool { return server.Do("EXISTS", annsKey) == "0" })
	feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
	feedtest.Check(t, feed.Forget(t.Context(), "ann"))
	if keys := server.Do("DBSIZE"); keys != "1" {
		t.Errorf("Forget left %s keys, where it should leave only the feed's marker", keys)
	}
}

func TestAnArticleReturnsAfterItsWindow(t *testing.T) {
	const window = 200 * time.Millisecond
	feed := feedOn(t, connect(t, testenv.Redis(t).Addr), "news", seen.FeedOptions{Window: window, Expiry: time.Hour})
	start := time.Now()
	feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
	testenv.Eventually(t, "the article to return", func() bool {
		page, err := feed.Take(t.Context(), "ann", 1, "x")
		feedtest.Check(t, err)
		return len(page) == 1
	})
	if elapsed := time.Since(start); elapsed < window {
		t.Errorf("it returned after %v", elapsed)
	}
}

func TestFeedsWithOtherNamesShareNothing(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	feedtest.Want(t, "x")(feedOn(t, client, "a:b", seen.FeedOptions{}).Take(t.Context(), "c", 1, "x"))
	feedtest.Want(t, "x")(feedOn(t, client, "a", seen.FeedOptions{}).Take(t.Context(), "b:c", 1, "x"))
}

func TestAFailingRedisIsAnErrorAndNotANewReader(t *testing.T) {
	server := testenv.Redis(t)
	feed := feedOn(t, connect(t, server.Addr), "news", seen.FeedOptions{})
	feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))

	server.Do("CONFIG", "SET", "maxmemory", 1)
	if page, err := feed.Take(t.Context(), "ann", 2, "x", "y"); page != nil || err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Errorf("a full Redis gave %q, %v", page, err)
	}
	server.Do("CONFIG", "SET", "maxmemory", 0)
	server.Stop()
	if page, err := feed.Take(t.Context(), "ann", 2, "x", "y"); page != nil || err == nil {
		t.Errorf("a stopped Redis gave %q, %v", page, err)
	}
	server.Restart()
	testenv.Eventually(t, "the client to reconnect", func() bool { return feed.Mark(t.Context(), "ann") == nil })
	feedtest.Want(t, "y")(feed.Take(t.Context(), "ann", 2, "x", "y"))
}

func TestALostHistoryIsAnErrorAndNotANewReader(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *testenv.RedisServer) {
		client := connect(t, server.Addr)
		for _, tt := range []struct {
			name string
			lose func()
		}{
			{"flushed", func() { server.Do("FLUSHALL") }},
			{"flushed, and another process has started afresh", func() {
				server.Do("FLUSHALL")
				feedtest.Check(t, feedOn(t, client, "news", seen.FeedOptions{}).Mark(t.Context(), "bob", "x"))
			}},
			{"evicted", func() {
				server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", 1)
				testenv.Eventually(t, "the eviction", func() bool { return server.Do("EXISTS", annsKey) == "0" })
				server.Do("CONFIG", "SET", "maxmemory", "1gb")
			}},
		} {
			t.Run(tt.name, func(t *testing.T) {
				feedtest.Check(t, feedOn(t, client, "news", seen.FeedOptions{}).Mark(t.Context(), "ann", "x"))
				feed := feedOn(t, client, "news", seen.FeedOptions{})
				lossy, err := seen.NewFeed(seen.FeedOptions{Store: redisfeed.NewLossy(client, "news")})
				feedtest.Check(t, err)
				feedtest.Want(t)(feed.Take(t.Context(), "ann", 1, "x"))
				feedtest.Want(t)(lossy.Take(t.Context(), "ann", 1, "x"))
				tt.lose()
				for range 2 {
					if page, err := feed.Take(t.Context(), "ann", 1, "x"); page != nil || !errors.Is(err, bloomgate.ErrNotReady) {
						t.Errorf("got %q, %v", page, err)
					}
				}
				feedtest.Want(t, "x")(lossy.Unseen(t.Context(), "ann", "x"))
			})
		}
		// Eviction is known to a process that starts later too, until it is turned off.
		feed := feedOn(t, client, "news", seen.FeedOptions{})
		if page, err := feed.Take(t.Context(), "ann", 1, "x"); err == nil || !strings.Contains(err.Error(), "noeviction") {
			t.Errorf("a new process got %q, %v", page, err)
		}
		server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
		feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
	})
}

var writeGolden = flag.Bool("write-golden", false, "write the sample of the stored value, for a new format version")

const (
	goldenPath = "testdata/history-v1.bin"
	headerSize = 68
)

var goldenOptions = seen.FeedOptions{Rate: 1e-4, Capacity: 16}

func golden(t *testing.T) []byte {
	value, err := os.ReadFile(goldenPath)
	feedtest.Check(t, err)
	return value
}

func TestGoldenValue(t *testing.T) {
	client := connect(t, testenv.Redis(t).Addr)
	feedtest.Check(t, feedOn(t, client, "news", goldenOptions).Mark(t.Context(), "ann", articles(0, 100)...))
	written := []byte(client.Get(t.Context(), annsKey).Val())
	if *writeGolden {
		feedtest.Check(t, os.WriteFile(goldenPath, written, 0o644))
	}
	if sample := golden(t); !bytes.Equal(written[:4], sample[:4]) || !bytes.Equal(written[headerSize:], sample[headerSize:]) {
		t.Error("the stored value has changed: give it a new version, and keep reading this one")
	}

	// The options have changed since, and the hash with them.
	feed := feedOn(t, client, "news", seen.FeedOptions{Rate: 1e-9})
	feedtest.Check(t, client.Set(t.Context(), annsKey, golden(t), 0).Err())
	feedtest.Want(t, articles(100, 110)...)(feed.Take(t.Context(), "ann", 10, articles(0, 200)...))
	feedtest.Want(t, articles(110, 120)...)(feed.Take(t.Context(), "ann", 10, articles(0, 200)...))
}

func TestADamagedValueIsAnErrorAndIsLeftAlone(t *testing.T) {
	server := testenv.Redis(t)
	client := connect(t, server.Addr)
	feed := feedOn(t, client, "news", goldenOptions)
	refused := func(name string, value []byte, want error) {
		t.Helper()
		feedtest.Check(t, client.Set(t.Context(), annsKey, value, 0).Err())
		if page, err := feed.Take(t.Context(), "ann", 1, "x"); page != nil || !errors.Is(err, want) {
			t.Fatalf("%s: got %q, %v; want %v", name, page, err, want)
		}
		if client.Get(t.Context(), annsKey).Val() != string(value) {
			t.Fatalf("%s: the value was overwritten", name)
		}
	}
	sample := golden(t)
	for i := range sample {
		if i > headerSize && i < len(sample)-8 && i%13 != 0 {
			continue // the file format's own tests try every byte
		}
		refused(fmt.Sprint("cut to ", i), sample[:i], bloomgate.ErrCorrupt)
		changed := slices.Clone(sample)
		changed[i] ^= 2
		if i == 3 {
			refused("a later version", changed, bloomgate.ErrIncompatible)
		} else if i < 3 || i >= headerSize { // the tokens between are random anyway
			refused(fmt.Sprint("changed at ", i), changed, bloomgate.ErrCorrupt)
		}
	}
	refused("appended to", append(slices.Clone(sample), 0), bloomgate.ErrCorrupt)

	integers, err := bloomgate.New[int](bloomgate.Config{Rate: 0.01})
	feedtest.Check(t, err)
	foreign := bytes.NewBuffer(slices.Clone(sample[:headerSize]))
	_, err = integers.WriteTo(foreign)
	feedtest.Check(t, err)
	refused("a filter of integers", foreign.Bytes(), bloomgate.ErrIncompatible)

	feedtest.Check(t, feed.Forget(t.Context(), "ann"))
	feedtest.Want(t, "x")(feed.Take(t.Context(), "ann", 1, "x"))
}

func TestAForeignKeyIsAnErrorAndGetsNoExpiry(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *testenv.RedisServer) {
		feed := feedOn(t, connect(t, server.Addr), "news", seen.FeedOptions{})
		for _, command := range []string{"SET", "LPUSH"} {
			server.Do("DEL", annsKey)
			server.Do(command, annsKey, "other")
			if _, err := feed.Take(t.Context(), "ann", 1, "x"); !errors.Is(err, bloomgate.ErrCorrupt) {
				t.Errorf("after %s the error is %v", command, err)
			}
			if ttl := server.Do("TTL", annsKey); ttl != "-1" {
				t.Errorf("after %s the TTL is %s", command, ttl)
			}
		}
	})
}
