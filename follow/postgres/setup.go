package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

var errAnyStandby = errors.New("synchronous_standby_names has a *, which would count the follower as a synchronous replica; " +
	"name the replicas instead: ALTER SYSTEM SET synchronous_standby_names = 'FIRST 1 (replica1, replica2)'; SELECT pg_reload_conf()")

func checkServer(ctx context.Context, conn *pgx.Conn) (version int, err error) {
	var (
		slots, used     int
		level, standbys string
	)
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int, current_setting('wal_level'),
		current_setting('synchronous_standby_names'), current_setting('max_replication_slots')::int,
		(SELECT count(*) FROM pg_replication_slots)`).Scan(&version, &level, &standbys, &slots, &used)
	switch {
	case err != nil:
	case version < 13_0000:
		err = errors.New("following needs PostgreSQL 13 or later")
	case level != "logical":
		err = fmt.Errorf("wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart the server", level)
	case strings.Contains(standbys, "*"):
		err = errAnyStandby
	case used >= slots:
		err = fmt.Errorf("all %d replication slots are taken, and each followed table needs one in each process; "+
			"run ALTER SYSTEM SET max_replication_slots = %d, and restart the server", slots, slots+10)
	}
	return version, err
}

func explainReplication(err error, user string) error {
	switch code(err) {
	case insufficientPrivilege:
		return fmt.Errorf("the user may not read the log; run ALTER ROLE %s REPLICATION", pgx.Identifier{user}.Sanitize())
	case tooManyConnections:
		return fmt.Errorf("%s; raise it with ALTER SYSTEM SET max_wal_senders, and restart the server", err.Error())
	}
	return fmt.Errorf("connecting for replication: %w", err)
}

// table is what a source's names stand for. Names are quoted for SQL, unless they are called bare.
type table struct {
	oid                         uint32
	name, column, publication   string
	bareColumn, barePublication string
	partitioned, padded         bool
}

func (t table) query() string { return "SELECT " + t.column + " FROM " + t.name }

// A name is taken as it is written if there is such a thing, and otherwise as SQL reads it.
const findTable = `
	SELECT c.oid, format('%I.%I', nspname, relname), relkind = 'p',
		CASE WHEN octet_length(publication) <= 63 THEN publication ELSE 'bloomgate_' || left(encode(sha256(convert_to(publication, 'UTF8')), 'hex'), 32) END,
		ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
		concat_ws('_', 'bloomgate', nullif(nspname, 'public'), relname) AS publication
	WHERE c.oid = coalesce(to_regclass(quote_ident($1)), CASE WHEN to_regclass(quote_ident($1)) IS NULL THEN to_regclass($1) END)`

const describeColumn = `
	WITH RECURSIVE types AS (
		SELECT atttypid AS oid, atttypmod AS modifier FROM pg_attribute WHERE attrelid = $1 AND attname = $2
		UNION ALL SELECT typbasetype, typtypmod FROM types JOIN pg_type USING (oid) WHERE typtype = 'd')
	SELECT quote_ident(attname), format_type(types.oid, modifier), attgenerated <> '', has_column_privilege(attrelid, attnum, 'SELECT')
	FROM types JOIN pg_type USING (oid), pg_attribute WHERE typtype <> 'd' AND attrelid = $1 AND attname = $2`

// keyTypes are spelled in the log as a query spells them, and as callers do.
var keyTypes = []string{"smallint", "integer", "bigint", "text", "character varying", "character", "bpchar", "citext", "uuid", "inet", "cidr"}

func findColumn(ctx context.Context, conn *pgx.Conn, s source) (t table, err error) {
	var columns []string
	err = conn.QueryRow(ctx, findTable, s.table).Scan(&t.oid, &t.name, &t.partitioned, &t.barePublication, &columns)
	if errors.Is(err, pgx.ErrNoRows) {
		return t, errors.New("there is no such table on the user's search_path; write SCHEMA.TABLE")
	} else if code(err) == insufficientPrivilege {
		return t, fmt.Errorf("%w; run GRANT USAGE ON SCHEMA %s TO %s", err, strings.Split(s.table, ".")[0], user(conn))
	} else if err != nil {
		return t, err
	}
	t.publication = pgx.Identifier{t.barePublication}.Sanitize()
	if t.bareColumn = strings.Trim(s.column, `"`); !slices.Contains(columns, t.bareColumn) {
		t.bareColumn = strings.ToLower(s.column)
	}
	if !slices.Contains(columns, t.bareColumn) {
		return t, fmt.Errorf("there is no such column; the table has %s", strings.Join(columns, ", "))
	}
	var (
		kind               string
		generated, granted bool
	)
	if err := conn.QueryRow(ctx, describeColumn, t.oid, t.bareColumn).Scan(&t.column, &kind, &generated, &granted); err != nil {
		return t, err
	}
	base, _, _ := strings.Cut(kind[strings.LastIndex(kind, ".")+1:], "(")
	whole := base == "numeric" && strings.HasSuffix(kind, ",0)")
	t.padded = base == "character" || base == "bpchar"
	switch {
	case generated:
		return t, errors.New("the log leaves a generated column out; follow the column that it is made from, with a scheme that spells it so")
	case strings.HasSuffix(kind, "[]") || !slices.Contains(keyTypes, base) && !whole:
		return t, fmt.Errorf("a value of type %s has no one spelling; follow an integer, numeric(N,0), text, uuid or inet column", kind)
	case !granted:
		return t, fmt.Errorf("the user may not read the keys; run GRANT SELECT (%s) ON %s TO %s", t.column, t.name, user(conn))
	}
	return t, nil
}

