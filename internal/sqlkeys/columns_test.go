package sqlkeys_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/sqlkeys"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// columnCase fills a filter from a column k that holds value. It must have the key ask, or be refused.
type columnCase struct {
	column, value string
	selects       string // k, unless given
	scheme        string
	ask, refusal  string
}

const (
	uuid    = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	uuidHex = "a0eebc999c0b4ef8bb6d6bb9bd380a11"
)

func postgresColumns(t *testing.T, server *testenv.SQLServer) {
	db := open(t, server)
	run(t, db, "CREATE EXTENSION citext", "CREATE DOMAIN login AS citext", "CREATE TYPE mood AS ENUM ('Calm')",
		"CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
		"CREATE COLLATION any_accent (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
		"CREATE COLLATION any_hyphen (provider = icu, locale = 'und-u-ka-shifted', deterministic = false)")
	checkColumns(t, db, db, []columnCase{
		{column: "text", value: "'Ada'", ask: "Ada"},
		{column: `varchar(9) COLLATE "und-x-icu"`, value: "'Ada'", ask: "Ada"},
		{column: "mood", value: "'Calm'", ask: "Calm"},
		{column: "inet", value: "'192.0.2.1'", ask: "192.0.2.1"},
		{column: "citext", value: "'Ada'", ask: "ada", refusal: "the text scheme"},
		{column: "login", value: "'Ada'", ask: "ada", refusal: "the text scheme"},
		{column: "citext", value: "'Ada'", scheme: normalize.Text, ask: "ada"},
		{column: "citext", value: "'Ada@example.com'", scheme: normalize.Email, ask: "ada@example.com"},
		{column: "citext", value: "'http://a.example/Ada'", scheme: normalize.URL, ask: "http://a.example/ada", refusal: "letter case"},
		{column: "citext", value: "'Ada'", selects: `k::text COLLATE "C"`, ask: "Ada"},
		{column: "text COLLATE any_case", value: "'Ada'", ask: "ada", refusal: "letter case"},
		{column: "text COLLATE any_case", value: "'Ada'", scheme: normalize.Text, ask: "ada"},
		{column: "text COLLATE any_accent", value: "'Adá'", scheme: normalize.Text, ask: "ada", refusal: "accents"},
		{column: "text COLLATE any_hyphen", value: "'a-da'", scheme: normalize.Text, ask: "ada", refusal: "punctuation"},
		{column: "text COLLATE any_accent", value: "'Adá'", selects: `k::text COLLATE "C"`, ask: "Adá"},
		{column: "char(5)", value: "'ada'", ask: "ada ", refusal: "trailing spaces"},
		{column: "char(5)", value: "'ada'", scheme: normalize.Text, ask: "ada "},
		{column: "numeric(9, 2)", value: "1000", ask: "1000", refusal: "the id scheme"},
		{column: "numeric(9, 2)", value: "1000", scheme: normalize.ID, ask: "1000"},
		{column: "numeric(9, 2)", value: "1.5", ask: "1.5", refusal: "cast it to text"},
		{column: "bit(8)", value: "B'00000101'", scheme: normalize.ID, ask: "5", refusal: "cast it to an integer"},
		{column: "money", value: "1000", ask: "1000", refusal: "cast it to text"},
		{column: "text[]", value: "'{ada}'", ask: "ada", refusal: "unnest"},
		{column: "jsonb", value: `'"ada"'`, ask: "ada", refusal: "cast it to text"},
		{column: "bytea", value: `'\x` + uuidHex + "'", ask: uuid, refusal: "encode("},
		{column: "bytea", value: `'\x` + uuidHex + "'", selects: "encode(k, 'hex')", scheme: normalize.ID, ask: uuid},
	})
}

