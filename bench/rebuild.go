package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

func init() {
	register("rebuild", "rebuilding a live filter in Redis, beside building its file", rebuildSuite)
}

func rebuildSuite(r *run) error {
	const file, inRedis, seconds, longest = "bloomgate build, a file", "bloomgate build, in Redis", "seconds", "longest command"
	bloomgate, err := r.bloomgate()
	if err != nil {
		return err
	}
	client, stop, err := r.startRedis("--slowlog-log-slower-than", "100", "--slowlog-max-len", "100000")
	if err != nil {
		return err
	}
	defer stop()
	n, input, url := r.size(100_000_000), filepath.Join(r.dir, "ids.txt"), "redis://"+client.Options().Addr+"/ids"
	if err := writeLines(input, n, strconv.Itoa); err != nil {
		return err
	}
	build := func(filter string) (figures, error) {
		start := time.Now()
		err := execute(r.command(bloomgate, "build", filter, input, "--capacity", strconv.Itoa(n)))
		return figures{seconds: time.Since(start).Seconds()}, err
	}
	if _, err := build(url); err != nil { // so that every round replaces a live filter
		return err
	}
	all, err := r.measure(
		contender{name: file, round: func() (figures, error) { return build(filepath.Join(r.dir, "ids.bloom")) }},
		contender{name: inRedis, round: func() (figures, error) {
			got, err := build(url)
			if err != nil {
				return nil, err
			}
			// The log is never reset, so the last round has the longest of all.
			commands, err := client.SlowLogGet(r.ctx, -1).Result()
			for _, command := range commands {
				got[longest] = max(got[longest], command.Duration.Seconds()*1000)
			}
			return got, err
		}})
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("%d ids from a file, at 1%%", n), all, column{seconds, "%.2f", true})
	goals := []goal{atMost("time, against the file's", all.ratio(seconds, inRedis, file), 1.5)}
	if times := all[1].rounds[longest]; len(times) > 0 {
		goals = append(goals, atMost("the longest command of any round, ms", times[len(times)-1], 10))
	}
	r.goals(goals...)
	return nil
}
