// Package sqlkeys streams the keys that a query selects from one database or several shards.
package sqlkeys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bloomgate/bloomgate"
)

const (
	batchSize    = 1024
	shardsAtOnce = 8
)

// Source runs query, which selects one column, on every shard. Integers become decimals, text
// and binary values stay as they are, and NULLs are left out. If any shard fails, so does the whole.
func Source(query string, shards ...*sql.DB) bloomgate.Source {
	return func(ctx context.Context, add func(keys ...string) error) error {
		if len(shards) == 0 {
			return errors.New("the query has no database to run on")
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(shardsAtOnce)
		for i, db := range shards {
			group.Go(func() error {
				if err := scan(ctx, db, query, add); err != nil {
					return fmt.Errorf("reading keys from database %d of %d: %w", i+1, len(shards), err)
				}
				return nil
			})
		}
		return group.Wait()
	}
}

func scan(ctx context.Context, db *sql.DB, query string, add func(keys ...string) error) error {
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
	value := &cell{padded: columns[0].DatabaseTypeName() == "BPCHAR"}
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

// cell reads a value as the text by which a program would ask for it, and refuses to guess:
// a key that is stored under another spelling would be reported absent.
type cell struct {
	padded bool // PostgreSQL pads CHAR(n) with spaces that it ignores in comparisons
	null   bool
	key    string
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	c.null = value == nil
	switch v := value.(type) {
	case nil:
	case string:
		c.key = v
	case []byte:
		c.key = string(v)
	case int64:
		c.key = strconv.FormatInt(v, 10)
	case uint64:
		c.key = strconv.FormatUint(v, 10)
	case float64:
		if v != math.Trunc(v) || math.Abs(v) >= 1<<53 {
			return fmt.Errorf("%v is a floating-point number that may have lost digits; select an integer or text", v)
		}
		c.key = strconv.FormatInt(int64(v), 10)
	default:
		return fmt.Errorf("a %T has no one spelling; cast it to text in the query", value)
	}
	if c.padded {
		c.key = strings.TrimRight(c.key, " ")
	}
	return nil
}