func user(conn *pgx.Conn) string { return pgx.Identifier{conn.Config().User}.Sanitize() }

// family is the table named $1, with its partitions. pg_partition_tree would wait for their locks.
const family = `
	WITH RECURSIVE family AS (
		SELECT to_regclass($1)::oid AS oid, NULL::text AS attached
		UNION ALL SELECT inhrelid, i.xmin::text FROM family JOIN pg_inherits i ON inhparent = family.oid)`

// From PostgreSQL 18 on, a published table whose identity has a generated column cannot be updated.
const describeFamily = family + `
	SELECT c.oid::regclass::text, relkind::text, relpersistence::text, relreplident::text, attached IS NOT NULL AND NOT relispartition,
		EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate AND indisvalid),
		EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisreplident),
		current_setting('server_version_num')::int >= 180000 AND EXISTS (
			SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND (relreplident = 'f' OR EXISTS (
				SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY (indkey)
					AND CASE relreplident WHEN 'd' THEN indisprimary ELSE indisreplident END)))
	FROM family JOIN pg_class c USING (oid)`

type relation struct {
	Name, Kind, Persistence, Identity                        string
	Inherits, PrimaryKey, IdentityIndex, IdentityIsGenerated bool
}

// checkFamily refuses a table whose rows would not all be logged, or whose writers would fail once it is published.
func checkFamily(ctx context.Context, conn *pgx.Conn, t table) error {
	rows, _ := conn.Query(ctx, describeFamily, t.name)
	relations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[relation])
	const harm = "so publishing it would make its own UPDATE and DELETE fail"
	for _, r := range relations {
		switch {
		case r.Kind != "r" && r.Kind != "p":
			return fmt.Errorf("%s is a view or a foreign table, which has no changes in the log; follow the table that holds the rows", r.Name)
		case r.Persistence != "p":
			return fmt.Errorf("%s is unlogged; run ALTER TABLE %[1]s SET LOGGED", r.Name)
		case r.Inherits:
			return fmt.Errorf("%s inherits from it, and its rows are logged under that name; make it a partition, "+
				"or run ALTER TABLE %[1]s NO INHERIT %s and follow both", r.Name, t.name)
		case t.partitioned && !r.PrimaryKey: // a new partition takes on a primary key, and no other identity
			return fmt.Errorf("%s is partitioned with no primary key, %s; run ALTER TABLE %[1]s ADD PRIMARY KEY (…)", t.name, harm)
		case t.partitioned && r.Identity != "d" && r.Identity != "f":
			return fmt.Errorf("%s has another replica identity than its primary key; run ALTER TABLE %[1]s REPLICA IDENTITY FULL", r.Name)
		case r.Identity == "n", r.Identity == "d" && !r.PrimaryKey, r.Identity == "i" && !r.IdentityIndex:
			return fmt.Errorf("%s has no replica identity, %s; run ALTER TABLE %[1]s REPLICA IDENTITY FULL", r.Name, harm)
		case r.IdentityIsGenerated:
			return fmt.Errorf("%s has a generated column in its replica identity, %s; "+
				"run ALTER TABLE %[1]s REPLICA IDENTITY USING INDEX with a unique index that has none", r.Name, harm)
		}
	}
	return err
}

// Column lists and row filters came with PostgreSQL 15, so they are asked for by name. A partition
// whose parent is in the same publication is logged under the parent's name.
const describePublication = `
	SELECT r.oid IS NOT NULL, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot AND NOT puballtables
		AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL
		AND NOT EXISTS (SELECT FROM pg_publication_tables t WHERE t.pubname = $1 AND format('%I.%I', schemaname, tablename)::regclass IN
			(SELECT relid FROM pg_partition_ancestors($2::oid) WHERE relid <> $2::oid))
	FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = $2::oid WHERE pubname = $1`

// publish makes the table's publication, if the user may.
func publish(ctx context.Context, conn *pgx.Conn, t table) error {
	create := fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root)", t.publication, t.name)
	for {
		var hasTable, whole bool
		statement := fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s", t.publication, t.name) // another table had the name before
		switch err := conn.QueryRow(ctx, describePublication, t.barePublication, t.oid).Scan(&hasTable, &whole); {
		case errors.Is(err, pgx.ErrNoRows):
			statement = create
		case err != nil:
			return err
		case !whole:
			return fmt.Errorf("the publication %s leaves changes out; run DROP PUBLICATION %[1]s; %s", t.publication, create)
		case hasTable:
			return nil
		}
		// Its lock stops no reader or writer. It may wait for an index to be built, and a migration must not queue behind that.
		switch _, err := conn.Exec(ctx, "SET LOCAL lock_timeout = '5s'; "+statement); code(err) {
		case insufficientPrivilege:
			return fmt.Errorf("the table is not published; as its owner, run %s", statement)
		case duplicateObject, uniqueViolation: // another follower was quicker
		default:
			if err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
	}
}
