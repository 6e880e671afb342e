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
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// plainLiteral is an integer, or a string that needs no escape and has lost no character to a question mark.
var plainLiteral = regexp.MustCompile(`^(?:(-?\d+)|'([\w .@+-]*)')$`)

// key is the followed column. It spells a logged value as a query does.
type key struct {
	name      string
	bits      int // of an integer
	unsigned  bool
	latin1    bool
	byDefault cell   // of a row that is logged without it; omitted if that is not known
	exactly   string // the statement that makes it UTF-8, and compare byte by byte
}

func describeKey(ctx context.Context, s *server, table tableName, definition, column string) (*key, error) {
	rows, err := s.query(ctx, `SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, NUMERIC_SCALE, GENERATION_EXPRESSION, IS_NULLABLE,
		COLUMN_DEFAULT IS NULL OR (? AND BINARY COLUMN_DEFAULT = 'NULL'), COLUMN_DEFAULT, EXTRA
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`,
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
	noDefault, defaultSQL, numbered := row[7] == "1", row[8], strings.Contains(row[9], "auto_increment")
	isText := strings.HasSuffix(kind, "char") || strings.HasSuffix(kind, "text")
	k := &key{name: row[0], bits: integerBits[kind], unsigned: strings.Contains(sqlType, "unsigned"), latin1: charset == "latin1"}
	switch literal := plainLiteral.FindStringSubmatch(defaultSQL); {
	case noDefault && nullable, numbered: // a number that the server makes up is always logged
	case noDefault && isText: // outside strict mode
		k.byDefault.isKey = true
	case noDefault:
		k.byDefault = cell{key: "0", isKey: true}
	case s.mariaDB && literal != nil:
		k.byDefault = cell{key: literal[1] + literal[2], isKey: true}
	default:
		k.byDefault.omitted = true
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
	if _, err := speller.Canonical(k.byDefault.key); err != nil {
		k.byDefault.isKey = false // or it would be counted as a bad key at every update
	}
	switch {
	case generated:
		return nil, errors.New("the column is generated, so the log may lack its values; follow a column that is written")
	case strings.Contains(sqlType, "zerofill") && seven != "7":
		return nil, fmt.Errorf("a value of type %s has no one spelling; use the id scheme", sqlType)
	case isText && !slices.Contains([]string{"utf8mb4", "utf8mb3", "utf8", "ascii", "latin1"}, charset):
		return nil, fmt.Errorf("the log has the column in %s, which cannot be read; run: %s", charset, k.exactly)
	case isText, k.bits > 0, kind == "decimal" && scale == "0":
		return k, nil
	}
	return nil, fmt.Errorf("a value of type %s has no one spelling; follow a column that has the key as an integer or as text, as callers write it", sqlType)
}

// cell is the key's column in one logged row. The zero value is NULL.
type cell struct {
	key     string
	isKey   bool
	omitted bool
}

func (k *key) read(e *replication.RowsEvent, row, column int) (cell, error) {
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
	}
	return cell{key: text, isKey: true}, nil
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
