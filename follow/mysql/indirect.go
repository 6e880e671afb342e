package mysql

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// indirect is everything through which a statement may write to a table that it does not name: views,
// stored functions and tables with triggers. A nil one stands for a list that is not known.
type indirect struct{ names []tableName }

// Without these grants the lists below are cut short, with no error.
var seesAll = regexp.MustCompile(`^GRANT (ALL PRIVILEGES|SELECT, (.*, )?TRIGGER(, .*)?) ON \*\.\* `)

func listIndirect(ctx context.Context, s *server) (*indirect, error) {
	grants, err := s.query(ctx, "SHOW GRANTS")
	if !slices.ContainsFunc(grants, func(row []string) bool { return seesAll.MatchString(row[0]) }) ||
		slices.ContainsFunc(grants, func(row []string) bool { return strings.HasPrefix(row[0], "REVOKE ") }) {
		return nil, err
	}
	rows, err := s.query(ctx, `SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE = 'VIEW';
		SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_TYPE <> 'PROCEDURE';
		SELECT DISTINCT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS`)
	list := new(indirect)
	for _, row := range rows {
		list.names = append(list.names, tableName{row[0], row[1]})
	}
	return list, err
}

// confirm is called once the session has settled. One of these may have been logged before the
// stream's start, and not been visible when the list was made.
func (i *indirect) confirm(ctx context.Context, s *server) error {
	now, err := listIndirect(ctx, s)
	if err == nil && (now == nil || !slices.Equal(now.names, i.names)) {
		return errors.New("views, functions or triggers have changed as the stream began")
	}
	return err
}
