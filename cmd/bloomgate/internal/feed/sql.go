package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
)

// Databases is a query for keys, and the shards to run it on. The zero value has no keys.
type Databases struct {
	URLs  []string
	Query string
}

func (d Databases) check() error {
	switch {
	case len(d.URLs) > 0 && d.Query == "":
		return errors.New("--sql needs --query, such as 'SELECT id FROM users'")
	case len(d.URLs) == 0 && d.Query != "":
		return errors.New("--query needs --sql, such as postgres://user@host/database")
	}
	shards, err := d.open()
	closeAll(shards)
	return err
}

// CheckDatabase reports what is wrong with a URL, without connecting or showing its password.
func CheckDatabase(url string) error {
	db, err := openDatabase(url)
	if err != nil {
		return err
	}
	return db.Close()
}

// open connects to nothing yet.
func (d Databases) open() (shards []*sql.DB, err error) {
	for i, url := range d.URLs {
		db, err := openDatabase(url)
		if err != nil {
			return shards, fmt.Errorf("--sql, database %d of %d: %w", i+1, len(d.URLs), err)
		}
		shards = append(shards, db)
	}
	return shards, nil
}

func closeAll(shards []*sql.DB) {
	for _, db := range shards {
		_ = db.Close() // they were only read
	}
}

// query spells each shard's keys on a core of its own, and hands them to use one batch at a time.
func (in *Input) query(ctx context.Context, speller spell.Speller, use Step) error {
	shards, err := in.Databases.open()
	defer closeAll(shards)
	if err != nil {
		return err
	}
	var (
		mu   sync.Mutex
		read atomic.Int64
	)
	if in.Progress != nil {
		defer in.Progress(-1, read.Load)()
	}
	deliver := func(b *Batch, empty int64, refused []error, lines []byte) error {
		mu.Lock()
		defer mu.Unlock()
		if len(refused) > 0 && in.Totals.FirstInvalid == nil {
			in.Totals.FirstInvalid = refused[0]
		}
		in.Totals.Keys += int64(len(b.Keys))
		in.Totals.Empty += empty
		in.Totals.Invalid += int64(len(refused))
		if err := in.reject(lines); err != nil {
			return err
		}
		return use(b)
	}
	return sqlkeys.Source(in.Databases.Query, shards...)(spell.WithSpeller(ctx, speller), func(keys ...string) error {
		values := int64(len(keys))
		if keyreader.SchemeOf(speller) != "" { // like an empty cell, and no check could ask for it
			keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
		}
		size := 0
		for _, key := range keys {
			size += len(key)
		}
		read.Add(int64(size))
		empty := values - int64(len(keys))
		for more := true; more; more, empty = len(keys) > 0, 0 {
			b, rest, refused, lines := spellValid(speller, keys)
			if len(refused) > 0 && !in.Options.SkipInvalid {
				return refused[0]
			}
			if err := deliver(b, empty, refused, lines); err != nil {
				return err
			}
			keys = rest
		}
		return nil
	})
}

// spellValid fills a batch with the first keys that can be read, and gives an error and a line for each that it passes over.
func spellValid(speller spell.Speller, keys []string) (b *Batch, rest []string, refused []error, lines []byte) {
	b = &Batch{Use: spell.ToStore, speller: speller, spelled: true}
	for len(keys) > 0 && !b.Full() {
		n, err := speller.AppendSome(&b.Batch, b.Use, keys)
		b.Keys, keys = append(b.Keys, keys[:n]...), keys[n:]
		if err != nil {
			refused, lines, keys = append(refused, err), fmt.Appendln(lines, keys[0]), keys[1:]
		}
	}
	return b, keys, refused, lines
}
