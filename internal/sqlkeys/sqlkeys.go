// Package sqlkeys streams the keys that a query selects from one database or several shards. A key
// that a scan misses is a wrong "no", so it gives all of them, spelled as they are asked for, or fails.
// It links no driver, and knows a database by how it answers.
package sqlkeys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/spell"
)

const (
	batchSize    = 1024
	shardsAtOnce = 8
)

// Source runs query, which selects one column, on every shard, once the transactions that are open
// there have ended. NULLs are left out. If any shard fails, so does the whole.
//
// The column's collation is checked against the scheme that [spell.WithSpeller] has put in the context.
func Source(query string, shards ...*sql.DB) bloomgate.Source {
	return source(defaultLimits, query, shards)
}

func source(limits waitLimits, query string, shards []*sql.DB) bloomgate.Source {
	query = strings.TrimRight(query, "; \t\r\n") // it is also used as a subquery
	return func(ctx context.Context, add func(keys ...string) error) error {
		if len(shards) == 0 {
			return errors.New("the query has no database to run on")
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(shardsAtOnce)
		for i, db := range shards {
			group.Go(func() error {
				if err := scanShard(ctx, db, limits, query, add); err != nil {
					return fmt.Errorf("reading keys from database %d of %d: %w", i+1, len(shards), err)
				}
				return nil
			})
		}
		return group.Wait()
	}
}

func scanShard(ctx context.Context, db *sql.DB, limits waitLimits, query string, add func(...string) error) error {
	scan, err := scannerFor(ctx, db)
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	err = scan(ctx, conn, limits, query, add)
	if loose, ok := errors.AsType[looseCollation](err); ok {
		return fmt.Errorf("%w; or, if keys are only ever asked for exactly as they are stored, select %s", err, loose.exact)
	}
	return err
}

// Read is one shard of [Source] without the wait for open transactions, for a caller that hears of
// their rows otherwise.
func Read(ctx context.Context, conn *sql.Conn, query string, add func(keys ...string) error) error {
	scan, err := scannerFor(ctx, conn)
	if err != nil {
		return err
	}
	return scan(ctx, conn, waitLimits{}, query, add)
}

// readKeys passes the rows of query to add. typed says that type names are PostgreSQL's or MySQL's.
func readKeys(ctx context.Context, db querier, query string, typed bool, add func(...string) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() {
		cancel() // or, after a failure, both drivers would read the rest of the table in order to close
		_ = rows.Close()
	}()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	if len(columns) != 1 {
		return fmt.Errorf("the query gives %d columns; select the key alone", len(columns))
	}
	value := new(cell)
	if typed {
		speller, _ := spell.FromContext(ctx)
		if value, err = newCell(columns[0].DatabaseTypeName(), speller); err != nil {
			return err
		}
	}
	batch := make([]string, 0, batchSize)
	for rows.Next() {
		if err := rows.Scan(value); err != nil {
			return err
		}
		if value.null {
			continue
		}
		if batch = append(batch, value.key); len(batch) == batchSize {
			if err := add(batch...); err != nil {
				return err
			}
			batch = make([]string, 0, batchSize)
		}
	}
	// A connection that breaks ends the loop just as the last row does.
	if err := rows.Err(); err != nil || len(batch) == 0 {
		return err
	}
	return add(batch...)
}
