package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type tableName struct{ schema, table string }

func (n tableName) String() string { return quote(n.schema) + "." + quote(n.table) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// fold makes names equal that the server takes for the same.
func (s *server) fold(n tableName) tableName {
	if s.foldsCase {
		return tableName{strings.ToLower(n.schema), strings.ToLower(n.table)}
	}
	return n
}

// table is the followed table as a session found it. A statement that may alter it ends the session.
type table struct {
	name    tableName
	rows    uint64 // an estimate
	key     *key
	parents map[tableName]*parent
	watched []tableName // the table and its parents
}

// parent is a table whose changes may cascade to the followed one, directly or through others.
type parent struct {
	onDelete bool
	onUpdate []string // of these columns
}

// The library cannot find the end of such a value, and so none of the values after it.
var unreadable = regexp.MustCompile("(?m)^  (" + identifier + `) \w+(?:\(\d+\))?(?: /\*M?!\d+ COMPRESSED\*/)|^  (` + identifier + `) \w+\(\d\) /\* mariadb-5.3 \*/`)

func describe(ctx context.Context, s *server, name tableName, column string) (*table, error) {
	t := &table{name: s.fold(name), parents: make(map[tableName]*parent)}
	// This comes first, as it waits for an ALTER that is logged and not yet visible.
	definition, err := s.definition(ctx, t.name, "SELECT")
	if err != nil {
		return nil, err
	}
	rows, err := s.query(ctx, "SELECT ENGINE, TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", name.schema, name.table)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, fmt.Errorf("%s is gone", name)
	case rows[0][0] != "InnoDB":
		return nil, fmt.Errorf("with the engine %s a scan may block writers, or rows may not be logged; run: ALTER TABLE %s ENGINE = InnoDB", rows[0][0], name)
	}
	t.rows, _ = strconv.ParseUint(rows[0][1], 10, 64)
	if t.key, err = describeKey(ctx, s, t.name, definition, column); err != nil {
		return nil, err
	}
	err = t.addParents(ctx, s, t.name, definition)
	t.watched = append(slices.Collect(maps.Keys(t.parents)), t.name)
	return t, err
}

// definition is a table's CREATE statement. Unlike information_schema, that shows foreign keys to a user with any grant on the table.
func (s *server) definition(ctx context.Context, name tableName, privilege string) (string, error) {
	rows, err := s.query(ctx, "SHOW CREATE TABLE "+name.String())
	switch {
	case err != nil && strings.Contains(err.Error(), "SHOW VIEW"), err == nil && len(rows[0]) > 2:
		return "", errors.New("it is a view, and the log has only tables; follow the table under it")
	case hasCode(err, codeTableDenied):
		return "", s.lacks(err, privilege, name.String())
	case err != nil:
		return "", err
	}
	if column := unreadable.FindStringSubmatch(rows[0][1]); column != nil {
		return "", fmt.Errorf("column %s of %s is COMPRESSED or in the format of MariaDB 5.3, and cannot be read from the log; "+
			"define it again without that, by ALTER TABLE … MODIFY", column[1]+column[2], name)
	}
	return rows[0][1], nil
}

const (
	identifier  = "`(?:[^`]|``)+`"
	identifiers = `\(((?:` + identifier + `|, ?)+)\)`
)

var (
	oneIdentifier = regexp.MustCompile(identifier)
	foreignKey    = regexp.MustCompile(`(?m)^  CONSTRAINT ` + identifier + ` FOREIGN KEY ` + identifiers +
		` REFERENCES (` + identifier + `(?:\.` + identifier + `)?) ` + identifiers + `(.*)`)
)

func unquoteAll(list string) []string {
	names := oneIdentifier.FindAllString(list, -1)
	for i, name := range names {
		names[i] = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
	}
	return names
}

// addParents follows the foreign keys that act on a table, and then those that act on their tables.
func (t *table) addParents(ctx context.Context, s *server, child tableName, definition string) error {
	for _, match := range foreignKey.FindAllStringSubmatch(definition, -1) {
		columns, path, referenced, actions := unquoteAll(match[1]), unquoteAll(match[2]), unquoteAll(match[3]), match[4]
		acts := func(on string) bool {
			return strings.Contains(actions, on+" CASCADE") || strings.Contains(actions, on+" SET")
		}
		if child == t.name && slices.Contains(columns, t.key.name) && strings.Contains(actions, "ON UPDATE CASCADE") {
			return errors.New("a foreign key with ON UPDATE CASCADE gives the column values that are not logged; " +
				"follow the column that it refers to, or make it ON UPDATE RESTRICT")
		} else if !acts("ON DELETE") && !acts("ON UPDATE") {
			continue
		}
		path = append([]string{child.schema}, path...)
		name := s.fold(tableName{path[len(path)-2], path[len(path)-1]})
		if t.parents[name] == nil {
			t.parents[name] = new(parent)
			definition, err := s.definition(ctx, name, "REFERENCES")
			if err != nil {
				return fmt.Errorf("changes to %s cascade to the table: %w", name, err)
			}
			if err := t.addParents(ctx, s, name, definition); err != nil {
				return err
			}
		}
		p := t.parents[name]
		if p.onDelete = p.onDelete || acts("ON DELETE"); acts("ON UPDATE") {
			p.onUpdate = append(p.onUpdate, referenced...)
		}
	}
	return nil
}
