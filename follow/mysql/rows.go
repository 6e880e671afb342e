package mysql

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
)

func (r *stream) nameOf(e *replication.RowsEvent) tableName {
	return r.server.fold(tableName{string(e.Table.Schema), string(e.Table.Table)})
}

// decodeRows passes over the rows of other tables.
func (r *stream) decodeRows(e *replication.RowsEvent, data []byte) error {
	start, err := e.DecodeHeader(data)
	if err != nil {
		return err
	}
	if name := r.nameOf(e); name != r.table.name && r.table.parents[name] == nil {
		return nil
	}
	e.Table.SignednessBitmap = nil // servers differ on which types have a bit there; the key knows its own sign
	return e.DecodeData(start, data)
}

// change tells the sink of the rows of an event.
func (r *stream) change(e *replication.RowsEvent) error {
	name := r.nameOf(e)
	parent := r.table.parents[name]
	if name != r.table.name && parent == nil {
		return nil
	} else if len(e.Table.ColumnName) == 0 {
		return errors.New("the binary log lacks the names of columns, as binlog_row_metadata is no longer FULL")
	}
	if parent != nil {
		r.cascade(parent, e)
	}
	if name != r.table.name {
		return nil
	}
	r.changing = true
	column := columnIndex(e, r.table.key.name)
	if column < 0 {
		return fmt.Errorf("the table no longer has a column %s", r.table.key.name)
	} else if len(e.Rows) == 0 { // a row of defaults alone may take no bytes
		return r.writtenByDefault()
	}
	var old cell
	for i := range e.Rows {
		value, err := r.table.key.read(e, i, column)
		switch {
		case err != nil:
		case e.Type() == replication.EnumRowsEventTypeDelete:
			r.deleted(value)
		case !isUpdate(e) && value.omitted:
			err = r.writtenByDefault()
		case !isUpdate(e):
			r.written(value)
		case i%2 == 0: // an update is two rows
			old = value
		default:
			// MariaDB logs a REPLACE as an update, and leaves out the columns that go back to their defaults.
			if r.updated(old, value); value.omitted && r.server.mariaDB {
				err = r.writtenByDefault()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isUpdate includes a partial update of JSON, to which the library gives no Type.
func isUpdate(e *replication.RowsEvent) bool { return e.ColumnBitmap2 != nil }

func (r *stream) writtenByDefault() error {
	if r.table.key.byDefault.omitted {
		return errors.New("a row was logged without its key, by a session whose binlog_row_image is not FULL")
	}
	r.written(r.table.key.byDefault)
	return nil
}

func (r *stream) written(value cell) {
	if value.isKey {
		r.sink.Written(value.key)
	}
}

func (r *stream) deleted(old cell) {
	if old.omitted {
		r.sink.Unnamed(1)
	} else if old.isKey {
		r.sink.Deleted(old.key)
	}
}

func (r *stream) updated(old, value cell) {
	switch {
	case value.omitted && old.omitted:
		r.sink.Unnamed(0)
	case value.omitted: // it is unchanged
		value = old
	case value != old:
		r.deleted(old)
	}
	r.written(value)
}

// cascade tells of what a foreign key may have done to the table, which InnoDB does not log.
func (r *stream) cascade(parent *parent, e *replication.RowsEvent) {
	if e.Type() == replication.EnumRowsEventTypeDelete && parent.onDelete {
		r.changing = true
		r.sink.Unnamed(uint64(len(e.Rows))) // a guess, by which a rebuild becomes due
	} else if isUpdate(e) && slices.ContainsFunc(parent.onUpdate, func(name string) bool { return updates(e, name) }) {
		r.changing = true
		r.sink.Unnamed(0)
	}
}

// updates reports whether an update may have changed a column.
func updates(e *replication.RowsEvent, name string) bool {
	column := columnIndex(e, name)
	for after := 1; after < len(e.Rows); after += 2 {
		if column < 0 || !omits(e, after, column) && (omits(e, after-1, column) || !reflect.DeepEqual(e.Rows[after-1][column], e.Rows[after][column])) {
			return true
		}
	}
	return false
}

func columnIndex(e *replication.RowsEvent, name string) int {
	return slices.IndexFunc(e.Table.ColumnName, func(logged []byte) bool { return strings.EqualFold(string(logged), name) })
}

func omits(e *replication.RowsEvent, row, column int) bool {
	return slices.Contains(e.SkippedColumns[row], column)
}
