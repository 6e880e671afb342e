package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/text/encoding/charmap"

	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
)

const followAnother = "follow a column that has the key as an integer or as text, as callers write it"

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// key is the followed column. It spells a logged value as a query does.
type key struct {
	name           string
	bits           int // of an integer
	unsigned       bool
	latin1, binary bool
	defaultsToNull bool
	exactly        string // the statement that makes it UTF-8, and compare byte by byte
}

func describeKey(ctx context.Context, s *server, table tableName, definition, column string) (*key, error) {
	rows, err := s.query(ctx, `SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, NUMERIC_SCALE, GENERATION_EXPRESSION, IS_NULLABLE,
		COLUMN_DEFAULT IS NULL OR (? AND BINARY COLUMN_DEFAULT = 'NULL') FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`,
		s.mariaDB, table.schema, table.table) // MariaDB gives a default as SQL
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(rows, func(row []string) bool { return strings.EqualFold(row[0], column) })
	if i < 0 {
		return nil, fmt.Errorf("%s has no column %s", table, quote(column))
	}
	row := rows[i]
	kind, sqlType, charset, scale, generated, nullable := row[1], row[2], row[3], row[4], row[5] != "", row[6] == "YES"
	k := &key{
		name: row[0], bits: integerBits[kind], unsigned: strings.Contains(sqlType, "unsigned"), latin1: charset == "latin1",
		binary: kind == "varbinary", defaultsToNull: nullable && row[7] == "1",
	}
	collation := "utf8mb4_0900_bin"
	if s.mariaDB {
		collation = "utf8mb4_nopad_bin"
	}
	line := regexp.MustCompile(`(?m)^  (` + regexp.QuoteMeta(quote(k.name)) + ` \S+?)(?: CHARACTER SET \w+)?(?: COLLATE \w+)?( .*?)?,?$`)
	if parts := line.FindStringSubmatch(definition); parts != nil {
		k.exactly = fmt.Sprintf("ALTER TABLE %s MODIFY %s COLLATE %s%s", table, parts[1], collation, parts[2])
	}
	speller, _ := spell.FromContext(ctx)
	seven, _ := speller.Canonical("007")
	isText := strings.HasSuffix(kind, "char") || strings.HasSuffix(kind, "text")
	switch {
	case generated:
		return nil, errors.New("the column is generated, so the log may lack its values; follow a column that is written")
	case strings.Contains(sqlType, "zerofill") && seven != "7":
		return nil, fmt.Errorf("a value of type %s has no one spelling; use the id scheme", sqlType)
	case isText && !slices.Contains([]string{"utf8mb4", "utf8mb3", "utf8", "ascii", "latin1"}, charset):
		return nil, fmt.Errorf("the log has the column in %s, which cannot be read; run: %s", charset, k.exactly)
	case isText, k.bits > 0, kind == "decimal" && scale == "0", k.binary:
		return k, nil
	}
	return nil, fmt.Errorf("a value of type %s has no one spelling; %s", sqlType, followAnother)
}

// cell is the key's column in one logged row. The zero value is NULL.
type cell struct {
	key     string
	isKey   bool
	omitted bool
}

func (k *key) read(e *replication.RowsEvent, row, column int) (_ cell, err error) {
	var text string
	switch v := e.Rows[row][column].(type) {
	case nil:
		return cell{omitted: omits(e, row, column)}, nil
	case int8:
		text = k.integer(int64(v))
	case int16:
		text = k.integer(int64(v))
	case int32:
		text = k.integer(int64(v))
	case int64:
		text = k.integer(v)
	case string:
		text = v
	case []byte:
		text = string(v)
	default:
		return cell{}, fmt.Errorf("the log has a %T for a key", v)
	}
	if k.latin1 {
		text = fromLatin1(text)
	} else if k.binary {
		err = withoutQuery(sqlkeys.CheckBytes(text))
	}
	return cell{key: text, isKey: true}, err
}

// withoutQuery replaces advice on what to select, as a follower's user writes no query.
func withoutQuery(err error) error {
	if err != nil {
		if cause, _, found := strings.Cut(err.Error(), "; select it as"); found {
			return fmt.Errorf("%s; %s", cause, followAnother)
		}
	}
	return err
}

func (k *key) integer(v int64) string {
	if k.unsigned {
		return strconv.FormatUint(uint64(v)<<(64-k.bits)>>(64-k.bits), 10)
	}
	return strconv.FormatInt(v, 10)
}

// fromLatin1 reads what MySQL calls so: Windows-1252, whose five unused bytes stand for themselves.
func fromLatin1(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		if runes[i] = charmap.Windows1252.DecodeByte(text[i]); runes[i] == utf8.RuneError {
			runes[i] = rune(text[i])
		}
	}
	return string(runes)
}