func mySQLColumns(t *testing.T, server *testenv.SQLServer) {
	database := server.NewDatabase(t)
	owner := connect(t, database, "test")
	run(t, owner, "CREATE USER reader", "GRANT SELECT ON * TO reader") // with PROCESS, each scan would wait for InnoDB's list
	checkColumns(t, owner, connect(t, database, "reader"), []columnCase{
		{column: "VARCHAR(9)", value: "'Ada'", ask: "ada", refusal: "COLLATE utf8mb4_bin"},
		{column: "TEXT", value: "'Adá'", scheme: normalize.Text, ask: "ada", refusal: "accents"},
		{column: "ENUM('Calm')", value: "'Calm'", ask: "calm", refusal: "letter case"},
		{column: "VARCHAR(9)", value: "'Ada'", selects: "k COLLATE utf8mb4_bin", ask: "Ada"},
		{column: "VARCHAR(9)", value: "'Ada'", selects: "k COLLATE utf8mb4_unicode_ci", ask: "ada", refusal: "letter case"},
		{column: "VARCHAR(9)", value: "'Ada'", selects: "CAST(k AS BINARY)", ask: "Ada"},
		{column: "VARCHAR(20)", value: "'13800138000'", scheme: normalize.Phone("CN"), ask: "138 0013 8000"},
		{column: "VARCHAR(20)", value: "'2001:DB8::A'", scheme: normalize.IP, ask: "2001:db8::a"},
		{column: "CHAR(36)", value: "UPPER('" + uuid + "')", scheme: normalize.ID, ask: uuid},
		{column: "VARCHAR(9) CHARSET ascii", value: "'Ada'", ask: "ada", refusal: "the text scheme"},
		{column: "VARCHAR(9) CHARSET ascii", value: "'Ada'", scheme: normalize.Text, ask: "ada"},
		{column: "VARCHAR(9) COLLATE utf8mb4_bin", value: "'ada '", ask: "ada", refusal: "trailing spaces"},
		{column: "VARCHAR(9) COLLATE utf8mb4_bin", value: "'ada '", scheme: normalize.Text, ask: "ada"},
		{column: "VARCHAR(9) COLLATE utf8mb4_bin", value: "'ada '", selects: "k COLLATE utf8mb4_bin", ask: "ada "},
		{column: "VARCHAR(9) COLLATE utf8mb4_nopad_bin", value: "'Ada'", ask: "Ada"},
		{column: "VARCHAR(9) COLLATE utf8mb4_uca1400_as_ci", value: "'Adá'", scheme: normalize.Text, ask: "ADÁ"},
		{column: "VARBINARY(9)", value: "'Ada'", ask: "Ada"},
		{column: "BIGINT", value: "1000", ask: "1000"},
		{column: "BINARY(16)", value: "x'" + uuidHex + "'", ask: uuid, refusal: "HEX("},
		{column: "VARBINARY(16)", value: "x'" + uuidHex + "'", ask: uuid, refusal: "HEX("},
		{column: "BINARY(8)", value: "'ada'", ask: "ada", refusal: "HEX("},
		{column: "BINARY(16)", value: "x'" + uuidHex + "'", selects: "HEX(k)", scheme: normalize.ID, ask: uuid},
		{column: "BINARY(16)", value: "x'" + uuidHex + "'", selects: "LOWER(HEX(k)) COLLATE utf8mb4_bin", ask: uuidHex},
		{column: "DECIMAL(20)", value: "1000", ask: "1000"},
		{column: "DECIMAL(9) ZEROFILL", value: "1000", ask: "1000", refusal: "the id scheme"},
		{column: "DECIMAL(9, 2)", value: "1000", ask: "1000", refusal: "the id scheme"},
		{column: "DECIMAL(9, 3)", value: "10", scheme: normalize.ID, ask: "10"},
		{column: "DECIMAL(9, 3)", value: "1.5", scheme: normalize.ID, refusal: "cast it to text"},
		{column: "BIT(8)", value: "53", scheme: normalize.ID, ask: "53", refusal: "cast it to an integer"},
		{column: "BIT(8)", value: "53", selects: "CAST(k AS UNSIGNED)", ask: "53"},
		{column: "DATETIME", value: "'2024-05-01'", ask: "2024-05-01", refusal: "cast it to text"},
		{column: "DATE", value: "'2024-05-01'", selects: "CAST(k AS CHAR) COLLATE utf8mb4_bin", ask: "2024-05-01"},
	})
}

func checkColumns(t *testing.T, owner, reader *sql.DB, cases []columnCase) {
	for i, c := range cases {
		t.Run(fmt.Sprint(c.column, " ", c.selects, " as ", cmp.Or(c.scheme, "raw")), func(t *testing.T) {
			table := fmt.Sprint("t", i)
			run(t, owner, "CREATE TABLE "+table+" (k "+c.column+")", "INSERT INTO "+table+" VALUES ("+c.value+")")
			set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 100, Rate: 1e-9, Scheme: c.scheme})
			if err != nil {
				t.Fatal(err)
			}
			err = set.Rebuild(t.Context(), bloomgate.Rebuild{Keys: sqlkeys.Source("SELECT "+cmp.Or(c.selects, "k")+" FROM "+table, reader)})
			maybe, _ := set.Has(t.Context(), c.ask)
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else if err != nil || !maybe[0] {
				t.Errorf("%q: got %v and error %v", c.ask, maybe, err)
			}
		})
	}
}
