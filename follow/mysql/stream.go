package mysql

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// stream is the state of one goroutine's reading of the log.
type stream struct {
	*session
	// Events within a compressed transaction have no checksums, so they take a parser of their own.
	outer, inner *replication.BinlogParser
	unzip        *zstd.Decoder

	at            position
	transactions  uint64
	changing      bool // this transaction changes the table
	indirectStale bool // the list may lack something by now
}

func (s *session) Stream(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.dump.close)()
	unzip, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return err
	}
	defer unzip.Close()
	r := &stream{session: s, unzip: unzip}
	r.outer, r.inner = r.newParser(), r.newParser()
	r.outer.SetVerifyChecksum(true)
	r.at, _ = s.progress.now()
	for err == nil {
		err = r.next()
		s.progress.advance(r.at, r.transactions, err)
	}
	return err
}

func (r *stream) newParser() *replication.BinlogParser {
	parser := replication.NewBinlogParser()
	parser.SetIgnoreJSONDecodeError(true)
	parser.SetRowsEventDecodeFunc(r.decodeRows)
	return parser
}

// next reads and applies one event of the log.
func (r *stream) next() error {
	header, raw, err := readHeader(r.dump)
	if err != nil {
		return fmt.Errorf("reading the binary log: %w", err)
	}
	body := io.LimitReader(r.dump, int64(header.EventSize-replication.EventHeaderSize))
	if header.EventType == replication.HEARTBEAT_EVENT || header.EventType == replication.HEARTBEAT_LOG_EVENT_V2 {
		_, err := io.Copy(io.Discard, body)
		return err
	}
	// Events that the server makes up have an offset of 0, as have most within a transaction since MariaDB
	// 11.4. And it has 32 bits, so past 4 GiB barriers wait for the new file that follows the transaction.
	r.at.offset = max(r.at.offset, uint64(header.LogPos))
	if header.EventType == replication.TRANSACTION_PAYLOAD_EVENT {
		return r.compressed(body)
	}
	return r.apply(r.outer, header, raw, body)
}

func readHeader(from io.Reader) (header replication.EventHeader, raw []byte, err error) {
	raw = make([]byte, replication.EventHeaderSize)
	if _, err = io.ReadFull(from, raw); err == nil {
		err = header.Decode(raw)
	}
	return header, raw, err
}

// apply reads the rest of an event.
func (r *stream) apply(parser *replication.BinlogParser, header replication.EventHeader, raw []byte, from io.Reader) error {
	raw = append(raw, make([]byte, header.EventSize-replication.EventHeaderSize)...)
	if _, err := io.ReadFull(from, raw[replication.EventHeaderSize:]); err != nil {
		return fmt.Errorf("reading the binary log: %w", err)
	}
	event, err := parser.Parse(raw)
	if err != nil {
		return fmt.Errorf("decoding a %v: %w", header.EventType, err)
	}
	switch e := event.Event.(type) {
	case *replication.RotateEvent:
		// A file ends by naming the next. The server then names it again, as it does the first.
		if header.Flags&replication.LOG_EVENT_ARTIFICIAL_F == 0 {
			r.at = position{string(e.NextLogName), e.Position}
		} else if string(e.NextLogName) != r.at.file {
			err = errReset
		}
	case *replication.FormatDescriptionEvent:
		plain := slices.Clone(raw)
		plain[len(plain)-replication.BinlogChecksumLength-1] = byte(replication.BINLOG_CHECKSUM_ALG_OFF)
		_, err = r.inner.Parse(plain)
	case *replication.GTIDEvent, *replication.GtidTaggedLogEvent, *replication.MariadbGTIDEvent:
		r.transactions++
		r.changing = false
	case *replication.QueryEvent:
		err = r.statement(e)
	case *replication.RowsEvent:
		err = r.change(e)
	default:
		if header.EventType == replication.XA_PREPARE_LOG_EVENT {
			r.xa.prepare(raw[replication.EventHeaderSize:], r.changing)
		} else if header.Flags&replication.LOG_EVENT_IGNORABLE_F == 0 && !slices.Contains(rowless, header.EventType) {
			err = fmt.Errorf("the binary log has an event that may stand for rows (%v, type %[1]d)", header.EventType)
		}
	}
	return err
}

// rowless leaves out incidents, and LOAD DATA that is logged as a statement.
var rowless = []replication.EventType{
	replication.TABLE_MAP_EVENT, replication.XID_EVENT, replication.STOP_EVENT, replication.ROWS_QUERY_EVENT,
	replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
	replication.PREVIOUS_GTIDS_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT,
	replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT,
	replication.MARIADB_GTID_LIST_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT,
}

// compressed applies a transaction as it arrives. The event's body is fields (a type, a length and a
// value) up to a type of zero, then the events in zstd, then perhaps a checksum.
func (r *stream) compressed(event io.Reader) error {
	body := bufio.NewReader(event)
	var size int64
	for {
		field, err := body.Peek(2)
		if err != nil {
			return err
		} else if field[0] == replication.OTW_PAYLOAD_HEADER_END_MARK {
			_, _ = body.Discard(1)
			break
		}
		field = make([]byte, 2+int(field[1]))
		if _, err := io.ReadFull(body, field); err != nil {
			return err
		}
		if field[0] == replication.OTW_PAYLOAD_SIZE_FIELD {
			length, _, _ := protocol.LengthEncodedInt(field[2:])
			size = int64(length)
		}
	}
	if err := r.unzip.Reset(io.LimitReader(body, size)); err != nil {
		return err
	}
	for events := 0; ; events++ {
		header, raw, err := readHeader(r.unzip)
		if errors.Is(err, io.EOF) && events > 0 {
			_, err = io.Copy(io.Discard, body)
			return err
		} else if err != nil {
			return fmt.Errorf("reading a compressed transaction: %w", err)
		}
		if err := r.apply(r.inner, header, raw, r.unzip); err != nil {
			return err
		}
	}
}
