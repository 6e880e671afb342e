package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

func init() {
	register("server", "bloomgate serve, beside RedisBloom, Redis's sets and any BF.* server", serverSuite)
	register("restart", "how long bloomgate serve takes to come back after kill -9", restartSuite)
}

var (
	redisBloom  = flag.String("redisbloom", "", "server: also run the RedisBloom module in this `file`")
	otherServer = flag.String("address", "", "server: also drive the BF.* server at this `host:port`, as it is set up; it writes and deletes the key "+loadName)
)

// The four loads, in the order of serverColumns.
var (
	bloomLoads    = []load{{"BF.MADD", false}, {"BF.MEXISTS", false}, {"BF.ADD", true}, {"BF.EXISTS", true}}
	setLoads      = []load{{"SADD", false}, {"SMISMEMBER", false}, {"SADD", true}, {"SISMEMBER", true}}
	serverColumns = []column{{"add 100", "%.2f", true}, {"look up 100", "%.2f", true}, {"pipelined add", "%.2f", true}, {"pipelined lookup", "%.2f", true}}
)

// starter gives a client of a server that has just started.
type starter func() (client *redis.Client, stop func(), err error)

func serverSuite(r *run) error {
	const ours, module, sets = "bloomgate serve", "RedisBloom", "Redis's sets"
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	for _, fsync := range []string{"always", "everysec"} {
		entrant := func(name string, loads []load, start func(dir string) starter) contender {
			return contender{name: name, round: func() (figures, error) {
				dir, err := os.MkdirTemp(r.dir, "")
				if err != nil {
					return nil, err
				}
				defer os.RemoveAll(dir)
				return r.serverRound(start(dir), loads)
			}}
		}
		durableRedis := func(options ...string) func(string) starter {
			return func(dir string) starter {
				return func() (*redis.Client, func(), error) {
					return r.startRedis(append([]string{"--dir", dir, "--appendonly", "yes", "--appendfsync", fsync}, options...)...)
				}
			}
		}
		contenders := []contender{entrant(ours, bloomLoads, func(dir string) starter { return r.serve(bloomgate, dir, fsync) })}
		peer := sets
		if *redisBloom != "" {
			peer, contenders = module, append(contenders, entrant(module, bloomLoads, durableRedis("--loadmodule", *redisBloom)))
		}
		contenders = append(contenders, entrant(sets, setLoads, durableRedis()))
		if *earlier != "" {
			contenders = append(contenders, entrant(earlierName, bloomLoads, func(dir string) starter { return r.serve(*earlier, dir, fsync) }))
		}
		if *otherServer != "" {
			contenders = append(contenders, entrant(*otherServer, bloomLoads, func(string) starter { return reach(*otherServer) }))
		}
		all, err := r.measure(contenders...)
		if err != nil {
			return err
		}
		r.table(fmt.Sprintf("fsync %s, %d connections, million keys a second", fsync, loadConnections), all, serverColumns...)
		var goals []goal
		for i, times := range []float64{2, 2, 1, 1} {
			goals = append(goals, atLeast(serverColumns[i].name+", times "+peer, all.ratio(serverColumns[i].name, ours, peer), times))
		}
		r.goals(goals...)
	}
	return nil
}

func reach(address string) starter {
	return func() (*redis.Client, func(), error) {
		client := redis.NewClient(&redis.Options{Addr: address})
		return client, func() { client.Close() }, nil
	}
}

// serverRound adds new keys, and looks up as many, of which half are members.
func (r *run) serverRound(start starter, loads []load) (got figures, err error) {
	client, stop, err := start()
	if err != nil {
		return nil, err
	}
	defer stop()
	if found, err := client.Exists(r.ctx, loadName).Result(); err != nil || found > 0 {
		return nil, errors.Join(err, fmt.Errorf("the key %s must be free", loadName))
	}
	defer client.Del(r.ctx, loadName)
	n := max(2, r.size(3_000_000)/loadKeys) * loadKeys
	if strings.HasPrefix(loads[0].command, "BF.") {
		if err := client.BFReserve(r.ctx, loadName, 0.01, int64(max(r.size(10_000_000), 2*n))).Err(); err != nil {
			return nil, err
		}
	}
	got = figures{}
	for i, l := range loads {
		first, want := i/2*n+i%2*n/2, n/(1+i%2)
		rate, ones, err := l.run(client.Options().Addr, first, n)
		if err != nil {
			return nil, err
		} else if off := float64(ones-want) / float64(n); off < -0.02 || off > 0.02 {
			return nil, fmt.Errorf("%s answered 1 for %d of %d keys, not for %d", l.command, ones, n, want)
		}
		got[serverColumns[i].name] = rate / 1e6
	}
	return got, nil
}

// serve starts bloomgate on a free port. Stopping it is a kill -9.
func (r *run) serve(bloomgate, dir, fsync string) starter {
	return func() (*redis.Client, func(), error) {
		server := r.command(bloomgate, "serve", "--data", dir, "--fsync", fsync, "--http", "off", "--resp", "127.0.0.1:0")
		var said strings.Builder
		server.Stderr = &said
		printed, err := server.StdoutPipe()
		if err == nil {
			err = server.Start()
		}
		if err != nil {
			return nil, nil, err
		}
		line, _ := bufio.NewReader(printed).ReadString('\n')
		_, address, found := strings.Cut(strings.TrimSpace(line), "redis://")
		if !found {
			return nil, nil, fmt.Errorf("%w: %s", server.Wait(), &said)
		}
		client := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: time.Minute})
		return client, sync.OnceFunc(func() {
			client.Close()
			_ = server.Process.Kill()
			_ = server.Wait()
		}), nil
	}
}

func restartSuite(r *run) error {
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	entrant := func(name string, filters int, fill func(*redis.Client) error) contender {
		start := r.serve(bloomgate, r.dir+"/"+strconv.Itoa(filters), "always")
		using := func(use func(*redis.Client) error) error {
			client, stop, err := start()
			if err != nil {
				return err
			}
			defer stop()
			return use(client)
		}
		return contender{name, func() error { return using(fill) }, func() (got figures, err error) {
			began := time.Now()
			err = using(func(client *redis.Client) error {
				size, err := client.DBSize(r.ctx).Result()
				if got = (figures{"seconds": time.Since(began).Seconds()}); err == nil && int(size) != filters {
					err = fmt.Errorf("%d of %d filters are back", size, filters)
				}
				return err
			})
			return got, err
		}}
	}
	many, keys := max(2, r.size(10_000)), r.size(100_000_000)
	all, err := r.measure(
		entrant(fmt.Sprintf("bloomgate, %d filters of 1,000 keys", many), many, func(client *redis.Client) error {
			items := make([]any, 1000)
			for i := range items {
				items[i] = i
			}
			_, err := client.Pipelined(r.ctx, func(pipe redis.Pipeliner) error {
				for i := range many {
					pipe.BFInsert(r.ctx, strconv.Itoa(i), &redis.BFInsertOptions{Capacity: 1000}, items...)
				}
				return nil
			})
			return err
		}),
		entrant(fmt.Sprintf("bloomgate, one filter of %d keys", keys), 1, func(client *redis.Client) error {
			if err := client.BFReserve(r.ctx, loadName, 0.01, int64(keys)).Err(); err != nil {
				return err
			}
			_, _, err := bloomLoads[0].run(client.Options().Addr, 0, keys)
			return err
		}))
	if err != nil {
		return err
	}
	r.table("From start to first answer, after kill -9 at the last add", all, column{"seconds", "%.2f", true})
	return nil
}
