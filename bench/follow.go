package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/follow"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

func init() {
	register("follow", "a followed filter beside primary-key lookups, on PostgreSQL, MariaDB and MySQL", followSuite)
}

const (
	followOurs = "bloomgate"
	followPeer = "primary-key lookups"

	followClients   = 1000
	followPool      = 16   // connections for lookups
	followWriteRate = 1000 // rows a second, during the flood

	answerRate     = "answers a second"
	statementShare = "statements for 1,000 answers"
	answerTime     = "µs an answer"
)

var quiet = slog.New(slog.DiscardHandler)

// followBench is a table of users in one database.
type followBench struct {
	*run
	dialect
	place    testenv.SQLDatabase
	admin    *sql.DB
	users    int
	duration time.Duration // of a round
}

func followSuite(r *run) error {
	whole := *r
	whole.peers = nil // -peers chooses the databases
	for _, d := range dialects {
		if !r.wants(d.name) {
			continue
		}
		err := testenv.Run(func(t testing.TB) (err error) {
			b := &followBench{run: &whole, dialect: d, place: d.start(t).NewDatabase(t), users: r.size(1_000_000)}
			b.duration = max(time.Duration(r.size(int(3*time.Second))), 100*time.Millisecond)
			if b.admin, err = sql.Open(b.place.Driver, b.place.DSN); err != nil {
				return err
			}
			defer b.admin.Close()
			b.admin.SetMaxIdleConns(0)
			return b.all()
		})
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	r.note("Lookups are prepared statements on %d connections; ours are a guard's, at a rate of 1%% with its audits, and the server counts the statements. "+
		"The database shares the cores and does not sync its log, which makes a follower's cost to writers look its worst.", followPool)
	return nil
}

func (b *followBench) all() error {
	if err := b.makeTable("users", b.users); err != nil {
		return err
	}
	flood, err := b.lookups(followClients, followWriteRate)
	if err != nil {
		return err
	}
	b.table(fmt.Sprintf("%s: %d clients ask for missing ids, while %d rows a second are written", b.name, followClients, followWriteRate),
		flood, column{answerRate, "%.0f", true}, column{statementShare, "%.2f", true})
	idle, err := b.lookups(1, 0)
	if err != nil {
		return err
	}
	b.table(b.name+": one client asks an idle database for missing ids", idle, column{answerTime, "%.0f", true})

	writers, err := b.measure(
		contender{name: "followed", round: func() (figures, error) { return b.writers(true) }},
		contender{name: "not followed", round: func() (figures, error) { return b.writers(false) }},
	)
	if err != nil {
		return err
	}
	b.table(b.name+": four writers commit single rows", writers, column{"commits a second", "%.0f", true})

	if err := b.makeTable("many", b.size(10_000_000)); err != nil {
		return err
	}
	alone, err := b.measure(contender{name: followOurs, round: b.alone})
	if err != nil {
		return err
	}
	b.table(fmt.Sprintf("%s: a fill of %d rows, and a transaction of %d", b.name, b.size(10_000_000), b.users), alone,
		column{"seconds to fill", "%.1f", false}, column{"MiB for the transaction", "%.1f", false},
		column{"seconds to catch up", "%.1f", false}, column{"barriers for a million members", "%.0f", false})
	b.goals(
		atLeast("times fewer statements", flood.ratio(statementShare, followPeer, followOurs), 100),
		atLeast("times as many answers", flood.ratio(answerRate, followOurs, followPeer), 5),
		atMost("one client's no, in lookups", idle.ratio(answerTime, followOurs, followPeer), 3),
		atMost("barriers for members, beyond one a second", alone.median(followOurs, "barriers for a million members"), 0),
		atMost("MiB for the transaction", alone.median(followOurs, "MiB for the transaction"), 64),
	)
	return nil
}

func (b *followBench) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := b.admin.ExecContext(b.ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func (b *followBench) makeTable(name string, rows int) error {
	err := b.exec(fmt.Sprintf("CREATE TABLE %s (id %s, name varchar(20))", name, b.serial))
	for ; rows > 0 && err == nil; rows -= 1_000_000 {
		err = b.insert(name, min(rows, 1_000_000))
	}
	return errors.Join(err, b.exec(b.analyze+" "+name))
}

func (b *followBench) insert(table string, rows int) error {
	return b.exec(fmt.Sprintf("INSERT INTO %s (name) SELECT 'a user of the shop' FROM %s", table, b.rows(rows)))
}

func (b *followBench) follow(table string, capacity int) (*follow.Set, error) {
	cfg := bloomgate.Config{Capacity: uint64(capacity), Rate: 0.01, Scheme: normalize.ID}
	set, err := follow.New(b.ctx, cfg, follow.Options{Logger: quiet}, b.followed(b.place.URL, table, "id"))
	if err == nil {
		if err = set.Ready(b.ctx); err != nil {
			set.Close()
		}
	}
	return set, err
}

// repeat calls work from so many goroutines for a round, and gives how often in all and for how long.
func (b *followBench) repeat(goroutines int, work func() error) (calls, seconds float64, _ error) {
	var (
		group errgroup.Group
		over  atomic.Bool
		total atomic.Int64
	)
	began := time.Now()
	time.AfterFunc(b.duration, func() { over.Store(true) })
	for range goroutines {
		group.Go(func() (err error) {
			var n int64
			for ; err == nil && (n == 0 || !over.Load()); n++ {
				err = work()
			}
			total.Add(n)
			return err
		})
	}
	err := group.Wait()
	return float64(total.Load()), time.Since(began).Seconds(), err
}

// prepared gives a statement on connections of its own, which done closes.
func (b *followBench) prepared(query string, connections int) (_ *sql.Stmt, done func(), _ error) {
	db, err := sql.Open(b.place.Driver, b.place.DSN)
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	statement, err := db.PrepareContext(b.ctx, query)
	return statement, func() { _ = db.Close() }, err
}

const insertUser = "INSERT INTO users (name) VALUES ('a new user')"

func (b *followBench) lookups(clients, writeRate int) (results, error) {
	round := func(guarded bool) (figures, error) {
		before, err := b.statements(b.ctx, b.admin)
		if err != nil {
			return nil, err
		}
		answers, writes, seconds, err := b.serve(guarded, clients, writeRate)
		if err != nil {
			return nil, err
		}
		after, err := b.statements(b.ctx, b.admin)
		return figures{answerRate: answers / seconds, answerTime: 1e6 * seconds / answers, statementShare: 1000 * (after - before - writes) / answers}, err
	}
	return b.measure(
		contender{name: followOurs, round: func() (figures, error) { return round(true) }},
		contender{name: followPeer, round: func() (figures, error) { return round(false) }},
	)
}

func (b *followBench) serve(guarded bool, clients, writeRate int) (answers, writes, seconds float64, _ error) {
	byID, done, err := b.prepared("SELECT name FROM users WHERE id = "+b.placeholder, followPool)
	if err != nil {
		return 0, 0, 0, err
	}
	defer done()
	get := func(ctx context.Context, id string) (name string, err error) {
		number, _ := strconv.ParseInt(id, 10, 64)
		if err = byID.QueryRowContext(ctx, number).Scan(&name); errors.Is(err, sql.ErrNoRows) {
			err = guard.ErrNotFound
		}
		return name, err
	}
	if guarded {
		set, err := b.follow("users", 0)
		if err != nil {
			return 0, 0, 0, err
		}
		defer set.Close()
		users, err := guard.New(b.ctx, set, get, guard.Options[string]{Logger: quiet})
		if err != nil {
			return 0, 0, 0, err
		}
		defer users.Close()
		get = users.Get
	}
	insert, done, err := b.prepared(insertUser, 4)
	if err != nil {
		return 0, 0, 0, err
	}
	defer done()
	ctx := context.WithoutCancel(b.ctx) // database/sql spends a goroutine on each query that can be cancelled
	var writer errgroup.Group
	if writeRate > 0 {
		writer.Go(func() (err error) {
			var started atomic.Int64
			began := time.Now()
			writes, _, err = b.repeat(4, func() error {
				time.Sleep(time.Duration(started.Add(1))*time.Second/time.Duration(writeRate) - time.Since(began))
				_, err := insert.ExecContext(ctx)
				return err
			})
			return err
		})
	}
	answers, seconds, err = b.repeat(clients, func() error {
		if _, err := get(ctx, strconv.FormatInt(1e9+rand.Int64N(1e12), 10)); !errors.Is(err, guard.ErrNotFound) {
			return errors.Join(errors.New("a missing id was not refused"), err)
		}
		return nil
	})
	err = errors.Join(err, writer.Wait())
	return answers, writes, seconds, err
}

func (b *followBench) writers(followed bool) (figures, error) {
	if followed {
		set, err := b.follow("users", 0)
		if err != nil {
			return nil, err
		}
		defer set.Close()
	}
	insert, done, err := b.prepared(insertUser, 4)
	if err != nil {
		return nil, err
	}
	defer done()
	commits, seconds, err := b.repeat(4, func() error {
		_, err := insert.Exec()
		return err
	})
	return figures{"commits a second": commits / seconds}, err
}

// alone measures what has no peer.
func (b *followBench) alone() (figures, error) {
	began := time.Now()
	set, err := b.follow("many", 0)
	if err != nil {
		return nil, err
	}
	got := figures{"seconds to fill": time.Since(began).Seconds()}
	began, barriers := time.Now(), set.Stats().Barriers
	for i := 0; i < b.users && err == nil; i++ {
		_, err = set.Has(b.ctx, strconv.Itoa(1+i))
	}
	got["barriers for a million members"] = max(0, float64(set.Stats().Barriers-barriers)-float64(int(time.Since(began).Seconds())+1))
	if set.Close(); err != nil {
		return nil, err
	}

	if err := errors.Join(b.exec("DROP TABLE IF EXISTS bulk"), b.makeTable("bulk", 0)); err != nil {
		return nil, err
	}
	if set, err = b.follow("bulk", 2*b.users); err != nil {
		return nil, err
	}
	defer set.Close()
	got["MiB for the transaction"], err = peakGrowth(func() error {
		err := b.insert("bulk", b.users)
		began = time.Now()
		return errors.Join(err, set.Ready(b.ctx))
	})
	got["seconds to catch up"] = time.Since(began).Seconds()
	if heard := set.Stats().Changes; err == nil && heard != uint64(b.users) {
		err = fmt.Errorf("the stream brought %d rows of %d", heard, b.users)
	}
	return got, err
}

// peakGrowth is the most MiB that this process holds during work, beyond what it held before.
func peakGrowth(work func() error) (float64, error) {
	held := func() float64 {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(samples)
		return float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) / (1 << 20)
	}
	debug.FreeOSMemory()
	before, peak, done := held(), 0.0, make(chan error)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return max(peak, held()-before), err
		case <-time.After(2 * time.Millisecond):
			peak = max(peak, held()-before)
		}
	}
}
